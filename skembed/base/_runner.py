"""Apply fitted steps to a graph. Only this knows about blocks and buffers."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from torch import Tensor

from skembed.linalg import by_chunks, column_blocks, empty
from skembed.steps import Fitting, Source, Step, Training, fold_in

#: The input that every run starts from.
GRAPH = "graph"
#: The step along whose edges new nodes are folded in.
LINKS = "links"


class Runner:
    """Compute the outputs of steps on demand, and hold each no longer than it is needed.

    Steps are pure, so an output that was dropped or overwritten can be computed again.
    """

    def __init__(self, graph: Source, steps: Mapping[str, Step] = {}) -> None:
        self.graph, self.steps = graph, dict(steps)
        self._held: dict[str, Any] = {}
        # The work ahead: steps that are yet to be fitted, and outputs yet to be computed.
        self._to_fit: list[str] = []
        self._to_compute: set[str] = set()

    def follow(self, known: np.ndarray) -> None:
        """Put the steps' by-node tables in this graph's order, given each node's fitted row."""
        for name, step in self.steps.items():
            if step.node_tables():
                self.steps[name] = fold_in(step, known, self.output(LINKS))

    def transform(self, nodes: np.ndarray) -> Tensor:
        """Return some rows of the last step's output."""
        last = list(self.steps)[-1]
        self._plan(last)
        return self._rows(last, nodes)

    def resume(self, fitting: Fitting) -> Tensor:
        """Train on, and return the last step's output."""
        trained = {name: copy.copy(s) for name, s in self.steps.items() if isinstance(s, Training)}
        self.steps.update(trained)
        self._to_fit = list(trained)
        return self._finish(lambda name: self._learn(name, trained[name].resume, fitting))

    def output(self, name: str) -> Any:
        """Return the whole output of a step, or a fitted array given as ``"step.array_"``."""
        if name == GRAPH:
            return self.graph
        if "." in name:
            step, array = name.split(".")
            return getattr(self.steps[step], array)
        if name not in self._held:
            self._plan(name)
            self._hold(name, self._compute(name))
        return self._held[name]

    def _finish(self, fit: Callable[[str], None]) -> Tensor:
        last = list(self.steps)[-1]
        self._plan(last)
        self._fit_pending(fit)
        return self.output(last)

    def _fit_pending(self, fit: Callable[[str], None]) -> None:
        for name in self._to_fit:
            self._plan(*self._reads(name))
        for name in list(self._to_fit):
            fit(name)
            self._to_fit.remove(name)
            self._release(self._reads(name))

    def _learn(self, name: str, learn: Callable[..., Any], fitting: Fitting) -> None:
        output = learn(fitting, *map(self.output, self._reads(name)))
        if output is not None:
            self._hold(name, output)

    def _reads(self, name: str) -> tuple[str, ...]:
        return self.steps[name].inputs + self.steps[name].using

    def _plan(self, *names: str) -> None:
        for name in names:
            if name in self.steps and name not in self._held and name not in self._to_compute:
                self._to_compute.add(name)
                self._plan(*self.steps[name].inputs)

    def _hold(self, name: str, output: Any) -> None:
        self._held[name] = output
        self._to_compute.discard(name)
        self._release(self.steps[name].inputs)

    def _release(self, names: tuple[str, ...]) -> None:
        for name in names:
            if name in self._held and not self._is_needed(name):
                del self._held[name]

    def _is_needed(self, name: str, besides: str | None = None) -> bool:
        ahead = [self.steps[other].inputs for other in self._to_compute - {besides}]
        return any(name in reads for reads in (*ahead, *map(self._reads, self._to_fit)))

    def _compute(self, name: str) -> Any:
        step = self.steps[name]
        tables = list(map(self.output, step.inputs))
        if step.splits_by is None:
            return step.apply(*tables)
        first, *others = tables
        is_spare = isinstance(first, Tensor) and not self._is_needed(step.inputs[0], besides=name)
        if is_spare:
            self._held.pop(step.inputs[0], None)
        if step.splits_by == "rows":
            return _by_rows(step, tables, first if is_spare else None)
        out = first if is_spare else empty(first, *first.shape)
        for columns, into in zip(column_blocks(first), column_blocks(out), strict=True):
            into.copy_(step.apply(columns, *others))
        return out

    def _rows(self, name: str, nodes: np.ndarray) -> Any:
        """Return some rows of an output. After the last propagation, no others are computed."""
        step = self.steps[name]
        if name in self._held or self._is_shared(name):
            return self.output(name)[nodes]
        if step.splits_by == "rows":
            return _by_rows(step, [self._rows(source, nodes) for source in step.inputs])
        rows = step.apply_at(nodes, *map(self.output, step.inputs))
        return self.output(name)[nodes] if rows is None else rows

    def _is_shared(self, name: str) -> bool:
        return sum(name in self.steps[other].inputs for other in self._to_compute) > 1


def _by_rows(step: Step, tables: list[Any], spare: Tensor | None = None) -> Tensor:
    return by_chunks(tables[0].shape[0], lambda rows: step.apply(*(t[rows] for t in tables)), spare)
