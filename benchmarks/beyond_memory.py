"""Dask on a Parquet data set several times the memory of its two workers."""

import re
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.distributed import Client, LocalCluster
from distributed.diagnostics import MemorySampler

import pdclust.dask  # noqa: F401

from .timing import megabytes, seconds

FILES, ROWS, COLUMNS, LIMIT = 160, 100_000, 40, 800e6
NAMES = [f"x{j}" for j in range(COLUMNS)]


def write(number, folder):
    shape, rng = np.random.default_rng(0), np.random.default_rng(number + 1)
    group = rng.integers(5, size=ROWS)
    values = (
        rng.normal(size=(ROWS, COLUMNS))
        + rng.normal(size=(ROWS, 8))[:, shape.integers(8, size=COLUMNS)]
        + 2 * shape.normal(size=(5, COLUMNS))[group]
    )
    pd.DataFrame(values, columns=NAMES).assign(group=group).to_parquet(
        Path(folder, f"{number:03}.parquet"), compression=None, use_dictionary=False
    )


def report(only):
    from dask_ml.cluster import KMeans

    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "memory_limit": int(LIMIT),
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with tempfile.TemporaryDirectory() as folder, LocalCluster(**options) as cluster, Client(cluster) as client:
        client.gather(client.map(write, range(FILES), folder=folder))
        size = sum(file.stat().st_size for file in Path(folder).iterdir())
        print(f"\n### dask\n\n{FILES * ROWS:,} × {COLUMNS}, {megabytes(size)}; two workers of {megabytes(LIMIT)}.\n")
        print("| Job | Time | Workers' peak memory | Note |\n|---|--:|--:|---|")
        frame = dd.read_parquet(folder)
        part = dd.read_parquet(sorted(map(str, Path(folder).iterdir()))[: FILES // 16])
        part.clust.stepwise("group"), part.clust.kmeans(5, NAMES)  # each worker loads its kernels

        def passes(fit):
            return f"{fit.iterations.iteration.max()} iteration(s), sum of squares {fit._squares[0].sum():.6g}"

        jobs = {
            "reading it": (lambda: frame.map_partitions(lambda rows: len(rows)).compute(), None),
            "varclus": (lambda: frame.clust.varclus(NAMES), None),
            "varclus, 1/16 of the rows": (lambda: part.clust.varclus(NAMES), None),
            "`ddf.corr()`, 1/16 of the rows": (lambda: part[NAMES].corr().compute(), None),
            "stepwise": (lambda: frame.clust.stepwise("group"), None),
            "kmeans": (lambda: frame.clust.kmeans(5, NAMES), passes),
            "kmeans, 1/16 of the rows": (lambda: part.clust.kmeans(5, NAMES), passes),
            "dask-ml `KMeans`, 1/16 of the rows": (
                lambda: KMeans(5, random_state=0).fit(part[NAMES].to_dask_array(lengths=True)),
                lambda fit: f"{fit.n_iter_} iteration(s), sum of squares {fit.inertia_:.6g}",
            ),
        }
        for name, (run, describe) in jobs.items():
            if not only or re.search(only, name):
                sampler, start = MemorySampler(), time.perf_counter()
                with sampler.sample("memory", interval=0.1):
                    value = run()
                elapsed, peak = time.perf_counter() - start, sampler.to_pandas()["memory"].max()
                print(
                    f"| {name} | {seconds(elapsed)} | {megabytes(peak)} | {describe(value) if describe else ''} |",
                    flush=True,
                )
