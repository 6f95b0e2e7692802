import signal

import numpy as np
import pytest
import scipy.sparse as sp

from skembed import Graph, Node2Vec
from skembed._numeric.skipgram_training import SkipGramTrainer
from skembed.datasets import make_graph
from tests.helpers import accuracy, assert_same_state, quick


@pytest.mark.slow
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"p": 0.25, "q": 4},
        {"n_jobs": 2},
        {"walks_per_epoch": 200},
        {"window": 40},
        {"init": "random", "standardize": False},
        {"sample_windows": False, "share_negatives": False, "window": 3},
    ],
)
def test_training_finds_the_communities(parameters):
    graph, y = make_graph(600, homophily=0.8)
    assert (
        accuracy(Node2Vec(n_components=16, smoothing=0, **parameters).fit_transform(graph), y) > 0.9
    )


@pytest.mark.parametrize("name", ["Node2Vec", "Asp2Vec"])
def test_few_walks_for_each_node_suffice(name):
    graph, y = make_graph(5000, n_classes=10, mean_degree=20)
    assert accuracy(quick(name, walks_per_epoch=250).fit_transform(graph), y) > 0.95


def test_directed_walks_differ_on_a_directed_graph(planted):
    graph = Graph(sp.triu(planted[0].adjacency))
    assert not np.allclose(
        *(quick("Node2Vec", directed=d).fit_transform(graph) for d in (True, False))
    )


def test_the_last_column_is_popularity(planted):
    column = quick("Node2Vec", popularity=1).fit_transform(planted[0])[:, -1]
    assert np.corrcoef(column, np.log1p(planted[0].adjacency.sum(axis=1)))[0, 1] > 0.999


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_fit_and_keeps_the_earlier_one(planted, monkeypatch, n_jobs):
    fitted, expected = (quick("Node2Vec", warm_start=True).fit(planted[0]) for _ in range(2))
    block, calls = SkipGramTrainer._block, []

    def interrupted(*args):
        calls.append(1)
        if len(calls) == 3:
            signal.raise_signal(signal.SIGINT)
        return block(*args)

    monkeypatch.setattr(SkipGramTrainer, "_block", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fitted.set_params(max_epochs=10_000, n_jobs=n_jobs).fit(planted[0])
    assert len(calls) < 100
    assert_same_state(fitted, expected)


@pytest.mark.parametrize("name", ["Node2Vec", "Asp2Vec"])
def test_divergence_raises(name, planted):
    with pytest.raises(FloatingPointError, match="Lower learning_rate"):
        quick(name, learning_rate=1e6).fit(planted[0])
