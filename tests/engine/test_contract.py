"""Every estimator inside scikit-learn's tools."""

import copy
import inspect
import pickle
import re
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    cross_val_predict,
    cross_val_score,
    train_test_split,
)
from sklearn.pipeline import FeatureUnion

import skembed
from skembed import Graph
from skembed._engine.steps.edges import Source
from skembed.graph import context_of
from skembed.preprocessing import NodeAttributes
from tests.helpers import ESTIMATORS, NAMES, assert_ordinary, assert_same_state, with_classifier


def test_a_view_is_fitted_as_the_whole_graph_and_labels_are_ignored(make, planted):
    graph, y = planted
    whole = make(cache=False).fit_transform(graph)
    rows = [7, 3, 3, 100]
    assert_ordinary(whole, 120)
    assert_array_equal(make(cache=False).fit_transform(graph[rows], y[rows]), whole[rows])


def test_transform_returns_a_copy_without_training(make, planted, trainings):
    fitted = make(cache=False).fit(planted[0])
    fitted.transform(planted[0])[:] = 0
    assert_ordinary(fitted.transform(planted[0]), 120)
    assert fitted.transform(planted[0][:0]).shape == (0, 16)
    assert len(trainings) == 1


def test_splitters(make, planted, trainings):
    graph, y = planted
    train, test, y_train, y_test = train_test_split(graph, y, random_state=0)
    assert with_classifier(make()).fit(train, y_train).score(test, y_test) > 0.85
    assert np.mean(cross_val_predict(with_classifier(make()), graph, y) == y) > 0.85
    assert len(trainings) == 1


@pytest.mark.slow
def test_searches_train_each_setting_once(make, planted, trainings):
    grid = {"emb__n_components": [8, 16], "clf__C": [0.1, 1, 10]}
    assert GridSearchCV(with_classifier(make()), grid, cv=2).fit(*planted).best_score_ > 0.85
    halving = HalvingGridSearchCV(
        with_classifier(make()), grid, cv=2, min_resources=40, random_state=0
    )
    assert halving.fit(*planted).best_score_ > 0.85
    assert len(trainings) == 2


def test_union_stacking_and_calibration(make, planted):
    graph, y = planted
    union = FeatureUnion([("emb", make()), ("own", NodeAttributes())]).set_output(
        transform="pandas"
    )
    assert union.fit_transform(graph[[5, 2]]).shape == (2, 16 + 12)
    members = [("emb", with_classifier(make())), ("own", with_classifier(NodeAttributes()))]
    for model in StackingClassifier(members, cv=2), CalibratedClassifierCV(members[0][1], cv=2):
        assert model.fit(graph[:90], y[:90]).score(graph[90:], y[90:]) > 0.85


def test_clone_and_pickle(make, planted):
    graph = planted[0]
    fitted = make().fit(graph)
    with pytest.raises(NotFittedError):
        clone(fitted).transform(graph)
    data = pickle.dumps(fitted)
    assert b"torch" not in data
    grown = graph.add_nodes(np.ones((1, 12))).add_edges([(120, 0)])
    assert_array_equal(pickle.loads(data).transform(grown), fitted.transform(grown))


@pytest.mark.slow
def test_same_bits_in_a_new_process_whether_refitted_or_loaded(planted, tmp_path):
    graph = planted[0]
    grown = graph.add_nodes(np.ones((1, 12))).add_edges([(120, 0)])
    skembed.save(graph, tmp_path / "graph")
    skembed.save(grown, tmp_path / "grown")
    fitted = {name: make().fit(graph) for name, make in ESTIMATORS.items()}
    for name, estimator in fitted.items():
        skembed.save(estimator, tmp_path / name)
    script = f"""
import numpy, sklearn.base, skembed
for name in {list(fitted)}:
    loaded = skembed.load(name)
    refitted = sklearn.base.clone(loaded).fit_transform(skembed.load("graph"))
    numpy.savez(name, refitted=refitted, grown=loaded.transform(skembed.load("grown")))
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for name, estimator in fitted.items():
        with np.load(tmp_path / f"{name}.npz") as other:
            assert_array_equal(other["refitted"], estimator.embedding_)
            assert_array_equal(
                other["grown"], estimator.transform(pickle.loads(pickle.dumps(grown)))
            )
            assert_allclose(other["grown"], estimator.transform(grown), atol=1e-5)


def test_every_step_is_pure_and_can_be_inspected(make, planted):
    fitted = make().fit(planted[0])
    before, outputs = copy.deepcopy(fitted), {}
    outputs["graph"] = Source(context_of(planted[0]), torch.device("cpu"))
    for name, step in fitted.steps_.items():
        assert all(field in repr(step) for field in (step.kind, *step.settings, *step.arrays))
        tables = [outputs[source] for source in step.inputs]
        copies = {i: t.clone() for i, t in enumerate(tables) if isinstance(t, torch.Tensor)}
        with torch.no_grad():
            outputs[name] = step.apply(*tables) if tables else None
        assert all(tables[i].equal(table) for i, table in copies.items())
    np.testing.assert_allclose(outputs[name], fitted.embedding_, atol=1e-5)
    assert_same_state(fitted, before)


@pytest.mark.slow
def test_seeds(make, planted):
    def embed(seed):
        return make(random_state=seed, cache=False, rank=8).fit_transform(planted[0])

    if "rank" not in make().get_params():
        embed = lambda seed: make(random_state=seed).fit_transform(planted[0])  # noqa: E731
    assert not np.array_equal(embed(0), embed(1))
    assert not np.array_equal(embed(None), embed(None))
    assert_array_equal(embed(np.random.RandomState(3)), embed(np.random.RandomState(3)))


@pytest.mark.parametrize("seed", [0, None])
def test_fit_leaves_global_state_alone(make, planted, seed):
    def snapshot():
        numpy_state = pickle.dumps(np.random.get_state())  # noqa: NPY002
        torch_state = (
            torch.get_rng_state().tolist(),
            torch.get_num_threads(),
            torch.is_grad_enabled(),
        )
        return numpy_state, torch_state, pickle.dumps(planted[0])

    before = snapshot()
    make(random_state=seed).fit(planted[0])
    assert snapshot() == before


def test_pandas_output_is_indexed_by_node_id(make, planted):
    graph = Graph(
        planted[0].adjacency, planted[0].attributes, node_ids=[f"n{i}" for i in range(120)]
    )
    estimator = make().set_output(transform="pandas")
    for frame in estimator.fit_transform(graph[[9, 4]]), estimator.transform(graph[[9, 4]]):
        assert frame.index.tolist() == ["n9", "n4"]
        assert frame.columns[3] == f"{type(estimator).__name__.lower()}3"
    assert estimator.n_features_in_ == 12
    assert len(estimator.loss_curve_) == estimator.n_iter_


def test_matrices_and_networkx_work_directly_but_not_in_cross_validation(make, planted):
    graph, y = planted
    expected = make().fit_transform(Graph(graph.adjacency))
    for X in graph.adjacency, nx.from_scipy_sparse_array(graph.adjacency):
        assert_array_equal(make().fit_transform(X), expected)
        with pytest.raises((TypeError, ValueError), match="wrap them first"):
            cross_val_score(with_classifier(make()), X, y, error_score="raise")


def test_a_classifier_refuses_a_bare_graph(planted):
    with pytest.raises(TypeError, match="would drop the edges"):
        LogisticRegression().fit(*planted)


def test_every_parameter_is_checked_and_a_failed_fit_loses_nothing(make, planted):
    fitted = make().fit(planted[0])
    before = pickle.loads(pickle.dumps(fitted))
    for name, value in fitted.get_params().items():
        with pytest.raises(ValueError, match=name):
            fitted.set_params(**{name: object()}).fit(planted[0][:10].subgraph())
        fitted.set_params(**{name: value})
    assert_same_state(fitted, before)


def test_a_huge_request_is_refused_at_once(make, planted, monkeypatch):
    with pytest.raises(ValueError, match="n_components"):
        make(n_components=10**9).fit(planted[0])
    monkeypatch.setattr("skembed._utils.limits.total_memory", lambda: 2**20)
    with pytest.raises(ValueError, match=r"GiB.*Lower (\w+ or )?(n_components|batch_size)"):
        make(n_components=8000).fit(planted[0])


@pytest.mark.parametrize("name", NAMES)
def test_the_docstring_gives_every_parameter_and_its_default(name):
    estimator = getattr(skembed, name)()
    lines = [line.strip() for line in estimator.__doc__.splitlines() if ", default=" in line]
    documented = {line.split()[0]: eval(line.split(", default=")[1]) for line in lines}
    assert documented == estimator.get_params()


@pytest.mark.parametrize("name", NAMES)
def test_the_signature_is_flat_and_starts_with_the_main_parameters(name):
    method = getattr(skembed, name)
    names = list(inspect.signature(method).parameters)
    assert sorted(names) == sorted(method().get_params())
    main = re.findall(r"^(\w+) : .*default=", method.__doc__.split("Other Parameters")[0], re.M)
    assert main[0] == "n_components"
    assert names[: len(main)] == main
    assert len(main) <= 8


@pytest.mark.slow
def test_import_is_light():
    script = (
        "import sys, skembed.datasets, skembed.io, skembed.preprocessing, skembed.evaluation;"
        "skembed.Graph; assert not {'torch', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_verbose_names_every_step(make, planted, capsys):
    fitted = make(verbose=True, cache=False).fit(planted[0])
    shown = capsys.readouterr().err
    assert all(f"fitting {name}" in shown for name in fitted.steps_)
