"""Frames as pandas' readers deliver them, from files as people save them."""

import io

import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from samples import assert_same

import pdclust


def check(table, iris):
    assert_same(table.clust.lda("species"), iris.clust.lda("species"), 1e-6)
    assert table.clust.kmeans(3).labels.dropna().tolist() == iris.clust.kmeans(3).labels.tolist()


def ending(text, suffix, skip=0):
    lines = text.splitlines()
    return "\n".join(lines[:skip] + [line + suffix for line in lines[skip:]])


SAVED = {
    "empty rows": (lambda t: t.to_csv(index=False).replace("\n", "\n,,,,\n", 3) + ",,,,\n" * 400, None),
    "trailing commas": (lambda t: ending(t.to_csv(index=False), ",,"), None),
    "trailing commas below the header": (
        lambda t: ending(t.iloc[:, ::-1].iloc[:, [1, 0, 2, 3, 4]].to_csv(index=False), ",", 1),
        "index_col=False",
    ),
    "with the index": (lambda t: t.to_csv(), "index_col=0"),
    "semicolons": (lambda t: t.to_csv(index=False, sep=";"), "sep="),
    "tabs": (lambda t: t.to_csv(index=False, sep="\t"), "sep="),
    "semicolons and decimal commas": (lambda t: t.iloc[:, ::-1].to_csv(index=False, sep=";", decimal=","), "sep="),
    "decimal commas": (lambda t: t.to_csv(index=False, decimal=","), "decimal="),
    "a title": (lambda t: "Flowers,,,,\n" + t.to_csv(index=False), "header="),
    "units below the header": (lambda t: t.to_csv(index=False).replace("\n", "\ncm,cm,cm,cm,\n", 1), "'cm'"),
    "totals": (lambda t: t.to_csv(index=False) + "876.5,458.6,563.7,179.9,\n,,,,\n", "totals row"),
    "dots for missing": (lambda t: t.to_csv(index=False).replace("5.1,", ".,", 1), "na_values="),
}


@pytest.mark.parametrize("kind", SAVED)
@pytest.mark.parametrize("backend", [{}, {"dtype_backend": "pyarrow"}])
def test_csv(iris, kind, backend):
    write, message = SAVED[kind]
    table = pd.read_csv(io.StringIO(write(iris)), **backend)
    if message is None:
        check(table, iris)
    else:
        with pytest.raises(pdclust.InputError, match=message):
            table.clust.kmeans(3)


def test_excel(iris, tmp_path):
    path = tmp_path / "book.xlsx"
    iris.to_excel(path, index=False)
    check(pd.read_excel(path), iris)
    iris.to_excel(path, index=False, startrow=2, startcol=1)
    with pytest.raises(pdclust.InputError, match="header="):
        pd.read_excel(path).clust.kmeans(3)
    check(pd.read_excel(path, header=2), iris)


def test_spss(iris, tmp_path):
    path, coded = tmp_path / "data.sav", iris.assign(species=iris.index // 50 + 1.0, rating=iris.index % 5 + 1.0)
    pyreadstat.write_sav(
        coded,
        path,
        variable_value_labels={
            "species": {1: "setosa", 2: "versicolor", 3: "virginica"},
            "rating": {1: "poor", 5: "good"},
        },
    )
    with pytest.raises(pdclust.InputError, match=r"'rating'.*convert_categoricals=False"):
        pd.read_spss(path).clust.kmeans(3)
    check(pd.read_spss(path).drop(columns="rating"), iris)
    assert_same(pd.read_spss(path, convert_categoricals=False).clust.lda("species"), coded.clust.lda("species"))


def test_sas_stata_and_parquet(iris, tmp_path):
    short = iris.set_axis(["a", "b", "c", "d", "species"], axis=1)
    pyreadstat.write_xport(short.assign(zero=0.0), tmp_path / "data.xpt", file_format_version=5)
    check(pd.read_sas(tmp_path / "data.xpt", encoding=None), iris)
    short.astype({"a": "float32", "species": "category"}).to_stata(tmp_path / "data.dta", write_index=False)
    check(pd.read_stata(tmp_path / "data.dta"), iris)
    short.astype({"a": "double[pyarrow]"}).astype({"a": pd.ArrowDtype(pa.decimal128(4, 1))}).to_parquet(
        tmp_path / "data.parquet"
    )
    for backend in ({}, {"dtype_backend": "pyarrow"}):
        check(pd.read_parquet(tmp_path / "data.parquet", **backend), iris)


def test_a_transposed_frame_of_mixed_types(iris):
    check(iris.T.T, iris)
