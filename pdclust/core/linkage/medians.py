"""The store for the median of cross distances, which has no update formula.

The median of a union is at least the lesser of the two medians. The matrix keeps that bound, and the
median itself is found only when the bound could make it the nearest.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..jit import helper
from . import matrix
from .forest import STAGE, Forest, Rule, join_members, list_members, reach
from .matrix import Matrix

BYTES_PER_PAIR = 24


class Medians(NamedTuple):
    bounds: Matrix
    original: Array
    measured: Array  # for each pair, the number of merges made when its bound was last exact
    chain: Array
    head: Array
    members: Array
    cross: Array

    @classmethod
    def of(cls, bounds: Matrix) -> Medians:
        n, measured = len(bounds.name), np.zeros(len(bounds.values), np.int32)
        members, cross = np.empty((2, n), np.int64), np.empty(n * n // 4 + 1)
        return cls(bounds, bounds.values.copy(), measured, np.full(n, -1), np.arange(n), members, cross)


@helper
def _median(values: Array) -> float:
    """Hoare's selection, in place."""
    middle, low, high = len(values) // 2, 0, len(values) - 1
    while low < high:
        pivot, i, j = values[middle], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while values[j] > pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = i if j < middle else low, j if middle < i else high
    below = values[middle] if len(values) % 2 else -np.inf
    for i in range(middle):
        below = max(below, values[i])
    return (below + values[middle]) / 2


@helper
def _measure(store: Medians, k: int, j: int, changed: int) -> float:
    """The median for clusters k < j, the later of which formed after ``changed`` merges."""
    start = store.bounds.start
    if store.measured[start[k] + j] < changed:
        count, others = 0, list_members(store.chain, store.head, j, store.members[1])
        for a in store.members[0, : list_members(store.chain, store.head, k, store.members[0])]:
            for b in store.members[1, :others]:
                store.cross[count] = store.original[start[min(a, b)] + max(a, b)]
                count += 1
        store.bounds.values[start[k] + j], store.measured[start[k] + j] = (
            _median(store.cross[:count]),
            changed,
        )
    return store.bounds.values[start[k] + j]


@helper
def nearest(store: Medians, forest: Forest, rule: Rule, k: int) -> int:
    born, start = forest.born, store.bounds.start[k]
    if matrix.nearest(store.bounds, forest, rule, k) == 0:
        return 0
    limit = _measure(store, k, forest.found[0], max(born[k], born[forest.found[0]]))
    best, equals = np.inf, 0
    for step in range(k + 1, len(born)):
        j = len(born) + k - step if rule.prefer_last else step  # of equals, the winner comes first
        bound = store.bounds.values[start + j]
        if bound <= reach(min(best, limit)) and (bound < best or equals < 2):  # a second shows the tie
            d = _measure(store, k, j, max(born[k], born[j]))
            best, equals = min(best, d), 1 if reach(d) < best else equals + (d <= reach(best))
    return matrix.nearest(store.bounds, forest, rule, k)


@helper
def absorb(store: Medians, forest: Forest, rule: Rule, keep: int, gone: int, d: float) -> int:
    join_members(store.chain, store.head, forest.left, keep, gone)
    count = matrix.absorb(store.bounds, forest, rule, keep, gone, d)
    for at in range(count):
        forest.values[at] = _measure(store, forest.found[at], keep, forest.status[STAGE] + 1)
    return count
