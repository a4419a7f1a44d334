"""Seeded frames to time on."""

import numpy as np
import pandas as pd


def _frame(values):
    return pd.DataFrame(values, columns=[f"x{j}" for j in range(values.shape[1])])


def blobs(n, p, k=10, spread=2.0, seed=0):
    """Unit Gaussians around k random centres. With spread 0 there are no clusters."""
    rng = np.random.default_rng(seed)
    return _frame(rng.normal(size=(n, p)) + spread * rng.normal(size=(k, p))[rng.integers(k, size=n)])


def factors(n, p, k, seed=0):
    """Each variable loads on one of k mildly correlated factors."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(n, k)) + 0.4 * rng.normal(size=(n, 1))
    values = scores[:, rng.integers(k, size=p)] * rng.uniform(0.6, 1.4, p)
    values += rng.normal(size=(n, p))
    return _frame(values)


def answers(n, p, seed=0):
    """Answers from 1 to 5."""
    return _frame(np.random.default_rng(seed).integers(1, 6, size=(n, p)))


def grouped(n, p, g, informative=None, seed=0):
    """Gaussian groups whose means differ on the first variables; the last column is the group."""
    rng = np.random.default_rng(seed)
    group, values = rng.integers(g, size=n), rng.normal(size=(n, p))
    values[:, :informative] += 0.3 * rng.normal(size=(g, informative or p))[group]
    return _frame(values).assign(group=group)


def with_gaps(frame, share=0.02, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)
