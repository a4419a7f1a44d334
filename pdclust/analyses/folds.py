"""Cross-validation that repeats the selection in each fold. Two passes over the rows serve all the folds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np

from ..core.arrays import Array, uniform_at
from ..core.discriminant.canonical import constant_and_separating, error_df
from ..core.discriminant.classifier import Classifier, choose
from ..core.machine import reserve
from ..core.moments import Moments, combine, moments
from ..errors import InputError
from ..frames.rows import Rows
from .casewise import tally
from .grouped import Grouped, prior_probabilities


@dataclass(frozen=True)
class _Dealer:
    """Deals each group's rows round the folds, starting each round at a random fold."""

    folds: int
    seed: int
    starts: dict[int, Array]  # by partition offset: the rank of its first row of each group

    def hands(self, rows: Rows) -> list[Array]:
        """The rows of each fold."""
        assert rows.groups is not None
        rank, sizes = (
            np.empty(rows.table.n, np.int64),
            np.bincount(rows.groups, minlength=len(self.starts[0])),
        )
        ahead = self.starts.get(rows.offset, self.starts[0]) - (sizes.cumsum() - sizes)
        rank[np.argsort(rows.groups, kind="stable")] = np.arange(len(rank)) + np.repeat(ahead, sizes)
        fold = (rank + (uniform_at(rank // self.folds, self.seed) * self.folds).astype(np.int64)) % self.folds
        return np.split(np.argsort(fold, kind="stable"), np.bincount(fold, minlength=self.folds).cumsum()[:-1])


def _group_sizes(g: int, rows: Rows) -> dict[int, Array]:
    assert rows.groups is not None
    return {rows.offset: np.bincount(rows.groups, minlength=g)} if rows.table.n else {}


def _fold_moments(dealer: _Dealer, variables: Array, g: int, separate: bool, rows: Rows) -> list[Moments]:
    assert rows.groups is not None
    table = rows.table.select(variables)
    return [
        moments(
            table.take(hand),
            rows.weights.take(hand),
            rows.groups[hand],
            g,
            "separate" if separate else "pooled",
        )
        for hand in dealer.hands(rows)
    ]


@dataclass(frozen=True)
class _Trained:
    positions: Array
    groups: Array  # those that the training rows hold
    classifier: Classifier


def _train(data: Grouped, choose_variables: Callable[[Moments, Array], list[int]], found: Moments) -> _Trained:
    present = np.flatnonzero(found.weight > 0)
    found = Moments(
        found.count[present],
        found.weight[present],
        found.mean[present],
        found.scatter[present if data.separate else [0]],
        data.moments.absolute,
    )
    if len(present) < 2 or error_df(found) < 1:
        raise InputError("A fold leaves too few rows or groups to fit on. Use more folds.")
    varying = np.flatnonzero(~np.logical_or(*constant_and_separating(found)))
    chosen = varying[choose_variables(found.select(varying), varying)] if len(varying) else varying
    found, weight = found.select(chosen), np.zeros(len(data.source.levels))
    weight[present] = found.weight
    priors = prior_probabilities(data.priors, data.source.levels, weight)[present]
    return _Trained(data.variables[chosen], present, data.classifier(found, priors, present))


def _test(dealer: _Dealer, models: list[_Trained], g: int, rows: Rows) -> Array:
    assert rows.groups is not None
    predicted = np.empty(rows.table.n, np.intp)
    for hand, model in zip(dealer.hands(rows), models):
        table = rows.table.select(model.positions).take(hand).scaled(model.classifier.centre)
        codes = table.per_row(partial(_choose, model.classifier), 1, "classifying")[0]
        predicted[hand] = model.groups[codes.astype(np.intp)]
    return tally(rows.groups, predicted, rows.weights.freq, g)


def _choose(classifier: Classifier, block: Array, _: slice) -> Array:
    return choose(classifier.costs(block))


def cross_validate(
    data: Grouped, choose_variables: Callable[[Moments, Array], list[int]], folds: int, seed: int
) -> Array:
    """Actual × predicted counts. ``choose_variables`` gets the training moments, and the variables they cover."""
    source, g = data.source, len(data.source.levels)
    reserve(
        24 * folds * len(data.names) ** 2 * (g if data.separate else 1),
        f"The cross-products of {folds:,} folds",
        "Use fewer folds.",
    )
    sizes = source.fold(partial(_group_sizes, g), lambda a, b: a | b)
    totals = np.sum(list(sizes.values()), axis=0)
    dealer = _Dealer(folds, seed, dict(zip(sizes, accumulate(sizes.values(), initial=totals.cumsum() - totals))))
    parts = source.fold(
        partial(_fold_moments, dealer, data.variables, g, data.separate),
        lambda a, b: list(map(combine, zip(a, b))),
    )
    before, after = (list(accumulate(side, lambda *two: combine(two))) for side in (parts, parts[::-1]))
    training = (combine([*before[:fold][-1:], *after[: folds - 1 - fold][-1:]]) for fold in range(folds))
    return source.fold(partial(_test, dealer, [_train(data, choose_variables, found) for found in training], g), np.add)
