"""The allowed values of the parameters that mean the same in every method."""

from typing import Any

from skembed._parameters import (
    AUTO,
    BOOLEAN,
    N_JOBS,
    NONE,
    POSITIVE,
    RANDOM_STATE,
    WEIGHT,
    Rule,
    integer,
    list_of,
    one_of,
    real,
)
from skembed.base._devices import DEVICE


def _is_callback(value: Any) -> bool:
    from skorch.callbacks import Callback  # slow to import, and not every method trains

    return isinstance(value[-1] if isinstance(value, tuple) else value, Callback)


_WIDTH = integer(1, 8192)
_CALLBACK = Rule("a skorch Callback or a (name, Callback) pair", _is_callback)

SHARED_RULES = {
    "n_components": _WIDTH,
    "inductive": BOOLEAN,
    "warm_start": BOOLEAN,
    "cache": BOOLEAN,
    "random_state": RANDOM_STATE,
    "device": DEVICE,
    "n_jobs": N_JOBS,
    "verbose": BOOLEAN | integer(0),
    # Inputs and finishing
    "scaling": one_of("auto", "sum", "none"),
    "sketch": BOOLEAN,
    "rank": _WIDTH,
    "order": integer(1, 100),
    "column_focus": real(0, 2),
    "edge_focus": real(0, 2),
    "structure_weight": AUTO | WEIGHT,
    "profile_weight": real(0, 100),
    "masking": real(0, 0.9),
    "self_weight": AUTO | WEIGHT,
    "smoothing": integer(0, 100),
    "sharpening": real(0, 100),
    "denoising": real(0, 100),
    "popularity": real(0, 100),
    "standardize": BOOLEAN,
    # Networks and their training
    "hidden_layers": list_of(_WIDTH),
    "structure_hidden_layers": list_of(_WIDTH),
    "attribute_hidden_layers": list_of(_WIDTH),
    "activation": one_of("leaky_relu", "relu", "sigmoid", "tanh"),
    "final_activation": BOOLEAN,
    "init": one_of("linear", "random"),
    "pretrain_epochs": integer(0),
    "pretrain_rate": POSITIVE,
    "weight_decay": WEIGHT,
    "max_epochs": integer(0),
    "batches_per_epoch": NONE | integer(1),
    "batch_size": NONE | integer(1),
    "learning_rate": POSITIVE,
    "learning_rate_schedule": one_of("cosine", "constant"),
    "epsilon": POSITIVE,
    "tol": NONE | WEIGHT,
    "n_iter_no_change": integer(1),
    "callbacks": NONE | list_of(_CALLBACK),
    # Walks
    "walk_length": integer(2, 100_000),
    "walks_per_epoch": AUTO | NONE | integer(1),
    "window": integer(1, 1000),
    "n_negatives": integer(1, 1000),
    "directed": BOOLEAN,
}
