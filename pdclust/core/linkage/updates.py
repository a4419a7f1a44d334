"""The Lance-Williams updates. Their form is fixed: any other order of operations would break ties otherwise than R."""

from __future__ import annotations

import numpy as np

from ..jit import helper, inlined

COMPLETE, AVERAGE, MCQUITTY, MEDIAN, CENTROID, WARD = range(6)
SINGLE, FLEXIBLE, FLEXIBLE_AVERAGE, WITHIN, PAIRWISE_MEDIAN, DIANA = range(6, 12)


@inlined
def update(method: int, beta: float, a: float, b: float, d: float, ni: float, nj: float, nk: float) -> float:
    """The dissimilarity of cluster k to the union of i and j, where a = d(i, k), b = d(j, k) and d = d(i, j)."""
    if method == AVERAGE:
        return (ni * a + nj * b) / (ni + nj)
    if method == WARD:
        return ((ni + nk) * a + (nj + nk) * b - nk * d) / (ni + nj + nk)
    if method == COMPLETE:
        return max(a, b)
    if method == MCQUITTY:
        return (a + b) / 2
    if method == MEDIAN:
        return ((a + b) - d / 2) / 2
    if method == CENTROID:
        return (ni * a + nj * b - ni * nj * d / (ni + nj)) / (ni + nj)
    if method == FLEXIBLE:
        return (1 - beta) / 2 * a + (1 - beta) / 2 * b + beta * d
    if method == FLEXIBLE_AVERAGE:
        return (1 - beta) * (ni / (ni + nj)) * a + (1 - beta) * (nj / (ni + nj)) * b + beta * d
    return min(a, b)  # single linkage, and a lower bound of the pairwise median


@helper
def _merge_copies(method: int, d: float, ni: float, nj: float) -> float:
    for copies, others in ((ni, 1.0), (nj, ni)):
        each = d
        for merged in range(1, int(copies)):
            d = update(method, 0.0, d, each, 0.0, np.float64(merged), 1.0, others)
    return d


@inlined
def initial(method: int, copies: bool, d: float, ni: float, nj: float) -> float:
    """The dissimilarity of two points with frequencies ni and nj.

    With ``copies``, it has the rounding of merging those rows one by one, the lower point's first.
    """
    if ni + nj == 2:
        return d
    if copies:
        return _merge_copies(method, d, ni, nj)
    if method == WITHIN:
        return d * ni * nj / pairs(ni + nj)
    return d * (2 * ni * nj / (ni + nj)) if method == WARD else d


@inlined
def pairs(n: float) -> float:
    return n * (n - 1) / 2


@inlined
def update_within(a: float, b: float, d: float, ni: float, nj: float, nk: float, inner: float) -> float:
    """The mean over all pairs in i, j and k together. ``inner`` adds up the pairs inside each of the three."""
    return (a * pairs(ni + nk) + b * pairs(nj + nk) + d * pairs(ni + nj) - inner) / pairs(ni + nj + nk)
