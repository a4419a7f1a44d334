"""From one level to the next: choose a cluster, split it, and reassign the variables."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..arrays import Array, ratio
from ..jit import kernel
from ..machine import reserve
from ..pool import Progress, spans
from .lanczos import PRECISE, Solver, leading, load_submatrix
from .search import MARGIN, Clusters, search


class Settings(NamedTuple):
    centroid: bool
    hierarchy: bool
    max_eigen: float | None  # in the matrix's units; None where the rule is off
    proportion: float | None
    max_clusters: int
    max_iter: int
    max_search: int


@dataclass(frozen=True)
class Level:
    """One solution. It holds vectors only: the matrices follow from them."""

    labels: Array
    weights: Array  # by variable: its weight in its cluster's component of variance 1
    variation: Array  # by cluster
    explained: Array
    second: Array  # NaN for a lone variable or a centroid component
    own: Array  # by variable: R² with its own component
    other: Array  # and with the next closest, or NaN
    next: Array
    converged: bool

    @property
    def ratio(self) -> Array:
        """(1 − own)/(1 − next). A variable that its component fits exactly has 0."""
        return np.where((self.own > 1 - 1e-12) & (self.next >= 0), 0.0, ratio(1 - self.own, 1 - self.other))


@kernel
def project(matrix: Array, members: Array, weights: Array, root: Array, out: Array) -> None:
    """The correlation of every variable with a component."""
    for j in range(len(out)):
        out[j] = 0
    for i in members:
        row, w = matrix[i], weights[i]
        for j in range(len(out)):
            out[j] += w * row[j]
    for j in range(len(out)):
        out[j] /= root[j]


@kernel
def _next_closest(structure: Array, scope: Array, labels: Array, best: Array, cluster: Array) -> None:
    for c in scope:
        row = structure[c]
        for j in range(len(row)):
            closer = (row[j] * row[j] > best[j] + 1e-14) & (labels[j] != c)
            best[j], cluster[j] = row[j] * row[j] if closer else best[j], c if closer else cluster[j]


def _quartimax(first: Array, second: Array) -> tuple[Array, Array]:
    """Two vectors, rotated to maximize the sum of fourth powers."""
    total = ((first + 1j * second) ** 4).sum()
    angle = np.angle(total) / 4 if abs(total) > 1e-12 else 0.0
    if abs(abs(angle) - np.pi / 4) < MARGIN:  # either sign will do: the first variable that cares stays
        products = first * second
        angle = np.pi / 4 * np.sign(products[(np.abs(products) > MARGIN).argmax()])
    return first * np.cos(angle) + second * np.sin(angle), second * np.cos(angle) - first * np.sin(angle)


def _closeness(matrix: Array, vectors: Array) -> Array:
    """The squared correlations of each variable with each combination of the variables."""
    products = vectors @ matrix
    variances = (products * vectors).sum(axis=1, keepdims=True)
    return products**2 / np.where(variances > 1e-14 * matrix.trace(), variances, np.inf) / matrix.diagonal()


def _closest(closeness: Array) -> Array:
    """Each variable's closest component, the last of equals. One that nobody chose takes its best variable."""
    k = len(closeness)
    labels = k - 1 - (closeness >= closeness.max(axis=0) - MARGIN)[::-1].argmax(axis=0)
    for c in np.flatnonzero(np.bincount(labels, minlength=k) == 0):
        spare = np.bincount(labels)[labels] > 1
        labels[np.where(spare, closeness[c] - closeness.max(axis=0), -np.inf).argmax()] = c
    return labels


def from_eigenvectors(matrix: Array, k: int) -> Array:
    """Starting clusters from the k leading eigenvectors, rotated."""
    from scipy.linalg import eigh

    vectors = eigh(matrix, subset_by_index=[len(matrix) - k, len(matrix) - 1])[1].T[::-1].copy()
    for _ in range(100):
        before = (vectors**4).sum()
        for a, b in combinations(range(k), 2):
            vectors[a], vectors[b] = _quartimax(vectors[a], vectors[b])
        if (vectors**4).sum() <= before * (1 + 1e-9):
            break
    return _closest(_closeness(matrix, vectors))


def from_groups(matrix: Array, groups: list[list[int]], centroid: bool) -> Array:
    """Starting clusters from groups of variables. The other variables join the closest group."""
    vectors = np.zeros((len(groups), len(matrix)))
    for vector, members in zip(vectors, groups):
        vector[members] = 1 if centroid else np.linalg.eigh(matrix[np.ix_(members, members)])[1][:, -1]
    labels = _closeness(matrix, vectors).argmax(axis=0)
    for c, members in enumerate(groups):
        labels[members] = c
    return labels


class _Solution:
    """The current clusters, whose components are recomputed only when their members change."""

    def __init__(self, matrix: Array, labels: Array, settings: Settings) -> None:
        p = len(matrix)
        self.matrix, self.settings, self.solver = matrix, settings, Solver.of(matrix)
        self.k, self.labels, self.root = (
            int(labels.max()) + 1,
            labels.astype(np.int64),
            np.sqrt(matrix.diagonal()),
        )
        self.weights, self.second_vector, self.second = np.zeros((3, p))
        self.structure = np.empty((settings.max_clusters, p))
        self.fitted, self.seconded = np.zeros((2, p), np.int64)  # by cluster: the clock when each was last computed
        tried, priced, members, sizes = np.zeros((4, p), np.int64)
        vector, explained, loss, links, along = np.zeros((5, p))
        self.state = Clusters(
            settings.centroid, self.labels, vector, explained, self.second, np.ones(p, np.int64), tried, loss, priced,
            np.ones(1, np.int64), members, sizes, links, along,
        )  # fmt: skip

    def _eigenvector(self, members: Array, start: Array, deflate: bool) -> tuple[float, Array]:
        load_submatrix(self.solver, members)
        self.solver.vector[: len(members)] = start
        return leading(self.solver, len(members), PRECISE, deflate), self.solver.vector[: len(members)].copy()

    def _stale(self, stamps: Array) -> list[tuple[int, Array]]:
        due = np.flatnonzero(stamps[: self.k] < self.state.changed[: self.k])
        stamps[due] = self.state.clock[0]
        return [(c, np.flatnonzero(self.labels == c)) for c in due.tolist()]

    def refit(self) -> None:
        state = self.state
        for c, members in self._stale(self.fitted):
            state.sizes[c] = m = len(members)
            if self.settings.centroid:
                total = self.matrix[np.ix_(members, members)].sum()
                vanishes = total <= 1e-12 * (self.root[members] ** 2).sum()  # as a dummy and its complement do
                state.explained[c], self.weights[members] = (0, 0) if vanishes else (total / m, total**-0.5)
            else:
                value, vector = self._eigenvector(members, state.vector[members], deflate=False)
                lead = vector.sum() if abs(vector.sum()) > MARGIN else vector[(np.abs(vector) > MARGIN).argmax()]
                state.explained[c], state.vector[members] = value, vector
                self.weights[members] = vector * (np.sign(lead) / np.sqrt(value))
            project(self.matrix, members, self.weights, self.root, self.structure[c])

    def move(self, variables: Array, targets: Array | int) -> None:
        self.state.clock[0] += 1
        self.state.changed[self.labels[variables]] = self.state.changed[targets] = self.state.clock[0]
        self.labels[variables] = targets
        self.refit()

    def closeness(self, scope: Array) -> tuple[Array, Array, Array]:
        """For each variable: R² with its own component, the best R² with another in scope, and which that is."""
        p = len(self.labels)
        other, cluster = np.full(p, -1.0), np.full(p, -1)
        _next_closest(self.structure, scope, self.labels, other, cluster)
        return np.minimum(self.structure[self.labels, np.arange(p)] ** 2, 1), np.minimum(other, 1), cluster

    def reassign(self, scope: Array) -> bool:
        """The sorting phase, and then the search phase. Returns whether the last of them came to rest."""
        within, converged = np.zeros(self.k, bool), True
        within[scope] = True
        for _ in range(self.settings.max_iter):
            own, other, cluster = self.closeness(scope)
            movers = (other > own + MARGIN) & within[self.labels]
            converged = not movers.any()
            if converged or not np.bincount(np.where(movers, cluster, self.labels), minlength=self.k).all():
                break
            self.move(np.flatnonzero(movers), cluster[movers])
        for _ in range(self.settings.max_search):
            self.find_seconds()
            runs = spans(len(self.labels), 1 + (1 << 24) // int(self.state.sizes.max()) ** 2)
            converged = not sum(search(self.solver, self.state, within, run.start, run.stop) for run in runs)
            if converged:
                break
        return converged

    def find_seconds(self) -> None:
        self.refit()
        for c, members in self._stale(self.seconded):
            self.second[c] = 0
            if len(members) > 1 and not self.settings.centroid:
                value, self.second_vector[members] = self._eigenvector(
                    members, self.state.vector[members], deflate=True
                )
                self.second[c] = max(value, 0)

    def level(self, converged: bool) -> Level:
        self.find_seconds()
        own, other, cluster = self.closeness(np.arange(self.k))
        variation = np.bincount(self.labels, self.matrix.diagonal())
        explained, second = self.state.explained[: self.k].copy(), self.second[: self.k].copy()
        other[cluster < 0] = second[(self.state.sizes[: self.k] == 1) | self.settings.centroid] = np.nan
        return Level(
            self.labels.astype(np.int32),
            self.weights.copy(),
            variation,
            explained,
            second,
            own,
            other,
            cluster.astype(np.int32),
            converged,
        )

    def split(self, c: int) -> None:
        members = np.flatnonzero(self.labels == c)
        first, second = self.state.vector[members], self.second_vector[members]
        if self.settings.centroid:
            first = self._eigenvector(members, np.zeros(len(members)), deflate=False)[1]
            second = self._eigenvector(members, first, deflate=True)[1]
        leaves = np.array([True, False])
        if len(members) > 2:
            load_submatrix(self.solver, members)
            leaves = _closest(_closeness(self.solver.loaded(len(members)), np.array(_quartimax(first, second)))) == 1
        self.k += 1
        self.move(members[leaves], self.k - 1)


def _next_to_split(level: Level, settings: Settings) -> int | None:
    divisible = np.bincount(level.labels) > 1
    rules = [
        (level.second, settings.max_eigen),
        (-level.explained / level.variation, None if settings.proportion is None else -settings.proportion),
    ]
    for badness, limit in rules:
        if limit is not None and divisible.any():
            worst = badness[divisible].max()
            if worst > limit + MARGIN * abs(limit if np.isfinite(limit) else 0):
                return int((divisible & (badness >= worst - MARGIN * abs(worst))).argmax())
    return None


def cluster_variables(matrix: Array, labels: Array, settings: Settings) -> tuple[list[Level], list[int]]:
    """Every level from the starting clusters on, and the cluster that was split after each but the last."""
    reserve(8 * 4 * matrix.size, f"Clustering {len(matrix):,} variables", "Use fewer columns.")
    solution = _Solution(matrix, labels, settings)
    solution.refit()
    levels, splits = [solution.level(solution.k == 1 or solution.reassign(np.arange(solution.k)))], []
    with Progress("splitting") as progress:
        while solution.k < settings.max_clusters and (c := _next_to_split(levels[-1], settings)) is not None:
            solution.split(c)
            scope = np.array([c, solution.k - 1]) if settings.hierarchy else np.arange(solution.k)
            levels.append(solution.level(solution.reassign(scope)))
            splits.append(c)
            progress.advance()
    return levels, splits
