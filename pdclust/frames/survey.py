"""What a look at all the rows shows, and the checks that stand on it. Surveys of partitions merge."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.table import Census
from ..errors import InputError, warn
from .columns import NotNumbers, refusal
from .rows import LARGEST, Part, Plan, row_label

SHORTEST_COUNTER = 20
FEWEST_ROWS_WITH_TOTAL = 5
_CHECK_THE_READER = (
    "If the frame came from a file, check sep=, decimal= and header=, "
    "and read labelled SPSS or Stata codes with convert_categoricals=False."
)


@dataclass(frozen=True)
class Usage:
    """The rows that a stretch of partitions contributes."""

    sizes: tuple[int, ...]  # rows used in each partition
    count: float  # observations, frequencies included
    levels: pd.Index | None

    def merge(self, other: Usage) -> Usage:
        levels = self.levels
        if levels is not None and other.levels is not None and len(other.levels):
            levels = levels.append(other.levels).unique() if len(levels) else other.levels
        return Usage(self.sizes + other.sizes, self.count + other.count, levels)

    def voided(self) -> Usage:
        return Usage((0,) * len(self.sizes), 0.0, None if self.levels is None else self.levels[:0])


@dataclass(frozen=True)
class Survey:
    """The facts about the planned columns."""

    n_rows: int
    n_filled: int  # rows with any value
    census: Census
    not_numbers: dict[int, NotNumbers]
    last: tuple[Hashable, Array] | None  # the last row with any value
    first_gap: tuple[Hashable, ...]  # under missing="raise": for each column, a row where it is missing
    listwise: bool
    usage: Usage

    @classmethod
    def of(cls, part: Part) -> Survey:
        filled, last = part.filled, None
        if filled.any():
            at = len(filled) - 1 - int(filled[::-1].argmax())
            last = row_label(part.frame, at), np.array([column[at] for column in part.table.columns], float)
        gaps: list[Hashable] = [None] * part.table.p
        if part.plan.missing == "raise":
            for j in np.flatnonzero(part.census.present < len(filled)):
                gaps[j] = row_label(part.frame, int(np.isnan(part.table.columns[j]).argmax()))
        used = part.used(np.flatnonzero(part.census.present))
        size, freq = int(np.count_nonzero(used)), part.weights.freq
        usage = Usage((size,), float(freq[used].sum()) if len(freq) else size, part.levels(used))
        listwise = part.plan.missing != "pairwise"
        return cls(
            len(filled),
            int(np.count_nonzero(filled)),
            part.census,
            part.not_numbers,
            last,
            tuple(gaps),
            listwise,
            usage,
        )

    @property
    def variables(self) -> Array:
        """The columns that hold any number."""
        return np.flatnonzero(self.census.present)

    def survives(self, other: Survey) -> bool:
        """Whether these rows still count beside the other's: a column empty only here makes them all incomplete."""
        return not self.listwise or not (other.census.present[self.census.present == 0] > 0).any()

    def merge(self, other: Survey) -> Survey:
        not_numbers = dict(self.not_numbers)
        for j, found in other.not_numbers.items():
            not_numbers[j] = not_numbers[j].merge(found) if j in not_numbers else found
        first, second = (a.usage if a.survives(b) else a.usage.voided() for a, b in ((self, other), (other, self)))
        return Survey(
            self.n_rows + other.n_rows,
            self.n_filled + other.n_filled,
            self.census.merge(other.census),
            not_numbers,
            other.last or self.last,
            tuple(b if a is None else a for a, b in zip(self.first_gap, other.first_gap)),
            self.listwise,
            first.merge(second),
        )


def skipped_columns(survey: Survey, plan: Plan) -> list[tuple[Hashable, str]]:
    """The columns left out, with the reasons. Those that must not be left out quietly are errors."""
    if not survey.n_rows:
        raise InputError("The frame has no rows.")
    skipped, objections = [], list[str]()
    for j in sorted({*np.flatnonzero(survey.census.present == 0).tolist(), *survey.not_numbers}):
        name, found = plan.names[j], survey.not_numbers.get(j)
        if found is None or (found.kind == "text" and found.example is None):
            skipped += [(name, "empty")] * (not survey.census.present[j])
            continue
        if survey.census.present[j]:  # numbers in some partitions, text in others
            found = found._replace(numeric=np.inf)
        if plan.named:
            raise InputError(refusal(name, found, "Column"))
        objections += filter(None, [found.objection(name)])
        skipped.append((name, found.kind))
    if not len(survey.variables):
        held = [
            f"{name!r} ({reason}" + (f", such as {found.example!r})" if found and found.example is not None else ")")
            for (name, reason), found in zip(skipped[:6], map(survey.not_numbers.get, range(6)))
        ]
        remedy = objections[0] if objections else _CHECK_THE_READER
        raise InputError(f"No column holds numbers to analyse. The columns are: {', '.join(held) or 'none'}. {remedy}")
    if objections:
        raise InputError(objections[0])
    return skipped


def _check_misread_file(survey: Survey, plan: Plan, frame: Any) -> None:
    names, count = plan.names, survey.census.present
    for j in survey.variables:
        if isinstance(name := names[j], str) and re.fullmatch(r"Unnamed: \d+", name) and len(survey.variables) > 1:
            raise InputError(
                f"Column {name!r} has no header: it is probably a saved index, or the header is in another row. "
                "Make it the index (index_col=0), read with header=, exclude= it, or name it in columns=."
            )
    if len(frame.columns) == 1 and re.search(r"[;\t]", str(names[0])):
        raise InputError(f"The only column is named {names[0]!r}: read the file with the right sep= and decimal=.")
    if (
        isinstance(frame, pd.DataFrame)
        and names[-1] == frame.columns[-1]
        and not count[-1]
        and len(names) - 1 not in survey.not_numbers
    ):
        index = frame.index
        repeats = index.dtype.kind == "i" and not index.is_unique and np.mean(np.diff(index) == 1) < 0.5
        if index.name is None and (index.dtype.kind == "f" or repeats):
            raise InputError(
                f"The last column, {names[-1]!r}, is empty and the index looks like data: if the file's rows end in "
                "a separator, every value is under the wrong name. Read it with index_col=False, or drop the column."
            )


def _check_counters(survey: Survey, plan: Plan, frame: Any) -> None:
    count, total, low, high = (figures[survey.variables] for figures in survey.census)
    fits = (count >= SHORTEST_COUNTER) & (high - low + 1 == count) & np.isclose(total, count * (low + high) / 2)
    for j in survey.variables[fits] if len(count) > 1 else ():
        column = frame[plan.names[j]].dropna().astype(float)
        tests = (column.nunique() == survey.census.present[j]) & (column % 1 == 0).all()
        if tests.compute() if hasattr(tests, "compute") else tests:
            raise InputError(
                f"Column {plan.names[j]!r} looks like a row counter ({survey.census.low[j]:.0f} to "
                f"{survey.census.high[j]:.0f}, each once), and would decide the result. "
                "Make it the index, exclude= it, or name it in columns=."
            )


def _check_totals_row(survey: Survey) -> None:
    if survey.last is None or survey.n_filled < FEWEST_ROWS_WITH_TOTAL:
        return
    label, values = survey.last
    present = ~np.isnan(values)
    values, others = values[present], (survey.census.total - values)[present]
    # A spreadsheet adds the unrounded values, so its printed total may be slightly off.
    if np.count_nonzero(values) >= 2 and (np.abs(values - others) <= 1e-3 * np.abs(values)).all():
        raise InputError(
            f"The last row, {label!r}, is the sum of the others in every column: it looks like a totals row. "
            "Drop it, or move it up if it is a real observation."
        )


def _check_missing(survey: Survey, plan: Plan) -> None:
    lacking = survey.n_rows - survey.census.present
    worst = sorted((j for j in survey.variables if lacking[j]), key=lambda j: -lacking[j])
    if plan.missing == "raise" and worst:
        j = worst[0]
        raise InputError(
            f"Column {plan.names[j]!r} has {lacking[j]:,.0f} missing values, the first in row {survey.first_gap[j]!r}. "
            "Fill or drop them, or use missing='listwise'."
        )
    used = sum(survey.usage.sizes)
    blame = ", ".join(f"{plan.names[j]!r} ({lacking[j]:,.0f} missing)" for j in worst[:3])
    if not used:
        needs = " and ".join(["values", *("a group" if role == "group" else f"positive {role}" for role in plan.roles)])
        raise InputError(f"No row is complete: each needs {needs}." + f" The worst columns are {blame}." * bool(blame))
    if survey.listwise and used < survey.n_filled / 2 and lacking[worst].sum() >= survey.n_rows - used:
        warn(
            f"Only {used:,} of {survey.n_rows:,} rows are complete. The worst columns are {blame}: "
            "exclude= them, or fill their gaps."
        )


def check(survey: Survey, plan: Plan, frame: Any) -> None:
    """Refuse the frames that would give a wrong answer without a sign."""
    _check_totals_row(survey)
    if not plan.named:
        _check_misread_file(survey, plan, frame)
        _check_counters(survey, plan, frame)
    span = (survey.census.high - survey.census.low)[survey.variables]
    for j in survey.variables[(span > 0) & (span < 1 / LARGEST)]:
        raise InputError(
            f"Column {plan.names[j]!r} varies by less than {1 / LARGEST:g}, too little to square. Rescale it."
        )
    _check_missing(survey, plan)
