"""Dask frames. Dask only maps the pandas code over partitions and reduces the results as a tree."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

import dask
import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.moments import PairMoments
from ..core.pool import running
from ..core.profile import Profile
from ..errors import InputError, UnavailableError
from .rows import Part, Plan, Rows
from .source import Merge, MomentKind, Source, is_dask, merge_moments, moments_of
from .survey import Survey

R = TypeVar("R")
_FAN_IN = 8


class _Task:
    """A function as one opaque Dask task. Dask's own threads do the parallel work."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.token = function, uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self.token

    def __call__(self, *args: Any) -> Any:
        with running(threads=1, progress=False):
            return self.function(*args)


class _Placed(_Task):
    """A task that also learns which partition it has."""

    def __call__(self, frame: pd.DataFrame, partition_info: Any = None) -> Any:
        return super().__call__(frame, partition_info["number"] if partition_info else 0)


def map_partitions(frame: Any, function: Callable[[pd.DataFrame], Any]) -> Any:
    return frame.map_partitions(_Task(function), meta=function(frame._meta), enforce_metadata=False)


def role(frame: Any, given: Any, option: str) -> Any:
    """A role of a Dask frame: a column name, or a Dask Series with the same partitions."""
    if is_dask(frame) and is_dask(given) and given.ndim == 1:
        return given.name if given.name in frame.columns and frame[given.name]._name == given._name else given
    if is_dask(frame) and (isinstance(given, tuple) or not pd.api.types.is_list_like(given)):
        return given
    raise InputError(f"{option} must be a column name, or a Series of the same library as the frame, pandas or Dask.")


def _merge_all(merge: Callable[[R, R], R], *parts: R) -> R:
    return reduce(merge, parts)


def _reduce(parts: Sequence[Any], merge: Callable[[R, R], R], then: Callable[[R], Any] | None = None) -> Any:
    step = dask.delayed(_Task(partial(_merge_all, merge)), name="pdclust-merge")
    while len(parts) > 1:
        parts = [step(*parts[start : start + _FAN_IN]) for start in range(0, len(parts), _FAN_IN)]
    return (dask.delayed(_Task(then), name="pdclust-finish")(parts[0]) if then else parts[0]).compute()


class _Glance(NamedTuple):
    """A survey, with the moments of the rows that it counts as used."""

    survey: Survey
    moments: Any


def _glance(plan: Plan, kind: MomentKind | None, frame: pd.DataFrame) -> _Glance:
    part = Part(frame, plan)
    survey = Survey.of(part)
    levels = survey.usage.levels
    if kind is None or not sum(survey.usage.sizes):
        return _Glance(survey, None)
    rows = part.rows(survey.variables, levels)
    if kind in ("pairwise", "profile"):  # these pass over gaps, so they keep a place for the empty columns
        rows = replace(rows, table=part.table.take(rows.table.rows))
    return _Glance(survey, moments_of(kind, 1 if levels is None else len(levels), rows))


def _regrouped(glance: _Glance, levels: pd.Index | None, kind: Any) -> Any:
    if levels is None:
        return glance.moments
    return glance.moments.regroup(levels.get_indexer(glance.survey.usage.levels), len(levels), kind)


def _merge_glances(kind: MomentKind | None, first: _Glance, second: _Glance) -> _Glance:
    survey = first.survey.merge(second.survey)
    kept = [
        _regrouped(a, survey.usage.levels, kind)
        for a, b in ((first, second), (second, first))
        if a.moments is not None and a.survey.survives(b.survey)
    ]
    return _Glance(survey, reduce(merge_moments, kept) if kept else None)


class _Visit(NamedTuple):
    """How to turn a partition into its rows. It travels to the workers, so it holds no Dask collection."""

    plan: Plan
    variables: Array
    levels: pd.Index | None
    offsets: Array

    def rows(self, frame: pd.DataFrame, number: int) -> Rows:
        return Part(frame, self.plan).rows(self.variables, self.levels, int(self.offsets[number]))


def _visit(visit: _Visit, function: Callable[..., R], frame: pd.DataFrame, number: int, *shared: Any) -> R:
    return function(*shared, visit.rows(frame, number))


def _visit_whole(
    visit: _Visit, function: Callable[[Rows], R], hidden: list[str], frame: pd.DataFrame, number: int
) -> R:
    result: Any = function(visit.rows(frame, number))
    return result.drop(columns=hidden, errors="ignore") if isinstance(result, pd.DataFrame) else result


class DaskSource(Source):
    """A Dask frame."""

    def __init__(self, frame: Any, plan: Plan, first_pass: MomentKind | None) -> None:
        series = {option: given for option, given in plan.roles.items() if is_dask(given)}
        self.hidden = {f"({option})": given for option, given in series.items()}
        plan = replace(plan, roles={**plan.roles, **dict(zip(series, self.hidden))})
        frame = frame.assign(**self.hidden) if series else frame
        glance = dask.delayed(_Task(partial(_glance, plan, first_pass)), name="pdclust-read")
        found = _reduce([glance(part) for part in self._partitions(frame, plan)], partial(_merge_glances, first_pass))
        super().__init__(frame, plan, found.survey)
        self.first_pass = first_pass
        self.first_moments: Any = None
        if isinstance(found.moments, PairMoments):
            kept = np.ix_(self.variables, self.variables)
            self.first_moments = PairMoments(*(values[kept] for values in vars(found.moments).values()))
        elif isinstance(found.moments, Profile):
            self.first_moments = Profile(*(values[:, self.variables] for values in found.moments))
        elif first_pass is not None:
            self.first_moments = _regrouped(found, self.levels, first_pass)
        needed = replace(plan, names=self.names)
        self.visit = _Visit(needed, np.arange(len(self.names)), self.levels, np.cumsum([0, *self.sizes]))

    @staticmethod
    def _partitions(frame: Any, plan: Plan) -> list[Any]:
        """The partitions, with only the columns in use so that Parquet readers skip the rest."""
        return frame[list(dict.fromkeys([*plan.names, *plan.roles.values()]))].to_delayed()

    def _map(self, function: Callable[..., Any], *shared: Any) -> list[Any]:
        task = dask.delayed(_Task(partial(_visit, self.visit, function)), name="pdclust-visit")
        return [
            task(part, number, *shared) for number, part in enumerate(self._partitions(self.frame, self.visit.plan))
        ]

    def moments(self, kind: MomentKind) -> Any:
        return self.first_moments if kind == self.first_pass else super().moments(kind)

    def fold(
        self,
        function: Callable[[Rows], Any],
        merge: Merge,
        then: Callable[[Any], Any] | None = None,
    ) -> Any:
        return _reduce(self._map(function), merge, then)

    def fold_against(
        self,
        pick: Callable[[Rows], Any],
        function: Callable[[list[Any], Rows], R],
        merge: Callable[[R, R], R],
    ) -> R:
        return _reduce(self._map(function, dask.delayed(list)(self._map(pick))), merge)

    def per_row(self, function: Callable[[Rows], R]) -> R:
        visit = partial(_visit_whole, self.visit, function, list(self.hidden))
        return self.frame.map_partitions(_Placed(visit), meta=visit(self.frame._meta, 0), enforce_metadata=False)

    def local(self, work: str, alternative: str) -> Rows:
        raise UnavailableError(
            f"{work} needs all the rows in one place, so it cannot run on a Dask frame. {alternative}"
        )
