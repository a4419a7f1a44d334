"""Plots and reports."""

import io
import warnings
from html.parser import HTMLParser

import matplotlib.pyplot as plt
import numpy as np
import openpyxl
import pandas as pd
import pytest
from samples import ANALYSES, assert_same, every_analysis, grouped
from wcwidth import wcswidth

import pdclust
from pdclust.display import canvas

NAMES = ["<b>x", "=1+1", r"$\nonsense$", "_hidden"]
PARTITION = ["clusters", "profiles", "silhouette", "scan"]
PLOTS = {
    "varclus": ["dendrogram", "structure", "correlations", "history"],
    "hclust": ["dendrogram", "icicle", "history", *PARTITION],
    "kmeans": PARTITION,
    "lda": ["scores", "territories", "structure"],
    "stepwise": ["steps"],
}


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture
def hostile(iris):
    table = (
        iris[::3]
        .set_axis([*NAMES, "species"], axis=1)
        .replace(dict(zip(["setosa", "versicolor", "virginica"], NAMES[1:])))
    )
    return table.rename(index=lambda row: f"{NAMES[2]}{row}")


def fit(name, table):
    return every_analysis(table, **({"hierarchy": True} if name == "varclus" else {}))[name]()


def texts(ax):
    return [text.get_text() for text in ax.findobj(plt.Text)]


@pytest.mark.parametrize(("name", "plot"), [(name, plot) for name, plots in PLOTS.items() for plot in plots])
def test_every_plot_draws_awkward_names_as_text(hostile, name, plot):
    draw, own = getattr(fit(name, hostile), f"plot_{plot}"), plt.subplots()[1]
    assert draw(ax=own) is own
    ax = draw()
    ax.figure.savefig(io.BytesIO())  # TeX would fail on the names
    assert ax.has_data() and ax.get_title("left")


def test_legends_keep_every_group(hostile):
    assert set(NAMES[1:]) <= {text.get_text() for text in fit("lda", hostile).plot_scores().get_legend().get_texts()}


def test_the_dendrogram_shows_the_tree_and_its_cut():
    tree = pdclust.datasets.load("drinks").clust.hclust(n_clusters=3)
    ax = tree.plot_dendrogram()
    assert [label.get_text() for label in ax.get_xticklabels()] == tree.leaves.dendrogram.astype(str).tolist()
    assert_same([segment[1, 1] for segment in ax.collections[0].get_segments()], tree.height.to_numpy())
    assert len(np.unique(ax.collections[0].get_colors(), axis=0)) == 4
    assert tree.height.iloc[-3] < ax.lines[0].get_ydata()[0] < tree.height.iloc[-2]


def test_large_inputs_are_condensed_or_sampled():
    table = grouped(0, 30_000, g=2)
    labels = [
        label.get_text() for label in table.head(3000).clust.hclust(method="ward").plot_dendrogram().get_xticklabels()
    ]
    assert len(labels) == 50 and sum(int(label.strip("()")) if "(" in label else 1 for label in labels) == 3000
    assert "of 30,000 rows" in table.clust.lda("group").plot_scores().get_title("left")
    assert table.clust.kmeans(2, n_init=1).plot_clusters("x2", "x0").get_xlabel() == "x2"


def test_plots_that_do_not_apply_say_why(iris):
    with pytest.raises(pdclust.UnavailableError, match="hierarchy=True"):
        iris.clust.varclus().plot_dendrogram()
    with pytest.raises(pdclust.UnavailableError, match="two functions"):
        iris[50:].clust.lda("species").plot_territories()


def test_chinese_labels_have_their_glyphs():
    if not canvas._cjk_family():
        pytest.skip("no Chinese font is installed")
    with warnings.catch_warnings(action="error", category=UserWarning):
        ax = pdclust.datasets.load("regions").clust.hclust().plot_dendrogram()
        ax.figure.savefig(io.BytesIO())
    assert "北京" in texts(ax)


def test_text_reports_align_wide_characters():
    text = str(pdclust.datasets.load("regions").clust.hclust().summary())
    rows = text[text.index("stage  cluster1") :].splitlines()[1:16]
    assert len({wcswidth(row) for row in rows}) == 1 and "黑龙江" in text


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.words = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.words.append(data)


@pytest.mark.parametrize("name", ANALYSES)
def test_html_is_self_contained_and_names_stay_text(hostile, name):
    result = fit(name, hostile.assign(**{"<b>note": "x"}))
    report = Page(result.summary().to_html())
    for page in (report, Page(result._repr_html_())):
        assert "b" not in dict(page.tags) and "<b>note" in "".join(page.words)
    sources = [attributes["src"] for _, attributes in report.tags if "src" in attributes]
    assert len(sources) >= 3 and all(source.startswith("data:image/png") for source in sources)
    assert not plt.get_fignums()


def test_the_workbook_holds_numbers_as_numbers_and_names_as_text(hostile, tmp_path):
    result = fit("stepwise", hostile)
    result.summary().to_excel(tmp_path / "report.xlsx")
    book = openpyxl.load_workbook(tmp_path / "report.xlsx")
    assert {"result", "candidates", "lda.structure", "settings"} <= set(book.sheetnames)
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert "=1+1" in {cell.value for cell in cells} and "f" not in {cell.data_type for cell in cells}
    sheet = pd.read_excel(tmp_path / "report.xlsx", "lda.structure", header=2, index_col=0)
    assert_same(sheet.to_numpy(), result.lda.structure.to_numpy(), 1e-14)
