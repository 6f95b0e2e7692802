"""What a fit has learned, as named arrays."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
import torch

from skembed.graph import row_sums

_BY_NODE = "by_node/"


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

    def on_device(self, array: np.ndarray) -> torch.Tensor:
        # Always a copy: torch aligns its own memory, and BLAS rounds by alignment.
        return torch.tensor(array, device=self.device)

    def normal(self, *shape: int) -> torch.Tensor:
        return self.on_device(self.rng.standard_normal(shape, np.float32))

    def sample(self, n_rows: int, size: int) -> np.ndarray:
        """Return at most ``size`` distinct rows, in order."""
        if n_rows <= size:
            return np.arange(n_rows)
        return np.sort(self.rng.choice(n_rows, size, replace=False))


def has_node_tables(arrays: dict[str, np.ndarray]) -> bool:
    return any(key.startswith(_BY_NODE) for key in arrays)


def follow_nodes(
    arrays: dict[str, np.ndarray], known: np.ndarray, links: sp.csr_array | None
) -> dict[str, np.ndarray]:
    """Return the arrays with each by-node table in the order of another graph.

    ``known`` is each node's fitted row, or -1. A new node gets the mean of its known
    neighbours' rows, or zeros without ``links``.
    """
    new = np.flatnonzero(known < 0)
    moved = dict(arrays)
    for key, table in arrays.items():
        if key.startswith(_BY_NODE):
            moved[key] = table = table[known]
            table[new] = 0
            if links is not None:
                table[new] = neighbour_means(table, links[new], known >= 0)
    return moved


def neighbour_means(table: np.ndarray, links: sp.csr_array, counts: np.ndarray) -> np.ndarray:
    """Return the weighted mean row of the neighbours that ``counts`` marks, or zeros."""
    links = sp.csr_array(links * counts.astype(np.float32))
    totals = np.maximum(row_sums(links), np.finfo(np.float32).tiny).astype(np.float32)
    means = links @ table.reshape(len(table), -1) / totals[:, None]
    return means.reshape(-1, *table.shape[1:])
