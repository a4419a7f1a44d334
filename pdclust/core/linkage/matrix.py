"""The store for any method and metric: the upper triangle of the dissimilarity matrix."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..arrays import Array
from ..distances import TILE_ROWS, Space
from ..jit import helper, kernel
from ..machine import reserve
from ..pool import every, spans
from ..simd import LANES, bits, lane_min, load, lowest_bit, maximum, minimum, prefetch, splat, where
from .forest import Forest, Rule, reach
from .updates import WITHIN, initial, update, update_within

_AHEAD = 24
ALTERNATIVE = (
    "Ward's, single, centroid and median linkage need no matrix on Euclidean distances. "
    "Or cluster a sample, or the centres of a kmeans with many clusters."
)


class NoDistanceError(InputError):
    """Two items have no coordinate in common. Its arguments are their positions."""


class Matrix(NamedTuple):
    values: Array  # slots k < j are at start[k] + j; infinite once j has gone
    start: Array
    name: Array  # by slot
    slot: Array  # by name
    live: Array  # the slots in use, then -1


def reserve_matrix(m: int, bytes_each: int = 8) -> None:
    reserve(bytes_each * m * (m - 1) / 2, f"The matrix of {m:,} clusters that this tree works on", ALTERNATIVE)


def empty_matrix(names: Array, n: int) -> Matrix:
    m = len(names)
    reserve_matrix(m)
    slots, slot = np.arange(m), np.zeros(n, np.int64)
    slot[names] = slots
    start = slots * m - slots * (slots + 1) // 2 - slots - 1
    return Matrix(np.empty(m * (m - 1) // 2 + LANES), start, names, slot, np.append(slots, np.full(_AHEAD, -1)))


@kernel
def _place(values: Array, start: Array, rule: Rule, size: Array, top: int, first: int, count: int, tile: Array) -> int:
    """Copy a tile into the triangle. Returns the flat position of a missing distance, or -1."""
    for i in range(top, top + len(tile)):
        for j in range(max(first, i + 1), first + count):
            d = tile[i - top, j - first]
            if d != d:
                return i * len(size) + j
            values[start[i] + j] = initial(rule.method, rule.copies, d, size[i], size[j])
    return -1


def full_matrix(space: Space, order: Array, size: Array, rule: Rule) -> Matrix:
    """The dissimilarities of the points, taken in ``order``."""
    n = len(order)
    matrix, targets = empty_matrix(np.arange(n), n), space.targets(order)

    def task(span: slice) -> None:
        for first, count, tile in space.tiles(space.queries(order[span]), targets, span.start, n):
            if (at := _place(matrix.values, matrix.start, rule, size, span.start, first, count, tile)) >= 0:
                raise NoDistanceError(*order[list(divmod(at, n))])

    every(task, spans(n, TILE_ROWS), "distances")
    return matrix


@helper
def nearest(matrix: Matrix, forest: Forest, rule: Rule, k: int) -> int:
    """Report the later clusters that tie for nearest to k."""
    own = matrix.slot[k]
    row = matrix.values[matrix.start[own] + own + 1 : matrix.start[own] + len(matrix.name)]
    whole, lows, seconds = len(row) - len(row) % LANES, splat(np.inf), splat(np.inf)
    for j in range(0, whole, LANES):
        lows, seconds = minimum(lows, load(row, j)), minimum(seconds, maximum(lows, load(row, j)))
    least = lane_min(lows)
    second = lane_min(minimum(seconds, where(lows == least, np.inf, lows)))
    for j in range(whole, len(row)):
        least, second = min(least, row[j]), min(second, max(least, row[j]))
    forest.rest[k] = second  # right unless the least is repeated, which the caller sees
    count, limit = 0, reach(least)
    for j in range(0, len(row) if least < np.inf else 0, LANES):
        hits = bits(load(row, j) <= limit)
        while hits and j + lowest_bit(hits) < len(row):
            at = j + lowest_bit(hits)
            forest.found[count], forest.values[count] = matrix.name[own + 1 + at], row[at]
            count, hits = count + 1, hits & (hits - 1)
    return count


@helper
def absorb(matrix: Matrix, forest: Forest, rule: Rule, keep: int, gone: int, d: float) -> int:
    """Merge ``gone`` into ``keep``, and report the earlier clusters for which the union is within ``rest``."""
    values, start, live, size, inner = matrix.values, matrix.start, matrix.live, forest.size, forest.inner
    i, j, ni, nj = matrix.slot[keep], matrix.slot[gone], size[keep] - size[gone], size[gone]
    values[start[min(i, j)] + max(i, j)] = np.inf
    count = kept = 0
    for position in range(len(live)):
        slot = live[position]
        live[kept] = slot
        if slot < 0:
            break
        kept, ahead = kept + (slot != j), live[position + _AHEAD]
        if 0 <= ahead < max(i, j):  # down a column, every entry is a cache miss
            prefetch(values, start[ahead] + i)
            prefetch(values, start[ahead] + j)
        if slot != i and slot != j:
            k = matrix.name[slot]
            to_i = start[slot] + i if slot < i else start[i] + slot
            to_j = start[slot] + j if slot < j else start[j] + slot
            a, b = values[to_i], values[to_j]
            if rule.method == WITHIN:
                new = update_within(a, b, d, ni, nj, size[k], inner[keep] + inner[gone] + inner[k])
            else:
                new = update(rule.method, rule.beta, a, b, d, ni, nj, size[k])
            values[to_i] = new
            if slot < j:
                values[to_j] = np.inf
            if slot < i and new <= reach(forest.rest[k]):
                forest.found[count], forest.values[count] = k, new
                count += 1
    return count
