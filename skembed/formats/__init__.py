"""Bring estimators that an earlier release saved or pickled up to date, with the same outputs."""

from typing import Any

from skembed.formats._format1 import to_format_2
from skembed.formats._format2 import to_format_3

FORMAT = 4
#: The key under which an estimator's pickled state holds the number of its format.
FORMAT_KEY = "_skembed_format"


def upgrade(class_names: list[str], state: dict[str, Any]) -> dict[str, Any]:
    """Return an embedding's parameters and fitted attributes in the current format."""
    state = dict(state)
    # Pickles before format 3 have no number. This parameter came with format 2.
    number = state.pop(FORMAT_KEY, 2 if "column_focus" in state else 1)
    if number > FORMAT:
        raise ValueError(f"This estimator was stored in format {number}. Upgrade skembed.")
    if number <= 1:
        state = to_format_2(state)
    if number <= 2:
        state = to_format_3(class_names, state)
    return state
