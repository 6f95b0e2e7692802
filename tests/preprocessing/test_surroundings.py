"""NeighborFeatures and NeighborTargetEncoder."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from skembed import Graph, load, save
from skembed.datasets import make_graph
from skembed.graph import edge_matrix
from skembed.preprocessing import NeighborFeatures, NeighborTargetEncoder


def frame(step):
    return step.set_output(transform="pandas")


def star(n_nodes):
    return Graph(edge_matrix(np.zeros(n_nodes - 1, int), np.arange(1, n_nodes), n_nodes))


@given(st.integers(0, 99), st.sampled_from([0.05, 0.2, 0.6]))
def test_the_topology_is_what_networkx_finds(seed, density):
    arrows = nx.gnp_random_graph(25, density, seed, directed=True)
    both = arrows.to_undirected()
    table = frame(NeighborFeatures()).fit_transform(arrows)
    for name, values in {
        "degree": both.degree,
        "degree_in": arrows.in_degree,
        "degree_out": arrows.out_degree,
        "pagerank": nx.pagerank(arrows, tol=1e-10, max_iter=500),
        "clustering": nx.clustering(both),
        "core_number": nx.core_number(both),
    }.items():
        assert_allclose(table[name], list(dict(values).values()), rtol=1e-5, err_msg=name)


def test_attributes_and_edges_are_described_in_their_own_units():
    edges = pd.DataFrame({"source": list("aaab"), "target": list("bcdc"), "kind": list("xxyy")})
    edges = edges.assign(amount=[10, -30, 5, 1], day=[1, 2, 6, 9])
    nodes = pd.DataFrame({"id": list("abcde"), "age": [20, 30, 50, None, 60]})
    graph = Graph.from_edges(
        edges, nodes, attributes=["age"], layer="kind", edge_attributes=["amount"], time="day"
    )
    table = frame(NeighborFeatures()).fit_transform(graph)
    expected = {"age": 20, "age_mean": 40, "age_std": 10, "age_min": 30, "age_max": 50}
    expected |= {"degree_x": 2, "degree_y_out": 1, "degree_y_in": 0, "age_x_mean": 40}
    expected |= {"edge_amount_x_out_sum": -20, "edge_amount_x_all_min": -30}
    expected |= {"edge_amount_y_out_sum": 5, "edge_amount_y_in_mean": 0}
    expected |= {"first_edge_age": 8, "last_edge_age": 3}
    assert table.loc["a", list(expected)].to_dict() == expected
    assert table.loc["e", ["age_max", "first_edge_age", "last_edge_age"]].tolist() == [0, -1, -1]
    assert table.loc["d", "age"] == 40  # a blank cell


def test_a_new_node_reads_the_labels_around_it_and_moves_no_old_row(planted):
    graph, y = planted
    around = graph.adjacency[[7]].indices
    grown = graph.add_nodes(np.ones((1, 12))).add_edges([(120, 7), *((120, n) for n in around)])
    fitted = NeighborTargetEncoder().fit(graph[:80], y[:80])
    assert_allclose(fitted.transform(grown)[:120], fitted.embedding_, rtol=1e-5)
    assert frame(fitted).transform(grown[120]).loc[120, f"y={y[7]}_hop1"] > 0.5


def test_an_old_node_counts_its_edges_to_new_ones_by_layer():
    graph, _ = make_graph(100, n_attributes=2, homophily={"calls": 0.8, "mail": 0.3})
    grown = graph.add_nodes(1).add_edges([(100, node) for node in range(80)], layer="calls")
    fitted = frame(NeighborFeatures()).fit(graph)
    gained = fitted.transform(grown[:100]) - fitted.transform(graph)
    assert gained.degree_calls.tolist() == [1] * 80 + [0] * 20
    assert not gained.degree_mail.any()


def test_a_hub_costs_no_more_than_its_edges():
    graph = star(200_000)
    assert frame(NeighborFeatures()).fit_transform(graph).loc[5, "neighbor_degree_max"] == 199_999
    rows = NeighborTargetEncoder().fit_transform(graph, np.arange(200_000) % 4 == 0)
    assert_allclose(rows[1:, 2], 0.25, atol=0.01)


def test_an_unlabelled_node_gets_the_means_of_the_known_labels():
    graph = Graph(nx.to_scipy_sparse_array(nx.path_graph(6)))
    table = frame(NeighborTargetEncoder()).fit(graph[[0, 2, 3]], [1.5, 2.5, 8]).transform(graph)
    assert table.loc[1].to_dict() == {
        "y_hop1": 2,
        "labelled_hop1": 1,
        "y_hop2": 8,
        "labelled_hop2": 0.25,
    }
    assert table.loc[5, ["y_hop1", "labelled_hop1"]].tolist() == [4, 0]


def test_lists_of_labels_get_a_column_each():
    names = NeighborTargetEncoder().fit(star(3), [["a"], ["a", "b"], []]).get_feature_names_out()
    assert names[:3].tolist() == ["y_a_hop1", "y_b_hop1", "labelled_hop1"]


TARGETS = {
    "classes": (np.array(list("abc"))[np.arange(30) % 3], "b"),
    "numbers": (np.linspace(0, 1, 30), 1e30),
    "labels": (np.eye(30, 3) + np.eye(30, 3, -4), 1),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", TARGETS)
@given(seed=st.integers(0, 99), node=st.integers(0, 29))
def test_a_nodes_own_label_changes_no_bit_of_its_row(kind, seed, node):
    layers = [sp.random_array((40, 40), density=d, random_state=seed) for d in (0.02, 0.2)]
    graph, (y, other) = Graph(layers=layers)[:30], TARGETS[kind]
    changed = y.copy()
    changed[node] = other
    first, second = (
        NeighborTargetEncoder().fit_transform(graph, labels) for labels in (y, changed)
    )
    assert_array_equal(first[node], second[node])


@pytest.mark.parametrize(
    "graph",
    [
        star(3000),
        make_graph(3000)[0],
        Graph(sp.block_diag([np.ones((n, n)) for n in (2, 10, 60, 228)] * 10)),
    ],
    ids=["hub", "planted", "cliques"],
)
def test_on_random_labels_trees_score_at_chance_on_the_training_rows(graph):
    y = np.random.default_rng(0).integers(2, size=3000)
    rows, trees = (
        NeighborTargetEncoder().fit_transform(graph, y),
        HistGradientBoostingClassifier(max_iter=30),
    )
    assert abs(cross_val_score(trees, rows, y, scoring="roc_auc", cv=3).mean() - 0.5) < 0.04


def test_known_labels_predict_their_neighbours():
    graph, y = make_graph(600, n_attributes=0, homophily=0.8)
    model = make_pipeline(NeighborTargetEncoder(), HistGradientBoostingClassifier(max_iter=20))
    assert cross_val_score(model, graph, y, cv=3).mean() > 0.93


@pytest.mark.parametrize("step", [NeighborFeatures(), NeighborTargetEncoder()])
def test_saving(step, planted, tmp_path):
    graph, y = planted
    grown = graph.add_nodes(1).add_edges([(120, 0)])
    save(frame(step).fit(graph, y), tmp_path / "file")
    assert load(tmp_path / "file").transform(grown).equals(step.transform(grown))


@pytest.mark.parametrize(
    ("y", "message"),
    [(None, "requires y"), ([0, 1, None, 1], "node 2 is missing"), ([0, 1, -1, 2], "label -1")],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        NeighborTargetEncoder().fit(star(4), y)
