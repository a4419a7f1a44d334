"""k-means."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from ..conventions import ConventionName, KMeans, lookup
from ..core.arrays import Array
from ..core.kmeans.lloyd import Run, Stopping
from ..core.profile import Profile, profile
from ..errors import InputError, OptionError, UnavailableError, warn
from ..frames.columns import Columns, as_list
from ..frames.roles import Role, align
from ..frames.rows import Rows, read_named
from ..frames.scaling import Scaling, Standardize, fit_scaling
from ..frames.source import Source, open_source
from ..options import choice, number, whole
from .measures import Measure
from .partition import Labeler, Partition, PartitionResult, constant, measured
from .result import Fit, analysis, frame_of, input_tables, numbers, role_names, table
from .scorers import NearestCentre
from .starts import Clustering, Recipe

if TYPE_CHECKING:
    from ..parity.r import Job

Init: TypeAlias = Literal["k-means++", "random", "first", "spss", "sas"] | pd.DataFrame
RANDOM = ("k-means++", "random")


@dataclass(frozen=True)
class _State:
    clustering: Clustering
    init: Any
    rules: KMeans
    run: Run  # in the order of the start
    order: Array  # for each cluster number, its position in that order
    partition: Partition
    profile: Profile


class KMeansResult(PartitionResult):
    """The centres, cluster × variable, in the input's units."""

    _title = "k-means"
    _heading = "Final centers"
    _reading = "The mean of each variable in each cluster, in the input's units."
    _report = ("initial_centers", "iterations", "result", "clusters", "stds", "distances", "anova", "quality")
    _unsaved = ("initial_centers", "quality")  # starting centres are often data rows

    @property
    def _partition(self) -> Partition:
        return self._state.partition

    @table
    def initial_centers(self) -> pd.DataFrame:
        """Where the clusters started, in the input's units."""
        return self._by_cluster(self._scaling.undo(self._state.run.initial[self._state.order]))

    @table
    def iterations(self) -> pd.DataFrame:
        """How far each centre moved in each iteration; in the last pass of a converged run, nothing does."""
        changes = self._state.run.changes[:, self._state.order]
        iteration, cluster = np.indices(changes.shape) + 1
        return frame_of(iteration=iteration.ravel(), cluster=cluster.ravel(), change=changes.ravel())

    @table
    def converged(self) -> bool:
        """Whether the centres came to rest before ``max_iter``."""
        return self._state.run.converged

    @table
    def _nearest(self) -> NearestCentre:
        # The run's own centres in its own order, so that even a tied row is predicted as it was assigned.
        state, part = self._state, self._partition
        assert part.measure is not None
        return NearestCentre(
            part.source.names,
            self._scaling,
            part.measure,
            state.run.centres,
            part.clusters[np.argsort(state.order)],
        )

    def _with_clusters(self, k: int) -> KMeansResult:
        state = self._state
        if isinstance(state.init, np.ndarray):
            raise UnavailableError(
                "Given centres fix the number of clusters. To scan, start from a tree or a named init."
            )
        recipe = replace(state.clustering.recipe, k=_checked_k(k, state.clustering.source))
        other = _cluster(replace(state.clustering, recipe=recipe), state.init, state.rules)
        return _with_centres(self._derived(KMeansResult, pd.DataFrame(), other, n_clusters=recipe.k)._fit)

    def _r_job(self) -> Job:
        from .r_jobs import kmeans_job

        return kmeans_job(self)


def _with_centres(fit: Fit) -> KMeansResult:
    fit.tables["_profile"] = fit.state.profile
    return KMeansResult._of(KMeansResult._of(pd.DataFrame(), fit).centers, fit)


def _checked_k(k: Any, source: Source) -> int:
    if whole("n_clusters", k) > source.n_used:
        raise InputError(f"n_clusters={k} is more than the {source.n_used:,} rows used. Ask for fewer clusters.")
    return int(k)


def _given_centres(centres: Any, source: Source, k: int) -> Array:
    if not isinstance(centres, pd.DataFrame):
        raise OptionError(
            "init must be a name, a DataFrame of centres with the data's column names, or an hclust result."
        )
    if len(centres) != k:
        raise OptionError(f"init has {len(centres)} centres, but n_clusters is {k}.")
    if absent := [name for name in source.names if name not in centres.columns]:
        raise InputError(f"init has no column {absent[0]!r}. Give a centre for every variable, or exclude= it.")
    values = read_named(centres, source.names).matrix()
    if np.isnan(values).any() and not source.gappy:
        raise InputError(f"init has a missing value in column {source.names[np.argwhere(np.isnan(values))[0, 1]]!r}.")
    return values


def _tree_centres(cut: Any, source: Source, k: int) -> Array:
    """The cut's own centres, or if it was built on other columns, the means of its clusters in these rows."""
    if cut._partition.scaling is not None and set(source.names) <= set(cut._partition.source.names):
        return _given_centres(cut.centers, source, k)
    rows = source.local("A tree on other columns", "Pass a frame of centres.")
    labels = align(cut.labels, rows.frame.index, "init").to_numpy(int, na_value=0)[rows.table.rows]
    found = profile(rows.table, rows.weights, labels, k + 1)
    if not found.weight[1:].all():
        raise InputError("A cluster of the tree has no complete rows in this frame. Pass a frame of centres.")
    return found.mean[1:]


def _nearest_labels(scorer: NearestCentre, rank: Array, rows: Rows) -> Array:
    return rank[scorer.codes(rows.table)]


def _describe(labeler: Labeler, k: int, rows: Rows) -> tuple[Profile, Array]:
    """The clusters' profile and their first rows, in one pass."""
    labels, first = labeler(rows), np.full(k, np.inf)
    head = labels[: 100 * k] if np.bincount(labels[: 100 * k], minlength=k).all() else labels
    first[head[::-1]] = rows.offset + np.arange(len(head))[::-1]
    return profile(rows.table, rows.weights, labels, k), first


def _cluster(clustering: Clustering, init: Any, rules: KMeans) -> _State:
    source, scaling, k = clustering.source, clustering.scaling, clustering.recipe.k
    if isinstance(init, str):
        run = clustering.seeded(init)
    else:
        centres = init if isinstance(init, np.ndarray) else _tree_centres(init.cut(k), source, k)
        run = clustering.from_centres(scaling.apply(centres))
    measure, clusters, order = (
        Measure(pairwise=source.plan.missing == "pairwise"),
        numbers(k, "cluster"),
        np.arange(k),
    )

    def labeler() -> Labeler:
        rank = np.argsort(order).astype(np.int32)
        if run.labels is not None:
            return partial(constant, run.labels if (rank == np.arange(k)).all() else rank[run.labels])
        return partial(_nearest_labels, NearestCentre(source.names, scaling, measure, run.seeds, clusters), rank)

    found, first = source.fold(
        partial(_describe, labeler(), k), lambda a, b: (a[0].merge(b[0]), np.minimum(a[1], b[1]))
    )
    if rules.renumber and isinstance(init, str) and init in RANDOM:
        order = np.argsort(first)
    seeds, space = (
        run.seeds[order] if rules.reassign else None,
        partial(measured, measure, scaling, source.gappy),
    )
    part = Partition(source, clusters, labeler(), space, scaling, measure, None, seeds, rules.uncorrelated_ccc)
    return _State(
        clustering, init, rules, replace(run, labels=None), order, part, Profile(*(values[order] for values in found))
    )


def _near_the_data(scaling: Scaling, source: Source) -> Scaling:
    """Move the origin to columns that lie far from it, so that sums keep their digits."""
    remote = np.abs(source.low - scaling.shift) > 1e6 * (source.high - source.low)
    return Scaling(np.where(remote, source.low, scaling.shift), scaling.scale)


@analysis
def kmeans(
    frame: pd.DataFrame,
    n_clusters: int,
    columns: Columns = None,
    *,
    init: Init | None = None,
    algorithm: Literal["lloyd", "hartigan-wong", "macqueen"] | None = None,
    n_init: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    standardize: Standardize | None = None,
    exclude: Columns = None,
    missing: Literal["listwise", "pairwise", "raise"] = "listwise",
    weights: Role = None,
    freq: Role = None,
    matrix: Literal["data"] | None = None,
    convention: ConventionName | None = None,
    random_state: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> KMeansResult:
    """Partition the rows into clusters around their means.

    By default it keeps the best of ten k-means++ starts, run to convergence. ``convention`` gives SAS's
    PROC FASTCLUS, SPSS's QUICK CLUSTER or R's ``kmeans``. docs/kmeans.md has every option.

    Returns the centres, cluster × variable, in the input's units.

    >>> import pdclust
    >>> pdclust.datasets.load("iris").clust.kmeans(3).clusters.n.tolist()
    [50, 62, 38]
    """
    convention_rules = lookup(convention)
    rules = convention_rules.kmeans
    choice("missing", missing, ["listwise", "pairwise", "raise"])
    algorithm = choice(
        "algorithm",
        rules.algorithm if algorithm is None else algorithm,
        ["lloyd", "hartigan-wong", "macqueen"],
    )
    start: Any = rules.init if init is None else init
    random = isinstance(start, str) and choice("init", start, [*RANDOM, "first", "spss", "sas"]) in RANDOM
    starts = whole("n_init", (rules.n_init if random else 1) if n_init is None else n_init)
    if starts > 1 and not random:
        raise OptionError(f"n_init={starts} needs random starts: init='k-means++' or 'random'.")
    stopping = Stopping(
        whole("max_iter", rules.max_iter if max_iter is None else max_iter, 0),
        number("tol", rules.tol if tol is None else tol),
        rules.reassign,
    )
    seed = whole("random_state", random_state, -(2**31) + 1 if rules.as_r and start is rules.init else 0, 2**32 - 1)
    source = open_source(
        frame, convention_rules, columns, exclude, missing, matrix, "profile", weights=weights, freq=freq
    )
    if source.gappy and algorithm != "lloyd":
        raise OptionError(f"algorithm={algorithm!r} needs complete rows. Use algorithm='lloyd' or missing='listwise'.")
    k, described = _checked_k(n_clusters, source), start if isinstance(start, str) else "tree"
    if not isinstance(start, str) and not hasattr(type(start), "linkage_matrix"):
        start, described = _given_centres(start, source, k), "centres"
    recipe = Recipe(k, str(algorithm), stopping, starts, seed, rules.as_r, source.gappy)
    state = _cluster(Clustering(source, _near_the_data(fit_scaling(source, standardize), source), recipe), start, rules)
    notes = []
    if not state.run.converged:
        notes.append(
            f"Not converged: the centres still moved after {len(state.run.changes):,} iteration(s). Raise max_iter."
        )
        if rules.warn_unconverged and max_iter is None:
            warn(notes[0])
    settings = {
        "n_clusters": k, "columns": source.names, "init": described, "algorithm": algorithm, "n_init": starts,
        "max_iter": stopping.max_iter, "tol": stopping.tol, "standardize": standardize,
        "exclude": as_list(exclude, frame.columns), "missing": missing, **role_names(source), "matrix": matrix,
        "convention": convention, "random_state": seed,
    }  # fmt: skip
    return _with_centres(Fit(settings, state, input_tables(source), notes))
