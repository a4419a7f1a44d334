"""Frames that are correlation, covariance or distance matrices."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.machine import reserve
from ..core.table import Table
from ..errors import InputError, OptionError
from ..options import listing
from .columns import Columns, NotNumbers, as_list, locate, positions_by_name, to_numbers
from .rows import read_named


@dataclass(frozen=True)
class Matrix:
    """A checked symmetric matrix."""

    names: list[Hashable]
    values: Array


def _spelled(labels: Any) -> list[str]:
    """Labels as text, since a CSV file's header is text even where its first column is not."""
    return [str(label).strip() for label in labels]


def refuse_if_matrix(frame: pd.DataFrame, names: Sequence[Hashable], table: Table) -> None:
    """Ask what a frame is if it looks like a matrix, which analysed as rows would give a plausible wrong answer."""
    n = len(frame)
    if table.p == n - 1 == frame.shape[1] - 1 and _spelled(frame.index) == _spelled(frame.columns):
        present = dict(zip(names, table.columns))  # a triangle without its diagonal leaves one column empty
        names, table = list(frame.columns), Table.of([present.get(name, np.full(n, np.nan)) for name in frame], n)
    if not 2 <= n == table.p:
        return
    size = min(table.p, 200)
    corner = table.select(range(size)).block(slice(size))
    upper, lower = corner[np.triu_indices(size, 1)], corner.T[np.triu_indices(size, 1)]
    symmetric = np.allclose(upper, lower, rtol=1e-3, atol=0, equal_nan=True)
    triangular = any(not np.nan_to_num(side).any() for side in (upper, lower))
    labelled = not isinstance(frame.index, pd.RangeIndex) and _spelled(frame.index) == _spelled(names)
    diagonal = np.nan_to_num(corner.diagonal())
    telling = size >= 3 and (not diagonal.any() or np.allclose(diagonal, 1)) and len(np.unique(corner)) > 2
    if (labelled or telling) and (symmetric or triangular):
        raise InputError(
            "The frame looks like a correlation, covariance or distance matrix. Say which it is with "
            "matrix='correlation', 'covariance' or 'distance', or use matrix='data' if its rows are observations."
        )


def _labelled(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its rows in the order of its columns."""
    if frame.shape[1] == len(frame) + 1:
        first = frame.iloc[:, 0]
        if isinstance(to_numbers(first), NotNumbers) or _spelled(first) == _spelled(frame.columns[1:]):
            frame = frame.iloc[:, 1:].set_axis(first.tolist())
    if frame.shape[0] != frame.shape[1] or frame.empty:
        raise InputError(
            f"A matrix must be square, but the frame has {len(frame):,} rows and {frame.shape[1]:,} columns."
        )
    rows, columns = _spelled(frame.index), _spelled(frame.columns)
    if rows == columns or (sorted(rows) != sorted(columns) and frame.index.equals(pd.RangeIndex(len(frame)))):
        return frame
    if sorted(rows) != sorted(columns):
        row, column = next(pair for pair in zip(rows, columns) if pair[0] != pair[1])
        raise InputError(
            f"The matrix is mislabelled: row {row!r} stands where column {column!r} does. Give both the same labels."
        )
    position = {label: at for at, label in enumerate(rows)}
    return frame.iloc[[position[label] for label in columns]]


def _symmetric(values: Array, names: Sequence[Hashable]) -> Array:
    """Both triangles filled from whichever is there."""
    if np.array_equal(values, values.T):
        return values
    for side in (values, values.T):
        if not np.triu(np.nan_to_num(side), 1).any() and np.tril(np.nan_to_num(side), -1).any():
            return np.tril(side) + np.tril(side, -1).T
    values = np.where(np.isnan(values), values.T, values)
    scale = np.sqrt(np.abs(np.nan_to_num(values.diagonal())))
    apart = np.abs(values - values.T) > 1e-8 * np.maximum(np.abs(values), np.outer(scale, scale))
    if apart.any():
        i, j = np.argwhere(apart)[0]
        raise InputError(
            f"The matrix is asymmetric: {names[j]!r} with {names[i]!r} is {values[i, j]:g} one way and "
            f"{values[j, i]:g} the other. Correct it, or give one triangle."
        )
    return (values + values.T) / 2


def _rounding(values: Array) -> float:
    """Half a unit of the last decimal that the figures were printed with."""
    sample = values.ravel()[:: max(1, values.size // 20_000)]
    return next(
        (0.5 * 10.0**-d for d in range(2, 12) if np.allclose(sample.round(d), sample, rtol=1e-14, atol=0)),
        0.0,
    )


def _check_definite(values: Array, names: Sequence[Hashable], kind: str) -> None:
    from scipy.linalg import eigh, lapack

    variance = values.diagonal()
    if (variance < 0).any():
        raise InputError(f"The variance of {names[int(variance.argmin())]!r} is negative: this is no {kind} matrix.")
    scale = np.sqrt(np.where(variance > 0, variance, 1))
    unit = values / np.outer(scale, scale)
    # Independent rounding errors of size e move an eigenvalue by about e * sqrt(p); single precision is allowed for.
    slack = 2 * (min(_rounding(values) / scale.min() ** 2, 0.005) + 1e-7) * np.sqrt(len(values))
    if lapack.dpotrf(unit + slack * np.eye(len(values)))[1]:
        least, vector = eigh(unit, subset_by_index=[0, 0])
        blamed = [names[j] for j in np.argsort(-np.abs(vector[:, 0]))[:3]]
        raise InputError(
            f"No data have this {kind} matrix: it has a negative eigenvalue ({least[0]:.3g}), mostly from "
            f"{listing(blamed)}. Check those figures, or pass the rows themselves."
        )


def read_matrix(frame: Any, kind: str, columns: Columns, exclude: Columns, **row_options: Any) -> Matrix:
    """Check a frame that holds a matrix of the given kind. Options that need rows must be unset."""
    for option, value in row_options.items():
        if value is not None:
            raise OptionError(f"{option} applies to rows of data, not to matrix={kind!r}.")
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"A {kind} matrix must be a pandas DataFrame. If it is a Dask frame, call .compute() first.")
    frame = _labelled(frame)
    known = positions_by_name(frame)
    dropped = set(locate(as_list(exclude, known), known, "exclude"))
    chosen = known.values() if columns is None else locate(as_list(columns, known), known, "columns")
    chosen, labels = [j for j in chosen if j not in dropped], list(known)
    names = [labels[j] for j in chosen]
    if not names:
        raise OptionError("columns and exclude leave nothing of the matrix.")
    reserve(3 * 8 * len(names) ** 2, f"A matrix of {len(names):,} items", "Pass the rows themselves.")
    values = _symmetric(read_named(frame, names).take(np.array(chosen)).block(), names)
    expected = {"correlation": 1.0, "distance": 0.0}.get(kind)
    if expected is not None:
        off = np.abs(values.diagonal() - expected) > 1e-6 * (1.0 if expected else np.nanmax(np.abs(values), initial=0))
        if off.any():
            j = int(off.argmax())
            raise InputError(
                f"A {kind} matrix has {expected:g} on its diagonal, but {names[j]!r} has {values[j, j]:g}."
            )
        np.fill_diagonal(values, expected)
    problems = {
        "is missing": np.isnan(values),
        "is negative": (values < 0) & (kind == "distance"),
        "is outside -1 to 1": (np.abs(values) > 1 + 1e-6) & (kind == "correlation"),
    }
    for problem, wrong in problems.items():
        if wrong.any():
            i, j = np.argwhere(wrong)[0]
            raise InputError(
                f"The {kind} of {names[i]!r} with {names[j]!r} {problem}. Correct it, or exclude= one of them."
            )
    if kind != "distance":
        _check_definite(values, names, kind)
    return Matrix(names, values)
