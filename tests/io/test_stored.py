"""What earlier releases saved and pickled, as written by `freeze.py`."""

import functools
import operator
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skembed import load, save
from skembed._engine.estimator import BaseEmbedding
from skembed.graph import context_of
from skembed.preprocessing import NeighborFeatures
from tests.helpers import NAMES
from tests.io import freeze
from tests.io.freeze import output

SAMPLES = sorted(Path(__file__).parent.glob("format*/kinds/*-*"))
# The slow checks take each kind once for each format.
DISTINCT = list({(p.parts[-3].partition("-")[0], p.name): p for p in SAMPLES[::-1]}.values())
LABELS, GRAPHS = freeze.graphs()


def opened(path):
    if path.suffix == ".skembed":
        return load(path)
    if pd.__version__ < "3":
        pytest.skip("pandas cannot unpickle what a later pandas wrote")
    return pickle.loads(path.read_bytes())


def expected(path):
    with np.load(path.with_name("expected.npz")) as outputs:
        return outputs[path.stem]


def label(path):
    return f"{path.parts[-3]}-{path.name}"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("path", SAMPLES, ids=label)
def test_a_stored_model_gives_its_output_for_the_stored_graph_and_a_rebuilt_one(path):
    model, kind = opened(path), path.stem.split("-")[0]
    for graph in opened(path.with_stem(kind)), GRAPHS[kind][1]:
        assert_allclose(output(model, graph), expected(path), rtol=1e-6, atol=1e-3)


STORED_GRAPHS = [p for p in Path(__file__).parent.glob("format[3-9]*/kinds/*") if p.stem in GRAPHS]


@pytest.mark.parametrize("path", sorted(STORED_GRAPHS), ids=label)
def test_a_graph_keeps_its_fingerprint(path):
    stored, rebuilt = context_of(opened(path)), context_of(GRAPHS[path.stem][1])
    assert stored.derive().schema.fingerprint == stored.schema.fingerprint
    if label(path).startswith("format3-tables-appended"):
        # Growth now sorts its categories and centres its dates as building does.
        assert sorted(rebuilt.schema.columns.names) == sorted(stored.schema.columns.names)
    else:
        assert rebuilt.schema.fingerprint == stored.schema.fingerprint


@pytest.mark.slow
@pytest.mark.parametrize("path", [p for p in SAMPLES if p.suffix == ".skembed"], ids=label)
def test_a_stored_model_can_be_saved_again(path, tmp_path):
    save(load(path), tmp_path / "again")
    graph = load(path.with_stem(path.stem.split("-")[0]))
    assert_allclose(output(load(tmp_path / "again"), graph), expected(path), atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*/*/unfitted.*")), ids=label)
def test_a_stored_estimator_keeps_its_parameters_and_fits(path):
    estimator = opened(path)
    assert estimator.smoothing == 3
    assert estimator.fit_transform(GRAPHS["ordinary"][0]).shape == (freeze.N_OLD, 6)


@pytest.mark.slow
@pytest.mark.parametrize("path", [p for p in DISTINCT if p.suffix == ".skembed"], ids=label)
def test_a_stored_embedding_trains_on_in_its_space(path):
    model, graph = load(path), load(path.with_stem(path.stem.split("-")[0]))
    if "warm_start" in model.get_params():
        before = model.embedding_
        short = {"max_epochs": 1} if "max_epochs" in model.get_params() else {}
        model.set_params(warm_start=True, **short).fit(graph, LABELS)
        assert np.corrcoef(before.ravel(), model.embedding_[: len(before)].ravel())[0, 1] > 0.8


@pytest.mark.parametrize("suffix", [".skembed", ".pickle"])
def test_a_stored_model_keeps_its_names_and_a_stored_graph_learns_its_types_columns(suffix):
    folder = Path(__file__).parent / "format3-tables/kinds"
    names = opened(folder / f"shop-SANRL{suffix}").get_feature_names_out()
    assert names.tolist() == [f"sanrl{i}" for i in range(48)]
    table = (
        NeighborFeatures()
        .set_output(transform="pandas")
        .fit_transform(opened(folder / f"shop{suffix}"))
    )
    assert not table["age"][:8].any()
    assert "edge_due_view_out_mean" in table


def places(value, path=()):
    """Yield the path to every array in a nest of dicts and lists."""
    if isinstance(value, np.ndarray):
        yield path
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*path, key))


def state_of(path, monkeypatch):
    """Return an estimator's class, and its state just as it was pickled."""
    with monkeypatch.context() as patch:
        patch.setattr(BaseEmbedding, "__setstate__", lambda self, state: vars(self).update(state))
        raw = opened(path)
    return type(raw), vars(raw)


EMBEDDINGS = [p for p in DISTINCT if p.suffix == ".pickle" and p.stem.split("-")[1] in NAMES]


@pytest.mark.slow
@pytest.mark.parametrize("path", EMBEDDINGS, ids=label)
def test_a_missing_or_left_over_array_is_an_error(path, monkeypatch):
    cls, old = state_of(path, monkeypatch)
    for state in old, opened(path).__getstate__():
        for *parents, key in list(places(state)):
            holder = functools.reduce(operator.getitem, parents, state)
            array = holder.pop(key)
            with pytest.raises(ValueError, match="missing"):
                cls().__setstate__(state)
            holder.insert(key, array) if isinstance(holder, list) else holder.update({key: array})
        holder = state.get("state_") or state["steps_"]["steps"]["links"]["arrays"]
        holder["stray_"] = np.ones(1)
        with pytest.raises(ValueError, match=r"stray_.*left over"):
            cls().__setstate__(state)


def test_a_missing_or_unknown_step_is_an_error():
    fitted = freeze.small("DANE").fit(GRAPHS["ordinary"][0])
    for name in "sketch", list(fitted.steps_)[-1]:
        state = fitted.__getstate__()
        del state["steps_"]["steps"][name]
        with pytest.raises(ValueError, match=f"{name}.*missing"):
            type(fitted)().__setstate__(state)
    state = fitted.__getstate__()
    state["steps_"]["steps"]["sketch"]["version"] = 99
    with pytest.raises(ValueError, match="Sketch version 99"):
        type(fitted)().__setstate__(state)
