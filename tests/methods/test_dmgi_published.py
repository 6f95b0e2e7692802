import pickle

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from skorch.callbacks import Callback

from skembed import DMGI, Graph, load, save
from skembed.datasets import make_graph
from tests.helpers import accuracy, assert_same_state
from tests.methods.formulas import NODES, A, N, X

pytestmark = pytest.mark.slow

RING = np.eye(N, k=3) + np.eye(N, k=-3)


def published(**parameters):
    """Return the paper's model with a shorter run."""
    short = {"n_components": 16, "max_epochs": 100, "learning_rate": 0.005}
    return DMGI.as_published(**short | parameters)


@pytest.fixture(scope="module")
def multiplex():
    return make_graph(300, homophily={"a": 0.8, "b": 0.6}, attribute_signal=0.5)


@pytest.fixture(scope="module")
def fitted(multiplex):
    return published().fit(multiplex[0])


def last_step(estimator, graph, y):
    """Return the generator before the last batch, and the parameters before and after it."""
    seen = {}

    class Watch(Callback):
        def on_batch_begin(self, net, **kwargs):
            examples, parameters = net.module_.examples, dict(net.module_.named_parameters())
            seen["draws"] = pickle.dumps((examples.sampler.rng, examples.shuffle))
            seen["before"] = {name: p.detach().double() for name, p in parameters.items()}
            seen["after"] = parameters

    estimator.set_params(callbacks=[Watch()]).fit(graph, y)
    return *pickle.loads(seen["draws"]), seen["before"], seen["after"]


@pytest.mark.parametrize("aggregation", ["mean", "attention"])
def test_a_step_from_raw_inputs_matches_the_dense_formulas(aggregation):
    y, graph = NODES % 3, Graph(None, X > 0, {"a": A, "b": RING})
    estimator = DMGI.as_published(
        n_components=5, max_epochs=1, aggregation=aggregation, semi_supervised=True
    )
    rng, shuffle, before, after = last_step(estimator, graph[2:], y[2:])
    assert not before.pop("encoders.biases").any()
    W, q, B, b, C, Z, c = parameters = [
        before[name].requires_grad_()
        for name in (
            *("encoders.weights", "encoders.queries", "discriminator.matrix", "discriminator.bias"),
            *("classifier", "table", "intercepts"),
        )
    ]

    def dropped():
        rows = normalize(X > 0, "l1")
        rows[X > 0] *= 2 * (rng.random(np.count_nonzero(X), np.float32) >= 0.5)
        return torch.tensor(rows)

    rng.shuffle(shuffle)
    infomax, true, fake = 0, [], []
    for adjacency, weights in zip((A, RING), W, strict=True):
        closed = adjacency + 3 * np.eye(N)
        S = torch.tensor(closed / np.sqrt(np.outer(closed.sum(axis=1), closed.sum(axis=1))))
        true.append((S @ dropped() @ weights).relu())
        fake.append((S @ dropped()[shuffle] @ weights).relu())
        summary = true[-1].mean(dim=0).sigmoid()
        high, low = ((codes[-1] @ B @ summary + b).sigmoid() for codes in (true, fake))
        infomax -= torch.cat([high, 1 - low]).log().mean()

    def pooled(codes):
        if aggregation == "mean":
            return codes.mean(dim=0)
        return ((codes @ q[:, :5] + q[:, 5:]).softmax(dim=0) * codes).sum(dim=0)

    H, H_fake = pooled(torch.stack(true)), pooled(torch.stack(fake))
    supervised = -(Z @ C + c).log_softmax(dim=1)[NODES, y][2:].mean()
    loss = infomax + 0.001 * ((Z - H) ** 2 - (Z - H_fake) ** 2).sum() + 0.1 * supervised
    penalty = 0.0001 / 2 * sum((p**2).sum() for p in parameters)
    assert estimator.loss_curve_ == pytest.approx([(loss + penalty).item()], rel=1e-5)

    (loss + 0 * q.sum()).backward()
    gradients = {name: p.grad + 0.0001 * p.detach() for name, p in before.items()}
    torch.optim.Adam(parameters, lr=0.0005, weight_decay=0.0001).step()
    for name, expected in before.items():
        assert_allclose(after[name].grad, gradients[name], rtol=1e-3, atol=1e-7, err_msg=name)
        is_clear = gradients[name].abs() > 1e-6  # Adam's first step is the gradient's sign
        assert_allclose(after[name].detach()[is_clear], expected.detach()[is_clear], atol=1e-6)
    assert_allclose(estimator.embedding_, Z.detach(), atol=1e-5)


def test_the_table_learns_the_classes_and_nothing_follows_it(fitted, multiplex):
    graph, y = multiplex
    assert list(fitted.steps_) == ["links", "scaled", "whole_attributes", "layers", "codes"]
    assert accuracy(normalize(fitted.embedding_), y) > 0.9
    assert accuracy(normalize(published(max_epochs=0).fit_transform(graph)), y) < 0.4


def test_it_stops_on_the_training_loss(multiplex):
    losses = published(max_epochs=10_000, n_iter_no_change=5).fit(multiplex[0]).loss_curve_
    assert np.argmin(losses) == len(losses) - 6


def test_new_nodes_land_among_the_tables_rows_and_move_none(multiplex):
    graph, y = multiplex
    named = Graph(None, graph.attributes, graph.layers, node_ids=range(300))
    fitted = published().fit(named[:240].subgraph())
    old, new = fitted.embedding_, fitted.transform(named[240:])
    assert LogisticRegression().fit(normalize(old), y[:240]).score(normalize(new), y[240:]) > 0.9
    assert np.linalg.norm(new, axis=1).mean() == pytest.approx(
        np.linalg.norm(old, axis=1).mean(), rel=0.3
    )
    assert_allclose(fitted.transform(named[:240]), old, atol=1e-5)


def test_it_clones_saves_and_pickles(fitted, multiplex, tmp_path):
    graph = multiplex[0]
    assert_same_state(clone(fitted).set_params(cache=False).fit(graph), fitted)
    grown = graph.add_nodes(graph.attributes[:1]).add_edges([(300, 0)], layer="a")
    save(fitted, tmp_path / "model")
    for copy in load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted)):
        assert_array_equal(copy.transform(grown), fitted.transform(grown))


def test_a_warm_start_goes_on_from_the_last_loss(fitted, multiplex):
    graph = multiplex[0]
    grown = graph.add_nodes(graph.attributes[:1]).add_edges([(300, 0)], layer="a")
    warm = pickle.loads(pickle.dumps(fitted)).set_params(warm_start=True, max_epochs=10).fit(grown)
    assert np.corrcoef(warm.embedding_[:300].ravel(), fitted.embedding_.ravel())[0, 1] > 0.99
    infomax = [epoch["infomax"] for epoch in fitted.history_]
    assert abs(warm.history_[0]["infomax"] - infomax[-1]) < (infomax[0] - infomax[-1]) / 4


@pytest.mark.parametrize("make", [published, DMGI])
def test_a_callback_sees_the_current_vectors(make, multiplex):
    seen = []

    class Look(Callback):
        def on_epoch_end(self, net, **kwargs):
            seen.append(net.embedding_)

    estimator = make(n_components=16, aggregation="attention", max_epochs=2)
    plain = estimator.fit_transform(multiplex[0])
    assert_array_equal(estimator.set_params(callbacks=[Look()]).fit_transform(multiplex[0]), plain)
    assert_allclose(seen[1], plain, atol=1e-4)
    assert not np.allclose(seen[0], plain, atol=1e-4)


@pytest.mark.parametrize("parameters", [{"batches_per_epoch": 10}, {"consensus_weight": 0}])
def test_a_table_that_would_stay_noise_is_refused(parameters, multiplex):
    with pytest.raises(ValueError, match="batches_per_epoch=None and a positive"):
        published(**parameters).fit(multiplex[0])


@settings(max_examples=40, deadline=None)
@given(data=st.data())
def test_any_mixture_of_the_paper_and_the_default_fits_and_serves(data):
    ours, paper = DMGI().get_params(), DMGI.as_published().get_params()
    choices = {name: [ours[name], paper[name]] for name in ours if ours[name] != paper[name]}
    choices |= {"aggregation": ["mean", "attention"], "semi_supervised": [False, True]}
    choices |= {"n_components": [3, 16], "max_epochs": [0, 2], "batch_size": [None, 3]}
    chosen = {
        name: data.draw(st.sampled_from(values), label=name) for name, values in choices.items()
    }
    if chosen["consensus"] == "table":
        chosen["batches_per_epoch"] = None
    graph = Graph(None, data.draw(st.sampled_from([X, None])), {"a": A, "b": RING})
    fitted = DMGI(**chosen).fit(graph, NODES % 2)
    vectors = fitted.transform(graph.add_nodes(1).add_edges([(N, 0)], layer="a"))
    assert vectors.shape == (N + 1, chosen["n_components"])
    assert np.isfinite(vectors).all()
    assert_allclose(vectors[:N], fitted.embedding_, atol=1e-3)
    assert fitted.transform_layers(graph)["b"].shape == fitted.embedding_.shape
