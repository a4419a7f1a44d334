import json
import os
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest
from samples import assert_same, tables

import pdclust

STORED = Path(__file__).parent / "models"
FITS = {
    "varclus": lambda t: t.clust.varclus(max_clusters=2, partial="sepal_width", missing="pairwise"),
    "hclust": lambda t: t.clust.hclust(metric="mahalanobis", method="ward", n_clusters=3),
    "kmeans": lambda t: t.clust.kmeans(3, standardize="z"),
    "evaluate": lambda t: t.clust.evaluate("species", metric="correlation"),
    "lda": lambda t: t.astype({"species": "category"}).clust.lda("species", covariance="separate"),
    "stepwise": lambda t: t.clust.stepwise(
        "species", max_variables=3, priors={"setosa": 1, "versicolor": 2, "virginica": 1}
    ),
}


def outputs(result, new):
    model = getattr(result, "lda", result)
    return [getattr(model, name)(new) for name in ("scores", "predict", "predict_proba") if hasattr(model, name)]


@pytest.mark.parametrize("name", FITS)
def test_a_loaded_model_scores_exactly_as_the_original(iris, name, tmp_path):
    fit, new = FITS[name](iris), iris.iloc[:, :4] * 1.01
    fit.save(tmp_path / "a.json")
    pdclust.load(tmp_path / "a.json").save(tmp_path / "b.json")
    for loaded in (pdclust.load(tmp_path / file) for file in ("a.json", "b.json")):
        for ours, expected in zip(outputs(loaded, new), outputs(fit, new), strict=True):
            assert_same(ours, expected, 0)
        for attribute, value in tables(loaded).items():
            assert_same(value, getattr(fit, attribute), 0)
        assert "150 rows used" in repr(loaded) and "<table" in loaded.summary().to_html()
        with pytest.raises(pdclust.UnavailableError, match="holds no rows"):
            loaded.augment()


@pytest.mark.parametrize("name", FITS)
def test_version_1_files_open_whole(iris, name):
    fit, loaded = FITS[name](iris), pdclust.load(STORED / "v1" / f"{name}.json")
    for ours, expected in zip(outputs(loaded, iris), outputs(fit, iris), strict=True):
        assert_same(ours, expected, 1e-8)
    assert len(tables(loaded)) >= 5
    for attribute, value in tables(loaded).items():
        assert_same(value, getattr(fit, attribute), 1e-8)


@pytest.mark.parametrize("name", FITS)
def test_no_row_or_row_label_is_saved(iris, name, tmp_path):
    table = iris.assign(sepal_length=iris.sepal_length + 0.000123).rename(index="person {}".format)
    FITS[name](table).save(tmp_path / "model.json")
    text = (tmp_path / "model.json").read_text()
    assert "person" not in text
    assert sum(repr(value) in text for value in set(table.sepal_length)) <= 1  # a mean may happen to equal one


def test_damaged_and_newer_files(tmp_path):
    text = (STORED / "v1/kmeans.json").read_text()
    wrong = {
        text[: len(text) // 2]: "damaged",
        "": "damaged",
        "[1]": "not a pdclust model",
        text.replace("0.8", "0.9", 1): "checksum",
        json.dumps(json.loads(text) | {"version": 2}): "newer.*Upgrade",
    }
    for content, message in wrong.items():
        (tmp_path / "model.json").write_text(content)
        with pytest.raises(pdclust.ModelFileError, match=message):
            pdclust.load(tmp_path / "model.json")


def test_a_failed_save_leaves_the_old_file(iris, tmp_path):
    path = tmp_path / "model.json"
    path.write_text("old")
    with patch.object(os, "fsync", side_effect=OSError(28, "full")), pytest.raises(OSError, match=r"model\.json"):
        iris.clust.kmeans(3).save(path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_an_uncut_tree_is_no_model(tmp_path):
    with pytest.raises(pdclust.UnavailableError, match="cut"):
        pd.DataFrame({"x": [1, 2, 4]}).clust.hclust().save(tmp_path / "model.json")
