"""Points rounded to 16-bit integers, whose distances cost a quarter as much and are wrong by a known margin."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .arrays import Array, aligned, padded
from .jit import inlined, kernel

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


@kernel
def fill(pairs: Array, first: int, block: Array, limit: float) -> None:
    """Round a block of variables × points into the tiles from ``first`` on. Its width is whole tiles."""
    for d in range(0, len(block), 2):
        low, high, both = block[d], block[min(d + 1, len(block) - 1)], -(d + 1 < len(block))
        for start in range(0, block.shape[1], WIDE):
            out = pairs[first + start // WIDE, d // 2]
            for i in range(WIDE):
                x, y = (
                    np.rint(min(max(low[start + i], -limit), limit)),
                    np.rint(min(max(high[start + i], -limit), limit)),
                )
                out[i] = (np.int32(x) & 0xFFFF) | (np.int32(y) << 16 & both)


class Grid(NamedTuple):
    """Points on a grid. Outliers are clipped to its edge, which can only shorten their distances."""

    tiles: Array
    pairs: Array
    origin: Array
    scale: float  # grid steps to a unit
    span: int
    margin: float

    @classmethod
    def of(cls, points: Array, room: int) -> Grid:
        n, p = points.shape
        origin, tiles, limit = np.median(points[:: max(1, n // 500)], axis=0), empty(room, p), span(p)
        moved = points - origin
        distance = np.abs(moved).max(axis=1)
        scale = limit / (min(distance.max(), 4 * np.quantile(distance, 0.99)) or distance.max() or 1.0)
        block = np.zeros((p, padded(n, WIDE)))
        np.multiply(moved.T, scale, out=block[:, :n])
        fill(pairs(tiles), 0, block, float(limit))
        return cls(tiles, pairs(tiles), origin, float(scale), limit, margin(p))


@inlined
def copy_point(pairs: Array, source: int, target: int) -> None:
    for d in range(pairs.shape[1]):
        pairs[target // WIDE, d, target % WIDE] = pairs[source // WIDE, d, source % WIDE]
