"""Bring what an earlier release saved or pickled up to date, with the same outputs.

Only loading imports this. Pickles name classes by their modules, so the modules of the public
classes, of `Context`, `Schema`, `Events` and `Column` must keep their paths.
"""

import inspect
from typing import Any

from skembed._stored.format1 import to_format_2
from skembed._stored.format2 import to_format_3
from skembed._stored.format3 import (
    GAINED,
    columns_in_groups,
    to_format_4,
    with_scopes,
    without_retired,
)
from skembed._stored.format4 import to_format_5

__all__ = [
    "FORMAT",
    "FORMAT_KEY",
    "upgrade_embedding",
    "upgrade_estimator",
    "upgrade_schema",
    "with_scopes",
    "without_retired",
]

FORMAT = 5
#: The key under which an embedding's pickled state holds the number of its format.
FORMAT_KEY = "_skembed_format"


def upgrade_embedding(cls: type, state: dict[str, Any]) -> dict[str, Any]:
    """Return an embedding's parameters and fitted attributes in the current format."""
    state = dict(state)
    # Pickles before format 3 have no number. This parameter came with format 2.
    number = state.pop(FORMAT_KEY, 2 if "column_focus" in state else 1)
    if number > FORMAT:
        raise ValueError(f"This estimator was stored in format {number}. Upgrade skembed.")
    if number <= 1:
        state = to_format_2(state)
    if number <= 2:
        state = to_format_3([base.__name__ for base in cls.__mro__], state)
    if number <= 3:
        state = to_format_4(state)
    if number <= 4:
        state = to_format_5(state)
    # Parameters that came after the estimator was stored take their defaults.
    parameters = inspect.signature(cls).parameters.values()
    later = {
        p.name: p.default for p in parameters if p.name not in state and p.default is not p.empty
    }
    if "settings_" in state:
        state["settings_"] = later | state["settings_"]
    return later | state


def upgrade_estimator(name: str, state: dict[str, Any]) -> dict[str, Any]:
    """Return the same of the other estimator of this name."""
    fitted, gained = GAINED[name]
    state = gained | state if fitted in state else state
    return {"task": "predict"} | state if name == "EdgeEmbedder" else state


def upgrade_schema(state: dict[str, Any]) -> dict[str, Any]:
    """Before format 4, a schema had a tuple for each column of a matrix."""
    flat = (name for name in ("columns", "edge_columns") if isinstance(state.get(name), tuple))
    return state | {name: columns_in_groups(state[name]) for name in flat}
