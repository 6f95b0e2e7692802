"""Scores depend neither on the vectors' scale nor on an offset that they share."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skembed import DiffusionEmbedding, evaluation
from skembed.datasets import make_graph
from skembed.link_prediction import split_edges

CHANGES = [lambda rows: 0.5 + rows / 200, lambda rows: rows * 1e4, lambda rows: rows / 1e4]
GRAPH, Y = make_graph(200)
SPLITS = {"train_sizes": [0.3], "n_repeats": 1}
SCORES = {
    "classes": lambda rows: evaluation.classification_scores(rows, Y, **SPLITS).micro_f1.item(),
    "labels": lambda rows: evaluation.multilabel_scores(
        rows, np.eye(4)[Y], **SPLITS
    ).micro_f1.item(),
    "numbers": lambda rows: evaluation.regression_scores(rows, Y / 2, **SPLITS).r2.item(),
    "clusters": lambda rows: evaluation.clustering_scores(rows, Y)["nmi"],
    "nearest": lambda rows: evaluation.similarity_score(rows, Y),
}


@pytest.mark.parametrize("score", SCORES.values(), ids=SCORES)
def test_scores_of_nodes(score):
    rows = DiffusionEmbedding(n_components=16).fit_transform(GRAPH)
    expected = score(rows)
    assert expected > 0.5
    assert [score(change(rows)) for change in CHANGES] == pytest.approx([expected] * 3, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("operator", ["hadamard", "cosine"])
def test_scores_of_links(operator):
    pairs, y = split_edges(GRAPH, test_size=0.3)
    embedding = DiffusionEmbedding(n_components=16)
    models = [embedding, *(make_pipeline(embedding, FunctionTransformer(c)) for c in CHANGES)]
    expected, *changed = (
        evaluation.link_scores(model, pairs, y, operator=operator)["auc"] for model in models
    )
    assert expected > 0.6
    assert changed == pytest.approx([expected] * 3, abs=0.02)
