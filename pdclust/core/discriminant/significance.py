"""Significance tests. Wilks' lambda travels as its logarithm, which does not underflow."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, ratio


class FTest(NamedTuple):
    f: Any
    df1: Any
    df2: Any
    p: Any


def f_test(f: Any, df1: Any, df2: Any) -> FTest:
    from scipy.special import fdtrc

    return FTest(f, df1, df2, fdtrc(df1, df2, np.maximum(f, 0)))


def chi2_p(chi2: Any, df: Any) -> Any:
    from scipy.special import chdtrc

    return chdtrc(df, np.maximum(chi2, 0))


def rao_f(log_wilks: Array, a: Array, b: Array | int, e: float) -> FTest:
    """Rao's F for a variables, b hypothesis and e error degrees of freedom."""
    squares = a * a + b * b
    t = np.sqrt(np.where(squares > 5, ratio(a * a * b * b - 4, squares - 5), 1))
    df1, df2 = a * b, (e - (a - b + 1) / 2) * t - (a * b - 2) / 2
    with np.errstate(all="ignore"):
        return f_test(np.expm1(-log_wilks / t) * df2 / df1, df1, df2)


def remaining_log_wilks(eigenvalues: Array) -> Array:
    """For each root, ln Λ of it and those after it."""
    return -np.cumsum(np.log1p(eigenvalues)[::-1])[::-1]


def pair_f(d2: Array, na: Any, nb: Any, q: Any, e: float) -> Array:
    """The F of a squared Mahalanobis distance on q variables, with (q, e − q + 1) degrees of freedom."""
    return ratio(d2 * na * nb * (e - q + 1), (na + nb) * q * e)


def multivariate(eigenvalues: Array, p: int, h: int, e: float) -> Array:
    """Value, F, df1, df2 and p for Wilks', Pillai's, Hotelling's and Roy's statistics."""
    from statsmodels.multivariate.multivariate_ols import multivariate_stats

    shares = np.clip(eigenvalues / (1 + eigenvalues), 1e-300, 1 - 1e-16)
    with np.errstate(all="ignore"):
        table = multivariate_stats(shares, np.float64(p), np.float64(h), np.float64(e), tolerance=0)
    figures = np.array(table[["Value", "F Value", "Num DF", "Den DF", "Pr > F"]], float)
    log_wilks = remaining_log_wilks(eigenvalues)[0]
    figures[0] = np.exp(log_wilks), *rao_f(log_wilks, np.array(p), h, e)
    return figures


class BoxM(NamedTuple):
    m: float = np.nan
    f: float = np.nan
    df1: float = np.nan
    df2: float = np.nan
    p: float = np.nan
    chi2: float = np.nan
    chi2_p: float = np.nan


def box_m(log_det_within: float, log_dets: Array, v: Array, p: int) -> BoxM:
    """Box's test from ln|W|, and the ln|Sk| and degrees of freedom of the groups in it."""
    h, e = len(v) - 1, v.sum()
    if h < 1 or np.isnan(log_dets).any():
        return BoxM()
    m = e * (log_det_within - p * np.log(e)) - v @ log_dets
    df1 = h * p * (p + 1) / 2
    c1 = ((1 / v).sum() - 1 / e) * (2 * p * p + 3 * p - 1) / (6 * (p + 1) * h)
    c2 = ((1 / v**2).sum() - 1 / e**2) * (p - 1) * (p + 2) / (6 * h)
    df2 = (df1 + 2) / max(abs(c2 - c1 * c1), 1e-300)
    if c2 > c1 * c1:
        f = m * (1 - c1 - df1 / df2) / df1
    else:
        b = df2 / (1 - c1 + 2 / df2)
        f = df2 * m / (df1 * (b - m)) if m < b else np.inf
    return BoxM(m, *f_test(f, df1, df2), (1 - c1) * m, chi2_p((1 - c1) * m, df1))
