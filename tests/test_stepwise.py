import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import assert_same, frame, grouped, seeds

import pdclust
from pdclust.core.discriminant.selection import CRITERIA
from pdclust.core.discriminant.sweep import Sweep

methods = st.sampled_from(list(CRITERIA))


@given(seeds, methods, st.sampled_from(["both", "backward"]), st.booleans())
def test_every_step_against_direct_solves(seed, method, direction, tied):
    table = grouped(seed, 50, 6, 4, apart=0.6).round(0 if tied else 9)
    result = table.clust.stepwise("group", method=method, direction=direction, f_enter=2.5, f_remove=2)

    def figure(names, method):
        return naive.criterion(table[sorted(names)].to_numpy(), table.group.to_numpy(), method) if names else 1

    for step, state in result.candidates.groupby("step"):
        model = set(state.variable[state.in_model])
        for row in state.itertuples():
            smaller = model - {row.variable}
            f = (figure(smaller, "wilks") / figure(smaller | {row.variable}, "wilks") - 1) * (46 - len(smaller)) / 3
            assert row.f == pytest.approx(f, abs=1e-8)
            if changed := model ^ {row.variable}:
                assert row.criterion == pytest.approx(figure(changed, method), abs=1e-8)
        due = state.query("in_model and f < 2")
        due = due if len(due) or direction == "backward" else state.query("not in_model and f >= 2.5")
        assert len(due) > 0 if step < len(result) else due.empty
        if len(due):
            assert result.criterion[step] * CRITERIA[method] == pytest.approx((due.criterion * CRITERIA[method]).max())


@given(seeds, methods, st.booleans())
def test_wilks_lambda_never_rises_on_entry(seed, method, tied):
    result = grouped(seed, 40, 8).round(0 if tied else 9).clust.stepwise("group", method=method, f_enter=0.5)
    assert (np.diff(result.wilks, prepend=1)[result.action == "enter"] <= 0).all()


def test_sweeps_stay_accurate_on_nearly_collinear_data():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(500, 8)) @ rng.normal(size=(8, 60)) + 1e-3 * rng.normal(size=(500, 60))
    matrix = np.corrcoef(values.T)
    sweep = Sweep(matrix, np.empty((0, 60)))
    for j in rng.integers(60, size=900):
        sweep.toggle(j)
        inside = sweep.inside
        residual = 1 - (matrix[inside] * np.linalg.solve(matrix[np.ix_(inside, inside)], matrix[inside])).sum(axis=0)
        np.testing.assert_allclose(sweep.pivots[~inside], residual[~inside], rtol=1e-6)
        np.testing.assert_allclose(
            -sweep.pivots[inside], np.linalg.inv(matrix[np.ix_(inside, inside)]).diagonal(), rtol=1e-6
        )


def test_hundreds_of_removals_end_where_a_direct_fit_does():
    table = grouped(1, 900, 6)
    rng = np.random.default_rng(1)
    table = frame(table.iloc[:, :6].to_numpy() @ rng.normal(size=(6, 300)) + 1e-2 * rng.normal(size=(900, 300))).assign(
        group=table.group
    )
    result = table.clust.stepwise("group", direction="backward", tolerance=1e-9)
    assert len(result) > 200
    assert result.wilks.iloc[-1] == pytest.approx(
        naive.criterion(table[result.selected].to_numpy(), table.group.to_numpy(), "wilks"), rel=1e-8
    )


def test_forced_variables_and_limits(iris):
    assert iris.clust.stepwise("species", include="sepal_length", f_enter=1e6, f_remove=1e5).selected == [
        "sepal_length"
    ]
    assert len(iris.clust.stepwise("species", max_variables=2).selected) == 2
    assert len(iris.clust.stepwise("species", max_variables=2, direction="backward").selected) == 2
    assert "max_steps=1" in repr(iris.clust.stepwise("species", max_steps=1))
    rao = iris.clust.stepwise("species", method="rao", v_enter=800)
    assert 0 < len(rao) < 4 and (np.diff(rao.criterion, prepend=0) >= 800).all()


@pytest.mark.parametrize("limits", [{"f_enter": 2, "f_remove": 3}, {"p_enter": 0.2, "p_remove": 0.1}])
def test_thresholds_that_would_cycle_are_refused(iris, limits):
    with pytest.raises(pdclust.OptionError, match="cycle"):
        iris.clust.stepwise("species", **limits)


def test_selecting_nothing_is_an_ordinary_outcome(iris):
    result = iris.clust.stepwise("species", f_enter=1e6)
    assert result.empty and result.selected == [] and len(result.candidates) == 4
    assert "No variable was selected" in repr(result) and "No variable was selected" in str(result.summary())
    assert result.cross_validate().to_numpy().sum() == 150
    with pytest.raises(pdclust.UnavailableError, match="No variable"):
        _ = result.lda


def test_the_final_model_lists_the_variables_left_out(iris):
    result = iris.clust.stepwise("species", max_variables=2)
    assert_same(result.lda.coefficients, iris.clust.lda("species", ["sepal_width", "petal_length"]).coefficients)
    assert result.lda.structure.index.tolist() == iris.columns[:4].tolist()


def test_cross_validation_is_not_flattered_by_selection():
    noise = grouped(0, 60, 300, 2, apart=0)
    result = noise.clust.stepwise("group", max_variables=10)
    kept, repeated = result.lda.cv_confusion, result.cross_validate()
    assert np.trace(kept) >= 52 and np.trace(repeated) <= 40
    assert "selection kept" in kept.columns.name and "selection repeated" in repeated.columns.name


@pytest.mark.parametrize("covariance", ["pooled", "separate"])
def test_one_fold_for_each_row_equals_selecting_again_without_it(covariance):
    table = grouped(6, 36, 5, apart=0.9)
    predicted = [
        table.drop(i).clust.stepwise("group", covariance=covariance).lda.predict(table.loc[[i]]).item()
        for i in table.index
    ]
    expected = pd.crosstab(table.group, np.array(predicted))
    assert_same(table.clust.stepwise("group", covariance=covariance).cross_validate(36).to_numpy(), expected.to_numpy())
