"""What can be read off a finished tree: its schedule, cuts, leaf orders and sums of squares."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..distances import TILE_ROWS, Space
from ..jit import kernel
from ..pool import each, spans
from .forest import TIE, Merges


class Schedule(NamedTuple):
    """By stage. Stages count from 1 here, and 0 is a single point or, for ``next``, the root."""

    formed: Array  # stages × 2: the stage that formed each side
    points: Array  # stages × 2: the points on each side
    size: Array  # stages × 2: their frequencies
    next: Array
    holds_first: Array  # the cluster contains the first merge


@kernel
def _schedule(first: Array, second: Array, latest: Array, count: Array, size: Array, out: Schedule) -> None:
    for stage in range(len(first)):
        out.holds_first[stage] = stage == 0
        for side in range(2):
            k = second[stage] if side else first[stage]
            out.formed[stage, side], out.points[stage, side], out.size[stage, side] = (
                latest[k],
                count[k],
                size[k],
            )
            if latest[k]:
                out.next[latest[k] - 1] = stage + 1
                out.holds_first[stage] |= out.holds_first[latest[k] - 1]
        latest[first[stage]] = stage + 1
        count[first[stage]] += count[second[stage]]
        size[first[stage]] += size[second[stage]]


def schedule(merges: Merges, size: Array) -> Schedule:
    m = len(merges.first)
    formed, count = np.empty((2, m, 2), np.int64)
    out = Schedule(formed, count, np.empty((m, 2)), np.zeros(m, np.int64), np.empty(m, bool))
    _schedule(merges.first, merges.second, np.zeros(m + 1, np.int64), np.ones(m + 1, np.int64), size.copy(), out)
    return out


def cut(merges: Merges, k: int) -> Array:
    """The cluster of each point, from 0 in order of first point, when k clusters remain."""
    n = len(merges.first) + 1
    owner = np.arange(n)
    owner[merges.second[: n - k]] = merges.first[: n - k]
    names = owner == np.arange(n)
    return (np.cumsum(names, dtype=np.int32) - 1)[roots(owner)]


def roots(owner: Array) -> Array:
    """Follow each pointer to its end, by doubling."""
    while not np.array_equal(owner, higher := owner[owner]):
        owner = higher
    return owner


def sides(plan: Schedule, order: str) -> Array:
    """For each stage, whether the second cluster is drawn before the first."""
    a, b = plan.formed.T
    if order == "icicle":
        return np.ones(len(a), bool)
    if order == "r":  # a single point before a cluster, and an earlier cluster before a later one
        return b < a
    holds = np.append(False, plan.holds_first)[plan.formed]
    return holds[:, 1] | (~holds[:, 0] & (b > 0) & ((a == 0) | (b < a)))


@kernel
def _lay_out(first: Array, second: Array, count: Array, swap: Array, position: Array, boundary: Array) -> None:
    for stage in range(len(first) - 1, -1, -1):
        start, before = position[first[stage]], count[stage, 1 if swap[stage] else 0]
        position[first[stage] if swap[stage] else second[stage]] = start + before
        position[second[stage] if swap[stage] else first[stage]] = start
        boundary[start + before - 1] = stage


def leaves(merges: Merges, plan: Schedule, order: str) -> tuple[Array, Array]:
    """The points from left to right, and the stage (from 0) that joins each with the next."""
    n = len(merges.first) + 1
    position, boundary, points = np.zeros(n, np.int64), np.empty(n - 1, np.int64), np.empty(n, np.int64)
    _lay_out(merges.first, merges.second, plan.points, sides(plan, order), position, boundary)
    points[position] = np.arange(n)
    return points, boundary


@kernel
def _join_runs(name: Array, boundaries: Array, far: Array, first: Array, second: Array) -> None:
    for stage, at in enumerate(boundaries):
        low, high = far[at], far[at + 1]
        first[stage], second[stage] = min(name[low], name[high]), max(name[low], name[high])
        far[low], far[high], name[low], name[high] = high, low, first[stage], first[stage]


def from_banner(order: Array, height: Array, tied: Array) -> Merges:
    """The tree in which neighbours in ``order`` join at ``height``. Of equals the last goes first, as in R."""
    boundaries = len(height) - 1 - np.argsort(height[::-1], kind="stable")
    first, second = np.empty((2, len(height)), np.int64)
    _join_runs(order.copy(), boundaries, np.arange(len(order)), first, second)
    height = height[boundaries]
    return Merges(first, second, height, tied[boundaries] | np.append(height[1:] <= height[:-1] * (1 + TIE), False))


@kernel
def centroid_increments(first: Array, second: Array, size: Array, points: Array, out: Array) -> None:
    """What each merge adds to the within-cluster sum of squares. The points are overwritten."""
    for stage in range(len(first)):
        a, b, total = points[first[stage]], points[second[stage]], 0.0
        share = size[stage, 1] / (size[stage, 0] + size[stage, 1])
        for d in range(len(a)):
            total += (b[d] - a[d]) ** 2
            a[d] += share * (b[d] - a[d])
        out[stage] = total * size[stage, 0] * share


@kernel
def _cross(
    tile: Array, top: int, first: int, count: int, boundary: Array, size: Array, stages: Array, out: Array
) -> None:
    for i in range(len(tile)):
        stage, plain, squares = stages[i], 0.0, 0.0
        for j in range(max(first, top + i + 1), first + count):
            if boundary[j - 1] > stage:
                out[stage, 0] += size[top + i] * plain
                out[stage, 1] += size[top + i] * squares
                stage, plain, squares = boundary[j - 1], 0.0, 0.0
            d = tile[i, j - first]
            plain, squares = plain + size[j] * d, squares + size[j] * d * d
        out[stage, 0] += size[top + i] * plain
        out[stage, 1] += size[top + i] * squares
        stages[i] = stage


def cross_sums(space: Space, merges: Merges, plan: Schedule, size: Array) -> Array:
    """For each stage, the sums of the distances between its two sides, and of their squares."""
    order, boundary = leaves(merges, plan, "icicle")
    n, targets, size = len(order), space.targets(order), size[order]

    def task(span: slice) -> Array:
        out, stages = np.zeros((n - 1, 2)), np.zeros(span.stop - span.start, np.int64)
        for first, count, tile in space.tiles(space.queries(order[span]), targets, span.start, n):
            _cross(tile, span.start, first, count, boundary, size, stages, out)
        return out

    return sum(each(task, spans(n, TILE_ROWS), "distances"), np.zeros((n - 1, 2))).T


@kernel
def accumulate_up(formed: Array, values: Array) -> None:
    """Add to each stage's value those of all the stages below it."""
    for stage in range(len(values)):
        for side in range(2):
            if formed[stage, side]:
                values[stage] += values[formed[stage, side] - 1]


def of_sides(plan: Schedule, values: Array) -> Array:
    """For each stage, the sum of a by-stage figure over its two sides; a single point has 0."""
    return np.append(0.0, values)[plan.formed].sum(axis=1)
