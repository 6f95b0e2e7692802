"""What kind of target some labels are, and what -1 among them means."""

from typing import Any

import numpy as np
import pandas as pd

_FEW_CLASSES = 20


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


def task_of(targets: Any) -> str:
    """Return "classification", "regression" or "multilabel", or ask where it is unclear."""
    table = pd.DataFrame(targets).infer_objects()
    y = table.to_numpy()
    if y.shape[1] > 1:
        return "multilabel" if np.isin(y, (0, 1)).all() else "regression"
    if table.dtypes.iloc[0].kind not in "iuf":  # which a declared category is not
        return "classification"
    y = y.astype(float)
    n_values = len(np.unique(y))
    if (y != y.round()).any() or n_values > max(_FEW_CLASSES, len(y) / 2):
        return "regression"
    if n_values > max(_FEW_CLASSES, len(y) ** 0.5):
        raise ValueError(
            f"y has {n_values} different whole numbers in {len(y):,} rows, which may be classes or "
            "amounts. Pass task='classification' or task='regression'."
        )
    return "classification"
