"""Other graphs, strict hold-outs and warm starts, for every estimator."""

import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from skembed import DANE, DMGI, SANRL, DiffusionEmbedding, Graph, Node2Vec, load, save
from skembed.datasets import make_graph
from tests.helpers import assert_same_state, quick, with_classifier


def named(graph, order=slice(None)):
    ids = np.array([f"n{i}" for i in range(len(graph))])
    return Graph(graph.adjacency[order][:, order], graph.attributes[order], node_ids=ids[order])


@pytest.fixture(scope="module")
def growth(planted):
    graph, y = planted
    old = Graph(graph.adjacency[:90, :90], graph.attributes[:90])
    edges = np.column_stack(graph.adjacency[90:].nonzero()) + np.array([90, 0])
    return old, old.add_nodes(graph.attributes[90:]).add_edges(edges), y


def test_new_nodes_join_the_fitted_space_and_move_no_old_one(make, growth, trainings):
    old, grown, y = growth
    fitted = make().fit(old)
    before = copy.deepcopy(fitted)
    vectors = fitted.transform(grown)
    assert_allclose(vectors[:90], fitted.embedding_, atol=1e-4)
    assert LogisticRegression().fit(vectors[:90], y[:90]).score(vectors[90:], y[90:]) > 0.85
    assert len(trainings) == 1
    assert_same_state(fitted, before)


def test_new_nodes_move_no_old_one_on_layers_or_in_any_batch(make):
    graph, _ = make_graph(150, homophily={"calls": 0.8, "mail": 0.3})
    edges = [(150 + i // 10, 7 * i % 150) for i in range(300)]
    grown = graph.add_nodes(np.ones((30, 32))).add_edges(edges, layer="calls")
    fitted = make().fit(graph)
    vectors = fitted.transform(grown)
    assert_allclose(vectors[:150], fitted.embedding_, atol=1e-4)
    assert_allclose(fitted.transform(grown[[160, 3]]), vectors[[160, 3]], atol=1e-4)


def test_nodes_are_matched_by_id_not_position(make, planted):
    order = np.random.default_rng(0).permutation(120)
    fitted = make().fit(named(planted[0]))
    assert_allclose(fitted.transform(named(planted[0], order)), fitted.embedding_[order], atol=1e-4)


def test_a_shuffled_graph_without_ids_is_encoded_or_refused(make, planted):
    graph, order = planted[0], np.random.default_rng(0).permutation(120)
    shuffled = Graph(graph.adjacency[order][:, order], graph.attributes[order])
    fitted = make().fit(graph)
    if isinstance(fitted, DiffusionEmbedding | SANRL | DMGI):
        # Nothing is known of where these nodes lie, so the structural block is empty.
        vectors, n_structural = fitted.transform(shuffled), fitted.steps_["structural_basis"].rank
        is_empty = ~vectors.any(axis=0)
        assert is_empty.sum() == n_structural
        assert_allclose(vectors[:, ~is_empty], fitted.embedding_[order][:, ~is_empty], atol=1e-4)
        fitted.set_params(structure_weight=0).fit(graph)
        assert_allclose(fitted.transform(shuffled), fitted.embedding_[order], atol=1e-4)
    else:
        with pytest.raises(ValueError, match="No node of this graph matches"):
            fitted.transform(shuffled)


def test_two_branches_of_growth_do_not_share_their_new_nodes(planted):
    graph = planted[0]
    first = graph.add_nodes(np.zeros((1, 12))).add_edges([(120, 0)])
    second = graph.add_nodes(np.zeros((1, 12))).add_edges([(120, 1)])
    fitted = quick("Node2Vec").fit(first)
    similarity = fitted.embedding_[:2] @ fitted.transform(second[120])[0]
    assert similarity[1] > similarity[0]


def test_a_chain_of_new_nodes_is_folded_in(planted):
    graph, y = planted
    grown = graph.add_nodes(3).add_edges([(120, 0), (121, 120), (122, 121)])
    fitted = Node2Vec(n_components=16).fit(graph)
    assert (
        LogisticRegression().fit(fitted.embedding_, y).predict(fitted.transform(grown[122])) == y[0]
    )


def test_columns_and_layers_are_matched_by_name(planted):
    edges, table = (
        planted[0].adjacency,
        pd.DataFrame(planted[0].attributes.toarray()).add_prefix("x"),
    )
    layers = {"a": edges, "b": edges @ edges}
    fitted = quick("DMGI").fit(Graph(None, table, layers, node_ids=range(120)))
    swapped = Graph(None, table.iloc[:, ::-1], dict(reversed(layers.items())), node_ids=range(120))
    assert_allclose(fitted.transform(swapped), fitted.embedding_, atol=1e-4)
    with pytest.raises(ValueError, match="column 'x0' is missing"):
        fitted.transform(Graph(None, table.iloc[:, 1:], layers))
    with pytest.raises(ValueError, match=r"Expected the layers \['a', 'b'\]"):
        fitted.transform(swapped.select_layers(["a"]))


def test_set_params_after_fit_does_not_change_the_space(make, growth):
    fitted = make().fit(growth[0])
    before = fitted.transform(growth[1])
    assert_array_equal(fitted.set_params(smoothing=1, n_components=5).transform(growth[1]), before)


def test_inductive_cross_validation(make, planted, trainings):
    assert cross_val_score(with_classifier(make(inductive=True)), *planted, cv=3).mean() > 0.85
    assert len(trainings) == 3


def test_an_inductive_fit_knows_nothing_of_held_out_nodes(make, planted):
    graph = planted[0]
    edges, attributes = graph.adjacency.toarray(), graph.attributes.toarray()
    edges[90:], edges[:, 90:], attributes[90:] = 1, 1, 100
    first, second = make(inductive=True), make(inductive=True)
    assert_array_equal(
        first.fit_transform(graph[:90]), second.fit_transform(Graph(edges, attributes)[:90])
    )
    assert_same_state(first, second)


def test_a_warm_start_continues_in_the_same_space(make, growth):
    old, grown, y = growth
    estimator = make(warm_start=True).fit(old)
    before, folded = estimator.embedding_, estimator.transform(grown)
    after = estimator.fit(grown).embedding_
    assert not np.allclose(after, folded, atol=1e-3)
    cosines = np.sum(before * after[:90], axis=1) / np.sum(before**2, axis=1)
    assert cosines.mean() > 0.9
    assert LogisticRegression().fit(before, y[:90]).score(after, y) > 0.9
    assert_array_equal(make().fit_transform(old), before)  # the cached fit is untouched


def test_a_warm_start_refuses_another_shape(planted):
    estimator = DANE(n_components=8, max_epochs=1, warm_start=True).fit(planted[0])
    with pytest.raises(ValueError, match="n_components must stay 8"):
        estimator.set_params(n_components=4).fit(planted[0])


def test_after_align_to_an_earlier_classifier_reads_a_new_fit(make, growth, tmp_path):
    old, grown, y = growth
    earlier, fresh = make().fit(old), make(random_state=1).fit(grown)
    before, classifier = fresh.embedding_, LogisticRegression().fit(earlier.embedding_, y[:90])
    assert fresh.align_to(earlier) is fresh
    assert classifier.score(fresh.transform(grown), y) > 0.9
    assert_allclose(fresh.embedding_ @ fresh.embedding_.T, before @ before.T, atol=1e-3)
    save(fresh, tmp_path / "file")
    later = load(tmp_path / "file").transform(grown.add_nodes(1).add_edges([(120, 0)]))
    assert_allclose(later[:120], fresh.embedding_, atol=1e-3)
    assert classifier.predict(later[120:]) == y[0]
    assert_array_equal(make(random_state=1).fit_transform(grown), before)  # the cache is untouched


def test_align_to_needs_shared_nodes_and_one_width(planted):
    fitted = quick("DiffusionEmbedding").fit(planted[0])
    with pytest.raises(ValueError, match="share 0 nodes"):
        fitted.align_to(quick("DANE").fit(make_graph(50)[0]))
    with pytest.raises(ValueError, match="n_components"):
        fitted.align_to(quick("DANE", n_components=8).fit(planted[0]))
