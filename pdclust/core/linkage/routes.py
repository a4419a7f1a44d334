"""Which algorithm builds a tree. All routes give the same merges; they differ in time and memory.

- ``matrix``: any method and metric.
- ``centroids``: Ward, centroid and median linkage of Euclidean points, in linear memory.
- ``centroids, then matrix``: average, complete and McQuitty linkage, whose matrix shrinks by the early merges.
- ``spanning tree``: single linkage, in linear memory.
- ``splinter groups``: DIANA.

Where many rows are equal, all but the last run on the distinct rows.
"""

from __future__ import annotations

import time
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError
from ..arrays import Array
from ..distances import COSINE, EUCLIDEAN, FOLDED, SQUARED, Points, Space, square_matrix
from ..pool import Progress, every, spans
from . import medians, updates
from .cloud import BOUNDED, GEOMETRIC, Cloud
from .copies import Copies
from .forest import DOUBT, STAGE, WORK, Forest, Merges, Rule
from .matrix import ALTERNATIVE, NoDistanceError, full_matrix, reserve_matrix
from .merging import merge, search_all, start_tournament
from .replay import PANEL, remaining_matrix

SMALL = 600  # up to this many points the matrix is quickest
ALWAYS_EXACT = 20_000
CROWD = 24

# reverse the points, keep_first, prefer_last, sticky. Reversed, a cluster looks at the lower names.
TIE_ORDERS = {
    "r": (False, True, False, True),
    "sas": (True, False, True, False),
    "spss": (True, False, False, False),
    "agnes": (False, True, True, False),
}


class _CopiesMatterError(Exception):
    """R's order depends on the single merges of equal rows."""


class Built(NamedTuple):
    merges: Merges
    route: str
    exact: bool = True  # False if a tie that only the full matrix could settle went to the lowest row


def _begin(store: Any, size: Array, rule: Rule) -> Forest:
    forest, n = Forest.of(size), len(size)

    def task(span: slice) -> None:
        own = store.with_own_buffers() if isinstance(store, Cloud) else store
        search_all(own, forest.with_own_buffers(), rule, span.start, span.stop)

    drifts = rule.copies and rule.method in (updates.AVERAGE, updates.CENTROID)
    if drifts:  # rounding in the copies' merges can change whom R remembers, so these searches count as put off
        forest.stale[:], forest.born[:] = 0, size > 1
    every(task, spans(n, 512), "neighbours")
    if drifts and forest.status[DOUBT]:
        raise _CopiesMatterError
    start_tournament(forest.winners, forest.gap, rule.prefer_last)
    return forest


def _finish(store: Any, forest: Forest, rule: Rule, heed_doubt: bool) -> bool:
    """Make the remaining merges, in rounds short enough for Ctrl-C. False if a doubt stopped them."""
    n, steps = len(forest.size), 128
    with Progress("merging", n - 1 - forest.status[STAGE]) as progress:
        while (stage := forest.status[STAGE]) < n - 1 and not (heed_doubt and forest.status[DOUBT]):
            began = time.perf_counter()
            merge(store, forest, rule, min(n - 1, stage + steps), n)
            if forest.status[STAGE] == stage:
                raise InputError("The dissimilarities overflow. Rescale the data, or use standardize=.")
            steps = min(2 * steps, 128) if time.perf_counter() - began < 0.02 else steps // 4 + 1
            progress.advance(forest.status[STAGE] - stage)
    return not (heed_doubt and forest.status[DOUBT])


def _by_matrix(space: Space, order: Array, size: Array, rule: Rule) -> Forest:
    by_median = rule.method == updates.PAIRWISE_MEDIAN
    reserve_matrix(len(order), medians.BYTES_PER_PAIR if by_median else 8)
    for crowd in (rule.crowd, len(order)):  # with no search put off, no doubt can arise
        store: Any = full_matrix(space, order, size, rule)
        store, rule = medians.Medians.of(store) if by_median else store, rule._replace(crowd=crowd)
        forest = _begin(store, size, rule)
        if _finish(store, forest, rule, heed_doubt=True):
            break
        del store
    return forest


def _early_merges(cloud: Cloud, forest: Forest, rule: Rule) -> None:
    """Merge without a matrix for as long as that is cheaper than one more row of it."""
    (n, p), status = cloud.offset.shape, forest.status
    with Progress("merging", n - 1) as progress:
        while (stage := status[STAGE]) < n - SMALL:
            status[WORK], stop = 0, min(stage + 64, n - 1)
            merge(cloud, forest, rule, stop, PANEL)
            progress.advance(status[STAGE] - stage)
            if status[STAGE] < stop or status[WORK] * (p + 10) > 64 * 50 * (n - stage):
                return


def _by_centroids(points: Points, order: Array, size: Array, rule: Rule, insist: bool) -> tuple[Forest, str] | None:
    geometric = rule.method in GEOMETRIC
    if geometric:
        rule = rule._replace(exact=PANEL)
    else:
        reserve_matrix(len(order) // 3)  # the early merges rarely get further
    cloud = Cloud.of(points.values[order], points.metric, size, rule.method)
    forest = _begin(cloud, size, rule)
    if geometric:
        return (forest, "centroids") if _finish(cloud, forest, rule, insist) else None
    _early_merges(cloud, forest, rule)
    matrix = remaining_matrix(cloud.replay, forest, rule, forest.status[STAGE])
    return (forest, "centroids, then matrix") if _finish(matrix, forest, rule, insist) else None


def _has_centroids(points: Points, method: int) -> bool:
    kind, _, gaps, squared = points.metric
    if gaps:
        return False
    squares = (kind, squared) in ((SQUARED, False), (EUCLIDEAN, True))
    plain = kind in (EUCLIDEAN, COSINE) and not squared
    return (method in GEOMETRIC and squares) or (method in BOUNDED and (squares or plain))


def _divide(space: Space) -> Merges:
    from .divisive import diana

    distances = square_matrix(space, ALTERNATIVE)
    if np.isnan(distances.sum()):
        np.fill_diagonal(distances, 0)
        if np.isnan(distances.sum()):
            raise NoDistanceError(*np.argwhere(np.isnan(distances))[0])
    return diana(distances)


def _agglomerate(space: Space, order: Array, size: Array, rule: Rule, insist: bool) -> Built:
    found = None
    if isinstance(space, Points) and len(order) > SMALL and _has_centroids(space, rule.method):
        found = _by_centroids(space, order, size[order], rule, insist)
    forest, route = found or (_by_matrix(space, order, size[order], rule), "matrix")
    merges = Merges(order[forest.keep[:-1]], order[forest.gone[:-1]], forest.height[:-1], forest.tied[:-1])
    return Built(merges, route, not forest.status[DOUBT])


def _copies_first(points: Points, rule: Rule, insist: bool) -> Built | None:
    """The tree from the distinct rows, where many are equal."""
    copies = Copies.of(points.values)
    if not 1 < len(copies.distinct) <= 0.8 * len(points):
        return None
    distinct, order = points.take(copies.distinct), np.arange(len(copies.distinct))
    try:
        built = _agglomerate(distinct, order, copies.sizes, rule._replace(copies=True), insist)
    except _CopiesMatterError:
        return None
    return built._replace(merges=copies.before(built.merges))


def _by_spanning(points: Points, ties: str) -> Built | None:
    from .spanning import single_linkage

    copies = Copies.of(points.values)
    if (later := single_linkage(points.take(copies.distinct))) is None:
        return None
    merges = copies.before(later)
    return Built(merges, "spanning tree") if ties == "r" or not merges.tied.any() else None


def build(space: Space, size: Array, method: int, ties: str, beta: float = 0.0, insist: bool = False) -> Built:
    """The tree of points with frequencies ``size``. ``insist`` asks for the exact tie order at any size."""
    n = len(space)
    if method == updates.DIANA:
        return Built(_divide(space), "splinter groups")
    reverse, keep_first, prefer_last, sticky = TIE_ORDERS[ties]
    sticky &= method not in (updates.COMPLETE, updates.WITHIN, updates.PAIRWISE_MEDIAN)  # moot, or not in R
    rule, insist = Rule(method, float(beta), keep_first, prefer_last, sticky, CROWD, n), insist or n <= ALWAYS_EXACT
    if isinstance(space, Points) and n > SMALL and not space.metric.gaps and space.metric.kind != FOLDED:
        # Here a distance of 0 means equal points.
        built = None
        if method == updates.SINGLE:
            built = _by_spanning(space, ties)
        elif method < updates.SINGLE and ties == "r" and (size == 1).all():
            built = _copies_first(space, rule, insist)
        if built:
            return built
    return _agglomerate(space, np.arange(n)[::-1].copy() if reverse else np.arange(n), size, rule, insist)
