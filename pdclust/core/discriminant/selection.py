"""Stepwise selection."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array, ratio
from ..pool import Progress, spans
from .significance import f_test, pair_f
from .sweep import Subset

# For each criterion: 1 if greater is better, -1 if less is.
CRITERIA = {"wilks": -1, "rao": 1, "mahalanobis": 1, "smallest_f": 1, "unexplained": -1}


class Thresholds(NamedTuple):
    method: str
    direction: str
    by_probability: bool
    enter: float
    remove: float
    v_enter: float
    max_steps: int
    max_variables: int
    extra_df: bool  # klaR counts one more denominator degree of freedom from the second variable on


@dataclass(frozen=True)
class State:
    """The model after a step, and by variable what putting it in or taking it out would give."""

    log_wilks: float
    pillai: float
    rao: float
    inside: Array
    may_enter: Array
    tolerance: Array
    min_tolerance: Array
    partial_r2: Array
    f: Array
    df2: Array
    p: Array
    criterion: Array  # for Wilks' lambda, its logarithm


def _pair_criterion(subset: Subset, method: str, inverse_pivots: Array, q: Array) -> Array:
    a, b = np.triu_indices(len(subset.weight), 1)
    gram, residuals, parts = subset.gram, subset.residuals, []
    for span in spans(len(a), 1 + (1 << 16) // subset.p):
        i, j = a[span], b[span]
        d2 = (residuals[i] - residuals[j]) ** 2 * inverse_pivots + (gram[i, i] + gram[j, j] - 2 * gram[i, j])[:, None]
        d2 = subset.e * np.maximum(d2, 0, out=d2)
        if method == "smallest_f":
            d2 *= (subset.weight[i] * subset.weight[j] / (subset.weight[i] + subset.weight[j]))[:, None]
        parts.append((4 / (4 + d2)).sum(axis=0) if method == "unexplained" else d2.min(axis=0))
    if method == "unexplained":
        return np.sum(parts, axis=0)
    least = np.min(parts, axis=0)
    return np.where(q > 0, pair_f(least, 2, 2, q, subset.e), 0) if method == "smallest_f" else least


def _state(subset: Subset, rules: Thresholds) -> State:
    inside, h, q, root = (
        subset.within.inside.copy(),
        len(subset.weight) - 1,
        len(subset.order),
        np.sqrt(subset.weight),
    )
    tolerance, min_tolerance, may_enter = subset.tolerances()
    inverse_pivots = np.where(inside | may_enter, ratio(1, subset.within.pivots), np.nan)
    # T = W + M'NM, so |T|/|W| is the determinant of I + G, a matrix with one row for each group.
    roots, axes = np.linalg.eigh(subset.gram * root * root[:, None])
    roots, spread = np.maximum(roots, 0) * (q > 0), subset.residuals * root[:, None]
    change = np.maximum((1 / (1 + roots)) @ (axes.T @ spread) ** 2 * inverse_pivots, 1e-16 - 1)
    odds = np.where(inside, -change / (1 + change), change)
    df2 = subset.e - q + inside
    f, df2 = odds * df2 / h, df2 + (rules.extra_df & (q - inside > 0))
    log_wilks, rao = -float(np.log1p(roots).sum()), subset.e * float(roots.sum())
    if rules.method == "wilks":
        criterion = log_wilks - np.log1p(change)
    elif rules.method == "rao":
        criterion = rao + subset.e * (spread * spread).sum(axis=0) * inverse_pivots
    else:
        criterion = _pair_criterion(subset, rules.method, inverse_pivots, q + 1 - 2 * inside)
    pillai, p = float((roots / (1 + roots)).sum()), f_test(f, h, df2).p
    return State(
        log_wilks,
        pillai,
        rao,
        inside,
        may_enter,
        tolerance,
        min_tolerance,
        odds / (1 + odds),
        f,
        df2,
        p,
        criterion,
    )


def _best(state: State, method: str, among: Array) -> int | None:
    """The first variable whose criterion is best, but for rounding."""
    if not among.any():
        return None
    merit = np.where(among, CRITERIA[method] * state.criterion, -np.inf)
    return int((among & (merit >= merit.max() - 1e-11 * abs(merit.max()))).argmax())


def _next_change(state: State, rules: Thresholds, forced: Array) -> int | None:
    size, free = np.count_nonzero(state.inside), state.inside & ~forced
    if rules.direction != "forward":
        weak = state.p > rules.remove if rules.by_probability else state.f < rules.remove
        if (j := _best(state, rules.method, free & (weak | (size > rules.max_variables)))) is not None:
            return j
    if rules.direction == "backward" or size >= rules.max_variables:
        return None
    strong = state.may_enter & (state.p <= rules.enter if rules.by_probability else state.f >= rules.enter)
    return _best(
        state,
        rules.method,
        strong & (state.criterion - state.rao >= rules.v_enter) if rules.v_enter else strong,
    )


@dataclass(frozen=True)
class Selection:
    states: list[State]  # from step 0
    changes: list[int]
    selected: list[int]  # in order of entry
    finished: bool  # False if the limit on steps ended it


def select(subset: Subset, rules: Thresholds, forced: list[int]) -> Selection:
    """Change the subset, one variable a step, until no change is due."""
    kept = np.zeros(subset.p, bool)
    kept[forced] = True
    states, changes = [_state(subset, rules)], list[int]()
    with Progress("selecting") as progress:
        while (j := _next_change(states[-1], rules, kept)) is not None and len(changes) < rules.max_steps:
            subset.toggle(j)
            changes.append(j)
            states.append(_state(subset, rules))
            progress.advance()
    return Selection(states, changes, subset.order, j is None)
