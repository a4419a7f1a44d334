"""Choosing columns by name, and reading one as numbers."""

from __future__ import annotations

import numbers
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..errors import InputError, OptionError
from ..options import listing, suggestion

Columns = Hashable | Iterable[Hashable] | None

# A number as people type it: with grouping marks, a decimal comma, a currency or percent sign, or brackets.
_TYPED_NUMBER = re.compile(
    r"[(<>=\s]*[-+−]?[$€£¥]?\s*[-+−]?((\d+|\d{1,3}([\s,.'’]\d{2,3})*[\s,.'’]\d{3})([.,]\d*)?|[.,]\d+)"
    r"([eE][-+]?\d+)?\s*[-%$€£¥)]?"
)
_BLANKS = {
    "",
    ".",
    "-",
    "--",
    "–",
    "—",
    "?",
    "na",
    "n/a",
    "n.a.",
    "nan",
    "null",
    "none",
    "missing",
    "#n/a",
    "#null!",
}
_NUMERIC_OBJECTS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_SAMPLE = 500


class NotNumbers(NamedTuple):
    """A column that cannot be analysed, and how much it looks as if it should be."""

    kind: str
    example: Any = None
    numeric: float = 0  # how many of its values read as numbers
    other: float = 0
    stray: Any = None  # a value that keeps it from converting

    def merge(self, other: NotNumbers) -> NotNumbers:
        example, stray = (b if a is None else a for a, b in ((self.example, other.example), (self.stray, other.stray)))
        return NotNumbers(self.kind, example, self.numeric + other.numeric, self.other + other.other, stray)

    def objection(self, name: Hashable) -> str | None:
        """Why skipping the column would be a silent mistake, if it would."""
        if self.kind == "category" and self.numeric and self.other:
            return (
                f"Column {name!r} has categories that mix numbers and labels such as {self.stray!r}. "
                "Read the file with convert_categoricals=False to keep the codes, or exclude= the column."
            )
        if self.kind == "text" and self.numeric > self.other:
            return (
                f"Column {name!r} is text but holds mostly numbers, with values such as "
                f"{self.example if self.stray is None else self.stray!r}. Convert it (pd.to_numeric, or read the "
                "file with the right decimal=, thousands=, na_values= or header=), or exclude= it."
            )
        return None


def flat_index(values: Iterable[Any], name: str | None = None) -> pd.Index:
    """An index of labels in which a tuple is one label."""
    return pd.Index(list(values), name=name, tupleize_cols=False)


def positions_by_name(frame: pd.DataFrame) -> dict[Hashable, int]:
    """Where each column is. Names must be unique."""
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise InputError(f"Duplicate column names: {listing(repeated)}. Rename or drop the repeats.")
    return {name: position for position, name in enumerate(frame.columns)}


def columns_at(frame: pd.DataFrame, positions: Sequence[int]) -> list[pd.Series]:
    """Walking all the columns costs half as much, for each, as asking for one."""
    if 2 * len(positions) < frame.shape[1]:
        return [frame.iloc[:, j] for j in positions]
    every = [column for _, column in frame.items()]
    return [every[j] for j in positions]


def as_list(given: Any, known: Any = ()) -> list[Hashable]:
    """One name or several, as a list. A tuple that names a column is one name."""
    if given is None:
        return []
    if not pd.api.types.is_list_like(given) or (
        isinstance(given, tuple) and pd.api.types.is_hashable(given) and given in known
    ):
        return [given]
    return sorted(given, key=str) if isinstance(given, set | frozenset) else list(given)


def locate(names: Sequence[Hashable], known: dict[Hashable, int], option: str) -> list[int]:
    """The positions of the named columns."""
    for name in names:
        if not pd.api.types.is_hashable(name) or name not in known:
            hint = suggestion(name, known) or f" The columns are {listing(known)}."
            raise OptionError(f"{option}: there is no column {name!r}.{hint}")
    positions = [known[name] for name in names]
    if len(set(positions)) < len(positions):
        raise OptionError(f"{option} names {next(n for n in names if names.count(n) > 1)!r} more than once.")
    return positions


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real | Decimal | np.bool_)


def _judge_text(column: pd.Series) -> NotNumbers:
    """Count the numbers among evenly spaced values."""
    present = np.flatnonzero(~pd.isna(column.array))
    sample = column.array.take(present[:: max(1, len(present) // _SAMPLE)]).to_numpy(object)
    numeric = other = 0.0
    example = stray = None
    for value, times in Counter(
        value if isinstance(value, str | bytes) or _is_number(value) else str(value) for value in sample
    ).items():
        text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
        if _is_number(value) or _TYPED_NUMBER.fullmatch(text.strip()):
            numeric += times * len(present) / len(sample)
        elif text.strip().casefold() not in _BLANKS:
            other += times * len(present) / len(sample)
        example = value if example is None or _is_number(example) else example
        if stray is None and not re.fullmatch(r"\s*[-+]?\d*\.?\d+([eE][-+]?\d+)?\s*", text):
            stray = value
    return NotNumbers("text", example, numeric, other, stray)


def _judge_categories(column: pd.Series) -> NotNumbers:
    categories = list(column.array.categories) if column.array.categories.dtype == object else []
    labels = [value for value in categories if not _is_number(value)]
    example = next(iter(column.array.categories), None)
    return NotNumbers("category", example, len(categories) - len(labels), len(labels), next(iter(labels), None))


def to_numbers(column: pd.Series) -> Array | NotNumbers:
    """The column's values, without a copy where NumPy holds them, or why they are not numbers."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
        return column.to_numpy()
    if isinstance(dtype, pd.CategoricalDtype):
        return _judge_categories(column)
    if dtype.kind in "Mmc":
        return NotNumbers("complex" if dtype.kind == "c" else "date")
    if dtype.kind in "fiub":
        if getattr(dtype, "numpy_dtype", None) is not None and not column.hasnans:
            return column.to_numpy(dtype.numpy_dtype)
        return column.to_numpy(np.float64, na_value=np.nan)
    if not isinstance(dtype, pd.StringDtype):
        values = column.to_numpy(object)
        present = pd.notna(values)
        kind = pd.api.types.infer_dtype(values[present])
        if kind in _NUMERIC_OBJECTS or (kind.startswith("mixed") and all(map(_is_number, values[present]))):
            return np.where(present, values, np.nan).astype(np.float64)
        if kind in ("date", "datetime", "time", "timedelta", "period"):
            return NotNumbers("date")
    return _judge_text(column)


def require_numbers(column: pd.Series, role: str) -> Array:
    """The column's values, which must be numbers."""
    values = to_numbers(column)
    if isinstance(values, NotNumbers):
        if column.isna().all():
            return np.full(len(column), np.nan)
        raise InputError(refusal(column.name, values, role))
    return values


def refusal(name: Hashable, found: NotNumbers, role: str) -> str:
    """The error for a column that was asked for by name and holds no numbers."""
    example = "" if found.example is None else f", such as {found.example!r}"
    return found.objection(name) or (
        f"{role} {name!r} holds {found.kind} values{example}, not numbers. "
        "Convert it (pd.get_dummies turns labels into numbers) or leave it out."
    )
