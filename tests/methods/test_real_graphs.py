"""Claims that need real graphs. They are skipped where those are absent."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import GridSearchCV, train_test_split

import skembed
from skembed import DANE, DMGI, Graph
from tests.helpers import NAMES, real_graph, with_classifier, yardstick

pytestmark = pytest.mark.slow


def test_a_search_on_cora_trains_twice(trainings):
    graph, data = real_graph("cora")
    grid = {"emb__n_components": [64, 128], "clf__C": [0.1, 1, 10]}
    assert (
        GridSearchCV(with_classifier(DANE()), grid, cv=5).fit(graph, data.labels).best_score_ > 0.85
    )
    assert len(trainings) == 2


@pytest.mark.filterwarnings(
    "ignore::FutureWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)
@pytest.mark.parametrize("name", NAMES)
def test_held_out_nodes_and_a_default_classifier_on_cora(name):
    graph, data = real_graph("cora")
    y, estimator = data.labels, getattr(skembed, name)
    old, new = train_test_split(np.arange(len(y)), test_size=0.25, random_state=0)
    together = estimator().fit_transform(graph)
    apart = estimator(inductive=True).fit(graph[old]).transform(graph)

    def score(vectors, classifier):
        return classifier.fit(vectors[old], y[old]).score(vectors[new], y[new])

    classifier = LogisticRegression()
    reference = score(together, classifier)
    assert classifier.n_iter_.max() < classifier.max_iter
    assert reference > score(together, LogisticRegressionCV(Cs=[0.1, 1, 10], cv=3)) - 0.02
    assert score(apart, classifier) > reference - (0.06 if name.endswith("Vec") else 0.03)


def test_attention_ignores_a_random_layer_on_acm():
    graph, data = real_graph("acm")
    noise = sp.random_array(data.adjacency.shape, density=0.003, random_state=0).sign()
    noisy = Graph(None, data.attributes, data.layers | {"random": noise})
    clean, fitted = (DMGI(aggregation="attention").fit(g) for g in (graph, noisy))
    assert fitted.layer_weights_.idxmin() == "random"
    before, after = (yardstick().split_micro_f1(e.embedding_, data) for e in (clean, fitted))
    assert after > before - 0.01


@pytest.mark.parametrize("name", ["acm", "imdb"])
def test_labels_do_not_hurt_dmgi(name):
    graph, data = real_graph(name)
    train, y = graph[data.train_idx], data.labels[data.train_idx]
    without, with_labels = (
        yardstick().split_micro_f1(DMGI(semi_supervised=flag).fit(train, y).embedding_, data)
        for flag in (False, True)
    )
    assert with_labels >= without


@pytest.mark.parametrize("name", ["DANE", "SANRL", "MVCDNE", "DMGI"])
def test_training_improves_on_the_first_weights(name):
    graph, data = real_graph("cora")
    estimator = getattr(skembed, name)(column_focus=0, edge_focus=0, smoothing=0, denoising=0)
    if name in ("SANRL", "DMGI"):  # their structural embedding is not trained
        estimator.set_params(structure_weight=0)
    trained = yardstick().micro_f1(estimator.fit_transform(graph), data.labels)
    untrained = estimator.set_params(max_epochs=0).fit_transform(graph)
    assert trained > yardstick().micro_f1(untrained, data.labels) + 0.01
