"""DIANA (Kaufman and Rousseeuw, 1990): split each cluster by growing a splinter group."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..jit import helper, kernel
from ..pool import Progress
from .forest import TIE, Merges
from .tree import from_banner

_MOST_RIVALS = 64  # bounds the work on data where everything ties


class _Splits(NamedTuple):
    order: Array  # the points; each cluster is a run, in ascending order
    total: Array  # by point: the sum of distances to its side
    scale: Array  # that sum when it was last added up afresh, which bounds its rounding
    other: Array  # the sum of distances to the splinter group
    moved: Array
    gain: Array
    buffer: Array
    runs: Array  # the start and end of each run to split, in the order found
    cuts: Array  # where each was split
    widest: Array  # the greatest distance across that split
    tied: Array
    state: Array  # runs split, and runs found


@helper
def _add_up(distances: Array, splits: _Splits, members: Array, k: int) -> None:
    """Both sums of point k, added in order. Running sums would let their history decide ties."""
    total = other = 0.0
    for j in members:
        if splits.moved[j]:
            other += distances[k, j]
        else:
            total += distances[k, j]
    splits.total[k], splits.other[k], splits.scale[k] = total, other, total + other


@helper
def _gain(splits: _Splits, k: int, rest: int, splinter: int) -> float:
    return splits.total[k] / (rest - 1) - splits.other[k] / splinter if splinter else splits.total[k]


@helper
def _next_to_move(distances: Array, splits: _Splits, members: Array, splinter: int, run: int) -> int:
    rest, best, slack = len(members) - splinter, -np.inf, 0.0
    for k in members:
        splits.gain[k] = -np.inf if splits.moved[k] else _gain(splits, k, rest, splinter)
        best, slack = max(best, splits.gain[k]), max(slack, splits.scale[k])
    slack *= TIE / (rest - 1 if splinter else 1)
    chosen, most, rivals = -1, 0.0 if splinter else -1.0, 0
    for k in members:
        if splits.gain[k] >= max(best, 0.0) - slack and rivals < _MOST_RIVALS:
            if chosen >= 0 and distances[chosen, k] == 0 and splits.gain[k] == splits.gain[chosen]:
                continue  # a copy of the leader
            _add_up(distances, splits, members, k)
            rivals += 1
            gain = _gain(splits, k, rest, splinter)
            if gain > most:
                chosen, most = k, gain
    splits.tied[run] |= rivals > 1 and len(members) > 2
    return chosen


@kernel
def _split(distances: Array, splits: _Splits, budget: int) -> None:
    state, moved = splits.state, splits.moved
    while state[0] < state[1] and budget > 0:
        run, splinter = state[0], 0
        start, stop = splits.runs[run, 0], splits.runs[run, 1]
        members = splits.order[start:stop]
        for k in members:
            moved[k], splits.other[k] = False, 0
        for k in members:
            if splits.total[k] < 1e-3 * splits.scale[k]:
                _add_up(distances, splits, members, k)
        while splinter < len(members) - 1:
            k = _next_to_move(distances, splits, members, splinter, run)
            if k < 0:
                break
            moved[k], splinter = True, splinter + 1
            for j in members:
                splits.total[j] -= distances[k, j]
                splits.other[j] += distances[k, j]
        count = 0
        for side in (moved[members[0]], not moved[members[0]]):
            splits.cuts[run] = start + count
            for k in members:
                if moved[k] == side:
                    splits.buffer[count], count = k, count + 1
        for at in range(len(members)):
            k = members[at] = splits.buffer[at]
            if moved[k]:
                splits.total[k] = splits.other[k]
        cut = splits.cuts[run]
        for k in splits.order[start:cut]:
            for j in splits.order[cut:stop]:
                splits.widest[run] = max(splits.widest[run], distances[k, j])
        for low, high in ((start, cut), (cut, stop)):
            if high - low > 1:
                splits.runs[state[1], 0], splits.runs[state[1], 1], splits.runs[state[1], 2] = low, high, run
                state[1] += 1
        state[0], budget = run + 1, budget - len(members) * splinter


@kernel
def _diameters(parent: Array, widest: Array) -> None:
    for run in range(len(widest) - 1, 0, -1):
        widest[parent[run]] = max(widest[parent[run]], widest[run])


def diana(distances: Array) -> Merges:
    """The tree from a square matrix, as merges from the lowest split up. A split's height is its cluster's diameter."""
    n = len(distances)
    total, runs = distances.sum(axis=1), np.zeros((n - 1, 3), np.int64)
    runs[0, 1] = n
    splits = _Splits(
        np.arange(n), total, total.copy(), np.zeros(n), np.zeros(n, bool), np.empty(n), np.empty(n, np.int64), runs,
        np.empty(n - 1, np.int64), np.zeros(n - 1), np.zeros(n - 1, bool), np.array([0, 1]),
    )  # fmt: skip
    with Progress("splitting", n - 1) as progress:
        while (done := splits.state[0]) < n - 1:
            _split(distances, splits, 1 << 24)
            progress.advance(splits.state[0] - done)
    _diameters(runs[:, 2].copy(), splits.widest)
    by_cut = np.argsort(splits.cuts)
    return from_banner(splits.order, splits.widest[by_cut], splits.tied[by_cut])
