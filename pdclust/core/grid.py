"""Points rounded to 16-bit integers, whose distances cost a quarter as much and are wrong by a known margin."""

from __future__ import annotations

import numpy as np

from .arrays import Array, aligned, padded

WIDE = 16  # points to a vector


def span(p: int) -> int:
    """The largest coordinate for which a squared distance in p dimensions fits 32 bits."""
    return int(np.sqrt((2**31 - 1) / padded(p, 2)) / 2)


def margin(p: int) -> float:
    """How far, in grid steps, rounding two points can change their distance."""
    return 1.01 * p**0.5


def empty(n: int, p: int) -> Array:
    """Room for n points, as tiles × pairs of coordinates × WIDE × 2."""
    return aligned((padded(n, WIDE) // WIDE, padded(p, 2) // 2, WIDE, 2), np.int16)


def pairs(grid: Array) -> Array:
    """The same memory, with each pair of coordinates as one 32-bit number."""
    return grid.view(np.int32)[..., 0]


def fill(grid: Array, block: Array) -> None:
    """Round a block of variables × points into the first tiles."""
    (p, n), half = block.shape, grid.shape[1]
    rounded = np.zeros((2 * half, padded(n, WIDE)), np.int16)
    np.rint(block, out=rounded[:p, :n], casting="unsafe")
    for side in range(2):
        grid[: rounded.shape[1] // WIDE, :, :, side] = rounded[side::2].reshape(half, -1, WIDE).transpose(1, 0, 2)
