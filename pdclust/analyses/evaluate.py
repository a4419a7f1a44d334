"""The partition tables of labels that came from elsewhere."""

from __future__ import annotations

from functools import partial
from operator import attrgetter
from typing import Any, Literal

import pandas as pd

from ..conventions import ConventionName, lookup
from ..core.distances import Given
from ..errors import InputError, OptionError
from ..frames.columns import Columns, as_list
from ..frames.matrix import read_matrix
from ..frames.roles import Role
from ..frames.rows import Rows
from ..frames.scaling import Scaling, Standardize, fit_scaling
from ..frames.source import ItemSource, open_source
from ..options import choice
from .measures import ANGLES, Measure, MetricName, fit_measure, row_space
from .partition import Partition, PartitionResult, constant, in_space, measured
from .result import Fit, analysis, input_tables, role_names


def _check_rows(measure: Measure, scaling: Scaling, rows: Rows) -> int:
    """A row that has no angle is an error now, rather than at the first silhouette."""
    return len(row_space(measure, scaling, False, rows))


@analysis
def evaluate(
    frame: pd.DataFrame,
    labels: Role,
    columns: Columns = None,
    *,
    metric: MetricName | None = None,
    p: float | None = None,
    standardize: Standardize | None = None,
    exclude: Columns = None,
    missing: Literal["listwise", "pairwise", "raise"] = "listwise",
    weights: Role = None,
    freq: Role = None,
    matrix: Literal["distance", "data"] | None = None,
    convention: ConventionName | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> PartitionResult:
    """Describe and judge a partition, given as a column name or a Series.

    It has the tables of a kmeans result, as SAS's PROC FASTCLUS and R's ``cluster::silhouette`` give them.

    Returns one row for each cluster: cluster, n, within_ss, rms_std, max_distance, nearest, nearest_distance.

    >>> import pdclust
    >>> float(pdclust.datasets.load("iris").clust.evaluate("species").quality.silhouette[0].round(3))
    0.503
    """
    rules = lookup(convention)
    choice("missing", missing, ["listwise", "pairwise", "raise"])
    if labels is None:
        raise OptionError("labels must be a column name or a Series.")
    settings: dict[str, Any]
    if choice("matrix", matrix, [None, "data", "distance"]) == "distance":
        given = read_matrix(
            frame,
            "distance",
            columns,
            exclude,
            weights=weights,
            freq=freq,
            standardize=standardize,
            metric=metric,
            p=p,
        )
        if not pd.api.types.is_list_like(labels):
            raise OptionError("With a distance matrix, labels must be a Series on the matrix's own labels.")
        items = ItemSource(given.names, frame.index.name, labels)
        if not items.n_used:
            raise InputError("No item has a label.")
        space = Given(given.values).take(items.rows.table.rows)
        part = Partition(
            items, items.levels, attrgetter("groups"), partial(in_space, space), None, None, partial(constant, space)
        )
        settings = {
            "labels": getattr(labels, "name", None),
            "columns": given.names,
            "weights": None,
            "freq": None,
        }
    else:
        source = open_source(frame, rules, columns, exclude, missing, matrix, group=labels, weights=weights, freq=freq)
        scaling = fit_scaling(source, standardize)
        measure = fit_measure(metric := metric or "euclidean", p, source, scaling)
        spaces = partial(measured, measure, scaling, source.gappy)
        if measure.name in ANGLES and not source.gappy:
            source.fold(partial(_check_rows, measure, scaling), max)
        elif measure.name in ANGLES:  # each pair has its own means, so no row can be prepared alone
            rows = source.local(f"metric={metric!r} with missing values", "Use missing='listwise'.")
            spaces = partial(in_space, row_space(measure, scaling, True, rows))
        part = Partition(source, source.levels, attrgetter("groups"), spaces, scaling, measure)
        settings = {"labels": source.group_name, "columns": source.names, **role_names(source)}
    settings |= {
        "metric": metric, "p": p, "standardize": standardize, "exclude": as_list(exclude, frame.columns),
        "missing": missing, "matrix": matrix, "convention": convention,
    }  # fmt: skip
    fit = Fit(settings, part, input_tables(part.source))
    return PartitionResult._of(PartitionResult._of(pd.DataFrame(), fit).clusters, fit)
