import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import assert_same, frame, grouped, seeds, tables
from scipy import stats

import pdclust

B = pd.DataFrame({"x": [1, 2, 3, 5, 6, 7], "g": list("aaabbb")})
rules = st.sampled_from(["pooled", "separate"])


def test_six_points():
    result = B.clust.lda("g")
    assert_same(result.coefficients[1].to_numpy(), np.array([1, -4]))
    assert_same(result[["eigenvalue", "wilks"]].to_numpy()[0], np.array([6, 1 / 7]))
    assert result.predict_proba(pd.DataFrame({"x": [3.5]})).a.round(4).tolist() == [0.8808]
    assert_same(B.clust.lda("g", convention="sas").classification_functions.to_numpy(), np.array([[2, 6], [-2, -18]]))


@given(seeds, rules)
def test_invariance_under_invertible_linear_maps(seed, covariance):
    table, rng = grouped(seed), np.random.default_rng(seed + 1)
    rotation = np.linalg.qr(rng.normal(size=(4, 4)))[0] * rng.uniform(0.5, 2, 4)
    mapped = frame(table.iloc[:, :4].to_numpy() @ rotation * [1e-12, 1, 1, 1e12] + [0, 50, 0, 0]).assign(
        group=table.group
    )
    before, after = (t.clust.lda("group", covariance=covariance, tolerance=1e-9) for t in (table, mapped))
    assert_same(after, before, 1e-7)
    assert_same(after.posteriors, before.posteriors, 1e-7)
    assert_same(after.scores().abs(), before.scores().abs(), 1e-6)


@given(seeds, st.sampled_from([None, "r", "sas"]), st.booleans())
def test_scores_are_white_within_groups(seed, convention, tied):
    table = grouped(seed, g=4).round(0 if tied else 9)
    result = table.clust.lda("group", priors="equal", convention=convention)
    inside = result.scores() - result.centroids.loc[table.group].to_numpy()
    assert_same((inside.T @ inside).to_numpy() / (60 - 4), np.eye(3))


@given(seeds, rules, st.sampled_from([None, "weights", "freq"]), st.booleans())
def test_leave_one_out_equals_refitting(seed, covariance, role, tied):
    table = grouped(seed).round(0 if tied else 9)
    table = table.assign(w=np.arange(60) % 3 + 1) if role else table
    options = {"covariance": covariance, "priors": {0: 0.5, 1: 0.3, 2: 0.2}, **({role: "w"} if role else {})}
    result = table.clust.lda("group", **options)
    for row in range(3):
        others = table.assign(w=table.w - (table.index == row)) if role == "freq" else table.drop(row)
        assert_same(
            result.cv_posteriors.loc[[row]], others.clust.lda("group", **options).predict_proba(table.loc[[row]]), 1e-7
        )


@given(seeds, rules)
def test_frequencies_equal_repeated_rows(seed, covariance):
    table, freq = grouped(seed), np.random.default_rng(seed).integers(1, 4, 60)
    ours = table.clust.lda("group", freq=freq, covariance=covariance)
    repeated = table.loc[table.index.repeat(freq)].clust.lda("group", covariance=covariance)
    assert_same(ours, repeated)
    for name in ("groups", "coefficients", "stds", "box_m", "distances", "cv_confusion"):
        assert_same(getattr(ours, name), getattr(repeated, name))


def test_weights_leave_n_alone_except_under_spss(iris):
    weights = pd.Series(2.5, iris.index)
    assert iris.clust.lda("species", weights=weights).groups.n.tolist() == [50] * 3
    assert iris.clust.lda("species", weights=weights, convention="spss").groups.n.tolist() == [125] * 3


@pytest.mark.parametrize("covariance", ["pooled", "separate"])
def test_posteriors_are_bayes_rule_on_normal_densities(covariance):
    table = grouped(0)
    parts, values = [part.iloc[:, :4] for _, part in table.groupby("group")], table.iloc[:, :4]
    pooled = sum(part.cov() * (len(part) - 1) for part in parts) / 57
    joint = np.array(
        [
            len(part)
            * stats.multivariate_normal(part.mean(), pooled if covariance == "pooled" else part.cov()).pdf(values)
            for part in parts
        ]
    )
    result = table.clust.lda("group", covariance=covariance)
    assert_same(result.posteriors.to_numpy(), (joint / joint.sum(axis=0)).T)
    assert result.casewise.predicted.tolist() == joint.argmax(axis=0).tolist()
    assert_same(result.casewise.posterior.to_numpy(), joint.max(axis=0) / joint.sum(axis=0))
    assert_same(result.confusion.to_numpy(), pd.crosstab(table.group, result.predict(table)).to_numpy())


def test_two_groups_agree_with_hotelling_and_one_variable_with_bartlett():
    table = grouped(1, g=2)
    result = table.clust.lda("group")
    assert_same(result.multivariate.f.to_numpy(), np.full(4, result.distances.f[0]))
    one = table.clust.lda("group", "x0")
    parts = [part.x0 for _, part in table.groupby("group")]
    assert one.univariate.p[0] == pytest.approx(stats.ttest_ind(*parts).pvalue)
    assert one.box_m.chi2[0] == pytest.approx(stats.bartlett(*parts).statistic, rel=1e-3)


def test_wide_frames_get_the_same_tables_from_a_second_pass():
    table = grouped(2, 300, 5)
    padded = pd.concat([table, pd.DataFrame(1.0, table.index, range(70))], axis=1)
    ours, expected = tables(padded.clust.lda("group")), tables(table.clust.lda("group"))
    for name in expected.keys() - {"skipped"}:
        assert_same(ours[name], expected[name])


def test_rows_without_a_group_are_classified_but_not_fitted(iris):
    result = iris.assign(species=iris.species.mask(iris.index < 5)).clust.lda("species")
    assert_same(result, iris[5:].clust.lda("species"))
    first = result.casewise.iloc[0]
    assert first.predicted == "setosa" and pd.isna(first.actual) and pd.isna(first.cv_predicted)


def test_a_singular_group_has_no_box_test_except_under_spss():
    table = grouped(3)
    table = pd.concat([table, table.head(2).assign(group=7)], ignore_index=True)
    assert table.clust.lda("group").box_m.isna().all(axis=None)
    assert table.clust.lda("group", convention="spss").box_m.df1[0] == 2 * 10
    with pytest.raises(pdclust.InputError, match="Group 7 has too few rows"):
        table.clust.lda("group", covariance="separate")


def test_wilks_lambda_underflows_but_its_tests_do_not():
    result = grouped(4, 400, 40, 41, apart=1e6).clust.lda("group")
    assert result.wilks[0] == 0
    assert result.chi2[0] == pytest.approx((399 - 81 / 2) * np.log1p(result.eigenvalue).sum())
    assert np.isfinite([result.f_tests.f[0], result.multivariate.f[0]]).all()


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"a": 1}, "'b'"),
        ({"a": 1, "b": 1, "c": 1}, "'c'"),
        ({"a": -1, "b": 2}, "-1"),
        ("equl", "'equal'"),
        ([0.5, 0.5], "mapping"),
    ],
)
def test_bad_priors(priors, message):
    with pytest.raises(pdclust.OptionError, match=message):
        B.clust.lda("g", priors=priors)


@pytest.mark.parametrize("covariance", ["pooled", "separate"])
def test_the_scale_of_weights_matters_only_under_sas(covariance):
    table, weights = grouped(5), pd.Series(np.arange(60) % 3 + 1.0)

    def fits(weights, **options):
        model = table.clust.stepwise("group", weights=weights, covariance=covariance, method="mahalanobis", **options)
        return model, model.lda, table.clust.varclus(weights=weights, **options)

    for small, large in zip(fits(weights), fits(1000 * weights)):
        assert_same(large.augment(), small.augment())
        for name, value in tables(small).items():
            assert_same(getattr(large, name), value)
    assert_same(fits(4 * weights, convention="sas")[1].stds, 2 * fits(weights, convention="sas")[1].stds)


def test_weighting_a_whole_group_leaves_its_spread_alone():
    table = grouped(6)
    options, weights = {"covariance": "separate", "priors": "equal"}, (table.group == 0) * 19.0 + 1
    weighted, plain = table.clust.lda("group", weights=weights, **options), table.clust.lda("group", **options)
    for name in ("stds", "posteriors", "box_m"):
        assert_same(getattr(weighted, name), getattr(plain, name))
    assert_same(table.clust.evaluate("group", weights=weights).stds, table.clust.evaluate("group").stds)
