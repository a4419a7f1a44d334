"""Seeded data for the tests. Hypothesis picks the seed and the shape."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

seeds = st.integers(0, 2**31 - 1)
SHAPES = {
    "normal": lambda rng, n, p: rng.normal(size=(n, p)),
    "answers": lambda rng, n, p: rng.integers(1, 5, size=(n, p)) * 1.0,
    "binary": lambda rng, n, p: rng.integers(0, 2, size=(n, p)) * 1.0,
    "decimals": lambda rng, n, p: rng.normal(size=(n, p)).round(1),
    "outliers": lambda rng, n, p: rng.standard_cauchy(size=(n, p)) ** 3,
    "copies": lambda rng, n, p: rng.normal(size=(6, p))[rng.integers(6, size=n)],
    "hub": lambda rng, n, p: (rng.normal(size=(n, 4 * p)) * np.linspace(3, 0, n)[:, None]).round(),
}


def frame(values):
    return pd.DataFrame(values, columns=[f"x{j}" for j in range(values.shape[1])])


@st.composite
def points(draw, shapes=tuple(SHAPES), least=4, most=40):
    rng, shape = np.random.default_rng(draw(seeds)), SHAPES[draw(st.sampled_from(shapes))]
    values = shape(rng, rng.integers(least, most + 1), rng.integers(1, 7))
    return values + 10  # so that no last row is the sum of the others


def clustered(values, **options):
    """hclust of an array that may happen to look like a matrix or a counter."""
    table = frame(values)
    return table.clust.hclust(table.columns, matrix="data", **options)


def factors(seed, n=80, p=12, k=3):
    rng = np.random.default_rng(seed)
    return frame(
        rng.normal(size=(n, k)) @ (rng.normal(size=(k, p)) * (rng.random((k, p)) < 0.5)) + rng.normal(size=(n, p))
    )


def grouped(seed, n=60, p=4, g=3, apart=1.0):
    rng = np.random.default_rng(seed)
    group = rng.permutation(np.append(rng.integers(g, size=n // 4), np.arange(n - n // 4) % g))
    values = (
        rng.normal(size=(n, p)) @ (np.eye(p) + rng.normal(size=(p, p)) / p) + apart * rng.normal(size=(g, p))[group]
    )
    return frame(values).assign(group=group)


def every_analysis(table, group="species", **options):
    """The five analyses, not yet run."""
    others = table.drop(columns=group) if "columns" not in options else table
    return {
        "varclus": lambda: others.clust.varclus(max_clusters=2, **options),
        "hclust": lambda: others.clust.hclust(n_clusters=3, **options),
        "kmeans": lambda: others.clust.kmeans(3, **options),
        "lda": lambda: table.clust.lda(group, **options),
        "stepwise": lambda: table.clust.stepwise(group, **options),
    }


ANALYSES = ["varclus", "hclust", "kmeans", "lda", "stepwise"]


def assert_same(a, b, rtol=1e-9, **options):
    """Tables, Series or numbers that are equal but for rounding."""
    if isinstance(b, pd.DataFrame):
        pd.testing.assert_frame_equal(pd.DataFrame(a), pd.DataFrame(b), rtol=rtol, atol=rtol, **options)
    elif isinstance(b, pd.Series):
        pd.testing.assert_series_equal(a, b, rtol=rtol, atol=rtol, **options)
    elif isinstance(b, list):
        assert a == b
    else:
        np.testing.assert_allclose(a, b, rtol=rtol, atol=rtol)


def tables(result):
    """Every table that the result lists and has."""
    from pdclust import UnavailableError

    found = {}
    for name in result._table_names():
        try:
            found[name] = getattr(result, name)
        except UnavailableError:
            continue
    return found
