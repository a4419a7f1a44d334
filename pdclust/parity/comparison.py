"""Comparing one table with another program's, and finding out why they differ."""

from __future__ import annotations

import functools
import html
import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ..conventions import CONVENTIONS
from ..errors import PdclustError, PdclustWarning
from ..options import listing, number, suggestion
from .alignment import match_rows, renumbered, renumbering
from .figures import Columns, agreeing, as_columns, figures, read_figures, spelled

DIFFERENCES = ["row", "column", "expected", "actual", "difference", "tolerance"]


@dataclass
class Outcome:
    cells: int = 0
    differences: list[tuple[Any, ...]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    first: int | None = None  # the first of our rows that differs

    @property
    def passed(self) -> bool:
        return self.cells > 0 and not self.differences


class Comparison(pd.DataFrame):
    """The cells that differ: row, column, expected, actual, difference, tolerance."""

    _metadata: ClassVar[list[str]] = ["cells", "passed", "note"]
    cells: int
    passed: bool
    note: str

    @property
    def _constructor(self) -> type[pd.DataFrame]:
        return pd.DataFrame

    def _verdict(self) -> str:
        verdict = (
            f"All {self.cells:,} cells agree." if self.passed else f"{len(self):,} of {self.cells:,} cells differ."
        )
        return f"{verdict} {self.note}".strip()

    def __repr__(self) -> str:
        return f"{pd.DataFrame(self)!r}\n\n{self._verdict()}" if len(self) else self._verdict()

    def _repr_html_(self) -> str:
        cells = pd.DataFrame(self)._repr_html_() if len(self) else None
        return f"{cells or ''}<p>{html.escape(self._verdict())}</p>"


def _row_name(table: Columns, key: list[str], at: Any) -> str:
    return ", ".join(f"{name} {table[name].iloc[at]}" for name in key) or f"row {at + 1}"


def _check(actual: Columns, expected: Columns, rtol: float | None, signs: bool, partial: bool) -> Outcome:
    (key, found), outcome = match_rows(actual, expected), Outcome()
    present, flipped = np.flatnonzero(found >= 0), []
    extra: Any = [] if partial else np.setdiff1d(np.arange(len(next(iter(actual.values()), ()))), found)
    outcome.differences += [
        (_row_name(expected, key, at), "", "a row", "no row", np.nan, np.nan) for at in np.flatnonzero(found < 0)
    ]
    outcome.differences += [(_row_name(actual, key, at), "", "no row", "a row", np.nan, np.nan) for at in extra]
    outcome.cells = (
        len(outcome.differences) + len(present) * len(key) + (not len(found) and not len(extra) and not partial)
    )
    for name in (name for name in expected if name not in key):
        if name not in actual:
            outcome.cells += 1
            outcome.differences.append(("", name, "a column", "no column", np.nan, np.nan))
            outcome.notes.append(f"The table has no column {name!r}.{suggestion(name, actual)}")
            continue
        ours, theirs = actual[name].iloc[found[present]], expected[name].iloc[present]
        allowed = figures(theirs, rtol)
        same = agreeing(ours, theirs, allowed)
        if signs and ours.dtype.kind == "f" and (other := agreeing(ours, theirs, allowed.negated())).sum() > same.sum():
            same, ours = other, -ours
            flipped.append(name)
        outcome.cells += int(allowed.checked.sum())
        for at in np.flatnonzero(~same):
            gap = ours.iloc[at] - allowed.value[at] if ours.dtype.kind in "fiu" and pd.notna(ours.iloc[at]) else np.nan
            slack = (allowed.high[at] - allowed.low[at]) / 2 if np.isfinite(allowed.value[at]) else np.nan
            outcome.differences.append(
                (_row_name(expected, key, present[at]), name, theirs.iloc[at], ours.iloc[at], gap, slack)
            )
        if not same.all():
            first = int(found[present][~same].min())
            outcome.first = first if outcome.first is None else min(first, outcome.first)
    outcome.notes += [f"The sign of column {listing(flipped)} was reversed."] * bool(flipped)
    outcome.notes += ["No cell was checked."] * (not outcome.cells)
    return outcome


@dataclass(frozen=True)
class Target:
    """Expected figures, and how closely they must be met."""

    expected: Any
    name: str = "value"
    rtol: float | None = None
    signs: bool = False
    clusters: bool = False
    partial: bool = False

    def _is_labelled(self, table: Any) -> bool:
        """Whether the expected index names rows. Integers do only in a Series that has our own, not just counted."""
        if not all(isinstance(t, pd.DataFrame | pd.Series) for t in (table, self.expected)):
            return False
        index = self.expected.index
        if index.dtype.kind not in "iu":
            return True
        counted = index.equals(pd.RangeIndex(len(index)))
        return self.expected.ndim == table.ndim == 1 and not counted and bool(index.isin(table.index).all())

    def _sides(self, table: Any) -> tuple[Columns, Columns]:
        labelled = self._is_labelled(table)
        actual, expected = (
            as_columns(table, self.name, labelled),
            as_columns(self.expected, self.name, labelled),
        )
        if labelled and "index" in expected and "index" not in actual:
            expected = {next(iter(actual)) if name == "index" else name: values for name, values in expected.items()}
        return actual, expected

    def check(self, table: Any, signs: bool = False, clusters: bool = False) -> Outcome:
        (actual, expected), notes = self._sides(table), []
        if clusters or self.clusters:
            headed = getattr(getattr(table, "columns", None), "name", None) == "cluster"
            numbers = renumbering(actual, expected, headed)
            if moved := [f"{ours} → {theirs}" for ours, theirs in numbers.items() if ours != theirs]:
                actual, notes = (
                    renumbered(actual, numbers, headed),
                    [f"Clusters were renumbered: {', '.join(moved)}."],
                )
        outcome = _check(actual, expected, self.rtol, signs or self.signs, self.partial)
        outcome.notes[:0] = notes
        return outcome

    def _causes(self, table: Any, outcome: Outcome, under: Callable[[str | None], Any] | None) -> Iterable[str]:
        for what, signs, clusters in (
            ("signs", True, False),
            ("cluster numbers", False, True),
            ("signs and cluster numbers", True, True),
        ):
            if self.check(table, signs, clusters).passed:
                yield f"Only the {what} differ."
                break
        if isinstance(table, pd.DataFrame) and {"stage", "tied"} <= set(table.columns) and outcome.first is not None:
            named = {"cluster1", "cluster2"} & set(map(spelled, getattr(self.expected, "columns", ())))
            tied = np.flatnonzero(table["tied"].to_numpy()[: outcome.first + 1])
            same_merge = named and not any(d[1] in named for d in outcome.differences)
            if len(tied) and not same_merge and (tied[-1] == outcome.first or not named):
                yield f"The trees part at stage {table['stage'].iloc[tied[-1]]}, which was tied."
        for convention in CONVENTIONS if under else ():
            try:
                if under and self.check(under(convention)).passed:
                    yield f"It agrees under convention={convention!r}."
                    break
            except PdclustError:
                continue

    def explained(self, table: Any, under: Callable[[str | None], Any] | None = None) -> Comparison:
        """The comparison, with any cause of a mismatch. ``under`` gives the table in another convention."""
        outcome = self.check(table)
        causes = list(self._causes(table, outcome, under)) if outcome.differences else []
        result = Comparison(outcome.differences, columns=DIFFERENCES)
        result.cells, result.passed, result.note = (
            outcome.cells,
            outcome.passed,
            " ".join(outcome.notes + causes),
        )
        return result


def overview(comparisons: Iterable[tuple[str, str, Comparison]]) -> pd.DataFrame:
    """One row for each (case, table, comparison)."""
    rows = [(case, name, found.cells, len(found), found.passed, found.note) for case, name, found in comparisons]
    return pd.DataFrame(rows, columns=["case", "table", "cells", "differing", "passed", "note"])


def quiet_rerun(call: Callable[..., Any], convention: str | None) -> Any:
    """The analysis under another convention. Its warnings are not the user's concern."""
    with warnings.catch_warnings(action="ignore", category=PdclustWarning):
        return call(convention=convention)


def compare(
    actual: Any,
    expected: pd.DataFrame | pd.Series | str | os.PathLike[str],
    *,
    rtol: float | None = None,
    align_signs: bool = False,
    align_clusters: bool = False,
    partial: bool = False,
) -> Comparison:
    """The cells of a table that differ from another program's figures, given as a frame or a CSV file.

    A cell agrees within half a unit of its last printed digit, or within ``rtol`` × max(1, |expected|).
    An empty cell is not checked, ``.`` is a missing value, and ``<.0001`` is a bound. ``partial`` lets
    the figures list only some rows. The result also has ``passed``, ``cells`` and ``note``; the note
    reports any alignment, and the cause of a mismatch where one is found.

    Returns one row for each difference: row, column, expected, actual, difference, tolerance.

    >>> import pandas as pd, pdclust
    >>> fit = pdclust.datasets.load("iris").clust.lda("species")
    >>> pdclust.compare(fit, pd.DataFrame({"function": [1, 2], "canonical_r": [".985", ".471"]}))
    All 4 cells agree.
    """
    figures_given = read_figures(expected) if isinstance(expected, str | os.PathLike) else expected
    again = getattr(vars(actual).get("_fit"), "again", None) if isinstance(actual, pd.DataFrame) else None
    target = Target(
        figures_given,
        "value",
        None if rtol is None else number("rtol", rtol),
        align_signs,
        align_clusters,
        partial,
    )
    return target.explained(actual, again and functools.partial(quiet_rerun, again))
