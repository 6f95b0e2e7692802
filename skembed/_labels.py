"""What kind of target some labels are, and what -1 among them means."""

from typing import Any

import numpy as np
import pandas as pd


def refuse_unknown_marker(y: Any) -> None:
    """Raise if -1 may stand for "unlabelled", as it does in scikit-learn, and not for a class.

    It is a class where the labels are just -1 and +1, or on a scale with other negative ones.
    """
    labels = pd.Series(np.asarray(y).ravel()).drop_duplicates()
    # As text too, since NumPy turns -1 into "-1" beside the names of classes.
    numbers = pd.to_numeric(labels.astype(str), errors="coerce")
    others = numbers[numbers != -1]
    is_binary = others.tolist() == [1]
    if len(others) < len(numbers) and not is_binary and not (others < 0).any():
        raise ValueError(
            "y has the label -1, which often means 'unlabelled'. If so, pass only the labelled "
            "nodes and their labels, as in graph[labelled] and y[labelled]. If -1 is a class, "
            "give it another name, as with y + 1."
        )


def task_of(y: np.ndarray) -> str:
    """Return "classification", "regression" or "multilabel"."""
    if y.ndim == 2 and y.shape[1] > 1:
        return "multilabel" if np.isin(y, (0, 1)).all() else "regression"
    if y.dtype.kind not in "iuf":
        return "classification"
    has_many_values = len(np.unique(y)) > max(20, len(y) ** 0.5)
    return "regression" if has_many_values or (y != y.round()).any() else "classification"
