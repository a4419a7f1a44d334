"""The array type, and small helpers on arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def padded(size: int, multiple: int = 8) -> int:
    """``size`` rounded up to a whole number of vectors."""
    return -(-size // multiple) * multiple


def aligned(shape: tuple[int, ...], dtype: Any = np.float64) -> Array:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = np.dtype(dtype).itemsize
    for length in shape:
        size *= length
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def ratio(top: Any, bottom: Any) -> Array:
    """``top / bottom``, where 0/0 is quietly NaN and x/0 infinite: statistics of degenerate data."""
    with np.errstate(all="ignore"):
        return np.true_divide(top, bottom)


def uniform_at(positions: Array, seed: int) -> Array:
    """A random number in [0, 1) for each position, the same however the rows are partitioned (SplitMix64)."""
    x = positions.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.random.SeedSequence(seed).generate_state(
        1, np.uint64
    )
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x = (x ^ (x >> np.uint64(shift))) * np.uint64(factor)
    return (x >> np.uint64(11)) * 2.0**-53
