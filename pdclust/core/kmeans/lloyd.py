"""Lloyd's algorithm: assign every row, move every centre, repeat."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ...errors import InputError
from ..arrays import Array
from ..moments import Weights
from ..pool import Progress
from ..table import Table
from .assignment import Assignment, Sums, nearest, squared_metric


class Stopping(NamedTuple):
    max_iter: int
    tol: float = 0.0  # of the least distance between the starting centres
    reassign: bool = False  # assign the rows once more after the last move


@dataclass(frozen=True)
class Run:
    """One start, iterated."""

    initial: Array
    seeds: Array  # the centres to which the rows were last assigned
    centres: Array  # the means of those clusters
    changes: Array  # iterations × clusters
    converged: bool
    labels: Array | None = None  # where they are at hand; otherwise the nearest seed
    squares: float | None = None  # the sum of squares to R's last bit, where that picks the best start


class Far(NamedTuple):
    """The row farthest from its nearest centre."""

    square: float
    row: Array

    def merge(self, other: Far) -> Far:
        return other if other.square > self.square else self


def farthest(table: Table, centres: Array, gaps: bool) -> Far:
    if not table.n:
        return Far(-1.0, np.empty(0))
    labels, squares = nearest(table, centres, squared_metric(gaps))
    at = int(squares.argmax())
    row = table.block(slice(at, at + 1))[:, 0]
    return Far(squares[at], np.where(np.isnan(row), centres[labels[at]], row))


class Passes(Protocol):
    """The passes over the rows that Lloyd's algorithm needs."""

    @property
    def labels(self) -> Array | None: ...

    def coast(self, initial: Array, most: int) -> Array: ...

    def to(self, centres: Array) -> Sums: ...

    def farthest(self, centres: Array) -> Far: ...


class TablePasses(Assignment):
    def __init__(self, table: Table, weights: Weights, k: int, gaps: bool) -> None:
        super().__init__(table, weights.weight, k, gaps)

    def farthest(self, centres: Array) -> Far:
        return farthest(self.table, centres, self.metric.gaps)


class OrderedPasses(TablePasses):
    """Adds the sums afresh in row order, as R does: on rounded data their last bits decide ties."""

    emptied = False

    def coast(self, initial: Array, most: int) -> Array:
        return initial[None]

    def farthest(self, centres: Array) -> Far:
        self.emptied = True
        return super().farthest(centres)

    def to(self, centres: Array) -> Sums:
        sums, weight = super().to(centres), self.weight if len(self.weight) else 1.0
        columns = (self.table.select([j]).block()[0] for j in range(self.table.p))
        return sums._replace(
            total=np.column_stack([np.bincount(self.labels, weight * np.nan_to_num(x), len(centres)) for x in columns])
        )


class TooFewDistinctError(InputError):
    """There are more clusters than distinct rows."""


def too_few_distinct(k: int) -> InputError:
    return TooFewDistinctError(f"n_clusters={k} is more than the number of distinct rows. Ask for fewer clusters.")


def assign_all(passes: Passes, centres: Array) -> tuple[Array, Array]:
    """The centres used, and their clusters' means. An empty cluster restarts at the row farthest from any centre."""
    while not (sums := passes.to(centres)).rows.all():
        far = passes.farthest(centres)
        if far.square <= 0:
            raise too_few_distinct(len(centres))
        centres = centres.copy()
        centres[sums.rows.argmin()] = far.row
    return centres, np.divide(
        sums.total,
        sums.weight,
        out=centres.copy(),
        where=sums.weight > 1e-12 * sums.weight.max(axis=1, keepdims=True),
    )


def lengths(steps: Array) -> Array:
    return np.sqrt(np.add.reduce(steps * steps, axis=-1))


def least_separation(centres: Array) -> float:
    return min((lengths(centres[:c] - centres[c]).min() for c in range(1, len(centres))), default=0.0)


def iterate(step: Callable[[Array], tuple[Array, bool]], initial: Array, stopping: Stopping) -> tuple[Array, bool]:
    """Repeat a step, which gives new centres and whether it is done. Returns the moves, and whether they ended."""
    enough = stopping.tol * least_separation(initial) if stopping.tol else -1.0
    centres, changes = initial, []
    with Progress("k-means") as progress:
        for _ in range(stopping.max_iter):
            moved, done = step(centres)
            changes.append(lengths(moved - centres))
            centres = moved
            if done or (enough >= 0 and changes[-1].max() <= enough):
                return np.array(changes), True
            progress.advance()
    return np.array(changes).reshape(-1, len(initial)), False


def lloyd(passes: Passes, initial: Array, stopping: Stopping) -> Run:
    seeds = means = initial

    def step(centres: Array) -> tuple[Array, bool]:
        nonlocal seeds, means
        seeds, means = assign_all(passes, centres)
        return means, bool((means == seeds).all())

    path = passes.coast(initial, stopping.max_iter - 1) if stopping.max_iter and not stopping.tol else initial[None]
    changes, converged = iterate(step, path[-1].copy(), stopping._replace(max_iter=stopping.max_iter + 1 - len(path)))
    changes = np.concatenate([lengths(path[1:] - path[:-1]), changes])
    if not len(changes) or (stopping.reassign and not (means == seeds).all()):
        step(means)
    return Run(initial, seeds, means, changes, converged, passes.labels)
