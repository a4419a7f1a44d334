"""Single linkage from the minimum spanning tree, in linear memory and in R's order.

It needs every edge that ties for a place in the tree. Kruskal's algorithm then joins them height by
height: at each, the lowest cluster takes in its lowest neighbour until it has none left.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..distances import EUCLIDEAN, SQUARED, Metric, Points, finish
from ..jit import helper, kernel
from ..simd import LANES
from . import boruvka, prim
from .forest import ROUNDING, TIE, Merges, find
from .tree import leaves, schedule

MOST_EDGES = 200  # for each point; beyond it the ties are so dense that a matrix is the better store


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
            a, b = find(root, ends[2 * stop]), find(root, ends[2 * stop + 1])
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
                        _push(heap, size, find(root, ends[head[k] ^ 1]))
                        size, head[k] = size + 1, joins.chain[head[k]]
                j = i
                while size and j == i:
                    size -= 1
                    j = find(root, _pop(heap, size))
        start = stop


def _in_order(edges: Array, n: int, metric: Metric) -> Merges:
    """The merges along the edges. A Euclidean metric's edges hold their squared lengths."""
    lengths = np.append(edges[:, 2], np.zeros(LANES))
    if metric.kind <= EUCLIDEAN:
        finish(metric, 1.0, len(edges), lengths, lengths)
    order = np.argsort(lengths[: len(edges)])
    ends, lengths = edges[:, :2].astype(np.int64).take(order, axis=0).ravel(), lengths[order]
    into, left, first_grew, next_grew = np.full((4, n), n)
    born, head, first, second = np.full((4, n), -1)
    chain, heap, names = np.empty((3, len(ends)), np.int64)
    joins = _Joins(np.arange(n), into, left, born, first_grew, next_grew, head, chain, heap, first, second, np.empty(n))
    _join(joins, ends, lengths, names)
    height = joins.height[:-1]
    return Merges(first[:-1], second[:-1], height, np.append(height[1:], np.inf) <= height * (1 + TIE))


def _boxes_pay(n: int, p: int) -> bool:
    """A k-d tree beats Prim's scan from about 1,000 points in two dimensions, and 100,000 in eight."""
    return np.log(n / 200) >= 0.8 * p


def _by_boxes(points: Points) -> Merges | None:
    """One spanning tree gives the heights. Where some are equal, their merges' smaller sides find the other edges."""
    n, boxes = len(points), boruvka.Boxes.of(points.values)
    edges = boruvka.spanning_edges(boxes)
    merges = _in_order(edges, n, points.metric)
    shared = np.diff(merges.height, prepend=-1, append=np.inf) == 0
    if not (tied := shared[1:] | shared[:-1]).any():
        return merges
    plan = schedule(merges, np.ones(n))
    order, boundary = leaves(merges, plan, "icicle")
    at = np.flatnonzero(tied[boundary])
    after, before = plan.points[boundary[at]].T
    reach = np.nextafter(np.sort(edges[:, 2])[boundary[at]] * ROUNDING, np.inf)
    start = at + 1 - before * (before < after)
    more = boruvka.edges_leaving(boxes, order, start, np.minimum(before, after), reach, MOST_EDGES * n)
    return None if more is None else _in_order(np.concatenate([edges, more]), n, points.metric)


def single_linkage(points: Points) -> Merges | None:
    """The tree of distinct points in R's order, or None where ties are too dense."""
    (n, p), metric = points.values.shape, points.metric
    if n == 1:
        return _in_order(np.empty((0, 3)), n, metric)
    if metric.kind <= EUCLIDEAN and _boxes_pay(n, p):
        return _by_boxes(points)
    edges = prim.tied_edges(
        Points(points.values, Metric(SQUARED)) if metric.kind <= EUCLIDEAN else points, MOST_EDGES * n
    )
    return None if edges is None else _in_order(edges, n, metric)
