"""Columns read where they lie.

A frame's columns are separate buffers of several types and strides. Kernels reach them by address and
copy a block at a time into cache, so no analysis needs the frame as one float64 matrix, and each kernel
is compiled once for all frames.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .arrays import Array
from .jit import helper, kernel
from .machine import reserve
from .pool import each, every, spans
from .simd import LANES, lane_max, lane_min, lane_sum, load, maximum, minimum, pointer, splat, where

R = TypeVar("R")

_KINDS = {
    np.dtype("f8"): 0,
    np.dtype("i8"): 1,
    np.dtype("f4"): 2,
    np.dtype("i4"): 3,
    np.dtype("i1"): 4,
    np.dtype("?"): 4,
}


def readable(values: Array) -> Array:
    """The column itself if kernels can read it in place, and otherwise a float64 copy."""
    in_place = values.dtype in _KINDS and values.flags.aligned and values.strides[0] % values.itemsize == 0
    return values if in_place else values.astype(np.float64)


class View(NamedTuple):
    """A table as kernels see it. It is valid only while its table lives."""

    layout: Array  # for each column: address, stride in elements, kind
    shift: Array
    scale: Array


@dataclass(frozen=True)
class Table:
    """Some rows of some columns, each read as (x - shift) / scale."""

    columns: tuple[Array, ...]
    rows: Array
    shift: Array
    scale: Array

    @classmethod
    def of(cls, columns: Sequence[Array] | Array, n: int) -> Table:
        return cls(tuple(map(readable, columns)), np.arange(n), np.zeros(len(columns)), np.ones(len(columns)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (
            self.columns,
            self.rows.copy(),
            self.shift.copy(),
            self.scale.copy(),
        )  # never the addresses

    @property
    def n(self) -> int:
        return len(self.rows)

    @property
    def p(self) -> int:
        return len(self.columns)

    @cached_property
    def view(self) -> View:
        layout = [(c.ctypes.data, c.strides[0] // c.itemsize, _KINDS[c.dtype]) for c in self.columns]
        return View(np.array(layout, np.int64).reshape(-1, 3), self.shift, self.scale)

    def take(self, rows: Array | slice) -> Table:
        return replace(self, rows=self.rows[rows])

    def select(self, columns: Sequence[int] | Array) -> Table:
        columns = list(columns)
        return Table(tuple(self.columns[j] for j in columns), self.rows, self.shift[columns], self.scale[columns])

    def scaled(self, shift: Array, scale: Array | None = None) -> Table:
        return replace(
            self,
            shift=np.array(shift, float),
            scale=np.ones(self.p) if scale is None else np.array(scale, float),
        )

    def block(self, span: slice = slice(None), out: Array | None = None) -> Array:
        """The rows of a span, one column to a row of the result."""
        rows = self.rows[span]
        out = np.empty((self.p, len(rows))) if out is None else out
        gather(self.view, rows, out)
        return out

    def map(self, function: Callable[[Array, slice], R], label: str, least: int = 256) -> Iterator[R]:
        """``function(block, span)`` for each block of rows, in order. A block is overwritten afterwards."""
        size = max(least, (1 << 18) // max(self.p, 16))
        buffers = Buffers(self.p * min(size, self.n))

        def task(span: slice) -> R:
            return function(self.block(span, buffers.get(self.p, span.stop - span.start)), span)

        return each(task, spans(self.n, size) or [slice(0, 0)], label)

    def per_row(self, function: Callable[[Array, slice], Array], width: int, label: str) -> Array:
        """The results of a function that gives ``width`` figures for each row, as width × n."""
        reserve(8 * width * self.n, f"A table of {self.n:,} × {width:,}", "Work on part of the rows at a time.")
        out = np.empty((width, self.n))

        def fill(block: Array, span: slice) -> None:
            out[:, span] = function(block, span)

        list(self.map(fill, label))
        return out

    def matrix(self) -> Array:
        """A row-major copy, for the algorithms that visit one row at a time."""
        reserve(8 * self.n * self.p, f"A copy of {self.n:,} × {self.p:,} values", "Use fewer rows or columns.")
        out = np.empty((self.n, self.p))
        list(self.map(lambda block, span: np.copyto(out[span], block.T), "copying"))
        return out


class Buffers(threading.local):
    """One buffer for each thread, reused from task to task: fresh memory costs more than filling it."""

    def __init__(self, size: int) -> None:
        self.values = np.empty(size)

    def get(self, rows: int, columns: int) -> Array:
        return self.values[: rows * columns].reshape(rows, columns)


@helper
def is_run(rows: Array) -> bool:
    """Whether the positions are consecutive."""
    breaks = 0
    for i in range(len(rows)):
        breaks |= rows[i] - rows[0] - i
    return breaks == 0 and len(rows) > 0


@helper
def read(view: View, j: int, rows: Array, run: bool, out: Array) -> None:
    """Copy the given rows of column j to the start of ``out``."""
    address, stride, kind = view.layout[j, 0], view.layout[j, 1], view.layout[j, 2]
    shift, scale = view.shift[j], view.scale[j]
    if run and stride == 1 and kind == 0:
        doubles = pointer(address + 8 * rows[0], np.float64)
        for i in range(len(rows)):
            out[i] = doubles[i] - shift
    elif run and stride == 1 and kind == 1:
        integers = pointer(address + 8 * rows[0], np.int64)
        for i in range(len(rows)):
            out[i] = integers[i] - shift
    elif kind == 0:
        doubles = pointer(address, np.float64)
        for i in range(len(rows)):
            out[i] = doubles[rows[i] * stride] - shift
    else:
        for i in range(len(rows)):
            at = rows[i] * stride
            if kind == 1:
                out[i] = pointer(address, np.int64)[at] - shift
            elif kind == 2:
                out[i] = pointer(address, np.float32)[at] - shift
            elif kind == 3:
                out[i] = pointer(address, np.int32)[at] - shift
            else:
                out[i] = pointer(address, np.int8)[at] - shift
    if scale != 1:
        for i in range(len(rows)):
            out[i] /= scale


@kernel
def gather(view: View, rows: Array, out: Array) -> None:
    """Copy the given rows of every column to the start of each row of ``out``."""
    run = is_run(rows)
    for j in range(len(view.layout)):
        read(view, j, rows, run, out[j])


class Census(NamedTuple):
    """What one look at every value shows. NaN is left out of each figure."""

    present: Array
    total: Array
    low: Array
    high: Array

    def merge(self, other: Census) -> Census:
        with np.errstate(all="ignore"):
            total = self.total + other.total
        return Census(
            self.present + other.present,
            total,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
        )


_STRIP = 1024


@kernel
def _count(view: View, rows: Array, strip: Array, out: Array, gaps: Array) -> None:
    for start in range(0, len(rows), _STRIP):
        part = rows[start : start + _STRIP]
        run = is_run(part)
        for i in range(len(part), len(part) + LANES):
            strip[i] = np.nan
        for j in range(len(view.layout)):
            read(view, j, part, run, strip)
            count, total, low, high = splat(0.0), splat(0.0), splat(out[2, j]), splat(out[3, j])
            for i in range(0, len(part), LANES):
                x = load(strip, i)
                count, total = where(x == x, count + 1.0, count), where(x == x, total + x, total)
                low, high = minimum(low, x), maximum(high, x)
            out[0, j] += lane_sum(count)
            out[1, j] += lane_sum(total)
            out[2, j], out[3, j] = lane_min(low), lane_max(high)
            if lane_sum(count) < len(part):
                for i in range(len(part)):
                    gaps[start + i] += strip[i] != strip[i]


def census(table: Table) -> tuple[Census, Array]:
    """The census of each column, and the number of missing values in each row."""
    gaps = np.zeros(table.n, np.int32)

    def task(span: slice) -> Census:
        out = np.zeros((4, table.p))
        out[2], out[3] = np.inf, -np.inf
        _count(table.view, table.rows[span], np.empty(_STRIP + LANES), out, gaps[span])
        return Census(*out)

    first, *rest = every(task, spans(table.n, max(_STRIP, (1 << 22) // max(table.p, 1))) or [slice(0, 0)], "checking")
    for part in rest:
        first = first.merge(part)
    return first, gaps
