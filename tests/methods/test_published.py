"""`as_published` is an ordinary estimator, and its steps are the papers', from raw inputs."""

import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from skorch.callbacks import Callback
from torch.nn.functional import leaky_relu, logsigmoid

import skembed
from skembed import DANE, MVCDNE, SANRL, Graph, load, save
from skembed.datasets import make_graph
from skembed.methods._sanrl import SANRLModel
from tests.helpers import accuracy, quick
from tests.methods.formulas import TINY, A, N, X

pytestmark = pytest.mark.slow

PAPERS = ["DANE", "SANRL", "MVCDNE", "DMGI", "Asp2Vec"]
AUTOENCODERS = PAPERS[:3]
ADJACENCY, ATTRIBUTES = torch.tensor(A), torch.tensor(X)
RATE = 0.01


def small(name, **parameters):
    estimator = getattr(skembed, name).as_published(n_components=16, max_epochs=2)
    names = estimator.get_params()
    settings = {key: (12,) for key in names if key.endswith("hidden_layers") and names[key]}
    settings |= {"pretrain_epochs": 1} if "pretrain_epochs" in names else {}
    return estimator.set_params(**settings | parameters)


class FirstStep(Callback):
    """Keep the weights around the first batch, and its nodes."""

    def __init__(self):
        self.seen = []

    def on_batch_begin(self, net, batch, **kwargs):
        self.seen += [self.weights(net), batch[0]]

    def on_batch_end(self, net, **kwargs):
        self.seen.append(self.weights(net))

    def weights(self, net):
        return {name: value.double() for name, value in net.module_.state_dict().items()}


def first_step(estimator):
    """Return the weights before and after the first batch, and its nodes."""
    step = FirstStep()
    estimator.set_params(scaling="none")
    estimator.set_params(batch_size=5, learning_rate=RATE, callbacks=[step]).fit(TINY)
    before, nodes, after = step.seen[:3]
    return {name: value.requires_grad_() for name, value in before.items()}, after, nodes


def network(weights, name, rows, activation):
    for depth in range(sum(key.startswith(name) for key in weights) // 2):
        layer = f"{name}.layers.{depth}"
        rows = activation(rows @ weights[f"{layer}.weight"] + weights[f"{layer}.bias"])
    return rows


def assert_adam_gives(after, weights, *losses):
    """Take a step on each loss. A large epsilon makes a step depend on its gradient's size."""
    optimizer = torch.optim.Adam(weights.values(), RATE, eps=1)
    for loss in losses:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
    for name, value in weights.items():
        assert_allclose(after[name], value.detach(), atol=RATE / 1000, err_msg=name)


def test_a_step_of_dane_by_the_papers_formulas():
    terms = "high_order", "attribute", "first_order", "agreement"
    paper = {"proximity": "powers", "final_activation": True, "pairs": "graph", "contrast": False}
    paper |= {f"{term}_weight": 1.0 for term in terms}
    weights, after, nodes = first_step(small("DANE", epsilon=1.0, **paper))
    T = ADJACENCY / ADJACENCY.sum(dim=1, keepdim=True)
    M = sum(torch.matrix_power(T, k) for k in range(1, 11))

    def through(name, rows):
        return network(weights, name, rows, lambda x: leaky_relu(x, 0.2))

    def loss():
        u, v = through("coders.0.encode", M), through("coders.1.encode", ATTRIBUTES)
        total, Q = 0, u @ v.T
        for i in nodes:
            total += (through("coders.0.decode", u[i]) - M[i]).square().sum()
            total += (through("coders.1.decode", v[i]) - ATTRIBUTES[i]).square().sum()
            for j in np.flatnonzero(A[i]):
                total -= logsigmoid(u[i] @ u[j]) + logsigmoid(v[i] @ v[j])
            most_negative = min(Q[i, j] for j in range(N) if j != i and not A[i, j])
            total -= logsigmoid(Q[i, i]) + logsigmoid(-most_negative)
        return total / len(nodes)

    assert_adam_gives(after, weights, loss)


def test_a_step_of_sanrl(monkeypatch):
    drawn, draw = [], SANRLModel.draw
    monkeypatch.setattr(SANRLModel, "draw", lambda *a: drawn.append(draw(*a)) or drawn[-1])
    estimator = small("SANRL", epsilon=1.0, n_walks=2)
    weights, after, nodes = first_step(estimator)
    contexts, negatives = drawn[0]
    assert negatives.shape == (5, 20, 5)
    walks = np.column_stack([np.repeat(nodes, 2), contexts.reshape(-1, 10)])
    assert A[walks[:, :-1], walks[:, 1:]].all()
    closed = ADJACENCY + torch.eye(N)
    M = (closed @ ATTRIBUTES / closed.sum(dim=1, keepdim=True))[nodes]
    c = weights.pop("contexts.vectors")

    def rebuilding():
        y = network(weights, "coder.encode", M, torch.tanh)
        errors = (network(weights, "coder.decode", y, torch.tanh) - M).square().sum() / len(M)
        squares = sum(value.square().sum() for value in weights.values() if value.dim() == 2)
        return errors + estimator.weight_decay / 2 * squares

    def skip_gram():
        y = network(weights, "coder.encode", M, torch.tanh)
        pairs = [
            logsigmoid(y[i] @ c[j]) + logsigmoid(-c[negatives[i, place]] @ y[i]).sum()
            for (i, place), j in np.ndenumerate(contexts)
        ]
        return -torch.stack(pairs).mean()

    assert_adam_gives(after, weights, rebuilding, skip_gram)
    assert_allclose(after["contexts.vectors"], (c - 0.1 * len(nodes) * c.grad).detach(), atol=1e-5)


def test_a_step_of_mvcdne():
    weights, after, nodes = first_step(small("MVCDNE", epsilon=1.0, structure_hidden_layers=(6,)))
    t, p = ADJACENCY[nodes], ATTRIBUTES[nodes]

    def R(decoder, code, x, beta):
        rebuilt = network(weights, f"decoders.{decoder}", code, torch.sigmoid)
        return ((rebuilt - x) * torch.where(x > 0, beta, 1)).square().sum() / len(x)

    def loss():
        y_t = network(weights, "encoders.own.0", t, torch.sigmoid)
        y_p = network(weights, "encoders.own.1", p, torch.sigmoid)
        links = R("structure_self", y_t, t, 7) + R("structure_cross", y_p, t, 7)
        return 0.5 * (links + R("attribute_self", y_p, p, 5) + R("attribute_cross", y_t, p, 5))

    assert_adam_gives(after, weights, loss)


def test_the_vectors_are_the_codes_as_they_are():
    fitted = small("MVCDNE", scaling="none").fit(TINY)
    (links,), (values,) = (
        fitted.steps_["codes"].arrays[f"{view}_encoder_"] for view in ("structure", "attribute")
    )
    scores = np.hstack([A @ links[:-1] + links[-1], X @ values[:-1] + values[-1]])
    assert_allclose(fitted.embedding_, 1 / (1 + np.exp(-scores)), atol=1e-6)


@pytest.mark.parametrize("name", PAPERS)
def test_it_clones_saves_and_serves_new_nodes(name, planted, tmp_path):
    graph = planted[0]
    fitted = small(name).fit(graph)
    assert_array_equal(
        clone(fitted).set_params(cache=False).fit_transform(graph), fitted.embedding_
    )
    grown = graph.add_nodes(graph.attributes[:1]).add_edges([(len(graph), 0), (len(graph), 5)])
    vectors = fitted.transform(grown)
    assert_allclose(vectors[:-1], fitted.embedding_, atol=1e-4)
    assert np.abs(vectors[-1]).max() > 0
    save(fitted, tmp_path / "model")
    for stored in load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted)):
        assert_array_equal(stored.transform(grown), vectors)
    assert fitted.set_params(warm_start=True).fit(grown).embedding_.shape == vectors.shape


def differences(name):
    ours, theirs = quick(name).get_params(), small(name).get_params()
    return [(name, key, ours[key], theirs[key]) for key in ours if ours[key] != theirs[key]]


@pytest.mark.parametrize(
    ("name", "key", "ours", "theirs"), [case for name in AUTOENCODERS for case in differences(name)]
)
def test_each_parameter_can_be_changed_alone(name, key, ours, theirs):
    graph = make_graph(40)[0]
    for estimator in quick(name, **{key: theirs}), small(name, **{key: ours}):
        vectors = estimator.fit_transform(graph)
        assert vectors.shape == (40, 16)
        assert np.linalg.matrix_rank(vectors) > 4


@pytest.mark.parametrize("name", AUTOENCODERS)
@pytest.mark.parametrize("attributes", [None, np.where(np.eye(*X.shape, k=2), np.nan, X)])
def test_whole_rows_without_attributes_or_with_gaps(name, attributes):
    assert np.isfinite(small(name).fit_transform(Graph(A, attributes))).all()


@pytest.mark.parametrize("method", [DANE, MVCDNE])
def test_pretraining_alone_learns_the_classes(method):
    graph, y = make_graph(300, n_attributes=200, homophily=0.8)
    untrained, pretrained = (
        small(method.__name__, max_epochs=0, batch_size=16, pretrain_epochs=n).fit_transform(graph)
        for n in (0, 30)
    )
    assert accuracy(pretrained, y) > accuracy(untrained, y) + 0.1


def test_whole_rows_can_start_from_their_leading_directions(planted):
    start = {"n_components": 2, "max_epochs": 0, "hidden_layers": ()}
    linear, random = (
        accuracy(SANRL.as_published(init=init, **start).fit_transform(planted[0]), planted[1])
        for init in ("linear", "random")
    )
    assert linear > random + 0.1
