"""A set of variables that grows and shrinks, with what each next change would do. Nothing is ever refitted."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, ratio
from ..machine import reserve
from ..moments import Moments
from .canonical import SINGULAR, error_df, whitening

_REFRESH = (
    1e4  # sweeping a variable out magnifies errors by its inflation factor; start afresh when they add up to this
)


class Sweep:
    """A correlation matrix, bordered by some rows, under the symmetric sweep operator (Goodnight, 1979)."""

    def __init__(self, scatter: Array, border: Array) -> None:
        p, root = len(scatter), np.sqrt(scatter.diagonal())
        self.original = np.zeros((p + len(border),) * 2)
        self.original[:p, :p] = scatter / root / root[:, None]
        self.original[p:, :p] = border / root
        self.original[:p, p:] = self.original[p:, :p].T
        self.matrix, self.inside, self.wear = self.original.copy(), np.zeros(p, bool), 0.0

    def toggle(self, j: int) -> None:
        from scipy.linalg.blas import dger

        column, pivot = self.matrix[j].copy(), self.matrix[j, j]
        self.inside[j] ^= True
        self.wear += max(-pivot, 0)
        if self.wear > _REFRESH and self.reset(self.inside):
            return
        dger(-1 / pivot, column, column, a=self.matrix.T, overwrite_a=True)
        self.matrix[j] = self.matrix[:, j] = column / abs(pivot)
        self.matrix[j, j] = -1 / pivot

    def reset(self, inside: Array) -> bool:
        """Sweep these variables in at once. False, and no change, if they are collinear."""
        chosen = np.flatnonzero(inside)
        found = whitening(self.original[np.ix_(chosen, chosen)])
        if found is None:
            return False
        half = found.matrix @ self.original[chosen]
        self.matrix = self.original - half.T @ half
        self.matrix[chosen] = slopes = found.matrix.T @ half
        self.matrix[:, chosen] = slopes.T
        self.matrix[np.ix_(chosen, chosen)] = -found.matrix.T @ found.matrix
        self.inside, self.wear = inside.copy(), 0.0
        return True

    @property
    def pivots(self) -> Array:
        return self.matrix.diagonal()[: len(self.inside)]

    def tolerances(self, variables: slice = slice(None)) -> tuple[Array, Array]:
        """Each variable's 1 − R² on the others in the set, and the least tolerance in the set once it has joined."""
        pivots, inside, inflation = self.pivots[variables], self.inside[variables], -self.pivots[self.inside]
        own = np.where(inside, ratio(-1, pivots), np.maximum(pivots, 0))
        slopes = self.matrix[:, : len(self.inside)][:, variables][np.flatnonzero(self.inside)]
        slopes *= slopes
        slopes *= np.where(inside, 0, 1 / np.maximum(own, 1e-100))
        slopes += inflation[:, None]
        return own, np.minimum(own, 1 / slopes.max(axis=0, initial=1))


class Subset:
    """The variables of a discriminant model."""

    def __init__(self, moments: Moments, tolerance: float, total_tolerance: bool) -> None:
        p = moments.mean.shape[1]
        reserve(8 * 6 * p * p, f"Selecting among {p:,} variables", "Use fewer columns; varclus can reduce them.")
        self.p, self.e, self.weight, self.least = (
            p,
            error_df(moments),
            moments.weight / moments.unit,
            max(tolerance, 10 * SINGULAR),
        )
        self.within = Sweep(moments.within / moments.unit, moments.mean - moments.centre)
        self.total = Sweep(moments.within + moments.between, np.empty((0, p))) if total_tolerance else None
        self.sweeps = [self.within] if self.total is None else [self.within, self.total]
        self.order: list[int] = []

    def toggle(self, j: int) -> None:
        self.order.remove(j) if self.within.inside[j] else self.order.append(j)
        for sweep in self.sweeps:
            sweep.toggle(j)

    def tolerances(self, variables: slice = slice(None)) -> tuple[Array, Array, Array]:
        """The two tolerances, and whether each variable is outside and may enter."""
        own, least = self.sweeps[-1].tolerances(variables)
        regular = least if self.total is None else self.within.tolerances(variables)[1]
        may = ~self.within.inside[variables] & (least >= self.least) & (regular >= 10 * SINGULAR)
        return own, least, may & (self.e - len(self.order) > 0)

    def admit(self, variables: list[int]) -> dict[int, float]:
        """Enter, in order, each variable that passes the tolerance. Returns the others, with their tolerances."""
        inside, before = self.within.inside.copy(), self.within.inside.copy()
        inside[variables] = True
        if len(variables) > 8:  # usually all pass, and one factorization shows it
            if all(sweep.reset(inside) and -sweep.pivots[inside].min() * self.least <= 1 for sweep in self.sweeps):
                self.order += variables
                return {}
            for sweep in self.sweeps:
                sweep.reset(before)
        refused = {}
        for j in variables:
            _, least, may = self.tolerances(slice(j, j + 1))
            if may[0]:
                self.toggle(j)
            else:
                refused[j] = float(least[0])
        return refused

    @property
    def gram(self) -> Array:
        """The inner products of the centred group means, by the inverse of W."""
        return -self.within.matrix[self.p :, self.p :]

    @property
    def residuals(self) -> Array:
        """Groups × variables: toggling j adds the outer product of column j, over its pivot, to the gram matrix."""
        return self.within.matrix[self.p :, : self.p]
