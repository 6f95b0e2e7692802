import numpy as np
import pytest

from skembed import Asp2Vec, Graph
from skembed.datasets import make_graph
from tests.helpers import accuracy


@pytest.fixture(scope="module")
def overlapping():
    """Four communities; one node in five belongs to two, with the same expected degree."""
    rng = np.random.default_rng(0)
    member = np.eye(4)[np.arange(400) % 4]
    is_double = np.arange(400) < 80
    member[is_double] = (member[is_double] + np.roll(member[is_double], 1, axis=1)) / 2
    return Graph(np.triu(rng.random((400, 400)) < 0.2 * member @ member.T, 1)), member


def test_aspects_recover_the_overlap(overlapping):
    graph, member = overlapping
    fitted = Asp2Vec(n_components=16).fit(graph)
    assert fitted.center_vectors_.shape == (400, 15)
    assert fitted.aspect_vectors_.shape == (400, 5, 15)
    np.testing.assert_allclose(fitted.aspect_weights_.sum(axis=1), 1, rtol=1e-5)
    communities = (member == 1).T @ fitted.center_vectors_
    nearest = (fitted.aspect_vectors_ @ communities.T).argmax(axis=2)
    is_recovered = (np.eye(4)[nearest].any(axis=1) == (member > 0)).all(axis=1)
    assert is_recovered[:80].mean() > 0.8
    assert is_recovered[80:].mean() > 0.9


def test_the_regulariser_parts_the_aspects(overlapping):
    free, parted = (
        Asp2Vec(n_components=16, separation_weight=weight).fit(overlapping[0]).aspect_similarity_
        for weight in (0, 0.1)
    )
    assert parted[np.triu_indices(5, 1)].mean() < free[np.triu_indices(5, 1)].mean() - 0.1


@pytest.mark.parametrize(
    "parameters",
    [{"selector": s} for s in ("hard", "softmax", "uniform")]
    + [{"n_aspects": 1}, {"warm_up_epochs": 0, "max_epochs": 14}],
)
def test_variants_learn(parameters, planted):
    vectors = Asp2Vec(n_components=16, smoothing=0, **parameters).fit_transform(planted[0])
    assert accuracy(vectors, planted[1]) > 0.9


def test_metapaths_and_aspect_types():
    graph, y = make_graph(450, node_types=["paper", "author", "venue"], homophily=0.9)
    paths = ["author-paper-author", ["venue", "paper", "venue"]]
    fitted = Asp2Vec(n_components=16, metapaths=paths, aspect_types=["author"]).fit(graph)
    assert accuracy(fitted.embedding_[:150], y[:150]) > 0.9
    selects = fitted.aspect_weights_.std(axis=1) > 1e-4
    assert set(graph.node_types[selects]) == {"author"}


@pytest.mark.parametrize(
    ("path", "message"),
    [("a-x-a", "no node type 'x'"), ("a-b", "back to it"), ("b-c-b", "from 'b' to 'c'")],
)
def test_bad_metapaths(path, message, planted):
    with pytest.raises(ValueError, match=message):
        Asp2Vec(metapaths=[path]).fit(make_graph(60, node_types=["a", "b", "c"])[0])
    with pytest.raises(ValueError, match="node_types"):
        Asp2Vec(metapaths=[path]).fit(planted[0])
