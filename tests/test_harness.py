"""The reference cases, and that the harness fails when it should."""

import shutil

import pandas as pd
import pytest

import pdclust
from pdclust.__main__ import main
from pdclust.harness.cases import find_cases
from pdclust.harness.verify import bundled
from pdclust.testing import assert_agrees


@pytest.mark.parametrize("case", find_cases(bundled()), ids=lambda case: case.name)
def test_reference_case(case):
    assert [(table, repr(found)) for _, table, found in case.comparisons() if not found.passed] == []


def test_the_bundle_is_whole():
    assert len(find_cases(bundled() / "published")) == 14 and len(find_cases(bundled() / "r")) >= 60


def altered(tmp_path, case, file, old, new):
    folder = shutil.copytree(bundled() / "published" / case, tmp_path / case)
    text = (folder / file).read_text(encoding="utf-8")
    assert old in text
    (folder / file).write_text(text.replace(old, new, 1), encoding="utf-8")
    return folder


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("structure.csv", "0.222596", "0.222597"),
        ("structure.csv", "-0.119012", "0.119012"),
        ("structure.csv", "SepalWidth,-0.119012,0.863681\n", ""),
        ("structure.csv", "SepalWidth,", "Extra,0.1,0.1\nSepalWidth,"),
        ("structure.csv", "0.222596", "."),
        ("structure.csv", "0.222596", "text"),
        ("structure.csv", "variable,1,2", "variable,1,3"),
        ("f_tests.csv", "199.15,8,288", "<199.1,8,288"),
    ],
)
def test_one_wrong_thing_fails(tmp_path, file, old, new, capsys):
    folder = altered(tmp_path, "sas_iris_candisc", file, old, new)
    table = pdclust.verify(folder)
    assert table.query("not passed")[["table", "differing"]].to_numpy().tolist() == [[file[:-4], 1]]
    assert main(["verify", str(folder), "--report", str(tmp_path / "record.html")]) == 1
    assert "FAIL" in capsys.readouterr().out
    record = (tmp_path / "record.html").read_text(encoding="utf-8")
    assert all(part in record for part in ("Worst differences", pd.__version__, "iris data"))


def test_the_command_passes_and_fails_without_cases(tmp_path, capsys):
    assert main(["verify", str(bundled() / "published")]) == 0
    assert "All agree: 14 cases" in capsys.readouterr().out
    assert main(["verify", str(tmp_path)]) == main(["verify", str(tmp_path / "absent")]) == 1
    assert "No case was found" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"hclust"', '"to_csv"', "'analysis'"),
        ("index =", "indx =", "'indx'.*'index'"),
        ('"item"', '"absent"', "'index'"),
        ("index =", "rtol = 'x'\nindex =", "'rtol'"),
        ("index =", "partial = ['other']\nindex =", "'partial'"),
        ("method =", "metod =", "'metod'"),
        ('"single"', "5", "method=5"),
        ("[options]", "[options", "line"),
    ],
)
def test_a_malformed_case_names_the_file_and_key(tmp_path, old, new, message):
    with pytest.raises(pdclust.CaseError, match=f"case.toml.*{message}"):
        pdclust.verify(altered(tmp_path, "textbook_five_points_single", "case.toml", old, new))


@pytest.mark.parametrize(
    "name", ["save", "to_pickle", "_fit", "__class__", "settings.clear", "compare_with_r", "lda.result", "T"]
)
def test_a_case_reaches_only_public_tables(tmp_path, name):
    folder = shutil.copytree(bundled() / "published/textbook_five_points_single", tmp_path / "case")
    shutil.copy(folder / "result.csv", folder / f"{name}.csv")
    with pytest.raises(pdclust.CaseError, match="has no table"):
        pdclust.verify(folder)


@pytest.mark.parametrize(
    ("printed", "inside", "outside"),
    [
        ("-.297", -0.2974, -0.2976),
        ("8.9E-5", 8.94e-5, 8.96e-5),
        ("<.0001", 1e-9, 2e-4),
        (".", None, 0.0),
        ("1.50", 1.504, 1.51),
        ("1,234.5", 1234.54, 1234.6),
        (0.25, 0.254, 0.256),
        (1 / 3, 1 / 3 + 1e-12, 0.33333),
    ],
)
def test_tolerance_comes_from_the_printed_digits(printed, inside, outside):
    found = [
        pdclust.compare(pd.DataFrame({"x": [value]}, dtype=float), pd.DataFrame({"x": [printed]})).passed
        for value in (inside, outside)
    ]
    assert found == [True, False]


def test_an_unchecked_table_does_not_pass():
    assert not pdclust.compare(pd.DataFrame({"x": [1.5]}), pd.DataFrame({"x": [""]})).passed


def test_signs_are_explained_or_aligned(iris):
    ours = iris.clust.lda("species").structure
    theirs = (ours * [1, -1]).round(3)
    assert pdclust.compare(ours, theirs).note == "Only the signs differ."
    aligned = pdclust.compare(ours, theirs, align_signs=True)
    assert aligned.passed and "column '2' was reversed" in aligned.note
    with pytest.raises(AssertionError, match="Only the signs differ"):
        assert_agrees(ours, theirs)


def test_cluster_numbers_are_explained_or_aligned(iris):
    swap, segments, variables = {1: 2, 2: 3, 3: 1}, iris.clust.kmeans(3), iris.clust.varclus(max_clusters=3)
    pairs = [
        (segments.centers, segments.centers.rename(swap).round(2)),
        (segments.labels, segments.labels.map(swap)),
        (segments.clusters, segments.clusters.replace({"cluster": swap, "nearest": swap})),
        (variables, variables.replace({"cluster": swap, "next_cluster": swap})),
        (variables.structure, variables.structure.rename(columns=swap)),
        (variables.correlations, variables.correlations.rename(index=swap, columns=swap)),
    ]
    for ours, theirs in pairs:
        assert "Only the cluster numbers differ" in pdclust.compare(ours, theirs).note
        aligned = pdclust.compare(ours, theirs, align_clusters=True)
        assert aligned.passed and "1 → 2" in aligned.note


def test_another_convention_is_named():
    printed = bundled() / "published/spss_drinks_average/result.csv"
    assert "convention='spss'" in pdclust.compare(pdclust.datasets.load("drinks").clust.hclust(), printed).note


def test_the_tied_stage_is_named():
    tree = pd.DataFrame({"x": [0, 0.5, 5, 6, 7]}).clust.hclust(method="complete")
    theirs = pd.DataFrame({"stage": [1, 2, 3, 4], "cluster1": [0, 3, 2, 0], "cluster2": [1, 4, 3, 2]})
    assert "part at stage 2" in pdclust.compare(tree, theirs).note


def test_a_series_is_matched_on_our_own_row_numbers(iris):
    widths = iris.clust.kmeans(3).silhouettes
    shuffled = widths.sample(frac=1, random_state=0)
    assert pdclust.compare(widths, shuffled).passed
    assert not pdclust.compare(widths, shuffled.reset_index(drop=True)).passed
    assert pdclust.compare(shuffled, shuffled.reset_index(drop=True)).passed
    assert pdclust.compare(widths, widths.set_axis(range(1, 151))).passed
