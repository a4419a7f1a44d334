from itertools import pairwise

import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import assert_same, clustered, factors, frame, points, seeds
from scipy.cluster import hierarchy
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

import pdclust
from pdclust.analyses.measures import KINDS
from pdclust.analyses.trees import METHODS

A = pd.DataFrame({"x": [0, 1, 4, 9]})
MONOTONE = sorted(set(METHODS) - {"centroid", "median", "within"})
methods = st.sampled_from(sorted(METHODS))


@pytest.mark.parametrize(
    ("options", "heights"),
    [
        ({"method": "ward"}, [1, 4.041, 8.981]),
        ({"method": "ward.D"}, [1, 4.333, 9.667]),
        ({"method": "ward", "convention": "spss"}, [0.5, 8.667, 49]),
        ({"method": "ward", "convention": "sas"}, [0.010, 0.167, 0.823]),
    ],
)
def test_the_scales_of_ward(options, heights):
    assert A.clust.hclust(**options).height.round(3).tolist() == heights


def test_two_clusters_of_four_points():
    cut = A.clust.hclust(method="ward").cut(2)
    assert (round(cut.quality.r2[0], 3), round(cut.quality.calinski_harabasz[0], 2)) == (0.823, 9.31)
    assert cut.centers.x.round(3).tolist() == [1.667, 9]
    assert cut.predict(pd.DataFrame({"x": [8]})).tolist() == [2]


def test_cuts_under_an_inversion():
    for method in ("centroid", "median"):
        tree = pd.DataFrame({"x": [0, 2, 1], "y": [0, 0, 1.8]}).clust.hclust(method=method)
        assert tree.height.round(9).tolist() == [2, 1.8]
        assert tree.cut(2).labels.tolist() == [1, 1, 2]
        assert [tree.cut(height=h).labels.max() for h in (1.9, 2)] == [3, 1]


def test_frequencies_change_who_joins_first():
    tree = pd.DataFrame({"x": [0, 4, 9], "f": [10, 1, 1]}).clust.hclust(method="ward", freq="f")
    assert tree.loc[0, ["cluster1", "cluster2"]].tolist() == [1, 2]


@pytest.mark.parametrize("shape", [lambda m: m, lambda m: np.tril(m), lambda m: np.where(np.triu(m, 1), m, np.nan)])
def test_a_distance_matrix_or_one_triangle(shape):
    matrix = pd.DataFrame(shape(squareform([2.0, 7, 4])), list("abc"), list("abc"))
    assert matrix.clust.hclust(method="single", matrix="distance").height.tolist() == [2, 4]


def test_a_tie_is_marked_and_its_effect_reported():
    cut = pd.DataFrame({"x": [1, 2, 3]}).clust.hclust(n_clusters=2)
    assert cut.tied.tolist() == [True, False]
    assert cut.tie_sensitivity(2) == pytest.approx(1 / 3)
    assert "Ties bear on this cut" in repr(cut)
    assert "Ties" not in repr(pd.DataFrame({"x": [1, 2, 3, 50]}).clust.hclust(n_clusters=2))


def test_plain_ward_is_ambiguous_in_r():
    with pytest.raises(pdclust.OptionError, match=r"ward\.D.*ward\.D2"):
        A.clust.hclust(method="ward", convention="r")


@given(points(), st.sampled_from(MONOTONE))
def test_heights_never_fall(values, method):
    heights = clustered(values, method=method).height.to_numpy()
    assert (heights[1:] >= heights[:-1] * (1 - 1e-12)).all()


@given(points(most=15), methods)
def test_cuts_nest_and_give_exactly_k(values, method):
    tree = clustered(values, method=method)
    cuts = [tree.cut(k).labels for k in range(1, len(values) + 1)]
    for k, (coarse, fine) in enumerate(pairwise(cuts), 2):
        assert fine.unique().tolist() == list(range(1, k + 1))
        assert len(set(zip(coarse, fine))) == k


@given(points())
def test_single_linkage_is_the_minimum_spanning_tree(values):
    lengths = np.sort(minimum_spanning_tree(naive.distances(values) + 1).data) - 1
    assert_same(clustered(values, method="single").height.to_numpy(), lengths)


@given(points())
def test_wards_increments_add_up_to_the_total(values):
    tree, total = clustered(values, method="ward"), ((values - values.mean(axis=0)) ** 2).sum()
    assert_same([(tree.height**2).sum() / 2, tree.history.within_ss.iloc[-1]], np.full(2, total))


@given(points(["normal"]), methods, seeds)
def test_row_order_does_not_matter_without_ties(values, method, seed):
    order = np.random.default_rng(seed).permutation(len(values))
    assert_same(clustered(values[order], method=method).height, clustered(values, method=method).height)


@given(points(), st.sampled_from(["ward", "centroid", "median"]))
def test_geometric_methods_give_one_tree_on_either_scale(values, method):
    plain, squared = (clustered(values, method=method, metric=metric) for metric in ("euclidean", "sqeuclidean"))
    assert_same(squared, plain.assign(height=plain.height**2))


@given(points(["normal"], most=15), methods, seeds, st.sampled_from([None, "sas"]))
def test_frequencies_equal_repeated_rows(values, method, seed, convention):
    table, freq = frame(values), np.random.default_rng(seed).integers(1, 4, len(values))
    options = {"method": method, "standardize": "z", "convention": convention, "matrix": "data"}
    ours, repeated = (
        table.clust.hclust(freq=freq, **options),
        table.loc[table.index.repeat(freq)].clust.hclust(**options),
    )
    last = slice(1 - len(values), None)
    assert_same(ours[["height", "n"]].to_numpy(), repeated[["height", "n"]].to_numpy()[last], 1e-7)
    assert_same(ours.history.to_numpy(), repeated.history.to_numpy()[last], 1e-6)
    assert_same(ours.cophenetic_correlation, repeated.cophenetic_correlation, 1e-6)


SCIPY = {
    "manhattan": "cityblock",
    "lance_williams": lambda a, b: (abs(a - b) / (a + b)).mean(),
    "abs_correlation": lambda a, b: 1 - abs(np.corrcoef(a, b)[0, 1]),
}


@pytest.mark.parametrize("axis", ["rows", "columns"])
@pytest.mark.parametrize("metric", [*KINDS, lambda a, b: abs(a - b).max() ** 0.5])
def test_metrics_against_scipy(metric, axis):
    table = factors(0, 40, 9).abs()
    table = (table > 0.7) * table if metric == "jaccard" else table
    values, options = (
        table.to_numpy() if axis == "rows" else table.to_numpy().T,
        {"p": 3} if metric == "minkowski" else {},
    )
    if (metric, axis) == ("mahalanobis", "columns"):
        with pytest.raises(pdclust.OptionError, match="measures rows"):
            table.clust.hclust(metric=metric, axis=axis)
        return
    distances = pdist(values != 0 if metric == "jaccard" else values, SCIPY.get(metric, metric), **options)
    tree = table.clust.hclust(method="single", metric=metric, axis=axis, **options)
    assert_same(tree.height.to_numpy(), hierarchy.linkage(distances, "single")[:, 2])
    assert_same(tree.cophenetic_correlation, hierarchy.cophenet(tree.linkage_matrix, distances)[0])


def test_scipy_reads_the_linkage_matrix():
    table = factors(1, 30, 3)
    tree = table.clust.hclust(method="ward")
    assert_same(tree.linkage_matrix, hierarchy.linkage(table, "ward"))
    assert hierarchy.leaves_list(tree.linkage_matrix).tolist() == tree.leaves.dendrogram.tolist()


def test_a_matrix_gives_the_history_of_its_rows():
    table = factors(2, 25, 3)
    of_rows, of_matrix = table.clust.hclust(), pd.DataFrame(naive.distances(table)).clust.hclust(matrix="distance")
    assert_same(of_matrix.history.iloc[:, :6], of_rows.history.iloc[:, :6])
    shared = ["within_ss", "r2", "silhouette", "calinski_harabasz"]
    assert_same(of_matrix.cut(3).quality[shared], of_rows.cut(3).quality[shared])
    with pytest.raises(pdclust.UnavailableError, match="no centres"):
        of_matrix.cut(3).predict(table)


def test_variables_from_rows_or_from_their_correlations():
    table = factors(3).assign(flat=0.1)
    tree = table.clust.hclust(axis="columns", metric="abs_correlation", n_clusters=3)
    assert tree.skipped.to_numpy().tolist() == [["flat", "constant"]]
    assert tree.labels.index.tolist() == table.columns[:-1].tolist()
    assert_same(table.iloc[:, :-1].corr().clust.hclust(matrix="correlation", metric="abs_correlation"), tree)


def test_pairwise_distances_are_scaled_up_and_need_shared_values():
    table = pd.DataFrame({"x": [0, 3, np.nan], "y": [0, np.nan, 50]}, list("abc"))
    assert table.head(2).clust.hclust(missing="pairwise").height[0] == pytest.approx(18**0.5)
    for method in ("average", "diana"):
        with pytest.raises(pdclust.InputError, match="'b' and 'c' have no distance"):
            table.clust.hclust(method=method, missing="pairwise")


def test_a_deep_tree_needs_no_recursion():
    tree = pd.DataFrame({"x": np.arange(5000) ** 1.5}).clust.hclust(method="single")
    assert tree.first1.tolist() == list(range(4999))
    assert tree.leaves.icicle.tolist() == list(range(5000))[::-1]
    assert tree.cut(2).clusters.n.tolist() == [4999, 1]


def test_partition_tables_need_a_cut():
    with pytest.raises(pdclust.UnavailableError, match=r"\.cut\(k\)"):
        _ = A.clust.hclust().labels
