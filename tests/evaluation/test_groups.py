import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from skembed import DiffusionEmbedding, Graph
from skembed.datasets import make_graph
from skembed.evaluation import describe_groups, modularity


@given(st.lists(st.integers(0, 3), min_size=34, max_size=34), st.integers(10, 34))
def test_modularity_is_that_of_networkx(groups, n_nodes):
    club, groups = nx.karate_club_graph(), np.array(groups[:n_nodes])
    parts = [np.flatnonzero(groups == group).tolist() for group in set(groups)]
    expected = nx.community.modularity(club.subgraph(range(n_nodes)), parts)
    assert modularity(Graph.from_networkx(club)[:n_nodes], groups) == pytest.approx(expected)


def test_modularity_finds_the_number_of_planted_groups():
    graph = make_graph(600, n_classes=5)[0]
    vectors = DiffusionEmbedding().fit_transform(graph)
    found = {k: KMeans(k, n_init=3, random_state=0).fit_predict(vectors) for k in range(2, 9)}
    assert max(found, key=lambda k: modularity(graph, found[k])) == 5


def test_groups_are_described_by_name_and_joined_by_id():
    table = pd.DataFrame({"age": [20, np.nan, 50, 50], "city": list("xyxy"), "one": 0.1})
    graph = Graph(np.eye(4, k=1), table, node_ids=list("abcd"))
    groups = pd.Series(["old", "old", "young", "young"], list("dcba"))
    described = describe_groups(graph, groups, k=1)
    assert described.iloc[:, :5].to_numpy().tolist() == [
        ["old", 2, "age", 50, 40],
        ["young", 2, "age", 20, 40],
    ]
    assert described.difference.tolist() == pytest.approx(np.array([10, -20]) / np.sqrt(200))
    assert len(describe_groups(graph, groups, k=99)) == 10


def test_without_attributes_the_degree_describes():
    star = Graph.from_edges({"source": [0, 0, 0], "target": [1, 2, 3]})
    assert describe_groups(star, [0, 1, 1, 1])["mean"].tolist() == [3, 1]


@pytest.mark.parametrize("function", [modularity, describe_groups])
def test_bad_groups_are_named(function):
    graph = Graph(np.eye(3, k=1), node_ids=list("abc"))
    with pytest.raises(ValueError, match="2 entries for 3"):
        function(graph, [0, 1])
    with pytest.raises(ValueError, match="node 'b' is missing"):
        function(graph, ["x", None, "y"])
