import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from skembed import DiffusionEmbedding, Graph
from skembed.datasets import make_graph
from skembed.evaluation import (
    classification_scores,
    clustering_scores,
    compare,
    link_scores,
    most_similar,
    regression_scores,
    similarity_score,
    suggestion_scores,
)
from skembed.link_prediction import split_edges
from tests.helpers import quick, real_graph, yardstick

ANGLES = np.array([0, 0.1, 0.3, 3, 3.1, 3.3])
POINTS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


def test_clustering_accuracy_takes_the_best_matching():
    assert clustering_scores(POINTS, list("bbbaaa")) == {"accuracy": 1, "nmi": 1}
    assert clustering_scores(POINTS, list("bbaaaa"))["accuracy"] == pytest.approx(5 / 6)


def test_similarity_leaves_out_the_node_itself():
    assert similarity_score(POINTS, list("aabccd"), k=1) == pytest.approx(4 / 6)
    assert similarity_score(np.ones((6, 2)), range(6), k=2) == 0


def test_the_protocols_agree_with_an_independent_implementation():
    graph, data = real_graph("cora")
    vectors = DiffusionEmbedding(n_components=32).fit_transform(graph)
    f1 = classification_scores(vectors, data.labels, train_sizes=[0.1]).micro_f1[0.1]
    assert f1 == pytest.approx(yardstick().micro_f1(vectors, data.labels), abs=0.01)
    assert clustering_scores(vectors, data.labels)["nmi"] == pytest.approx(
        yardstick().nmi(vectors - vectors.mean(axis=0), data.labels)
    )


def test_link_scores_come_with_the_degree_baseline():
    scores = link_scores(
        quick("Asp2Vec"), *split_edges(make_graph(600, homophily=0.95, n_classes=8)[0])
    )
    assert min(scores["auc"], scores["average_precision"]) > scores["degree_auc"] + 0.1


def test_compare_times_real_fits_beside_the_attributes(trainings):
    graph, y = make_graph(400)
    table = compare(
        {"first": DiffusionEmbedding(), "second": DiffusionEmbedding()}, graph[:300], y[:300]
    )
    assert table.index.tolist() == ["first", "second", "neighbour means", "attributes only"]
    assert table.micro_f1["first"] > table.micro_f1["attributes only"] + 0.1
    assert list(table) == [
        "micro_f1",
        "macro_f1",
        "clustering_accuracy",
        "nmi",
        "sim@5",
        "fit_seconds",
    ]
    assert len(trainings) == 2


def test_most_similar_by_id():
    result = most_similar(POINTS, Graph(node_ids=list("abcdef")), ["c", "d"], k=2)
    assert result[["source", "target"]].sum(axis=1).tolist() == ["cb", "ca", "de", "df"]
    assert result.score[0] == pytest.approx(np.cos(0.2))


def test_compare_regresses_a_number_beside_both_baselines():
    graph, y = make_graph(1500, n_attributes=6, target="numeric")
    table = compare({"ours": DiffusionEmbedding()}, graph, y, train_size=0.5)
    assert table.columns.tolist() == ["r2", "mae", "fit_seconds"]
    assert table.index.tolist() == ["ours", "neighbour means", "attributes only"]
    assert table.r2["ours"] > table.r2["neighbour means"] > table.r2["attributes only"] + 0.1
    assert "r2" in compare([], graph, np.round(1000 * y).astype(int))
    assert "r2" in compare([], graph, y > 0, task="regression")


@pytest.mark.slow
def test_compare_and_align_take_several_labels_for_each_node():
    graph, y = make_graph(400, n_attributes=0, homophily=0.9)
    tags = pd.Series([{f"own{c}", f"pair{c // 2}"} for c in y]).rename_axis("id")
    columns = graph.align(tags[::-1])
    assert columns["pair1"].tolist() == (y >= 2).tolist()
    assert graph.align(columns[::-1]).equals(columns)
    for labels in tags, columns:
        table = compare([DiffusionEmbedding()], graph, labels)
        assert table.micro_f1.iloc[0] > 0.95 > 0.6 > table.micro_f1["neighbour means"]


def test_compare_names_a_missing_target():
    with pytest.raises(ValueError, match="target of node 3 is missing"):
        compare([], make_graph(5)[0], [0.5, 1, 2, np.nan, 3])


def test_a_given_split_is_the_only_one():
    rows, y = [[1, 0], [0, 1]] * 4, [0, 1, 0, 1, 1, 0, 1, 0]
    scores = classification_scores(rows, y, split=([0, 1], [2, 3, 4, 5]))
    assert scores.to_dict("index") == {0.25: {"micro_f1": 0.5, "macro_f1": 0.5, "auc": 0.5}}


def test_a_pipeline_is_scored_on_the_graph_itself():
    graph, y = make_graph(300, n_classes=2)
    pipeline = make_pipeline(DiffusionEmbedding(n_components=16), LogisticRegression())
    assert classification_scores(graph, y, train_sizes=[0.5], classifier=pipeline).auc[0.5] > 0.9
    assert (
        regression_scores(POINTS, ANGLES, train_sizes=[0.5], regressor=DummyRegressor()).r2[0.5]
        <= 0
    )


PAIRS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 5)), max_size=15)


@given(
    PAIRS, PAIRS.filter(len), st.integers(1, 4), st.sampled_from([int, str, lambda n: ("user", n)])
)
def test_suggestions_score_as_their_definitions(offered, wanted, k, name):
    expected = []
    for source in {source for source, _ in wanted}:
        targets = {target for other, target in wanted if other == source}
        listed = list(dict.fromkeys(target for other, target in offered if other == source))[:k]
        ranks = np.array([rank for rank, target in enumerate(listed, 1) if target in targets])
        best = np.arange(1, 1 + min(k, len(targets)))
        gain = sum(1 / np.log2(ranks + 1)) / sum(1 / np.log2(best + 1))
        expected.append([len(ranks) / len(targets), gain, max(1 / ranks, default=0)])
    tables = (
        pd.DataFrame([(name(a), name(b)) for a, b in pairs], columns=["source", "target"])
        for pairs in (offered, wanted)
    )
    assert list(suggestion_scores(*tables, k=k).values()) == pytest.approx(np.mean(expected, 0))


def test_suggestions_with_ids_of_another_type_are_refused():
    edges = pd.DataFrame({"source": [1], "target": [2]})
    with pytest.raises(ValueError, match="numbers and the other as text"):
        suggestion_scores(edges.astype(str), edges)


def test_typed_suggestions_match_plain_edges():
    offered = pd.DataFrame({"source": [("user", 1)] * 2, "target": [("item", 1), ("item", 2)]})
    edges = pd.DataFrame({"source": [1], "target": [2]})
    assert suggestion_scores(offered, edges)["mrr"] == 0.5
    with pytest.raises(ValueError, match="types"):
        suggestion_scores(offered.assign(target=[("item", 1), ("user", 2)]), edges)
