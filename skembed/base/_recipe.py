"""Collect a method's steps, fit them in turn, and share their work through the cache."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from torch import Tensor

from skembed.base._cache import FITS
from skembed.base._runner import Runner
from skembed.steps import Fitting, Source, Step, Training

AnyStep = TypeVar("AnyStep", bound=Step)
# Half-way results save less than finished ones, so each may take only this share of the cache.
_HALF_WAY_SHARE = 1 / 8


class Recipe(Runner):
    """A runner that a method adds its steps to.

    A step is cached under ``key`` and all steps up to it. So two recipes share their
    work up to the first step in which they differ. With None, nothing is cached.
    Steps that are ``given`` by name count as fitted.
    """

    def __init__(
        self, graph: Source, fitting: Fitting, key: str | None, given: Mapping[str, Step] = {}
    ) -> None:
        super().__init__(graph)
        self._fitting, self._key, self._given = fitting, key, given
        self._keys: dict[str, str] = {}
        self._kept: set[str] = set()
        self._is_open = True
        self._waiting: dict[str, Step] = {}
        self._defers = False
        self._computed: set[str] = set()

    @property
    def labels(self) -> Any:
        """The labels as the estimator has read them, if it uses any."""
        return self._fitting.labelled and self._fitting.labelled[1]

    def add(self, name: str, step: Step, *inputs: str, using: tuple[str, ...] = ()) -> str:
        """Append a step that reads the named outputs, and return the name of its own."""
        if name in self.steps or name in self._waiting:
            raise ValueError(f"The recipe already has a step {name!r}.")
        self._waiting[name] = replace(step, inputs=inputs, using=using)
        if not self._defers:
            self._append(name)
        return name

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Let added steps wait until one is needed, or until `catch_up`, and hold no memory."""
        self._defers = True
        yield
        self._defers = False

    def catch_up(self, *first: str) -> None:
        """Append the waiting steps, starting with those that the named ones need."""
        for name in (*first, *self._waiting):
            self._append(name)

    def _append(self, name: str) -> None:
        if name not in self._waiting:
            return
        step = self._waiting.pop(name)
        for source in step.inputs + step.using:
            self._append(source.partition(".")[0])
        self.steps[name] = self._given.get(name, step)
        if name in self._given:
            return
        self._to_fit.append(name)
        if self._key is not None:
            schedule = self._fitting.schedule if isinstance(step, Training) else None
            text = repr((self._key, name, step.stored(), schedule))
            self._keys[name] = self._key = hashlib.sha256(text.encode()).hexdigest()

    def keep(self, name: str) -> str:
        """Have the cache hold this output too, for recipes that differ after it."""
        self._kept.add(name)
        return name

    def fit(self, name: str, step: AnyStep, *inputs: str, using: tuple[str, ...] = ()) -> AnyStep:
        """Append a step and return it fitted, for a recipe that depends on what it finds."""
        self._append(self.add(name, step, *inputs, using=using))
        self._fit_pending(self._fit_step)
        return self.steps[name]  # type: ignore[return-value]

    def begun(self) -> dict[str, Step]:
        """Return the steps that are fitted, and the one that is being fitted."""
        return {name: step for name, step in self.steps.items() if name not in self._to_fit[1:]}

    def finish(self) -> Tensor:
        """Fit the remaining steps, and return the last one's output."""
        self._is_open = False
        self._plan(list(self.steps)[-1])
        for name in self._to_fit:
            self._plan(*self._reads(name))
        self._release(tuple(self._held))
        return self._finish(self._fit_step)

    def _is_needed(self, name: str, besides: str | None = None) -> bool:
        if self._is_open and name in self.steps:
            # Steps that are not added yet may read the edges, what was only measured so far, or
            # an output that has yet to be computed from this one.
            readers = {other for other, step in self.steps.items() if name in step.inputs}
            if not readers or readers - self._computed - {besides}:
                return True
            if not isinstance(self._held.get(name), Tensor):
                return True
        return super()._is_needed(name, besides)

    def _hold(self, name: str, output: Any) -> None:
        self._computed.add(name)
        super()._hold(name, output)

    def _fit_step(self, name: str) -> None:
        def learn() -> tuple[Step, np.random.Generator]:
            self._learn(name, self.steps[name].fit, self._fitting)
            return self.steps[name], self._fitting.rng

        if name not in self._keys:
            learn()
            return
        # The generator is part of the result, so that later steps draw the same either way.
        self.steps[name], self._fitting.rng = FITS.get(self._keys[name], learn, _step_bytes)
        if name in self._held:
            self._cached(name, lambda: self._held[name])

    def _compute(self, name: str) -> Any:
        return self._cached(name, lambda: Runner._compute(self, name))

    def _cached(self, name: str, compute: Any) -> Any:
        is_last = not self._is_open and name == list(self.steps)[-1]
        if name not in self._keys or not (is_last or name in self._kept):
            return compute()
        limit = math.inf if is_last else _HALF_WAY_SHARE * FITS.max_bytes

        def size(rows: Tensor) -> float:
            return rows.nbytes if isinstance(rows, Tensor) and rows.nbytes <= limit else math.inf

        return FITS.get((self._keys[name], "output"), compute, size)


def _step_bytes(entry: tuple[Step, Any]) -> int:
    values = entry[0].arrays.values()
    nested = (value if isinstance(value, list) else [value] for value in values)
    return 1000 + sum(getattr(array, "nbytes", 0) for arrays in nested for array in arrays)
