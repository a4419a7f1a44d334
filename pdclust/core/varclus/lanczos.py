"""The leading eigenpair of a submatrix, by Lanczos iteration with full reorthogonalization.

The search phase asks for thousands of these, on clusters that differ by one variable. LAPACK would
reduce each whole matrix, and ARPACK costs a Python call an iteration.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array, aligned, padded
from ..jit import helper, kernel
from ..simd import LANES, fma, lane_sum, load, splat, store

PRECISE, ROUGH = 1e-13, 1e-8  # residuals; an eigenvalue's error is about the square
_WIDE = 4 * LANES


class Solver(NamedTuple):
    matrix: Array
    submatrix: Array
    basis: Array
    noise: Array  # keeps a start from being orthogonal to the answer
    alpha: Array
    beta: Array
    pivots: Array
    ritz: Array
    vector: Array  # the start, and then the answer

    @classmethod
    def of(cls, matrix: Array) -> Solver:
        p, width = len(matrix), padded(len(matrix), _WIDE)
        noise = np.random.default_rng(0).uniform(-1, 1, (2, p))
        return cls(matrix, aligned((p * width,)), aligned(((p + 2) * width,)), noise, *np.zeros((5, p + 1)))

    def loaded(self, m: int) -> Array:
        return self.submatrix[: m * padded(m, _WIDE)].reshape(m, -1)[:, :m]


@kernel
def load_submatrix(solver: Solver, members: Array) -> None:
    m = len(members)
    width = m + -m % _WIDE
    for a in range(m):
        row, out = solver.matrix[members[a]], solver.submatrix[a * width : (a + 1) * width]
        for b in range(m):
            out[b] = row[members[b]]
        for b in range(m, width):
            out[b] = 0


@helper
def _combine(rows: Array, count: int, width: int, factors: Array, out: Array) -> None:
    """Add to ``out`` the first ``count`` rows, each times its factor."""
    for first in range(0, count, 16):
        for j in range(0, width, _WIDE):
            s0, s1, s2, s3 = (
                load(out, j),
                load(out, j + LANES),
                load(out, j + 2 * LANES),
                load(out, j + 3 * LANES),
            )
            for i in range(first, min(first + 16, count)):
                at, f = i * width + j, factors[i]
                s0, s1 = fma(load(rows, at), f, s0), fma(load(rows, at + LANES), f, s1)
                s2, s3 = fma(load(rows, at + 2 * LANES), f, s2), fma(load(rows, at + 3 * LANES), f, s3)
            store(out, j, s0)
            store(out, j + LANES, s1)
            store(out, j + 2 * LANES, s2)
            store(out, j + 3 * LANES, s3)


@helper
def _dot(a: Array, b: Array, width: int) -> float:
    s0 = s1 = splat(0.0)
    for j in range(0, width, 2 * LANES):
        s0, s1 = fma(load(a, j), load(b, j), s0), fma(load(a, j + LANES), load(b, j + LANES), s1)
    return lane_sum(s0 + s1)


@helper
def _orthonormalize(solver: Solver, count: int, width: int) -> float:
    """Make row ``count`` of the basis orthonormal to those before it. Returns its length before scaling."""
    w = solver.basis[count * width :]
    for _ in range(2):
        for i in range(count):
            solver.pivots[i] = -_dot(solver.basis[i * width :], w, width)
        _combine(solver.basis, count, width, solver.pivots, w)
    length = np.sqrt(_dot(w, w, width))
    factor = 1 / length if length > 0 else 0.0
    for j in range(0, width, LANES):
        store(w, j, load(w, j) * factor)
    return length


@helper
def _top_of_tridiagonal(solver: Solver, size: int, above: float) -> float:
    """The greatest eigenvalue, by Laguerre's method from a value above it. Leaves its unit vector in ``ritz``."""
    alpha, beta, pivots, ritz = solver.alpha, solver.beta, solver.pivots, solver.ritz
    floor, x, step = 1e-16 * above + 1e-300, above, 0.0
    for _ in range(100):
        pivot, slope, curve, first, second = 1.0, 0.0, 0.0, 0.0, 0.0  # the last two: derivatives of ln det
        for i in range(size):
            coupling = beta[i - 1] ** 2 / pivot if i else 0.0
            pivot = pivots[i] = max(x - alpha[i] - coupling, floor)
            slope, curve = (1 + coupling * slope) / pivot, coupling * (curve - 2 * slope * slope) / pivot
            first, second = first + slope, second + slope * slope - curve
        step = size / (first + np.sqrt(max((size - 1) * (size * second - first * first), 0.0)))
        if not step > 64 * floor:
            break
        x -= step * (1 - 1e-6) - 16 * floor  # staying above the root keeps every pivot positive
    for i in range(size):
        ritz[i] = 1.0  # off-diagonals are positive, and so is the vector
    for _ in range(2):
        for i in range(1, size):
            ritz[i] += beta[i - 1] / pivots[i - 1] * ritz[i - 1]
        ritz[size - 1] /= pivots[size - 1]
        for i in range(size - 2, -1, -1):
            ritz[i] = (ritz[i] + beta[i] * ritz[i + 1]) / pivots[i]
        largest = total = 0.0
        for i in range(size):
            largest = max(largest, ritz[i])
        for i in range(size):
            total += (ritz[i] / largest) ** 2
        for i in range(size):
            ritz[i] = ritz[i] / largest / np.sqrt(total)
    return x - step


@kernel
def leading(solver: Solver, m: int, tolerance: float, deflate: bool) -> float:
    """The loaded submatrix's greatest eigenvalue. ``solver.vector`` gives the start, and gets the eigenvector.

    With ``deflate``, that vector is the first eigenvector, and the answer is the second.
    """
    width, basis, locked, trace = m + -m % _WIDE, solver.basis, int(deflate), 0.0
    for j in range(width):
        basis[j] = solver.vector[j] if j < m else 0.0
        noise = solver.noise[locked, j] if j < m else 0.0
        basis[locked * width + j] = noise if deflate else basis[j] + 0.05 * noise / np.sqrt(m)
    for j in range(m):
        trace += solver.submatrix[j * width + j]
    _orthonormalize(solver, locked, width)
    value, size = 0.0, 0
    while size + locked < m:
        q, w = basis[(size + locked) * width :], basis[(size + locked + 1) * width :]
        for j in range(0, width, LANES):
            store(w, j, splat(0.0))
        _combine(solver.submatrix, m, width, q, w)
        solver.alpha[size] = _dot(q, w, width)
        solver.beta[size] = _orthonormalize(solver, size + locked + 1, width)
        size += 1
        if size % 4 == 0 or size + locked == m or solver.beta[size - 1] <= 1e-7 * trace:
            value = _top_of_tridiagonal(solver, size, trace * (1 + 1e-9))
            if solver.beta[size - 1] * solver.ritz[size - 1] <= max(tolerance * value, 1e-16 * trace):
                break
    out = basis[(size + locked) * width :]
    for j in range(0, width, LANES):
        store(out, j, splat(0.0))
    _combine(basis[locked * width :], size, width, solver.ritz, out)
    for j in range(m):
        solver.vector[j] = out[j]
    return value
