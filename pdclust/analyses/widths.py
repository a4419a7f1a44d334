"""Silhouette widths of a partition: of every row, or of a seeded sample measured against every row."""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.partition import distance_sums, silhouettes
from ..core.pool import Progress, spans
from ..errors import UnavailableError
from ..frames.rows import Rows

if TYPE_CHECKING:
    from .partition import Labeler, Partition, Spaces

EXACT = 50_000  # up to this many rows the mean is exact
MOST = 200_000  # and up to this many each row's width can be had
SAMPLE = 1_000


class Widths(NamedTuple):
    values: Array
    labels: Array
    mean: float
    error: float


def _pick(labeler: Labeler, space: Spaces, positions: Array, rows: Rows) -> tuple[Array, Array, Array]:
    own = positions[(positions >= rows.offset) & (positions < rows.offset + rows.table.n)] - rows.offset
    among, items = space(rows, own)
    return among.queries(items), labeler(rows)[own], rows.weights.take(own).dense(len(own)).freq


def _sums(labeler: Labeler, space: Spaces, k: int, picked: list[tuple[Array, ...]], rows: Rows) -> tuple[Array, ...]:
    queries, labels, freq = map(np.concatenate, zip(*picked))
    own, sums = labeler(rows), np.zeros((len(queries), k))
    with Progress("silhouettes", rows.table.n) if rows.table.n > EXACT else nullcontext() as progress:
        for span in spans(rows.table.n, EXACT):
            some = np.arange(span.start, span.stop)
            sums += distance_sums(
                *space(rows, some), queries, own[span], rows.weights.take(span).dense(len(some)).freq, k
            )
            if progress:
                progress.advance(len(some))
    return sums, labels, freq


def _add(a: tuple[Array, ...], b: tuple[Array, ...]) -> tuple[Array, ...]:
    return a[0] + b[0], *a[1:]


def _measure(part: Partition, sizes: Array, positions: Array) -> Widths:
    batches = []
    for span in spans(len(positions), 1 + (1 << 24) // len(sizes)):
        pick = partial(_pick, part.labeler, part.space, positions[span])
        sums, labels, freq = part.source.fold_against(pick, partial(_sums, part.labeler, part.space, len(sizes)), _add)
        batches.append((silhouettes(sums, labels, sizes), labels, freq))
    values, labels, freq = map(np.concatenate, zip(*batches))
    mean, unsampled = float(np.average(values, weights=freq)), 1 - len(values) / part.source.n_used
    return Widths(values, labels, mean, float(np.sqrt(unsampled * ((freq * (values - mean)) ** 2).sum()) / freq.sum()))


def of_all(part: Partition, sizes: Array) -> Widths:
    if part.source.n_used > MOST:
        raise UnavailableError(
            f"Every row's silhouette takes quadratic time, and is limited to {MOST:,} rows. "
            "quality and plot_silhouette estimate it from a sample."
        )
    return _measure(part, sizes, np.arange(part.source.n_used))


def estimate(part: Partition, sizes: Array) -> Widths:
    if part.source.n_used <= EXACT:
        return of_all(part, sizes)
    return _measure(part, sizes, np.sort(np.random.default_rng(0).choice(part.source.n_used, SAMPLE, replace=False)))


def on_rows(values: Array, rows: Rows) -> pd.Series:
    return pd.Series(rows.spread(values[rows.offset : rows.offset + rows.table.n]), rows.frame.index, name="silhouette")
