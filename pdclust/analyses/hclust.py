"""Hierarchical clustering."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from ..conventions import ConventionName, lookup
from ..core.arrays import Array, ratio
from ..core.linkage import tree as trees
from ..core.linkage.forest import TIE
from ..core.partition import cubic_criterion, pseudo_f
from ..errors import OptionError, UnavailableError
from ..frames.columns import Columns, as_list
from ..frames.roles import Role
from ..frames.scaling import Standardize, fit_scaling
from ..frames.source import FrameSource, Source, is_dask, open_source
from ..options import choice, number, whole
from .items import of_columns, of_matrix, of_rows
from .measures import CORRELATIONS, MetricLike, fit_measure
from .partition import Partition, PartitionResult, box_sides, constant, in_space
from .result import Fit, Result, analysis, counts, frame_of, input_tables, numbers, role_names, table
from .trees import FLEXIBLE, METHODS, Linkage, Tree

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..parity.r import Job

Method = Literal[
    "single", "complete", "average", "mcquitty", "centroid", "median", "ward", "ward.D", "ward.D2",
    "within", "flexible", "flexible_average", "pairwise_median", "diana",
]  # fmt: skip
_QUICK_TO_REGROW = 5_000
_TREE_TABLES = ("history", "leaves", "linkage_matrix", "cophenetic_correlation")


@dataclass(frozen=True)
class _State:
    tree: Tree
    source: Source | None  # None for matrix input
    partition: Partition | None = None


def _schedule(tree: Tree) -> pd.DataFrame:
    merges, plan, labels = tree.merges, tree.schedule, tree.items.labels
    return frame_of(
        stage=np.arange(len(merges.first)) + 1,
        cluster1=labels.take(merges.first),
        cluster2=labels.take(merges.second),
        height=tree.heights.copy(),
        n=counts(plan.size.sum(axis=1)),
        first1=plan.formed[:, 0].copy(),
        first2=plan.formed[:, 1].copy(),
        next_stage=plan.next.copy(),
        tied=merges.tied.copy(),
    )


class HclustResult(PartitionResult):
    """One row for each merge: stage, cluster1, cluster2, height, n, first1, first2, next_stage, tied."""

    _title = "Hierarchical clustering"
    _heading = "Agglomeration schedule"
    _reading = "Each merge in turn. A jump in height suggests stopping at the stage before it."
    _report = (
        "result",
        "history",
        "cophenetic_correlation",
        "clusters",
        "centers",
        "stds",
        "distances",
        "anova",
        "quality",
    )
    _pictures = ("plot_dendrogram", "plot_history", "plot_clusters", "plot_profiles")

    @property
    def _tree(self) -> Tree:
        return self._state.tree

    @property
    def _partition(self) -> Partition:
        if self._state.partition is None:
            raise UnavailableError("The tree is not cut into clusters yet. Use .cut(k), or hclust(n_clusters=k).")
        return self._state.partition

    @property
    def _n_items(self) -> int:
        return len(self._tree.items.space)

    def _table_names(self) -> list[str]:
        names = super()._table_names()
        return names if self._state.partition else [name for name in names if name not in vars(PartitionResult)]

    @table
    def history(self) -> pd.DataFrame:
        """Look for peaks of pseudo_f and ccc, and for the level just before a jump in pseudo_t2."""
        tree, items = self._tree, self._tree.items
        plan, added, n = tree.schedule, tree.increments, items.size.sum()
        within, inside = np.cumsum(added), added.copy()
        trees.accumulate_up(plan.formed, inside)
        clusters, total, df = np.arange(len(added), 0, -1), within[-1], plan.size.sum(axis=1) - 2
        r2 = 1 - ratio(within, total)
        box = np.empty(0) if items.scaling is None else box_sides(items.source, items.scaling, False)
        expected, ccc = cubic_criterion(r2, clusters, n, box)
        return frame_of(
            n_clusters=clusters,
            within_ss=within,
            r2=r2,
            semipartial_r2=ratio(added, total),
            pseudo_f=pseudo_f(within, total, clusters, n),
            pseudo_t2=ratio(added, ratio(trees.of_sides(plan, inside), np.where(df > 0, df, np.nan))),
            expected_r2=expected,
            ccc=ccc,
        )

    def _leaf_order(self, order: str | None = None) -> tuple[Array, Array]:
        return trees.leaves(self._tree.merges, self._tree.schedule, order or self._tree.linkage.rules.leaves)

    @table
    def leaves(self) -> pd.DataFrame:
        """The labels in the order of the dendrogram, and of SPSS's icicle plot."""
        labels = self._tree.items.labels
        dendrogram, icicle = (labels.take(self._leaf_order(order)[0]) for order in (None, "icicle"))
        return frame_of(position=np.arange(len(labels)) + 1, dendrogram=dendrogram, icicle=icicle)

    @table
    def linkage_matrix(self) -> Array:
        """The tree in the format of SciPy and seaborn, over the items used."""
        tree, plan = self._tree, self._tree.schedule
        nodes = np.where(plan.formed > 0, plan.formed + len(plan.next), np.column_stack(tree.merges[:2]))
        nodes = np.where(trees.sides(plan, tree.linkage.rules.leaves)[:, None], nodes[:, ::-1], nodes)
        return np.column_stack([nodes, tree.heights, plan.points.sum(axis=1)])

    @table
    def cophenetic_correlation(self) -> float:
        """How well the heights keep the original distances: their correlation over all pairs."""
        return self._tree.cophenetic_correlation()

    def cut(self, k: int | None = None, *, height: float | None = None) -> HclustResult:
        """The same result with the partition tables, for exactly k clusters or for the merges up to a height."""
        tree, items, n = self._tree, self._tree.items, self._n_items
        if (k is None) == (height is None):
            raise OptionError("Give cut either a number of clusters or height=.")
        if k is None:  # after an inversion, a lower merge still needs the higher one before it
            k = n - int(
                np.searchsorted(np.maximum.accumulate(tree.heights), number("height", height) * (1 + TIE), "right")
            )
        labeler = partial(constant, trees.cut(tree.merges, k := whole("n_clusters", k, 1, n)))
        euclidean = items.euclidean if items.scaling is None else None
        part = Partition(
            items.source,
            numbers(k, "cluster"),
            labeler,
            partial(in_space, items.space),
            items.scaling,
            items.measure,
            euclidean,
        )
        result = self._derived(HclustResult, self._main, replace(self._state, partition=part), n_clusters=k)
        result._fit.tables.update({name: self._fit.tables[name] for name in _TREE_TABLES if name in self._fit.tables})
        result._fit.again = self._fit.again and partial(self._fit.again, n_clusters=k)
        return result

    _with_clusters = cut

    def tie_sensitivity(self, k: int) -> float:
        """The share of items that change cluster, at k clusters, when ties fall the other way."""
        with self._running():
            return self._tree.tie_sensitivity(whole("k", k, 1, self._n_items))

    def _notes(self) -> list[str]:
        tied, part = self._tree.merges.tied, self._state.partition
        if part is None or not tied.any():
            return self._fit.notes
        k, note = len(part.clusters), []
        divisive = self._tree.linkage.method == "diana"
        if len(tied) >= _QUICK_TO_REGROW and (divisive or tied[: len(tied) + 1 - k].any()):
            note = [f"{tied.sum():,} merges were tied, which may bear on this cut: see tie_sensitivity({k})."]
        elif len(tied) < _QUICK_TO_REGROW and (share := self.tie_sensitivity(k)) > 0:
            note = [
                f"Ties bear on this cut: {share:.1%} of the items change cluster if tied merges fall the other way."
            ]
        elif 1 < k <= len(tied) and tied[-k]:
            note = ["The last merge of this cut was tied with another."]
        return [*self._fit.notes, *note]

    def _stored(self) -> Result:
        """The schedule names every row, so only the clusters are kept."""
        result = self._derived(PartitionResult, self.clusters, self._partition)
        result._fit.tables.update({n: v for n, v in self._fit.tables.items() if n in vars(PartitionResult)})
        return result

    def _r_job(self) -> Job:
        from .r_jobs import hclust_job

        return hclust_job(self)

    def plot_dendrogram(self, k: int | None = None, ax: Axes | None = None) -> Axes:
        """The tree, coloured by cluster if it is cut or k is given. With many leaves it shows only the top merges."""
        from ..display import tree_plots

        tree, k = self._tree, self._fit.settings["n_clusters"] if k is None else k
        labels = None if k is None else trees.cut(tree.merges, whole("k", k, 1, self._n_items))
        title = f"{tree.linkage.method} linkage" if tree.linkage.method != "diana" else "DIANA"
        return tree_plots.dendrogram(*self._leaf_order(), tree.heights, tree.items.labels, labels, title, ax)

    def plot_icicle(self, ax: Axes | None = None) -> Axes:
        """SPSS's icicle plot: neighbours are in one cluster wherever the bar between them reaches."""
        from ..display import tree_plots

        return tree_plots.icicle(*self._leaf_order("icicle"), self._tree.items.labels, ax)

    def plot_history(self, ax: Axes | None = None) -> Axes:
        """R² and semipartial R² over the last merges."""
        from ..display import tree_plots

        return tree_plots.history(self.history, ax)


@analysis
def hclust(
    frame: pd.DataFrame,
    columns: Columns = None,
    *,
    method: Method | None = None,
    metric: MetricLike | None = None,
    axis: Literal["rows", "columns"] = "rows",
    n_clusters: int | None = None,
    beta: float | None = None,
    p: float | None = None,
    standardize: Standardize | None = None,
    exclude: Columns = None,
    missing: Literal["listwise", "pairwise", "raise"] = "listwise",
    freq: Role = None,
    matrix: Literal["distance", "correlation", "covariance", "data"] | None = None,
    convention: ConventionName | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> HclustResult:
    """Build a tree of the rows or the columns.

    This is SAS's PROC CLUSTER, SPSS's CLUSTER, and R's ``hclust``, ``agnes`` and ``diana``. Ties fall as
    in R unless ``convention`` names another program. docs/hclust.md has every option.

    Returns one row for each merge: stage, cluster1, cluster2, height, n, first1, first2, next_stage, tied.

    >>> import pdclust
    >>> tree = pdclust.datasets.load("drinks").clust.hclust(convention="spss")
    >>> tree.height.head(2).round(2).tolist()
    [13.13, 25.97]
    >>> tree.cut(3).clusters.n.tolist()
    [2, 7, 7]
    """
    convention_rules = lookup(convention)
    rules = convention_rules.trees
    name = choice("method", rules.method if method is None else method, METHODS)
    if name in rules.ambiguous:
        raise OptionError(
            "In R, 'ward' means ward.D, but elsewhere it means ward.D2. Say method='ward.D' or 'ward.D2'."
        )
    if beta is not None and name not in FLEXIBLE:
        raise OptionError(f"beta applies to the flexible methods, not to method={name!r}.")
    beta = number("beta", -0.25 if beta is None else beta, -1, 0.999) if name in FLEXIBLE else None
    choice("missing", missing, ["listwise", "pairwise", "raise"])
    choice("axis", axis, ["rows", "columns"])
    n_clusters = None if n_clusters is None else whole("n_clusters", n_clusters)
    tables: dict[str, Any]
    source = None
    if choice("matrix", matrix, [None, "data", "distance", "correlation", "covariance"]) not in (
        None,
        "data",
    ):
        items, chosen = of_matrix(frame, str(matrix), metric, columns, exclude, freq=freq, standardize=standardize, p=p)
        names, freq = items.labels.tolist(), None
        tables = input_tables(items.source) if matrix == "distance" else {"_counts": None, "_skipped": []}
    else:
        if axis == "rows" and is_dask(frame):
            raise UnavailableError(
                "A tree of rows needs them all in one place. Use kmeans on the Dask frame, or .compute() a sample."
            )
        chosen = rules.metric if metric is None else metric
        first: Any = ("pairwise" if missing == "pairwise" else "pooled") if chosen in CORRELATIONS else None
        source = open_source(frame, convention_rules, columns, exclude, missing, matrix, first, freq=freq)
        scaling, tables = fit_scaling(source, standardize), input_tables(source)
        measure = None if callable(chosen) else fit_measure(chosen, p, source, scaling)
        if axis == "rows" and isinstance(source, FrameSource):
            items = of_rows(source, scaling, measure, chosen)
        else:
            items = of_columns(source, scaling, measure, chosen, tables["_skipped"])
        names, freq, chosen = source.names, role_names(source)["freq"], chosen if measure else "function"
    tree = Tree.grow(items, Linkage(name, beta or 0.0, rules, chosen == "sqeuclidean", insist=convention is not None))
    settings = {
        "columns": names, "method": name, "metric": chosen, "axis": axis, "n_clusters": None, "beta": beta,
        "p": 2.0 if p is None and chosen == "minkowski" else p, "standardize": standardize,
        "exclude": as_list(exclude, frame.columns), "missing": missing, "freq": freq, "matrix": matrix,
        "convention": convention, "ties": rules.ties if tree.built.exact else "lowest row",
        "route": tree.built.route,
    }  # fmt: skip
    notes = [] if tree.built.exact else ["Some ties went to the lowest row. convention='r' gives R's exact merges."]
    result = HclustResult._of(_schedule(tree), Fit(settings, _State(tree, source), tables, notes))
    return result if n_clusters is None else result.cut(n_clusters)
