"""What hclust clusters: rows, columns or the items of a matrix, with their distances."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.distances import Given, Space
from ..core.varclus.matrices import to_correlations
from ..errors import InputError
from ..frames.columns import Columns
from ..frames.matrix import read_matrix
from ..frames.scaling import Scaling
from ..frames.source import FrameSource, ItemSource, Source
from ..options import choice
from . import measures
from .measures import CORRELATIONS, Measure, column_space, row_space
from .partition import constant


@dataclass(frozen=True)
class Items:
    """The rows or columns to cluster."""

    source: FrameSource
    space: Space
    euclidean: Callable[[], Space]  # the distances behind sums of squares
    scaling: Scaling | None = None  # None where the items have no coordinates
    measure: Measure | None = None

    @cached_property
    def size(self) -> Array:
        return self.source.rows.weights.dense(len(self.space)).freq

    @cached_property
    def labels(self) -> pd.Index:
        index, table = self.source.frame.index.to_flat_index(), self.source.rows.table
        return (index if table.n == len(index) else index.take(table.rows)).rename(None)


def of_matrix(
    frame: Any, kind: str, metric: Any, columns: Columns, exclude: Columns, **row_options: Any
) -> tuple[Items, Any]:
    given = read_matrix(frame, kind, columns, exclude, metric=metric if kind == "distance" else None, **row_options)
    space = euclidean = Given(given.values)
    if kind != "distance":
        metric = choice("metric", "correlation" if metric is None else metric, CORRELATIONS)
        if not given.values.diagonal().all():
            raise InputError(f"{given.names[int(given.values.diagonal().argmin())]!r} has no variance. exclude= it.")
        space = euclidean = measures.from_similarity(to_correlations(given.values), metric)
    return Items(ItemSource(given.names, frame.index.name), space, partial(constant, euclidean)), metric


def of_rows(source: FrameSource, scaling: Scaling, measure: Measure | None, function: Any) -> Items:
    euclidean = partial(row_space, Measure(), scaling, source.gappy, source.rows)
    space = (
        row_space(measure, scaling, source.gappy, source.rows)
        if measure
        else measures.by_function(function, euclidean().values)
    )
    return Items(source, space, euclidean, scaling, measure)


def _some_columns(space: Callable[[], Space], kept: Array) -> Space:
    return space().take(kept)


def of_columns(source: Source, scaling: Scaling, measure: Measure | None, function: Any, skipped: list[Any]) -> Items:
    if measure is None:
        rows = source.local("A metric function", "Use a named metric.")
        space = measures.by_function(
            function,
            np.repeat(scaling.of(rows.table).block(), rows.weights.dense(rows.table.n).freq.astype(int), 1),
        )
    else:
        space = column_space(measure, scaling, source)
    undefined = measures.undefined_items(space, source.names)
    skipped += [(source.names[j], "constant") for j in undefined]
    kept = np.delete(np.arange(len(source.names)), undefined)
    euclidean = partial(_some_columns, partial(column_space, Measure(), scaling, source), kept)
    return Items(ItemSource([source.names[j] for j in kept], "variable"), space.take(kept), euclidean)
