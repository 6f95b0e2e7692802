"""Apply fitted steps to a graph. Only this knows which outputs to keep."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from torch import Tensor

from skembed._progress import StepBar
from skembed.linalg import Unstored, map_columns, map_rows, unstored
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
        self.progress = StepBar()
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
        tables = list(map(self.output, self._reads(name)))
        with self.progress.step(f"fitting {name}"):
            output = learn(fitting, *tables)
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
        tables = list(map(self.output, self.steps[name].inputs))
        with self.progress.step(f"applying {name}"):
            return self._apply(name, tables)

    def _apply(self, name: str, tables: list[Any]) -> Any:
        step = self.steps[name]
        if step.splits_by is None:
            return step.apply(*tables)
        if step.splits_by == "columns":
            return map_columns(step.apply, *tables, is_spare=self._spend(step.inputs[0], name))
        pairs = zip(step.inputs, tables, strict=True)
        n_readers = sum(name in other.inputs for other in self.steps.values())
        can_wait = step.is_cheap or (n_readers == 1 and isinstance(tables[0], Unstored))
        run = unstored if can_wait and n_readers else map_rows
        return run(step.apply, *tables, spare=[t for n, t in pairs if self._spend(n, name)])

    def _spend(self, source: str, reader: str) -> bool:
        """Let go of a table if this is its last reader, which may then overwrite it."""
        table = self._held.get(source)
        if not isinstance(table, Tensor | Unstored) or self._is_needed(source, besides=reader):
            return False
        if any(isinstance(other, Unstored) and other.reads(table) for other in self._held.values()):
            return False
        del self._held[source]
        return True

    def _rows(self, name: str, nodes: np.ndarray) -> Any:
        """Return some rows of an output. After the last propagation, no others are computed."""
        step = self.steps[name]
        if name in self._held or self._is_shared(name) or step.splits_by != "rows":
            return self.output(name)[nodes]
        return map_rows(step.apply, *(self._rows(source, nodes) for source in step.inputs))

    def _is_shared(self, name: str) -> bool:
        return sum(name in self.steps[other].inputs for other in self._to_compute) > 1
