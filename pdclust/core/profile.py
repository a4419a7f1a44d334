"""Each variable's size, mean, spread and range by group. Missing values are passed over, and parts merge."""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

import numpy as np

from .arrays import Array, ratio
from .jit import kernel
from .moments import Weights, is_flat, sorted_by_group, unit_weight
from .pool import each, spans
from .simd import LANES, lane_max, lane_min, lane_sum, load, maximum, minimum, splat, where
from .table import Table, View, is_run, read

_LANES = np.arange(float(LANES))


class Profile(NamedTuple):
    """Every field is groups × variables."""

    n: Array
    weight: Array
    mean: Array
    squares: Array
    low: Array
    high: Array

    def merge(self, other: Profile) -> Profile:
        weight = self.weight + other.weight
        share = other.weight / np.where(weight > 0, weight, 1)
        step = other.mean - self.mean
        squares = self.squares + other.squares + step * step * self.weight * share
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Profile(self.n + other.n, weight, self.mean + step * share, squares, low, high)

    def pooled(self) -> Profile:
        """All groups as one."""
        weight = self.weight.sum(axis=0, keepdims=True)
        base = np.take_along_axis(self.mean, self.weight.argmax(axis=0)[None], axis=0)
        mean = base + (self.weight * (self.mean - base)).sum(axis=0) / np.where(weight > 0, weight, 1)
        squares = (self.squares + self.weight * (self.mean - mean) ** 2).sum(axis=0, keepdims=True)
        count, low, high = self.n.sum(axis=0), self.low.min(axis=0), self.high.max(axis=0)
        return Profile(count[None], weight, mean, squares, low[None], high[None])

    def divisor(self, absolute: bool) -> Array:
        return np.maximum(self.n - 1, 0) * unit_weight(self.weight, self.n, absolute)

    def std(self, absolute: bool = False) -> Array:
        return np.sqrt(ratio(self.squares, np.where(self.n > 1, self.divisor(absolute), np.nan)))

    @property
    def flat(self) -> Array:
        return is_flat(self.squares, self.mean, np.maximum(self.weight, 1e-300))


@kernel
def _profile(
    view: View, rows: Array, ends: Array, weight: Array, freq: Array, lanes: Array, column: Array, out: Array
) -> None:
    """The six fields, from rows that are sorted by group. The three arrays by row are padded."""
    run = is_run(rows)
    for j in range(len(view.layout)):
        read(view, j, rows, run, column)
        start = 0
        for g, stop in enumerate(ends):
            count = mass = total = squares = splat(0.0)
            low, high = splat(np.inf), splat(-np.inf)
            while start < stop and column[start] != column[start]:
                start += 1
            first = column[start] if start < stop else 0.0  # about it, a constant sums to exactly 0
            for i in range(start, stop, LANES):
                x = where(load(lanes, 0) < stop - i, load(column, i), np.nan)
                count, mass = where(x == x, count + load(freq, i), count), where(x == x, mass + load(weight, i), mass)
                total = where(x == x, total + load(weight, i) * (x - first), total)
                low, high = minimum(low, x), maximum(high, x)
            mean = first + lane_sum(total) / lane_sum(mass) if start < stop else 0.0
            for i in range(start, stop, LANES):
                x = where(load(lanes, 0) < stop - i, load(column, i), np.nan) - mean
                squares = where(x == x, squares + load(weight, i) * x * x, squares)
            out[0, g, j], out[1, g, j], out[2, g, j] = lane_sum(count), lane_sum(mass), mean
            out[3, g, j], out[4, g, j], out[5, g, j] = lane_sum(squares), lane_min(low), lane_max(high)
            start = stop


def profile(table: Table, weights: Weights, codes: Array | None = None, g: int = 1) -> Profile:
    """The profile of the table's rows, by the group codes if there are any."""

    def task(span: slice) -> Profile:
        rows, part, ends = sorted_by_group(
            table.rows[span], weights.take(span), None if codes is None else codes[span], g
        )
        by_row, out = np.ones((3, len(rows) + LANES)), np.empty((6, g, table.p))
        for padded, values in zip(by_row, part):
            padded[: len(values)] = values
        _profile(table.view, rows, ends, by_row[0], by_row[1], _LANES, by_row[2], out)
        return Profile(*out)

    return reduce(Profile.merge, each(task, spans(table.n, max(1 << 14, 16 * g)) or [slice(0, 0)], "profiling"))
