"""Running k-means on a source: the starting centres, the best of several starts, and passes over partitions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..core.arrays import Array
from ..core.kmeans import seeding
from ..core.kmeans.assignment import Assignment, Sums, work_spans
from ..core.kmeans.lloyd import Far, OrderedPasses, Run, Stopping, TablePasses, TooFewDistinctError, farthest, lloyd
from ..core.kmeans.seeding import Sample, Sampler
from ..core.kmeans.transfers import transfer
from ..core.moments import Weights
from ..core.pool import each
from ..core.profile import profile
from ..core.table import Table
from ..frames.rows import Rows
from ..frames.scaling import Scaling
from ..frames.source import FrameSource, Source

ALL_ROWS = 50_000  # up to this many rows, every start runs on all of them
SAMPLE = 20_000  # beyond it they run on about this many, and the best then runs on all
_ELSEWHERE = "Use the default init and algorithm='lloyd', or .compute() a sample."


@dataclass(frozen=True)
class Recipe:
    """How to get from rows to clusters."""

    k: int
    algorithm: str
    stopping: Stopping
    n_init: int
    seed: int
    as_r: bool
    gaps: bool

    def run(self, table: Table, weights: Weights, initial: Array) -> Run:
        if self.algorithm == "lloyd" or self.k == 1:
            passes = (OrderedPasses if self.as_r else TablePasses)(table, weights, self.k, self.gaps)
            run = lloyd(passes, initial, self.stopping)
            # R goes on without a cluster that empties, so such a start must not win by its restart.
            return replace(run, squares=np.inf) if isinstance(passes, OrderedPasses) and passes.emptied else run
        return transfer(self.algorithm, table, weights, initial, self.stopping, self.as_r)

    def best(self, table: Table, weights: Weights, starts: Iterable[Array]) -> Run:
        """The first run whose sum of squares is least, but for rounding."""

        def judged(initial: Array) -> tuple[Run, float]:
            run = self.run(table, weights, initial)
            if run.squares is not None or self.n_init == 1:
                return run, run.squares or 0.0
            return run, profile(table, weights, run.labels, self.k).squares.sum()

        side_by_side = self.algorithm == "lloyd" and len(work_spans(table, self.k)) == 1  # else each run has threads
        best, least = None, np.inf
        for run, squares in each(judged, list(starts), "starts") if side_by_side else map(judged, starts):
            if best is None or squares < least * (1 - 1e-12 * (run.squares is None)):
                best, least = run, squares
        assert best is not None
        return best

    def best_on(self, init: str, mean: Array, keep_labels: bool, sample: Sample) -> Run:
        rng, points = (
            np.random.default_rng(self.seed),
            seeding.filled(sample.points, mean) if self.gaps else sample.points,
        )
        if init == "random":
            starts = seeding.at_random(points, self.k, self.n_init, rng)
        else:
            starts = seeding.plus_plus(points, sample.weight, self.k, self.n_init, rng)
        table = Table.of(np.ascontiguousarray(sample.points.T), len(points))
        run = self.best(table, Weights(sample.weight) if (sample.weight != 1).any() else Weights(), starts)
        return run if keep_labels else replace(run, labels=None)


def _sums(scaling: Scaling, gaps: bool, centres: Array, rows: Rows) -> Sums:
    return Assignment(scaling.of(rows.table), rows.weights.weight, len(centres), gaps).to(centres)


def _farthest(scaling: Scaling, gaps: bool, centres: Array, rows: Rows) -> Far:
    return farthest(scaling.of(rows.table), centres, gaps)


def _first(k: int, rows: Rows) -> Array:
    return rows.table.block(slice(max(0, k - rows.offset))).T


def _draw(sampler: Sampler, scaling: Scaling, rows: Rows) -> Sample:
    return sampler.draw(scaling.of(rows.table), rows.weights, rows.offset)


@dataclass(frozen=True)
class Clustering:
    """A recipe applied to a source. It is also the passes of Lloyd's algorithm over partitions."""

    source: Source
    scaling: Scaling
    recipe: Recipe
    labels = None

    def coast(self, initial: Array, most: int) -> Array:
        return initial[None]

    def to(self, centres: Array) -> Sums:
        return self.source.fold(partial(_sums, self.scaling, self.recipe.gaps, centres), Sums.merge)

    def farthest(self, centres: Array) -> Far:
        return self.source.fold(partial(_farthest, self.scaling, self.recipe.gaps, centres), Far.merge)

    @property
    def _filling(self) -> Array:
        return self.scaling.apply(self.source.profile.mean[0]) if self.recipe.gaps else np.zeros(len(self.source.names))

    def _table(self, work: str) -> tuple[Table, Weights]:
        rows = self.source.local(work, _ELSEWHERE)
        return self.scaling.of(rows.table), rows.weights

    def from_centres(self, initial: Array) -> Run:
        """Iterate from scaled centres."""
        initial = np.ascontiguousarray(seeding.filled(initial, self._filling))
        if self.recipe.algorithm == "lloyd" and not isinstance(self.source, FrameSource):
            return lloyd(self, initial, self.recipe.stopping)
        return self.recipe.run(*self._table(f"algorithm={self.recipe.algorithm!r}, which goes row by row,"), initial)

    def _from_sample(self, init: str) -> Run:
        source, recipe, size = self.source, self.recipe, max(SAMPLE, 100 * self.recipe.k)
        if recipe.algorithm != "lloyd":
            source.local(f"algorithm={recipe.algorithm!r}, which goes row by row,", _ELSEWHERE)
        whole = source.n_used <= max(ALL_ROWS, 2 * size)
        sampler = Sampler(np.inf, np.empty(0), 0, 0, recipe.gaps, recipe.seed)
        if not whole:
            found = self.source.profile
            squares = float(found.squares[0] @ self.scaling.scale**-2.0)
            sampler = Sampler(
                size, self.scaling.apply(found.mean[0]), found.weight.max(), squares, recipe.gaps, recipe.seed
            )
        finish = partial(recipe.best_on, init, self._filling, isinstance(source, FrameSource))
        try:
            best: Run = source.fold(partial(_draw, sampler, self.scaling), Sample.merge, finish)
        except TooFewDistinctError:
            if whole:
                raise
            return self.seeded("first")  # rows that the sample missed will restart the empty clusters
        return best if whole else self.from_centres(best.centres)

    def seeded(self, init: str) -> Run:
        """Iterate from the starts that a named rule gives."""
        recipe = self.recipe
        if init == "first":
            return self.from_centres(
                self.scaling.apply(self.source.fold(partial(_first, recipe.k), lambda *both: np.vstack(both)))
            )
        if init in ("spss", "sas"):
            table, _ = self._table(f"init={init!r}, which goes row by row,")
            return self.from_centres(seeding.well_separated(table, self._filling, recipe.k, init == "sas"))
        if init == "random" and recipe.as_r:
            table, weights = self._table("R's random start")
            return recipe.best(
                table, weights, seeding.as_r_draws(table, self._filling, recipe.k, recipe.n_init, recipe.seed)
            )
        return self._from_sample(init)
