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


def _once(function, arguments):
    start = time.perf_counter()
    value = function(*arguments)
    return value.seconds if isinstance(value, Timed) else time.perf_counter() - start, value


def measure(function, setup=None, warm=False, patience=3.0):
    """The best time of a few runs, the peak of extra resident memory, and the result. A long run is not repeated."""

    def fresh():
        return [setup()] if setup else []

    if warm:
        _once(function, fresh())
    arguments = fresh()
    gc.collect()
    if sys.platform == "linux":
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        before = _status("VmRSS")
    best, value = _once(function, arguments)
    peak = _status("VmHWM") - before if sys.platform == "linux" else float("nan")
    for _ in range(0 if best > patience else 2 if best > patience / 100 else 9):
        best = min(best, _once(function, fresh())[0])
    return best, peak, value


def seconds(value):
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def megabytes(value):
    return f"{value / 1e6:,.0f} MB"


def report(title, jobs, only=None, patience=3.0):
    print(
        f"\n### {title}\n\n| Job | Time | Memory | Fastest peer | Its time | Its memory | Ratio | Target |\n"
        "|---|--:|--:|---|--:|--:|--:|---|"
    )
    for job in jobs:
        if only and not re.search(only, job.name):
            continue
        try:
            ours, peak, value = measure(job.ours, job.setup, True, patience)
        except PdclustError as error:
            print(f"| {job.name} | refused | | | | | | {error} |")
            continue
        cells = ["", "", "", ""]
        if job.peers:
            timings = {name: measure(peer, patience=patience) for name, peer in job.peers.items()}
            name = min(timings, key=lambda name: timings[name][0])
            theirs, their_peak, their_value = timings[name]
            if job.check and not job.check(
                value, getattr(their_value, "value", their_value) if isinstance(their_value, Timed) else their_value
            ):
                raise SystemExit(f"{job.name}: the result differs from that of {name}")
            memory = "" if isinstance(their_value, Timed) else megabytes(their_peak)
            cells = [
                name,
                seconds(theirs),
                memory,
                f"{theirs / ours:,.{1 + (theirs < ours) - (theirs > 100 * ours)}f}×",
            ]
        print("| " + " | ".join([job.name, seconds(ours), megabytes(peak), *cells, job.target]) + " |", flush=True)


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
