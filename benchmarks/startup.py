"""How long a user waits: for the import, for a small call, and for the first call of a process."""

import os
import subprocess
import sys
import tempfile

from .timing import Job, race, seconds

CALLS = ("varclus()", "hclust()", "kmeans(3)", "lda('species')", "stepwise('species')")


def _in_new_process(before, timed, **environment):
    code = f"import time, pandas; {before}; start = time.perf_counter(); {timed}; print(time.perf_counter() - start)"
    return float(
        subprocess.run(
            [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, check=True
        ).stdout
    )


def _first_two(before, timed):
    """The times in a process with nothing compiled, and in the next."""
    with tempfile.TemporaryDirectory() as cache:
        return [_in_new_process(before, timed, NUMBA_CACHE_DIR=cache) for _ in range(2)]


def report():
    import pdclust

    importing = min(_in_new_process("pass", "import pdclust") for _ in range(5))
    print(f"\n### startup\n\n`import pdclust` after pandas: {seconds(importing)}\n")
    print("| On iris | Warm | First call of a process | First call ever |\n|---|--:|--:|--:|")
    iris, before = pdclust.datasets.load("iris"), "import pdclust; iris = pdclust.datasets.load('iris')"
    for call in CALLS:
        code = compile(f"iris.clust.{call}", call, "eval")
        warm = race(Job(call, lambda code=code: eval(code, {"iris": iris})), budget=1)[0].best
        cold, cached = map(min, zip(*(_first_two(before, f"iris.clust.{call}") for _ in range(3))))
        print(f"| `{call}` | {seconds(warm)} | {seconds(cached)} | {seconds(cold)} |", flush=True)
