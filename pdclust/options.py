"""Checks of option values, with errors that name the nearest valid choice."""

from __future__ import annotations

import difflib
import functools
import importlib
import inspect
import math
import numbers
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, ParamSpec, TypeVar

from .errors import OptionError

P = ParamSpec("P")
R = TypeVar("R")


class UnknownOptionError(OptionError, TypeError):
    """A keyword that the analysis does not have."""


def suggestion(given: object, valid: Iterable[object]) -> str:
    """A sentence that names the closest valid value, or nothing if none is close."""
    spelled = {str(value).casefold().strip(): value for value in valid}
    close = difflib.get_close_matches(str(given).casefold().strip(), spelled, n=1, cutoff=0.5)
    return f" Did you mean {spelled[close[0]]!r}?" if close else ""


def listing(values: Iterable[Any], most: int = 6) -> str:
    """The first few values, quoted."""
    items = list(values)
    shown = ", ".join(repr(item.item() if hasattr(item, "dtype") else item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def choice(name: str, value: Any, valid: Iterable[str | None]) -> Any:
    """The value, if it is one of the valid ones."""
    valid = list(valid)
    if not (value is None or isinstance(value, str)) or value not in valid:
        raise OptionError(f"{name}={value!r} is not known.{suggestion(value, valid)} Choose from {listing(valid, 20)}.")
    return value


def whole(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    """The value as an integer from ``least`` to ``most``."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise OptionError(f"{name}={value!r} must be a whole number {span}.")
    return int(value)


def number(name: str, value: Any, least: float = 0, most: float = math.inf) -> float:
    """The value as a finite float from ``least`` to ``most``."""
    real = isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)
    if not real or not least <= value <= most:
        span = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise OptionError(f"{name}={value!r} must be a number {span}.")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """The value, if it is True or False: the text ``"no"`` must not count as true."""
    if not isinstance(value, bool) and getattr(getattr(value, "dtype", None), "kind", "") != "b":
        raise OptionError(f"{name}={value!r} must be True or False.")
    return bool(value)


def spelled_out(function: Callable[P, R]) -> Callable[P, R]:
    """Answer a mistyped keyword with the nearest real one."""
    known = inspect.signature(function).parameters

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        for name in kwargs:
            if name not in known:
                raise UnknownOptionError(f"{function.__name__} has no option {name!r}.{suggestion(name, known)}")
        return function(*args, **kwargs)

    return checked


def extra(module: str, name: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}: in a clone of pdclust, run pip install '.[{name}]'."
        ) from error
