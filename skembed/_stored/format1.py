"""Format 1, from release 0.1, in the terms of format 2."""

from typing import Any

import numpy as np


def to_format_2(state: dict[str, Any]) -> dict[str, Any]:
    """Columns had no focus, all edges counted in full, and denoising had one clustering."""
    if "edge_focus" not in state:  # a walk method
        return state
    state = state | {"column_focus": 0.0}
    if "state_" not in state:
        return state
    arrays = dict(state["state_"])
    if "attributes/centre" in arrays:
        arrays["attributes/relevance"] = np.array(1.0)
    if "attention" in arrays and "layer_weights" in arrays:  # DMGI
        arrays["layer_totals"] = np.ones(len(arrays["layer_weights"]))
    if "centres" in arrays:
        arrays["group_counts"] = np.array([len(arrays["centres"])])
        arrays["group_temperature"] = np.array(0.04)
    return state | {"state_": arrays, "settings_": state["settings_"] | {"column_focus": 0.0}}
