"""Classifying the rows of a discriminant fit, as they are and with each left out in turn."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.discriminant.classifier import choose, posteriors
from ..core.moments import Moments
from ..frames.roles import labels_at
from ..frames.rows import Plan, Rows
from .result import frame_of
from .scorers import Components, Groups, per_row_frame


def tally(actual: Array, predicted: Array, freq: Array, g: int) -> Array:
    return np.bincount(
        actual.astype(np.intp) * g + predicted.astype(np.intp), freq if len(freq) else None, g * g
    ).reshape(g, g)


@dataclass(frozen=True)
class Casewise:
    """Each method takes the rows of a frame, or of one partition."""

    scorer: Groups
    components: Components
    positions: Array
    moments: Moments
    plan: Plan

    def _left_out(self, rows: Rows, then: Callable[[Array, Array], Array], width: int) -> Array:
        """A function of the costs of the rows used, as fitted and left out."""
        classifier, groups = self.scorer.classifier, rows.groups
        assert groups is not None

        def costs(block: Array, span: slice) -> Array:
            squares = classifier.squares(block)
            return then(
                squares + classifier.penalties,
                classifier.left_out_costs(squares, groups[span], rows.weights.take(span), self.moments),
            )

        return self.scorer.each(rows.table.select(self.positions), costs, width)

    def confusions(self, rows: Rows) -> Array:
        """The counts of actual × predicted groups, as fitted and left out."""
        assert rows.groups is not None
        predicted = self._left_out(rows, lambda *both: np.array([choose(costs) for costs in both]), 2)
        return np.array([tally(rows.groups, codes, rows.weights.freq, len(self.scorer.groups)) for codes in predicted])

    def posteriors(self, rows: Rows) -> pd.DataFrame:
        return self.scorer.predict_proba(rows.whole.select(self.positions), rows.frame.index)

    def cv_posteriors(self, rows: Rows) -> pd.DataFrame:
        values = self._left_out(rows, lambda _, costs: posteriors(costs), len(self.scorer.groups))
        return per_row_frame(rows.spread(values), rows.frame.index, self.scorer.columns)

    def scores(self, rows: Rows) -> pd.DataFrame:
        return self.components.scores(rows.whole.select(self.positions), rows.frame.index)

    def augmentation(self, rows: Rows) -> pd.DataFrame:
        added = self.scores(rows)
        added.insert(0, 0, self.scorer.predict(rows.whole.select(self.positions), rows.frame.index).array)
        return added

    def table(self, rows: Rows) -> pd.DataFrame:
        classifier, groups = self.scorer.classifier, self.scorer.groups

        def figures(block: Array, _: slice) -> Array:
            squares = classifier.squares(block)
            costs = squares + classifier.penalties
            chosen = choose(costs)
            return np.array(
                [
                    chosen,
                    posteriors(costs).max(axis=0),
                    np.maximum(squares[chosen, np.arange(len(chosen))], 0),
                ]
            )

        predicted, posterior, d2 = self.scorer.each(rows.whole.select(self.positions), figures, 3)
        left_out = rows.spread(self._left_out(rows, lambda _, costs: choose(costs), 1)[0], -1)
        actual = self.plan.role(rows.frame, "group")
        assert actual is not None
        return frame_of(
            actual=labels_at(actual, np.arange(len(actual))),
            predicted=labels_at(groups, predicted.astype(np.intp)),
            cv_predicted=labels_at(groups, left_out.astype(np.intp)),
            posterior=posterior,
            d2=d2,
        ).set_axis(rows.frame.index)
