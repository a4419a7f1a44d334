"""The algorithms that move one row at a time: Hartigan and Wong's (AS 136, 1979) and MacQueen's (1967)."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..distances import SQUARED, Metric, accumulate, as_targets
from ..jit import helper, kernel
from ..moments import Weights
from ..pointers import by_reference
from ..pool import spans
from ..table import Table
from .lloyd import Run, Stopping, TablePasses, assign_all, iterate

QUICK_SWEEPS = 50  # a quick-transfer stage that takes longer is cut short, as in R
_IDLE, _QUICK_IDLE, _STEP = range(3)
_PLAIN = Metric(SQUARED)


class _State(NamedTuple):
    points: Array
    weight: Array
    centres: Array  # p × k, padded
    mass: Array
    rows: Array
    own: Array
    other: Array  # the cluster that each row would best move to
    changed: Array  # by cluster: the step of its last change
    live: Array  # by cluster: the step until which it counts as changed in the optimal-transfer stage
    steps: Array  # since the last transfer, the same within the quick stage, and all of that stage's
    squares: Array


@helper
def _square(state: _State, i: int, c: int) -> float:
    total = 0.0
    for d in range(state.points.shape[1]):
        total += (state.points[i, d] - state.centres[d, c]) ** 2
    return total


@helper
def _all_squares(state: _State, i: int, centres: Array) -> None:
    accumulate(_PLAIN, state.points[i], centres, 0, len(state.mass), state.squares, state.squares)


@helper
def _transfer(state: _State, i: int, target: int, running_mean: bool) -> None:
    """The two algorithms update a mean by different formulas, whose rounding decides ties."""
    source, w, centres = state.own[i], state.weight[i], state.centres
    left, joined = state.mass[source] - w, state.mass[target] + w
    for d in range(len(centres)):
        x = state.points[i, d]
        if running_mean:
            centres[d, source] += w * (centres[d, source] - x) / left
            centres[d, target] += w * (x - centres[d, target]) / joined
        else:
            centres[d, source] = (centres[d, source] * state.mass[source] - w * x) / left
            centres[d, target] = (centres[d, target] * state.mass[target] + w * x) / joined
    state.mass[source], state.mass[target] = left, joined
    state.rows[source] -= 1
    state.rows[target] += 1
    state.own[i], state.other[i], state.steps[_IDLE] = target, source, 0


@helper
def _leaving(state: _State, i: int, square: float) -> float:
    """What the sum of squares falls by, for each unit of weight, if row i leaves its cluster."""
    mass = state.mass[state.own[i]]
    return square * (mass / (mass - state.weight[i]))


@helper
def _joining(state: _State, i: int, c: int) -> float:
    """The factor on a squared distance that gives the rise if row i joins cluster c."""
    return state.mass[c] / (state.mass[c] + state.weight[i])


@kernel
def _begin(given: _State, seeds: Array) -> None:
    """Find each row's second-nearest seed, and add up the means in row order."""
    state = by_reference(given)
    for i in range(len(state.own)):
        _all_squares(state, i, seeds)
        own = state.own[i]
        state.squares[own], state.other[i] = np.inf, own
        for c in range(len(state.mass)):
            if state.squares[c] < state.squares[state.other[i]]:
                state.other[i] = c
        state.mass[own] += state.weight[i]
        state.rows[own] += 1
        for d in range(len(seeds)):
            state.centres[d, own] += state.weight[i] * state.points[i, d]


@kernel
def _optimal_transfers(given: _State, start: int, stop: int) -> None:
    state, n = by_reference(given), len(given.own)
    for i in range(start, stop):
        if state.steps[_IDLE] == n:
            return
        state.steps[_IDLE] += 1
        own, step = state.own[i], i + 1
        if state.rows[own] == 1:
            continue
        _all_squares(state, i, state.centres)
        best = first = state.other[i]
        least = state.squares[best] * _joining(state, i, best)
        for c in range(len(state.mass)):
            if c != own and c != first and (step < state.live[own] or step < state.live[c]):
                factor = _joining(state, i, c)
                if state.squares[c] < least / factor:
                    best, least = c, state.squares[c] * factor
        state.other[i] = best
        if least < _leaving(state, i, state.squares[own]):
            state.live[own] = state.live[best] = n + step
            state.changed[own] = state.changed[best] = step
            _transfer(state, i, best, False)


@kernel
def _quick_transfers(given: _State, start: int, stop: int) -> None:
    state, n = by_reference(given), len(given.own)
    for i in range(start, stop):
        if state.steps[_QUICK_IDLE] == n or state.steps[_STEP] + 1 >= QUICK_SWEEPS * n:
            return
        state.steps[_QUICK_IDLE] += 1
        state.steps[_STEP] += 1
        own, other, step = state.own[i], state.other[i], state.steps[_STEP]
        if state.rows[own] == 1 or (step >= state.changed[own] and step >= state.changed[other]):
            continue
        if _square(state, i, other) < _leaving(state, i, _square(state, i, own)) / _joining(state, i, other):
            state.changed[own] = state.changed[other] = step + n
            state.live[own] = state.live[other] = n + 1
            state.steps[_QUICK_IDLE] = 0
            _transfer(state, i, other, False)


@kernel
def _nearest_transfers(given: _State, start: int, stop: int) -> None:
    state = by_reference(given)
    for i in range(start, stop):
        _all_squares(state, i, state.centres)
        best = 0
        for c in range(1, len(state.mass)):
            if state.squares[c] < state.squares[best]:
                best = c
        state.steps[_IDLE] += 1
        if best != state.own[i] and state.rows[state.own[i]] > 1:
            _transfer(state, i, best, True)


def transfer(algorithm: str, table: Table, weights: Weights, initial: Array, stopping: Stopping, as_r: bool) -> Run:
    """Run either algorithm. ``as_r`` ends the run when a quick-transfer stage is cut short."""
    (k, p), n = initial.shape, table.n
    passes = TablePasses(table, weights, k, gaps=False)
    seeds = as_targets(assign_all(passes, initial)[0])
    state = _State(
        table.matrix(), weights.dense(n).weight, as_targets(np.zeros((k, p))), np.zeros(k), np.zeros(k, np.int64),
        passes.labels, np.empty(n, np.int32), np.full(k, -1), np.full(k, n + 1), np.zeros(3, np.int64),
        np.empty(seeds.shape[1]),
    )  # fmt: skip
    _begin(state, seeds)
    state.centres[:, :k] /= state.mass
    parts, stalled = spans(n, max(1, (1 << 29) // (max(k, 32) * p))), False

    def macqueen() -> bool:
        state.steps[_IDLE] = 0
        for span in parts:
            _nearest_transfers(state, span.start, span.stop)
        return state.steps[_IDLE] == n

    def hartigan_wong() -> bool:
        nonlocal stalled
        for span in parts:
            _optimal_transfers(state, span.start, span.stop)
        if state.steps[_IDLE] == n:
            return True
        state.live[:], state.steps[1:] = state.live - n, 0
        while state.steps[_QUICK_IDLE] < n and state.steps[_STEP] + 1 < QUICK_SWEEPS * n:
            for span in parts:
                _quick_transfers(state, span.start, span.stop)
        state.changed[:] = 0
        settled = state.steps[_QUICK_IDLE] == n
        stalled = as_r and not settled
        return stalled or (k == 2 and settled)  # with two clusters the quick stage has tried every move

    def step(_: Array) -> tuple[Array, bool]:
        done = macqueen() if algorithm == "macqueen" else hartigan_wong()
        return state.centres[:, :k].T.copy(), done

    changes, converged = iterate(step, initial, stopping)
    centres = state.centres[:, :k].T.copy()
    squares = None
    if as_r and algorithm == "macqueen":  # its running means differ by rounding between starts that end alike
        terms = (state.points - centres[state.own]) ** 2 * state.weight[:, None]
        squares = math.fsum(np.bincount(state.own.repeat(p), terms.ravel()))
    return Run(initial, centres, centres, changes, converged and not stalled, state.own, squares)
