"""The store without a matrix, for Euclidean points: centroids bound the dissimilarities from below.

A scan of 16-bit copies of the centroids rules out nearly every cluster. Rounding and clipping can only
move a centroid by a known margin, or nearer to the others, so the scan never loses the nearest one.
The few that remain are measured exactly.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array, aligned, padded
from ..distances import EUCLIDEAN, Metric
from ..jit import helper, inlined
from ..simd import bits, fma, lane_min, load, lowest_bit, minimum, splat, store, where
from .forest import WORK, Forest, Rule, join_members, reach
from .replay import PANEL, Replay, exact
from .updates import AVERAGE, CENTROID, COMPLETE, MCQUITTY, MEDIAN, WARD

GEOMETRIC = (WARD, CENTROID, MEDIAN)  # on squared distances, centroids give the dissimilarity itself
BOUNDED = (AVERAGE, COMPLETE, MCQUITTY)
WIDE = 16  # clusters to a vector
_SPAN = 32767


class Cloud(NamedTuple):
    replay: Replay
    offset: Array  # by name: the centroid less the point of that name, which keeps small differences exact
    spread: Array  # by name: the mean squared distance from the centroid
    origin: Array
    scale: float  # grid steps to a unit
    rooted: bool  # dissimilarities are distances, not their squares
    grid: Array  # tiles × p × WIDE
    extra: Array  # by slot: 1/(2n) for Ward, else the spread that adds to the bound; NaN if unused
    radius: Array  # by slot: the root of its gap, in grid steps
    name: Array
    slot: Array
    slots: Array  # how many are in use, and how many of those have gone
    lanes: Array
    # Buffers, of which each thread needs its own:
    query: Array
    bounds: Array

    @classmethod
    def of(cls, points: Array, metric: Metric, size: Array, method: int) -> Cloud:
        (n, p), slots = points.shape, padded(len(points), 2 * WIDE) + 2 * WIDE
        origin = np.median(points[:: max(1, n // 500)], axis=0)
        moved = points - origin
        distance = np.abs(moved).max(axis=1)
        scale = _SPAN / (min(distance.max(), 4 * np.quantile(distance, 0.99)) or distance.max() or 1.0)
        rounded = np.zeros((slots, p), np.int16)
        rounded[:n] = np.rint(np.clip(moved * scale, -_SPAN, _SPAN, out=moved), out=moved)
        grid = aligned((slots // WIDE, p, WIDE), np.int16)
        grid[:] = rounded.reshape(-1, WIDE, p).transpose(0, 2, 1)
        extra, radius, bounds = (aligned((slots,), np.float32) for _ in range(3))
        extra[:n], extra[n:] = 0.5 / size if method == WARD else 0, np.nan
        rooted = metric.kind == EUCLIDEAN and not metric.squared
        return cls(
            Replay.of(points, metric, size), np.zeros((n, p)), np.zeros(n), origin, float(scale), rooted, grid, extra,
            radius, np.arange(n), np.arange(n), np.array([n, 0]), np.arange(WIDE, dtype=np.float32),
            np.empty(p, np.float32), bounds,
        )  # fmt: skip

    def with_own_buffers(self) -> Cloud:
        bounds = aligned(self.bounds.shape, np.float32)
        return self._replace(replay=self.replay.with_own_buffers(), query=np.empty_like(self.query), bounds=bounds)


@inlined
def _bounded(method: int) -> bool:
    return method <= MCQUITTY


@helper
def _scan(cloud: Cloud, ward: bool, own: int, start: int, stop: int) -> float:
    """Bound the squared dissimilarity, in grid steps, from slot ``own`` to a run of slots. Returns the least bound."""
    grid, query, p = cloud.grid, cloud.query, len(cloud.query)
    for d in range(p):
        query[d] = grid[own // WIDE, d, own % WIDE]
    least, lanes = splat(np.float32(np.inf)), load(cloud.lanes, 0)
    for at in range(start - start % WIDE, stop, 2 * WIDE):
        s0 = s1 = splat(np.float32(0))
        for d in range(p):
            x0, x1 = (
                load(grid, at * p + d * WIDE) - query[d],
                load(grid, (at + WIDE) * p + d * WIDE) - query[d],
            )
            s0, s1 = fma(x0, x0, s0), fma(x1, x1, s1)
        e0, e1 = load(cloud.extra, at) + cloud.extra[own], load(cloud.extra, at + WIDE) + cloud.extra[own]
        s0, s1 = (s0 / e0, s1 / e1) if ward else (s0 + e0, s1 + e1)
        if at < start:
            s0 = where(lanes < start - at, np.nan, s0)
        store(cloud.bounds, at, s0)
        store(cloud.bounds, at + WIDE, s1)
        least = minimum(minimum(least, s0), s1)
    return lane_min(least)


@inlined
def _radius(cloud: Cloud, d: float) -> float:
    """A dissimilarity as a length on the grid, with room for single precision."""
    return (abs(d) if cloud.rooted else np.sqrt(abs(d))) * cloud.scale * (1 + (len(cloud.query) + 16) * 2.0**-22)


@inlined
def _margin(cloud: Cloud, ward: bool, own: int) -> float:
    """How far rounding to the grid can have stretched a length."""
    return 1.01 * np.sqrt(len(cloud.query) / (cloud.extra[own] if ward else 1.0))


@helper
def _estimate(cloud: Cloud, forest: Forest, rule: Rule, k: int, j: int) -> float:
    """The dissimilarity, right but for rounding."""
    if _bounded(rule.method):
        forest.status[WORK] += forest.count[k] * forest.count[j] + 8
        return exact(cloud.replay, forest, rule, k, j)
    points, total = cloud.replay.points, 0.0
    for d in range(points.shape[1]):
        total += ((points[k, d] - points[j, d]) + (cloud.offset[k, d] - cloud.offset[j, d])) ** 2
    return total / (0.5 / forest.size[k] + 0.5 / forest.size[j]) if rule.method == WARD else total


@helper
def _settle(cloud: Cloud, forest: Forest, rule: Rule, k: int, j: int, estimate: float) -> float:
    """The matrix's own value, where the pair is small enough to replay."""
    if _bounded(rule.method) or forest.count[k] + forest.count[j] > rule.exact:
        return estimate
    return exact(cloud.replay, forest, rule, k, j)


@helper
def nearest(cloud: Cloud, forest: Forest, rule: Rule, k: int) -> int:
    """Report the later clusters that tie for nearest to k."""
    own, stop, ward = cloud.slot[k], cloud.slots[0], rule.method == WARD
    least, margin = _scan(cloud, ward, own, own + 1, stop), _margin(cloud, ward, own)
    start, hits = own + 1 - (own + 1) % WIDE, 0
    for at in range(start, stop, WIDE):
        hits = bits(load(cloud.bounds, at) <= least)
        if hits:
            break
    if not hits:
        return 0
    likeliest = cloud.name[at + lowest_bit(hits)]
    best = first = _estimate(cloud, forest, rule, k, likeliest)
    count = zeros = 0
    limit = np.float32((_radius(cloud, best) + margin) ** 2)
    for at in range(start, stop, WIDE):
        hits = bits(load(cloud.bounds, at) <= limit)
        while hits:
            j, hits = cloud.name[at + lowest_bit(hits)], hits & (hits - 1)
            d = first if j == likeliest else _estimate(cloud, forest, rule, k, j)
            if d <= reach(reach(best)):
                forest.found[count], forest.values[count] = j, d
                count, zeros, best = count + 1, zeros + (d == 0), min(best, d)
                limit = np.float32((_radius(cloud, best) + margin) ** 2)
        if zeros > 1 and not rule.prefer_last:  # copies: the first wins, and the second shows the tie
            break
    kept = 0
    for at in range(count):
        j, d = forest.found[at], forest.values[at]
        if d <= reach(reach(best)):
            forest.found[kept], forest.values[kept] = (
                j,
                d if d == 0 else _settle(cloud, forest, rule, k, j, d),
            )
            kept += 1
    cloud.radius[own] = _radius(cloud, best)
    return kept


@helper
def _compact(cloud: Cloud) -> None:
    """Close the gaps that merged clusters left, keeping the order."""
    used = 0
    for old in range(cloud.slots[0]):
        extra, cloud.extra[old] = cloud.extra[old], np.nan
        if extra == extra:
            k = cloud.name[old]
            cloud.extra[used], cloud.radius[used], cloud.name[used], cloud.slot[k] = (
                extra,
                cloud.radius[old],
                k,
                used,
            )
            for d in range(len(cloud.query)):
                cloud.grid[used // WIDE, d, used % WIDE] = cloud.grid[old // WIDE, d, old % WIDE]
            used += 1
    cloud.slots[0], cloud.slots[1] = used, 0


@helper
def _move(cloud: Cloud, forest: Forest, rule: Rule, keep: int, gone: int) -> None:
    """Give ``keep`` the members and centroid of the union."""
    method, points, offset, own = rule.method, cloud.replay.points, cloud.offset, cloud.slot[keep]
    if forest.count[keep] <= PANEL:
        join_members(cloud.replay.chain, cloud.replay.head, forest.left, keep, gone)
    size = forest.size[keep]
    share, apart = 0.5 if MCQUITTY <= method <= MEDIAN else forest.size[gone] / size, 0.0
    for c in range(points.shape[1]):
        step = (points[gone, c] - points[keep, c]) + (offset[gone, c] - offset[keep, c])
        offset[keep, c] += share * step
        apart += step * step
        position = ((points[keep, c] - cloud.origin[c]) + offset[keep, c]) * cloud.scale
        cloud.grid[own // WIDE, c, own % WIDE] = np.rint(min(max(position, -_SPAN), _SPAN))
    cloud.spread[keep] = (1 - share) * (cloud.spread[keep] + share * apart) + share * cloud.spread[gone]
    if method == WARD:
        cloud.extra[own] = 0.5 / size
    elif method == COMPLETE or (_bounded(method) and not cloud.rooted):  # at least the mean squared distance
        cloud.extra[own] = cloud.spread[keep] * cloud.scale * cloud.scale
    cloud.extra[cloud.slot[gone]] = np.nan
    cloud.slots[1] += 1
    if 16 * cloud.slots[1] > cloud.slots[0]:
        _compact(cloud)


@helper
def absorb(cloud: Cloud, forest: Forest, rule: Rule, keep: int, gone: int, height: float) -> int:
    """Merge ``gone`` into ``keep``, and report the earlier clusters to which the union is now nearest, or tied."""
    _move(cloud, forest, rule, keep, gone)
    own, ward, count = cloud.slot[keep], rule.method == WARD, 0
    _scan(cloud, ward, own, np.int64(0), own)
    margin = _margin(cloud, ward, own)
    for at in range(0, own, WIDE):
        limit = load(cloud.radius, at) + margin
        hits = bits(load(cloud.bounds, at) <= limit * limit)
        while hits and at + lowest_bit(hits) < own:
            k, hits = cloud.name[at + lowest_bit(hits)], hits & (hits - 1)
            d = _estimate(cloud, forest, rule, k, keep)
            if d <= reach(reach(forest.gap[k])):
                forest.found[count], forest.values[count] = k, _settle(cloud, forest, rule, k, keep, d)
                count += 1
    return count
