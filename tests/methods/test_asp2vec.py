import numpy as np
import pytest
import scipy.sparse as sp
import torch
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from torch.nn.functional import cosine_similarity, logsigmoid

from skembed import Asp2Vec, Graph
from skembed._numeric import skipgram_training
from skembed._numeric.walks import draw, uniform
from skembed.datasets import make_graph
from skembed.methods._asp2vec._codes import assign_aspects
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
    fitted = Asp2Vec(n_components=16, max_epochs=20).fit(graph)
    assert fitted.center_vectors_.shape == (400, 15)
    assert fitted.aspect_vectors_.shape == (400, 5, 15)
    np.testing.assert_allclose(fitted.aspect_weights_.sum(axis=1), 1, rtol=1e-5)
    communities = (member == 1).T @ fitted.center_vectors_
    nearest = (fitted.aspect_vectors_ @ communities.T).argmax(axis=2)
    is_recovered = (np.eye(4)[nearest].any(axis=1) == (member > 0)).all(axis=1)
    assert is_recovered[:80].mean() > 0.8
    assert is_recovered[80:].mean() > 0.9


@pytest.mark.parametrize(("start", "shows"), [("communities", True), ("copies", False)])
def test_weights_show_memberships(start, shows, overlapping):
    graph, member = overlapping
    weights = Asp2Vec(n_components=16, aspect_init=start).fit(graph).aspect_weights_
    n_in_use = 1 / (weights**2).sum(axis=1)
    assert (roc_auc_score(member.max(axis=1) < 1, n_in_use) > 0.9) == shows
    own = ((member == 1).T @ weights).argmax(axis=1)
    assert (np.abs(weights[:, own] - member).sum(axis=1).mean() < 0.3) == shows


def test_linked_communities_get_different_aspects():
    ring = sp.csr_array(np.roll(np.eye(12), 1, axis=1))
    aspects = assign_aspects(np.arange(12) // 2, ring + ring.T, 3)[::2]
    assert (aspects != np.roll(aspects, 1)).all()
    assert len(set(assign_aspects(np.arange(12) // 2, ring + ring.T, 6))) == 6


def test_the_community_start_leaves_the_embedding(planted):
    first, second = (
        Asp2Vec(n_components=16, max_epochs=0, aspect_init=start).fit_transform(planted[0])
        for start in ("communities", "copies")
    )
    assert_allclose(first, second, atol=1e-4)


def test_weights_ignore_the_unit_of_the_edges(overlapping):
    edges = overlapping[0].adjacency
    first, second = (Asp2Vec(n_components=16).fit(Graph(edges * unit)) for unit in (1, 2.0**-30))
    assert_allclose(first.aspect_weights_, second.aspect_weights_, atol=1e-4)


def test_as_published_is_an_ordinary_estimator(planted):
    fitted = clone(Asp2Vec.as_published(n_aspects=3, walk_length=20)).fit(planted[0])
    assert fitted.aspect_vectors_.shape[1:] == (3, 20)
    assert_allclose(fitted.embedding_, fitted.center_vectors_ + fitted.aspect_vectors_.mean(axis=1))
    assert accuracy(fitted.embedding_, planted[1]) > 0.9


def test_the_published_start_is_small_noise(planted):
    fitted = Asp2Vec.as_published(warm_up_epochs=0, max_epochs=0).fit(planted[0])
    assert fitted.embedding_.std() == pytest.approx(0.01, rel=0.1)


def published_walk(P, Q, walk, stream, rate):
    """Descend on the paper's loss at each position, with the kernel's random numbers."""
    total, n_pairs, uniformly = 0, 0, (np.ones(len(P), "f"), np.zeros(len(P), np.int32))
    uniform(stream)  # the first position, which is 0 here
    for position, centre in enumerate(walk):
        window = walk[max(position - 3, 0) : position] + walk[position + 1 : position + 4]
        negatives = [[draw(*uniformly, 0, len(P), stream) for _ in range(2)] for _ in window]
        gumbel = -(-torch.tensor([uniform(stream) for _ in range(5)]).log()).log()
        scores = Q @ P[centre]
        shares = ((scores[window].mean(dim=0) + gumbel) / 0.5).softmax(dim=0)
        losses = -logsigmoid(scores[window]) - logsigmoid(-scores[torch.tensor(negatives)]).sum(1)
        loss = (losses @ shares).sum()
        for table, gradient in zip((P, Q), torch.autograd.grad(loss, (P, Q)), strict=True):
            table.data -= rate * gradient
        total, n_pairs = total + loss.item(), n_pairs + len(window)
    return total, n_pairs


@pytest.mark.parametrize(("separation", "weight"), [("mean", 0.01), ("sum", 0.01 / (30 * 5))])
def test_a_published_epoch_follows_the_paper(separation, weight, monkeypatch):
    """An epoch of a small graph is one block of walks, and one step on the regulariser."""
    edges = np.triu(np.random.default_rng(0).random((30, 30)) < 0.1, 1)
    edges |= np.eye(30, k=1, dtype=bool)
    train_walks, calls = skipgram_training.train_walks, []

    def recorded(tables, objective, noise, walks, rate, stream):
        calls.append(([table.copy() for table in tables], walks, stream.copy()))
        return train_walks(tables, objective, noise, walks, rate, stream)

    monkeypatch.setattr(skipgram_training, "train_walks", recorded)
    # After a short warm-up, vectors are so small that the regulariser's step is capped.
    fitted = Asp2Vec.as_published(walk_length=8, warm_up_epochs=200, max_epochs=1, cache=False)
    # A sum over 30 nodes, against a mean over 5 aspects, weighs 150 times as much as a mean.
    fitted.set_params(separation=separation, separation_weight=weight)
    fitted.set_params(learning_rate=0.025, clip_warm_up=False).fit(Graph(edges))
    start, walks, stream = calls[-1]
    assert (start[1] == start[0][:, None]).all()
    assert sorted(walks[:, 0]) == list(range(30))
    assert (edges | edges.T)[walks[:, :-1], walks[:, 1:]].all()

    P, Q = (torch.tensor(table, dtype=torch.double, requires_grad=True) for table in start)
    loss, n_pairs = np.sum([published_walk(P, Q, w, stream, 0.025) for w in walks.tolist()], axis=0)
    first, second = np.triu_indices(5, 1)
    cosines = cosine_similarity(Q[:, first], Q[:, second], dim=2).abs()
    similarity = (cosines * (cosines >= 0.5)).sum(dim=1).mean()
    parting = 0.025 * 0.01 * n_pairs * torch.autograd.grad(similarity, Q)[0]
    P, Q = P.detach().numpy(), (Q - parting).detach().numpy()

    assert fitted.loss_curve_ == pytest.approx([loss / n_pairs + weight * similarity.item()], 0.005)
    for found, expected, before in zip(
        (fitted.center_vectors_, fitted.aspect_vectors_), (P, Q), start, strict=True
    ):
        error = np.linalg.norm(found - expected) / np.linalg.norm(expected - before)
        assert error < 0.007  # half of the regulariser's part
    assert_allclose(fitted.embedding_, P + Q.mean(axis=1), atol=0.01)


def test_a_clipped_warm_up_leaves_no_vector_longer_than_one(planted):
    model = Asp2Vec.as_published(max_epochs=0, learning_rate=0.05)
    clipped, free = (
        np.linalg.norm(model.set_params(clip_warm_up=clip).fit(planted[0]).center_vectors_, axis=1)
        for clip in (True, False)
    )
    assert clipped.max() <= 1 < free.max()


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
