"""What several test files share."""

import importlib
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline

import skembed
from skembed._engine.step import Fitting
from skembed._engine.steps import Scale
from skembed._engine.steps.edges import Source
from skembed.graph import context_of

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
NAMES = [name for name in skembed.__all__ if hasattr(getattr(skembed, name), "fit")]
_QUICK = {
    "n_components": 16,
    "rank": 32,
    "walk_length": 20,
    "batch_size": 64,
    "batches_per_epoch": 3,
}


def quick(name, **parameters):
    estimator = getattr(skembed, name)()
    settings = estimator.get_params()
    small = {key: value for key, value in _QUICK.items() if key in settings}
    if "batch_size" in settings:
        small["max_epochs"] = 1
    small |= {key: (16,) for key in settings if key.endswith("hidden_layers")}
    return estimator.set_params(**small | parameters)


ESTIMATORS = {name: partial(quick, name) for name in NAMES}
ESTIMATORS["MVCDNE-encoder"] = partial(quick, "MVCDNE", variant="encoder")


def with_classifier(embedding):
    return Pipeline([("emb", embedding), ("clf", LogisticRegression())])


def accuracy(vectors, y):
    return cross_val_score(LogisticRegression(), vectors, y, cv=3).mean()


def assert_ordinary(vectors, n_rows, width=16):
    assert vectors.shape == (n_rows, width)
    assert vectors.dtype == np.float32
    lengths = np.linalg.norm(vectors, axis=1)
    assert ((lengths > 2) & (lengths < 7)).all()


def assert_same_state(first, second):
    np.testing.assert_array_equal(first.embedding_, second.embedding_)
    assert repr(first.steps_) == repr(second.steps_)
    np.testing.assert_equal(learned(first), learned(second))


def learned(estimator):
    """Return every fitted array, by step and name. The history holds timings, and is left out."""
    return {
        (name, field): array
        for name, step in estimator.steps_.items()
        for field, array in step.arrays.items()
        if field != "history_"
    }


def trained_model(estimator, graph, y=None):
    """Fit, and return the torch model that computed the losses."""
    from skorch.callbacks import Callback

    models = []

    class Keep(Callback):
        def on_train_end(self, net, **kwargs):
            models.append(net.module_)

    estimator.set_params(callbacks=[Keep()]).fit(graph, y)
    return models[0]


def new_fitting(seed=0):
    return Fitting(np.random.default_rng(seed), torch.device("cpu"))


def fitted_step(step, *tables):
    step.fit(new_fitting(), *tables)
    return step


def scaled(attributes):
    """Return attributes as the `Scale` step hands them on."""
    graph = skembed.Graph(attributes=attributes)
    source = Source(context_of(graph), torch.device("cpu"))
    return fitted_step(Scale(), source, graph.adjacency).apply(source)


def yardstick():
    """Return the fixed protocols that come with the real graphs, or skip the test."""
    if not (SHARED / "yardstick.py").exists():
        pytest.skip("the real graphs are absent")
    if str(SHARED) not in sys.path:
        sys.path.append(str(SHARED))
    return importlib.import_module("yardstick")


def real_graph(name):
    data = yardstick().load(name)
    if len(data.layers) > 1:
        return skembed.Graph(attributes=data.attributes, layers=data.layers), data
    return skembed.Graph(data.adjacency, data.attributes, node_types=data.node_types), data


def raw_file(name):
    yardstick()
    return SHARED / "data" / "raw" / name
