"""Single linkage from the minimum spanning tree, in linear memory and in R's order.

Prim's algorithm keeps every edge that ties for a place in the tree. Kruskal's then joins them height by
height: at each, the lowest cluster takes in its lowest neighbour until it has none left.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array, aligned, padded
from ..distances import EUCLIDEAN, SQUARED, STRIDE, Metric, Points, as_targets, finish, measure
from ..grid import WIDE, Grid, copy_point
from ..jit import helper, kernel
from ..pointers import by_reference
from ..pool import Progress
from ..simd import LANES, add_pair_squares, bits, lane_min, load, lowest_bit, minimum, splat, store, to_float32, where
from .forest import TIE, Merges

_ROUNDING = 1 + 2.0**-50  # squares this close can have the same root
MOST_EDGES = 200  # for each point; beyond it the ties are so dense that a matrix is the better store


class _Prim(NamedTuple):
    points: Array
    targets: Array  # the points outside the tree, packed to the front
    name: Array
    best: Array  # by slot: the distance to the tree
    parent: Array  # by slot: the nearest point of the tree, or -1 once that edge is recorded
    lows: Array  # the least of best in each stride
    grid: Grid  # a rounded copy of the targets, which rules out most of them at each step
    reach: Array  # by slot: the squared distance on the grid beyond which a point brings it no nearer
    query: Array
    strip: Array
    terms: Array
    state: Array  # points outside, edges recorded, the newest point, whether it is a copy


@helper
def _record(prim: _Prim, edges: Array, slot: int, parent: float, d: float) -> None:
    if parent >= 0:
        edge = edges[prim.state[1]]
        edge[0], edge[1], edge[2] = parent, prim.name[slot], d
        prim.state[1] += 1


@helper
def _least(values: Array, start: int, stop: int) -> float:
    lows = splat(np.inf)
    for at in range(start, stop, LANES):
        lows = minimum(lows, load(values, at))
    return lane_min(lows)


@helper
def _offer(prim: _Prim, metric: Metric, edges: Array, start: int) -> None:
    """Measure a stride of points from the newest point of the tree."""
    best, parent, strip, newest = prim.best, prim.parent, prim.strip, prim.state[2]
    measure(metric, prim.points[newest], prim.targets, start, STRIDE, strip, prim.terms)
    for at in range(start, start + STRIDE, LANES):
        d, old = load(strip, at - start), load(best, at)
        ties = bits((d <= old * _ROUNDING) & (old <= d * _ROUNDING))
        while ties:
            slot, ties = at + lowest_bit(ties), ties & (ties - 1)
            if strip[slot - start] < best[slot]:
                _record(prim, edges, slot, parent[slot], best[slot])
            else:
                _record(prim, edges, slot, np.float64(newest), strip[slot - start])
        store(parent, at, where(d < old, newest, load(parent, at)))
        store(best, at, minimum(old, d))
    prim.lows[start // STRIDE] = _least(best, start, start + STRIDE)
    scale, margin, reach, squares = prim.grid.scale * (1 + 2.0**-18), prim.grid.margin, prim.reach[start:], best[start:]
    for at in range(STRIDE if metric.kind == SQUARED else 0):
        reach[at] = (np.sqrt(squares[at]) * scale + margin) ** 2


@helper
def _choose(prim: _Prim, edges: Array) -> int:
    """The slot of the lowest point nearest to the tree. The edges of all that are as near are recorded."""
    best, strides, chosen = prim.best, -(-prim.state[0] // STRIDE), -1
    least = _least(prim.lows, 0, strides)
    for group in range(0, strides, LANES):
        groups = bits(load(prim.lows, group) <= least * _ROUNDING)
        while groups:
            start, groups = (group + lowest_bit(groups)) * STRIDE, groups & (groups - 1)
            for slot in range(start, start + STRIDE):
                if best[slot] <= least * _ROUNDING:
                    _record(prim, edges, slot, prim.parent[slot], best[slot])
                    prim.parent[slot] = -1
                    if best[slot] == least and (chosen < 0 or prim.name[slot] < prim.name[chosen]):
                        chosen = slot
    return chosen


@kernel
def _grow(given: _Prim, metric: Metric, edges: Array, steps: int) -> None:
    prim, pairs, best, reach, state = by_reference(given), given.grid.pairs, given.best, given.reach, given.state
    half, query = len(given.query), given.query
    for _ in range(steps):
        if state[0] == 0 or state[1] + 3 * state[0] > len(edges):
            return
        for start in range(0, 0 if state[3] else state[0], STRIDE):  # a copy of a point in the tree changes nothing
            s0 = s1 = splat(np.int32(0))
            for d in range(half):
                at = start * half + d * WIDE
                s0 = add_pair_squares(s0, load(pairs, at), query[d])
                s1 = add_pair_squares(s1, load(pairs, at + half * WIDE), query[d])
            if bits((to_float32(s0) <= load(reach, start)) | (to_float32(s1) <= load(reach, start + WIDE))):
                _offer(prim, metric, edges, start)
        chosen, last = _choose(prim, edges), state[0] - 1
        state[0], state[2], state[3] = last, prim.name[chosen], best[chosen] == 0
        for d in range(half):
            query[d] = pairs[chosen // WIDE, d, chosen % WIDE]
        copy_point(pairs, last, chosen)
        for d in range(len(prim.targets)):
            prim.targets[d, chosen] = prim.targets[d, last]
        prim.name[chosen], prim.parent[chosen] = prim.name[last], prim.parent[last]
        best[chosen], reach[chosen] = best[last], reach[last]
        best[last] = reach[last] = np.nan
        for start in (chosen - chosen % STRIDE, last - last % STRIDE):
            prim.lows[start // STRIDE] = _least(best, start, start + STRIDE)


def _tied_edges(points: Points) -> tuple[Array, Array] | None:
    """The ends and lengths of the edges of every minimum spanning tree, and some others, shortest first."""
    n, metric = len(points), points.metric
    raw = metric._replace(kind=SQUARED, squared=False) if metric.kind <= EUCLIDEAN else metric
    slots = padded(n, STRIDE * LANES)
    best, parent, reach = aligned((slots,)), aligned((slots,)), aligned((slots,), np.float32)
    best[: n - 1], best[n - 1 :] = np.inf, np.nan
    reach[:], grid = best, Grid.of(points.values[1:], slots)
    prim = _Prim(
        points.values, as_targets(points.values[1:]), np.arange(1, n), best, parent, np.full(slots // STRIDE, np.inf),
        grid, reach, np.zeros(grid.pairs.shape[1] * (raw.kind == SQUARED), np.int32), aligned((STRIDE,)),
        np.empty(STRIDE), np.array([n - 1, 0, 0, 0]),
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
