"""The checked input of an analysis, whether it is one pandas frame or the partitions of a Dask frame."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from ..conventions import Convention
from ..core.arrays import Array, uniform_at
from ..core.moments import Moments, Weights, combine, moments, pair_moments
from ..core.profile import Profile, profile
from ..core.table import Table
from ..errors import InputError, OptionError
from ..options import choice
from . import matrix as matrices
from .columns import Columns, as_list, flat_index, locate, positions_by_name
from .roles import Role, align, check_spelling, encode, in_order
from .rows import Part, Plan, Rows
from .survey import Survey, check, skipped_columns

R = TypeVar("R")
Merge = Callable[[Any, Any], Any]
MOST_POINTS = 20_000
MomentKind = Literal["pooled", "separate", "pairwise", "profile"]


def is_dask(frame: object) -> bool:
    return hasattr(type(frame), "map_partitions")


def require_frame(frame: Any, what: str = "The input") -> None:
    if not isinstance(frame, pd.DataFrame) and not (is_dask(frame) and frame.ndim == 2):
        hint = (
            "series.to_frame().T for one row" if isinstance(frame, pd.Series) else "pd.DataFrame(values, columns=...)"
        )
        raise InputError(f"{what} must be a DataFrame, not a {type(frame).__name__}. Use {hint}.")


def snapshot(frame: Any) -> Any:
    """A copy that later edits do not reach. It is free under copy-on-write."""
    shared = is_dask(frame) or int(pd.__version__.partition(".")[0]) >= 3 or pd.options.mode.copy_on_write is True
    return frame.copy(deep=not shared)


def map_rows(frame: Any, function: Callable[[pd.DataFrame], R]) -> R:
    """A function of new rows: at once on pandas, and lazily on Dask."""
    require_frame(frame, "The new rows")
    if not is_dask(frame):
        return function(frame)
    from .distributed import map_partitions

    return map_partitions(frame, function)


def moments_of(kind: MomentKind, g: int, rows: Rows) -> Any:
    if kind in ("pairwise", "profile"):
        return (pair_moments if kind == "pairwise" else profile)(rows.table, rows.weights)
    return moments(rows.table, rows.weights, rows.groups, g, kind)


def merge_moments(first: Any, second: Any) -> Any:
    return combine([first, second]) if isinstance(first, Moments) else first.merge(second)


def _sample(labeler: Callable[[Rows], Array], share: float, rows: Rows) -> tuple[Array, ...]:
    drawn = np.flatnonzero(uniform_at(rows.offset + np.arange(rows.table.n), 0) < share)
    return rows.table.take(drawn).block().T, labeler(rows)[drawn]


class Source(ABC):
    """Checked columns, and the ways to visit their rows."""

    def __init__(self, frame: Any, plan: Plan, survey: Survey) -> None:
        self.frame, self.plan = frame, plan
        self.skipped = skipped_columns(survey, plan)
        check(survey, plan, frame)
        self.variables = survey.variables
        self.names = [plan.names[j] for j in self.variables]
        self.n_rows, self.sizes, self.count = survey.n_rows, survey.usage.sizes, survey.usage.count
        self.n_used = sum(self.sizes)
        self.gappy = plan.missing == "pairwise" and bool(
            (survey.census.present[self.variables] < survey.n_filled).any()
        )
        self.low, self.high = survey.census.low[self.variables], survey.census.high[self.variables]
        self.levels: Any = None
        if survey.usage.levels is not None:
            self.levels = in_order(survey.usage.levels)
            check_spelling(self.group_name, self.levels.tolist())

    @property
    def group_name(self) -> Hashable:
        group = self.plan.roles["group"]
        return ("group" if group.name is None else group.name) if isinstance(group, pd.Series) else group

    def moments(self, kind: MomentKind) -> Any:
        """The Moments by group, or the PairMoments or the Profile, of all the variables."""
        return self.fold(partial(moments_of, kind, 1 if self.levels is None else len(self.levels)), merge_moments)

    @cached_property
    def profile(self) -> Profile:
        return self.moments("profile")

    def sample(self, labeler: Callable[[Rows], Array]) -> tuple[Array, Array]:
        """The values and labels of a seeded sample of the rows, of a size that a scatter plot can show."""
        draw = partial(_sample, labeler, MOST_POINTS / self.n_used)
        return self.fold(draw, lambda a, b: tuple(map(np.concatenate, zip(a, b))))

    @abstractmethod
    def fold(
        self,
        function: Callable[[Rows], Any],
        merge: Merge,
        then: Callable[[Any], Any] | None = None,
    ) -> Any:
        """The function of each partition, merged in order. ``then`` works on the outcome where it lies."""

    @abstractmethod
    def fold_against(
        self,
        pick: Callable[[Rows], Any],
        function: Callable[[list[Any], Rows], R],
        merge: Callable[[R, R], R],
    ) -> R:
        """Like :meth:`fold`, but the function also gets what ``pick`` took from every partition."""

    @abstractmethod
    def per_row(self, function: Callable[[Rows], R]) -> R:
        """The frames or Series that the function makes of each partition, as one."""

    @abstractmethod
    def local(self, work: str, alternative: str) -> Rows:
        """All the rows, for work that cannot go partition by partition."""


class FrameSource(Source):
    """A pandas frame."""

    def __init__(self, frame: pd.DataFrame, plan: Plan, expect_data: bool) -> None:
        part = Part(frame, plan)
        survey = Survey.of(part)
        if not expect_data:
            matrices.refuse_if_matrix(
                frame, [plan.names[j] for j in survey.variables], part.table.select(survey.variables)
            )
        super().__init__(frame, plan, survey)
        self.rows = part.rows(self.variables, self.levels)

    @cached_property
    def rows(self) -> Rows:
        return Part(self.frame, self.plan).rows(self.variables, self.levels)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "rows"}  # they repeat the frame

    def fold(
        self,
        function: Callable[[Rows], Any],
        merge: Merge,
        then: Callable[[Any], Any] | None = None,
    ) -> Any:
        return then(function(self.rows)) if then else function(self.rows)

    def fold_against(
        self,
        pick: Callable[[Rows], Any],
        function: Callable[[list[Any], Rows], R],
        merge: Callable[[R, R], R],
    ) -> R:
        return function([pick(self.rows)], self.rows)

    def per_row(self, function: Callable[[Rows], R]) -> R:
        return function(self.rows)

    def local(self, work: str, alternative: str) -> Rows:
        return self.rows


class ItemSource(FrameSource):
    """Labelled items without coordinates: the variables of a frame, or the rows of a matrix."""

    def __init__(self, names: list[Hashable], label: str | None, groups: Role = None) -> None:
        self.frame = pd.DataFrame(index=flat_index(names, label))
        self.names, self.skipped, self.gappy = [], [], False
        self.n_rows = self.n_used = self.count = len(names)
        whole, codes = Table.of([], len(names)), None
        self.rows = Rows(self.frame, whole, whole, Weights())
        if groups is not None:
            codes, labels = encode(align(groups, self.frame.index, "labels"))
            used = np.flatnonzero(codes >= 0)
            self.levels, self.n_used, self.count = (
                in_order(labels[np.unique(codes[used])]),
                len(used),
                len(used),
            )
            check_spelling("labels", self.levels.tolist())
            self.rows = Rows(
                self.frame, whole, whole.take(used), Weights(), self.levels.get_indexer(labels)[codes[used]]
            )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)


def _role(frame: Any, known: dict[Hashable, int], given: Any, option: str) -> Any:
    """A role as a column name, or as a Series aligned with the frame."""
    if is_dask(frame) or is_dask(given):
        from .distributed import role

        given = role(frame, given, option)
        if is_dask(given):
            return given
    if isinstance(given, tuple) or not pd.api.types.is_list_like(given):
        locate([given], known, option)
        return given
    series = align(given, frame.index, option)
    copies_column = series.name in known and series.equals(frame.iloc[:, known[series.name]])
    return series.name if copies_column else series


def open_source(
    frame: Any,
    convention: Convention,
    columns: Columns,
    exclude: Columns,
    missing: str,
    matrix: str | None,
    first_pass: MomentKind | None = None,
    **roles: Role,
) -> Source:
    """Check a frame and the options that every analysis shares.

    ``first_pass`` names the moments that the caller will ask for, so that Dask reads the data only once.
    """
    choice("matrix", matrix, [None, "data"])
    known = positions_by_name(frame)
    given = {option: _role(frame, known, value, option) for option, value in roles.items() if value is not None}
    taken = {
        known[value]: option for option, value in given.items() if not hasattr(value, "dtype") or np.isscalar(value)
    }
    chosen = list(known.values()) if columns is None else locate(as_list(columns, known), known, "columns")
    if columns is not None and (clash := [j for j in chosen if j in taken]):
        raise OptionError(f"Column {frame.columns[clash[0]]!r} is given both as {taken[clash[0]]} and in columns.")
    dropped = {*taken, *locate(as_list(exclude, known), known, "exclude")}
    names = list(known)
    plan = Plan(
        [names[j] for j in chosen if j not in dropped],
        columns is not None,
        missing,
        convention.weighting,
        given,
    )
    if not is_dask(frame):
        return FrameSource(frame, plan, expect_data=matrix == "data")
    from .distributed import DaskSource

    return DaskSource(frame, plan, first_pass)
