"""What a fit has learned, as named arrays."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
import torch

from skembed.graph import keep_entries
from skembed.linalg._propagation import row_normalised

_BY_NODE = "by_node/"
#: A scope whose by-node tables a method can do without, on a graph of unknown nodes.
OPTIONAL = "optional"


@dataclass(frozen=True)
class State:
    """Named arrays, each computed the first time that it is asked for.

    A method is written once, as steps that ask for what they need. In ``fit`` the
    arrays are missing, and get computed. In ``transform`` and in a warm start they
    are there, so the same steps lead to the same space.
    """

    arrays: dict[str, np.ndarray]
    rng: np.random.Generator
    device: torch.device
    prefix: str = ""

    def scope(self, name: str) -> "State":
        """Return a view whose names cannot clash with another step's."""
        return replace(self, prefix=f"{self.prefix}{name}/")

    def array(
        self, name: str, compute: Callable[[], np.ndarray], *, by_node: bool = False
    ) -> np.ndarray:
        """Return the named array. With ``by_node`` its rows follow nodes into other graphs."""
        key = (_BY_NODE if by_node else "") + self.prefix + name
        if key not in self.arrays:
            self.arrays[key] = np.asarray(compute())
        return self.arrays[key]

    def tensor(
        self, name: str, compute: Callable[[], torch.Tensor], *, by_node: bool = False
    ) -> torch.Tensor:
        """Return a copy of the named array on the device."""
        array = self.array(name, lambda: compute().contiguous().numpy(force=True), by_node=by_node)
        return self.on_device(array)

    def replace(self, name: str, array: np.ndarray) -> None:
        """Overwrite an array that training has changed."""
        self.arrays[self.prefix + name] = array

    def on_device(self, array: np.ndarray) -> torch.Tensor:
        # Always a copy: torch aligns its own memory, and BLAS rounds by alignment.
        return torch.tensor(array, device=self.device)

    def identity(self, size: int) -> torch.Tensor:
        return torch.eye(size, dtype=torch.float32, device=self.device)

    def normal(self, *shape: int) -> torch.Tensor:
        return self.on_device(self.rng.standard_normal(shape, np.float32))

    def sample(self, n_rows: int, size: int) -> np.ndarray:
        """Return at most ``size`` distinct rows, in order."""
        if n_rows <= size:
            return np.arange(n_rows)
        return np.sort(self.rng.choice(n_rows, size, replace=False))


def node_table(arrays: dict[str, np.ndarray], name: str) -> np.ndarray:
    return arrays[_BY_NODE + name]


def has_node_tables(arrays: dict[str, np.ndarray]) -> bool:
    return any(key.startswith(_BY_NODE) for key in arrays)


def needs_known_nodes(arrays: dict[str, np.ndarray]) -> bool:
    return has_node_tables({k: v for k, v in arrays.items() if f"/{OPTIONAL}/" not in k})


def follow_nodes(
    arrays: dict[str, np.ndarray], known: np.ndarray, links: sp.csr_array
) -> dict[str, np.ndarray]:
    """Return the arrays with each by-node table in the order of another graph.

    ``known`` is each node's fitted row, or -1. New nodes are folded in from the known
    ones outward: each gets the mean row of its neighbours that already have one.
    """
    tables = {key: table[known] for key, table in arrays.items() if key.startswith(_BY_NODE)}
    is_placed = known >= 0
    waiting = np.flatnonzero(~is_placed)
    for table in tables.values():
        table[waiting] = 0
    while len(waiting):
        edges = links[waiting]
        edges = keep_entries(edges, is_placed[edges.indices])
        is_reached = np.diff(edges.indptr) > 0
        reached, means = waiting[is_reached], row_normalised(edges[is_reached])
        for table in tables.values():
            flat = table.reshape(len(table), -1)
            flat[reached] = means @ flat
        is_placed[reached] = True
        neighbours = np.unique(links[reached].indices)
        waiting = neighbours[~is_placed[neighbours]]
    return arrays | tables
