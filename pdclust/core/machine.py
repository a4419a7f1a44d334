"""The processors and memory that this process may use."""

from __future__ import annotations

import functools
import math
import os
import sys
from pathlib import Path

from ..errors import TooLargeError

CGROUP = Path("/sys/fs/cgroup")
_UNCHECKED = 32 << 20  # asking the system costs more than so small an allocation


def _words(file: Path) -> list[str]:
    return file.read_text().split() if os.access(file, os.R_OK) else []


def _cgroups(controller: str) -> list[Path]:
    """The folders that can limit this process: its cgroup, those above it, and the version 1 controller."""
    own = Path(next((word[4:] for word in _words(Path("/proc/self/cgroup")) if word.startswith("0::/")), ""))
    return [*(CGROUP / folder for folder in (own, *own.parents)), CGROUP / controller]


@functools.cache
def _cpu_quota() -> float:
    quota = math.inf
    for folder in _cgroups("cpu"):
        words = _words(folder / "cpu.max") or _words(folder / "cpu.cfs_quota_us") + _words(folder / "cpu.cfs_period_us")
        if words and words[0].isdigit():
            quota = min(quota, int(words[0]) / int(words[1]))
    return quota


def cpu_count() -> int:
    """The CPUs allowed by the affinity mask, the container's quota and ``OMP_NUM_THREADS``."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, math.ceil(min(count, _cpu_quota(), int(asked) if asked.isdigit() else count)))


def free_memory() -> int:
    """The bytes left by the machine, the container's limit and the address-space limit."""
    import psutil

    free = [psutil.virtual_memory().available]
    for folder in _cgroups("memory"):
        limit = _words(folder / "memory.max") or _words(folder / "memory.limit_in_bytes")
        if limit and limit[0].isdigit():
            words = _words(folder / "memory.stat")
            usage = dict(zip(words[::2], words[1::2]))  # the page cache gives way, so only count what cannot
            free.append(int(limit[0]) - int(usage.get("anon", usage.get("total_rss", 0))))
    if sys.platform == "linux":
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            free.append(cap - process.memory_info().vms)
    return max(0, min(free))


def reserve(size: float, what: str, alternative: str) -> None:
    """Refuse work of ``size`` bytes that would not fit, before anything is allocated."""
    if size > _UNCHECKED and size > (free := free_memory()):
        raise TooLargeError(f"{what} needs {size / 1e9:,.2f} GB, but only {free / 1e9:,.2f} GB is free. {alternative}")
