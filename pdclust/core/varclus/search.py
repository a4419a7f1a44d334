"""The search phase: move a variable wherever that raises the total explained variance.

Nearly all trials are skipped. A cluster's first eigenpair and a bound on its second eigenvalue bound both
what it loses with a variable and what it gains by one, through the secular equation (Golub, 1973). And a
trial that failed stays failed until one of its two clusters changes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..jit import helper, kernel
from ..pointers import by_reference
from .lanczos import ROUGH, Solver, leading, load_submatrix

MARGIN = 1e-9
_SLACK = 1e-6  # allows for the error of an eigenvector


class Clusters(NamedTuple):
    centroid: bool
    labels: Array
    vector: Array  # by variable: its entry in its cluster's unit eigenvector
    explained: Array  # by cluster
    second: Array  # by cluster: at least its second eigenvalue
    changed: Array  # by cluster: the clock when its members last changed
    tried: Array  # by variable: the clock when it last found no better cluster
    loss: Array  # by variable: what its cluster explains less without it
    priced: Array  # and the clock when that was found
    clock: Array
    # Buffers:
    members: Array
    sizes: Array
    links: Array  # by cluster: the visited variable's covariances, summed; for principal components, their squares
    along: Array  # by cluster: their product with its eigenvector


@helper
def _explained(solver: Solver, state: Clusters, c: int, j: int, keep: bool) -> float:
    """The leading eigenvalue of cluster c with variable j put in or taken out. ``keep`` stores the eigenvector."""
    m = 0
    for i in range(len(state.labels)):
        state.members[m] = i
        m += (state.labels[i] == c) != (i == j)
    for at in range(m):
        solver.vector[at] = 0.0 if state.members[at] == j else state.vector[state.members[at]]
    load_submatrix(solver, state.members[:m])
    value = leading(solver, m, ROUGH, False)
    for at in range(m if keep else 0):
        state.vector[state.members[at]] = solver.vector[at]
    return value


@helper
def _loss(solver: Solver, state: Clusters, j: int) -> float:
    own = state.labels[j]
    if state.centroid:
        m, total = state.sizes[own], state.explained[own]
        return total - (total * m - 2 * state.links[own] + solver.matrix[j, j]) / (m - 1)
    if state.priced[j] < state.changed[own]:
        state.loss[j] = state.explained[own] - _explained(solver, state, own, j, False)
        state.priced[j] = state.clock[0]
    return state.loss[j]


@helper
def _least_loss(state: Clusters, j: int, variance: float) -> float:
    """A lower bound: at worst, the variable's weight on the other eigenvalues is split between 0 and the second."""
    first, second, share = state.explained[state.labels[j]], state.second[state.labels[j]], state.vector[j] ** 2
    high = min(1 - share, max(variance - share * first, 0.0) / second) if second > 0 else 0.0
    loss = 0.0
    for _ in range(2):  # a decreasing map: its first step overshoots the root, and its second falls short
        if first - loss <= second:
            return share * max(first - second, 0.0) * (1 - _SLACK)
        loss = share / ((1 - share - high) / (first - loss) + high / (first - loss - second) + _SLACK / first)
    return max(loss * (1 - _SLACK) - _SLACK * first * np.sqrt(share), 0.0)


@helper
def _may_gain(state: Clusters, c: int, variance: float, gain: float) -> bool:
    """False only if the visited variable cannot raise cluster c's eigenvalue by more than ``gain``."""
    root, near = state.explained[c] + gain, min(state.along[c] ** 2 + _SLACK * state.links[c], state.links[c])
    room = max(root - state.second[c], gain)
    return not (root - variance > near / gain + (state.links[c] - near) / room)


@kernel
def search(given: Solver, clusters: Clusters, scope: Array, start: int, stop: int) -> int:
    """Visit a run of variables, among the clusters in ``scope``. Returns the number moved."""
    solver, state, moves = by_reference(given), by_reference(clusters), 0
    labels, explained, links, sizes = state.labels, state.explained, state.links, state.sizes
    for j in range(start, stop):
        own, variance, row = labels[j], solver.matrix[j, j], solver.matrix[j]
        if not scope[own] or sizes[own] == 1:
            continue
        for c in range(len(scope)):
            links[c] = state.along[c] = 0
        for i in range(len(labels)):
            links[labels[i]] += row[i] if state.centroid else row[i] * row[i]
            state.along[labels[i]] += row[i] * state.vector[i]
        target, priced, loss = -1, False, 0.0
        best = 0.0 if state.centroid else _least_loss(state, j, variance)
        for c in range(len(scope)):
            if c == own or not scope[c] or state.tried[j] >= max(state.changed[c], state.changed[own]):
                continue
            margin = MARGIN * variance + 1e-13 * (explained[c] + explained[own])
            if not priced and (state.centroid or _may_gain(state, c, variance, best + margin)):
                loss = best = _loss(solver, state, j)
                priced = True
            if state.centroid:
                gain = (explained[c] * sizes[c] + 2 * links[c] + variance) / (sizes[c] + 1) - explained[c]
            elif priced and _may_gain(state, c, variance, max(best, 0.0) + margin):
                gain = _explained(solver, state, c, j, False) - explained[c]
            else:
                continue
            if gain > best + margin:
                best, target = gain, c
        state.tried[j] = state.clock[0]
        if target >= 0:
            if not state.centroid:
                _explained(solver, state, own, j, True)
                _explained(solver, state, target, j, True)
                half, across = (
                    (state.second[target] - variance) / 2,
                    links[target] * (1 + _SLACK) - state.along[target] ** 2,
                )
                state.second[target] += (
                    np.sqrt(half * half + across) - half
                )  # the one that lost a variable keeps its bound
            state.clock[0] += 1
            state.changed[own] = state.changed[target] = state.clock[0]
            explained[own], explained[target] = explained[own] - loss, explained[target] + best
            sizes[own], sizes[target], labels[j], moves = sizes[own] - 1, sizes[target] + 1, target, moves + 1
    return moves
