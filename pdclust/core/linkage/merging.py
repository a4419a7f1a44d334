"""The one agglomeration loop, over any store of dissimilarities.

Each cluster remembers its nearest later cluster, and a tournament finds the least of those pairs
(Müllner's generic algorithm, 2011). A store has two jobs: ``nearest`` reports a cluster's nearest
neighbours, and ``absorb`` makes a merge, once the forest has the new size and count.

In R's order a cluster keeps its neighbour against an equally near newcomer, so the time of a search
can matter. Once any cluster has tied neighbours, searches are therefore made at once, as in R, unless a
crowd of them is due, which would make the run cubic. When a search that was put off cannot tell R's
choice, or a tie involves an inexact value, the loop raises the flag DOUBT.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..jit import by_first_argument, helper, kernel
from ..pointers import by_reference
from ..simd import bits, load, lowest_bit
from . import cloud, matrix, medians
from .forest import CLOSE, DOUBT, FRESH, STAGE, Forest, Rule, play, reach, replay_matches
from .updates import pairs

_STORES = {matrix.Matrix: matrix, cloud.Cloud: cloud, medians.Medians: medians}
_nearest = by_first_argument({store: module.nearest for store, module in _STORES.items()})
_absorb = by_first_argument({store: module.absorb for store, module in _STORES.items()})


@helper
def _note_tie(forest: Forest, rule: Rule, k: int, j: int, d: float) -> None:
    """The pair (k, j) ties with another. Zero is exact however it was reached."""
    if d != 0 and forest.points[k] + forest.points[j] > rule.exact:
        forest.status[DOUBT] = 1


@helper
def _search(store: Any, forest: Forest, rule: Rule, k: int) -> None:
    forest.rest[k] = -np.inf  # a store that knows better says so
    count = _nearest(store, forest, rule, k)
    near, gap, rivals = -1, np.inf, 0
    for at in range(count):
        if forest.values[at] < gap or (rule.prefer_last and forest.values[at] == gap):
            near, gap = forest.found[at], forest.values[at]
    for at in range(count if count > 1 else 0):
        j, d = forest.found[at], forest.values[at]
        rivals, forest.status[CLOSE] = rivals + (d <= reach(gap)), 1
        _note_tie(forest, rule, k, j, d)
        if (
            rule.sticky
            and d == gap
            and forest.stale[k] != FRESH
            and max(forest.born[j], forest.stale[k]) < forest.born[near]
        ):
            forest.status[DOUBT] = 1  # R may have settled on j before the other formed
    forest.near[k], forest.gap[k], forest.close[k], forest.stale[k] = near, gap, rivals > 1, FRESH
    forest.rest[k] = gap if count > 1 else max(gap, forest.rest[k])


@helper
def _refresh(store: Any, forest: Forest, rule: Rule, k: int) -> None:
    _search(store, forest, rule, k)
    replay_matches(forest.winners, forest.gap, rule.prefer_last, k)


@kernel
def search_all(given: Any, state: Forest, rule: Rule, start: int, stop: int) -> None:
    """Find the first neighbours of a run of points."""
    store, forest = by_reference(given), by_reference(state)
    for k in range(start, stop):
        _search(store, forest, rule, k)


@kernel
def start_tournament(winners: Any, gap: Any, prefer_last: bool) -> None:
    for node in range(len(gap) - 1, 0, -1):
        play(winners, gap, prefer_last, node)


@helper
def _is_tied(store: Any, forest: Forest, rule: Rule, i: int) -> bool:
    """Take cluster i out of the tournament, and say whether another pair is as near as its own."""
    j, d = forest.near[i], forest.gap[i]
    forest.gap[i] = np.inf
    replay_matches(forest.winners, forest.gap, rule.prefer_last, i)
    while forest.gap[forest.winners[1]] <= reach(d):
        rival = forest.winners[1]
        if forest.stale[rival] == FRESH:
            _note_tie(forest, rule, i, j, d)
            _note_tie(forest, rule, rival, forest.near[rival], d)
            return True
        _refresh(store, forest, rule, rival)
    if forest.close[i]:
        _search(store, forest, rule, i)
        forest.gap[i] = np.inf
    return forest.close[i]


@helper
def _orphan(forest: Forest, rule: Rule, i: int, j: int) -> int:
    """Mark as stale, and list, the clusters whose neighbour was i or j."""
    count = 0
    for at in range(0, j, 16):
        near = load(forest.near, at)
        hits = bits((near == i) | (near == j))
        while hits:
            k, hits = at + lowest_bit(hits), hits & (hits - 1)
            forest.near[k], forest.stale[k], forest.followers[count] = -1, forest.status[STAGE] + 1, k
            count += 1
            if forest.gap[k] < forest.rest[k]:
                forest.gap[k] = forest.rest[k]
                replay_matches(forest.winners, forest.gap, rule.prefer_last, k)
    return count


@helper
def _attract(forest: Forest, rule: Rule, keep: int, count: int) -> None:
    """Offer the new cluster to the earlier ones that the store reported."""
    for at in range(count):
        k, d = forest.found[at], forest.values[at]
        near, gap = forest.near[k], forest.gap[k]
        close = max(d, gap) <= reach(min(d, gap))
        forest.rest[k] = min(forest.rest[k], max(d, gap))
        if close:
            forest.status[CLOSE] = 1
            _note_tie(forest, rule, k, keep, d)
            _note_tie(forest, rule, k, keep if near < 0 else near, d)
        if d < gap or (d == gap and near >= 0 and not rule.sticky and (keep > near) == rule.prefer_last):
            forest.near[k], forest.gap[k], forest.stale[k], forest.close[k] = keep, d, FRESH, close
            replay_matches(forest.winners, forest.gap, rule.prefer_last, k)
        elif close:
            forest.close[k] = True


@kernel
def merge(given: Any, state: Forest, rule: Rule, stop: int, largest: int) -> None:
    """Merge until ``stop`` merges are made, or the next cluster would have more than ``largest`` points."""
    store, forest = by_reference(given), by_reference(state)
    while forest.status[STAGE] < stop:
        stage, i = forest.status[STAGE], forest.winners[1]
        if forest.stale[i] != FRESH:
            _refresh(store, forest, rule, i)
            continue
        j, d = forest.near[i], forest.gap[i]
        if j < 0 or forest.points[i] + forest.points[j] > largest:
            return
        keep, gone = (i, j) if rule.keep_first else (j, i)
        forest.tied[stage] = _is_tied(store, forest, rule, i)
        forest.keep[stage], forest.gone[stage], forest.height[stage], forest.left[gone] = keep, gone, d, stage
        forest.size[keep] += forest.size[gone]
        forest.points[keep] += forest.points[gone]
        forest.near[i], forest.near[j], forest.gap[gone], forest.stale[i], forest.stale[j] = (
            -1,
            -1,
            np.inf,
            FRESH,
            FRESH,
        )
        replay_matches(forest.winners, forest.gap, rule.prefer_last, gone)
        orphans = _orphan(forest, rule, i, j)
        _attract(forest, rule, keep, _absorb(store, forest, rule, keep, gone, d))
        forest.inner[keep], forest.born[keep], forest.status[STAGE] = (
            d * pairs(forest.size[keep]),
            stage + 1,
            stage + 1,
        )
        _refresh(store, forest, rule, keep)
        eager = rule.sticky and orphans <= rule.crowd and (forest.status[CLOSE] or rule.crowd >= len(forest.size))
        for k in forest.followers[: orphans if eager else 0]:
            if forest.stale[k] != FRESH:
                _refresh(store, forest, rule, k)
