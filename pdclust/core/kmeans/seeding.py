"""Choosing starting centres."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array, padded, uniform_at
from ..distances import STRIDE, as_targets, measure
from ..jit import helper, kernel
from ..moments import Weights
from ..pool import spans
from ..simd import LANES, lane_sum, load, minimum, splat, store
from ..table import Table
from .assignment import nearest, squared_metric
from .lloyd import too_few_distinct


def filled(rows: Array, mean: Array) -> Array:
    """Rows as centres, which cannot have gaps."""
    return np.where(np.isnan(rows), mean, rows)


@kernel
def _add_centre(targets: Array, weight: Array, draws: Array, closest: Array, trials: Array, centre: Array) -> int:
    """Draw a row for each draw, in proportion to weight × closest, and keep the one that lowers that sum most."""
    total, n, best, least = 0.0, len(weight), -1, np.inf
    for i in range(n):
        total += weight[i] * closest[i]
    at, passed = -1, 0.0
    for draw in draws[: len(draws) if total > 0 else 0]:
        while passed <= draw * total and at < n - 1:
            at += 1
            passed += weight[at] * closest[at]
        for d in range(len(centre)):
            centre[d] = targets[d, at]
        measure(_PLAIN, centre, targets, 0, n, trials[0], trials[0])
        sums = splat(0.0)
        for i in range(0, n, LANES):
            sums = sums + load(weight, i) * minimum(load(closest, i), load(trials[0], i))
        if lane_sum(sums) < least:
            best, least = at, lane_sum(sums)
            for i in range(0, n, LANES):
                store(trials[1], i, load(trials[0], i))
    return best


_PLAIN = squared_metric(False)


def plus_plus(points: Array, weight: Array, k: int, starts: int, rng: np.random.Generator) -> Iterator[Array]:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007), once for each start."""
    size = padded(len(points), STRIDE)
    targets, trials, centre = as_targets(points), np.empty((2, size)), np.empty(points.shape[1])
    weight = np.append(weight, np.zeros(size - len(weight)))
    for draws in np.sort(rng.random((starts, k, 2 + int(np.log(k)))), axis=2):
        closest, chosen = np.ones(size), []
        for c in range(k):
            chosen.append(_add_centre(targets, weight, draws[c] if c else rng.random(1), closest, trials, centre))
            closest = np.minimum(closest, trials[1]) if c else trials[1].copy()
        yield points[
            np.minimum(chosen, len(points) - 1)
        ]  # a repeated row is an empty cluster, which Lloyd's rule meets


def distinct_rows(points: Array) -> Array:
    """The positions at which each distinct row first appears."""
    keys = np.ascontiguousarray(points + 0.0).view(np.dtype((np.void, 8 * points.shape[1]))).ravel()
    return np.sort(np.unique(keys, return_index=True)[1])


def at_random(points: Array, k: int, starts: int, rng: np.random.Generator) -> Iterator[Array]:
    for _ in range(starts):
        yield points[rng.choice(len(points), k, replace=False)]


class RRandom:
    """The draws of R's ``sample.int`` after ``set.seed``."""

    def __init__(self, seed: int) -> None:
        key = []
        for _ in range(51 + 624):
            seed = (69069 * seed + 1) % 2**32
            key.append(seed)
        self.twister = np.random.MT19937()
        self.twister.state = {
            "bit_generator": "MT19937",
            "state": {"key": np.array(key[51:], np.uint32), "pos": 624},
        }

    def below(self, n: int) -> int:
        width = (n - 1).bit_length()
        while True:
            value = 0
            for _ in range(width // 16 + 1):
                value = value << 16 | int(self.twister.random_raw()) >> 16
            if (value := value & ((1 << width) - 1)) < n:
                return value

    def sample(self, n: int, k: int) -> list[int]:
        if n > 10**7 and k <= n / 2:  # from so many, R draws again on a repeat
            drawn: dict[int, None] = {}
            while len(drawn) < k:
                drawn[self.below(n)] = None
            return list(drawn)
        replaced: dict[int, int] = {}
        chosen = []
        for last in range(n - 1, n - 1 - k, -1):
            at = self.below(last + 1)
            chosen.append(replaced.get(at, at))
            replaced[at] = replaced.get(last, last)
        return chosen


def as_r_draws(table: Table, mean: Array, k: int, starts: int, seed: int) -> Iterator[Array]:
    """The starts of ``set.seed(seed); kmeans(x, k, nstart=starts)``."""
    random = RRandom(seed)
    if starts == 1:
        centres = filled(table.take(np.array(random.sample(table.n, k))).block().T, mean)
        if len(distinct_rows(centres)) == k:
            yield centres
            return
    distinct = distinct_rows(filled(table.matrix(), mean))
    if len(distinct) < k:
        raise too_few_distinct(k)
    for _ in range(starts):
        yield filled(table.take(distinct[random.sample(len(distinct), k)]).block().T, mean)


class _Seeds(NamedTuple):
    targets: Array  # p × k, padded
    apart: Array  # k × k squared distances, with an infinite diagonal
    squares: Array
    state: Array  # how many there are, and the closest pair


@helper
def _place_seed(seeds: _Seeds, at: int, row: Array) -> None:
    count, apart = seeds.state[0], seeds.apart
    for d in range(len(row)):
        seeds.targets[d, at] = row[d]
    for c in range(count):
        apart[at, c] = apart[c, at] = np.inf if c == at else seeds.squares[c]
    least = np.inf
    for a in range(count if count == len(apart) else 0):
        for b in range(a + 1, count):
            if apart[a, b] < least:
                least, seeds.state[1], seeds.state[2] = apart[a, b], a, b


@helper
def _least_but(values: Array, count: int, left_out: int) -> float:
    least = np.inf
    for c in range(count):
        if c != left_out:
            least = min(least, values[c])
    return least


@kernel
def _replace_seeds(seeds: _Seeds, rows: Array, sas: bool) -> None:
    k, squares, apart = len(seeds.apart), seeds.squares, seeds.apart
    for row in rows:
        count, m, n = seeds.state[0], seeds.state[1], seeds.state[2]
        measure(_PLAIN, row, seeds.targets, 0, count, squares, squares)
        q = 0
        for c in range(count):
            if squares[c] < squares[q]:
                q = c
        at = -1
        if count < k:
            if not (sas and count and squares[q] == 0):
                at, seeds.state[0] = count, count + 1
        elif squares[q] > apart[m, n]:
            to_m, to_n = squares[m], squares[n]
            if sas:
                to_m, to_n = min(to_m, _least_but(apart[m], k, n)), min(to_n, _least_but(apart[n], k, m))
            at = m if to_m < to_n else n
        elif k > 1 and _least_but(squares, k, q) > _least_but(apart[q], k, q):
            at = q
        if at >= 0:
            _place_seed(seeds, at, row)


def well_separated(table: Table, mean: Array, k: int, sas: bool) -> Array:
    """The seeds of SPSS's QUICK CLUSTER or SAS's FASTCLUS: one pass, in which a row may replace a seed."""
    targets = as_targets(np.zeros((k, table.p)))
    seeds = _Seeds(targets, np.full((k, k), np.inf), np.empty(targets.shape[1]), np.zeros(3, np.int64))
    for span in spans(table.n, max(1, (1 << 16) // table.p)):
        _replace_seeds(seeds, np.ascontiguousarray(filled(table.block(span).T, mean)), sas)
    if seeds.state[0] < k:
        raise too_few_distinct(k)
    return targets[:, :k].T.copy()


class Sample(NamedTuple):
    """Rows that stand for all the rows, by their weights."""

    points: Array
    weight: Array

    def merge(self, other: Sample) -> Sample:
        return Sample(np.concatenate([self.points, other.points]), np.concatenate([self.weight, other.weight]))


class Sampler(NamedTuple):
    """A lightweight coreset (Bachem, Lucic and Krause, 2018): far rows are likelier, so small remote clusters show."""

    size: float  # infinite for every row
    mean: Array
    weight: float
    squares: float
    gaps: bool
    seed: int

    def draw(self, table: Table, weights: Weights, offset: int) -> Sample:
        weight = weights.dense(table.n).weight
        if self.size == np.inf:
            return Sample(table.matrix(), weight)
        squares = nearest(table, self.mean[None], squared_metric(self.gaps))[1]
        chance = np.minimum(1, self.size / 2 * weight * (1 / self.weight + squares / (self.squares or 1)))
        drawn = np.flatnonzero(uniform_at(offset + np.arange(table.n), self.seed) < chance)
        return Sample(table.take(drawn).matrix(), weight[drawn] / chance[drawn])
