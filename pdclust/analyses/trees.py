"""From hclust's options to a tree: what is clustered, on which distances, and on which scale of heights."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..conventions import Trees
from ..core.arrays import Array, ratio
from ..core.distances import EUCLIDEAN, SQUARED, Points, Space
from ..core.linkage import tree, updates
from ..core.linkage.forest import Merges
from ..core.linkage.matrix import NoDistanceError, reserve_matrix
from ..core.linkage.routes import Built, build
from ..errors import InputError
from .items import Items

METHODS = {
    "single": updates.SINGLE,
    "complete": updates.COMPLETE,
    "average": updates.AVERAGE,
    "mcquitty": updates.MCQUITTY,
    "centroid": updates.CENTROID,
    "median": updates.MEDIAN,
    "ward": updates.WARD,
    "ward.D": updates.WARD,
    "ward.D2": updates.WARD,
    "within": updates.WITHIN,
    "flexible": updates.FLEXIBLE,
    "flexible_average": updates.FLEXIBLE_AVERAGE,
    "pairwise_median": updates.PAIRWISE_MEDIAN,
    "diana": updates.DIANA,
}
FLEXIBLE = ("flexible", "flexible_average")
_REPEATING = (*FLEXIBLE, "pairwise_median", "diana")  # these have no formula for frequencies


class Linkage(NamedTuple):
    """A method as one program runs it."""

    method: str
    beta: float
    rules: Trees
    squared_input: bool  # the metric is sqeuclidean
    insist: bool

    @property
    def ties(self) -> str:
        return "agnes" if self.method in FLEXIBLE and self.rules.ties == "r" else self.rules.ties

    @property
    def squares(self) -> bool:
        return self.method == "ward.D2" or (self.method in self.rules.squares and not self.squared_input)

    def working_space(self, space: Space) -> Space:
        if isinstance(space, Points) and space.metric.kind <= EUCLIDEAN and self.squares != self.squared_input:
            kind = EUCLIDEAN if self.rules.squares_roots or self.method == "ward.D2" else SQUARED
            return replace(space, metric=space.metric._replace(kind=kind, squared=kind == EUCLIDEAN))
        return space.squared() if self.squares else space


def _by_repeating(linkage: Linkage, space: Space, size: Array) -> Built:
    reserve_matrix(int(size.sum()))
    origin = np.repeat(np.arange(len(size)), size.astype(np.int64))
    built = _build(linkage, space.take(origin), np.ones(len(origin)))
    is_original = np.append(True, np.diff(origin) > 0)
    first, second, height, tied = (values[is_original[built.merges.second]] for values in built.merges)
    if not is_original[first].all():
        raise InputError(
            f"method={linkage.method!r} separates copies of one row here. Repeat the rows instead of using freq."
        )
    return built._replace(merges=Merges(origin[first], origin[second], height, tied))


def _build(linkage: Linkage, space: Space, size: Array) -> Built:
    if linkage.method in _REPEATING and (size != 1).any():
        return _by_repeating(linkage, space, size)
    return build(
        linkage.working_space(space),
        size,
        METHODS[linkage.method],
        linkage.ties,
        linkage.beta,
        linkage.insist,
    )


@dataclass(frozen=True)
class Tree:
    items: Items
    linkage: Linkage
    built: Built

    @classmethod
    def grow(cls, items: Items, linkage: Linkage) -> Tree:
        if len(items.space) < 2:
            raise InputError(f"A tree needs at least two items, but there is {len(items.space)}.")
        try:
            return cls(items, linkage, _build(linkage, items.space, items.size))
        except NoDistanceError as error:
            repeats = items.size.astype(np.int64) if linkage.method in _REPEATING else 1
            a, b = items.labels.repeat(repeats)[list(error.args)].tolist()
            raise InputError(
                f"{a!r} and {b!r} have no distance: they share too few values, or one does not vary on them. "
                "Drop one, or use missing='listwise' or another metric."
            ) from None

    @property
    def merges(self) -> Merges:
        return self.built.merges

    @cached_property
    def schedule(self) -> tree.Schedule:
        return tree.schedule(self.merges, self.items.size)

    @property
    def pairs(self) -> float:
        return float(self.items.size.sum() * (self.items.size.sum() - 1) / 2)

    def cross_sums(self, space: Space) -> Array:
        return tree.cross_sums(space, self.merges, self.schedule, self.items.size)

    @cached_property
    def heights(self) -> Array:
        """On the convention's scale."""
        linkage, values = self.linkage, np.maximum(self.merges.height, 0)
        ward, scale = METHODS[linkage.method] == updates.WARD, linkage.rules.heights
        if scale == "running" and ward:
            return np.cumsum(values / 2)
        if scale == "normalized":
            whole = values.sum() if ward else self.cross_sums(self.items.space)[int(linkage.squares)].sum() / self.pairs
            values = values / (whole or 1)
            return np.sqrt(values) if not ward and linkage.method in linkage.rules.squares else values
        return np.sqrt(values) if linkage.squares else values

    @cached_property
    def increments(self) -> Array:
        """What each merge adds to the within-cluster sum of squares."""
        space, plan = self.items.euclidean(), self.schedule
        if isinstance(space, Points) and not space.metric.gaps:
            out = np.empty(len(plan.next))
            tree.centroid_increments(
                self.merges.first, self.merges.second, plan.size, space.values - space.values[0], out
            )
            return out
        within = self.cross_sums(space)[1].copy()
        tree.accumulate_up(plan.formed, within)
        within /= plan.size.sum(axis=1)
        return within - tree.of_sides(plan, within)

    def cophenetic_correlation(self) -> float:
        sums, squares = self.cross_sums(self.items.space)
        pairs, heights = self.schedule.size.prod(axis=1), self.heights
        mean = pairs @ heights / self.pairs
        spread = pairs @ (heights - mean) ** 2 + (self.pairs - pairs.sum()) * mean**2
        variation = squares.sum() - sums.sum() ** 2 / self.pairs
        if min(spread / (pairs @ heights**2 or 1), variation / (squares.sum() or 1)) < 1e-14:
            return np.nan
        return float(np.clip(ratio(sums @ (heights - mean), np.sqrt(spread) * np.sqrt(variation)), -1, 1))

    @cached_property
    def mirrored(self) -> Merges:
        """The tree of the items in reverse order, in which ties fall the other way."""
        reverse = np.arange(len(self.items.space))[::-1]
        return _build(self.linkage, self.items.space.take(reverse), self.items.size[reverse]).merges

    def tie_sensitivity(self, k: int) -> float:
        from scipy.sparse import coo_matrix, hstack, identity
        from scipy.sparse.csgraph import min_weight_full_bipartite_matching

        if not self.merges.tied.any():
            return 0.0
        size = self.items.size
        shared = coo_matrix((size, (tree.cut(self.merges, k), tree.cut(self.mirrored, k)[::-1]))).tocsr()
        shared.data += 1  # each cluster may also go unmatched, which is worth 1
        options = hstack([shared, identity(k)]).tocsr()
        return float(1 - (options[min_weight_full_bipartite_matching(options, maximize=True)].sum() - k) / size.sum())
