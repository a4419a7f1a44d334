"""Stepwise discriminant analysis."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from ..conventions import ConventionName, lookup
from ..conventions import Selection as Defaults
from ..core.arrays import Array
from ..core.discriminant.selection import CRITERIA, Selection, Thresholds, select
from ..core.discriminant.significance import rao_f
from ..core.discriminant.sweep import Subset
from ..core.moments import Moments
from ..errors import InputError, OptionError, UnavailableError
from ..frames.columns import Columns, as_list, flat_index, locate
from ..frames.roles import Role
from ..options import choice, number, whole
from . import folds as validation
from .grouped import Grouped, Model, Priors, open_grouped
from .lda import LdaResult, confusion_table, main_table, tolerance_reasons
from .result import Fit, Names, Result, analysis, counts, frame_of, table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..display.report import Section
    from ..parity.r import Job

_FLATTERED = (
    "cv_confusion keeps the selected variables, which flatters the model; cross_validate() repeats the selection."
)


@dataclass(frozen=True)
class _State:
    data: Grouped
    rules: Thresholds
    forced: list[int]
    selection: Selection


def _select(data: Grouped, found: Moments, rules: Thresholds, forced: list[int]) -> tuple[Selection, dict[int, float]]:
    """The selection, and the variables that were due at the start but fail the tolerance."""
    subset = Subset(found, data.tolerance, data.rules.total_tolerance)
    refused = subset.admit(forced)
    if rules.direction == "backward":
        if subset.p > subset.e:
            raise InputError(
                f"Too few rows to start from {subset.p:,} variables: at most {subset.e:g} fit. Use direction='both'."
            )
        refused |= subset.admit([j for j in range(subset.p) if j not in forced])
    return select(subset, rules, forced), refused


def _criterion(values: Array, rules: Thresholds) -> Array:
    return np.exp(values) if rules.method == "wilks" else values


def _steps(state: _State) -> pd.DataFrame:
    changes, h = state.selection.changes, len(state.data.source.levels) - 1
    before, after, e = (
        state.selection.states[:-1],
        state.selection.states[1:],
        state.data.source.count - h - 1,
    )

    def of_change(field: str) -> Array:
        return np.array([getattr(then, field)[j] for then, j in zip(before, changes)], float)

    sizes, log_wilks = (
        np.array([np.count_nonzero(s.inside) for s in after], np.int64),
        np.array([s.log_wilks for s in after]),
    )
    overall = rao_f(log_wilks, sizes, h, e)
    return frame_of(
        step=np.arange(len(changes)) + 1,
        action=pd.Index(np.where(of_change("inside"), "remove", "enter"), dtype=str),
        variable=flat_index(state.data.names[j] for j in changes),
        n_variables=sizes,
        partial_r2=of_change("partial_r2"),
        f=of_change("f"),
        df1=np.full(len(changes), h),
        df2=counts(of_change("df2")),
        p=of_change("p"),
        wilks=np.exp(log_wilks),
        **{f"wilks_{name}": values for name, values in overall._asdict().items()},
        ascc=np.array([s.pillai for s in after]) / h,
        criterion=_criterion(of_change("criterion"), state.rules),
    )


class StepwiseResult(Result):
    """One row for each step: the variable that entered or left, its test, and the model's test afterwards."""

    _title = "Stepwise discriminant analysis"
    _heading = "Steps"
    _reading = (
        "What entered or left at each step. The variables were chosen for their F, so these p values are too small."
    )
    _report = ("result", "candidates")

    @table
    def candidates(self) -> pd.DataFrame:
        """After each step, what putting each variable in, or taking it out, would give."""
        states, names = self._state.selection.states, flat_index(self._state.data.names)

        def of_all(field: str) -> Array:
            return np.concatenate([getattr(state, field) for state in states])

        return frame_of(
            step=np.repeat(np.arange(len(states)), len(names)),
            variable=names.take(np.tile(np.arange(len(names)), len(states))),
            in_model=of_all("inside"),
            **{field: of_all(field) for field in ("tolerance", "min_tolerance", "f", "p")},
            criterion=_criterion(of_all("criterion"), self._state.rules),
        )

    @table
    def selected(self) -> list[Hashable]:
        """The variables in the final model, in order of entry."""
        return [self._state.data.names[j] for j in self._state.selection.selected]

    @table
    def _lda(self) -> Fit:
        model = Model(self._state.data, np.sort(self._state.selection.selected), lists_all=True)
        result = self._derived(LdaResult, main_table(model), model, columns=model.names)
        result._fit.notes = [_FLATTERED]
        return result._fit

    @property
    def lda(self) -> LdaResult:
        """The discriminant analysis on the selected variables."""
        if not self.selected:
            raise UnavailableError("No variable was selected, so there is no model. Relax the threshold to enter.")
        return LdaResult._of(self._lda.tables["result"], self._lda)

    def _table_names(self) -> list[str]:
        return ["lda"] * bool(self.selected) + super()._table_names()

    def cross_validate(self, folds: int = 10, random_state: int = 0) -> pd.DataFrame:
        """Actual by predicted group, with the selection repeated inside each of the stratified folds.

        This is the honest error rate. ``lda.cv_confusion`` keeps the variables that all the rows chose.
        """
        state = self._state
        folds, seed = (
            whole("folds", folds, 2, state.data.source.n_used),
            whole("random_state", random_state, 0),
        )

        def choose(found: Moments, positions: Array) -> list[int]:
            forced = np.flatnonzero(np.isin(positions, state.forced)).tolist()
            return _select(state.data, found, state.rules, forced)[0].selected

        with self._running():
            values = validation.cross_validate(state.data, choose, folds, seed)
        return confusion_table(values, state.data.source.levels, f"predicted ({folds}-fold, selection repeated)")

    def augment(self, name: Names = None) -> pd.DataFrame:
        """The input with the final model's ``predicted`` group and scores."""
        return self.lda.augment(name)

    def _sections(self) -> list[Section]:
        later = self.lda._sections() if self.selected else []
        return [*super()._sections(), *(section._replace(name=f"lda.{section.name}") for section in later)]

    def _plots(self) -> list[Any]:
        return [self.plot_steps, *self.lda._plots()] if self.selected else []

    def _r_job(self) -> Job:
        from .r_jobs import stepwise_job

        return stepwise_job(self)

    def plot_steps(self, ax: Axes | None = None) -> Axes:
        """Wilks' lambda after each step."""
        from ..display import discriminant_plots

        return discriminant_plots.steps(self._main, ax)


def _thresholds(defaults: Defaults, two_way: bool, given: dict[str, float | None]) -> tuple[str, float, float]:
    """Whether F or p decides, and the values to enter and to remove. One that is not given yields to the other."""
    kinds = {name[0] for name, value in given.items() if value is not None}
    if len(kinds) > 1:
        raise OptionError("Give F thresholds (f_enter, f_remove) or probabilities (p_enter, p_remove), not both.")
    kind = kinds.pop() if kinds else "p" if defaults.by_probability else "f"
    names, laxer, stricter = (f"{kind}_enter", f"{kind}_remove"), *((min, max) if kind == "f" else (max, min))
    enter, remove = (
        getattr(defaults, name) if given[name] is None else number(name, given[name], 0, 1 if kind == "p" else np.inf)
        for name in names
    )
    if two_way and given[names[1]] is None:
        remove = laxer(enter, remove)
    elif two_way and given[names[0]] is None:
        enter = stricter(enter, remove)
    if two_way and laxer(enter, remove) != remove:
        raise OptionError(
            f"{names[0]}={enter:g} with {names[1]}={remove:g} would cycle: a variable could enter and leave for ever. "
            f"Make {names[1]} {'at most' if kind == 'f' else 'at least'} {enter:g}."
        )
    return kind, enter, remove


@analysis
def stepwise(
    frame: pd.DataFrame,
    group: Role,
    columns: Columns = None,
    *,
    method: Literal["wilks", "rao", "mahalanobis", "smallest_f", "unexplained"] = "wilks",
    direction: Literal["both", "forward", "backward"] | None = None,
    f_enter: float | None = None,
    f_remove: float | None = None,
    p_enter: float | None = None,
    p_remove: float | None = None,
    v_enter: float = 0.0,
    tolerance: float | None = None,
    include: Columns = None,
    max_steps: int | None = None,
    max_variables: int | None = None,
    priors: Priors | None = None,
    covariance: Literal["pooled", "separate"] = "pooled",
    exclude: Columns = None,
    missing: Literal["listwise", "raise"] = "listwise",
    weights: Role = None,
    freq: Role = None,
    matrix: Literal["data"] | None = None,
    convention: ConventionName | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> StepwiseResult:
    """Choose, one at a time, the variables that separate known groups.

    This is SPSS's DISCRIMINANT with a stepwise METHOD, SAS's PROC STEPDISC, and R's
    ``klaR::greedy.wilks``. docs/stepwise.md has every option.

    Returns one row for each step: step, action, variable, n_variables, partial_r2, f, df1, df2, p, wilks,
    wilks_f, wilks_df1, wilks_df2, wilks_p, ascc, criterion.

    >>> import pdclust
    >>> pdclust.datasets.load("iris").clust.stepwise("species", f_enter=10).selected
    ['petal_length', 'sepal_width', 'petal_width']
    """
    rules = lookup(convention)
    choice("method", method, CRITERIA)
    way = choice(
        "direction",
        rules.selection.direction if direction is None else direction,
        ["both", "forward", "backward"],
    )
    limits = {"f_enter": f_enter, "f_remove": f_remove, "p_enter": p_enter, "p_remove": p_remove}
    kind, enter, remove = _thresholds(rules.selection, way == "both", limits)
    if number("v_enter", v_enter) and method != "rao":
        raise OptionError(f"v_enter applies to method='rao', not to {method!r}.")
    included = as_list(include, frame.columns)
    locate(included, {name: j for j, name in enumerate(frame.columns)}, "include")
    if columns is not None:
        columns = [
            *(chosen := as_list(columns, frame.columns)),
            *(name for name in included if name not in chosen),
        ]
    data = open_grouped(
        frame,
        group,
        columns,
        rules,
        priors,
        covariance,
        tolerance,
        exclude,
        missing,
        matrix,
        weights=weights,
        freq=freq,
    )
    if absent := [name for name in included if name not in data.names]:
        raise InputError(
            f"include: {absent[0]!r} cannot enter: it is {dict(data.tables['_skipped']).get(absent[0], 'left out')}."
        )
    p, forced = len(data.names), [data.names.index(name) for name in included]
    steps = whole("max_steps", 2 * p if max_steps is None else max_steps, 0)
    most = whole("max_variables", p if max_variables is None else max_variables, max(1, len(forced)))
    thresholds = Thresholds(method, way, kind == "p", enter, remove, v_enter, steps, most, rules.selection.extra_df)
    selection, refused = _select(data, data.moments, thresholds, forced)
    if failed := [j for j in forced if j in refused]:
        raise InputError(
            f"include: {data.names[failed[0]]!r} is collinear with the other forced variables, or rows are too few."
        )
    last = selection.states[-1]
    barred = np.flatnonzero(~last.inside & ~last.may_enter & (last.min_tolerance < max(data.tolerance, 1e-10)))
    data.tables["_skipped"] += tolerance_reasons(data.names, refused | {int(j): last.min_tolerance[j] for j in barred})
    notes = [_FLATTERED if selection.selected else "No variable was selected: none passes the threshold."]
    notes += [f"Stopped at max_steps={steps} with a step still due."] * (not selection.finished)
    settings = {
        **data.settings, "method": method, "direction": way, **dict.fromkeys(limits), f"{kind}_enter": enter,
        f"{kind}_remove": remove, "v_enter": v_enter, "include": included, "max_steps": steps, "max_variables": most,
        "convention": convention,
    }  # fmt: skip
    state = _State(data, thresholds, forced, selection)
    return StepwiseResult._of(_steps(state), Fit(settings, state, data.tables, notes))
