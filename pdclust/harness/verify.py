"""Running every case below a folder, and the record of it."""

from __future__ import annotations

import os
import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from ..display.report import Report, Section
from ..parity.comparison import Comparison, overview
from ..version import __version__
from .cases import Case, find_cases

_WORST = 5  # differences listed for each table


def bundled() -> Path:
    """``reference/``: inside the package once installed, and beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / "reference" if (package / "reference").is_dir() else package.parent / "reference"


def _worst(found: Comparison) -> pd.DataFrame:
    excess = (found["difference"].astype(float).abs() / found["tolerance"].astype(float)).fillna(float("inf"))
    return found.loc[excess.sort_values(ascending=False, kind="stable").index[:_WORST]]


class Verification:
    """The outcome of every table of every case."""

    def __init__(self, folder: str | os.PathLike[str] | None) -> None:
        self.cases: list[Case] = find_cases(bundled() if folder is None else Path(folder))
        self.comparisons = [comparison for case in self.cases for comparison in case.comparisons()]
        self.table = overview(self.comparisons)
        self.passed = bool(self.table["passed"].all())

    @property
    def verdict(self) -> str:
        table = self.table
        scope = f"{len(self.cases):,} cases, {len(table):,} tables, {table['cells'].sum():,} cells"
        if self.passed:
            return f"All agree: {scope}."
        return f"{table['differing'].sum():,} cells in {(~table['passed']).sum():,} tables differ, of {scope}."

    def text(self) -> str:
        lines = []
        for name, tables in self.table.groupby("case", sort=False):
            lines.append(f"{'ok  ' if tables['passed'].all() else 'FAIL'}  {name} ({tables['cells'].sum():,} cells)")
            for _, table, found in (self.comparisons[at] for at in tables.index[~tables["passed"]]):
                lines.append(f"      {table}: {len(found):,} of {found.cells:,} cells differ. {found.note}".rstrip())
                lines += [
                    f"        {d.row} {d.column}: expected {d.expected}, got {d.actual}"
                    for d in _worst(found).itertuples()
                ]
        return "\n".join([*lines, self.verdict])

    def report(self) -> Report:
        sources = [
            (case.name, case.spec["analysis"], " ".join(case.spec.get("source", "").split())) for case in self.cases
        ]
        worst = [_worst(found).assign(case=case, table=table) for case, table, found in self.comparisons if len(found)]
        sections = [
            Section(
                "tables",
                "A cell agrees within half a unit of its last printed digit, or within the case's rtol.",
                self.table,
            ),
            Section(
                "sources",
                "Where each case's input and output come from.",
                pd.DataFrame(sources, columns=["case", "analysis", "source"]),
            ),
        ]
        if worst:
            table = pd.concat(worst, ignore_index=True)
            table = table[["case", "table", *table.columns[:-2]]]
            sections.insert(
                0,
                Section("worst_differences", "The cells farthest outside their tolerance, for each table.", table),
            )
        environment = {
            "date": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
            "platform": platform.platform(),
            "python": platform.python_version(),
            "pdclust": __version__,
            **{name: version(name) for name in ("pandas", "numpy", "scipy", "numba", "statsmodels")},
        }
        return Report("pdclust verification", [self.verdict], sections, environment, most_rows=None)


def verify(folder: str | os.PathLike[str] | None = None) -> pd.DataFrame:
    """Run every reference case below a folder; by default, those that come with pdclust.

    Returns one row for each expected table: case, table, cells, differing, passed, note.

    >>> import pdclust
    >>> bool(pdclust.verify().passed.all())
    True
    """
    return Verification(folder).table
