"""Standardizing."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.table import Table
from ..errors import InputError
from ..options import choice
from .source import FrameSource, Source

Standardize = Literal["z", "range", "max", "mean", "sd"]
_LONGEST_EXTENDED = 50_000


class Scaling(NamedTuple):
    """Each variable is analysed as (x - shift) / scale."""

    shift: Array
    scale: Array

    def of(self, table: Table) -> Table:
        return table.scaled(self.shift, self.scale)

    def apply(self, values: Array) -> Array:
        return (values - self.shift) / self.scale

    def undo(self, values: Array) -> Array:
        return values * self.scale + self.shift


def _in_extended_precision(table: Table) -> tuple[Array, Array]:
    """Means and deviations to the bit of R's ``scale``: on survey answers the last bit decides ties."""
    values = table.block()
    count = (values == values).sum(axis=1)

    def total(terms: Array) -> Array:
        return np.array([np.nancumsum(row, dtype=np.longdouble)[-1] for row in terms])

    mean = (total(values) / np.maximum(count, 1)).astype(float)
    return mean, np.sqrt(total((values - mean[:, None]) ** 2).astype(float) / np.maximum(count - 1, 1))


def fit_scaling(source: Source, how: str | None) -> Scaling:
    """The scaling of the rows used. A constant column keeps its scale, and so adds nothing to a distance."""
    zero, one = np.zeros(len(source.names)), np.ones(len(source.names))
    if choice("standardize", how, [None, "z", "range", "max", "mean", "sd"]) is None:
        return Scaling(zero, one)
    whole = source.profile
    mean, std, flat = whole.mean[0], whole.std(source.plan.weighting.absolute)[0], whole.flat[0]
    low, high = (np.where(whole.n[0] > 0, end[0], 0) for end in (whole.low, whole.high))
    if how in ("z", "sd") and not flat.all() and not np.isfinite(std[~flat]).all():
        raise InputError("The weights add up to 1 or less, which leaves no degrees of freedom. Scale them to sum to n.")
    if (
        how in ("z", "sd")
        and isinstance(source, FrameSource)
        and not source.plan.roles
        and source.n_used <= _LONGEST_EXTENDED
    ):
        mean, std = _in_extended_precision(source.rows.table)
    largest = np.maximum(np.abs(low), np.abs(high))
    if how == "mean" and (centred := ~flat & (np.abs(mean) <= 1e-12 * largest)).any():
        raise InputError(
            f"Column {source.names[int(centred.argmax())]!r} has mean 0, so standardize='mean' cannot divide by it."
        )
    shift, scale = {
        "z": (mean, std),
        "range": (low, high - low),
        "max": (zero, largest),
        "mean": (zero, mean),
        "sd": (zero, std),
    }[str(how)]
    harmless = flat if how in ("z", "range", "sd") else largest == 0
    return Scaling(shift, np.where(harmless, 1.0, scale))
