"""Each analysis as its R equivalent."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.distances import Given
from ..errors import RError
from ..frames.rows import Rows
from ..frames.scaling import fit_scaling
from ..frames.source import Source
from ..parity.r import Job, literal
from .result import Result, frame_of, numbers

if TYPE_CHECKING:
    from .hclust import HclustResult
    from .kmeans import KMeansResult
    from .lda import LdaResult
    from .stepwise import StepwiseResult

_CORRELATION = 'cor(t(x), use = "pairwise.complete.obs")'
_DISTANCES = {
    "euclidean": "dist(x)",
    "sqeuclidean": "dist(x)^2",
    "manhattan": 'dist(x, "manhattan")',
    "chebyshev": 'dist(x, "maximum")',
    "minkowski": 'dist(x, "minkowski", p = {p})',
    "canberra": 'dist(x, "canberra")',
    "jaccard": 'dist(x, "binary")',
    "mahalanobis": "mahalanobis_distance(x)",
    "cosine": "cosine_distance(x)",
    "correlation": f"as.dist(1 - {_CORRELATION})",
    "abs_correlation": f"as.dist(1 - abs({_CORRELATION}))",
}
_ALGORITHMS = {"lloyd": "Lloyd", "hartigan-wong": "Hartigan-Wong", "macqueen": "MacQueen"}


def _require(function: str, result: Result, **allowed: tuple[Any, ...]) -> None:
    settings = result._fit.settings
    for option, values in {"weights": (None,), "freq": (None,), **allowed}.items():
        if settings.get(option) not in values:
            remedy = f"Use {option}={values[0]!r}" if values[0] is not None else f"Leave {option} out"
            raise RError(
                f"R's {function} has no equivalent of {option}={settings[option]!r}. {remedy} to compare with it."
            )


def _rows(source: Source) -> Rows:
    return source.local("Comparing with R", "Compare on a sample that you .compute().")


def _by_position(table: pd.DataFrame, key: str) -> pd.DataFrame:
    return pd.DataFrame(table.to_numpy(), numbers(len(table), key), numbers(table.shape[1], "column"))


def _labels(codes: Array) -> pd.DataFrame:
    return frame_of(row=np.arange(len(codes)) + 1, cluster=codes + 1)


def _standardizing(result: Result) -> list[str]:
    how = result._fit.settings["standardize"]
    return [f'x <- standardized(x, "{how}")'] if how else []


def hclust_job(result: HclustResult) -> Job:
    tree, settings, linkage = result._tree, result._fit.settings, result._tree.linkage
    methods = tuple(m for m in ("average", linkage.method) if m not in ("within", "pairwise_median"))
    _require("hclust", result, convention=("r", None), method=methods)
    space, source, k = tree.items.space, result._state.source, settings["n_clusters"]
    if source is None or (isinstance(space, Given) and settings["metric"] not in (*_DISTANCES, "lance_williams")):
        data, code = space.values, ["d <- as.dist(x)"]
    else:
        _require("dist", result, metric=tuple(name for name in _DISTANCES if name != "cosine" or not source.gappy))
        table = _rows(source).table
        if settings["axis"] == "columns":
            table = table.select([source.names.index(name) for name in tree.items.labels])
        distance = _DISTANCES[settings["metric"]].format(p=literal(settings["p"] or 2))
        data, code = (
            table.matrix(),
            [*_standardizing(result), *["x <- t(x)"] * (settings["axis"] == "columns"), f"d <- {distance}"],
        )
    function, height = "hclust", "tree$height"
    if linkage.method == "diana":
        function, call = "diana", "as.hclust(cluster::diana(d))"
    elif linkage.method.startswith("flexible"):
        name, value = (
            ("flexible", (1 - linkage.beta) / 2) if linkage.method == "flexible" else ("gaverage", linkage.beta)
        )
        function, call = (
            "agnes",
            f'as.hclust(cluster::agnes(d, method = "{name}", par.method = {literal(value)}))',
        )
    elif linkage.squares and linkage.method != "ward.D2":
        call, height = f'hclust(d^2, "{linkage.method.replace("ward", "ward.D")}")', "sqrt(tree$height)"
    else:
        call = f'hclust(d, "{"ward.D" if linkage.method == "ward" else linkage.method}")'
    code += [f"tree <- {call}", f"tables <- tree_tables(tree, d, {k or 'NULL'}, {height})"]
    tables = {"result": result._main.assign(cluster1=tree.merges.first + 1, cluster2=tree.merges.second + 1)}
    if function == "hclust":
        tables["leaves"] = frame_of(position=np.arange(len(space)) + 1, dendrogram=result._leaf_order()[0] + 1)
    if k:
        tables[f"labels@{k}"] = _labels(result._partition.labeler(tree.items.source.rows))
    return Job(function, {"x": data}, code, tables, packages=["cluster"] * (function != "hclust"))


def kmeans_job(result: KMeansResult) -> Job:
    state, settings = result._state, result._fit.settings
    source, recipe, run = state.clustering.source, state.clustering.recipe, state.run
    _require("kmeans", result, tol=(0,), **({"missing": ("listwise",)} if source.gappy else {}))
    if not len(run.changes) or (recipe.stopping.reassign and not run.converged):
        raise RError("R's kmeans does not assign the rows again at the end. Raise max_iter until the run converges.")
    rows = _rows(source)
    data, start = {"x": rows.table.matrix()}, f"{recipe.k}, nstart = {recipe.n_init}"
    if not (recipe.as_r and settings["init"] == "random"):
        scaling = fit_scaling(source, settings["standardize"])
        data["centres"], start = (
            run.initial + (state.clustering.scaling.shift - scaling.shift) / scaling.scale,
            "centres",
        )
    code = [
        *_standardizing(result),
        f"set.seed({recipe.seed % 2**31 if start == 'centres' else recipe.seed})",
        f"fit <- kmeans(x, {start if recipe.k > 1 else 1}, iter.max = {recipe.stopping.max_iter}, "
        f'algorithm = "{_ALGORITHMS[recipe.algorithm]}")',
        "tables <- kmeans_tables(fit, x)",
    ]
    as_started = np.argsort(state.order)
    tables = {
        "result": _by_position(result.centers.iloc[as_started], "cluster"),
        "clusters": result.clusters.iloc[as_started].assign(cluster=np.arange(recipe.k) + 1),
        "labels": _labels(state.order[state.partition.labeler(rows)]),
    }
    return Job("kmeans", data, code, tables)


def _grouped(rows: Rows, positions: Array) -> dict[str, Array]:
    assert rows.groups is not None
    return {"x": rows.table.select(positions).matrix(), "group": rows.groups[:, None] + 1}


def lda_job(result: LdaResult) -> Job:
    model = result._model
    function = "MASS::qda" if model.data.separate else "MASS::lda"
    _require(function, result)
    rows, g = _rows(model.data.source), len(model.priors)
    axes = "prior" if model.data.rules.priors_turn_axes else f"tabulate(group, {g}) / length(group)"
    code = [
        f"prior <- c({', '.join(map(literal, model.priors))})",
        f"tables <- lda_tables(x, factor(group), prior, {str(model.data.separate).upper()}, {axes})",
    ]
    tables = {
        "result": result._main,
        "coefficients": _by_position(result.coefficients.iloc[:-1], "variable"),
        **{name: _by_position(getattr(result, name), "group") for name in ("centroids", "means")},
        **{
            name: _by_position(getattr(result, name).iloc[rows.table.rows], "row")
            for name in ("posteriors", "cv_posteriors")
        },
    }
    return Job(function, _grouped(rows, model.positions), code, tables, ("coefficients", "centroids"), ["MASS"])


def stepwise_job(result: StepwiseResult) -> Job:
    state, function = result._state, "klaR::greedy.wilks"
    fixed: dict[str, Any] = {
        "convention": "r",
        "direction": "forward",
        "method": "wilks",
        "f_enter": None,
        "include": [],
    }
    _require(
        function,
        result,
        max_variables=(len(state.data.names),),
        **{option: (value,) for option, value in fixed.items()},
    )
    if not state.selection.changes or not state.selection.finished:
        raise RError(f"R's {function} can neither select nothing nor stop at max_steps.")
    code = [f"tables <- stepwise_tables(x, factor(group), {literal(state.rules.enter)})"]
    steps = result._main.assign(variable=np.array(state.selection.changes) + 1)
    return Job(
        function,
        _grouped(_rows(state.data.source), state.data.variables),
        code,
        {"result": steps},
        packages=["klaR"],
    )
