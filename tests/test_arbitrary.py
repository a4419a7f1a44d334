"""Arbitrary small frames and options give a valid result or one of our own errors."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import seeds, tables

import pdclust
from pdclust.analyses.measures import KINDS
from pdclust.analyses.trees import METHODS
from pdclust.core.discriminant.selection import CRITERIA

COLUMNS = [
    *[lambda rng, n: rng.normal(size=n)] * 6,
    *[lambda rng, n: rng.integers(0, 3, n)] * 4,
    lambda rng, n: rng.random(n) < 0.3,
    lambda rng, n: np.full(n, 0.1),
    lambda rng, n: np.zeros(n),
    lambda rng, n: np.arange(n) == 0,
    lambda rng, n: np.arange(n) % 2,
    lambda rng, n: 1 - np.arange(n) % 2,
    lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-70, 70),
    lambda rng, n: rng.normal(size=n) + 1e12,
    lambda rng, n: np.where(rng.random(n) < 0.3, np.nan, rng.integers(0, 4, n)),
    lambda rng, n: np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
    lambda rng, n: np.full(n, np.nan),
    lambda rng, n: rng.choice(["a", "b"], n),
    lambda rng, n: rng.choice([0.0, 1e-9, 1, 1e9], n),
]
SHARED = {
    "convention": ["r", "sas", "spss"],
    "missing": ["pairwise", "pairwise", "listwise"],
    "freq": ["f"],
    "matrix": ["data"],
    "threads": [1],
}
SCALED = {"standardize": ["z", "range", "max", "mean", "sd"]}
WEIGHTED = {"weights": ["w"]}
GROUPED = {
    **WEIGHTED,
    "missing": ["listwise"],
    "priors": ["equal", {0: 0, 1: 1, 2: 1}],
    "covariance": ["separate"],
    "tolerance": [0, 0.5, 1],
}
OPTIONS = {
    "varclus": {
        **WEIGHTED,
        "max_eigen": [0, 0.7],
        "proportion": [0, 0.9, 1],
        "max_clusters": [1, 3, 9],
        "min_clusters": [2, 3],
        "component": ["centroid"],
        "covariance": [True],
        "hierarchy": [True],
        "initial": ["random", [0, 1], [[0], [1, 2]]],
        "max_iter": [0],
        "max_search": [0],
        "partial": [0, [0, 1]],
    },
    "hclust": {**SCALED, "method": list(METHODS), "metric": list(KINDS), "axis": ["columns"], "n_clusters": [1, 2, 3]},
    "kmeans": {
        **SCALED,
        **WEIGHTED,
        "init": ["k-means++", "random", "first", "spss", "sas"],
        "algorithm": ["hartigan-wong", "macqueen"],
        "max_iter": [0, 1],
        "tol": [0.5],
    },
    "evaluate": {**SCALED, **WEIGHTED, "metric": list(KINDS)},
    "lda": GROUPED,
    "stepwise": {
        **GROUPED,
        "method": list(CRITERIA),
        "direction": ["forward", "backward"],
        "f_enter": [0, 0.1],
        "include": [0],
        "max_variables": [1],
        "max_steps": [0],
    },
}


def use(result, table, folder):
    """Everything that a user can ask of a result."""
    assert isinstance(result, pd.DataFrame) and repr(result)
    for value in tables(result).values():
        assert not isinstance(value, pd.Series) or len(value) == len(table) or result.settings.get("axis") == "columns"
    calls = [
        result.augment,
        lambda: str(result.summary()),
        lambda: (result.save(folder / "m.json"), pdclust.load(folder / "m.json")),
    ]
    calls += [
        lambda name=name: getattr(result, name)(table)
        for name in ("predict", "scores", "predict_proba")
        if hasattr(result, name)
    ]
    calls += [getattr(result, name) for name in ("representatives", "cross_validate") if hasattr(result, name)]
    calls += [lambda: result.scan([1, 2])] * hasattr(result, "scan") + [
        lambda: use(result.lda, table, folder)
    ] * hasattr(type(result), "lda")
    for call in calls:
        with suppress(pdclust.PdclustError):
            call()


@pytest.mark.parametrize("analysis", OPTIONS)
@settings(max_examples=2 * settings.default.max_examples)
@given(seed=seeds, n=st.sampled_from([0, 1, 2, 3, 4, 5, 6, 8, 12, 12, 20, 20, 30]))
def test_a_result_or_our_own_error(analysis, seed, n, tmp_path):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({j: COLUMNS[rng.integers(len(COLUMNS))](rng, n) for j in range(rng.integers(1, 7))})
    options = {
        name: values[rng.integers(len(values))]
        for name, values in (SHARED | OPTIONS[analysis]).items()
        if rng.random() < (0.7 if len(values) > 3 or name == "n_clusters" else 0.22)
    }
    roles = {"f": rng.integers(0, 4, n), "w": rng.choice([0, 0.01, 1, 2.5], n)}
    table = table.assign(
        **{name: values for name, values in roles.items() if name in (options.get("freq"), options.get("weights"))}
    )
    groups = pd.Series(np.arange(n) % 2 if seed % 5 == 0 else rng.integers(0, 3, n), name="g")
    first = {"varclus": [], "hclust": [], "kmeans": [int(rng.integers(1, 5))]}.get(analysis, [groups])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", pdclust.PdclustWarning)
        try:
            result = getattr(table.clust, analysis)(*first, **options)
        except pdclust.PdclustError:
            return
        key = {
            "varclus": "r2_own",
            "hclust": "height",
            "evaluate": "within_ss",
            "lda": "eigenvalue",
            "stepwise": "wilks",
        }.get(analysis)
        assert np.isfinite(result[key] if key else result.clusters.within_ss).all()
        use(result, table, tmp_path)
