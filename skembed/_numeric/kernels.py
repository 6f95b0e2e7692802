"""How numba compiles our kernels."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}


def inlined(function: Function) -> Function:
    """Compile a part of a kernel's inner loop, where a call would cost more than its work."""
    # `_nrt` is private to numba, but without it reference counts slow the walk methods by a fifth.
    return numba.njit(forceinline=True, _nrt=False, **_OPTIONS)(function)


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL, and keep it on disk where possible."""
    try:
        return numba.njit(nogil=True, cache=True, **_OPTIONS)(function)
    except RuntimeError:  # with no folder to write to, each process compiles
        return numba.njit(nogil=True, **_OPTIONS)(function)
