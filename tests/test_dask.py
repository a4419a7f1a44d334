"""Dask frames on a cluster of two worker processes give pandas' figures."""

import os
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster
from samples import assert_same, grouped, tables

import pdclust
import pdclust.dask
from pdclust.analyses import starts


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        dask.config.set({"dataframe.convert-string": False}),
        LocalCluster(**options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def table():
    """Sorted by group, with a column that is constant at first, one that is empty at first, and one that always is."""
    table = grouped(0, 400, 6).sort_values("group", ignore_index=True)
    table.loc[:99, "x1"], table.loc[:29, "x2"], table.loc[[77, 300], "x3"] = 0.1, np.nan, np.nan
    return table.assign(
        x4=table.x4 + 1e5, group=table.group.map("g{}".format), nothing=np.nan, flat=0.1, w=table.index % 3 + 1
    )


def split(table, cuts):
    edges = [0, *cuts, len(table)]
    return dd.from_map(table.iloc.__getitem__, [slice(a, b) for a, b in pairwise(edges)], meta=table.head(0))


def computed(value):
    return value.compute() if dask.is_dask_collection(value) else value


CALLS = {
    "varclus": lambda t: t.clust.varclus(max_clusters=3, weights="w"),
    "varclus pairwise": lambda t: t.clust.varclus(missing="pairwise", covariance=True),
    "lda": lambda t: t.clust.lda("group", freq="w"),
    "qda by a series": lambda t: t.clust.lda(t["x0"] > 0, covariance="separate", exclude="x0"),
    "stepwise": lambda t: t.clust.stepwise("group", method="mahalanobis"),
    "kmeans": lambda t: t.clust.kmeans(3, standardize="z", weights="w"),
    "kmeans from rows": lambda t: t.clust.kmeans(3, ["x0", "x2", "x5"], init="first", missing="pairwise", max_iter=4),
    "evaluate": lambda t: t.clust.evaluate("group", metric="manhattan"),
    "variables": lambda t: t.clust.hclust(axis="columns", metric="correlation", n_clusters=2),
    "variables by distance": lambda t: t.clust.hclust(
        axis="columns", standardize="z", missing="pairwise", method="ward"
    ),
}


@pytest.mark.parametrize(
    "cuts", [[], [0, 20, 20, 100, 101, 150, 200, 260, 330, 400]], ids=["whole", "uneven and empty"]
)
@pytest.mark.parametrize("name", CALLS)
def test_every_table_equals_pandas(table, name, cuts):
    ours, expected = CALLS[name](split(table, cuts)), CALLS[name](table)
    assert_same(ours, expected)
    for attribute, value in tables(expected).items():
        assert_same(computed(getattr(ours, attribute)), value)
    if "variables" not in name:
        assert dask.is_dask_collection(ours.augment())
        assert_same(ours.augment().compute(), expected.augment())
    if name == "stepwise":
        assert_same(ours.cross_validate(), expected.cross_validate())


def test_kmeans_from_a_sample_and_with_an_empty_cluster(table):
    frame, options, blobs = split(table, [90, 250]), {"columns": ["x0", "x5"]}, grouped(1, 3000, apart=3)
    with patch.multiple(starts, ALL_ROWS=10, SAMPLE=10):
        assert_same(split(blobs, [700, 700, 2000]).clust.kmeans(3), blobs.clust.kmeans(3))
    centres = table.iloc[[0, 0, 399]]
    assert_same(
        frame.clust.kmeans(3, init=centres, max_iter=3, **options),
        table.clust.kmeans(3, init=centres, max_iter=3, **options),
    )


def test_any_model_scores_a_dask_frame_lazily(table, tmp_path):
    table.clust.lda("group").save(tmp_path / "model.json")
    model = pdclust.load(tmp_path / "model.json")
    for method in (
        model.predict,
        model.predict_proba,
        model.scores,
        table.clust.kmeans(2).predict,
        table.clust.varclus().scores,
    ):
        lazy = method(split(table, [0, 150]))
        assert dask.is_dask_collection(lazy)
        assert_same(lazy.compute(), method(table))


def test_one_read_of_only_the_columns_needed(table, tmp_path):
    def read(number, columns=None, log=str(tmp_path / "reads")):
        with open(log, "a") as file:
            file.write(f"{sorted(columns or table)}\n")
        return table.iloc[100 * number : 100 * number + 100][columns or list(table)]

    frame = dd.from_map(read, range(4), meta=table.head(0))
    for call in (
        lambda: frame.clust.varclus(["x0", "x2"]).structure,
        lambda: frame.clust.lda("group", ["x0", "x2"]).box_m,
        lambda: frame.clust.stepwise("group", ["x0", "x2"]).lda.structure,
    ):
        (tmp_path / "reads").write_text("")
        call()
        reads = (tmp_path / "reads").read_text().splitlines()
        assert len(reads) == 4 and set(reads) <= {"['x0', 'x2']", "['group', 'x0', 'x2']"}


def test_a_worker_that_dies_mid_run_changes_nothing(table, tmp_path):
    def die_once(part, mark=str(tmp_path / "died")):
        if 250 in part.index and not os.path.exists(mark):
            open(mark, "w").close()
            os._exit(1)  # its nanny starts another
        return part

    frame = split(table, range(20, 400, 20)).map_partitions(die_once, meta=table.head(0))
    assert_same(frame.clust.stepwise("group"), table.clust.stepwise("group"))
    assert (tmp_path / "died").exists()


def test_checks_and_refusals(table):
    frame = split(table, [150])
    for call in (
        frame.clust.hclust,
        lambda: frame.clust.kmeans(3, convention="spss"),
        lambda: frame.clust.kmeans(3, algorithm="macqueen"),
    ):
        with pytest.raises(pdclust.UnavailableError, match=r"\.compute\(\) a sample"):
            call()
    wrong = {
        "row counter": table.assign(id=range(400)),
        "infinity in row 399": table.assign(x0=[0.5] * 399 + [np.inf]),
        "mostly numbers": table.assign(x0=pd.Series([0.5] * 399 + ["n/a"], dtype=object)),
        "differ only in case": table.assign(group=["a"] * 150 + ["A"] * 250),
    }
    for message, bad in wrong.items():
        with pytest.raises(pdclust.InputError, match=message):
            split(bad, [150]).clust.lda("group")


@pytest.mark.parametrize(
    "imports", ["dask.dataframe, pdclust", "pdclust, dask.dataframe, pdclust.dask", "pdclust.dask, dask.dataframe"]
)
def test_import_orders(imports):
    code = f"import {imports}; print(dir(dask.dataframe.from_dict(dict(x=[1]), npartitions=1).clust))"
    assert (
        "kmeans"
        in subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, cwd=Path(__file__).parent.parent
        ).stdout
    )
