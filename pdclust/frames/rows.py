"""One pandas frame, or one partition of a larger one, read under a plan."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..conventions import Weighting
from ..core.arrays import Array
from ..core.moments import Weights
from ..core.table import Census, Table, census
from ..errors import InputError
from ..options import suggestion
from .columns import NotNumbers, columns_at, positions_by_name, require_numbers, to_numbers
from .roles import encode, read_weights

LARGEST = 1e75  # beyond it, or below its reciprocal, products of variances leave the range of a float


@dataclass(frozen=True)
class Plan:
    """Which columns to read, and how. It depends on the column names alone."""

    names: list[Hashable]
    named: bool  # the user chose these columns
    missing: str
    weighting: Weighting
    roles: dict[str, Any] = field(default_factory=dict)  # group, weights, freq: a column name or an aligned Series

    def role(self, frame: pd.DataFrame, name: str) -> pd.Series | None:
        given = self.roles.get(name)
        return given if given is None or isinstance(given, pd.Series) else frame[given]


@dataclass(frozen=True)
class Rows:
    """The rows that an analysis uses, within their frame."""

    frame: pd.DataFrame
    whole: Table  # every row of the frame
    table: Table  # the rows used
    weights: Weights
    groups: Array | None = None  # the group code of each row used
    offset: int = 0  # how many rows the partitions before this one use

    def spread(self, values: Array, missing: float = np.nan) -> Array:
        """Figures of the rows used, along the last axis, with ``missing`` at the rows left out."""
        if self.table.n == self.whole.n:
            return values
        out = np.full((*values.shape[:-1], self.whole.n), missing, values.dtype)
        out[..., self.table.rows] = values
        return out


def numbered(codes: Array) -> Any:
    """Codes from 0, or -1, as cluster numbers from 1, or NA."""
    return pd.arrays.IntegerArray(codes.astype(np.int64) + 1, codes < 0)


def row_label(frame: pd.DataFrame, position: int) -> Hashable:
    return frame.index[position : position + 1].tolist()[0]


def checked_census(frame: pd.DataFrame, names: Sequence[Hashable], table: Table) -> tuple[Census, Array]:
    """The census of a frame's columns, which must be finite."""
    found, gaps = census(table)
    for j in np.flatnonzero((found.low < -LARGEST) | (found.high > LARGEST)).tolist():
        at = int((np.abs(table.columns[j].astype(float)) > LARGEST).argmax())
        value = table.columns[j][at]
        problem, remedy = (
            ("infinity", "Replace it with NaN or a number") if np.isinf(value) else (f"{value:g}", "Rescale it")
        )
        raise InputError(f"Column {names[j]!r} holds {problem} in row {row_label(frame, at)!r}. {remedy}.")
    return found, gaps


def read_named(frame: pd.DataFrame, names: Sequence[Hashable]) -> Table:
    """The columns that a fitted model needs, from new rows."""
    known = positions_by_name(frame)
    for name in names:
        if name not in known:
            hint = suggestion(name, [column for column in known if column not in names])
            raise InputError(f"The new rows have no column {name!r}, which the model needs.{hint}")
    table = Table.of(
        [require_numbers(column, "Column") for column in columns_at(frame, [known[name] for name in names])], len(frame)
    )
    checked_census(frame, names, table)
    return table


class Part:
    """A frame's planned columns as numbers. A column that holds none counts as empty."""

    def __init__(self, frame: pd.DataFrame, plan: Plan) -> None:
        self.frame, self.plan = frame, plan
        known = positions_by_name(frame)
        read = [to_numbers(column) for column in columns_at(frame, [known[name] for name in plan.names])]
        self.not_numbers = {j: found for j, found in enumerate(read) if isinstance(found, NotNumbers)}
        nothing = np.broadcast_to(np.nan, len(frame))
        self.table = Table.of([nothing if isinstance(found, NotNumbers) else found for found in read], len(frame))
        numeric = [j for j in range(len(read)) if j not in self.not_numbers]
        found, self.gaps = checked_census(frame, [plan.names[j] for j in numeric], self.table.select(numeric))
        self.census = Census(*np.repeat([[0], [0], [np.inf], [-np.inf]], len(read), axis=1))
        for whole, part in zip(self.census, found):
            whole[numeric] = part
        self.weights = read_weights(
            plan.role(frame, "weights"), plan.role(frame, "freq"), plan.weighting, plan.missing == "raise"
        )

    @cached_property
    def groups(self) -> tuple[Array, pd.Index] | None:
        column = self.plan.role(self.frame, "group")
        return None if column is None else encode(column)

    @property
    def filled(self) -> Array:
        """Whether each row has any value."""
        return self.gaps < self.table.p - len(self.not_numbers)

    def used(self, variables: Array) -> Array:
        """Whether each row takes part in an analysis of these columns. The other columns must be empty."""
        complete = self.gaps == self.table.p - len(self.not_numbers) - len(variables)
        used = self.filled if self.plan.missing == "pairwise" else complete & self.filled
        if len(self.weights.weight):
            used = used & (self.weights.weight > 0)
        return used if self.groups is None else used & (self.groups[0] >= 0)

    def levels(self, used: Array) -> pd.Index | None:
        """The group labels that occur among the rows used."""
        if self.groups is None:
            return None
        codes, labels = self.groups
        return labels if used.all() else labels[np.bincount(codes[used], minlength=len(labels)) > 0]

    def rows(self, variables: Array, levels: pd.Index | None, offset: int = 0) -> Rows:
        """The rows used on these columns, with their groups as positions in ``levels``."""
        whole, used = self.table.select(variables), self.used(variables)
        kept = slice(None) if used.all() else np.flatnonzero(used)
        groups = None
        if self.groups is not None and levels is not None:
            codes, labels = self.groups
            groups = levels.get_indexer(labels).astype(np.int32)[codes[kept]]
        return Rows(self.frame, whole, whole.take(kept), self.weights.take(kept), groups, offset)
