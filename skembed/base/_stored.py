"""A fitted estimator's steps as plain values, which both `save` and pickle write."""

from collections.abc import Mapping
from typing import Any

from skembed.base._runner import GRAPH
from skembed.steps import Step


def store_steps(steps: Mapping[str, Step]) -> dict[str, Any]:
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
