"""The matrix's own value for a pair of clusters, without the matrix.

The dissimilarity of two clusters depends only on their points and on the order in which those merged.
Repeating the merges on that small block gives the very bits that the full matrix would hold.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array, aligned, padded
from ..distances import STRIDE, Metric, measure
from ..jit import helper, kernel
from ..pointers import by_reference
from ..pool import every
from ..simd import LANES
from .forest import Forest, Rule, list_members
from .matrix import Matrix, empty_matrix
from .tree import roots
from .updates import WARD, initial, update

PANEL = 128  # the most points on either side of a block


class Replay(NamedTuple):
    points: Array
    metric: Metric
    size: Array  # the frequency of each point
    chain: Array  # the members of each cluster, as linked lists
    head: Array
    # Buffers, of which each thread needs its own:
    members: Array
    mass: Array
    place: Array
    targets: Array
    terms: Array
    block: Array

    @classmethod
    def of(cls, points: Array, metric: Metric, size: Array) -> Replay:
        return cls(points, metric, size, np.full(len(points), -1), np.arange(len(points)), *_buffers(*points.shape))

    def with_own_buffers(self) -> Replay:
        return Replay(*self[:5], *_buffers(*self.points.shape))


def _buffers(n: int, p: int) -> tuple[Array, ...]:
    width = padded(PANEL, STRIDE) + LANES
    members, mass, place = np.empty((2, PANEL), np.int64), np.empty((2, PANEL)), np.empty(n, np.int64)
    return members, mass, place, aligned((p, width)), np.empty(width), aligned((PANEL, width))


@helper
def _replay(replay: Replay, forest: Forest, rule: Rule, rows: Array, columns: Array) -> None:
    """Fill the block for two lists of points in the order of ``forest.left``. The clusters end up in its corner."""
    block, mass, left, method = replay.block, replay.mass, forest.left, rule.method
    for b, point in enumerate(columns):
        replay.place[point], mass[1, b] = b, replay.size[point]
        for d in range(len(replay.targets)):
            replay.targets[d, b] = replay.points[point, d]
    for a, point in enumerate(rows):
        replay.place[point], mass[0, a] = a, replay.size[point]
        measure(
            replay.metric,
            replay.points[point],
            replay.targets,
            0,
            len(columns),
            block[a],
            replay.terms,
        )
        for b in range(len(columns) if method == WARD or rule.copies else 0):
            low, high = min(point, columns[b]), max(point, columns[b])
            block[a, b] = initial(method, rule.copies, block[a, b], replay.size[low], replay.size[high])
    a = b = 0
    while min(left[rows[a]], left[columns[b]]) < len(left):
        stage = min(left[rows[a]], left[columns[b]])
        into, d = replay.place[forest.keep[stage]], forest.height[stage]
        if stage == left[rows[a]]:
            ni, nj = mass[0, into], mass[0, a]
            for k in range(b, len(columns)):
                block[into, k] = update(method, 0.0, block[into, k], block[a, k], d, ni, nj, mass[1, k])
            mass[0, into], a = ni + nj, a + 1
        else:
            ni, nj = mass[1, into], mass[1, b]
            for k in range(a, len(rows)):
                block[k, into] = update(method, 0.0, block[k, into], block[k, b], d, ni, nj, mass[0, k])
            mass[1, into], b = ni + nj, b + 1


@helper
def exact(replay: Replay, forest: Forest, rule: Rule, k: int, j: int) -> float:
    """The dissimilarity of two clusters of at most PANEL points each."""
    rows = replay.members[0, : list_members(replay.chain, replay.head, k, replay.members[0])]
    columns = replay.members[1, : list_members(replay.chain, replay.head, j, replay.members[1])]
    if len(rows) > len(columns):
        rows, columns = columns, rows
    _replay(replay, forest, rule, rows, columns)
    return replay.block[len(rows) - 1, len(columns) - 1]


@kernel
def _panels(count: Array, panel: Array) -> None:
    """Pack consecutive clusters into panels."""
    number = filled = 0
    for slot in range(len(count)):
        if filled + count[slot] > PANEL:
            number, filled = number + 1, 0
        panel[slot], filled = number, filled + count[slot]


@kernel
def _fill(
    replay: Replay,
    forest: Forest,
    rule: Rule,
    matrix: Matrix,
    points: Array,
    bounds: Array,
    firsts: Array,
    top: int,
) -> None:
    rows, height = points[bounds[top] : bounds[top + 1]], firsts[top + 1] - firsts[top]
    for panel in range(top, len(bounds) - 1):
        columns, width = points[bounds[panel] : bounds[panel + 1]], firsts[panel + 1] - firsts[panel]
        _replay(by_reference(replay), by_reference(forest), rule, rows, columns)
        for a in range(height):
            slot, row = firsts[top] + a, replay.block[len(rows) - height + a, len(columns) - width :]
            for b in range(a + 1 if panel == top else 0, width):
                matrix.values[matrix.start[slot] + firsts[panel] + b] = row[b]


def remaining_matrix(replay: Replay, forest: Forest, rule: Rule, stage: int) -> Matrix:
    """The matrix of the clusters that are left after ``stage`` merges."""
    n = len(forest.left)
    names = np.flatnonzero(forest.left == n)
    matrix, panel = empty_matrix(names, n), np.empty(len(names), np.int64)
    _panels(forest.points[names], panel)
    owner = np.arange(n)
    owner[forest.gone[:stage]] = forest.keep[:stage]
    of_point, edges = panel[matrix.slot[roots(owner)]], np.arange(panel[-1] + 2)
    points = np.lexsort((forest.left, of_point))
    bounds, firsts = np.searchsorted(of_point[points], edges), np.searchsorted(panel, edges)
    every(
        lambda top: _fill(replay.with_own_buffers(), forest, rule, matrix, points, bounds, firsts, top),
        range(panel[-1] + 1),
        "distances",
    )
    return matrix
