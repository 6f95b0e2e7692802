"""Fit a method's steps in the order in which its recipe adds them."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar, cast

from torch import Tensor

from skembed._engine.cache import FITS
from skembed._engine.runner import apply_step
from skembed._engine.step import GRAPH, LINKS, Fitting, Step, Training
from skembed._engine.steps import Links
from skembed._engine.steps.edges import Source
from skembed._utils.progress import StepBar
from skembed.graph import Context

AnyStep = TypeVar("AnyStep", bound=Step)
StepType = TypeVar("StepType", bound=Step, covariant=True)


@dataclass(eq=False)
class Output(Generic[StepType]):
    """A fitted step and what it returned, which later steps take as their input."""

    name: str
    step: StepType
    value: Any
    #: Stands for the step and everything that it read, in the cache.
    key: str

    def array(self, name: str) -> "Output[StepType]":
        """Return one of the step's fitted arrays, for a later fit to read."""
        return Output(f"{self.name}.{name}", self.step, self.step.arrays[name], self.key)


class Recipe:
    """One fit. Each step is fitted and applied as soon as it is added.

    With a ``key``, fitted steps are cached, so that two fits share every step whose settings and
    inputs are the same. Steps that are ``given`` by name count as fitted.
    """

    def __init__(
        self,
        graph: Source,
        fitting: Fitting,
        key: str | None = None,
        progress: StepBar | None = None,
        given: Mapping[str, Step] = {},
    ) -> None:
        self._fitting, self._is_cached, self._given = fitting, key is not None, given
        self._progress = progress or StepBar()
        self.steps: dict[str, Step] = {}
        self.context: Context = graph.context
        #: The graph, and its edges read both ways. Every recipe starts from these two.
        self.graph = Output(GRAPH, Step(), graph, key or "")
        self.links = self.add(LINKS, Links(), self.graph)

    @property
    def labels(self) -> Any:
        """The labels as the estimator has read them, if it uses any."""
        return self._fitting.labelled and self._fitting.labelled[1]

    def add(
        self,
        name: str,
        step: AnyStep,
        *inputs: Output,
        using: Sequence[Output] = (),
        consume: bool = False,
    ) -> Output[AnyStep]:
        """Fit a step, and apply it to the inputs. Only its ``fit`` reads what it is ``using``.

        With ``consume``, no later step reads the input tables, so their memory is used again.
        """
        output = self._fit(name, step, inputs, using)
        spare = [source for source in inputs if consume and isinstance(source.value, Tensor)]
        if output.value is None:
            with self._progress.step(f"applying {name}"):
                tables = [source.value for source in inputs]
                output.value = apply_step(output.step, tables, [source.value for source in spare])
        for source in spare:
            del source.value
        return output

    def measure(self, name: str, step: AnyStep, *using: Output) -> AnyStep:
        """Fit and return a step that has no output, for the recipe to decide by."""
        return self._fit(name, step, (), using).step

    def _fit(
        self, name: str, step: AnyStep, inputs: Sequence[Output], using: Sequence[Output]
    ) -> Output[AnyStep]:
        if name in self.steps:
            raise ValueError(f"The recipe already has a step {name!r}.")
        wiring = {"inputs": inputs, "using": using}
        step = replace(
            step, **{role: tuple(s.name for s in sources) for role, sources in wiring.items()}
        )  # type: ignore[arg-type]
        schedule = self._fitting.schedule if isinstance(step, Training) else None
        text = repr((name, step.stored(), schedule, [source.key for source in (*inputs, *using)]))
        output = Output(name, step, None, hashlib.sha256(text.encode()).hexdigest())

        def fit() -> AnyStep:
            self.steps[name] = step  # a callback may ask for the vectors while it trains
            with self._progress.step(f"fitting {name}"):
                tables = (source.value for source in (*inputs, *using))
                output.value = step.fit(self._fitting.for_step(name), *tables)
            return step

        if name in self._given:
            output.step = cast(AnyStep, self._given[name])
        else:
            output.step = FITS.get(output.key, fit, Step.n_bytes) if self._is_cached else fit()
        self.steps[name] = output.step
        return output
