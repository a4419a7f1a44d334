"""Awkward frames give the clean result, or an error that names the cause."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from samples import ANALYSES, assert_same, every_analysis, factors, grouped, tables

import pdclust
from pdclust import InputError, OptionError

each = pytest.mark.parametrize("name", ANALYSES)
discriminant = pytest.mark.parametrize("name", ["lda", "stepwise"])
VARIABLES = ["sepal_length", "sepal_width", "petal_length", "petal_width"]


@pytest.fixture
def whole(iris):
    """Iris in millimetres, which every numeric type holds exactly."""
    return iris.assign(**{name: (iris[name] * 10).round() for name in VARIABLES})


def run(name, table, **options):
    return every_analysis(table, **options)[name]()


def score(result, new):
    model = getattr(result, "lda", result)
    return model.scores(new) if hasattr(model, "scores") else model.predict(new)


def read_only(table):
    values = np.ascontiguousarray(table)
    values.flags.writeable = False
    return pd.DataFrame(values, columns=table.columns, copy=False)


TWINS = {
    **{
        str(dtype): lambda t, dtype=dtype: t.astype(dtype)
        for dtype in [
            "Int64",
            "Float32",
            "int64[pyarrow]",
            "double[pyarrow]",
            "float32",
            "float16",
            "uint8",
            "uint64",
            "int8",
            "int32",
            "int64",
            "Sparse[float]",
            "Sparse[int]",
            object,
        ]
    },
    "decimals": lambda t: t.map(Decimal),
    "mixed objects": lambda t: t.astype(object).where(t > 30, t.map(Decimal)),
    "row-major and read-only": read_only,
    "transposed twice": lambda t: t.T.copy().T,
    "strided and reversed": lambda t: t.iloc[::-1].loc[t.index[::-1].repeat(2)].iloc[::-2],
    "column by column": lambda t: pd.concat([t[name].copy() for name in t], axis=1),
}


@each
@pytest.mark.parametrize("twin", TWINS)
def test_twins_give_the_clean_result(whole, name, twin):
    table, clean = TWINS[twin](whole[VARIABLES]).assign(species=whole.species), run(name, whole)
    assert_same(run(name, table), clean)
    assert_same(score(clean, table), score(clean, whole))


@each
@pytest.mark.parametrize("dtype", [bool, "boolean", "bool[pyarrow]", object])
def test_booleans_count_as_numbers(iris, name, dtype):
    wide = iris.sepal_width > 3
    assert_same(run(name, iris.assign(wide=wide.astype(dtype))), run(name, iris.assign(wide=wide * 1.0)))


@each
def test_other_columns_are_skipped_unless_named(iris, name):
    others = {
        "note": "x",
        "kind": pd.Categorical(["a", "b"] * 75),
        "day": pd.Timestamp("2020-01-01"),
        "iso": "2020-01-01",
        "nothing": np.nan,
        "blank": None,
    }
    result = run(name, iris.assign(**others))
    assert_same(result, run(name, iris))
    assert result.skipped.reason.tolist() == ["text", "category", "date", "text", "empty", "empty"]
    assert "note (text)" in repr(result) and result.row_counts.n.tolist() == [150, 0, 150]
    for column in ("note", "kind", "day"):
        with pytest.raises(InputError, match=f"'{column}'"):
            run(name, iris.assign(**others), columns=[*VARIABLES, column])


@each
@pytest.mark.parametrize(
    "values",
    [["1,5"], ["1 200"], ["12%"], ["3"], ["$1,200.50"], ["1.234,5"], [1.5, 2.5, "n/a "], ["1", ".", "."], [b"7"]],
)
def test_text_that_is_mostly_numbers_is_never_skipped_quietly(iris, name, values):
    table = iris.assign(income=pd.Series(values * (150 // len(values)), dtype=object))
    with pytest.raises(InputError, match=r"'income' is text but holds mostly numbers.*exclude="):
        run(name, table)
    assert_same(run(name, table, exclude="income"), run(name, iris))
    with pytest.raises(InputError, match="'petal_width' is text"):
        score(run(name, iris), iris.assign(petal_width=table.income))


def with_total(table):
    return pd.concat([table, table[VARIABLES].sum().to_frame("Total").T.assign(species="all")])


REFUSED = {
    "convert_categoricals=False": lambda t: t.assign(q=pd.Categorical([1.0, 2.0, "Agree"] * 50)),
    r"No column holds numbers.*'a;b' \(text, such as 'x;y'\)": lambda t: t[["species"]].assign(**{"a;b": "x;y"}),
    "'Unnamed: 0' has no header": lambda t: t.assign(**{"Unnamed: 0": t.index * 3}),
    "'id' looks like a row counter": lambda t: t.assign(id=np.random.default_rng(0).permutation(150) + 1001),
    "'Total'.*totals row": with_total,
    "'sepal_width' holds infinity in row 7": lambda t: t.assign(sepal_width=t.sepal_width.mask(t.index == 7, -np.inf)),
    "Duplicate column names: 'sepal_length'": lambda t: pd.concat([t, t.sepal_length], axis=1),
    "no rows": lambda t: t.head(0),
    "No row is complete": lambda t: t.assign(a=t.sepal_width.head(3), b=t.sepal_width.tail(3)),
    "'huge' holds .*Rescale": lambda t: t.assign(huge=t.sepal_width * 1e200),
    "'tiny' varies by less": lambda t: t.assign(tiny=t.sepal_width * 1e-200),
}


@each
@pytest.mark.parametrize("message", REFUSED)
def test_refusals(iris, name, message):
    with pytest.raises(InputError, match=message):
        run(name, REFUSED[message](iris))


@each
def test_a_counter_that_is_named_is_analysed(iris, name):
    assert "id" in run(name, iris.assign(id=range(150)), columns=[*VARIABLES, "id"]).settings["columns"]


@each
def test_missing_rows_are_counted_and_kept_as_na(iris, name):
    table = iris.astype({"petal_width": "Float64"}).reindex(range(153))
    table.loc[4, "petal_width"] = None
    result, clean = run(name, table), run(name, iris.drop(4))
    assert_same(result, clean)
    assert result.row_counts.n.tolist() == [149, 4, 153] and "149 rows used, 4 dropped" in repr(result)
    added = result.augment().iloc[:, 5 - (name not in ("lda", "stepwise")) :]
    assert added.index[added.isna().all(axis=1)].tolist() == [4, 150, 151, 152]
    with pytest.raises(InputError, match="'petal_width' has 4 missing values, the first in row 4"):
        run(name, table, missing="raise")


@each
def test_losing_most_rows_warns_and_names_the_cause(iris, name):
    with pytest.warns(pdclust.PdclustWarning, match="'sepal_width' .100 missing") as caught:
        run(name, iris.assign(sepal_width=iris.sepal_width[::3]))
    assert "pdclust/" not in caught[0].filename.rpartition("tests")[2]


@each
@pytest.mark.parametrize("value", [0.1, 0, 1e9 + 0.1, [0.3, 0.1 + 0.2] * 75])
def test_a_constant_column(iris, name, value):
    options = {"standardize": "z"} if name in ("hclust", "kmeans") else {}
    result, clean = run(name, iris.assign(flat=value), **options), run(name, iris, **options)
    if options:
        assert_same(result.membership, clean.membership)
    else:
        assert_same(result, clean)
        assert result.skipped.to_numpy().tolist() == [["flat", "constant"]]


@discriminant
@pytest.mark.parametrize("convention", [None, "r", "sas", "spss"])
def test_a_copied_column_is_skipped_on_tolerance(iris, name, convention):
    result = run(name, iris.assign(twin=iris.petal_length * 2 + 1), convention=convention)
    assert_same(result, run(name, iris, convention=convention))
    assert result.skipped.variable.tolist() == ["twin"] and "tolerance" in result.skipped.reason[0]


@discriminant
def test_a_column_that_separates_exactly(iris, name):
    table = iris.assign(flag=(iris.species == "setosa") * 0.1)
    with pytest.raises(InputError, match=r"'flag'.*separates the groups exactly.*exclude="):
        run(name, table)
    assert run(name, table, convention="spss").skipped.variable.tolist() == ["flag"]


@each
@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-12), (0, 1e12)])
def test_offsets_and_scales(name, shift, scale):
    table = grouped(0, 90, apart=2).rename(columns={"group": "species"})
    moved = (table.iloc[:, :4] * scale + shift).assign(species=table.species)
    ours, clean = run(name, moved), run(name, table)
    assert_same(score(ours, moved), score(clean, table), 1e-5)
    assert_same(*((r.anova.f if name in ("hclust", "kmeans") else r) for r in (ours, clean)), 1e-5)


@each
@pytest.mark.parametrize(
    "index", [pd.Index([7, 3] * 75), pd.MultiIndex.from_product([list("ba") * 5, range(15)], names=["a", None])]
)
def test_any_index_is_kept(iris, name, index):
    table, clean = iris.set_axis(index), run(name, iris)
    result = run(name, table)
    assert_same(result.augment(), clean.augment().set_axis(index))
    assert_same(score(result, table), score(clean, iris).set_axis(index))


@each
@pytest.mark.parametrize(
    "names",
    [
        ["花萼", 7, ("a", 1), "a b"],
        ["cluster", "n", "variable", "Sepal.Length"],
        [3, 2, 1, 0],
        ["labels", "group", "f", "clust"],
    ],
)
def test_any_names_work(iris, name, names, tmp_path):
    table = iris.set_axis(pd.Index([*names, "species"], tupleize_cols=False), axis=1)
    result, clean = run(name, table), run(name, iris)
    assert result.settings["columns"] == names and tables(result).keys() == tables(clean).keys()
    assert_same(score(result, table), score(clean, iris))
    assert len(result.augment(name="new")) == 150 and str(names[0]) in str(result.summary()) + str(result.settings)
    result.save(tmp_path / "model.json")
    assert_same(score(pdclust.load(tmp_path / "model.json"), table), score(clean, iris))


def test_columns_in_two_levels(iris):
    table = iris.set_axis(pd.MultiIndex.from_tuples([(name[:5], name[6:]) for name in iris]), axis=1)
    assert_same(table.clust.lda(("speci", "s")), iris.clust.lda("species"))
    assert table.clust.kmeans(3).augment()["cluster"].tolist() == iris.clust.kmeans(3).labels.tolist()


def test_series_are_aligned_on_the_index(iris):
    weights, values = pd.Series(np.arange(150) % 4 + 1.0), iris[VARIABLES]
    shuffled = [series.sample(frac=1, random_state=0) for series in (iris.species, weights)]
    assert_same(
        values.clust.lda(shuffled[0], weights=shuffled[1]), iris.assign(w=weights).clust.lda("species", weights="w")
    )
    assert_same(values.clust.evaluate(shuffled[0]), iris.clust.evaluate("species"))
    assert values.clust.lda(iris.species[10:]).row_counts.n.tolist() == [140, 10, 150]
    with pytest.raises(InputError, match="shares no index label"):
        values.clust.lda(iris.species.set_axis(range(200, 350)))
    with pytest.raises(InputError, match="repeats"):
        values.clust.lda(iris.species.set_axis([0, 1] * 75))


def test_a_column_given_as_a_series_is_no_variable():
    table = grouped(0)
    assert_same(table.clust.lda(table.group), table.clust.lda("group"))


LABELS = [
    [3, 1, 2],
    [0.5, 1.5, 2.5],
    ["b", 1, (2, 3)],
    [("a", 1), ("a", 2), ("b", 1)],
    [b"x", b"y", b"z"],
    ["中", "文", "字"],
    pd.date_range("2020", periods=3),
    pd.interval_range(0, 3),
    pd.period_range("2020", periods=3, freq="M"),
    pd.Categorical(["low", "mid", "high"], ["none", "low", "mid", "high"], ordered=True),
    pd.array([1, 2, 3], "UInt8"),
]


@discriminant
@pytest.mark.parametrize("labels", LABELS, ids=str)
def test_group_labels_of_any_type(iris, name, labels, tmp_path):
    table = iris.assign(species=pd.Series(labels).repeat(50).array)
    result = run(name, table)
    assert_same(result, run(name, iris))
    result.save(tmp_path / "model.json")
    for model in (getattr(fit, "lda", fit) for fit in (result, pdclust.load(tmp_path / "model.json"))):
        assert sum(a == b for a, b in zip(model.predict(table), table.species)) == 147
        assert len(model.groups) == 3


@discriminant
def test_a_group_of_one_row_and_blank_labels(iris, name):
    table = iris.copy()
    table.loc[:1, "species"] = ["odd", " "]
    result = run(name, table)
    groups = getattr(result, "lda", result).groups
    assert groups.n.tolist() == [1, 48, 50, 50] and groups.cv_error_rate[0] == 1


@discriminant
@pytest.mark.parametrize(
    ("group", "message"),
    [
        (["a", "A", "b"] * 50, "'A' and 'a'"),
        (["a", "a ", "b"] * 50, "'a' and 'a '"),
        ([1, "1", "b"] * 50, "1 and '1'"),
        ("same", "only one group"),
        (np.linspace(0, 1, 150).round(2), "continuous"),
        (np.arange(150) * 2, "identifier"),
    ],
)
def test_bad_groups(iris, name, group, message):
    with pytest.raises(InputError, match=message):
        run(name, iris.assign(species=group))


def test_too_few_rows_and_impossible_k(iris):
    for name in ANALYSES:
        with pytest.raises(InputError, match=r"at least two|more than the 1 rows|only one group"):
            run(name, iris.head(1))
    with pytest.raises(InputError, match="Too few rows"):
        iris.iloc[[0, 50]].clust.lda("species")
    for k in (0, 151, 2.5, "3", True):
        for call in (iris.clust.kmeans, iris.clust.hclust().cut):
            with pytest.raises(pdclust.PdclustError, match="n_clusters"):
                call(k)


def test_more_variables_than_rows():
    table = grouped(0, 12, 30).rename(columns={"group": "species"})
    for name in ("varclus", "hclust", "kmeans", "stepwise"):
        assert len(score(run(name, table), table)) == 12
    for columns in (table.columns[:30], table.columns[:10]):
        with pytest.raises(InputError, match="stepwise"):
            table.clust.lda("species", columns)


@pytest.mark.parametrize("name", ["varclus", "hclust", "kmeans"])
def test_a_matrix_must_be_declared(name):
    correlations = factors(0).corr()
    lower = np.tri(12, dtype=bool)
    forms = [
        correlations,
        1 - correlations,
        factors(0).cov(),
        correlations.where(lower),
        (1 - correlations).where(~lower),
        correlations.reset_index(),
        pd.DataFrame(correlations.to_numpy()),
    ]
    options = {"n_clusters": 2} if name == "kmeans" else {}
    for form in forms:
        with pytest.raises(InputError, match="Say which it is"):
            getattr(form.clust, name)(**options)
    assert len(getattr(correlations.clust, name)(matrix="data", **options))


def test_bad_matrices():
    good = pdclust.datasets.load("harman")
    impossible = pd.DataFrame([[1, 0.9, 0.9], [0.9, 1, -0.9], [0.9, -0.9, 1]])
    wrong = {
        "asymmetric": good.mask(good.eq(0.846) & np.tri(8, dtype=bool), 0.5),
        "mislabelled": good.rename(index={"weight": "mass"}),
        "square": good.head(5),
        "negative eigenvalue": impossible,
        "diagonal": good * 2,
        "is missing": good.mask(good.eq(0.846)),
    }
    for message, matrix in wrong.items():
        with pytest.raises(InputError, match=message):
            matrix.clust.varclus(matrix="correlation")
    assert_same(
        good.iloc[::-1].clust.varclus(matrix="correlation"), good.reset_index().clust.varclus(matrix="correlation")
    )
    assert len(factors(0, 6, 30).corr().round(2).clust.varclus(matrix="correlation")) == 30  # singular, and rounded


@pytest.mark.parametrize("name", ["varclus", "kmeans", "lda", "stepwise"])
def test_weights_and_frequencies_are_checked(iris, name):
    def with_first(value):
        return iris.assign(w=[value] + [1] * 149)

    with pytest.raises(InputError, match="negative in row 0"):
        run(name, with_first(-1), weights="w")
    with pytest.raises(InputError, match="fractional in row 0"):
        run(name, with_first(1.5), freq="w")
    assert_same(run(name, with_first(0), weights="w"), run(name, iris[1:]))
    assert_same(run(name, with_first(-1), weights="w", convention="sas"), run(name, iris[1:], convention="sas"))
    assert_same(run(name, with_first(1.9), freq="w", convention="sas"), run(name, iris, convention="sas"))


@each
def test_typing_errors_get_the_nearest_name(iris, name):
    for options, meant in [
        ({"columns": ["petal_lenght"]}, "petal_length"),
        ({"exclude": "Sepal_Width"}, "sepal_width"),
        ({"convention": "SPS"}, "spss"),
        ({"mising": "raise"}, "missing"),
    ]:
        with pytest.raises(OptionError, match=f"Did you mean '{meant}'"):
            run(name, iris, **options)


@each
def test_new_rows_are_matched_by_name(iris, name):
    result = run(name, iris)
    assert_same(score(result, iris.iloc[:, ::-1].assign(extra="x")), score(result, iris))
    assert len(score(result, iris.head(0))) == 0
    assert pd.DataFrame(score(result, iris.head(2).assign(petal_width=None))).isna().all(axis=None)
    for message, new in {
        "no column 'petal_width'": iris.drop(columns="petal_width"),
        "infinity": iris.assign(petal_width=np.inf),
        "must be a DataFrame": iris.iloc[0],
    }.items():
        with pytest.raises(InputError, match=message):
            score(result, new)


@each
def test_the_callers_frame_never_changes(iris, name):
    table = iris.assign(sepal_width=iris.sepal_width.mask(iris.index == 3))
    before = table.copy(deep=True)
    result = run(name, table, **({"missing": "pairwise"} if name in ANALYSES[:3] else {}))
    tables(result), result.augment(), score(result, table)
    pd.testing.assert_frame_equal(table, before, check_exact=True)
