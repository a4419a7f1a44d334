"""Assigning rows to their nearest centres, skipping the rows that provably stay (after Hamerly, 2010).

A row keeps one bound: by how much its second-nearest centre was farther than its nearest. It needs
another look only when its own centre and the fastest other have together moved that far.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .. import grid
from ..arrays import Array, aligned, padded
from ..distances import SQUARED, Metric, measure
from ..jit import helper, kernel
from ..pool import every, spans
from ..simd import LANES, load, maximum, minimum, splat, sqrt, store, where
from ..table import Table, View, gather
from .screening import Screen, renew

STRIP = 1024  # rows read at a time: long enough for the memory to stream
SCREENED = 50_000  # from this many rows, a rounded copy screens them
_COASTED = 300  # iterations in one kernel call: few enough for Ctrl-C
_PIECE = 128  # rows measured at a time: short enough to stay in the first cache


def squared_metric(gaps: bool) -> Metric:
    return Metric(SQUARED, gaps=gaps)


def work_spans(table: Table, k: int) -> list[slice]:
    """Tasks large enough to be worth a thread, and short enough for Ctrl-C."""
    work = max(1, k * table.p)
    size = min(max(table.n // 8 + 1, (1 << 21) // work), (1 << 30) // work + 1)
    return spans(table.n, padded(size, STRIP)) or [slice(0, 0)]


def strip_buffer(p: int) -> Array:
    """Room for a strip of rows, then for its distances, terms, best, second best and cluster."""
    return aligned((p + 5, STRIP + LANES))


@helper
def _nearest_two(metric: Metric, centres: Array, buffer: Array, count: int) -> None:
    p = centres.shape[1]
    distances, best, second, cluster = buffer[p], buffer[p + 2], buffer[p + 3], buffer[p + 4]
    for at in range(0, count, LANES):
        store(best, at, splat(np.inf))
        store(second, at, splat(np.inf))
        store(cluster, at, splat(-1.0))
    for start in range(0, count, _PIECE):
        piece = min(_PIECE, count - start)
        for c in range(len(centres)):
            measure(metric, centres[c], buffer, start, piece, distances, buffer[p + 1])
            for at in range(start, start + piece, LANES):
                d, least = load(distances, at - start), load(best, at)
                store(second, at, minimum(load(second, at), maximum(least, d)))
                store(cluster, at, where(d < least, c, load(cluster, at)))
                store(best, at, minimum(least, d))


@kernel
def _nearest(
    view: View, rows: Array, metric: Metric, centres: Array, buffer: Array, labels: Array, squares: Array
) -> None:
    p = centres.shape[1]
    for start in range(0, len(rows), STRIP):
        strip = rows[start : start + STRIP]
        gather(view, strip, buffer)
        _nearest_two(metric, centres, buffer, len(strip))
        for i in range(len(strip)):
            labels[start + i], squares[start + i] = buffer[p + 4, i], buffer[p + 2, i]


def nearest(table: Table, centres: Array, metric: Metric) -> tuple[Array, Array]:
    """Each row's nearest centre, the first of equals, and its distance. A row without a distance gets -1."""
    labels, distances, centres = np.empty(table.n, np.int32), np.empty(table.n), np.array(centres, order="C")

    def task(span: slice) -> None:
        _nearest(
            table.view,
            table.rows[span],
            metric,
            centres,
            strip_buffer(table.p),
            labels[span],
            distances[span],
        )

    every(task, work_spans(table, len(centres)), "assigning")
    return labels, distances


@helper
def _count_in(sums: Array, buffer: Array, i: int, weight: float, sign: float, gaps: bool) -> None:
    """The first row holds the sums and then the count; the second, the weight that each lacks and then all of it."""
    p = sums.shape[1] - 1
    sums[0, p], sums[1, p] = sums[0, p] + sign, sums[1, p] + sign * weight
    for d in range(p):
        x = buffer[d, i]
        if not gaps or x == x:
            sums[0, d] += sign * weight * x
        else:
            sums[1, d] += sign * weight


@helper
def _reassign(
    view: View, rows: Array, weight: Array, metric: Metric, centres: Array, moved: Array,
    labels: Array, slack: Array, buffer: Array, active: Array, sums: Array,
) -> None:  # fmt: skip
    p, i = centres.shape[1], 0
    while i < len(rows):
        count = 0
        while count < STRIP and i < len(rows):
            active[0, count], active[1, count] = i, rows[i]
            count, i = count + (slack[i] <= moved[labels[i]]), i + 1
        gather(view, active[1, :count], buffer)
        _nearest_two(metric, centres, buffer, count)
        for at in range(0, count, LANES):
            store(buffer[p], at, sqrt(load(buffer[p + 3], at)) * (1 - 1e-9) - sqrt(load(buffer[p + 2], at)))
        for at in range(count):
            row, c = active[0, at], int(buffer[p + 4, at])
            if not metric.gaps:  # with gaps the triangle inequality fails, and every row is always measured
                slack[row] = buffer[p, at] + moved[c] * (1 - 1e-12)
            if c != labels[row]:
                w = weight[row] if len(weight) else 1.0
                if labels[row] < len(centres):
                    _count_in(sums[labels[row]], buffer, at, w, -1.0, metric.gaps)
                _count_in(sums[c], buffer, at, w, 1.0, metric.gaps)
                labels[row] = c


@helper
def _distance(a: Array, b: Array) -> float:
    total = 0.0
    for d in range(len(a)):
        total += (a[d] - b[d]) ** 2
    return np.sqrt(total)


@kernel
def _add_moves(old: Array, new: Array, moved: Array) -> None:
    """Add to each cluster's count its own move and the largest of the others."""
    largest = second = 0.0
    for c in range(len(old)):
        move = _distance(old[c], new[c])
        largest, second = max(largest, move), max(second, min(largest, move))
    for c in range(len(old)):
        move = _distance(old[c], new[c])
        moved[c] += move + (second if move == largest else largest)


@kernel
def _follow(
    view: View, rows: Array, weight: Array, metric: Metric, path: Array, moved: Array,
    labels: Array, slack: Array, buffer: Array, active: Array, sums: Array,
) -> int:  # fmt: skip
    """Assign the rows to each set of centres in ``path`` and make their means the next. Returns the last one used."""
    (k, p), at = path.shape[1:], 0
    while True:
        _reassign(view, rows, weight, metric, path[at], moved, labels, slack, buffer, active, sums)
        moves = False
        for c in range(k):
            if at + 1 == len(path) or sums[c, 0, p] == 0 or sums[c, 1, p] <= 0:
                return at
            for d in range(p):
                path[at + 1, c, d] = sums[c, 0, d] / sums[c, 1, p]
                moves |= path[at + 1, c, d] != path[at, c, d]
        if not moves:
            return at
        _add_moves(path[at], path[at + 1], moved)
        at += 1


class Sums(NamedTuple):
    """By cluster: weighted sums and weights of each variable, and the number of rows."""

    total: Array
    weight: Array
    rows: Array

    def merge(self, other: Sums) -> Sums:
        return Sums(*(a + b for a, b in zip(self, other)))


class Assignment:
    """The clusters of a table's rows, kept up to date as the centres move."""

    def __init__(self, table: Table, weight: Array, k: int, gaps: bool) -> None:
        self.table, self.metric, self.centres = table, squared_metric(gaps), np.empty(0)
        self.labels, self.moved = np.full(table.n, k, np.int32), np.zeros(k + 1)  # k stands for "none yet"
        self.slack, parts = np.full(table.n, -np.inf), work_spans(table, k)
        self.weight, self.sums = weight, np.zeros((len(parts), k, 2, table.p + 1))
        self.tasks, self.passes = list(zip(parts, self.sums)), 0
        self.screen: Screen | None = None
        self.rounded: Array | None = None
        self.spare: list[tuple[Array, Array]] = []

    def _along(self, path: Array, span: slice, sums: Array) -> int:
        """Run :func:`_follow` on one task's rows, in borrowed buffers."""
        table, bounds = self.table, (self.moved, self.labels[span], self.slack[span])
        try:
            buffers = self.spare.pop()
        except IndexError:
            buffers = strip_buffer(table.p), np.empty((2, STRIP), np.int64)
        last = _follow(table.view, table.rows[span], self.weight[span], self.metric, path, *bounds, *buffers, sums)
        self.spare.append(buffers)
        return last

    def coast(self, initial: Array, most: int) -> Array:
        """The centres from the start through Lloyd's first moves, while each moves some and empties none.

        On a table of one task this runs in one kernel, which saves the interpreter's time and frees its lock.
        """
        if len(self.tasks) > 1 or self.metric.gaps:
            return initial[None]
        path = np.empty((1 + min(most, _COASTED, (1 << 20) // initial.size), *initial.shape))
        path[0] = initial
        last = self._along(path, *self.tasks[0])
        self.centres, self.passes = path[last], last + 1
        return path[: last + 1]

    def _task(self, task: tuple[slice, Array]) -> None:
        span, sums = task
        if self.screen is not None and self.rounded is not None:
            bounds = self.moved, self.labels[span], self.slack[span]
            tiles, room = self.screen.pairs[span.start // grid.WIDE :], np.empty(grid.WIDE, np.float32)
            renew(tiles, self.rounded, 1 / self.screen.scale, grid.margin(self.table.p), *bounds, room)
        self._along(self.centres[None], span, sums)

    def to(self, centres: Array) -> Sums:
        """Assign every row to its nearest centre."""
        if self.passes:
            _add_moves(self.centres, centres, self.moved)
        if self.passes == 1 and self.table.p > 4 and self.table.n >= SCREENED and not self.metric.gaps:
            self.screen = Screen.of(self.table)  # one pass alone would not repay it
        self.centres, self.passes = centres.copy(), self.passes + 1
        self.rounded = self.screen and self.screen.rounded(centres)
        every(self._task, self.tasks, "assigning")
        sums = np.add.reduce(self.sums)
        return Sums(sums[:, 0, :-1], sums[:, 1, -1:] - sums[:, 1, :-1], sums[:, 0, -1])
