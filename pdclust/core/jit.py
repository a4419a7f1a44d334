"""How kernels are compiled.

Kernels release the GIL, allocate nothing and never use ``fastmath``. Without allocation they need no
reference counts, which makes passing tuples of arrays free and shortens compilation.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from numba import njit, types
from numba.extending import overload

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _compiled(function: Callable[..., Any], **options: Any) -> Any:
    """numba would compile a function again for each constant and each width of integer that a kernel passes it."""
    compiled = njit(**_OPTIONS, **options)(function)
    resolve = compiled.get_call_template

    def widened(kind: Any) -> Any:
        return types.intp if isinstance(kind, types.Integer) else types.unliteral(kind)

    compiled.get_call_template = lambda args, keywords: resolve(tuple(map(widened, args)), keywords)
    return compiled


def kernel(function: F) -> F:
    """Compile a function that Python calls, and keep the machine code on disk where that is possible."""
    compiled = _compiled(function)
    with suppress(RuntimeError):  # no folder is writable: compile in each process instead
        compiled.enable_caching()
    return compiled


def helper(function: F) -> F:
    """Compile a function that only kernels call."""
    return _compiled(function, no_cpython_wrapper=True)


def inlined(function: F) -> F:
    """Compile a helper into each caller, so that its vectors stay in registers."""
    return _compiled(function, no_cpython_wrapper=True, forceinline=True)


def by_first_argument(versions: dict[type, Callable[..., Any]]) -> Callable[..., Any]:
    """One name for several helpers, chosen at compile time by the class of a named tuple."""

    def generic(first: Any, *rest: Any) -> Any:
        raise NotImplementedError("only kernels can call this")

    @overload(generic, jit_options={**_OPTIONS, "forceinline": True}, strict=False)
    def choose(first: Any, *rest: Any) -> Callable[..., Any]:
        version = versions[first.instance_class]
        return lambda first, *rest: version(first, *rest)

    return generic
