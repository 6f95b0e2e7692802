"""How numba compiles our kernels."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}


def inlined(function: Function) -> Function:
    """Compile a part of a kernel's inner loop, where a call would cost more than its work."""
    # Without numba's runtime, arrays are passed with no reference counting.
    return numba.njit(forceinline=True, _nrt=False, **_OPTIONS)(function)


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL, and keep it on disk where possible."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # a read-only install compiles in each process
        compiled.enable_caching()
    return compiled
