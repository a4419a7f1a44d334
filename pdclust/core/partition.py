"""Measures of a partition: silhouettes, Davies-Bouldin and the cubic clustering criterion."""

from __future__ import annotations

import numpy as np

from .arrays import Array, ratio
from .distances import TILE_ROWS, Space
from .jit import kernel
from .pool import every, spans
from .simd import LANES, fma, lane_sum, load, splat


@kernel
def _add_by_cluster(tile: Array, first: int, count: int, labels: Array, ends: Array, size: Array, out: Array) -> None:
    start = first
    while start < first + count:
        c = labels[start]
        stop = min(ends[c], first + count)
        whole = stop - (stop - start) % LANES
        for i in range(len(tile)):
            sums = splat(0.0)
            for j in range(start, whole, LANES):
                sums = fma(load(tile[i], j - first), load(size, j), sums)
            total = lane_sum(sums)
            for j in range(whole, stop):
                total += tile[i, j - first] * size[j]
            out[i, c] += total
        start = stop


def distance_sums(space: Space, items: Array, queries: Array, labels: Array, size: Array, k: int) -> Array:
    """For each query and cluster, the sum of the distances to the cluster's members among ``items``."""
    order = np.argsort(labels, kind="stable")
    labels, size, targets = labels[order].astype(np.int64), size[order], space.targets(items[order])
    ends, out = np.searchsorted(labels, np.arange(k), "right"), np.zeros((len(queries), k))

    def task(span: slice) -> None:
        for first, count, tile in space.tiles(queries[span], targets, 0, len(order)):
            _add_by_cluster(tile, first, count, labels, ends, size, out[span])

    every(task, spans(len(queries), min(TILE_ROWS, 16 + (1 << 31) // (1 + targets.size))), "silhouettes")
    return out


def silhouettes(sums: Array, labels: Array, sizes: Array) -> Array:
    """Rousseeuw's widths from :func:`distance_sums`. A lone item has 0; with one cluster all are NaN."""
    if len(sizes) < 2:
        return np.full(len(labels), np.nan)
    own = np.arange(len(labels)), labels
    inside, means = ratio(sums[own], sizes[labels] - 1), sums / sizes
    means[own] = np.inf
    outside = means.min(axis=1)
    widest = np.maximum(inside, outside)
    return np.where((sizes[labels] > 1) & (widest != 0), ratio(outside - inside, widest), 0.0)


def davies_bouldin(scatter: Array, apart: Array) -> float:
    """From each cluster's mean distance to its centre, and the distances between centres."""
    if len(scatter) < 2:
        return np.nan
    return float(((scatter[:, None] + scatter) / np.where(apart > 0, apart, np.inf)).max(axis=1).mean())


def pseudo_f(within: Array | float, total: float, k: Array | int, n: float) -> Array:
    """Calinski and Harabasz's ratio."""
    return ratio(ratio(total - within, np.where(np.asarray(k) > 1, k - 1, np.nan)), ratio(within, n - k))


def cubic_criterion(r2: Array, q: Array, n: float, spreads: Array) -> tuple[Array, Array]:
    """The expected R² of q clusters in a uniform box with these sides, and Sarle's CCC (SAS Technical Report A-108)."""
    s = np.sort(spreads[spreads > 1e-8 * spreads.max(initial=0)])[::-1]
    expected, ccc = np.full((2, len(q)), np.nan)
    expected[q == 1] = ccc[q == 1] = 0
    known = (q > 1) & (q <= n / 5)
    if not len(s) or not known.any():
        return expected, ccc
    q, dimensions = q[known, None], np.arange(1, len(s) + 1)
    edges = np.exp((np.cumsum(np.log(s)) - np.log(q)) / dimensions)
    rank = np.where((s >= edges) & (dimensions < q), dimensions, 1).max(axis=1, keepdims=True)
    u = s / np.take_along_axis(edges, rank - 1, axis=1)
    unexplained = (np.where(dimensions <= rank, 1, u * u) / (n + u)).sum(axis=1) / (u * u).sum(axis=1)
    expected[known] = e = 1 - unexplained * (n - q[:, 0]) ** 2 / n * (1 + 4 / n)
    with np.errstate(all="ignore"):
        ccc[known] = np.log((1 - e) / (1 - r2[known])) * np.sqrt(n * rank[:, 0] / 2) / (0.001 + e) ** 1.2
    return expected, ccc
