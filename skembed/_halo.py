"""Let a piece of a graph stand in for the whole.

Nothing reads a new node, so it needs only its own edges and what its old neighbours hand
on. Code that is about to read the neighbours' values passes them through `shared`, and
anything measured on the whole graph through `common`. Ordinarily both do nothing. A
`Recording` on the whole graph keeps the values, and a `Replay` on a piece puts them back.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

Value = TypeVar("Value")


class Recording:
    """What one step handed on in a run on the whole graph, in order."""

    def __init__(self, most_bytes: float) -> None:
        self.values: list[Any] = []
        self.room = most_bytes
        #: How many hops away a node can matter to another.
        self.reach = 0.0

    def shared(self, rows: Any, reach: float) -> None:
        self.room -= rows.nbytes
        if self.room < 0:
            raise MemoryError("The recording does not fit.")
        self.values.append(rows.copy() if isinstance(rows, np.ndarray) else rows.clone())
        self.reach += reach

    def common(self, value: Any) -> Any:
        self.values.append(value)
        return value


class Replay:
    """The same step's run on a piece, whose first nodes are the whole graph's nodes ``old``."""

    def __init__(self, recording: Recording, old: np.ndarray) -> None:
        self._values, self._old = iter(recording.values), old

    def shared(self, rows: Any, reach: float) -> None:
        recorded = next(self._values)
        if not isinstance(rows, np.ndarray) and rows.is_cpu:  # NumPy indexes much faster
            rows, recorded = rows.numpy(), recorded.numpy()
        rows[: len(self._old)] = recorded[self._old]

    def common(self, value: Any) -> Any:
        return next(self._values)


_CURRENT: ContextVar[Recording | Replay | None] = ContextVar("halo", default=None)


@contextmanager
def exchanging(halo: Recording | Replay) -> Iterator[None]:
    token = _CURRENT.set(halo)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def shared(rows: Value, reach: float = 1) -> Value:
    """Return an array or tensor with a row for each node, which others read ``reach`` hops away.

    In a piece, the old nodes' rows are first corrected, in place. The calls of a step must
    not depend on the graph that it runs on.
    """
    if (halo := _CURRENT.get()) is not None:
        halo.shared(rows, reach)
    return rows


def common(value: Value) -> Value:
    """Return a measure of the old nodes' graph; in a piece, that of the whole."""
    halo = _CURRENT.get()
    return value if halo is None else halo.common(value)
