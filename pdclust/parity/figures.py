"""Another program's table as figures: what each printed cell allows."""

from __future__ import annotations

import os
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Array

_NUMBER = re.compile(
    r"(?P<bound>[<>])?\s*(?P<value>[-+]?(?:\d+\.?(?P<a>\d*)|\.(?P<b>\d+))(?:[eE](?P<power>[-+]?\d{1,3}))?)"
)
_GROUPED = re.compile(r"[-+]?\d{1,3}(,\d{3})+\.\d*")
_ROUNDING = 1e-12  # lets a value that lies exactly on a half round either way
UNPRINTED = 1e-9  # the tolerance of floats that were never rounded for print

Columns = dict[str, pd.Series]


def read_figures(path: str | os.PathLike[str]) -> pd.DataFrame:
    """A CSV file with every cell as it was printed."""
    return pd.read_csv(path, dtype=str, keep_default_na=False, index_col=False)


def spelled(value: Any) -> str:
    """A label in one spelling, so that 1, 1.0 and "1.000" are the same."""
    text = str(value).strip()
    if (found := _NUMBER.fullmatch(text)) and not found["bound"] and not re.match(r"0\d", text) and len(text) < 16:
        return f"{float(text) + 0.0:.15g}"
    return text.capitalize() if text.lower() in ("true", "false") else text


def as_columns(table: Any, name: str = "value", with_index: bool = False) -> Columns:
    """Any table by its spelled column names. A named index counts as a column."""
    if isinstance(table, pd.Series):
        table = table.to_frame(name if table.name is None else table.name)
    elif not isinstance(table, pd.DataFrame):
        table = pd.DataFrame(
            table
            if np.ndim(table) == 2 and isinstance(table, np.ndarray)
            else {name: table if isinstance(table, list) else [table]}
        )
    levels = [
        (level or "index", table.index.get_level_values(i))
        for i, level in enumerate(table.index.names)
        if level or with_index
    ]
    columns: Columns = {}
    for label, values in [*levels, *table.items()]:
        key = spelled(label)
        columns[key + ".1" * (key in columns)] = pd.Series(values.array)  # a repeated header, as read_csv names it
    return columns


class Figures(NamedTuple):
    """For each cell of a column, the range of numbers that agree with it."""

    value: Array  # NaN where the cell is no number
    low: Array
    high: Array
    checked: Array
    missing: Array  # the cell says that there is no value

    def negated(self) -> Figures:
        return self._replace(value=-self.value, low=-self.high, high=-self.low)


def _parse(cell: Any) -> tuple[float, float, str]:
    """The value, half a unit of its last digit, and any bound."""
    text = str(cell).strip().replace("−", "-")
    found = _NUMBER.fullmatch(text.replace(",", "") if _GROUPED.fullmatch(text) else text)
    if not found:
        return {"inf": np.inf, "infty": np.inf, "-inf": -np.inf}.get(text.lower(), np.nan), 0.0, ""
    return (
        float(found["value"]),
        float(f"0.5e{int(found['power'] or 0) - len(found['a'] or found['b'] or '')}"),
        found["bound"] or "",
    )


def figures(column: pd.Series, rtol: float | None) -> Figures:
    """Read a column. Floats have lost their trailing zeros, so there the most precise cell speaks for all."""
    if column.dtype.kind in "fiu":
        value = column.to_numpy(float, na_value=np.nan)
        checked, missing, bound = ~np.isnan(value), np.zeros(len(value), bool), np.full(len(value), "")
        finite = value[np.isfinite(value)]
        places = next((d for d in range(column.dtype.kind == "f", 11) if np.array_equal(finite.round(d), finite)), None)
        half = (
            np.full(len(value), 0.5 * 10.0**-places) if places is not None else UNPRINTED * np.maximum(1, np.abs(value))
        )
    else:
        text = np.array(
            ["" if pd.api.types.is_scalar(cell) and pd.isna(cell) else str(cell).strip() for cell in column],
            str,
        )
        parsed = [_parse(cell) for cell in text]
        value, half, bound = (
            np.array([cell[i] for cell in parsed], kind) for i, kind in enumerate((float, float, str))
        )
        checked, missing = text != "", text == "."
    size = np.where(np.isfinite(value), np.abs(value), 0)
    half = np.nan_to_num(half, posinf=0) * (1 + 1e-9) + _ROUNDING * size if rtol is None else rtol * np.maximum(1, size)
    low = np.select([bound == "<", bound == ">"], [-np.inf, value], value - half)
    high = np.select([bound == "<", bound == ">"], [value, np.inf], value + half)
    return Figures(value, low, high, checked, missing)


def agreeing(actual: pd.Series, expected: pd.Series, allowed: Figures) -> Array:
    """Which cells agree. An unchecked one does."""
    absent = actual.isna().to_numpy()
    if actual.dtype.kind in "fiu":
        values = actual.to_numpy(float, na_value=np.nan)
        same = (allowed.low <= values) & (values <= allowed.high)
    else:
        same = np.array([spelled(a) == spelled(b) for a, b in zip(actual, expected)], bool) & ~absent
    return same | ~allowed.checked | (allowed.missing & absent)
