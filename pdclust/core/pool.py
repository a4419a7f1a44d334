"""Threads for kernels, and progress bars.

Work is cut into tasks that depend on the data alone, and their results are combined in task order,
so no figure depends on the number of threads. BLAS runs on one thread inside each task.
"""

from __future__ import annotations

import functools
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from ..options import flag, whole
from .machine import cpu_count

T = TypeVar("T")
R = TypeVar("R")

PATIENCE = 2.0  # seconds of work before a bar appears


@dataclass
class _Run:
    threads: int
    progress: bool


_run: ContextVar[_Run | None] = ContextVar("run", default=None)


class _SerialBlas:
    """Holds BLAS to one thread while any analysis runs. The setting is the whole process's, so users are counted."""

    def __init__(self) -> None:
        self.lock, self.users = threading.Lock(), 0
        self.limit: Any = None

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.limit = _blas().limit(limits=1)
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.limit.restore_original_limits()


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (it brings its own BLAS, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@functools.cache
def _executor(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "pdclust", initializer=_run.set, initargs=(_Run(1, False),))


_serial_blas = _SerialBlas()


def _after_fork() -> None:
    _executor.cache_clear()  # a child has the pools but none of their threads
    _serial_blas.lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def _watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def running(threads: int | None = None, progress: bool | None = None) -> Iterator[None]:
    """Set the threads and the progress bars for the work inside. None keeps the setting in force."""
    outer = _run.get() or _Run(cpu_count(), _watched())
    token = _run.set(
        _Run(
            outer.threads if threads is None else whole("threads", threads),
            outer.progress if progress is None else flag("progress", progress),
        )
    )
    try:
        with _serial_blas:
            yield
    finally:
        _run.reset(token)


class Progress:
    """A bar that appears once the work has proved long. Bars of the work inside it stay hidden."""

    def __init__(self, label: str, total: float | None = None) -> None:
        self.label, self.total, self.done = label, total, 0.0
        self.bar: Any = None

    def __enter__(self) -> Progress:
        self.run = _run.get() or _Run(1, False)
        self.wanted, self.run.progress = self.run.progress, False
        self.due = time.monotonic() + PATIENCE if self.wanted else float("inf")
        return self

    def advance(self, amount: float = 1) -> None:
        self.done += amount
        if self.bar is not None:
            self.bar.update(amount)
        elif time.monotonic() >= self.due:
            from tqdm import tqdm

            self.bar = tqdm(desc=self.label, total=self.total, initial=self.done, leave=False)

    def __exit__(self, *_: object) -> None:
        self.run.progress = self.wanted
        if self.bar is not None:
            self.bar.close()


def spans(total: int, size: int) -> list[slice]:
    """``range(total)`` in slices of ``size``."""
    return [slice(start, min(start + size, total)) for start in range(0, total, max(1, size))]


def each(function: Callable[[T], R], tasks: Sequence[T], label: str = "working") -> Iterator[R]:
    """The function's results in task order. Only a few tasks run ahead, which bounds memory and lets Ctrl-C in."""
    if len(tasks) == 1:
        yield function(tasks[0])
        return
    threads = (_run.get() or _Run(1, False)).threads
    ahead: deque[Future[R]] = deque()
    with Progress(label, len(tasks)) as progress:
        try:
            for position, task in enumerate(tasks):
                while threads > 1 and len(ahead) < min(2 * threads, len(tasks) - position):
                    ahead.append(_executor(threads).submit(function, tasks[position + len(ahead)]))
                yield ahead[0].result() if ahead else function(task)
                if ahead:
                    ahead.popleft()
                progress.advance()
        finally:
            wait([future for future in ahead if not future.cancel()])


def every(function: Callable[[T], R], tasks: Sequence[T], label: str = "working") -> list[R]:
    """All the results of :func:`each`."""
    return list(each(function, tasks, label))
