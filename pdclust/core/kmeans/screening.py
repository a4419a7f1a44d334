"""Renewing the rows' bounds from a 16-bit copy, so that only rows near a boundary are read in full."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .. import grid
from ..arrays import Array, padded
from ..grid import WIDE
from ..jit import inlined, kernel
from ..pool import every, spans
from ..simd import add_pair_squares, load, minimum, splat, sqrt, store, to_float32, where
from ..table import Table, census


@kernel
def _centre(block: Array, origin: Array, scale: float) -> None:
    for d, row in enumerate(block):
        for i in range(len(row)):
            row[i] = (row[i] - origin[d]) * scale


class Screen(NamedTuple):
    pairs: Array
    origin: Array
    scale: float

    @classmethod
    def of(cls, table: Table) -> Screen:
        found = census(table)[0]
        origin, scale = (
            (found.low + found.high) / 2,
            (grid.span(table.p) - 1) / ((found.high - found.low).max() / 2 or 1),
        )
        pairs, limit = grid.pairs(grid.empty(table.n, table.p)), float(grid.span(table.p))
        size = padded(1 + (1 << 15) // table.p, WIDE)

        def task(part: slice) -> None:
            block = np.empty((table.p, size))
            for start in range(part.start, min(part.stop, table.n - WIDE + 1), size):
                width = min(size, (table.n - start) // WIDE * WIDE)
                block = table.block(slice(start, start + width), block if width == size else None)
                _centre(block, origin, scale)
                grid.fill(pairs, start // WIDE, block, limit)

        every(task, spans(table.n, 64 * size), "rounding")
        return cls(pairs, origin, scale)

    def rounded(self, centres: Array) -> Array | None:
        """The centres on the grid, padded to fours, or None if one is off it."""
        (k, p), moved = centres.shape, (centres - self.origin) * self.scale
        out = np.zeros((padded(k, 4), padded(p, 2)), np.int16)
        if np.abs(moved).max() > grid.span(p):
            return None
        out[:k, :p] = np.rint(moved)
        return out.view(np.int32)


@inlined
def _sort_out(squares: Any, c: int, k: int, labels: Any, own: Any, other: Any) -> tuple[Any, Any]:
    d = to_float32(squares) + (0.0 if c < k else np.inf)
    return where(labels == c, d, own), minimum(other, where(labels == c, np.inf, d))


@kernel
def renew(
    pairs: Array, centres: Array, step: float, margin: float, moved: Array, labels: Array, slack: Array, room: Array
) -> None:
    """Raise the slack of every tile of rows in which one has run out. The last, partial tile is left as it is."""
    k, half = len(moved) - 1, pairs.shape[1]
    for start in range(0, len(labels) - WIDE + 1, WIDE):
        due = False
        for i in range(start, start + WIDE):
            due |= slack[i] <= moved[labels[i]]
        if not due:
            continue
        mine, own, other = load(labels, start), splat(np.float32(0)), splat(np.float32(np.inf))
        for c in range(0, k, 4):
            s0 = s1 = s2 = s3 = splat(np.int32(0))
            for d in range(half):
                x = load(pairs, start * half + d * WIDE)
                s0, s1 = add_pair_squares(s0, x, centres[c, d]), add_pair_squares(s1, x, centres[c + 1, d])
                s2, s3 = add_pair_squares(s2, x, centres[c + 2, d]), add_pair_squares(s3, x, centres[c + 3, d])
            own, other = _sort_out(s0, c, k, mine, own, other)
            own, other = _sort_out(s1, c + 1, k, mine, own, other)
            own, other = _sort_out(s2, c + 2, k, mine, own, other)
            own, other = _sort_out(s3, c + 3, k, mine, own, other)
        store(room, 0, (sqrt(other) - sqrt(own) - (2 * margin + 0.1)) * 0.999)
        for i in range(WIDE):
            slack[start + i] = max(slack[start + i], room[i] * step + moved[labels[start + i]] * (1 - 1e-12))
