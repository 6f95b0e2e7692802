"""The rows with which a piece of a graph can stand in for the whole."""

import copy
from collections.abc import Hashable, Mapping
from typing import Any, Self, TypeVar

import numpy as np
from torch import Tensor

Value = TypeVar("Value")


class KeptRows:
    """What the fitted nodes of a graph hand on to their neighbours, by name.

    Code that is about to read its neighbours' rows passes them through `rows`, and a measure of
    the whole graph through `value`. In an ordinary run that does nothing. `Keep` stores them, and
    `Reuse` puts them back in a piece of the graph, which lacks the fitted nodes' own edges.
    """

    def __init__(self) -> None:
        self._prefix: tuple[Hashable, ...] = ()

    def under(self, *name: Hashable) -> Self:
        """Return the same for a part of the work, whose names then stand apart."""
        if self is NOTHING_KEPT:
            return self
        part = copy.copy(self)
        part._prefix += name
        return part

    def rows(self, name: Hashable, rows: Value) -> Value:
        return rows

    def value(self, name: Hashable, value: Value) -> Value:
        return value


NOTHING_KEPT = KeptRows()


class Keep(KeptRows):
    """Store what is handed on in a run on the whole fitted graph."""

    def __init__(self, most_bytes: float) -> None:
        super().__init__()
        self.tables: dict[Hashable, Any] = {}
        self._most_bytes = most_bytes

    @property
    def n_hops(self) -> int:
        """A bound on the hops over which one node matters to another."""
        return sum(np.ndim(table) > 0 for table in self.tables.values())

    def rows(self, name: Hashable, rows: Any) -> Any:
        n_bytes = sum(table.nbytes for table in (rows, *self.tables.values()) if np.ndim(table))
        if n_bytes > self._most_bytes:
            raise MemoryError("The kept rows do not fit.")
        self.tables[*self._prefix, name] = rows.clone() if isinstance(rows, Tensor) else rows.copy()
        return rows

    def value(self, name: Hashable, value: Value) -> Value:
        self.tables[*self._prefix, name] = value
        return value


class Reuse(KeptRows):
    """Correct a piece, whose first nodes are the fitted nodes ``old``, from stored tables."""

    def __init__(self, tables: Mapping[Hashable, Any], old: np.ndarray) -> None:
        super().__init__()
        self._tables, self._old = tables, old

    def rows(self, name: Hashable, rows: Any) -> Any:
        """Overwrite the fitted nodes' rows, in place."""
        own, stored = rows, self._tables[*self._prefix, name]
        if isinstance(rows, Tensor) and rows.is_cpu:  # NumPy indexes much faster
            own, stored = rows.numpy(), stored.numpy()
        own[: len(self._old)] = stored[self._old]
        return rows

    def value(self, name: Hashable, value: Value) -> Value:
        return self._tables[*self._prefix, name]
