import numpy as np
import pytest
import scipy.sparse as sp
import torch
from numpy.testing import assert_allclose
from scipy.stats import entropy
from sklearn.model_selection import cross_val_score

from skembed import DMGI, Graph
from skembed.datasets import make_graph
from skembed.graph import links
from skembed.methods._dmgi._model import measure_agreement
from tests.helpers import (
    accuracy,
    assert_same_state,
    quick,
    trained_model,
    with_classifier,
)
from tests.methods.formulas import NODES, TINY, A, N, X, array, sig, unit, values

LAYERS = Graph(None, X, {"a": A, "b": np.eye(N, k=3)})


@pytest.fixture(scope="module")
def multiplex():
    return make_graph(600, homophily={"good": 0.8, "random": 0.0, "fair": 0.5})


def softmax(scores, axis):
    return np.exp(scores) / np.exp(scores).sum(axis=axis, keepdims=True)


def test_the_convolution_is_the_papers_up_to_scale():
    rows = torch.tensor(X).float()
    codes = quick("DMGI", self_weight=3, order=1).fit(TINY).steps_["codes"]
    result = array(codes.convolutions(rows, [links(TINY.adjacency)]).true(0))
    closed = A + 3 * np.eye(N)
    S = closed / np.sqrt(np.outer(closed.sum(axis=1), closed.sum(axis=1)))
    assert_allclose(unit(result.reshape(1, -1)), unit((S @ X).reshape(1, -1)), atol=1e-6)


@pytest.mark.parametrize("aggregation", ["mean", "attention"])
@pytest.mark.parametrize("readout", ["mean", "max"])
def test_losses_match_the_dense_formulas(aggregation, readout):
    y = NODES % 3
    estimator = quick("DMGI", aggregation=aggregation, readout=readout, semi_supervised=True)
    model = trained_model(estimator, LAYERS[2:], y[2:])
    encoders, B = model.encoders, array(model.discriminator.matrix) / 4
    W, q = array(encoders.weights), array(encoders.queries)
    H_r, fake_r = (
        np.maximum(encoders.gain * array(rows) @ W + array(encoders.biases), 0)
        for rows in model.examples.propagated()
    )
    infomax = 0
    for h, fake in zip(H_r, fake_r, strict=True):
        Bs = B @ sig(getattr(h, readout)(axis=0)) / 4
        bias = -np.mean([h @ Bs, fake @ Bs])
        infomax -= np.mean(np.log(sig(h @ Bs + bias)) + np.log(1 - sig(fake @ Bs + bias)))
    shares, expected = 1 / 2, {}
    if aggregation == "attention":
        cues, agreement = map(array, model.agreement)
        shares = softmax(np.concatenate([H_r / 4, cues], axis=2) @ q, 0)
        matched = np.sum(shares * agreement, axis=0) / np.linalg.norm(shares, axis=0)
        expected["agreement"] = 1 - matched.mean() / np.linalg.norm(agreement, axis=0).mean()
    H, fake = (np.sum(shares * h, axis=0) for h in (H_r, fake_r))
    difference = H - fake.mean(axis=0)
    Z = 3 * difference / np.sqrt(np.mean(difference**2))
    probabilities = softmax(difference @ array(model.classifier), 1)
    expected |= {
        "infomax": infomax,
        "consensus": np.mean((Z - H) ** 2 - Z**2),
        "corruption": -np.mean((Z - fake) ** 2 - Z**2),
        "penalty": np.sum(W**2) + np.sum(B**2),
        "supervised": -np.log(probabilities[NODES, y][2:]).mean(),
        "confidence": entropy(probabilities, axis=1).mean()
        + entropy(probabilities.mean(axis=0), np.bincount(y[2:])),
    }
    assert values(model(NODES)) == pytest.approx(expected, rel=1e-3)


def test_attention_ranks_the_layers(multiplex):
    graph, y = multiplex
    fitted = DMGI(n_components=32, aggregation="attention").fit(graph)
    assert fitted.layer_weights_.sort_values().index.tolist() == ["random", "fair", "good"]
    assert_allclose(fitted.attention_.sum(axis=1), np.ones(600), rtol=1e-5)
    assert fitted.attention_["good"].std() > 0
    scores = {name: accuracy(codes, y) for name, codes in fitted.transform_layers(graph).items()}
    assert scores["good"] > scores["random"] + 0.1


def test_the_evidence_matches_the_dense_formulas():
    cues, agreement = (
        array(t[0]) for t in measure_agreement(torch.tensor(X).float(), [TINY.adjacency])
    )
    cosines, walk = unit(X) @ unit(X).T - np.eye(N), A / A.sum(axis=1, keepdims=True)
    assert_allclose(cues[:, 1], 24 * np.diag(walk @ cosines @ walk.T), atol=1e-4)
    assert_allclose(agreement[:, 0], np.sum(unit(X) * unit(A @ unit(X)), axis=1), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("sketch", [True, False])
def test_attention_starts_flat_and_learns_to_drop_a_random_layer(multiplex, sketch):
    estimator = DMGI(n_components=32, aggregation="attention", sketch=sketch)
    trained = estimator.fit(multiplex[0]).layer_weights_
    assert trained["random"] < trained["fair"] / 2
    assert_allclose(estimator.set_params(max_epochs=0).fit(multiplex[0]).attention_, 1 / 3)


@pytest.mark.slow
def test_attention_does_not_collapse_in_a_long_run(multiplex):
    graph, y = multiplex
    short, long = (
        DMGI(n_components=32, aggregation="attention", max_epochs=epochs, tol=None).fit(graph)
        for epochs in (4, 60)
    )
    assert_allclose(long.layer_weights_, short.layer_weights_, atol=0.1)
    assert long.attention_["fair"].median() > 0.25
    assert accuracy(long.embedding_, y) > accuracy(short.embedding_, y) - 0.01


def test_attention_follows_the_layer_that_informs_each_node():
    homophily = {"first": 0.9, "second": 0.9, "random": 0.0}
    graph = make_graph(800, homophily=homophily, mean_degree=24)[0]
    is_even = np.arange(800) % 2 == 0

    def among(nodes, layer):
        return sp.diags_array(1.0 * nodes) @ graph.layers[layer] @ sp.diags_array(1.0 * nodes)

    layers = {
        "a": among(is_even, "first") + among(~is_even, "random"),
        "b": among(~is_even, "second") + among(is_even, "random"),
    }
    fitted = DMGI(n_components=32, aggregation="attention")
    on_a = fitted.fit(Graph(None, graph.attributes, layers)).attention_["a"]
    assert on_a[is_even].mean() > 0.65
    assert on_a[~is_even].mean() < 0.35
    assert np.mean((on_a > 0.5) == is_even) > 0.8


@pytest.mark.slow
def test_random_layers_hardly_count_in_the_smoothing():
    graph, y = make_graph(1500, homophily={"good": 0.7, "a": 0.0, "b": 0.0, "c": 0.0})
    noisy, clean = (
        accuracy(DMGI().fit_transform(g), y) for g in (graph, graph.select_layers(["good"]))
    )
    assert noisy > clean - 0.02


@pytest.mark.slow
def test_a_long_run_levels_off(multiplex):
    losses = DMGI(n_components=16, max_epochs=40, tol=None).fit(multiplex[0]).loss_curve_
    assert losses[0] - losses[10] > abs(losses[10] - losses[-1])


def test_training_on_a_sample_stays_close_to_the_exact_path(multiplex, monkeypatch):
    exact = DMGI(n_components=32, batch_size=600).fit_transform(multiplex[0])
    for module in "_codes", "_convolutions":
        monkeypatch.setattr(f"skembed.methods._dmgi.{module}.TRAINING_NODES", 300)
    sampled = DMGI(n_components=32, batch_size=100, cache=False).fit_transform(multiplex[0])
    assert np.corrcoef((exact @ exact.T).ravel(), (sampled @ sampled.T).ravel())[0, 1] > 0.9


@pytest.mark.slow
def test_labels_are_used_on_request_and_do_not_leak(multiplex):
    graph, y = multiplex
    shuffled = np.random.default_rng(0).permutation(y)
    estimator = quick("DMGI", semi_supervised=True, supervised_weight=10, max_epochs=3)
    assert cross_val_score(with_classifier(estimator), graph, shuffled).mean() < 0.25 + 0.05
    assert not np.allclose(
        estimator.fit_transform(graph, y), estimator.fit_transform(graph, shuffled)
    )


def test_labels_follow_the_view_in_an_inductive_fit(multiplex):
    graph, y = multiplex
    rows, names = np.arange(599, 300, -2), np.array(list("abcd"))
    assert_same_state(
        quick("DMGI", semi_supervised=True, inductive=True).fit(graph[rows], names[y[rows]]),
        quick("DMGI", semi_supervised=True).fit(graph[rows].subgraph(), y[rows]),
    )


@pytest.mark.parametrize(
    ("y", "message"),
    [(None, "requires y"), ([0, 1], "2 labels for 8"), ([0] * 7 + [None], "label of node 7")],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        DMGI(semi_supervised=True).fit(TINY, y)
