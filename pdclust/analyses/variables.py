"""From rows or a matrix to the variables that varclus clusters, and their starting groups."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array, ratio
from ..core.moments import is_flat, unit_weight
from ..core.varclus.matrices import partial_out, repaired, to_correlations
from ..errors import InputError, OptionError
from ..frames.columns import as_list, locate
from ..frames.source import Source


@dataclass(frozen=True)
class Variables:
    """The matrix that is clustered, and how its variables come from the columns."""

    names: list[Hashable]
    matrix: Array
    mean: Array | None  # of the names and then the partialled columns; None for matrix input
    std: Array
    partialled: list[Hashable]
    slopes: Array  # of the standardized columns on the standardized partialled ones
    residual_std: Array


def covariances(source: Source, notes: list[str]) -> tuple[Array, Array, Array]:
    """The covariance matrix, the means, and which variables are constant."""
    if source.count <= 1:
        raise InputError(f"varclus needs at least two rows, but has {source.count:g}.")
    absolute = source.plan.weighting.absolute
    if source.plan.missing != "pairwise":
        found = source.moments("pooled")
        flat = is_flat(found.within.diagonal(), found.mean[0], found.weight[0])
        return (
            found.within / ((source.count - 1) * unit_weight(found.weight[0], found.count[0], absolute)),
            found.mean[0],
            flat,
        )
    found = source.moments("pairwise")
    correlation = found.correlation
    flat = np.isnan(correlation.diagonal())
    correlation[flat], correlation[:, flat] = 0, 0
    if np.isnan(correlation).any():
        a, b = (source.names[j] for j in np.argwhere(np.isnan(correlation))[0])
        raise InputError(
            f"{a!r} and {b!r} share too few rows, or do not vary on them, to have a correlation. exclude= one."
        )
    np.fill_diagonal(correlation, 1)
    correlation, least = repaired(correlation)
    if least:
        notes.append(
            f"The pairwise correlations had a negative eigenvalue ({least:.3g}); such eigenvalues were set to 0."
        )
    divisor = (found.count.diagonal() - 1) * unit_weight(found.weight.diagonal(), found.count.diagonal(), absolute)
    std = np.sqrt(ratio(found.squares.diagonal(), np.where(flat, np.inf, divisor)))
    if not np.isfinite(std).all():
        raise InputError(
            f"The weights of {source.names[int(np.isfinite(std).argmin())]!r} add up to 1 or less. Scale them up."
        )
    return correlation * std * std[:, None], found.mean.diagonal(), flat


def prepare(
    names: list[Hashable],
    matrix: Array,
    mean: Array | None,
    flat: Array,
    partialled: list[Hashable],
    covariance: bool,
    skipped: list[tuple[Hashable, str]],
) -> Variables:
    removed = np.array([name in partialled for name in names])
    skipped += [(names[j], "constant") for j in np.flatnonzero(flat)]
    kept, removed = np.flatnonzero(~flat & ~removed), np.flatnonzero(~flat & removed)
    used = np.concatenate([kept, removed])
    std = np.sqrt(matrix.diagonal()[used])
    matrix = to_correlations(matrix if len(kept) == len(names) else matrix[np.ix_(used, used)])
    slopes, residual_std = np.empty((len(kept), 0)), np.ones(len(kept))
    if len(removed):
        matrix, slopes = partial_out(matrix, np.arange(len(kept)), np.arange(len(kept), len(used)))
        varies = matrix.diagonal() > 1e-10
        skipped += [(names[j], "fully explained by the partial variables") for j in kept[~varies]]
        std, slopes, kept = std[np.append(varies, np.ones(len(removed), bool))], slopes[varies], kept[varies]
        residual_std = np.sqrt(matrix.diagonal()[varies])
        matrix = to_correlations(matrix[np.ix_(varies, varies)])
    if not len(kept):
        raise InputError(f"No variable is left to cluster: {', '.join(f'{n!r} is {why}' for n, why in skipped[:6])}.")
    if covariance:
        matrix *= np.outer(*[std[: len(kept)] * residual_std] * 2)
    mean = None if mean is None else mean[np.concatenate([kept, removed])]
    return Variables([names[j] for j in kept], matrix, mean, std, [names[j] for j in removed], slopes, residual_std)


def initial_groups(initial: Any, names: list[Hashable], skipped: set[Hashable]) -> list[list[int]]:
    known = {name: j for j, name in enumerate(names)}
    if isinstance(initial, Mapping | pd.Series):
        members: dict[Hashable, list[Hashable]] = {}
        for name, label in initial.items():
            members.setdefault(label, []).append(name)
        initial = [members[label] for label in pd.Index(list(members)).dropna().sort_values(key=_sortable)]
    groups = [[n for n in as_list(group, known) if n not in skipped] for group in as_list(initial, known)]
    locate([name for group in groups for name in group], known, "initial")
    if not any(groups):
        raise OptionError("initial names no variable. Give seed variables, lists of variables, or a mapping to groups.")
    return [[known[name] for name in group] for group in groups if group]


def _sortable(labels: pd.Index) -> pd.Index:
    return labels.astype(str) if labels.dtype == object else labels
