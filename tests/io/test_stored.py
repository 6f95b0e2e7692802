"""What earlier releases saved and pickled, as written by `freeze.py`."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skembed import load, save
from tests.io import freeze

SAMPLES = sorted(Path(__file__).parent.glob("format*/kinds/*-*"))
GRAPHS = freeze.graphs()[1]


def opened(path):
    return load(path) if path.suffix == ".skembed" else pickle.loads(path.read_bytes())


def output(model, graph):
    if hasattr(model, "predict_proba"):
        return model.predict_proba(graph)
    return model.transform(freeze.new_pairs(graph) if hasattr(model, "operator") else graph)


def expected(path):
    with np.load(path.with_name("expected.npz")) as outputs:
        return outputs[path.stem]


def label(path):
    return f"{path.parts[-3]}-{path.name}"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("path", SAMPLES, ids=label)
def test_a_stored_model_gives_its_output_for_the_stored_graph_and_a_rebuilt_one(path):
    model, kind = opened(path), path.stem.split("-")[0]
    for graph in opened(path.with_stem(kind)), GRAPHS[kind][1]:
        assert_allclose(output(model, graph), expected(path), rtol=1e-6, atol=1e-3)


@pytest.mark.parametrize("path", [p for p in SAMPLES if p.suffix == ".skembed"], ids=label)
def test_a_stored_model_can_be_saved_again(path, tmp_path):
    save(load(path), tmp_path / "again")
    graph = load(path.with_stem(path.stem.split("-")[0]))
    assert_allclose(output(load(tmp_path / "again"), graph), expected(path), atol=1e-3)


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*/*/unfitted.*")), ids=label)
def test_a_stored_estimator_keeps_its_parameters_and_fits(path):
    estimator = opened(path)
    assert estimator.smoothing == 3
    assert estimator.fit_transform(GRAPHS["ordinary"][0]).shape == (freeze.N_OLD, 6)
