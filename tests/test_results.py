"""What every result is and does."""

import inspect
import pickle

import pandas as pd
import pytest
from samples import ANALYSES, assert_same, every_analysis, tables

import pdclust

each = pytest.mark.parametrize("name", ANALYSES)
# The interface: the main table's columns, then each other table with its columns or its two axes.
PARTITION = {
    "membership": "cluster distance",
    "clusters": "cluster n within_ss rms_std max_distance nearest nearest_distance",
    "centers": "cluster × variable",
    "stds": "cluster × variable",
    "distances": "cluster1 cluster2 distance",
    "anova": "variable ms_between ms_within df1 df2 f p r2",
    "quality": "n_clusters within_ss r2 silhouette silhouette_se davies_bouldin calinski_harabasz expected_r2 ccc",
}
LAYOUTS = {
    "varclus": {
        "": "variable cluster r2_own r2_next next_cluster ratio",
        "clusters": "cluster n variation explained proportion second_eigenvalue",
        "history": "n_clusters explained proportion min_proportion max_second_eigenvalue min_r2 max_ratio "
        "split converged",
        "scoring": "variable × cluster",
        "structure": "variable × cluster",
        "correlations": "cluster × cluster",
    },
    "hclust": {
        "": "stage cluster1 cluster2 height n first1 first2 next_stage tied",
        "history": "n_clusters within_ss r2 semipartial_r2 pseudo_f pseudo_t2 expected_r2 ccc",
        "leaves": "position dendrogram icicle",
        **PARTITION,
    },
    "kmeans": {
        "": "cluster × variable",
        "initial_centers": "cluster × variable",
        "iterations": "iteration cluster change",
        **PARTITION,
    },
    "lda": {
        "": "function eigenvalue proportion cumulative canonical_r wilks chi2 df p",
        "f_tests": "function wilks f df1 df2 p",
        **dict.fromkeys(
            ["coefficients", "standardized", "total_standardized", "structure", "total_structure", "between_structure"],
            "variable × function",
        ),
        "centroids": "group × function",
        "classification_functions": "variable × group",
        "groups": "group n prior log_det error_rate cv_error_rate",
        **dict.fromkeys(["means", "stds"], "group × variable"),
        "pooled_correlations": "variable × variable",
        "univariate": "variable wilks r2 f df1 df2 p",
        "multivariate": "statistic value f df1 df2 p",
        "box_m": "m f df1 df2 p chi2 chi2_p",
        "distances": "group1 group2 d2 f df1 df2 p",
        **dict.fromkeys(["confusion", "cv_confusion"], "actual × predicted"),
        "casewise": "actual predicted cv_predicted posterior d2",
    },
    "stepwise": {
        "": "step action variable n_variables partial_r2 f df1 df2 p wilks wilks_f wilks_df1 "
        "wilks_df2 wilks_p ascc criterion",
        "candidates": "step variable in_model tolerance min_tolerance f p criterion",
    },
}


@pytest.fixture
def result(iris, name):
    return every_analysis(iris)[name]()


@each
def test_layouts(result, name):
    for attribute, layout in (LAYOUTS[name] | {"row_counts": "status n percent", "skipped": "variable reason"}).items():
        table = getattr(result, attribute) if attribute else result
        if "×" in layout:
            assert f"{table.index.name} × {table.columns.name}" == layout
        else:
            assert " ".join(table.columns) == layout and table.index.equals(pd.RangeIndex(len(table)))


@each
def test_settings_list_every_option(result, name):
    assert set(inspect.signature(getattr(pdclust, name)).parameters) - {"frame"} <= set(result.settings)


@each
def test_derived_frames_are_plain(result, tmp_path):
    numeric = result.select_dtypes("float").columns[0]
    derived = [
        result.head(1),
        result.copy(),
        result.melt(value_name="v", var_name="name"),
        result.astype(object),
        result.T,
        result.merge(result),
        pd.concat([result, result]),
        result.sort_values(numeric),
        result.rolling(1).mean(numeric_only=True),
    ]
    assert {type(table) for table in derived} == {pd.DataFrame}
    result.to_parquet(tmp_path / "table.parquet")
    assert result.pipe(lambda r, n: r.row_counts.n[n], 0) == result.pipe((lambda of: of.row_counts.n[0], "of")) == 150


@each
def test_edits_reach_no_other_table(iris, name):
    table = iris.copy()
    result = getattr(table.clust, name)(
        *{"kmeans": [3], "lda": ["species"], "stepwise": ["species"]}.get(name, []),
        **({"n_clusters": 3} if name == "hclust" else {}),
    )
    clean = pickle.loads(pickle.dumps(result))
    table.iloc[:, 0] = 0.0
    table.loc[3, "petal_width"] = 99
    result.loc[:, result.select_dtypes("float").columns] = -1.0
    for _ in range(2):
        for attribute, value in tables(result).items():
            assert_same(value, getattr(clean, attribute))
            if isinstance(value, pd.DataFrame):
                value.loc[:, value.select_dtypes("float").columns] = -1.0
    assert_same(result.augment(), clean.augment())
    with pytest.raises(TypeError, match="read-only"):
        result.skipped = None


@each
def test_pickling(result):
    for twin in (pickle.loads(pickle.dumps(result)), pickle.loads(pickle.dumps(result, protocol=2))):
        assert type(twin) is type(result)
        for attribute, value in tables(result).items():
            assert_same(getattr(twin, attribute), value, 0)


@each
def test_the_footer(result):
    for display in (repr(result), result._repr_html_()):
        assert "150 rows used" in display and "row_counts" in display


def test_augment_names_and_clashes(iris):
    segments = iris.clust.kmeans(3).augment()
    assert segments.columns.tolist() == [*iris, "cluster"]
    again = segments.clust.kmeans(2, exclude="cluster")
    with pytest.raises(pdclust.InputError, match="already has a column 'cluster'"):
        again.augment()
    assert again.augment(name="halves").columns[-1] == "halves"
    model = iris.clust.lda("species")
    assert model.augment().columns[5:].tolist() == ["predicted", "score1", "score2"]
    assert model.augment("guess").columns[5:].tolist() == ["guess", "guess_score1", "guess_score2"]
    assert model.augment({"score2": "b"}).columns[5:].tolist() == ["predicted", "score1", "b"]


def test_analyses_chain(iris):
    segments = iris.clust.kmeans(3, init=iris.clust.hclust(method="ward")).augment()
    assert (segments.clust.stepwise("cluster").lda.predict(iris) == segments.cluster).mean() > 0.95


def test_the_accessor_keeps_no_state(iris):
    assert len(iris.clust.varclus()) == 4
    iris["extra"] = iris.sepal_length**2
    assert len(iris.clust.varclus()) == len(pdclust.varclus(frame=iris)) == 5
    with pytest.raises(AttributeError, match="Did you mean 'kmeans'"):
        iris.clust.kmean(3)


def test_example_tables():
    shapes = {
        "iris": (150, 5),
        "drinks": (16, 4),
        "regions": (16, 6),
        "harman": (8, 8),
        "survey": (2800, 25),
        "credit": (3000, 19),
    }
    assert {name: pdclust.datasets.load(name).shape for name in shapes} == shapes
