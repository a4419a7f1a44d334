"""Clustering of variables."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from ..conventions import ConventionName, lookup
from ..core.arrays import Array
from ..core.varclus.matrices import to_correlations
from ..core.varclus.splitting import (
    Level,
    Settings,
    cluster_variables,
    from_eigenvectors,
    from_groups,
    project,
)
from ..errors import InputError, OptionError, RError, UnavailableError
from ..frames.columns import Columns, as_list, flat_index, locate, require_numbers
from ..frames.matrix import read_matrix
from ..frames.roles import Role
from ..frames.rows import Rows, numbered
from ..frames.source import Source, open_source
from ..options import choice, flag, listing, number, whole
from .result import Fit, Names, Result, analysis, frame_of, input_tables, numbers, role_names, table
from .scorers import Components, on_new_rows, per_row_frame
from .variables import Variables, covariances, initial_groups, prepare

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Initial: TypeAlias = Literal["random"] | Mapping[Hashable, Hashable] | pd.Series | Iterable[Any] | None


@dataclass(frozen=True)
class _State:
    source: Source | None
    variables: Variables
    levels: list[Level]
    splits: list[int]
    at: int

    @property
    def level(self) -> Level:
        return self.levels[self.at]


def _main_table(state: _State) -> pd.DataFrame:
    level = state.level
    order = np.argsort(level.labels, kind="stable")
    return frame_of(
        variable=flat_index(state.variables.names[j] for j in order),
        cluster=level.labels[order].astype(np.int64) + 1,
        r2_own=level.own[order],
        r2_next=level.other[order],
        next_cluster=numbered(level.next[order]),
        ratio=level.ratio[order],
    )


def _row_scores(scorer: Components, positions: list[int], rows: Rows) -> pd.DataFrame:
    return per_row_frame(rows.spread(scorer.values(rows.table.select(positions))), rows.frame.index, scorer.columns)


class VarclusResult(Result):
    """One row for each variable: variable, cluster, r2_own, r2_next, next_cluster, ratio."""

    _title = "Variable clustering"
    _heading = "Variables by cluster"
    _reading = "A variable fits its cluster well when r2_own is high, r2_next is low, and so the ratio is near 0."
    _report = ("clusters", "result", "scoring", "structure", "correlations", "history")
    _pictures = ("plot_history", "plot_structure", "plot_dendrogram")

    def _by_variable(self, values: Array) -> pd.DataFrame:
        return pd.DataFrame(
            values, flat_index(self._state.variables.names, "variable"), numbers(values.shape[1], "cluster")
        )

    @table
    def _weights(self) -> Array:
        level = self._state.level
        weights = np.zeros((len(level.labels), len(level.explained)))
        weights[np.arange(len(weights)), level.labels] = level.weights
        return weights

    @table
    def clusters(self) -> pd.DataFrame:
        """The variance that each cluster's component explains. A large second eigenvalue means two dimensions."""
        level = self._state.level
        return frame_of(
            cluster=np.arange(len(level.explained)) + 1,
            n=np.bincount(level.labels),
            variation=level.variation,
            explained=level.explained,
            proportion=level.explained / level.variation,
            second_eigenvalue=level.second,
        )

    @table
    def history(self) -> pd.DataFrame:
        """One row for each level: what it explains, its worst cluster and variable, and the cluster split next."""
        levels, centroid = (
            self._state.levels[: self._state.at + 1],
            self._fit.settings["component"] == "centroid",
        )
        explained = np.array([level.explained.sum() for level in levels])
        return frame_of(
            n_clusters=[len(level.explained) for level in levels],
            explained=explained,
            proportion=explained / levels[0].variation.sum(),
            min_proportion=[(level.explained / level.variation).min() for level in levels],
            max_second_eigenvalue=[np.nan if centroid else np.nan_to_num(level.second).max() for level in levels],
            min_r2=[level.own.min() for level in levels],
            max_ratio=[level.ratio.max() for level in levels],
            split=numbered(np.array([*self._state.splits[: self._state.at], -1])),
            converged=[level.converged for level in levels],
        )

    @table
    def scoring(self) -> pd.DataFrame:
        """Multiply the standardized variables by these coefficients to get the cluster components."""
        return self._by_variable(self._weights * np.sqrt(self._state.variables.matrix.diagonal())[:, None])

    @table
    def structure(self) -> pd.DataFrame:
        """The correlation of each variable with each cluster component."""
        matrix, level = self._state.variables.matrix, self._state.level
        out, root = np.empty((len(level.explained), len(matrix))), np.sqrt(matrix.diagonal())
        for c, row in enumerate(out):
            project(matrix, np.flatnonzero(level.labels == c), level.weights, root, row)
        return self._by_variable(out.T)

    @table
    def correlations(self) -> pd.DataFrame:
        """The correlations between the cluster components."""
        values = self.scoring.to_numpy().T @ self.structure.to_numpy()
        return pd.DataFrame((values + values.T) / 2, numbers(len(values), "cluster"), numbers(len(values), "cluster"))

    @table
    def _components(self) -> Components:
        variables = self._state.variables
        if variables.mean is None:
            raise UnavailableError(
                "A matrix holds no means to score rows with. Multiply standardized columns by .scoring."
            )
        weights = self.scoring.to_numpy().T / variables.residual_std
        weights = np.ascontiguousarray(np.hstack([weights, -weights @ variables.slopes]) / variables.std)
        pairwise = self._fit.settings["missing"] == "pairwise"
        return Components(
            variables.names + variables.partialled,
            variables.mean,
            weights,
            numbers(len(weights), "cluster"),
            pairwise,
        )

    def _own_scores(self) -> partial[pd.DataFrame]:
        scorer = self._components
        known = {name: j for j, name in enumerate(self._state.source.names)}
        return partial(_row_scores, scorer, [known[name] for name in scorer.names])

    def cut(self, k: int) -> VarclusResult:
        """The same kind of result at the level with k clusters."""
        first = len(self._state.levels[0].explained)
        state = replace(self._state, at=whole("k", k, first, first + len(self._state.levels) - 1) - first)
        return self._derived(VarclusResult, _main_table(state), state)

    def representatives(self, by: pd.Series | Mapping[Hashable, float] | None = None) -> list[Hashable]:
        """One variable for each cluster: the lowest ratio, or the highest of ``by``, such as information values."""
        main = self._main
        merit = -main["ratio"].fillna(1 - main["r2_own"]).round(12)
        if by is not None:
            if not isinstance(by, pd.Series | Mapping) or (isinstance(by, pd.Series) and not by.index.is_unique):
                raise OptionError("by must be a Series or mapping with one number for each variable name.")
            given = dict(by.items())
            values = require_numbers(pd.Series([given.get(name) for name in main["variable"]], name="by"), "Option")
            if np.isnan(values).any():
                raise InputError(
                    f"by has no value for {listing(main['variable'][np.isnan(values)])}. Give each variable one."
                )
        order = np.lexsort([-merit, *([] if by is None else [-values.astype(float)]), main["cluster"]])
        return main.iloc[order].drop_duplicates("cluster")["variable"].tolist()

    def scores(self, new: pd.DataFrame | None = None) -> pd.DataFrame:
        """Each row's cluster components, of the fitted rows or of new ones. They have variance 1 on the fitted rows."""
        with self._running():
            if new is None:
                scores = self._own_scores()
                return self._state.source.per_row(scores)
            return on_new_rows(new, self._components.names, self._components.scores)

    def augment(self, name: Names = None) -> pd.DataFrame:
        """The input with the scores as ``cluster1``, ``cluster2``, ... ``name`` is another prefix, or a mapping."""
        scores, clusters = self._own_scores(), self._components.columns
        return self._augmented(
            self._state.source,
            scores,
            [f"cluster{c}" for c in clusters],
            [f"{name}{c}" for c in clusters],
            name,
        )

    def _notes(self) -> list[str]:
        state = self._fit.state
        if state is None or state.level.converged:
            return self._fit.notes
        return [
            *self._fit.notes,
            "Variables were still moving at this level: raise max_iter or max_search to let them settle.",
        ]

    def _r_job(self) -> Any:
        raise RError("R has no VARCLUS. To check this result, pass SAS's own table to pdclust.compare.")

    def plot_dendrogram(self, ax: Axes | None = None) -> Axes:
        """The tree of a fit with ``hierarchy=True``, by the proportion of variance explained."""
        from ..display import variable_plots

        if not self._fit.settings["hierarchy"]:
            raise UnavailableError("Only a hierarchical fit has a tree: use hierarchy=True.")
        return variable_plots.dendrogram(self._main, self.history, ax)

    def plot_structure(self, ax: Axes | None = None) -> Axes:
        """A heat map of each variable's correlation with each component."""
        from ..display import variable_plots

        order = self.structure.index.get_indexer(flat_index(self._main["variable"]))
        return variable_plots.heat_map(self.structure.iloc[order], "Cluster structure", ax, rows=self._main["cluster"])

    def plot_correlations(self, ax: Axes | None = None) -> Axes:
        """A heat map of the variables' correlations, ordered by cluster."""
        from ..display import variable_plots

        order, names = np.argsort(self._state.level.labels, kind="stable"), flat_index(self._main["variable"])
        values = pd.DataFrame(to_correlations(self._state.variables.matrix)[np.ix_(order, order)], names, names)
        return variable_plots.heat_map(
            values, "Correlations by cluster", ax, self._main["cluster"], self._main["cluster"]
        )

    def plot_history(self, ax: Axes | None = None) -> Axes:
        """The proportion of variance explained at each level."""
        from ..display import variable_plots

        return variable_plots.history(self.history, ax)


def _stopping(
    max_eigen: Any, proportion: Any, limited: bool, centroid: bool, unit: float
) -> tuple[float | None, float | None]:
    """The two thresholds. Only the rules that were given count; with a number of clusters alone, none stops it."""
    if centroid and max_eigen is not None:
        raise OptionError("max_eigen needs principal components. With component='centroid' use proportion=.")
    if proportion is not None:
        proportion = number("proportion", proportion, 0, 100)
        proportion /= 100 if proportion > 1 else 1
    if max_eigen is not None or proportion is not None:
        return None if max_eigen is None else number("max_eigen", max_eigen), proportion
    return (None, np.inf if limited else 0.75) if centroid else (-np.inf if limited else unit, None)


@analysis
def varclus(
    frame: pd.DataFrame,
    columns: Columns = None,
    *,
    max_eigen: float | None = None,
    proportion: float | None = None,
    max_clusters: int | None = None,
    min_clusters: int | None = None,
    component: Literal["principal", "centroid"] = "principal",
    covariance: bool = False,
    hierarchy: bool = False,
    initial: Initial = None,
    max_iter: int | None = None,
    max_search: int | None = None,
    partial: Columns = None,
    n_obs: int | None = None,
    exclude: Columns = None,
    missing: Literal["listwise", "pairwise", "raise"] = "listwise",
    weights: Role = None,
    freq: Role = None,
    matrix: Literal["correlation", "covariance", "data"] | None = None,
    convention: ConventionName | None = None,
    random_state: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> VarclusResult:
    """Divide the variables into clusters that one component each can stand for.

    This is SAS's PROC VARCLUS; SPSS and R have no equivalent. A cluster splits while its second
    eigenvalue is above ``max_eigen``, or its explained share below ``proportion``, up to
    ``max_clusters``. With none of them given, ``max_eigen`` is 1. docs/varclus.md has every option.

    Returns one row for each variable: variable, cluster, r2_own, r2_next, next_cluster, ratio.

    >>> import pdclust
    >>> harman = pdclust.datasets.load("harman")
    >>> harman.clust.varclus(matrix="correlation").representatives()
    ['arm_span', 'weight']
    """
    rules, notes = lookup(convention), list[str]()
    centroid = choice("component", component, ["principal", "centroid"]) == "centroid"
    choice("missing", missing, ["listwise", "pairwise", "raise"])
    partialled = as_list(partial, frame.columns)
    locate(partialled, {name: j for j, name in enumerate(frame.columns)}, "partial")
    wanted = (
        None if columns is None else [n for n in as_list(columns, frame.columns) if n not in partialled] + partialled
    )
    source = mean = None
    if choice("matrix", matrix, [None, "data", "correlation", "covariance"]) in (None, "data"):
        if n_obs is not None:
            raise OptionError(
                "n_obs records the rows behind a matrix: it goes with matrix='correlation' or 'covariance'."
            )
        kind: Any = "pairwise" if missing == "pairwise" else "pooled"
        source = open_source(frame, rules, wanted, exclude, missing, matrix, kind, weights=weights, freq=freq)
        names, tables, roles = source.names, input_tables(source), role_names(source)
        values, mean, flat = covariances(source, notes)
    else:
        given = read_matrix(frame, str(matrix), wanted, exclude, weights=weights, freq=freq)
        names, values, flat, roles = (
            given.names,
            given.values,
            given.values.diagonal() == 0,
            {"weights": None, "freq": None},
        )
        tables = {"_counts": None if n_obs is None else [whole("n_obs", n_obs, 2)] * 2, "_skipped": []}
        if covariance and matrix == "correlation":
            raise OptionError("covariance=True needs variances, which a correlation matrix does not hold.")
    if absent := [name for name in partialled if name not in names]:
        raise InputError(f"partial: column {absent[0]!r} holds no numbers, or has another role.")
    variables = prepare(names, values, mean, flat, partialled, flag("covariance", covariance), tables["_skipped"])
    p, clustered = len(variables.names), variables.matrix

    most = p if max_clusters is None else min(whole("max_clusters", max_clusters), p)
    fewest = min(2, most) if isinstance(initial, str) else 1
    least = whole("min_clusters", fewest if min_clusters is None else min_clusters, 1, most)
    if isinstance(initial, str) and initial not in variables.names:
        choice("initial", initial, ["random"])
        labels = np.random.default_rng(whole("random_state", random_state, 0)).permutation(p) % least
    elif initial is not None:
        groups = initial_groups(initial, variables.names, {name for name, _ in tables["_skipped"]})
        if len(groups) > most or min_clusters not in (None, len(groups)):
            raise OptionError(
                f"initial gives {len(groups)} clusters, which disagrees with min_clusters or max_clusters."
            )
        labels, least, initial = (
            from_groups(clustered, groups, centroid),
            len(groups),
            [[variables.names[j] for j in g] for g in groups],
        )
    else:
        labels = from_eigenvectors(clustered, least) if least > 1 else np.zeros(p, np.int64)

    eigen, share = _stopping(max_eigen, proportion, max_clusters is not None, centroid, clustered.trace() / p)
    passes = whole("max_iter", (1 if centroid else 10) if max_iter is None else max_iter, 0)
    searches = whole("max_search", 1000 // p if max_search is None else max_search, 0)
    levels, splits = cluster_variables(
        clustered,
        labels,
        Settings(centroid, flag("hierarchy", hierarchy), eigen, share, most, passes, searches),
    )
    settings = {
        "columns": variables.names, "max_eigen": None if eigen == -np.inf else eigen,
        "proportion": None if share == np.inf else share, "max_clusters": most, "min_clusters": least,
        "component": component, "covariance": bool(covariance), "hierarchy": bool(hierarchy), "initial": initial,
        "max_iter": passes, "max_search": searches, "partial": partialled, "n_obs": n_obs,
        "exclude": as_list(exclude, frame.columns), "missing": missing, **roles, "matrix": matrix,
        "convention": convention, "random_state": random_state,
    }  # fmt: skip
    state = _State(source, variables, levels, splits, len(levels) - 1)
    return VarclusResult._of(_main_table(state), Fit(settings, state, tables, notes))
