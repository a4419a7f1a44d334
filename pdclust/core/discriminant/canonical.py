"""Fisher's canonical discriminant functions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array, ratio
from ..moments import Moments, is_flat

SINGULAR = 1e-11  # a tolerance below this is rounding


class Whitening(NamedTuple):
    """``matrix @ x`` has the identity for its covariance."""

    matrix: Array
    log_det: float


def whitening(covariance: Array) -> Whitening | None:
    """The inverse Cholesky factor, found on the correlation scale. None if the matrix is singular."""
    from scipy.linalg import lapack

    if not len(covariance):
        return Whitening(covariance, 0.0)
    if not (covariance.diagonal() > 0).all():
        return None
    root = np.sqrt(covariance.diagonal())
    factor, failed = lapack.dpotrf(covariance / root / root[:, None], lower=True, clean=True)
    if failed or factor.diagonal().min() ** 2 < SINGULAR:
        return None
    return Whitening(lapack.dtrtri(factor, lower=True)[0] / root, 2 * float(np.log(factor.diagonal() * root).sum()))


def error_df(moments: Moments) -> float:
    return float(moments.count.sum()) - len(moments.count)


def group_whitenings(moments: Moments) -> list[Whitening | None]:
    """Each group's own whitening. The moments must be separate."""
    groups = zip(moments.count, moments.weight, moments.units, moments.mean, moments.scatter)
    return [
        None
        if count <= 1 or is_flat(scatter.diagonal(), mean, weight).any()
        else whitening(scatter / ((count - 1) * unit))
        for count, weight, unit, mean, scatter in groups
    ]


def constant_and_separating(moments: Moments) -> tuple[Array, Array]:
    """Which variables are constant, and which are constant only within the groups."""
    centre, weight, within = (
        moments.centre,
        moments.weight.sum(),
        moments.scatter.diagonal(axis1=1, axis2=2).sum(axis=0),
    )
    total = within + moments.weight @ (moments.mean - centre) ** 2
    constant = is_flat(total, centre, weight)
    return constant, ~constant & is_flat(within, np.abs(moments.mean).max(axis=0), weight)


@dataclass(frozen=True)
class Canonical:
    centre: Array
    coefficients: Array  # p × r
    eigenvalues: Array
    tested: Array  # the eigenvalues that the tests use: priors never enter them


def canonical(moments: Moments, pooled: Whitening, priors: Array | None, sign: str) -> Canonical:
    """Solve Bv = λWv. With ``priors`` they weight the groups in B, as in MASS."""
    e, r = error_df(moments) * moments.unit, min(moments.mean.shape[1], len(moments.count) - 1)

    def solve(centre: Array, weight: Array) -> tuple[Array, Array]:
        spread = ((moments.mean - centre) * np.sqrt(weight / e)[:, None]) @ pooled.matrix.T
        _, values, axes = np.linalg.svd(spread, full_matrices=False)
        return values[:r] ** 2, pooled.matrix.T @ axes[:r].T

    centre = moments.centre
    eigenvalues, coefficients = tested, _ = solve(centre, moments.weight)
    if priors is not None:
        centre = centre + priors @ (moments.mean - centre)
        eigenvalues, coefficients = solve(centre, priors * moments.weight.sum())
    if sign == "cholesky":
        total = moments.within + moments.between
        root = np.sqrt(total.diagonal())
        terms = np.linalg.cholesky(total / root / root[:, None] + 1e-14 * np.eye(len(root))).T @ (
            coefficients * root[:, None]
        )
    else:
        terms = coefficients * np.sqrt(moments.within.diagonal())[:, None]
    return Canonical(centre, coefficients * np.where(terms.sum(axis=0) < 0, -1, 1), eigenvalues, tested)


def structure(cross: Array, diagonal: Array, selected: Array, coefficients: Array) -> Array:
    """Correlations of variables with functions, from their cross-products with the variables in the functions."""
    products = cross @ coefficients
    variances = np.maximum((products[selected] * coefficients).sum(axis=0), 0)
    return ratio(products, np.sqrt(np.outer(diagonal, variances)))
