"""A fitted estimator's steps as plain values, which both `save` and pickle write."""

from collections.abc import Mapping
from typing import Any

from skembed._parameters import integer
from skembed.base._rules import SHARED_RULES
from skembed.base._runner import GRAPH
from skembed.steps import Step

# The settings that decide how long a step runs or how much it holds, with the limits of a fit.
_LIMITS = {
    **dict.fromkeys(["n_hops", "hops", "order", "n_rounds"], SHARED_RULES["smoothing"]),
    **dict.fromkeys(
        [
            "n_components",
            "rank",
            "width",
            "widths",
            "shared_negatives",
            "hidden_layers",
            "structure_hidden_layers",
            "attribute_hidden_layers",
        ],
        SHARED_RULES["n_components"],
    ),
    **{name: SHARED_RULES[name] for name in ("walk_length", "window", "n_negatives")},
    **dict.fromkeys(["n_aspects", "n_folds"], integer(1, 1000)),
}


def store_steps(steps: Mapping[str, Step]) -> dict[str, Any]:
    return {"last": list(steps)[-1], "steps": {name: s.stored() for name, s in steps.items()}}


def restore_steps(stored: Mapping[str, Any]) -> dict[str, Step]:
    """Return the steps, each of which must read only earlier ones."""
    steps: dict[str, Step] = {}
    for name, description in stored["steps"].items():
        step = Step.restore(description)
        for setting in _LIMITS.keys() & step.settings.keys():
            _check_limit(setting, step.settings[setting])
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
