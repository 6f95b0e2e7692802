"""Refuse work that cannot fit in memory before starting it."""

from pathlib import Path

import psutil

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def total_memory() -> int:
    """Return the bytes of memory of this machine, or of this container if that is less."""
    installed = psutil.virtual_memory().total
    try:
        return min(installed, int(_CONTAINER_LIMIT.read_text()))
    except (OSError, ValueError):  # no container, or one without a limit
        return installed


def require_memory(n_bytes: float, job: str, remedy: str) -> None:
    """Raise if ``job`` needs more memory than there is."""
    total = total_memory()
    if n_bytes > total:
        raise ValueError(
            f"{job} needs about {n_bytes / 2**30:,.1f} GiB of memory, and this machine has "
            f"{total / 2**30:,.1f} GiB. {remedy}"
        )
