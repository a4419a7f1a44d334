import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from samples import assert_same, factors, frame, seeds

import pdclust
from pdclust.core.varclus import lanczos


def labels_of(result, table):
    return result.set_index("variable").cluster[table.columns].to_numpy() - 1


@given(seeds, st.integers(2, 70), st.sampled_from(["random", "blocks", "copies", "identity"]))
def test_lanczos_finds_the_two_leading_eigenpairs(seed, p, kind):
    table = factors(seed, 40, p)
    matrix = {
        "random": table.corr().to_numpy(),
        "blocks": np.kron(np.eye(2), table.corr()),
        "copies": np.ones((p, p)),
        "identity": np.eye(p),
    }[kind].copy()
    solver, m = lanczos.Solver.of(matrix), len(matrix)
    lanczos.load_submatrix(solver, np.arange(m))
    for deflate, expected in zip((False, True), np.linalg.eigvalsh(matrix)[::-1]):
        value, vector = lanczos.leading(solver, m, lanczos.PRECISE, deflate), solver.vector[:m]
        assert_same([value, vector @ vector], np.array([expected, 1]), 1e-11)
        assert_same(matrix @ vector, value * vector, 1e-10)


@given(seeds, st.integers(4, 22), st.booleans(), st.booleans())
def test_each_level_equals_the_naive_one(seed, p, hierarchy, covariance):
    table = factors(seed, 40, p)
    result = table.clust.varclus(max_clusters=min(p, 6), hierarchy=hierarchy, covariance=covariance, max_search=3)
    matrix, labels = (table.cov() if covariance else table.corr()).to_numpy(), np.zeros(p, int)
    for k, split in enumerate(result.history.split.dropna(), 2):
        labels = naive.varclus_step(matrix, labels, split - 1, 3, hierarchy)
        assume(labels is not None)
        assert labels_of(result.cut(k), table).tolist() == labels.tolist()


@given(seeds, st.integers(6, 30), st.sampled_from(["principal", "centroid"]), st.booleans())
def test_the_pruned_search_equals_the_naive_one_from_any_start(seed, p, component, tied):
    rng, table = np.random.default_rng(seed), factors(seed, 30, p, k=seed % 4)
    if tied:
        table = frame((table.to_numpy()[:, rng.integers(p // 2, size=p)] > 0) * rng.choice([-1, 1], p))
    start = rng.permutation(p) % 4
    result = table.clust.varclus(
        initial=dict(zip(table, start)), max_clusters=4, max_iter=0, max_search=3, component=component
    )
    expected = naive.varclus_search(table.corr().to_numpy(), start, 3, component == "centroid")
    assert labels_of(result, table).tolist() == expected.tolist()


@given(seeds, st.booleans(), st.booleans())
def test_explained_variance_never_falls(seed, hierarchy, tied):
    table = factors(seed).round(0 if tied else 9)
    explained = table.clust.varclus(max_clusters=12, hierarchy=hierarchy).history.explained
    assert (explained.diff().dropna() > -1e-9).all()
    assert explained.iloc[-1] == pytest.approx(12)


@given(seeds, st.integers(-12, 12))
def test_rescaling_a_column_changes_nothing(seed, power):
    table = factors(seed)
    assert_same(table.assign(x3=table.x3 * 10.0**power).clust.varclus(), table.clust.varclus())


@given(seeds)
def test_frequencies_equal_repeated_rows(seed):
    table, freq = factors(seed, 30), np.random.default_rng(seed).integers(0, 4, 30)
    assert_same(
        table.clust.varclus(freq=freq, covariance=True).clusters,
        table.loc[table.index.repeat(freq)].clust.varclus(covariance=True).clusters,
    )


def test_only_the_rules_given_count():
    table = factors(0, p=6)
    assert table.clust.varclus().cluster.max() < 4
    for component in ("principal", "centroid"):
        assert [table.clust.varclus(max_clusters=k, component=component).cluster.max() for k in (3, 5, 9)] == [3, 5, 6]
    both = table.clust.varclus(max_eigen=0.9, proportion=0.7)
    assert both.clusters.second_eigenvalue.max() <= 0.9 and both.clusters.proportion.min() >= 0.7
    assert table.clust.varclus(max_eigen=0.01, max_clusters=2).cluster.max() == 2
    assert table.clust.varclus(component="centroid").settings["proportion"] == 0.75
    with pytest.raises(pdclust.OptionError, match="proportion"):
        table.clust.varclus(component="centroid", max_eigen=1)


@pytest.mark.parametrize("initial", [None, "random", ["x0", "x3", "x6"], [["x0", "x1"], ["x3"], ["x6", "x8"]]])
def test_every_kind_of_start_finds_clear_factors(initial):
    rng = np.random.default_rng(0)
    table = frame((rng.normal(size=(300, 3)) * [2, 1.7, 1.4]).repeat(3, axis=1) + rng.normal(size=(300, 9)))
    result = table.clust.varclus(initial=initial, min_clusters=3)
    assert result.history.n_clusters.tolist() == [3]
    assert pd.factorize(labels_of(result, table))[0].tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    with pytest.raises(pdclust.OptionError, match="from 3 to 3"):
        result.cut(2)


@pytest.mark.parametrize("options", [{}, {"covariance": True}, {"component": "centroid"}, {"partial": ["x0", "x5"]}])
def test_scores_have_the_stated_correlations(options):
    table = factors(4) * np.arange(1, 13) + 100
    result = table.clust.varclus(max_clusters=3, **options)
    scores = result.scores()
    assert_same(scores.cov(), result.correlations)
    assert_same(result.scores(table.iloc[:5, ::-1]), scores.head())
    if "partial" not in options:
        assert_same(((table - table.mean()) / table.std()).to_numpy() @ result.scoring.to_numpy(), scores.to_numpy())
        assert_same(table.corrwith(scores[2]).to_numpy(), result.structure[2].to_numpy())


def test_partial_clusters_the_residuals():
    table = factors(5)
    design = np.column_stack([np.ones(len(table)), table[["x0", "x1"]]])
    residuals = table.iloc[:, 2:] - design @ np.linalg.lstsq(design, table.iloc[:, 2:], rcond=None)[0]
    assert_same(table.clust.varclus(partial=["x0", "x1"]), residuals.clust.varclus())


def test_matrices_give_what_their_rows_give():
    table = factors(6)
    assert_same(table.corr().clust.varclus(matrix="correlation"), table.clust.varclus())
    assert_same(table.cov().clust.varclus(matrix="covariance", covariance=True), table.clust.varclus(covariance=True))
    with pytest.raises(pdclust.UnavailableError, match="scoring"):
        table.corr().clust.varclus(matrix="correlation").scores(table)


def test_pairwise_uses_each_pairs_rows_and_blanks_only_the_scores_concerned():
    table = factors(7, 9000).mask(np.random.default_rng(0).random((9000, 12)) < 0.1)
    result = table.clust.varclus(missing="pairwise")
    assert_same(result, table.corr().clust.varclus(matrix="correlation"))
    assert result.scores()[1].isna().equals(table[result.query("cluster == 1").variable].isna().any(axis=1))


def test_impossible_pairwise_correlations_are_repaired_and_reported():
    x, gap = [1, 2, 3, 4], [np.nan] * 4
    table = pd.DataFrame({"a": x + x + gap, "b": x + gap + x, "c": gap + x + x[::-1]})
    result = table.clust.varclus(missing="pairwise", max_clusters=1)
    assert "negative eigenvalue" in repr(result)
    assert result.clusters.explained[0] == pytest.approx(1.5)


@pytest.mark.parametrize("component", ["principal", "centroid"])
def test_copies_complements_and_few_rows(component):
    table = factors(8, 7, 10)
    table = table.assign(copy=table.x0, yes=table.x1 > 0, no=table.x1 <= 0)
    result = table.clust.varclus(max_clusters=13, component=component)
    assert np.isfinite(result.history.explained).all() and result.cluster.nunique() == 13
    if component == "principal":
        cluster = result.cut(4).set_index("variable").cluster
        assert (cluster["copy"], cluster["yes"]) == (cluster["x0"], cluster["no"])


def test_non_convergence_shows():
    result = factors(9, 40, 30, 0).clust.varclus(initial="random", max_clusters=2, max_iter=0, max_search=1)
    assert result.history.converged.tolist() == [False]
    assert "still moving" in repr(result)


def test_representatives():
    result = factors(10).clust.varclus(max_clusters=3)
    assert result.representatives() == result.loc[result.groupby("cluster").ratio.idxmin(), "variable"].tolist()
    values = pd.Series(range(12), [f"x{j}" for j in range(12)])
    assert result.representatives(values[::-1]) == result.groupby("cluster").variable.last().tolist()
    with pytest.raises(pdclust.InputError, match="'x0'"):
        result.representatives(values[1:])
