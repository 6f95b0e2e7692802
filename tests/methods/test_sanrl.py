import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from skembed import SANRL
from skembed.datasets import make_graph
from tests.helpers import accuracy, quick, trained_model
from tests.methods.formulas import NODES, TINY, A, N, array, sig, standardised, tanh_network, values


def test_the_input_is_the_mean_over_a_node_and_its_neighbours():
    X = array(trained_model(quick("SANRL", aggregate=False), TINY).inputs)
    M = array(trained_model(quick("SANRL", self_weight=1), TINY).inputs)
    closed = A + np.eye(N)
    assert_allclose(M, standardised(closed @ X / closed.sum(axis=1, keepdims=True)), atol=1e-4)


def test_losses_match_the_dense_formulas():
    model = trained_model(quick("SANRL", activation="tanh", n_negatives=3), TINY)
    M, C = array(model.inputs), array(model.contexts.vectors)
    Y = tanh_network(model.coder.encode, M)
    layers = [*model.coder.encode.layers, *model.coder.decode.layers]
    terms = values(model(NODES))
    rebuilt = tanh_network(model.coder.decode, Y)
    assert terms["reconstruction"] == pytest.approx(np.sum((rebuilt - M) ** 2) / N, rel=1e-3)
    assert terms["penalty"] == pytest.approx(sum(np.sum(array(x.weight) ** 2) for x in layers) / 2)

    contexts, negatives = np.column_stack([NODES[::-1], [1, 2, 3, -1, -1, 6, 7, 0]]), [4, 0, 5]
    pairs = [(i, j) for i in NODES for j in contexts[i] if j >= 0]
    expected = [
        -np.log(sig(Y[i] @ C[j])) - np.log(sig(-C[negatives] @ Y[i])).sum() for i, j in pairs
    ]
    loss = model.skip_gram(torch.tensor(Y).float(), contexts, np.array(negatives))
    assert loss.item() == pytest.approx(np.mean(expected), rel=1e-4)

    loss.backward()  # the context table learns
    assert model.skip_gram(torch.tensor(Y).float(), contexts, np.array(negatives)) < loss


@pytest.mark.parametrize("activation", ["relu", "leaky_relu", "tanh"])
def test_activations(activation, planted):
    vectors = quick("SANRL", activation=activation).fit_transform(planted[0])
    assert accuracy(vectors, planted[1]) > 0.9
    assert not np.allclose(vectors, quick("SANRL").fit_transform(planted[0]), atol=1e-3)


def test_sketches_and_batches_stay_close_to_the_exact_path():
    graph, _ = make_graph(200, n_attributes=48, homophily=0.8, attribute_signal=0.4)
    exact, approximate = (
        SANRL(n_components=32, rank=rank, batch_size=batch).fit_transform(graph)
        for rank, batch in ((48, 200), (32, 64))
    )
    assert (
        np.corrcoef((exact @ exact.T).ravel(), (approximate @ approximate.T).ravel())[0, 1] > 0.85
    )
