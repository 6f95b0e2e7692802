"""What a step is, and the plain form in which fitted steps are stored."""

import copy
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from importlib import import_module
from typing import Any, ClassVar, Literal, Self, dataclass_transform

import numpy as np

from skembed._numeric.dense import Sampler
from skembed._utils.rules import COUNT, HOPS, WALK_LENGTH, WIDTH
from skembed._utils.training import Schedule
from skembed.graph import plain

#: The input that every run starts from, and the step along whose edges new nodes are folded in.
GRAPH, LINKS = "graph", "links"
# The settings that decide how long a step runs or how much it holds, with the limits of a fit.
_LIMITS = {
    **dict.fromkeys(["n_hops", "order", "n_rounds"], HOPS),
    **dict.fromkeys(["n_components", "rank", "width", "widths", "shared_negatives"], WIDTH),
    **dict.fromkeys(["hidden_layers", "structure_hidden_layers", "attribute_hidden_layers"], WIDTH),
    **dict.fromkeys(["window", "n_negatives", "n_aspects", "n_folds", "n_walks"], COUNT),
    "walk_length": WALK_LENGTH,
}
_WIRING = ("inputs", "using")
_KINDS: dict[tuple[str, int], type["Step"]] = {}


@dataclass
class Fitting(Sampler):
    """What a step may use in ``fit``, and never in ``apply``."""

    seed: int = 0
    schedule: Schedule = field(default_factory=Schedule)
    #: The nodes whose labels the method asked for, and those as it reads them.
    labelled: tuple[np.ndarray, Any] | None = None
    #: Returns the embedding that the fit would give if the step in training stopped now.
    embed: Callable[[], np.ndarray] | None = None

    def for_step(self, name: str) -> "Fitting":
        """Give a step draws of its own, which then do not depend on what other steps ran."""
        return replace(self, rng=np.random.default_rng([self.seed, zlib.crc32(name.encode())]))

    def __getstate__(self) -> dict[str, Any]:  # a callback may pickle a model, which holds this
        return vars(self) | {"embed": None}


def fitted(*, by_node: bool = False, inherited: bool = True, init: Literal[False] = False) -> Any:
    """Declare what ``fit`` learns.

    Rows ``by_node`` follow their nodes into other graphs. There a new node gets its
    neighbours' mean if they are ``inherited``, and otherwise zeros.
    """
    return field(init=init, metadata={"by_node": by_node, "inherited": inherited})


@dataclass_transform(kw_only_default=True, field_specifiers=(field, fitted))
@dataclass(kw_only=True, repr=False, eq=False)
class Step:
    """Settings, fitted arrays whose names end in ``_``, a ``fit`` and a pure ``apply``.

    Subclasses are dataclasses. They are stored by ``kind`` and ``version``, so a changed
    formula is a new class with the old kind and the next version.
    """

    #: The names of the steps whose outputs ``apply`` reads.
    inputs: tuple[str, ...] = ()
    #: What ``fit`` reads besides: outputs, or fitted arrays as in ``"sketch.basis_"``.
    using: tuple[str, ...] = ()

    kind: ClassVar[str]
    version: ClassVar[int] = 1
    #: "rows" if each row of the output needs only that row of the inputs. "columns" if each
    #: column needs only that column of the first input, and the edges.
    splits_by: ClassVar[str | None] = None
    #: Whether a later graph must have the fitted columns.
    reads_attributes: ClassVar[bool] = False
    #: Whether ``apply`` reads more than a node's own edges. It then takes ``kept``, a `KeptRows`.
    takes_kept_rows: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        dataclass(kw_only=True, repr=False, eq=False)(cls)
        cls.kind = vars(cls).get("kind", cls.__name__)
        _KINDS[cls.kind, cls.version] = cls

    @classmethod
    def of(cls, estimator: Any, **settings: Any) -> Self:
        """Return a step that takes any other settings from the parameters of the same name."""
        names = (name for name in cls._setting_names() if name not in settings)
        return cls(**{name: copy.deepcopy(getattr(estimator, name)) for name in names}, **settings)

    def fit(self, fitting: Fitting, *tables: Any, **_: Any) -> Any:
        """Learn from ``inputs`` and ``using``. Return the output if it is at hand, else None."""

    def apply(self, *tables: Any, **_: Any) -> Any:
        """Return a new output. Change neither the step nor the inputs."""
        raise NotImplementedError(f"{self.kind} only measures.")

    def can_serve(self, graph: Any) -> bool:
        """Whether ``apply`` can run on a piece of this graph, given the kept rows."""
        return True

    def check(self) -> None:
        """Raise if a list of fitted arrays does not suit the settings."""

    @property
    def settings(self) -> dict[str, Any]:
        """The settings by name."""
        return {name: plain(getattr(self, name)) for name in self._setting_names()}

    @property
    def arrays(self) -> dict[str, Any]:
        """What ``fit`` learned, by name."""
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def n_bytes(self) -> int:
        nested = (value if isinstance(value, list) else [value] for value in self.arrays.values())
        return 1000 + sum(getattr(array, "nbytes", 0) for arrays in nested for array in arrays)

    @property
    def reads_layers(self) -> bool:
        """Whether a later graph must have the fitted layers."""
        return False

    @classmethod
    @cache
    def node_tables(cls) -> dict[str, bool]:
        """Return the arrays that have a row for each fitted node, and whether it is inherited."""
        return {f.name: f.metadata["inherited"] for f in fields(cls) if f.metadata.get("by_node")}

    @classmethod
    def _setting_names(cls) -> list[str]:
        return [f.name for f in fields(cls) if f.init and f.name not in _WIRING]

    def __repr__(self) -> str:
        parts = [*self.inputs, *(f"{name}={value!r}" for name, value in self.settings.items())]
        learned = f" with {', '.join(self.arrays)}" if self.arrays else ""
        return f"{self.kind}({', '.join(parts)}){learned}"

    def stored(self) -> dict[str, Any]:
        """Return this step as plain values and arrays."""
        names = ("kind", "version", *_WIRING, "settings", "arrays")
        return {name: getattr(self, name) for name in names}

    @staticmethod
    def restore(stored: dict[str, Any]) -> "Step":
        """Return the step that `stored` describes, which must have exactly its fields."""
        kind, version = stored["kind"], stored["version"]
        if (kind, version) not in _KINDS:
            import_module("skembed._stored.retired_steps")
        if (kind, version) not in _KINDS:
            raise ValueError(f"The step {kind} version {version} is unknown. Upgrade skembed.")
        cls = _KINDS[kind, version]
        declared = {f.name for f in fields(cls) if not f.init}
        settings = stored["settings"]
        for given, names in ((stored["arrays"], declared), (settings, cls._setting_names())):
            if odd := set(given) ^ set(names):
                raise ValueError(f"In the step {kind}, {sorted(odd)} is missing or left over.")
        for name in _LIMITS.keys() & settings.keys():
            _check_limit(name, settings[name])
        step = cls(**settings, **{name: tuple(stored[name]) for name in _WIRING})
        vars(step).update(stored["arrays"])
        step.check()
        return step


class RowStep(Step):
    """A step that works on any block of rows."""

    splits_by = "rows"


class Propagation(Step):
    """A step that moves any block of columns along the edges, ``n_hops`` far."""

    n_hops: int

    splits_by = "columns"
    takes_kept_rows = True


class Training(Step):
    """A step whose arrays come from ``start``, and then change in ``train``."""

    history_: list[dict[str, Any]] = fitted()

    #: A warm start adjusts the fitted weights; at the full rate it would leave their space.
    resumed_rate: ClassVar[float] = 0.1

    def start(self, fitting: Fitting, *tables: Any, **_: Any) -> None:
        raise NotImplementedError

    def train(self, fitting: Fitting, *tables: Any, **_: Any) -> Any:
        raise NotImplementedError

    def fit(self, fitting: Fitting, *tables: Any) -> Any:
        self.start(fitting, *tables)
        return self.train(fitting, *tables)

    def resume(self, fitting: Fitting, *tables: Any) -> Any:
        """Like ``fit``, in a warm start."""
        rate = fitting.schedule.learning_rate * self.resumed_rate
        schedule = replace(fitting.schedule, learning_rate=rate, pretrain_epochs=0)
        return self.train(replace(fitting, schedule=schedule), *tables)


def store_steps(steps: Mapping[str, Step]) -> dict[str, Any]:
    """Return fitted steps as the plain values that both `save` and pickle write."""
    return {"last": list(steps)[-1], "steps": {name: s.stored() for name, s in steps.items()}}


def restore_steps(stored: Mapping[str, Any]) -> dict[str, Step]:
    """Return the steps, each of which must read only earlier ones."""
    steps: dict[str, Step] = {}
    for name, description in stored["steps"].items():
        step = Step.restore(description)
        sources = {source.partition(".")[0] for source in step.inputs + step.using}
        if missing := sources - {GRAPH, *steps}:
            raise ValueError(f"The step {name!r} reads {sorted(missing)}, which is missing.")
        steps[name] = step
    if list(steps)[-1:] != [stored["last"]]:
        raise ValueError(f"The last step, {stored['last']!r}, is missing, or others are left over.")
    return steps


def _check_limit(setting: str, value: Any) -> None:
    if isinstance(value, list | tuple):
        for item in value:
            _check_limit(setting, item)
    elif value:  # a step that has nothing to do may hold 0 or None
        _LIMITS[setting].check(setting, value)
