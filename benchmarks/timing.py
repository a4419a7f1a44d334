"""Timing jobs beside their peers, and printing the figures as Markdown rows."""

import ctypes
import gc
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pdclust import PdclustError

MOST_RUNS = 10


@dataclass
class Job:
    name: str
    ours: Callable
    peers: dict[str, Callable] = field(default_factory=dict)  # the fastest is reported
    check: Callable | None = None  # given our result and a peer's, it must be true
    target: str = ""
    setup: Callable | None = None  # makes a fresh argument for ours, outside the timing


@dataclass
class Timed:
    """A result that brings its own time, because the clock should not count starting R."""

    seconds: float
    value: object = None


def _status(key):
    return int(re.search(rf"{key}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


class Contender:
    """One side of a comparison: its best time so far, and its first run's result and peak of extra resident memory."""

    def __init__(self, function, setup=None):
        self.function, self.setup, self.best = function, setup, float("inf")
        arguments = self._arguments()
        gc.collect()
        if sys.platform == "linux":
            ctypes.CDLL(None).malloc_trim(0)
            Path("/proc/self/clear_refs").write_text("5")
            before = _status("VmRSS")
        self.value = self._run(arguments)
        self.peak = _status("VmHWM") - before if sys.platform == "linux" else float("nan")

    def _arguments(self):
        return [self.setup()] if self.setup else []

    def _run(self, arguments):
        start = time.perf_counter()
        value = self.function(*arguments)
        self.best = min(self.best, value.seconds if isinstance(value, Timed) else time.perf_counter() - start)
        return value

    def again(self):
        self._run(self._arguments())


def race(job, budget):
    """Ours, and the fastest peer's name and figures. They take turns, since a machine's speed drifts."""
    Contender(job.ours, job.setup)  # loads the kernels
    start = time.perf_counter()
    ours, peers = Contender(job.ours, job.setup), {name: Contender(peer) for name, peer in job.peers.items()}
    for _ in range(MOST_RUNS - 1):
        if time.perf_counter() - start > budget:
            break
        for contender in (ours, *peers.values()):
            contender.again()
    return ours, *min(peers.items(), key=lambda item: item[1].best, default=(None, None))


def seconds(value):
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def megabytes(value):
    return f"{value / 1e6:,.0f} MB"


def report(title, jobs, only=None, budget=8.0):
    print(
        f"\n### {title}\n\n| Job | Time | Memory | Fastest peer | Its time | Its memory | Ratio | Target |\n"
        "|---|--:|--:|---|--:|--:|--:|---|"
    )
    for job in jobs:
        if only and not re.search(only, job.name):
            continue
        try:
            ours, name, peer = race(job, budget)
        except PdclustError as error:
            print(f"| {job.name} | refused | | | | | | {error} |")
            continue
        cells = ["", "", "", ""]
        if peer:
            in_process, ratio = not isinstance(peer.value, Timed), peer.best / ours.best
            if job.check and not job.check(ours.value, peer.value if in_process else peer.value.value):
                raise SystemExit(f"{job.name}: the result differs from that of {name}")
            digits = 1 + (ratio < 1) - (ratio > 100)
            cells = [name, seconds(peer.best), megabytes(peer.peak) if in_process else "", f"{ratio:,.{digits}f}×"]
        row = [job.name, seconds(ours.best), megabytes(ours.peak), *cells, job.target]
        print(f"| {' | '.join(row)} |", flush=True)


def in_r(frame, call, folder):
    """R's own elapsed time for a call on the matrix x, and the numbers that the call gives."""
    path = Path(folder, "x.bin")
    frame.to_numpy(float).T.tofile(path)
    n, p = frame.shape
    script = (
        f"x <- matrix(readBin(commandArgs(TRUE), 'double', {n * p}), {n}, dimnames = list(NULL, paste0('v', 1:{p})));"
        "for (name in c('cluster', 'klaR')) requireNamespace(name, quietly = TRUE);"
        f"time <- system.time(value <- {call})[['elapsed']]; cat(time, sprintf('%.17g', value))"
    )
    words = subprocess.run(["Rscript", "-e", script, path], capture_output=True, text=True, check=True).stdout.split()
    return Timed(float(words[0]), [float(word) for word in words[1:]])
