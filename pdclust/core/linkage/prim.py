"""Prim's algorithm, for any metric, in linear memory. It keeps every edge that ties for a place in the tree."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array, aligned, padded
from ..distances import SQUARED, STRIDE, Metric, Points, as_targets, measure
from ..grid import WIDE, Grid, copy_point
from ..jit import helper, kernel
from ..pointers import by_reference
from ..pool import Progress
from ..simd import LANES, add_pair_squares, bits, lane_min, load, lowest_bit, minimum, splat, store, to_float32, where
from .forest import ROUNDING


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
    state: Array  # points outside, edges recorded, the newest point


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
        ties = bits((d <= old * ROUNDING) & (old <= d * ROUNDING))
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
        groups = bits(load(prim.lows, group) <= least * ROUNDING)
        while groups:
            start, groups = (group + lowest_bit(groups)) * STRIDE, groups & (groups - 1)
            for slot in range(start, start + STRIDE):
                if best[slot] <= least * ROUNDING:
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
        for start in range(0, state[0], STRIDE):
            s0 = s1 = splat(np.int32(0))
            for d in range(half):
                at = start * half + d * WIDE
                s0 = add_pair_squares(s0, load(pairs, at), query[d])
                s1 = add_pair_squares(s1, load(pairs, at + half * WIDE), query[d])
            if bits((to_float32(s0) <= load(reach, start)) | (to_float32(s1) <= load(reach, start + WIDE))):
                _offer(prim, metric, edges, start)
        chosen, last = _choose(prim, edges), state[0] - 1
        state[0], state[2] = last, prim.name[chosen]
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


def tied_edges(points: Points, most: int) -> Array | None:
    """The ends and lengths of the edges of every minimum spanning tree, and some others. None if over ``most``."""
    n, metric = len(points), points.metric
    slots = padded(n, STRIDE * LANES)
    best, parent, reach = aligned((slots,)), aligned((slots,)), aligned((slots,), np.float32)
    best[: n - 1], best[n - 1 :] = np.inf, np.nan
    reach[:], grid = best, Grid.of(points.values[1:], slots)
    prim = _Prim(
        points.values, as_targets(points.values[1:]), np.arange(1, n), best, parent, np.full(slots // STRIDE, np.inf),
        grid, reach, np.zeros(grid.pairs.shape[1] * (metric.kind == SQUARED), np.int32), aligned((STRIDE,)),
        np.empty(STRIDE), np.array([n - 1, 0, 0]),
    )  # fmt: skip
    edges = np.empty((8 * n, 3))
    with Progress("spanning tree", n - 1) as progress:
        while outside := prim.state[0]:
            if prim.state[1] + 3 * outside > len(edges):
                if len(edges) > most:
                    return None
                edges = np.concatenate([edges, np.empty_like(edges)])
            _grow(prim, metric, edges, 1 + (1 << 28) // points.values.size)
            progress.advance(outside - prim.state[0])
    return edges[: prim.state[1]]
