"""The metrics by name: how each prepares rows, and how it compares columns."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from ..core import distances as d
from ..core.arrays import Array, ratio
from ..core.distances import ColumnSums, Given, Metric, Points, Space, column_sums
from ..core.machine import reserve
from ..core.moments import Moments, PairMoments, Weights, is_flat, moments, pair_moments
from ..core.table import Table
from ..errors import InputError, OptionError
from ..frames.rows import Rows, row_label
from ..frames.scaling import Scaling
from ..frames.source import Source, merge_moments
from ..options import choice, number

MetricName = Literal[
    "euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "canberra", "lance_williams",
    "mahalanobis", "cosine", "correlation", "abs_correlation", "jaccard",
]  # fmt: skip
MetricLike = MetricName | Callable[[Array, Array], float]

KINDS = {
    "euclidean": d.EUCLIDEAN,
    "sqeuclidean": d.SQUARED,
    "manhattan": d.MANHATTAN,
    "chebyshev": d.CHEBYSHEV,
    "minkowski": d.MINKOWSKI,
    "canberra": d.CANBERRA,
    "lance_williams": d.LANCE_WILLIAMS,
    "mahalanobis": d.EUCLIDEAN,
    "cosine": d.COSINE,
    "correlation": d.COSINE,
    "abs_correlation": d.FOLDED,
    "jaccard": d.JACCARD,
}
CORRELATIONS = ("correlation", "abs_correlation")
ANGLES = ("cosine", *CORRELATIONS)


@dataclass(frozen=True)
class Measure:
    """A named metric, fitted to the data where it depends on them."""

    name: str = "euclidean"
    p: float = 2.0
    pairwise: bool = False
    whitener: Array | None = None

    @property
    def transforms(self) -> bool:
        return self.name in (*ANGLES, "jaccard", "mahalanobis")

    def metric(self, gaps: bool) -> Metric:
        kind = (
            {1.0: d.MANHATTAN, 2.0: d.EUCLIDEAN}.get(self.p, d.MINKOWSKI)
            if self.name == "minkowski"
            else KINDS[self.name]
        )
        return Metric(kind, self.p, gaps)

    @property
    def for_centres(self) -> Metric:
        """What finds the nearest centre. Squares order as their roots do, and are what k-means itself compares."""
        metric = self.metric(self.pairwise and not self.transforms)
        return metric._replace(kind=d.SQUARED) if metric.kind == d.EUCLIDEAN else metric

    def prepared(self, values: Array) -> Array:
        """Rows in the form that the kernels take. One whose distances are undefined becomes NaN."""
        if self.name == "jaccard":
            return np.abs(np.sign(values))
        if self.whitener is not None:
            return (values - self.whitener[0]) @ self.whitener[1:].T
        if self.name not in ANGLES:
            return values
        mean = values.mean(axis=1, keepdims=True) if self.name in CORRELATIONS else np.zeros((len(values), 1))
        squares = ((values - mean) ** 2).sum(axis=1, keepdims=True)
        return (values - mean) / np.sqrt(np.where(is_flat(squares, mean, values.shape[1]), np.nan, squares))


def scaled_moments(scaling: Scaling, pairwise: bool, rows: Rows) -> Any:
    return (pair_moments if pairwise else moments)(scaling.of(rows.table), rows.weights)


def fit_measure(name: Any, p: float | None, source: Source, scaling: Scaling) -> Measure:
    choice("metric", name, KINDS)
    if p is not None and name != "minkowski":
        raise OptionError(f"p applies to metric='minkowski', not to {name!r}.")
    measure = Measure(name, 2.0 if p is None else number("p", p, 0.01, 100), source.plan.missing == "pairwise")
    if (
        name == "lance_williams"
        and (lows := np.minimum(scaling.apply(source.low), scaling.apply(source.high)) < 0).any()
    ):
        raise InputError(
            f"metric='lance_williams' needs values of 0 or more, but {source.names[int(lows.argmax())]!r} has less"
            " (after any standardizing). Use metric='canberra'."
        )
    if name != "mahalanobis":
        return measure
    if source.gappy:
        raise OptionError("metric='mahalanobis' needs complete rows. Use missing='listwise'.")
    found: Moments = source.fold(partial(scaled_moments, scaling, False), merge_moments)
    squares = found.within.diagonal()
    root = np.sqrt(np.where(is_flat(squares, found.mean[0], found.weight[0]), np.inf, squares))
    values, vectors = np.linalg.eigh(found.within / root / root[:, None])
    kept = values > 1e-10 * values[-1]  # a constant or collinear column adds no direction
    axes = (vectors * np.sqrt(max(found.count[0] - 1, 0) * found.unit / np.where(kept, values, np.inf))).T / root
    return Measure(name, 2.0, False, np.ascontiguousarray(np.vstack([found.mean, axes])))


def from_similarity(similarity: Array, name: str) -> Given:
    values = np.maximum(1 - (np.abs(similarity) if name == "abs_correlation" else similarity), 0)
    np.fill_diagonal(values, 0)
    return Given(np.minimum(values, values.T))


def _angles(found: Moments | PairMoments, name: str) -> Given:
    if isinstance(found, Moments):
        p = len(found.within)
        mean, squares = (np.broadcast_to(v[:, None], (p, p)) for v in (found.mean[0], found.within.diagonal()))
        found = PairMoments(found.count, found.weight, mean, squares, found.within)
    if name in CORRELATIONS:
        return from_similarity(found.correlation, name)
    root = np.sqrt(found.squares + found.weight * found.mean**2)
    return from_similarity(ratio(found.products + found.weight * found.mean * found.mean.T, root * root.T), name)


def by_function(function: Callable[[Array, Array], float], values: Array) -> Given:
    from scipy.spatial.distance import pdist, squareform

    reserve(12 * len(values) ** 2, f"The distance matrix of {len(values):,} items", "Use a named metric.")
    distances = pdist(values, function)
    if not (np.isfinite(distances) & (distances >= 0)).all():
        raise InputError("The metric function must return a finite number of 0 or more for every pair.")
    return Given(squareform(distances))


def _undefined(name: str, item: str) -> InputError:
    problem = "is all zeros" if name == "cosine" else "has the same value throughout"
    return InputError(f"{item} {problem}, so its {name} with the others is undefined. Drop it, or use another metric.")


def row_space(measure: Measure, scaling: Scaling, gaps: bool, rows: Rows) -> Space:
    """The distances between the rows used."""
    values = scaling.of(rows.table).matrix()
    if gaps and measure.name in ANGLES:
        return _angles(pair_moments(Table.of(values, rows.table.p), Weights()), measure.name)
    values = np.ascontiguousarray(measure.prepared(values))
    if measure.name in ANGLES and (undefined := np.isnan(values[:, 0])).any():
        raise _undefined(measure.name, f"Row {row_label(rows.frame, int(rows.table.rows[undefined.argmax()]))!r}")
    return Points(values, measure.metric(gaps))


def _column_sums(metric: Metric, scaling: Scaling, rows: Rows) -> ColumnSums:
    return column_sums(metric, scaling.of(rows.table), rows.weights)


def column_space(measure: Measure, scaling: Scaling, source: Source) -> Given:
    """The distances between the columns."""
    if measure.name == "mahalanobis":
        raise OptionError("metric='mahalanobis' measures rows. For columns use metric='correlation'.")
    if measure.name in CORRELATIONS:  # standardizing changes no correlation
        return _angles(source.moments("pairwise" if measure.pairwise else "pooled"), measure.name)
    if measure.name == "cosine":
        return _angles(source.fold(partial(scaled_moments, scaling, source.gappy), merge_moments), measure.name)
    sums = source.fold(partial(_column_sums, measure.metric(source.gappy), scaling), ColumnSums.merge)
    return Given(sums.distances())


def undefined_items(space: Space, names: Sequence[Hashable]) -> list[int]:
    """The items that have a distance to no other, such as constant columns under a correlation."""
    return np.flatnonzero(np.isnan(space.values).sum(axis=1) == len(names) - 1).tolist() if len(names) > 2 else []
