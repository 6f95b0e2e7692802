"""Rows that are only ever appended, in a structure that any number of versions can share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skembed.graph._encoded import stack
from skembed.graph._ids import as_index, spellings

#: Named arrays or encoded tables, with the same number of rows.
Rows = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class _Batch:
    start: int
    stop: int
    rows: Rows

    @cached_property
    def by_spelling(self) -> dict[str, int]:
        texts = spellings(as_index(self.rows["ids"])).tolist()
        return dict(zip(texts, range(self.start, self.stop), strict=True))

    @cached_property
    def by_end(self) -> tuple[np.ndarray, np.ndarray]:
        """The ends in order, and the row of each."""
        ends = self.rows["ends"].ravel()
        order = np.argsort(ends, kind="stable")
        return ends[order], self.start + order // 2


@dataclass(frozen=True, eq=False)
class Log:
    """Each batch is over twice as long as the next, so there are few, and rows seldom move."""

    batches: tuple[_Batch, ...] = ()

    def __len__(self) -> int:
        return self.batches[-1].stop if self.batches else 0

    def plus(self, **rows: Any) -> "Log":
        start, stop = len(self), len(self) + next(iter(rows.values())).shape[0]
        if start == stop:
            return self
        kept, merged = list(self.batches), [rows]
        while kept and kept[-1].stop - kept[-1].start <= 2 * (stop - start):
            start = kept[-1].start
            merged.insert(0, kept.pop().rows)  # type: ignore[arg-type]
        return Log((*kept, _Batch(start, stop, joined(merged))))

    def take(self, numbers: np.ndarray, *names: str) -> Rows:
        """Return rows by their numbers, which must rise; by default, under all names."""
        names = names or tuple(self.batches[0].rows)
        parts = [
            {name: batch.rows[name][inside - batch.start] for name in names}
            for batch, inside in self._split(numbers)
        ]
        return joined(parts or [{name: self.batches[0].rows[name][:0] for name in names}])

    def spelled(self, text: str) -> int:
        """Return the row whose entry in ``ids`` has this spelling, or -1."""
        return max((batch.by_spelling.get(text, -1) for batch in self.batches), default=-1)

    def touching(self, nodes: np.ndarray) -> np.ndarray:
        """Return the rows that have one of the nodes among their ``ends``."""
        found = [np.zeros(0, int)]
        for batch in self.batches:
            ends, rows = batch.by_end
            starts, stops = ends.searchsorted(nodes), ends.searchsorted(nodes, "right")
            if (sizes := stops - starts).any():
                found.append(
                    rows[np.arange(sizes.sum()) + np.repeat(stops - sizes.cumsum(), sizes)]
                )
        return np.unique(np.concatenate(found))

    def _split(self, numbers: np.ndarray) -> Iterator[tuple[_Batch, np.ndarray]]:
        stops = numbers.searchsorted([batch.stop for batch in self.batches]).tolist()
        for batch, start, stop in zip(self.batches, [0, *stops], stops, strict=False):
            if stop > start:
                yield batch, numbers[start:stop]


def joined(parts: Sequence[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    blocks = {name: [part[name] for part in parts] for name in parts[0]}
    return {
        n: np.concatenate(b) if isinstance(b[0], np.ndarray) else stack(b)
        for n, b in blocks.items()
    }
