"""Dissimilarities. Terms are added in column order without fused multiplies, so ties fall as they do in R."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from .arrays import Array, aligned, padded
from .jit import helper, kernel
from .machine import reserve
from .moments import Weights
from .pool import every, spans
from .simd import LANES, absolute, load, maximum, minimum, power, splat, sqrt, store, where
from .table import Table

# The first four add squared differences. COSINE and FOLDED take rows of length 1, and give 1 − cos and 1 − |cos|.
SQUARED, EUCLIDEAN, COSINE, FOLDED, MANHATTAN, CHEBYSHEV, MINKOWSKI, CANBERRA, LANCE_WILLIAMS, JACCARD = range(10)
STRIDE = 4 * LANES  # kernels read and write whole strides, so buffers are padded to it
TILE_ROWS, TILE_COLUMNS = 256, 384


class Metric(NamedTuple):
    kind: int
    power: float = 2.0
    gaps: bool = False  # coordinates may be missing
    squared: bool = False  # square the finished distance


@helper
def accumulate(
    metric: Metric, query: Array, targets: Array, start: int, count: int, total: Array, terms: Array
) -> None:
    """Sum the terms from the query to ``count`` columns of ``targets``, and count the terms where that can vary."""
    kind, width = metric.kind, targets.shape[1]
    if kind <= FOLDED and not metric.gaps:
        for j in range(0, count, STRIDE):
            s0 = s1 = s2 = s3 = splat(0.0)
            for d in range(len(query)):
                at, q = d * width + start + j, query[d]
                x0, x1 = load(targets, at) - q, load(targets, at + LANES) - q
                x2, x3 = load(targets, at + 2 * LANES) - q, load(targets, at + 3 * LANES) - q
                s0, s1, s2, s3 = s0 + x0 * x0, s1 + x1 * x1, s2 + x2 * x2, s3 + x3 * x3
            store(total, j, s0)
            store(total, j + LANES, s1)
            store(total, j + 2 * LANES, s2)
            store(total, j + 3 * LANES, s3)
        return
    for j in range(0, count, LANES):
        sums = used = splat(0.0)
        for d in range(len(query)):
            x, q = load(targets, d * width + start + j), query[d]
            term = absolute(x - q)
            if kind <= FOLDED:
                term = term * term
            elif kind == MINKOWSKI:
                term = power(term, metric.power)
            elif kind == LANCE_WILLIAMS:
                term = where(term > 0.0, term / (x + q), term)
            elif kind >= CANBERRA:
                term = term / (absolute(x) + abs(q))  # 0/0 is NaN, and so left out like a missing value
            present = term == term
            sums = maximum(sums, term) if kind == CHEBYSHEV else where(present, sums + term, sums)
            used = where(present, used + 1.0, used)
        store(total, j, sums)
        store(terms, j, used)


@kernel
def finish(metric: Metric, p: float, count: int, total: Array, terms: Array) -> None:
    """Turn the sums into distances, in place. A pair with no coordinate in common gets NaN."""
    kind = metric.kind
    if kind == SQUARED and not (metric.gaps or metric.squared):
        return
    for j in range(0, count, LANES):
        d = load(total, j)
        if metric.gaps or kind >= CANBERRA:
            used = load(terms, j)
            if kind >= LANCE_WILLIAMS:
                d = d / used
            elif kind != CHEBYSHEV:
                d = d / (used / p)
            d = where(used > 0.0, d, np.nan if metric.gaps else 0.0)
        if kind == EUCLIDEAN:
            d = sqrt(d)
        elif kind == MINKOWSKI:
            d = power(d, 1 / metric.power)
        elif kind == COSINE:
            d = d * 0.5
        elif kind == FOLDED:
            d = absolute(minimum(d * 0.5, 2.0 - d * 0.5))
        store(total, j, d * d if metric.squared else d)


@helper
def measure(metric: Metric, query: Array, targets: Array, start: int, count: int, out: Array, terms: Array) -> None:
    """The distances from the query to ``count`` columns of ``targets``."""
    accumulate(metric, query, targets, start, count, out, terms)
    finish(metric, np.float64(len(query)), count, out, terms)


@kernel
def _tile(metric: Metric, queries: Array, targets: Array, start: int, count: int, out: Array, terms: Array) -> None:
    for i in range(len(queries)):
        measure(metric, queries[i], targets, start, count, out[i], terms)


def as_targets(points: Array) -> Array:
    """Points as padded columns. The odd stride keeps coordinates from sharing cache sets."""
    targets = aligned((points.shape[1], padded(len(points), STRIDE) + STRIDE + LANES))
    targets[:, : len(points)] = points.T
    return targets


@dataclass(frozen=True)
class Points:
    """Items with coordinates."""

    values: Array  # n × p, row-major
    metric: Metric

    def __len__(self) -> int:
        return len(self.values)

    def queries(self, items: Array) -> Array:
        return self.values[items]

    def targets(self, items: Array) -> Array:
        return as_targets(self.values[items])

    def tiles(self, queries: Array, targets: Array, start: int, stop: int) -> Iterator[tuple[int, int, Array]]:
        """(first target, count, distances) from the queries to successive runs of targets. Each overwrites the last."""
        out, terms = (
            aligned((len(queries), min(TILE_COLUMNS, padded(stop - start, STRIDE)))),
            np.empty(TILE_COLUMNS),
        )
        for first in range(start, stop, TILE_COLUMNS):
            count = min(TILE_COLUMNS, stop - first)
            _tile(self.metric, queries, targets, first, count, out, terms)
            yield first, count, out

    def take(self, items: Array) -> Points:
        return Points(self.values[items], self.metric)

    def squared(self) -> Points:
        return Points(self.values, self.metric._replace(squared=True))


@dataclass(frozen=True)
class Given:
    """Items known only by their distances. It has the methods of :class:`Points`."""

    values: Array  # n × n
    exponent: int = 1

    def __len__(self) -> int:
        return len(self.values)

    def queries(self, items: Array) -> Array:
        return items

    targets = queries

    def tiles(self, queries: Array, targets: Array, start: int, stop: int) -> Iterator[tuple[int, int, Array]]:
        for first in range(start, stop, TILE_COLUMNS):
            tile = self.values[queries[:, None], targets[first : min(first + TILE_COLUMNS, stop)]]
            yield first, tile.shape[1], np.ascontiguousarray(tile if self.exponent == 1 else tile * tile)

    def take(self, items: Array) -> Given:
        reserve(8 * len(items) ** 2, f"The distance matrix of {len(items):,} items", "Use fewer items.")
        return Given(self.values[np.ix_(items, items)], self.exponent)

    def squared(self) -> Given:
        return Given(self.values, 2)


Space = Points | Given


def square_matrix(space: Space, alternative: str) -> Array:
    """All the distances, both ways."""
    n = len(space)
    reserve(8 * n * n, f"The distance matrix of {n:,} items", alternative)
    out, items = np.empty((n, n)), np.arange(n)
    targets = space.targets(items)

    def task(span: slice) -> None:
        for first, count, tile in space.tiles(space.queries(items[span]), targets, 0, n):
            out[span, first : first + count] = tile[:, :count]

    every(task, spans(n, TILE_ROWS), "distances")
    return out


class ColumnSums(NamedTuple):
    """The unfinished distances between the columns of some rows. Parts merge."""

    metric: Metric
    rows: int
    total: Array
    terms: Array

    def merge(self, other: ColumnSums) -> ColumnSums:
        total = (np.maximum if self.metric.kind == CHEBYSHEV else np.add)(self.total, other.total)
        return ColumnSums(self.metric, self.rows + other.rows, total, self.terms + other.terms)

    def distances(self) -> Array:
        total = self.total.copy()
        finish(self.metric, float(self.rows), total.size, total.ravel(), self.terms.ravel())
        upper = np.triu(total[:, : len(total)], 1)
        return upper + upper.T


@kernel
def _upper_sums(metric: Metric, block: Array, targets: Array, total: Array, terms: Array) -> None:
    for start in range(0, len(block), STRIDE):
        for i in range(min(len(block), start + STRIDE)):
            count = min(STRIDE, len(block) - start)
            accumulate(metric, block[i], targets, start, count, total[i, start:], terms[i, start:])


def column_sums(metric: Metric, table: Table, weights: Weights) -> ColumnSums:
    """The sums between the table's columns."""
    reserve(8 * 16 * table.p**2, f"The distances between {table.p:,} columns", "Use fewer columns.")

    def task(block: Array, span: slice) -> ColumnSums:
        if len(weights.freq):
            counts = weights.freq[span].astype(np.int64)
            reserve(
                16 * table.p * counts.sum(),
                "Repeating the rows by freq",
                "Use metric='correlation' or 'cosine'.",
            )
            block = np.ascontiguousarray(np.repeat(block, counts, axis=1))
        if metric.kind == JACCARD:
            block = np.abs(np.sign(block))
        total, terms = np.zeros((2, table.p, padded(table.p, STRIDE)))
        _upper_sums(metric, block, as_targets(block), total, terms)
        return ColumnSums(metric, block.shape[1], total, terms)

    return reduce(ColumnSums.merge, table.map(task, "distances", least=2048))
