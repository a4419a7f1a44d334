"""Preparing the matrix that is clustered."""

from __future__ import annotations

import numpy as np

from ..arrays import Array


def to_correlations(covariance: Array) -> Array:
    inverse = 1 / np.sqrt(covariance.diagonal())
    correlation = covariance * inverse
    correlation *= inverse[:, None]
    np.fill_diagonal(correlation, 1)
    return correlation


def repaired(correlation: Array) -> tuple[Array, float]:
    """The matrix with negative eigenvalues set to 0 and its diagonal restored; and the most negative one, or 0.

    Pairwise correlations come from different rows, so together they can be impossible, and give an R² above 1.
    """
    from scipy.linalg import eigh, lapack

    if not lapack.dpotrf(correlation + 1e-9 * np.eye(len(correlation)))[1]:
        return correlation, 0.0
    values, vectors = eigh(correlation, driver="evd")
    factor = vectors * np.sqrt(np.maximum(values, 0))
    return to_correlations(factor @ factor.T), float(values[0])


def partial_out(correlation: Array, kept: Array, removed: Array) -> tuple[Array, Array]:
    """The covariances of the kept variables' residuals, and the regression coefficients (kept × removed)."""
    inverse = np.linalg.pinv(correlation[np.ix_(removed, removed)], 1e-10, hermitian=True)
    cross = correlation[np.ix_(kept, removed)]
    slopes = cross @ inverse
    residual = correlation[np.ix_(kept, kept)] - slopes @ cross.T
    return (residual + residual.T) / 2, slopes
