"""Assertions for your own test suites."""

from __future__ import annotations

from typing import Any

from .parity.comparison import compare


def assert_agrees(actual: Any, expected: Any, **options: Any) -> None:
    """Raise an AssertionError that lists the differing cells. The options are those of :func:`pdclust.compare`."""
    __tracebackhide__ = True
    found = compare(actual, expected, **options)
    if not found.passed:
        raise AssertionError(repr(found))
