"""Bring estimators that an earlier release saved or pickled up to date, with the same outputs."""

from typing import Any

import numpy as np


def upgrade_(parameters: dict[str, Any], fitted: dict[str, Any]) -> None:
    """Change an estimator's parameters and fitted attributes in place."""
    if "edge_focus" in parameters and "column_focus" not in parameters:
        _from_format_1(parameters, fitted)
    if "n_features_out_" in fitted and "edges_" not in fitted:
        fitted.update(schema_=None, edges_=None)  # format 1's EdgeEmbedder kept no edges


def _from_format_1(parameters: dict[str, Any], fitted: dict[str, Any]) -> None:
    """Columns had no focus, all edges counted in full, and denoising had one clustering."""
    parameters["column_focus"] = 0.0
    if "state_" not in fitted:
        return
    fitted["settings_"]["column_focus"] = 0.0
    state = fitted["state_"]
    state["attributes/relevance"] = np.array(1.0)
    if "attention" in state:  # DMGI
        state["layer_totals"] = np.ones(len(state["layer_weights"]))
    if "centres" in state:
        state["group_counts"] = np.array([len(state["centres"])])
        state["group_temperature"] = np.array(0.04)
