"""Format 4 in the terms of format 5."""

from typing import Any

import numpy as np

# The settings that steps have gained, at the values that change nothing.
_GAINED: dict[str, dict[str, Any]] = {
    "Sketch": {"neighbours_share": 0.0},
    "EdgeFocus": {"relevance": 1.0},
    "WholeLinks": {"is_binary": False},
    "SANRLCodes": {"n_walks": 1},
    "Asp2VecCodes": {"clip_warm_up": False, "separation": "mean"},
}
_NAMED_COLUMNS = ("Topology", "AttributesAround", "EdgesAround")


def to_format_5(state: dict[str, Any]) -> dict[str, Any]:
    """All attributes were one part, and `NeighborFeatures` filled every gap with a mean."""
    if "steps_" not in state:
        return state
    steps = {name: _upgraded(step) for name, step in state["steps_"]["steps"].items()}
    return state | {"steps_": state["steps_"] | {"steps": steps}}


def _upgraded(step: dict[str, Any]) -> dict[str, Any]:
    arrays = dict(step["arrays"])
    if step["kind"] in _NAMED_COLUMNS and "means_" in arrays:
        arrays["fills_"] = arrays.pop("means_")
    if {"count_sizes_", "count_columns_", "measurement_columns_"} <= arrays.keys():
        floor, n_typical = arrays.pop("count_sizes_").tolist() or (1, 0)
        n_measurements = len(arrays["measurement_columns_"])
        entry_square = 1 / max(n_typical + n_measurements, 1)
        arrays["part_sizes_"] = np.array([[floor], [n_typical], [entry_square]], float)
        arrays["parts_"] = np.zeros(len(arrays["count_columns_"]) + n_measurements, int)
    return step | {"arrays": arrays, "settings": step["settings"] | _GAINED.get(step["kind"], {})}
