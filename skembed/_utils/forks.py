"""Keep a forked child from waiting for threads that it does not have.

A child inherits OpenMP's thread pool but not its threads, so it must compute on one.
"""

import os
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import psutil
from threadpoolctl import threadpool_limits

_IMPORTING_PROCESS = os.getpid()


def is_forked() -> bool:
    """Return whether this process is a copy of another, even one that never imported skembed."""
    return os.getpid() != _IMPORTING_PROCESS or _has_parents_command()


@cache
def _has_parents_command() -> bool:
    """A fork keeps the command line, while joblib's workers start with one of their own."""
    try:
        process = psutil.Process()
        return (parent := process.parent()) is not None and parent.cmdline() == process.cmdline()
    except psutil.Error:
        return False


def fork_safe_openmp() -> AbstractContextManager[Any]:
    """Return a context that keeps scikit-learn on one thread in a forked child."""
    return threadpool_limits(1, "openmp") if is_forked() else nullcontext()
