from unittest.mock import patch

import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from samples import SHAPES, assert_same, frame, grouped, points, seeds

import pdclust
from pdclust.analyses import starts
from pdclust.core.kmeans import assignment

algorithms = st.sampled_from(["lloyd", "hartigan-wong", "macqueen"])


def line(*values):
    return pd.DataFrame({"x": values})


def run(values, k, **options):
    return frame(values).clust.kmeans(k, frame(values).columns, matrix="data", **options)


@pytest.mark.parametrize("limits", [{"SCREENED": 0, "_COASTED": 0}, {"_COASTED": 2}, {"_COASTED": 300}])
@given(points(["normal", "answers", "binary", "outliers"], 20, 300), st.integers(1, 6), st.booleans())
def test_bounds_change_nothing(limits, values, k, weighted):
    weight = np.arange(len(values)) % 3 + 1.0 if weighted else None
    expected = naive.lloyd(values, values[:k], weight)
    assume(expected)
    with patch.multiple(assignment, **limits):
        result = run(values, k, init="first", weights=weight)
    assert (result.labels - 1).tolist() == expected[0].tolist()
    assert_same(result.to_numpy(), expected[1])
    assert result.iterations.iteration.max() == expected[2]


@pytest.mark.parametrize("shape", ["normal", "answers"])
def test_screening_across_tasks_and_threads(shape):
    values = SHAPES[shape](np.random.default_rng(0), 60_001, 7)
    results = [run(values, 6, init="first", threads=threads) for threads in (1, 3)]
    assert results[0].equals(results[1])
    assert np.array_equal(results[0].labels - 1, naive.lloyd(values, values[:6])[0])


def test_starts_side_by_side_give_the_same_on_any_threads():
    values = SHAPES["answers"](np.random.default_rng(0), 2_000, 5)
    one, three = (run(values, 6, threads=threads) for threads in (1, 3))
    assert one.equals(three)
    assert one.iterations.equals(three.iterations)


@given(points(least=12), algorithms)
def test_the_sum_of_squares_never_rises(values, algorithm):
    assume(len(np.unique(values, axis=0)) >= 3)
    squares = np.array(
        [run(values, 3, init="first", algorithm=algorithm, max_iter=i).clusters.within_ss.sum() for i in range(1, 6)]
    )
    assert (squares[1:] <= squares[:-1] * (1 + 1e-9) + 1e-20).all()


@given(points(["normal", "answers"], least=12))
def test_no_single_move_improves_hartigan_wong(values):
    assume(len(np.unique(values, axis=0)) >= 3)
    result = run(values, 3, algorithm="hartigan-wong", n_init=1, max_iter=50)
    assume(result.converged)
    own, n = result.labels.to_numpy(int) - 1, result.clusters.n.to_numpy()
    squares = ((values[:, None] - result.to_numpy()) ** 2).sum(axis=2)
    for i in np.flatnonzero(n[own] > 1):
        assert (
            np.delete(squares[i] * n / (n + 1), own[i]).min() >= squares[i, own[i]] * n[own[i]] / (n[own[i]] - 1) - 1e-9
        )


@given(points(least=12), st.sampled_from([0, 1e9]), seeds)
def test_a_converged_run_predicts_its_own_labels(values, offset, seed):
    assume(len(np.unique(values + offset, axis=0)) >= 3)
    result = run(values + offset, 3, random_state=seed)
    assert_same(result.predict(frame(values + offset)), result.labels)
    assert result.labels.unique().tolist() == [1, 2, 3]


@given(seeds)
def test_frequencies_equal_repeated_rows(seed):
    table, freq = grouped(seed).drop(columns="group"), np.random.default_rng(seed).integers(1, 4, 60)
    options = {"init": table.head(3), "standardize": "z"}
    ours, repeated = (
        table.clust.kmeans(3, freq=freq, **options),
        table.loc[table.index.repeat(freq)].clust.kmeans(3, **options),
    )
    for name in ("centers", "stds", "clusters", "anova", "quality"):
        assert_same(getattr(ours, name), getattr(repeated, name))


def test_hartigan_wong_escapes_where_lloyd_stays():
    found = [
        line(0, 4, 6.5).clust.kmeans(2, init=line(2, 6.5), algorithm=a).clusters.within_ss.sum()
        for a in ("lloyd", "hartigan-wong")
    ]
    assert found == [8, 3.125]


def test_an_unconverged_run_says_so_and_reports_the_means_of_its_clusters():
    result = line(0, 1, 2, 3, 10, 11).clust.kmeans(2, init=line(0, 1), max_iter=1)
    assert result.converged is False and "Not converged" in repr(result)
    assert (result.labels.tolist(), result.x.tolist()) == ([1, 2, 2, 2, 2, 2], [0, 5.4])


def test_a_default_limit_that_is_reached_warns():
    with pytest.warns(pdclust.PdclustWarning, match="Not converged"):
        run(np.random.default_rng(0).normal(size=(3000, 5)), 8, convention="spss")


@pytest.mark.parametrize("algorithm", ["lloyd", "hartigan-wong", "macqueen"])
def test_an_empty_cluster_restarts_at_the_farthest_row(algorithm):
    result = line(0, 1, 2, 10, 11).clust.kmeans(3, init=line(0, 0, 10), algorithm=algorithm)
    assert result.x.tolist() == [0.5, 2, 10.5]


def test_pairwise_distances():
    table = pd.DataFrame({"x": [0, 0, 10, 11, 9], "y": [0, 0, 10, 10, np.nan]})
    result = table.clust.kmeans(2, init=table.iloc[[0, 2]], missing="pairwise")
    assert result.to_numpy().tolist() == [[0, 0], [10, 10]]
    assert result.membership.iloc[-1].round(3).tolist() == [2, 1.414]
    assert result.predict(pd.DataFrame({"x": [9, None], "y": None})).tolist() == [2, pd.NA]


@pytest.mark.parametrize(
    "options", [{}, {"convention": "r", "n_init": 2}, {"convention": "sas"}, {"convention": "spss"}, {"init": "random"}]
)
def test_more_clusters_than_distinct_rows(options):
    with pytest.raises(pdclust.InputError, match="distinct rows"):
        line(1, 1, 2, 2, 2).clust.kmeans(3, **options)


def test_starts_on_a_sample_find_small_remote_clusters():
    values = np.random.default_rng(0).normal(size=(30_000, 2))
    values[[5, 20_000]] = [[900, 0], [0, 900]]
    with patch.multiple(starts, ALL_ROWS=1000, SAMPLE=500):
        assert sorted(run(values, 3).clusters.n) == [1, 1, 29_998]
        assert sorted(run(np.append(np.zeros(29_998), [1e-6, 1e6])[:, None], 3).clusters.n) == [1, 1, 29_998]


def test_a_tree_gives_the_start_in_the_inputs_units(iris):
    tree = iris.clust.hclust(method="ward", standardize="z")
    result = iris.clust.kmeans(3, init=tree, standardize="z")
    assert_same(result.initial_centers, tree.cut(3).centers)
    assert_same(result.to_numpy(), iris.iloc[:, :4].groupby(result.labels).mean().to_numpy())
    assert result.scan([2, 3]).within_ss[1] == pytest.approx(result.clusters.within_ss.sum())


def test_centres_are_matched_by_name(iris):
    centres = iris.iloc[[0, 50, 100], ::-1]
    assert_same(iris.clust.kmeans(3, init=centres).initial_centers.to_numpy(), iris.iloc[[0, 50, 100], :4].to_numpy())
    with pytest.raises(pdclust.InputError, match="petal_width"):
        iris.clust.kmeans(3, init=centres.drop(columns="petal_width"))


def test_a_tree_on_other_columns_gives_its_clusters_means(iris):
    tree = iris.clust.hclust("petal_length", method="ward")
    expected = iris.iloc[:, :4].groupby(tree.cut(3).labels).mean()
    assert_same(iris.clust.kmeans(3, init=tree).initial_centers.to_numpy(), expected.to_numpy())
