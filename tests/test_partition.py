from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import assert_same, grouped, seeds
from scipy.spatial.distance import cdist
from scipy.stats import f_oneway
from sklearn import metrics

import pdclust
from pdclust.analyses import widths


@given(seeds, st.integers(8, 900), st.booleans())
def test_the_indices_equal_scikit_learns(seed, n, tied):
    table = grouped(seed, n).round(0 if tied else 9)
    table.loc[0, "group"] = 9  # a cluster of one
    result, values = table.clust.evaluate("group"), table.iloc[:, :-1]
    exact = metrics.silhouette_samples(cdist(values, values), table.group, metric="precomputed")
    assert_same(result.silhouettes.to_numpy(), exact)
    expected = [
        exact.mean(),
        metrics.davies_bouldin_score(values, table.group),
        metrics.calinski_harabasz_score(values, table.group),
    ]
    assert_same(
        result.quality[["silhouette", "davies_bouldin", "calinski_harabasz"]].to_numpy()[0], np.array(expected), 1e-6
    )


def test_tables_by_the_users_own_labels(iris):
    result, by_species = iris.clust.evaluate("species", standardize="range"), iris.groupby("species")
    assert result.cluster.tolist() == ["setosa", "versicolor", "virginica"]
    assert_same(result.centers.to_numpy(), by_species.mean().to_numpy())
    assert_same(result.stds.to_numpy(), by_species.std().to_numpy())
    assert_same(result.anova.f.to_numpy(), f_oneway(*(part.iloc[:, :4] for _, part in by_species)).statistic)
    assert result.predict(iris.iloc[[0, 60, 120]]).tolist() == result.cluster.tolist()


@pytest.mark.parametrize(
    ("metric", "name"), [("manhattan", "cityblock"), ("correlation", "correlation"), ("mahalanobis", "mahalanobis")]
)
def test_a_trees_silhouettes_and_predictions_use_its_metric(iris, metric, name):
    cut, values = iris.clust.hclust(metric=metric, n_clusters=3), iris.iloc[:, :4]
    options = {"VI": np.linalg.inv(values.cov())} if name == "mahalanobis" else {}
    distances = cdist(values, values, name, **options) * (1 - np.eye(150))
    assert_same(
        cut.silhouettes.to_numpy(), metrics.silhouette_samples(distances, cut.labels.astype(int), metric="precomputed")
    )
    assert (cut.predict(iris) - 1).tolist() == cdist(values, cut.centers, name, **options).argmin(axis=1).tolist()
    given_matrix = pd.DataFrame(distances).clust.evaluate(cut.labels, matrix="distance")
    assert_same(given_matrix.silhouettes.to_numpy(), cut.silhouettes.to_numpy())


def test_no_prediction_where_centres_mean_nothing(iris):
    with pytest.raises(pdclust.UnavailableError, match="no centre"):
        (iris.iloc[:, :4] > 3).clust.hclust(metric="jaccard", n_clusters=2).predict(iris)


def test_a_sampled_silhouette_is_within_its_standard_error():
    table = grouped(0, 3000)
    exact = table.clust.evaluate("group")
    assert exact.quality.silhouette_se[0] == 0
    with patch.multiple(widths, EXACT=700, SAMPLE=300):
        sampled = table.clust.evaluate("group")
        estimate, error = sampled.quality.loc[0, ["silhouette", "silhouette_se"]]
        assert_same(sampled.silhouettes, exact.silhouettes)
    assert error == pytest.approx(exact.silhouettes.std() * (0.9 / 300) ** 0.5, rel=0.2)
    assert 0 < abs(estimate - exact.quality.silhouette[0]) < 3 * error
    with patch.multiple(widths, EXACT=700, MOST=2000), pytest.raises(pdclust.UnavailableError, match="2,000 rows"):
        _ = table.clust.evaluate("group").silhouettes


def test_scan_of_a_tree_agrees_with_its_history(iris):
    tree = iris.clust.hclust(method="ward", standardize="z")
    scan = tree.scan(range(1, 6))
    history = tree.history.tail(5)[::-1]
    ours = scan[["within_ss", "r2", "calinski_harabasz", "expected_r2", "ccc"]]
    assert_same(ours.to_numpy(), history[["within_ss", "r2", "pseudo_f", "expected_r2", "ccc"]].to_numpy())


def test_standardizing():
    table = pd.DataFrame({"x": [2, 4, 6], "flat": 0.1})
    steps = {"z": 1, "sd": 1, "range": 0.5, "max": 1 / 3, "mean": 0.5}
    for how, step in steps.items():
        assert_same(table.clust.hclust(method="single", standardize=how).height.to_numpy(), np.full(2, step))
    scaling = table.clust.hclust(standardize="z")._tree.items.scaling
    assert scaling.apply(table.to_numpy())[:, 0].tolist() == [-1, 0, 1]


def test_the_default_scan_fits_a_small_frame(iris):
    assert iris.head(6).clust.hclust().scan().n_clusters.tolist() == [2, 3, 4, 5]
    assert iris.head(6).clust.kmeans(2).scan().n_clusters.tolist() == [2, 3, 4, 5]
    assert iris.clust.hclust(axis="columns").scan().n_clusters.tolist() == [2, 3]
    assert iris.clust.hclust().scan().n_clusters.tolist() == list(range(2, 11))
