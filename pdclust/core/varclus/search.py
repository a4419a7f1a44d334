"""The search phase: move a variable wherever that raises the total explained variance.

Two facts skip nearly all trials. A variable with covariances r can raise a cluster's eigenvalue λ at most
to the larger root of [[λ, |r|], [|r|, its variance]]. And a trial that failed stays failed until one of
its two clusters changes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..jit import helper, kernel
from ..pointers import by_reference
from .lanczos import ROUGH, Solver, leading, load_submatrix

MARGIN = 1e-9


class Clusters(NamedTuple):
    centroid: bool
    labels: Array
    vector: Array  # by variable: its entry in its cluster's unit eigenvector
    explained: Array  # by cluster
    changed: Array  # by cluster: the clock when its members last changed
    tried: Array  # by variable: the clock when it last found no better cluster
    loss: Array  # by variable: what its cluster explains less without it
    priced: Array  # and the clock when that was found
    clock: Array
    # Buffers:
    members: Array
    sizes: Array
    links: Array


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
    value = leading(solver, m, ROUGH, np.bool_(False))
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
        state.loss[j] = state.explained[own] - _explained(solver, state, own, j, np.bool_(False))
        state.priced[j] = state.clock[0]
    return state.loss[j]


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
            links[c] = 0
        for i in range(len(labels)):
            links[labels[i]] += row[i] if state.centroid else row[i] * row[i]
        loss = best = _loss(solver, state, j)
        target = -1
        for c in range(len(scope)):
            if c == own or not scope[c] or state.tried[j] >= max(state.changed[c], state.changed[own]):
                continue
            enough = best + MARGIN * variance + 1e-13 * (explained[c] + explained[own])
            if state.centroid:
                gain = (explained[c] * sizes[c] + 2 * links[c] + variance) / (sizes[c] + 1) - explained[c]
            else:
                half = (explained[c] - variance) / 2
                gain = np.sqrt(half * half + links[c]) - half
                if gain > enough:
                    gain = _explained(solver, state, c, j, np.bool_(False)) - explained[c]
            if gain > enough:
                best, target = gain, c
        state.tried[j] = state.clock[0]
        if target >= 0:
            if not state.centroid:
                _explained(solver, state, own, j, np.bool_(True))
                _explained(solver, state, target, j, np.bool_(True))
            state.clock[0] += 1
            state.changed[own] = state.changed[target] = state.clock[0]
            explained[own], explained[target] = explained[own] - loss, explained[target] + best
            sizes[own], sizes[target], labels[j], moves = sizes[own] - 1, sizes[target] + 1, target, moves + 1
    return moves
