"""Each variable's size, mean, spread and range by group. Missing values are passed over, and parts merge."""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

import numpy as np

from .arrays import Array, ratio
from .jit import kernel
from .moments import Weights, is_flat
from .table import Table


class Profile(NamedTuple):
    """Every field is groups × variables."""

    count: Array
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
        return Profile(self.count + other.count, weight, self.mean + step * share, squares, low, high)

    def pooled(self) -> Profile:
        """All groups as one."""
        weight = self.weight.sum(axis=0, keepdims=True)
        base = np.take_along_axis(self.mean, self.weight.argmax(axis=0)[None], axis=0)
        mean = base + (self.weight * (self.mean - base)).sum(axis=0) / np.where(weight > 0, weight, 1)
        squares = (self.squares + self.weight * (self.mean - mean) ** 2).sum(axis=0, keepdims=True)
        count, low, high = self.count.sum(axis=0), self.low.min(axis=0), self.high.max(axis=0)
        return Profile(count[None], weight, mean, squares, low[None], high[None])

    @property
    def std(self) -> Array:
        return np.sqrt(ratio(self.squares, np.where(self.count > 1, self.count - 1, np.nan)))

    @property
    def flat(self) -> Array:
        return is_flat(self.squares, self.mean, np.maximum(self.weight, 1e-300))


@kernel
def _profile(block: Array, codes: Array, weight: Array, freq: Array, out: Array) -> None:
    for j in range(len(block)):
        figures = out[j]  # for each group: the six fields, then a sum of deviations
        for i in range(len(codes)):
            x, own = block[j, i], figures[codes[i]]
            if x == x:
                w = weight[i] if len(weight) else 1.0
                if own[1] == 0:
                    own[2] = x
                own[0] += freq[i] if len(freq) else 1.0
                own[1] += w
                own[6] += w * (x - own[2])
                own[4], own[5] = min(own[4], x), max(own[5], x)
        for g in range(len(figures)):
            if figures[g, 1] > 0:
                figures[g, 2] += figures[g, 6] / figures[g, 1]
        for i in range(len(codes)):
            x, own = block[j, i], figures[codes[i]]
            if x == x:
                own[3] += (weight[i] if len(weight) else 1.0) * (x - own[2]) ** 2


def profile(table: Table, weights: Weights, codes: Array | None = None, g: int = 1) -> Profile:
    """The profile of the table's rows, by the group codes if there are any."""

    def task(block: Array, span: slice) -> Profile:
        out = np.zeros((table.p, g, 7))
        out[..., 4], out[..., 5] = np.inf, -np.inf
        groups = np.zeros(block.shape[1], np.int32) if codes is None else codes[span].astype(np.int32)
        _profile(block, groups, *weights.take(span), out)
        return Profile(*np.ascontiguousarray(out.T[:6]))

    return reduce(Profile.merge, table.map(task, "profiling", least=max(256, 16 * g)))
