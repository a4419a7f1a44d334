"""Classification by Mahalanobis distance and priors. Blocks are variables × rows, less the centre."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array
from ..moments import Moments, Weights, unit_weight
from .canonical import Whitening, error_df


@dataclass(frozen=True)
class Classifier:
    centre: Array
    means: Array  # g × p, less the centre
    whiteners: Array  # 1 × p × p for the linear rule, g × p × p for the quadratic
    log_dets: Array  # by group; 0 for the linear rule
    priors: Array

    @classmethod
    def of(cls, moments: Moments, centre: Array, whitenings: list[Whitening], priors: Array) -> Classifier:
        log_dets = np.array([w.log_det for w in whitenings]) if len(whitenings) > 1 else np.zeros(len(priors))
        return cls(
            centre,
            np.subtract(moments.mean, centre, order="C"),
            np.array([w.matrix for w in whitenings]),
            log_dets,
            priors,
        )

    @property
    def linear(self) -> bool:
        return len(self.whiteners) == 1

    @cached_property
    def white_means(self) -> Array:
        return np.einsum(
            "gij,gj->gi",
            np.broadcast_to(self.whiteners, (len(self.means), *self.whiteners.shape[1:])),
            self.means,
        )

    @cached_property
    def slopes(self) -> Array:
        return self.white_means @ self.whiteners[0]

    @cached_property
    def between(self) -> Array:
        """The squared distances between the groups, by the linear rule."""
        return np.array([((self.white_means - mean) ** 2).sum(axis=1) for mean in self.white_means])

    @cached_property
    def penalties(self) -> Array:
        with np.errstate(divide="ignore"):
            return (self.log_dets - 2 * np.log(self.priors))[:, None]

    def squares(self, block: Array, relative: bool = False) -> Array:
        """The squared distance to each group. ``relative`` allows leaving out a term that all groups share."""
        if self.linear:
            squares = (-2 * self.slopes) @ block + (self.white_means**2).sum(axis=1, keepdims=True)
            if not relative:
                white = self.whiteners[0] @ block
                squares += np.einsum("ij,ij->j", white, white)
            return squares
        squares = np.empty((len(self.means), block.shape[1]))
        for out, whitener, mean in zip(squares, self.whiteners, self.white_means):
            white = whitener @ block
            white -= mean[:, None]
            np.einsum("ij,ij->j", white, white, out=out)
        return squares

    def costs(self, block: Array) -> Array:
        """−2 ln(prior × density), but for a term that all groups share."""
        return self.squares(block, relative=True) + self.penalties

    def left_out_costs(self, squares: Array, groups: Array, weights: Weights, moments: Moments) -> Array:
        """The costs of rows of the fit, each with one observation of itself taken out: a rank-one update."""
        n = len(groups)
        weight, freq = weights.dense(n)
        own, share = (groups, np.arange(n)), np.minimum(freq, 1)
        weight, mass, d = weight * share / freq, moments.weight[groups], squares[groups, np.arange(n)]
        alone = mass - weight <= 1e-12 * mass
        stretch = mass / np.where(alone, np.inf, mass - weight)
        df: Any = error_df(moments)
        count, total = moments.count.sum(), moments.weight.sum()
        if not self.linear:
            df, count, total = moments.count[groups] - 1, moments.count[groups], mass
        divisor = df * unit_weight(total, count, moments.absolute)
        kept = (df - share * ~alone) * unit_weight(total - weight, count - share, moments.absolute) / divisor
        # The share of the determinant that remains; 0 if the row alone spans a direction.
        remains = np.maximum(1 - weight * stretch * d / divisor, 1e-9)
        if self.linear:
            cross = (d + squares - self.between[:, groups]) / 2
            costs = kept * (squares + weight * stretch / divisor / remains * cross * cross)
        else:
            costs = squares.copy()
        costs[own] = kept * stretch * stretch * d / remains
        if not self.linear:
            costs[own] += np.log(remains) - self.means.shape[1] * np.log(np.maximum(kept, 1e-9))
        costs[groups[alone], np.flatnonzero(alone)] = np.inf
        return costs + self.penalties


def posteriors(costs: Array) -> Array:
    with np.errstate(invalid="ignore"):
        odds = np.exp((costs.min(axis=0) - costs) / 2)
    return odds / odds.sum(axis=0)


def choose(costs: Array) -> Array:
    """The cheapest group, the first of equals; -1 for a row with a missing value."""
    least, chosen = costs.min(axis=0), np.full(costs.shape[1], -1, np.int32)
    for group in range(len(costs) - 1, -1, -1):
        chosen[costs[group] == least] = group
    return chosen
