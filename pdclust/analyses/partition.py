"""The tables of a partition, whether it comes from k-means, a cut tree or the user's own labels."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from ..core.arrays import Array, ratio
from ..core.discriminant.significance import f_test
from ..core.distances import Points, Space, square_matrix
from ..core.moments import Moments
from ..core.partition import cubic_criterion, davies_bouldin, distance_sums, pseudo_f
from ..core.profile import Profile, profile
from ..errors import OptionError, RError, UnavailableError
from ..frames.columns import flat_index
from ..frames.roles import labels_at
from ..frames.rows import Rows
from ..frames.scaling import Scaling
from ..frames.source import FrameSource, Source, merge_moments
from . import widths
from .measures import Measure, row_space, scaled_moments
from .result import Names, Result, counts, frame_of, table
from .scorers import NearestCentre, on_new_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Labeler = Callable[[Rows], Array]
Spaces = Callable[[Rows, Array], tuple[Space, Array]]  # a space that holds some of the rows, and their places in it


@dataclass(frozen=True)
class Partition:
    """Clusters of a source's rows. Its functions take one partition of a Dask frame at a time."""

    source: Source
    clusters: pd.Index
    labeler: Labeler  # the position in ``clusters`` of each row used
    space: Spaces  # the distances of the fit
    scaling: Scaling | None  # None where the items have no coordinates
    measure: Measure | None  # None where the nearest centre has no meaning
    euclidean: Callable[[], Space] | None = None  # without coordinates: the distances behind sums of squares
    seeds: Array | None = None  # scaled points that stand in for the centres in row distances
    uncorrelated_ccc: bool = False


def constant(value: Any, *_: object) -> Any:
    """With ``functools.partial``, a function that can be pickled and always gives the same."""
    return value


def in_space(space: Space, _: Rows, items: Array) -> tuple[Space, Array]:
    """Spaces from one that is at hand."""
    return space, items


def measured(measure: Measure, scaling: Scaling, gaps: bool, rows: Rows, items: Array) -> tuple[Space, Array]:
    """Spaces that are made when needed, of only the rows needed."""
    return row_space(measure, scaling, gaps, replace(rows, table=rows.table.take(items))), np.arange(len(items))


def _profile(labeler: Labeler, k: int, rows: Rows) -> Profile:
    return profile(rows.table, rows.weights, labeler(rows), k)


def _sizes(labeler: Labeler, k: int, rows: Rows) -> Array:
    return np.bincount(labeler(rows), rows.weights.freq if len(rows.weights.freq) else None, k).astype(float)


def _labels(labeler: Labeler, clusters: pd.Index, rows: Rows) -> pd.Series:
    return pd.Series(labels_at(clusters, rows.spread(labeler(rows), -1)), rows.frame.index, name="cluster")


def _label_frame(labeler: Labeler, clusters: pd.Index, rows: Rows) -> pd.DataFrame:
    return _labels(labeler, clusters, rows).to_frame()


def _distances(labels: Array, scaling: Scaling, centres: Array, rows: Rows) -> Array:
    """From each row to its own centre. Over missing coordinates the sum is scaled up, as in SAS."""
    by_variable = np.ascontiguousarray(centres.T)

    def distance(block: Array, span: slice) -> Array:
        block -= by_variable.take(labels[span], axis=1)
        squares = np.einsum("ij,ij->j", block, block)
        return np.sqrt(np.nanmean(block * block, axis=0) * len(block) if np.isnan(squares).any() else squares)

    return scaling.of(rows.table).per_row(distance, 1, "measuring")[0]


def _membership(labeler: Labeler, clusters: pd.Index, scaling: Scaling, centres: Array, rows: Rows) -> pd.DataFrame:
    labels = labeler(rows)
    distance = rows.spread(_distances(labels, scaling, centres, rows))
    return pd.DataFrame(
        {"cluster": labels_at(clusters, rows.spread(labels, -1)), "distance": distance}, rows.frame.index
    )


def _reach(labeler: Labeler, scaling: Scaling, centres: Array, rows: Rows) -> Array:
    """By cluster: the greatest distance to its centre, the weighted sum of distances, and the weight."""
    labels, k, weight = labeler(rows), len(centres), rows.weights.dense(rows.table.n).weight
    distance, greatest = _distances(labels, scaling, centres, rows), np.zeros(k)
    np.maximum.at(greatest, labels, distance)
    return np.array([greatest, np.bincount(labels, distance * weight, k), np.bincount(labels, weight, k)])


def _merge_reach(a: Array, b: Array) -> Array:
    return np.vstack([np.maximum(a[0], b[0]), a[1:] + b[1:]])


def box_sides(source: Source, scaling: Scaling, uncorrelated: bool) -> Array:
    """The sides of the box that the cubic clustering criterion compares with."""
    if uncorrelated or source.gappy:
        return np.nan_to_num(source.profile.std()[0] / np.abs(scaling.scale))
    if isinstance(source, FrameSource) and source.n_used < len(source.names):
        values, weight = (
            scaling.of(source.rows.table).block(),
            source.rows.weights.dense(source.n_used).weight,
        )
        values = (values - np.average(values, 1, weight, keepdims=True)) * np.sqrt(weight)
        return np.linalg.svd(values, compute_uv=False)
    found: Moments = source.fold(partial(scaled_moments, scaling, False), merge_moments)
    return np.sqrt(np.maximum(np.linalg.eigvalsh(found.within), 0))


class PartitionResult(Result):
    """One row for each cluster: cluster, n, within_ss, rms_std, max_distance, nearest, nearest_distance."""

    _title = "Partition"
    _heading = "Clusters"
    _reading = "Each cluster's size and spread, and the cluster whose centre is nearest."
    _report: ClassVar[tuple[str, ...]] = ("result", "centers", "stds", "distances", "anova", "quality")
    _unsaved: ClassVar[tuple[str, ...]] = ("quality",)
    _pictures: ClassVar[tuple[str, ...]] = ("plot_clusters", "plot_profiles", "plot_silhouette")

    @property
    def _partition(self) -> Partition:
        return self._state

    @property
    def _scaling(self) -> Scaling:
        if self._partition.scaling is None:
            raise UnavailableError("These items have distances but no coordinates, so their clusters have no centres.")
        return self._partition.scaling

    @table
    def _profile(self) -> Profile:
        _ = self._scaling
        part = self._partition
        return part.source.fold(partial(_profile, part.labeler, len(part.clusters)), Profile.merge)

    @table
    def _sizes(self) -> Array:
        part = self._partition
        return part.source.fold(partial(_sizes, part.labeler, len(part.clusters)), np.add)

    @table
    def _centres(self) -> Array:
        """Scaled. Where a cluster lacks a variable altogether, the overall mean stands in."""
        found = self._profile
        return self._scaling.apply(np.where(found.weight > 0, found.mean, found.pooled().mean))

    @table
    def _apart(self) -> Array:
        return square_matrix(Points(self._centres, Measure().metric(False)), "Use fewer clusters.")

    @table
    def _squares(self) -> tuple[Array, float]:
        """The sum of squares within each cluster, and in all."""
        part = self._partition
        if part.euclidean is None:
            weights = self._scaling.scale**-2.0
            return self._profile.squares @ weights, float(self._profile.pooled().squares[0] @ weights)
        space, labels = part.euclidean().squared(), part.labeler(part.source.local("", ""))
        items = np.arange(len(labels))
        sums = distance_sums(space, items, space.queries(items), labels, np.ones(len(labels)), len(part.clusters))
        return np.bincount(labels, sums[items, labels]) / (2 * self._sizes), float(sums.sum() / (2 * len(labels)))

    def _reach(self, centres: Array) -> Array:
        return self._partition.source.fold(
            partial(_reach, self._partition.labeler, self._scaling, centres), _merge_reach
        )

    @property
    def _seeds(self) -> Array:
        return self._centres if self._partition.seeds is None else self._partition.seeds

    def _by_cluster(self, values: Array) -> pd.DataFrame:
        part = self._partition
        return pd.DataFrame(values, part.clusters.rename("cluster"), flat_index(part.source.names, "variable"))

    @table
    def labels(self) -> pd.Series:
        """Each row's cluster."""
        return self._partition.source.per_row(partial(_labels, self._partition.labeler, self._partition.clusters))

    @table
    def membership(self) -> pd.DataFrame:
        """Each row's cluster, and its Euclidean distance from the centre after any standardizing."""
        part = self._partition
        if part.scaling is None:
            return self.labels.to_frame().assign(distance=np.nan)
        return part.source.per_row(partial(_membership, part.labeler, part.clusters, part.scaling, self._seeds))

    @table
    def silhouettes(self) -> pd.Series:
        """Each row's silhouette width: near 1 inside its cluster, and below 0 if nearer to another."""
        part = self._partition
        found = self._widths if part.source.n_used <= widths.EXACT else widths.of_all(part, self._sizes)
        return part.source.per_row(partial(widths.on_rows, found.values))

    @table
    def _widths(self) -> widths.Widths:
        return widths.estimate(self._partition, self._sizes)

    @table
    def clusters(self) -> pd.DataFrame:
        """Each cluster's size and spread, and the cluster whose centre is nearest."""
        part, k = self._partition, len(self._partition.clusters)
        rms = greatest = apart = np.full(k, np.nan)
        nearest = np.full(k, -1)
        if part.scaling is not None:
            rms = np.sqrt(
                ratio(self._squares[0], self._profile.divisor(part.source.plan.weighting.absolute).sum(axis=1))
            )
            greatest, others = self._reach(self._seeds)[0], self._apart + np.diag(np.full(k, np.inf))
            nearest, apart = (others.argmin(axis=1), others.min(axis=1)) if k > 1 else (nearest, apart)
        return frame_of(
            cluster=part.clusters,
            n=counts(self._sizes),
            within_ss=self._squares[0],
            rms_std=rms,
            max_distance=greatest,
            nearest=labels_at(part.clusters, nearest),
            nearest_distance=apart,
        )

    @table
    def centers(self) -> pd.DataFrame:
        """The mean of each variable in each cluster, in the input's units."""
        return self._by_cluster(np.where(self._profile.weight > 0, self._profile.mean, np.nan))

    @table
    def stds(self) -> pd.DataFrame:
        """The standard deviation of each variable in each cluster, in the input's units."""
        return self._by_cluster(self._profile.std(self._partition.source.plan.weighting.absolute))

    @table
    def distances(self) -> pd.DataFrame:
        """The Euclidean distances between the centres, after any standardizing."""
        apart, clusters = self._apart, self._partition.clusters
        a, b = np.triu_indices(len(apart), 1)
        return frame_of(cluster1=clusters[a], cluster2=clusters[b], distance=apart[a, b])

    @table
    def anova(self) -> pd.DataFrame:
        """Which variables separate the clusters most. They were made to differ, so p describes and does not test."""
        found, whole = self._profile, self._profile.pooled()
        between, within = (
            (found.weight * (found.mean - whole.mean) ** 2).sum(axis=0),
            found.squares.sum(axis=0),
        )
        df1 = (found.weight > 0).sum(axis=0) - 1
        df2, varies = whole.n[0] - df1 - 1, np.where(whole.flat[0], np.nan, 1)
        test = f_test(ratio(ratio(between, df1), ratio(within, df2)) * varies, df1, df2)
        return frame_of(
            variable=flat_index(self._partition.source.names),
            ms_between=ratio(between, df1),
            ms_within=ratio(within, df2),
            df1=df1,
            df2=counts(df2),
            f=test.f,
            p=test.p,
            r2=ratio(between, between + within) * varies,
        )

    @table
    def _box(self) -> Array:
        part = self._partition
        return np.empty(0) if part.scaling is None else box_sides(part.source, part.scaling, part.uncorrelated_ccc)

    @table
    def quality(self) -> pd.DataFrame:
        """Higher is better for r2, silhouette, calinski_harabasz and ccc; lower for within_ss and davies_bouldin."""
        part, k = self._partition, len(self._partition.clusters)
        within, total, n = self._squares[0].sum(), self._squares[1], self._sizes.sum()
        r2, separation = 1 - ratio([within], total), np.nan
        if part.scaling is not None:
            _, distance, weight = self._reach(self._centres)
            separation = davies_bouldin(distance / weight, self._apart)
        expected, ccc = cubic_criterion(r2, np.array([k]), n, self._box)
        return frame_of(
            n_clusters=[k],
            within_ss=within,
            r2=r2,
            silhouette=self._widths.mean,
            silhouette_se=self._widths.error,
            davies_bouldin=separation,
            calinski_harabasz=pseudo_f(within, total, k, n),
            expected_r2=expected,
            ccc=ccc,
        )

    def _with_clusters(self, k: int) -> PartitionResult:
        raise UnavailableError("Given labels have one number of clusters. scan needs a kmeans result or a tree.")

    @property
    def _n_items(self) -> int:
        return self._partition.source.n_used

    def scan(self, ks: Iterable[int] | None = None) -> pd.DataFrame:
        """The ``quality`` row for each number of clusters: by default from 2 to 10, and fewer than the rows."""
        ks = range(2, max(3, min(11, self._n_items))) if ks is None else ks
        if not isinstance(ks, Iterable) or not (ks := list(ks)):
            raise OptionError("ks must list the numbers of clusters to try, such as range(2, 11).")
        rows, shared = [], dict[str, Any]()
        with self._running():
            for k in ks:
                other = self._with_clusters(k)
                other._fit.tables.update(shared)
                rows.append(other.quality)
                shared = {"_box": other._box}
        return pd.concat(rows, ignore_index=True)

    @table
    def _nearest(self) -> NearestCentre:
        part, scaling = self._partition, self._scaling
        if part.measure is None or part.measure.name == "jaccard":
            raise UnavailableError(
                "Under this metric a cluster's mean is no centre. Fit lda on the labels to assign new rows."
            )
        return NearestCentre(part.source.names, scaling, part.measure, self._centres, part.clusters)

    def predict(self, new: pd.DataFrame) -> pd.Series:
        """The cluster of each new row: the nearest centre, under the stored scaling and the fit's metric."""
        with self._running():
            return on_new_rows(new, self._nearest.names, self._nearest.predict)

    def augment(self, name: Names = None) -> pd.DataFrame:
        """The input with each row's ``cluster``. ``name`` is another name for that column."""
        part = self._partition
        return self._augmented(
            part.source, partial(_label_frame, part.labeler, part.clusters), ["cluster"], [name], name
        )

    def _r_job(self) -> Any:
        raise RError(
            "Given labels are no analysis that R could repeat. Use compare_with_r on a kmeans result or a tree."
        )

    def plot_clusters(self, x: Hashable = None, y: Hashable = None, ax: Axes | None = None) -> Axes:
        """The rows by cluster, on two variables or else on the first two principal components."""
        from ..display import partition_plots

        part, scaling = self._partition, self._scaling
        with self._running():
            values, labels = part.source.sample(part.labeler)
        return partition_plots.scatter(values, labels, self.centers, scaling.scale, (x, y), part.source.n_used, ax)

    def plot_profiles(self, ax: Axes | None = None) -> Axes:
        """Each cluster's means, in standard deviations from the overall mean."""
        from ..display import partition_plots

        whole = self._profile.pooled()
        return partition_plots.profiles(
            (self.centers - whole.mean[0]) / np.where(whole.flat[0], np.inf, whole.std()[0]), self._sizes, ax
        )

    def plot_silhouette(self, ax: Axes | None = None) -> Axes:
        """The silhouette widths by cluster."""
        from ..display import partition_plots

        if len(self._partition.clusters) < 2:
            raise UnavailableError("Silhouettes need at least two clusters.")
        return partition_plots.silhouette(
            self._widths.values, self._widths.labels, self._partition.clusters, self._widths.mean, ax
        )

    def plot_scan(self, ks: Iterable[int] | None = None, ax: Axes | None = None) -> Axes:
        """R² and the mean silhouette for each number of clusters."""
        from ..display import partition_plots

        return partition_plots.scan(self.scan(ks), ax)
