"""Threads, processes, caches, interrupts and memory limits."""

import multiprocessing
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from samples import ANALYSES, assert_same, every_analysis, grouped
from threadpoolctl import threadpool_info

import pdclust
from pdclust.core import jit, machine, pool

linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process limits")


def python(code, *flags, **environment):
    command = [sys.executable, *flags, "-c", textwrap.dedent(code)]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        env=os.environ | environment,
        cwd=Path(__file__).parent.parent,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def large(name):
    return grouped(0, 3000 if name == "hclust" else 120_000, 12)


@pytest.mark.parametrize("name", ANALYSES)
def test_any_number_of_threads_gives_the_same_bits(name):
    runs = [every_analysis(large(name), "group", threads=threads)[name]() for threads in (1, 2, 5)]
    assert runs[0].equals(runs[1]) and runs[0].equals(runs[2])


def test_concurrent_calls_agree_and_leave_blas_as_it_was():
    calls = [every_analysis(large(name), "group")[name] for name in ANALYSES]
    expected, before = [call() for call in calls], threadpool_info()
    with ThreadPoolExecutor(5) as threads:
        assert all(a.equals(b) for a, b in zip(threads.map(lambda call: call(), calls * 3), expected * 3))
    assert threadpool_info() == before


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("start", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_child_processes(start):
    table = large("lda")
    expected = table.clust.lda("group", threads=2)
    with multiprocessing.get_context(start).Pool(1) as children:
        result = children.apply_async(pdclust.lda, (table, "group"), {"threads": 2}).get(600)
    assert result.equals(expected) and result.confusion.equals(expected.confusion)


def test_inside_groupby_apply(iris):
    centres = iris.groupby("species")[iris.columns[:4]].apply(lambda part: part.clust.kmeans(2))
    assert_same(centres.loc["virginica"], iris[100:].clust.kmeans(2))


def test_import_is_light_and_nothing_warns():
    code = """
        import sys, pdclust
        print([m for m in ("numba", "statsmodels", "scipy", "matplotlib", "dask", "sklearn") if m in sys.modules])
        from pdclust.__main__ import tour
        tour()
        print([m for m in ("statsmodels", "scipy.stats", "matplotlib") if m in sys.modules])
    """
    lines = python(code, "-W", "error").splitlines()
    assert lines[0] == lines[-1] == "[]" and sum(line.startswith(">>> ") for line in lines) == 5


def test_kernels_run_with_nowhere_to_cache():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # numba finds no cache folder for a function without a file
    compiled = jit.kernel(namespace["double"])
    assert compiled(4) == 8 and compiled.stats.cache_path is None


def test_ctrl_c_stops_the_pool():
    started = []

    def task(number):
        started.append(number)
        if number == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), pool.running(threads=2):
        pool.every(task, range(1000))
    assert len(started) < 10


@pytest.mark.parametrize("progress", [True, False, None])
def test_progress_bars_only_when_wanted(progress, capsys):
    with patch.object(pool, "PATIENCE", 0):
        large("hclust").clust.hclust(progress=progress)
    assert ("merging" in capsys.readouterr().err) == bool(progress)


@pytest.mark.parametrize(
    "files",
    [
        {"cpu.max": "100000 100000", "memory.max": "300000000", "memory.stat": "anon 100000000\nfile 5"},
        {
            "cpu/cpu.cfs_quota_us": "50000",
            "cpu/cpu.cfs_period_us": "100000",
            "memory/memory.limit_in_bytes": "300000000",
            "memory/memory.stat": "total_rss 100000000",
        },
    ],
)
def test_a_containers_limits_count(files, tmp_path):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    with patch.object(machine, "CGROUP", tmp_path), patch.object(machine, "_cpu_quota", machine._cpu_quota.__wrapped__):
        assert (machine.cpu_count(), machine.free_memory()) == (1, 200_000_000)
        with pytest.raises(pdclust.TooLargeError, match=r"0\.40 GB, but only 0\.20 GB.*Ward"):
            pd.DataFrame(np.random.default_rng(0).random((10_000, 2))).clust.hclust(metric="manhattan")


@linux
def test_refusals_under_a_memory_cap():
    code = """
        import os, resource, numpy as np, pandas as pd, psutil, pdclust
        from pdclust.core.machine import cpu_count
        os.sched_setaffinity(0, list(os.sched_getaffinity(0))[:1])
        rng = np.random.default_rng(0)
        tall, wide = pd.DataFrame(rng.random((90_000, 3))), pd.DataFrame(rng.random((30, 12_000)))
        tall.head(700).clust.hclust()
        cap = psutil.Process().memory_info().vms + 10**9
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        calls = [lambda m=m: tall.clust.hclust(method=m) for m in ("average", "ward.D", "diana", "pairwise_median")]
        calls += [wide.clust.varclus, lambda: wide.clust.varclus(missing="pairwise")]
        calls += [lambda: wide.clust.hclust(axis="columns"), lambda: wide.clust.stepwise(np.arange(30) % 2)]
        for call in [*calls, lambda: wide.clust.lda(np.arange(30) % 2)]:
            try:
                call()
            except pdclust.TooLargeError as error:
                print("GB" in str(error), end=" ")
        print(cpu_count(), len(tall.head(20_000).clust.hclust(method="ward")))
    """
    assert python(code).split() == ["True"] * 9 + ["1", "19999"]
