"""The minimum spanning tree of Euclidean points in few dimensions: Borůvka's rounds over a k-d tree.

One search serves it all: a vector of points looks for others whose labels lie outside their own range.
Distances are squared. Rounding is monotone, so a box is never further than a point inside it.
"""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, padded
from ..jit import helper, inlined, kernel
from ..pool import Progress, each, every, spans
from ..simd import LANES, bits, lane_max, lane_min, load, lowest_bit, maximum, splat, store, where
from .forest import find

_TASK = 2048  # points
_DEEPEST = 64


@kernel
def _enclose(tiles: Array, box: Array, d: int) -> None:
    """Find each node's range of coordinate d."""
    leaves = len(box) // 2
    for leaf in range(len(tiles)):
        values = load(tiles[leaf, d], 0)
        box[leaves + leaf, d, 0], box[leaves + leaf, d, 1] = lane_min(values), lane_max(values)
    for node in range(leaves - 1, 0, -1):
        box[node, d, 0] = min(box[2 * node, d, 0], box[2 * node + 1, d, 0])
        box[node, d, 1] = max(box[2 * node, d, 1], box[2 * node + 1, d, 1])


class Boxes(NamedTuple):
    """A k-d tree in heap order, filled from the left. A point's label is one more coordinate, the last."""

    tiles: Array  # leaves × coordinates × LANES
    box: Array  # nodes × coordinates × (least, most)
    axis: Array  # by node
    name: Array  # by slot

    @classmethod
    def of(cls, points: Array) -> Boxes:
        n, p = points.shape
        leaves = 1 << ((n - 1) // LANES).bit_length()
        columns, name, axis = np.ascontiguousarray(points.T), np.arange(n), np.zeros(leaves, np.int64)
        first = 1
        while first < leaves:
            size = leaves * LANES // first
            for start, stop in ((0, n - n % size), (n - n % size, n)):  # the full nodes of this level, and the last
                if stop - start > size // 2:
                    names = name[start:stop].reshape(-1, min(size, stop - start))
                    sample = columns.take(names[:, :: size // LANES].T, axis=1)
                    widest = np.ptp(sample, axis=1).argmax(axis=0)
                    order = columns.take(names + n * widest[:, None]).argpartition(size // 2)
                    names[:] = names.take(order + size * np.arange(len(names))[:, None])
                    axis[first + start // size :][: len(names)] = widest
            first *= 2
        tree = cls(np.empty((padded(n) // LANES, p + 1, LANES)), np.empty((2 * leaves, p + 1, 2)), axis, name)
        tree.box[..., 0], tree.box[..., 1] = np.inf, -np.inf
        for d in range(p):
            tree.set(d, columns[d, name])
        return tree

    def set(self, d: int, by_slot: Array) -> None:
        """Give coordinate d its values. The last point fills the last leaf."""
        self.tiles[:, d] = np.append(by_slot, by_slot[-1].repeat(-len(by_slot) % LANES)).reshape(-1, LANES)
        _enclose(self.tiles, self.box, d % self.box.shape[1])


class _Queries(NamedTuple):
    """Points to search from. Those of one group pass over the same labels, and share a reach."""

    slot: Array
    group: Array
    least: Array  # by group
    most: Array
    reach: Array


class _Nearest(NamedTuple):
    """By slot: what is known of the points of other components."""

    near: Array
    gap: Array
    floor: Array  # none is nearer than this


_LEAST, _MOST, _REACH, _NEAR = range(-4, 0)  # the rows of a packet, after the coordinates


@helper
def _pack(tiles: Array, asked: _Queries, start: int, stop: int, packet: Array) -> None:
    for lane in range(LANES):
        at = min(start + lane, stop - 1)
        slot, group = asked.slot[at], asked.group[at]
        for d in range(tiles.shape[1] - 1):
            packet[d, lane] = tiles[slot // LANES, d, slot % LANES]
        packet[_LEAST, lane], packet[_MOST, lane] = asked.least[group], asked.most[group]
        packet[_REACH, lane], packet[_NEAR, lane] = asked.reach[group] if start + lane < stop else 0, -1


@inlined
def _wanted(packet: Array, least: float, most: float, d: Any) -> Any:
    outside = (load(packet[_LEAST], 0) > least) | (load(packet[_MOST], 0) < most)
    return outside & (d < load(packet[_REACH], 0))


@inlined
def _may_hold(box: Array, packet: Array) -> bool:
    total, p = splat(0.0), len(box) - 1
    for d in range(p):
        x = load(packet, d * LANES)
        gap = maximum(maximum(box[d, 0] - x, x - box[d, 1]), 0.0)
        total = total + gap * gap
    return bits(_wanted(packet, box[p, 0], box[p, 1], total)) != 0


@kernel
def _search(tree: Boxes, asked: _Queries, start: int, stop: int, known: _Nearest, edges: Array, work: Any) -> int:
    """Find each query's nearest, or, if ``edges`` has room for any, list and count all within reach."""
    (packet, stack), leaves, p, count = work, len(tree.axis), tree.tiles.shape[1] - 1, 0
    for first in range(start, stop, LANES):
        _pack(tree.tiles, asked, first, stop, packet)
        stack[0], depth = 1, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if not _may_hold(tree.box[node], packet):
                continue
            if node < leaves:
                axis = tree.axis[node]
                right = packet[axis, LANES // 2] > tree.box[2 * node, axis, 1]
                stack[depth], stack[depth + 1], depth = 2 * node + 1 - right, 2 * node + right, depth + 2
                continue
            tile, base = tree.tiles[node - leaves], (node - leaves) * LANES
            for j in range(min(LANES, len(tree.name) - base)):
                total = splat(0.0)
                for d in range(p):
                    step = load(packet, d * LANES) - tile[d, j]
                    total = total + step * step
                wanted = _wanted(packet, tile[p, j], tile[p, j], total)
                if len(edges):
                    store(packet[_NEAR], 0, total)
                    hits = bits(wanted)
                    while hits:
                        lane, hits, edge = lowest_bit(hits), hits & (hits - 1), edges[min(count, len(edges) - 1)]
                        edge[0], edge[1], edge[2] = asked.slot[first + lane], base + j, packet[_NEAR, lane]
                        count += 1
                else:
                    store(packet[_REACH], 0, where(wanted, total, load(packet[_REACH], 0)))
                    store(packet[_NEAR], 0, where(wanted, base + j, load(packet[_NEAR], 0)))
        for lane in range(0 if len(edges) else min(LANES, stop - first)):
            slot, group, gap = asked.slot[first + lane], asked.group[first + lane], packet[_REACH, lane]
            known.floor[slot] = max(known.floor[slot], gap)
            if packet[_NEAR, lane] >= 0:
                known.near[slot], known.gap[slot] = packet[_NEAR, lane], gap
                if gap < asked.reach[group]:  # a write lost to another thread only leaves the bound looser
                    asked.reach[group] = gap
    return count


def _search_span(tree: Boxes, asked: _Queries, known: _Nearest, edges: Array, span: slice) -> int:
    work = np.empty((tree.tiles.shape[1] + 3, LANES)), np.empty(_DEEPEST, np.int64)
    return _search(tree, asked, span.start, span.stop, known, edges, work)


@kernel
def _shortest(known: _Nearest, component: Array, reach: Array) -> None:
    """The shortest known edge out of each component."""
    for slot in range(len(component)):
        reach[slot] = np.inf
    for slot, own in enumerate(component):
        if component[known.near[slot]] == own:
            known.gap[slot] = np.inf
        reach[own] = min(reach[own], known.gap[slot])


@kernel
def _link(known: _Nearest, component: Array, reach: Array, root: Array, edges: Array, count: int) -> int:
    """Join each component along one shortest edge. Of a cycle of equal edges, the last is left out."""
    for slot, own in enumerate(component):
        if known.gap[slot] == reach[own]:
            a, b, reach[own] = find(root, own), find(root, component[known.near[slot]]), np.nan
            if a != b:
                edges[count, 0], edges[count, 1], edges[count, 2] = slot, known.near[slot], known.gap[slot]
                root[max(a, b)], count = min(a, b), count + 1
    for slot, own in enumerate(component):
        component[slot] = find(root, own)
    return count


def _named(tree: Boxes, edges: Array) -> Array:
    edges[:, :2] = tree.name[edges[:, :2].astype(np.int64)]
    return edges


def spanning_edges(tree: Boxes) -> Array:
    """The two ends and the squared length of each edge of one minimum spanning tree."""
    n, count = len(tree.name), 0
    component, root, reach, edges = np.arange(n), np.arange(n), np.empty(n), np.empty((n - 1, 3))
    known, labels = _Nearest(np.arange(n), np.empty(n), np.zeros(n)), np.arange(float(n))
    with Progress("spanning tree", np.log(n)) as progress:
        while count < n - 1:
            tree.set(-1, component)
            _shortest(known, component, reach)
            slots = np.flatnonzero(known.floor < reach[component])
            asked = _Queries(slots, component[slots], labels, labels, reach)
            every(partial(_search_span, tree, asked, known, edges[:0]), spans(len(slots), _TASK))
            _shortest(known, component, reach)
            count = _link(known, component, reach, root, edges, count)
            progress.advance(np.log(n / (n - count)) - progress.done)
    return _named(tree, edges)


def edges_leaving(tree: Boxes, order: Array, start: Array, size: Array, reach: Array, most: int) -> Array | None:
    """Every edge shorter than its ``reach`` out of each run of ``order``, or None if there are over ``most``."""
    slot, group = np.empty_like(order), np.repeat(np.arange(len(size)), size)
    slot[tree.name] = np.arange(len(order))
    slot, position = slot[order], np.empty(len(order))
    position[slot] = np.arange(len(order))
    tree.set(-1, position)
    slot = slot[np.arange(len(group)) + (start + size - np.cumsum(size))[group]]
    nearby = np.argsort(slot)
    asked = _Queries(slot[nearby], group[nearby], start * 1.0, start + size - 1.0, reach)
    nothing = _Nearest(order[:0], reach[:0], reach[:0])

    def task(span: slice) -> Array | None:
        edges = np.empty((4 * _TASK, 3))
        while len(edges) < (count := _search_span(tree, asked, nothing, edges, span)) <= most:
            edges = np.empty((count, 3))
        return edges[:count].copy() if count <= most else None

    found = []
    for edges in each(task, spans(len(slot), _TASK), "ties"):
        if edges is None or (most := most - len(edges)) < 0:
            return None
        found.append(edges)
    return _named(tree, np.concatenate(found))
