"""Refuse work that cannot fit in memory before starting it."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

_PROCESS = Path("/proc/self")
# Reading the limits would take longer than so small a job.
_SURELY_FITS = 2**16


def total_memory() -> int:
    """Return the bytes of memory of this machine, or of this container or job if that is less."""
    limits = [limit for folder in _control_groups() for limit in _limits_in(folder)]
    return min([psutil.virtual_memory().total, *limits])


def require_memory(n_bytes: float, job: str, remedy: str) -> None:
    """Raise if ``job`` needs more memory than there is."""
    if n_bytes < _SURELY_FITS:
        return
    total = total_memory()
    if n_bytes > total:
        raise ValueError(
            f"{job} needs about {n_bytes / 2**30:,.1f} GiB of memory, and this machine has "
            f"{total / 2**30:,.1f} GiB. {remedy}"
        )


def require_room_for_nodes(n_nodes: int, n_layers: int = 1, *, named: bool = False) -> None:
    """Raise if a graph is too large even without edges. ``named`` nodes have ids as text."""
    require_memory(
        float(n_nodes) * (24 + 8 * n_layers + 64 * named),
        f"A graph of {n_nodes:,} nodes",
        "If large ids were taken for positions, build the graph with Graph.from_edges.",
    )


def _control_groups() -> Iterator[Path]:
    """Yield the folders of this process's cgroup and of those around it, in v1 and v2."""
    groups = {}
    for line in _lines(_PROCESS / "cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers:
            groups["cgroup2"] = PurePosixPath(path)
        elif "memory" in controllers.split(","):
            groups["cgroup"] = PurePosixPath(path)
    for line in _lines(_PROCESS / "mountinfo"):
        mount, _, system = line.partition(" - ")
        kind = system.partition(" ")[0]
        if kind in groups and (kind == "cgroup2" or "memory" in system.split()[-1].split(",")):
            # A container mounts only its own part of the tree.
            root, folder = mount.split()[3:5]
            group = groups[kind]
            inner = group.relative_to(root) if group.is_relative_to(root) else PurePosixPath()
            yield from (Path(folder, level) for level in (inner, *inner.parents))


def _limits_in(folder: Path) -> list[int]:
    values = _lines(folder / "memory.max")
    if own := _lines(folder / "memory.limit_in_bytes"):
        # Version 1 also reports the limits of enclosing groups that are out of sight.
        statistics = (line.partition(" ") for line in _lines(folder / "memory.stat"))
        values = own + [n for name, _, n in statistics if name == "hierarchical_memory_limit"]
    return [int(value) for value in values if value.isdecimal()]  # no limit reads "max"


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(errors="surrogateescape").splitlines()
    except OSError:
        return []
