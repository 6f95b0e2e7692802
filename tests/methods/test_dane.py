import numpy as np
import pytest
import scipy.sparse as sp
import torch
from numpy.testing import assert_allclose, assert_array_equal

from skembed import DANE, Graph
from skembed.datasets import make_graph
from tests.helpers import accuracy, quick, trained_model
from tests.methods.formulas import (
    NODES,
    TINY,
    A,
    N,
    array,
    sig,
    standardised,
    tanh_network,
    unit,
    values,
)

CANDIDATES = (A == 0) & ~np.eye(N, dtype=bool)


@pytest.mark.parametrize("negatives", ["most_negative", "all"])
def test_losses_match_the_dense_formulas(negatives):
    estimator = quick("DANE", activation="tanh", order=3, negatives=negatives)
    model = trained_model(estimator, TINY)
    T = A / A.sum(axis=1, keepdims=True)
    basis = estimator.steps_["structure_basis"].basis_
    M, X = standardised(unit((T + T @ T + T @ T @ T) @ basis)), array(model.inputs[1])
    structure, attribute = model.coders
    U, V = tanh_network(structure.encode, M), tanh_network(attribute.encode, X)
    u, v = 1.5 * unit(U), 1.5 * unit(V)
    Q = u @ v.T
    chosen = [Q[i, CANDIDATES[i]] for i in NODES]
    if negatives == "most_negative":
        chosen = [scores.min() for scores in chosen]
    expected = {
        "high_order": np.sum((tanh_network(structure.decode, U) - M) ** 2) / N,
        "attribute": np.sum((tanh_network(attribute.decode, V) - X) ** 2) / N,
        "first_order": sum(
            -np.log(sig(S[A > 0])).mean() - np.log(1 - sig(S[CANDIDATES])).mean()
            for S in (u @ u.T, v @ v.T)
        ),
        "agreement": -np.mean(
            [np.log(sig(Q[i, i])) + np.log(1 - sig(chosen[i])).mean() for i in NODES]
        ),
    }
    assert values(model(NODES)) == pytest.approx(expected, rel=1e-3)


def test_edges_that_say_little_of_the_attributes_pull_less_on_their_code():
    links, attributes = (
        make_graph(2000)[0].adjacency,
        make_graph(2000, random_state=1)[0].attributes,
    )
    estimator = quick("DANE")
    model = trained_model(estimator, Graph(links, attributes))
    relevance = estimator.steps_["relevance"].value_
    assert model.step.relevance == relevance < 0.5

    nodes, edges = np.arange(2000), links.toarray() > 0
    non_edges = ~edges & ~np.eye(2000, dtype=bool)
    codes = (
        array(coder.encode(rows)) for coder, rows in zip(model.coders, model.inputs, strict=True)
    )
    structure, attribute = (
        -np.log(sig(S[edges])).mean() - np.log(1 - sig(S[non_edges])).mean()
        for S in (1.5**2 * unit(code) @ unit(code).T for code in codes)
    )
    expected = structure + relevance * attribute
    assert values(model(nodes))["first_order"] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("negatives", "sharpness"), [("importance", 1), ("random", 0)])
def test_negatives_are_drawn_as_the_paper_says(negatives, sharpness):
    model = trained_model(quick("DANE", negatives=negatives), TINY)
    scores, allowed = torch.tensor([2.0, -1, 0, -5]), torch.tensor([True, True, True, False])
    drawn = model.choose_negatives(scores.repeat(20_000, 1), allowed.repeat(20_000, 1))
    odds = np.exp(-sharpness * array(scores)) * array(allowed)
    assert_allclose(np.bincount(drawn.ravel(), minlength=4) / 20_000, odds / odds.sum(), atol=0.01)


@pytest.mark.slow
def test_sketches_and_batches_stay_close_to_the_exact_path():
    graph, y = make_graph(200, homophily=0.8, attribute_signal=0.4)
    exact = DANE(n_components=32, rank=400, batch_size=200).fit_transform(graph)
    approximate = DANE(n_components=32, rank=64, batch_size=64).fit_transform(graph)
    assert (
        np.corrcoef((exact @ exact.T).ravel(), (approximate @ approximate.T).ravel())[0, 1] > 0.85
    )
    assert accuracy(approximate, y) > accuracy(exact, y) - 0.02


def test_each_branch_has_its_vectors_and_layers(planted):
    fitted = (
        quick("DANE", structure_hidden_layers=(12, 10), attribute_hidden_layers=())
        .set_params(profile_weight=0)
        .fit(planted[0])
    )
    halves = fitted.structure_embedding_, fitted.attribute_embedding_
    assert_array_equal(np.hstack(halves), fitted.embedding_)
    assert all(accuracy(half, planted[1]) > 0.8 for half in halves)
    beside = quick("DANE").fit(planted[0])
    both = np.hstack([beside.structure_embedding_, beside.attribute_embedding_])
    assert_array_equal(both, beside.embedding_[:, : beside.steps_["output"].width])
    codes = fitted.steps_["codes"]
    shapes = [layer[:-1].shape for layer in codes.structure_encoder_ + codes.attribute_encoder_]
    assert shapes == [(16, 12), (12, 10), (10, 8), (12, 8)]


def test_a_batch_from_a_sparse_graph_holds_a_neighbour_of_each_seed(monkeypatch):
    ring = Graph(sp.eye_array(2000, k=1) + sp.eye_array(2000, k=-1999))
    model, seen = trained_model(quick("DANE"), ring), []
    monkeypatch.setattr(
        "skembed.methods._dane.first_order", lambda scores, edges, _: seen.append(edges) or [0, 0]
    )
    model(np.arange(0, 2000, 50))
    assert seen[0].sum(dim=1).tolist() == [1] * 40
