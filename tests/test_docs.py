"""The manual's examples run, its links lead somewhere, and it names the whole interface."""

import inspect
import re
import runpy
from pathlib import Path

import examples
import matplotlib.pyplot as plt
import pytest

import pdclust

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


@pytest.mark.parametrize("page", [page for page in PAGES if examples.blocks(page)], ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch, need):
    if any("compare_with_r" in block for block in examples.blocks(page)):
        need("MASS", "cluster")
    monkeypatch.chdir(tmp_path)
    examples.run(page)
    plt.close("all")


def test_links():
    links = [
        (page, target)
        for page in PAGES
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert len(links) > 20 and [link for link in links if not (link[0].parent / link[1]).exists()] == []


def test_every_public_name_is_documented():
    names = set(pdclust.__all__)
    for member in (getattr(pdclust, name) for name in pdclust.__all__):
        if inspect.isfunction(member):
            names |= set(inspect.signature(member).parameters) - {"frame"}
        elif hasattr(member, "summary"):
            names |= {
                name for kind in member.__mro__ if "pdclust" in kind.__module__ for name in vars(kind) if name[0] != "_"
            }
    assert sorted(name for name in names if not re.search(rf"`[^`\n]*\b{name}\b[^`\n]*`", MANUAL)) == []


def test_the_parity_page_matches_the_cases():
    assert runpy.run_path(str(ROOT / "docs/make_parity.py"))["page"]() == (ROOT / "docs/parity.md").read_text(
        encoding="utf-8"
    )
