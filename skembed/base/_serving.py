"""Embed new nodes from their own edges, after one pass over the fitted graph."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from torch import Tensor

from skembed._halo import Recording, Replay, exchanging
from skembed._limits import total_memory
from skembed.base._runner import Runner
from skembed.graph import Piece
from skembed.steps import Source, Step

#: More new nodes than this at once are a batch job, for which no tables are kept.
MOST_TO_PREPARE_FOR = 1024
_MEMORY_SHARE = 0.5

Recordings = Mapping[str, Recording]


def prepare(graph: Source, steps: Mapping[str, Step]) -> Recordings | None:
    """Return what the old nodes hand on, or None if new nodes need the whole graph."""
    if all(step.is_local(graph) for step in steps.values()):
        with suppress(MemoryError):
            recorder = _Recorder(graph, steps)
            recorder.transform(np.zeros(1, int))
            return recorder.recordings
    return None


def reach(recordings: Recordings) -> float:
    """Return a bound on the hops over which one node matters to another."""
    return sum(recording.reach for recording in recordings.values())


def serve(graph: Source, steps: Mapping[str, Step], recordings: Recordings, piece: Piece) -> Tensor:
    """Return a row for each node of the piece. Only those of the wanted nodes are right."""
    runner = _Replayer(graph, steps, recordings, piece.nodes[: piece.n_old])
    runner.follow(np.where(graph.new, -1, piece.nodes))  # type: ignore[arg-type]
    return runner.output(list(steps)[-1])


class _Recorder(Runner):
    def __init__(self, graph: Source, steps: Mapping[str, Step]) -> None:
        super().__init__(graph, steps)
        self.recordings: dict[str, Recording] = {}
        self._room = _MEMORY_SHARE * total_memory()

    def _apply(self, name: str, tables: list[Any]) -> Any:
        step = self.steps[name]
        if step.splits_by == "rows":
            return super()._apply(name, tables)
        self.recordings[name] = recording = Recording(self._room)
        with exchanging(recording):
            output = step.apply(*tables)
        self._room = recording.room
        return output


class _Replayer(Runner):
    """A piece is small, so every output is computed whole, and kept."""

    def __init__(
        self, graph: Source, steps: Mapping[str, Step], recordings: Recordings, old: np.ndarray
    ) -> None:
        super().__init__(graph, steps)
        self._recordings, self._old = recordings, old

    def _plan(self, *names: str) -> None:
        pass

    def _hold(self, name: str, output: Any) -> None:
        self._held[name] = output

    def _apply(self, name: str, tables: list[Any]) -> Any:
        apply: Callable[..., Any] = self.steps[name].apply
        if name not in self._recordings:
            return apply(*tables)
        with exchanging(Replay(self._recordings[name], self._old)):
            return apply(*tables)
