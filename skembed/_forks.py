"""Keep a forked child from waiting for threads that it does not have.

A child inherits OpenMP's thread pool but not its threads, so it must compute on one.
"""

import multiprocessing
import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

_IMPORTING_PROCESS = os.getpid()
_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC


def is_forked() -> bool:
    """Return whether this process is a copy of another, even one that never imported skembed."""
    if os.getpid() != _IMPORTING_PROCESS:
        return True
    try:
        after_name = Path("/proc/self/stat").read_bytes().rpartition(b")")[2]
    except OSError:  # not Linux
        is_child = multiprocessing.parent_process() is not None
        return is_child and multiprocessing.get_start_method(allow_none=True) != "spawn"
    return bool(int(after_name.split()[6]) & _FORKED_WITHOUT_EXEC)


def fork_safe_openmp() -> AbstractContextManager[Any]:
    """Return a context that keeps scikit-learn on one thread in a forked child."""
    return threadpool_limits(1, "openmp") if is_forked() else nullcontext()
