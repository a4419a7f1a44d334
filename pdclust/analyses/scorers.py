"""What a fit needs to score rows. The same objects serve live results, saved models and Dask partitions."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.discriminant.classifier import Classifier, choose, posteriors
from ..core.kmeans.assignment import nearest
from ..core.table import Table
from ..frames.columns import flat_index
from ..frames.roles import labels_at
from ..frames.rows import read_named
from ..frames.scaling import Scaling
from ..frames.source import map_rows
from .measures import Measure


def _on_frame(names: list[Hashable], method: Callable[[Table, pd.Index], Any], frame: pd.DataFrame) -> Any:
    return method(read_named(frame, names), frame.index)


def on_new_rows(new: Any, names: list[Hashable], method: Callable[[Table, pd.Index], Any]) -> Any:
    """Apply a scorer's method to the named columns of a pandas or Dask frame."""
    return map_rows(new, partial(_on_frame, names, method))


def _require(*shapes: tuple[Any, tuple[int, ...]]) -> None:
    """Kernels check no bounds, so a loaded scorer's arrays must have the shapes that its names imply."""
    if any(array.shape != shape for array, shape in shapes):
        raise ValueError("its arrays do not fit together")


def per_row_frame(values: Array, index: pd.Index, columns: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(values.T, index, columns, copy=False)


@dataclass(frozen=True)
class Components:
    """Linear scores."""

    names: list[Hashable]
    centre: Array
    weights: Array  # scores × variables
    columns: pd.Index
    pairwise: bool = False  # a missing value blanks only the scores that use it

    def check_shapes(self) -> None:
        _require((self.centre, (len(self.names),)), (self.weights, (len(self.columns), len(self.names))))

    def values(self, table: Table) -> Array:
        def score(block: Array, _: slice) -> Array:
            if not self.pairwise:
                return self.weights @ block
            absent = np.isnan(block)
            block[absent] = 0
            return np.where(
                (self.weights != 0).astype(np.float32) @ absent.astype(np.float32) > 0,
                np.nan,
                self.weights @ block,
            )

        return table.scaled(self.centre).per_row(score, len(self.weights), "scoring")

    def scores(self, table: Table, index: pd.Index) -> pd.DataFrame:
        return per_row_frame(self.values(table), index, self.columns)


@dataclass(frozen=True)
class NearestCentre:
    """Clusters by their centres."""

    names: list[Hashable]
    scaling: Scaling
    measure: Measure
    centres: Array  # scaled
    clusters: pd.Index  # the name of each centre; of equally near ones the first wins

    def check_shapes(self) -> None:
        p, whitener = len(self.names), self.measure.whitener
        _require((self.centres, (len(self.clusters), p)), *((values, (p,)) for values in self.scaling))
        _require(*[(whitener, (p + 1, p))] * (whitener is not None))

    def codes(self, table: Table) -> Array:
        table = self.scaling.of(table)
        if self.measure.transforms:
            table = Table.of(np.ascontiguousarray(self.measure.prepared(table.matrix()).T), table.n)
        return nearest(table, self.measure.prepared(self.centres), self.measure.for_centres)[0]

    def predict(self, table: Table, index: pd.Index) -> pd.Series:
        return pd.Series(labels_at(self.clusters, self.codes(table)), index, name="cluster")


@dataclass(frozen=True)
class Groups:
    """Groups by their densities."""

    names: list[Hashable]
    classifier: Classifier
    groups: pd.Index

    def check_shapes(self) -> None:
        g, p, rule = len(self.groups), len(self.names), self.classifier
        _require((rule.centre, (p,)), (rule.means, (g, p)), (rule.whiteners, (1 if rule.linear else g, p, p)))
        _require((rule.log_dets, (g,)), (rule.priors, (g,)))

    def each(self, table: Table, function: Callable[[Array, slice], Array], width: int) -> Array:
        return table.scaled(self.classifier.centre).per_row(function, width, "classifying")

    def codes(self, table: Table) -> Array:
        return self.each(table, lambda block, _: choose(self.classifier.costs(block)), 1)[0].astype(np.intp)

    def predict(self, table: Table, index: pd.Index) -> pd.Series:
        return pd.Series(labels_at(self.groups, self.codes(table)), index, name="predicted")

    def predict_proba(self, table: Table, index: pd.Index) -> pd.DataFrame:
        values = self.each(table, lambda block, _: posteriors(self.classifier.costs(block)), len(self.groups))
        return per_row_frame(values, index, self.columns)

    @property
    def columns(self) -> pd.Index:
        return flat_index(self.groups, "group")
