import numpy as np
import pytest
import scipy.sparse as sp
import torch
from sklearn.linear_model import LogisticRegression

from skembed import MVCDNE, Graph
from skembed._numeric.autoencoders import SparseTarget
from skembed.datasets import make_graph
from tests.helpers import new_fitting, quick, trained_model
from tests.methods.formulas import NODES, A, X, array, sig, tanh_network, unit, values


def R(rebuilt, target, beta):
    weights = np.where(np.isnan(target), 0, np.where(target != 0, beta, 1))
    return np.sum(((rebuilt - np.nan_to_num(target)) * weights) ** 2) / len(target)


@pytest.mark.parametrize("variant", ["decoder", "encoder"])
def test_losses_match_the_dense_formulas(variant):
    holes = np.where(np.eye(*X.shape, k=2), np.nan, X)
    estimator = quick("MVCDNE", variant=variant, activation="tanh", cross_view_weight=0.3)
    model = trained_model(estimator, Graph(A, holes)).eval()
    inputs = [array(rows) for rows in model.inputs]
    codes = [tanh_network(model.encoders.own[v], inputs[v]) for v in (0, 1)]
    for v in (0, 1) if variant == "encoder" else ():
        c, gate = tanh_network(model.encoders.cross[v], inputs[1 - v]), model.encoders.gates[v]
        W, U = np.split(array(gate.weight), 2)
        codes[v] = codes[v] + sig(c @ W + codes[v] @ U + array(gate.bias)) * c

    targets = unit(A), model.targets[1].rows(NODES).toarray()
    assert np.isnan(targets[1]).sum() == np.isnan(holes).sum()
    expected, weights = {}, {}
    for v, (view, beta) in enumerate([("structure", 3), ("attribute", 5)]):
        sources = (
            {"self": (v, 0.7), "cross": (1 - v, 0.3)} if variant == "decoder" else {"self": (v, 1)}
        )
        for source, (code, share) in sources.items():
            term = f"{view}_{source}"
            rebuilt = (
                tanh_network(model.decoders[term], codes[code]) @ array(model.targets[v].basis).T
            )
            expected[term], weights[term] = R(rebuilt, targets[v], beta), share / beta**2
    assert values(model(NODES)) == pytest.approx(expected, rel=1e-3)
    assert model.weights == pytest.approx(weights)


def test_sampling_long_rows_in_a_thin_basis_is_unbiased():
    rng = np.random.default_rng(0)
    rows = rng.choice([0, 0, 1, 2, np.nan], (5, 60))
    basis, coordinates = torch.tensor(rng.normal(size=(60, 4))).float(), torch.ones(5, 1, 4)
    target = SparseTarget(lambda nodes: sp.csr_array(rows[nodes]), basis, 3.0, new_fitting())
    estimate = np.mean([target.errors(np.arange(5), coordinates).item() for _ in range(300)])
    assert estimate == pytest.approx(R(array(coordinates[:, 0] @ basis.T), rows, 3), rel=0.03)


def test_dropout_acts_in_training_alone():
    model = trained_model(quick("MVCDNE", variant="encoder"), Graph(A, X))
    assert values(model.train()(NODES)) != values(model(NODES))
    assert values(model.eval()(NODES)) == values(model(NODES))


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["decoder", "encoder"])
def test_a_node_without_one_view_is_placed_by_the_other(variant):
    graph, y = make_graph(400, homophily=0.85, attribute_signal=0.6)
    edges, attributes = graph.adjacency.toarray(), graph.attributes.toarray()
    edges[:40], edges[:, :40], attributes[40:80] = 0, 0, np.nan
    vectors = MVCDNE(variant=variant, n_components=32, smoothing=0).fit_transform(
        Graph(edges, attributes)
    )
    classifier = LogisticRegression().fit(vectors[80:], y[80:])
    assert classifier.score(vectors[:40], y[:40]) > 0.8
    assert classifier.score(vectors[40:80], y[40:80]) > 0.8
