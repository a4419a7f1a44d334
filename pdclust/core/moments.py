"""Counts, means and centred cross-products by group: one pass over the rows, mergeable across parts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from .arrays import Array, ratio
from .jit import kernel
from .machine import reserve
from .pool import each, spans
from .simd import LANES, lane_sum, load, splat
from .table import Buffers, Table, View, is_run, read

Scatter = Literal["pooled", "separate"]
NONE = np.empty(0)  # what kernels receive for "no weights"


class Weights(NamedTuple):
    """The weight of each row, and how many observations it stands for. Empty arrays mean ones."""

    weight: Array = NONE  # frequencies included
    freq: Array = NONE

    def take(self, rows: Array | slice) -> Weights:
        return Weights(*(values[rows] if len(values) else values for values in self))

    def dense(self, n: int) -> Weights:
        return Weights(*(values if len(values) else np.ones(n) for values in self))


def unit_weight(weight: Any, count: Any, absolute: bool) -> Array:
    """What a weighted sum of squares is divided by, beside its degrees of freedom: the mean weight, or 1 as in SAS."""
    return np.where((count > 0) & (not absolute), ratio(weight, count), 1.0)


@dataclass(frozen=True)
class Moments:
    """The moments of g groups on p variables."""

    count: Array  # g: observations
    weight: Array  # g: sums of weights
    mean: Array  # g × p
    scatter: Array  # g × p × p, or 1 × p × p when pooled
    absolute: bool = False  # see unit_weight

    @property
    def unit(self) -> float:
        return float(unit_weight(self.weight.sum(), self.count.sum(), self.absolute))

    @property
    def units(self) -> Array:
        return unit_weight(self.weight, self.count, self.absolute)

    @property
    def within(self) -> Array:
        return self.scatter[0] if len(self.scatter) == 1 else self.scatter.sum(axis=0)

    @property
    def centre(self) -> Array:
        base = self.mean[np.argmax(self.weight)]  # so that a constant comes back exactly
        return base + self.weight @ (self.mean - base) / self.weight.sum()

    @property
    def between(self) -> Array:
        spread = (self.mean - self.centre) * np.sqrt(self.weight)[:, None]
        return spread.T @ spread

    def select(self, variables: Sequence[int] | Array) -> Moments:
        variables = np.asarray(variables, dtype=np.intp)
        if np.array_equal(variables, np.arange(self.mean.shape[1])):
            return self
        return replace(self, mean=self.mean[:, variables], scatter=self.scatter[:, variables[:, None], variables])

    def regroup(self, positions: Array, g: int, scatter: Scatter) -> Moments:
        """The same moments as groups ``positions`` of g; the other groups are empty."""

        def place(values: Array) -> Array:
            out = np.zeros((g, *values.shape[1:]))
            out[positions] = values
            return out

        products = self.scatter if scatter == "pooled" else place(self.scatter)
        return Moments(place(self.count), place(self.weight), place(self.mean), products)


def is_flat(scatter: Array, mean: Array, weight: float | Array) -> Array:
    """Whether sums of squares are no more than the rounding of values near ``mean``."""
    return np.sqrt(np.maximum(scatter, 0) / weight) <= 2 * np.finfo(float).eps * np.abs(mean)


def combine(parts: Iterable[Moments]) -> Moments:
    """The moments of all the parts' rows together (Chan, Golub and LeVeque, 1979)."""
    scatter, summaries = None, []
    for part in parts:
        if scatter is None:
            scatter = part.scatter.copy()
        else:
            scatter += part.scatter
        summaries.append((part.count, part.weight, part.mean))
    assert scatter is not None
    if len(summaries) == 1:
        return Moments(*summaries[0], scatter)
    counts, weights, means = map(np.array, zip(*summaries))
    weight = weights.sum(axis=0)
    base = means[weights.argmax(axis=0), np.arange(len(weight))]
    mean = base + np.einsum("kg,kgp->gp", weights / np.where(weight > 0, weight, 1), means - base)
    spread = (means - mean) * np.sqrt(weights)[:, :, None]
    spread = spread.reshape(1, -1, mean.shape[1]) if len(scatter) == 1 else spread.transpose(1, 0, 2)
    for total, rows in zip(scatter, spread):
        total += rows.T @ rows
    return Moments(counts.sum(axis=0), weight, mean, scatter)


@kernel
def _centre(view: View, rows: Array, ends: Array, weight: Array, block: Array, mean: Array) -> None:
    """Read rows that are sorted by group, and leave sqrt(weight) * (x - group mean) in the block."""
    run = is_run(rows)
    for j in range(len(block)):
        read(view, j, rows, run, block[j])
        start = 0
        for g in range(len(ends)):
            x, w = block[j, start : ends[g]], weight[start : ends[g]]
            start = ends[g]
            if len(x) == 0:
                continue
            first, total, mass = x[0], 0.0, 0.0  # about the first value, a constant sums to exactly 0
            if len(w):
                for i in range(len(x)):
                    total += w[i] * (x[i] - first)
                    mass += w[i]
            else:
                whole, sums, mass = len(x) - len(x) % LANES, splat(0.0), len(x)
                for i in range(0, whole, LANES):
                    sums = sums + (load(x, i) - first)
                total = lane_sum(sums)
                for i in range(whole, len(x)):
                    total += x[i] - first
            step = total / mass
            mean[g, j] = first + step
            for i in range(len(x)):
                x[i] = (x[i] - first) - step
            for i in range(len(w)):
                x[i] *= np.sqrt(w[i])


def sorted_by_group(rows: Array, weights: Weights, groups: Array | None, g: int) -> tuple[Array, Weights, Array]:
    """The rows and their weights in order of group, and where each group ends."""
    if groups is None or g == 1:
        return rows, weights, np.full(g, len(rows))
    order = np.argsort(groups.astype(np.min_scalar_type(g)), kind="stable")
    return rows[order], weights.take(order), np.bincount(groups, minlength=g).cumsum()


def moments(
    table: Table, weights: Weights, codes: Array | None = None, g: int = 1, scatter: Scatter = "pooled"
) -> Moments:
    """The moments of the table's rows, by the group codes if there are any."""
    p, layers = table.p, g if scatter == "separate" else 1
    reserve(
        8 * 8 * layers * p * p,
        f"The cross-products of {p:,} variables" + f" in {g:,} groups" * (layers > 1),
        "Use fewer columns.",
    )
    size = max(2048, (1 << 19) // max(p, 1), 64 * g)
    buffers = Buffers(p * min(size, table.n))

    def task(span: slice) -> Moments:
        part, groups = weights.take(span), None if codes is None else codes[span]
        rows, part, ends = sorted_by_group(table.rows[span], part, groups, g)
        sizes = np.diff(ends, prepend=0)
        count, weight = (
            np.bincount(np.arange(g).repeat(sizes), w, g) if len(w) else sizes * 1.0 for w in (part.freq, part.weight)
        )
        block, mean = buffers.get(p, len(rows)), np.zeros((g, p))
        _centre(table.view, rows, ends, part.weight, block, mean)
        products = np.empty((layers, p, p))
        for out, piece in zip(products, np.split(block, ends[:-1], axis=1) if layers > 1 else [block]):
            np.matmul(piece, piece.T, out=out)
        return Moments(count, weight, mean, products)

    return combine(each(task, spans(table.n, size) or [slice(0, 0)], "cross-products"))


@dataclass(frozen=True)
class PairMoments:
    """For each pair of variables, the moments of the rows where both are present."""

    count: Array
    weight: Array
    mean: Array  # [i, j]: of variable i where j is present
    squares: Array  # likewise
    products: Array

    def merge(self, other: PairMoments) -> PairMoments:
        weight = self.weight + other.weight
        share = other.weight / np.where(weight > 0, weight, 1)
        step = other.mean - self.mean
        pull = step * (self.weight * share)
        return PairMoments(
            self.count + other.count,
            weight,
            self.mean + step * share,
            self.squares + other.squares + pull * step,
            self.products + other.products + pull * step.T,
        )

    @property
    def correlation(self) -> Array:
        """NaN where a pair has no rows on which both vary."""
        flat = is_flat(self.squares, self.mean, np.maximum(self.weight, 1e-300))
        root = np.sqrt(np.where(flat, np.nan, self.squares))
        return np.clip(ratio(self.products, root * root.T), -1, 1)


def pair_moments(table: Table, weights: Weights) -> PairMoments:
    """The pairwise moments of the table's rows."""
    reserve(
        8 * 24 * table.p**2,
        f"The pairwise cross-products of {table.p:,} variables",
        "Use missing='listwise'.",
    )

    def task(block: Array, span: slice) -> PairMoments:
        part, absent = weights.take(span), np.isnan(block)
        present = (~absent).astype(float)
        shift = block[np.arange(len(block)), absent.argmin(axis=1), None] if block.size else np.zeros((len(block), 1))
        shift = np.nan_to_num(shift)
        block -= shift
        block[absent] = 0
        count = (present * part.freq if len(part.freq) else present) @ present.T
        if len(part.weight):
            block *= np.sqrt(part.weight)
            present *= np.sqrt(part.weight)
        weight = present @ present.T if len(part.weight) else count
        sums, products = block @ present.T, block @ block.T
        raw = np.square(block, out=block) @ (present > 0 if len(part.weight) else present).T
        mean = sums / np.where(weight > 0, weight, 1)
        squares = raw - sums * mean
        squares[squares <= 1e-13 * raw] = 0  # constant on the shared rows, but for rounding
        return PairMoments(count, weight, np.where(weight > 0, mean + shift, 0), squares, products - sums * mean.T)

    parts = table.map(task, "cross-products", least=4096)
    total = next(parts)
    for part in parts:
        total = total.merge(part)
    return total
