"""Single linkage from the minimum spanning tree, in linear memory and in R's order.

Prim's algorithm keeps every edge that ties for a place in the tree. Kruskal's then joins them height by
height: at each, the lowest cluster takes in its lowest neighbour until it has none left.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array, aligned, padded
from ..distances import EUCLIDEAN, SQUARED, STRIDE, Metric, Points, as_targets, finish, measure
from ..jit import helper, kernel
from ..pool import Progress
from ..simd import LANES, bits, lane_min, load, lowest_bit, minimum, splat, store, where
from .forest import TIE, Merges

_STRIP = 256
_ROUNDING = 1 + 2.0**-50  # squares this close can have the same root
MOST_EDGES = 200  # for each point; beyond it the ties are so dense that a matrix is the better store


class _Prim(NamedTuple):
    points: Array
    targets: Array  # the points outside the tree, packed to the front
    name: Array
    best: Array  # by slot: the distance to the tree
    parent: Array  # by slot: the nearest point of the tree, or -1 once that edge is recorded
    lows: Array  # the least of best in each strip
    strip: Array
    terms: Array
    state: Array  # points outside, edges recorded, the newest point, whether it is a copy


@helper
def _record(prim: _Prim, edges: Array, slot: int, parent: float, d: float) -> None:
    if parent >= 0:
        edge = edges[prim.state[1]]
        edge[0], edge[1], edge[2] = parent, prim.name[slot], d
        prim.state[1] += 1


@kernel
def _grow(prim: _Prim, metric: Metric, edges: Array, steps: int) -> None:
    best, parent, state = prim.best, prim.parent, prim.state
    for _ in range(steps):
        outside, newest, least = state[0], state[2], np.inf
        if outside == 0 or state[1] + 3 * outside > len(edges):
            return
        for start in range(0, outside, _STRIP):
            count, lows = min(_STRIP, outside - start), splat(np.inf)
            if not state[3]:  # a copy of a point in the tree brings nothing nearer
                measure(metric, prim.points[newest], prim.targets, start, count, prim.strip, prim.terms)
            for at in range(start, start + count, LANES):
                d, old = load(prim.strip, at - start), load(best, at)
                if not state[3] and bits(d <= old * _ROUNDING):
                    ties = bits((d <= old * _ROUNDING) & (old <= d * _ROUNDING))
                    while ties:
                        slot, ties = at + lowest_bit(ties), ties & (ties - 1)
                        nearer = prim.strip[slot - start] < best[slot]
                        loser = (parent[slot], best[slot]) if nearer else (np.float64(newest), prim.strip[slot - start])
                        _record(prim, edges, slot, loser[0], loser[1])
                    store(parent, at, where(d < old, newest, load(parent, at)))
                    old = minimum(old, d)
                    store(best, at, old)
                lows = minimum(lows, old)
            prim.lows[start // _STRIP] = lane_min(lows)
            least = min(least, prim.lows[start // _STRIP])
        chosen = -1
        for start in range(0, outside, _STRIP):
            for at in range(
                start,
                min(start + _STRIP, outside) if prim.lows[start // _STRIP] <= least * _ROUNDING else 0,
                LANES,
            ):
                hits = bits(load(best, at) <= least * _ROUNDING)
                while hits:
                    slot, hits = at + lowest_bit(hits), hits & (hits - 1)
                    _record(prim, edges, slot, parent[slot], best[slot])
                    parent[slot] = -1
                    if best[slot] == least and (chosen < 0 or prim.name[slot] < prim.name[chosen]):
                        chosen = slot
        last = outside - 1
        state[0], state[2], state[3] = last, prim.name[chosen], least == 0
        prim.name[chosen], best[chosen], parent[chosen] = prim.name[last], best[last], parent[last]
        best[last] = np.nan
        for c in range(len(prim.targets)):
            prim.targets[c, chosen] = prim.targets[c, last]


def _tied_edges(points: Points) -> tuple[Array, Array] | None:
    """The ends and lengths of the edges of every minimum spanning tree, and some others, shortest first."""
    n, metric = len(points), points.metric
    raw = metric._replace(kind=SQUARED, squared=False) if metric.kind <= EUCLIDEAN else metric
    best, parent = aligned((padded(n, STRIDE),)), aligned((padded(n, STRIDE),))
    best[: n - 1], best[n - 1 :] = np.inf, np.nan
    prim = _Prim(
        points.values, as_targets(points.values[1:]), np.arange(1, n), best, parent, np.empty(n // _STRIP + 1),
        aligned((_STRIP,)), np.empty(_STRIP), np.array([n - 1, 0, 0, 0]),
    )  # fmt: skip
    edges = np.empty((8 * n, 3))
    with Progress("spanning tree", n - 1) as progress:
        while outside := prim.state[0]:
            if prim.state[1] + 3 * outside > len(edges):
                if len(edges) > MOST_EDGES * n:
                    return None
                edges = np.concatenate([edges, np.empty_like(edges)])
            _grow(prim, raw, edges, 1 + (1 << 28) // points.values.size)
            progress.advance(outside - prim.state[0])
    count = prim.state[1]
    lengths = np.append(edges[:count, 2], np.zeros(LANES))
    if raw != metric:
        finish(metric, 1.0, count, lengths, lengths)
    order = np.argsort(lengths[:count], kind="stable")
    return edges[order, :2].astype(np.int64), lengths[order]


class _Joins(NamedTuple):
    root: Array  # union-find over the points; a root is its cluster's lowest point
    into: Array  # by name: the cluster it joined
    left: Array  # and the stage at which it did
    born: Array  # by name: the last stage in which it grew, or -1
    first_grew: Array  # and the first
    next_grew: Array  # by stage: the next in which the same cluster grew
    head: Array  # by name: its edges at the current height, as a linked list of edge ends
    chain: Array
    heap: Array
    first: Array
    second: Array
    height: Array


@helper
def _find(root: Array, k: int) -> int:
    while root[k] != k:
        root[k] = root[root[k]]
        k = root[k]
    return k


@helper
def _push(heap: Array, size: int, value: int) -> None:
    while size and heap[(size - 1) // 2] > value:
        heap[size], size = heap[(size - 1) // 2], (size - 1) // 2
    heap[size] = value


@helper
def _pop(heap: Array, size: int) -> int:
    """The least value. ``size`` is what remains."""
    top, value, at = heap[0], heap[size], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and heap[child + 1] < heap[child]
        if heap[child] >= value:
            break
        heap[at], at = heap[child], child
    heap[at] = value
    return top


@helper
def _remembered(joins: _Joins, ends: Array, i: int, now: int) -> int:
    """The neighbour that R remembers for i: the lowest when i last searched, which it did whenever that one merged."""
    time = joins.born[i]
    while True:
        lowest, end = len(joins.root), joins.head[i]
        while end >= 0:
            k = ends[end ^ 1]
            while joins.left[k] <= time:
                k = joins.into[k]
            lowest, end = min(lowest, k), joins.chain[end]
        if joins.left[lowest] >= now and joins.born[lowest] <= time:
            return lowest
        grew = joins.first_grew[lowest]
        while grew <= time:
            grew = joins.next_grew[grew]
        time = min(grew, joins.left[lowest])


@kernel
def _join(joins: _Joins, ends: Array, lengths: Array, names: Array) -> None:
    """``ends`` holds the two points of each edge side by side; ``names`` is a buffer as long."""
    stage = start = 0
    root, head, heap = joins.root, joins.head, joins.heap
    while start < len(lengths):
        stop, waiting = start, 0
        while stop < len(lengths) and lengths[stop] == lengths[start]:
            a, b = _find(root, ends[2 * stop]), _find(root, ends[2 * stop + 1])
            for end in range(2 * stop, 2 * stop + 2 * (a != b)):
                k = b if end & 1 else a
                if head[k] < 0:
                    _push(names, waiting, k)
                    waiting += 1
                joins.chain[end], head[k] = head[k], end
            stop += 1
        for remaining in range(waiting - 1, -1, -1):
            i, size = _pop(names, remaining), 0
            j = _remembered(joins, ends, i, stage) if head[i] >= 0 else i
            while j != i:
                root[j], joins.into[j], joins.left[j] = i, i, stage
                joins.first[stage], joins.second[stage], joins.height[stage] = i, j, lengths[start]
                if joins.born[i] < 0:
                    joins.first_grew[i] = stage
                else:
                    joins.next_grew[joins.born[i]] = stage
                joins.born[i], stage = stage, stage + 1
                for k in (i, j):
                    while head[k] >= 0:
                        _push(heap, size, _find(root, ends[head[k] ^ 1]))
                        size, head[k] = size + 1, joins.chain[head[k]]
                j = i
                while size and j == i:
                    size -= 1
                    j = _find(root, _pop(heap, size))
        start = stop


def single_linkage(points: Points) -> Merges | None:
    """The tree in R's order, or None where ties are too dense."""
    found, n = _tied_edges(points), len(points)
    if found is None:
        return None
    ends, lengths = found[0].ravel(), found[1]
    into, left, first_grew, next_grew = np.full((4, n), n)
    born, head, first, second = np.full((4, n), -1)
    chain, heap, names = np.empty((3, len(ends)), np.int64)
    joins = _Joins(np.arange(n), into, left, born, first_grew, next_grew, head, chain, heap, first, second, np.empty(n))
    _join(joins, ends, lengths, names)
    height = joins.height[:-1]
    return Merges(first[:-1], second[:-1], height, np.append(height[1:] <= height[:-1] * (1 + TIE), False))
