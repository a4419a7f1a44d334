"""Groups, weights and frequencies: columns that say something about the rows."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..conventions import Weighting
from ..core.arrays import Array
from ..core.moments import NONE, Weights
from ..errors import InputError
from .columns import flat_index, require_numbers

Role = Hashable | pd.Series | Array | list[Any] | None
MOST_FRACTIONAL_LABELS = 20


def align(values: Any, index: pd.Index, option: str) -> pd.Series:
    """A Series matched to the rows by its index. Only a bare array, which has none, goes by position."""
    if not isinstance(values, pd.Series):
        if getattr(values, "ndim", 1) != 1 or len(values) != len(index):
            raise InputError(
                f"{option} must be a column name, a Series, or one value for each of the {len(index):,} rows."
            )
        return pd.Series(values, index=index, name=option, copy=True)
    if values.index.equals(index):
        return values.copy()
    if not values.index.is_unique:
        repeated = values.index[values.index.duplicated()][0]
        raise InputError(
            f"The Series given as {option} cannot be aligned: its index repeats {repeated!r} and differs from "
            "the frame's. Give both the same index, or make it a column."
        )
    found = values.index.to_flat_index().get_indexer(index.to_flat_index())
    if len(index) and (found < 0).all():
        raise InputError(
            f"The Series given as {option} shares no index label with the frame. Give both the same index."
        )
    return pd.Series(labels_at(values, found), index=index, name=values.name)


def labels_at(labels: pd.Index | pd.Series, codes: Array) -> Any:
    """The labels at ``codes``, with NA at -1, in a type that keeps integers and booleans as they are."""
    plain = isinstance(labels.dtype, np.dtype) and labels.dtype.kind in "iub"
    return (pd.array(labels.to_numpy()) if plain else labels.array).take(codes, allow_fill=True)


def _read_weights(column: pd.Series, option: str, rules: Weighting, strict: bool) -> Array:
    values = require_numbers(column, f"The {option} column").astype(np.float64)
    if rules.lenient:
        values = np.maximum(np.floor(values) if option == "freq" else values, 0)
    problems = {
        "missing": np.isnan(values) & strict,
        "negative": values < 0,
        "infinite or too large": values > 1e15,
        "fractional": (values > np.floor(values)) & (option == "freq"),
    }
    for problem, wrong in problems.items():
        if wrong.any():
            at = int(wrong.argmax())
            remedy = "Use weights= for fractions." if problem == "fractional" else "Correct it; 0 leaves a row out."
            raise InputError(
                f"{option} {column.name!r} is {problem} in row {column.index[at : at + 1].tolist()[0]!r}: "
                f"{values[at]:g}. {remedy}"
            )
    return values


def read_weights(weights: pd.Series | None, freq: pd.Series | None, rules: Weighting, strict: bool) -> Weights:
    """The weights of all rows. 0 leaves a row out, and so does NaN unless ``strict``."""
    counts = NONE if freq is None else _read_weights(freq, "freq", rules, strict)
    if weights is None:
        return Weights(counts, counts)
    weight = _read_weights(weights, "weights", rules, strict) * (1 if freq is None else counts)
    return Weights(weight, weight if rules.weights_count else counts)


def encode(column: pd.Series) -> tuple[Array, pd.Index]:
    """A code for each row, and the labels that the codes stand for. Missing and blank labels get -1."""
    try:
        codes, labels = pd.factorize(column)
    except TypeError as error:
        raise InputError(f"The labels in {column.name!r} cannot serve as groups: {error}.") from None
    if isinstance(labels, pd.MultiIndex):
        labels = flat_index(labels)
    if labels.dtype.kind == "f" and len(labels) > MOST_FRACTIONAL_LABELS:
        values = labels.to_numpy(float)
        if (values != np.floor(values)).any():
            raise InputError(continuous(column.name, labels))
    if labels.dtype.kind in "OUS":
        blank = [isinstance(label, str | bytes) and not label.strip() for label in labels.tolist()]
        if any(blank):
            codes = np.where(np.array([*blank, True])[codes], -1, codes)
    return codes, labels


def continuous(name: Hashable, labels: pd.Index) -> str:
    return (
        f"{name!r} has {len(labels):,} distinct values, such as {labels.tolist()[0]!r}: it looks continuous or like "
        "an identifier, not like groups. Bin it (pd.qcut) or name another column."
    )


def in_order(labels: pd.Index) -> pd.Index:
    """Categories in their own order, and other labels sorted."""
    try:
        return labels.sort_values()
    except TypeError:
        return flat_index(sorted(labels, key=lambda label: (type(label).__name__, str(label))))


def check_spelling(name: Hashable, labels: Iterable[Hashable]) -> None:
    """Refuse labels that differ only in case, in outer spaces, or as number and text."""
    seen: dict[str, Hashable] = {}
    for label in labels:
        key = (label.decode("latin-1") if isinstance(label, bytes) else str(label)).strip().casefold()
        if key in seen:
            raise InputError(
                f"{name!r} has the labels {seen[key]!r} and {label!r}, which differ only in case, spaces or type. "
                "Make them one (.str.strip().str.lower()), or rename one if they are different groups."
            )
        seen[key] = label
