"""The store without a matrix, for Euclidean points: centroids bound the dissimilarities from below.

A scan of 16-bit copies of the centroids rules out nearly every cluster. Rounding and clipping can only
move a centroid by a known margin, or nearer to the others, so the scan never loses the nearest one.
The few that remain are measured exactly.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, aligned, padded
from ..distances import COSINE, EUCLIDEAN, Metric
from ..grid import WIDE, Grid, copy_point
from ..jit import helper, inlined
from ..simd import add_pair_squares, bits, lane_min, load, lowest_bit, minimum, splat, store, to_float32, where
from .forest import CLOSE, WORK, Forest, Rule, join_members, reach
from .replay import PANEL, Replay, exact
from .updates import AVERAGE, CENTROID, COMPLETE, MCQUITTY, MEDIAN, WARD

GEOMETRIC = (WARD, CENTROID, MEDIAN)  # on squared distances, centroids give the dissimilarity itself
BOUNDED = (AVERAGE, COMPLETE, MCQUITTY)
_RUN = 4 * WIDE


class Cloud(NamedTuple):
    replay: Replay
    offset: Array  # by name: the centroid less the point of that name, which keeps small differences exact
    spread: Array  # by name: the mean squared distance from the centroid
    grid: Grid
    stretch: float  # a dissimilarity, times this, is at least the squared distance of the centroids
    rooted: bool  # or rather their distance
    extra: Array  # by slot: 1/(2n) for Ward, else the spread that adds to the bound; NaN if unused
    radius: Array  # by slot: the root of its gap, in grid steps
    name: Array
    slot: Array
    slots: Array  # how many are in use, and how many of those have gone
    lanes: Array
    bounds: Array  # a buffer, of which each thread needs its own

    @classmethod
    def of(cls, points: Array, metric: Metric, size: Array, method: int) -> Cloud:
        (n, p), slots = points.shape, padded(len(points), _RUN) + _RUN
        extra, radius, bounds = (aligned((slots,), np.float32) for _ in range(3))
        extra[:n], extra[n:] = 0.5 / size if method == WARD else 0, np.nan
        rooted = metric.kind == EUCLIDEAN and not metric.squared
        return cls(
            Replay.of(points, metric, size), np.zeros((n, p)), np.zeros(n), Grid.of(points, slots),
            2.0 if metric.kind == COSINE else 1.0, rooted, extra, radius, np.arange(n), np.arange(n), np.array([n, 0]),
            np.arange(WIDE, dtype=np.float32), bounds,
        )  # fmt: skip

    def with_own_buffers(self) -> Cloud:
        bounds = aligned(self.bounds.shape, np.float32)
        return self._replace(replay=self.replay.with_own_buffers(), bounds=bounds)


@inlined
def _bounded(method: int) -> bool:
    return method <= MCQUITTY


@inlined
def _bound(squares: Any, extra: Array, at: int, mine: float, ward: bool) -> Any:
    both = load(extra, at) + mine
    return to_float32(squares) / both if ward else to_float32(squares) + both


@helper
def _scan(cloud: Cloud, ward: bool, own: int, start: int, stop: int) -> float:
    """Bound the squared dissimilarity, in grid steps, from slot ``own`` to a run of slots. Returns the least bound."""
    pairs, extra, bounds, half = cloud.grid.pairs, cloud.extra, cloud.bounds, cloud.grid.pairs.shape[1]
    least, lanes, query, mine = (
        splat(np.float32(np.inf)),
        load(cloud.lanes, 0),
        pairs[own // WIDE, :, own % WIDE],
        extra[own],
    )
    for run in range(start - start % WIDE, stop, _RUN):
        s0 = s1 = s2 = s3 = splat(np.int32(0))
        for d in range(half):
            at, step, q = run * half + d * WIDE, half * WIDE, query[d]
            s0, s1 = add_pair_squares(s0, load(pairs, at), q), add_pair_squares(s1, load(pairs, at + step), q)
            s2, s3 = (
                add_pair_squares(s2, load(pairs, at + 2 * step), q),
                add_pair_squares(s3, load(pairs, at + 3 * step), q),
            )
        b0, b1 = _bound(s0, extra, run, mine, ward), _bound(s1, extra, run + WIDE, mine, ward)
        b2, b3 = _bound(s2, extra, run + 2 * WIDE, mine, ward), _bound(s3, extra, run + 3 * WIDE, mine, ward)
        if run < start:
            b0 = where(lanes < start - run, np.nan, b0)
        store(bounds, run, b0)
        store(bounds, run + WIDE, b1)
        store(bounds, run + 2 * WIDE, b2)
        store(bounds, run + 3 * WIDE, b3)
        least = minimum(minimum(minimum(minimum(least, b0), b1), b2), b3)
    return lane_min(least)


@inlined
def _radius(cloud: Cloud, d: float) -> float:
    """A dissimilarity as a length on the grid, with room for single precision."""
    return (abs(d) if cloud.rooted else np.sqrt(abs(d) * cloud.stretch)) * cloud.grid.scale * (1 + 2.0**-18)


@inlined
def _margin(cloud: Cloud, ward: bool, own: int) -> float:
    """How far rounding to the grid can have stretched a length."""
    return cloud.grid.margin / np.sqrt(cloud.extra[own] if ward else 1.0)


@helper
def _estimate(cloud: Cloud, forest: Forest, rule: Rule, k: int, j: int) -> float:
    """The dissimilarity, right but for rounding."""
    if _bounded(rule.method):
        forest.status[WORK] += forest.points[k] * forest.points[j] + 8
        return exact(cloud.replay, forest, rule, k, j)
    points, total = cloud.replay.points, 0.0
    for d in range(points.shape[1]):
        total += ((points[k, d] - points[j, d]) + (cloud.offset[k, d] - cloud.offset[j, d])) ** 2
    return total / (0.5 / forest.size[k] + 0.5 / forest.size[j]) if rule.method == WARD else total


@helper
def _settle(cloud: Cloud, forest: Forest, rule: Rule, k: int, j: int, estimate: float) -> float:
    """The matrix's own value, where the pair is small enough to replay."""
    if _bounded(rule.method) or forest.points[k] + forest.points[j] > rule.exact:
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
            copy_point(cloud.grid.pairs, old, used)
            used += 1
    cloud.slots[0], cloud.slots[1] = used, 0


@helper
def _move(cloud: Cloud, forest: Forest, rule: Rule, keep: int, gone: int) -> None:
    """Give ``keep`` the members and centroid of the union."""
    method, points, offset, own = rule.method, cloud.replay.points, cloud.offset, cloud.slot[keep]
    if forest.points[keep] <= PANEL:
        join_members(cloud.replay.chain, cloud.replay.head, forest.left, keep, gone)
    size = forest.size[keep]
    share, apart = 0.5 if MCQUITTY <= method <= MEDIAN else forest.size[gone] / size, 0.0
    for c in range(points.shape[1]):
        step = (points[gone, c] - points[keep, c]) + (offset[gone, c] - offset[keep, c])
        offset[keep, c] += share * step
        apart += step * step
        position = ((points[keep, c] - cloud.grid.origin[c]) + offset[keep, c]) * cloud.grid.scale
        cloud.grid.tiles[own // WIDE, c // 2, own % WIDE, c % 2] = np.rint(
            min(max(position, -cloud.grid.span), cloud.grid.span)
        )
    cloud.spread[keep] = (1 - share) * (cloud.spread[keep] + share * apart) + share * cloud.spread[gone]
    if method == WARD:
        cloud.extra[own] = 0.5 / size
    elif method == COMPLETE or (_bounded(method) and not cloud.rooted):  # at least the mean squared distance
        cloud.extra[own] = cloud.spread[keep] * cloud.grid.scale * cloud.grid.scale
    cloud.extra[cloud.slot[gone]] = np.nan
    cloud.slots[1] += 1
    if 16 * cloud.slots[1] > cloud.slots[0]:
        _compact(cloud)


@helper
def absorb(cloud: Cloud, forest: Forest, rule: Rule, keep: int, gone: int, height: float) -> int:
    """Merge ``gone`` into ``keep``, and report the earlier clusters for which the union is within ``rest``."""
    _move(cloud, forest, rule, keep, gone)
    if rule.keep_first and not forest.status[CLOSE] and rule.method != MEDIAN and rule.method != CENTROID:
        return 0  # a union is no nearer than its nearer part, so only a cluster with tied neighbours could care
    own, ward, count = cloud.slot[keep], rule.method == WARD, 0
    _scan(cloud, ward, own, 0, own)
    margin = _margin(cloud, ward, own)
    for at in range(0, own, WIDE):
        limit = load(cloud.radius, at) + margin
        hits = bits(load(cloud.bounds, at) <= limit * limit)
        while hits and at + lowest_bit(hits) < own:
            k, hits = cloud.name[at + lowest_bit(hits)], hits & (hits - 1)
            d = _estimate(cloud, forest, rule, k, keep)
            if d <= reach(reach(forest.rest[k])):
                forest.found[count], forest.values[count] = k, _settle(cloud, forest, rule, k, keep, d)
                count += 1
    return count
