"""Every route to a tree against the naive algorithm, bit for bit."""

from unittest.mock import patch

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import SHAPES, assert_same, clustered, points

from pdclust.analyses.trees import METHODS
from pdclust.core.distances import EUCLIDEAN, Given, Metric, Points
from pdclust.core.linkage import boruvka, routes, spanning

GEOMETRIC = ("ward", "centroid", "median")
orders = st.sampled_from(["r", "sas", "spss"])


def check(values, method, ties, squared, **limits):
    with patch.multiple(routes, **limits):
        built = routes.build(
            Points(values, Metric(EUCLIDEAN, squared=squared)), np.ones(len(values)), METHODS[method], ties, insist=True
        )
    expected = naive.linkage(naive.distances(values) ** (1 + squared), method, ties)
    np.testing.assert_array_equal(np.column_stack(built.merges[:2]), expected[:, :2])
    np.testing.assert_allclose(built.merges.height, expected[:, 2], rtol=1e-11 if built.route == "centroids" else 0)
    np.testing.assert_array_equal(built.merges.tied, expected[:, 3])
    assert built.exact
    return built.route


@pytest.mark.parametrize("method", naive.UPDATES)
@given(points(), orders, st.booleans(), st.sampled_from([0, 2, 24]))
def test_matrix(method, values, ties, squared, crowd):
    assert check(values, method, ties, squared, CROWD=crowd) == "matrix"


@pytest.mark.parametrize("method", naive.UPDATES)
@given(points(least=10, most=90), orders, st.booleans(), st.sampled_from([2, 24]), st.sampled_from([4, 128]))
def test_without_a_matrix(method, values, ties, squared, crowd, panel):
    check(values, method, ties, squared or method in GEOMETRIC, SMALL=3, CROWD=crowd, PANEL=panel)


@pytest.mark.parametrize("shape", ["normal", "answers", "outliers"])
@pytest.mark.parametrize(
    ("method", "route"),
    [
        ("ward", "centroids"),
        ("centroid", "centroids"),
        ("average", "centroids, then matrix"),
        ("complete", "centroids, then matrix"),
        ("single", "spanning tree"),
    ],
)
def test_fast_routes_are_taken_on_hundreds_of_rows(method, route, shape):
    assert check(SHAPES[shape](np.random.default_rng(1), 400, 6), method, "r", method in GEOMETRIC, SMALL=100) == route


@given(points(least=10, most=200), st.booleans())
def test_single_linkage_by_boxes(values, squared):
    with patch.object(spanning, "_boxes_pay", return_value=True), patch.object(boruvka, "_TASK", 12):
        assert check(values, "single", "r", squared, SMALL=3) == "spanning tree"


@pytest.mark.parametrize("decimals", [1, 2, 15])
def test_single_linkage_of_thousands_of_rows_equals_the_matrix(decimals):
    values = np.random.default_rng(2).normal(size=(5000, 2)).round(decimals)
    with patch.object(routes, "SMALL", 5000):
        expected = clustered(values, method="single")
    assert_same(clustered(values, method="single", threads=3), expected, 0)


@pytest.mark.parametrize("method", ["single", "average"])
def test_rows_that_share_a_fingerprint_are_not_copies(method):
    values = np.column_stack([np.full(40, 1e20), np.arange(40) % 7 * 1.0])
    check(values, method, "r", False, SMALL=3)


def test_single_linkage_of_equal_rows():
    assert check(np.ones((20, 2)), "single", "r", False, SMALL=3) == "spanning tree"


@pytest.mark.parametrize("boxes_pay", [True, False])
def test_dense_ties_hand_single_linkage_to_the_matrix(boxes_pay):
    with patch.multiple(spanning, MOST_EDGES=8, _boxes_pay=lambda n, p: boxes_pay):
        assert check(np.eye(60), "single", "r", False, SMALL=3) == "matrix"


def test_large_tied_trees_state_their_rule_unless_a_convention_insists():
    lattice = np.indices((4, 4)).reshape(2, -1).T.repeat(5, axis=0) * 1.0
    with patch.multiple(routes, SMALL=3, PANEL=4, ALWAYS_EXACT=50):
        free, exact = clustered(lattice, method="ward"), clustered(lattice, method="ward.D2", convention="r")
    assert (free.settings["ties"], free.settings["route"]) == ("lowest row", "centroids")
    assert "went to the lowest row" in repr(free)
    assert (exact.settings["ties"], exact.settings["route"]) == ("r", "matrix")


@given(points(most=26))
def test_pairwise_median(values):
    matrix = naive.distances(values)
    expected = naive.linkage_by_definition(matrix, lambda d, a, b: np.median(d[np.ix_(a, b)]))
    np.testing.assert_array_equal(clustered(values, method="pairwise_median").height, expected)


@given(points(["normal", "outliers"], most=16))
def test_within(values):
    def mean_inside(d, a, b):
        return d[np.ix_(a + b, a + b)].sum() / (len(a + b) * (len(a + b) - 1))

    expected = naive.linkage_by_definition(naive.distances(values), mean_inside)
    np.testing.assert_allclose(clustered(values, method="within").height, expected, rtol=1e-9)


@given(points())
def test_diana(values):
    matrix = naive.distances(values)
    merges = routes.build(Given(matrix), np.ones(len(values)), METHODS["diana"], "r").merges
    expected = naive.diana(matrix)
    np.testing.assert_array_equal(merges.height, [height for height, _ in expected])
    members, formed = {k: (k,) for k in range(len(values))}, set()
    for first, second in zip(merges.first, merges.second):
        members[first] = tuple(sorted(members[first] + members.pop(second)))
        formed.add(members[first])
    distinct = {cluster for height, cluster in expected if sum(height == other for other, _ in expected) == 1}
    assert distinct <= formed


@given(
    points(["normal", "decimals", "copies"], 10, 90),
    st.sampled_from(["single", "complete", "average", "mcquitty", "ward", "centroid"]),
    st.sampled_from(["euclidean", "manhattan", "chebyshev", "canberra", "cosine", "mahalanobis"]),
    st.booleans(),
)
def test_fast_routes_equal_the_matrix_under_other_metrics_and_frequencies(values, method, metric, counted):
    options = {"method": method, "metric": metric, "freq": np.arange(len(values)) % 3 + 1 if counted else None}
    with patch.object(routes, "SMALL", 3):
        fast = clustered(values, **options)
    assert_same(fast, clustered(values, **options), 1e-11)
