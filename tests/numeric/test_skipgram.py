"""The kernel's steps against autograd on the formulas."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch.nn.functional import cosine_similarity, logsigmoid, one_hot

from skembed._numeric import skipgram
from skembed._numeric.walks import make_noise, make_walker, new_stream

CENTRE, NEGATIVES, WINDOW, RATE, TAU = 0, [1, 2], [3, 4, 5], 0.005, 0.5


def tables(n_aspects):
    rng = np.random.default_rng(0)
    return rng.normal(0, 0.5, (7, 6)).astype("f"), rng.normal(0, 0.5, (7, n_aspects, 6)).astype("f")


def formula(P, Q, selector, gumbel):
    Q = Q.mean(dim=1, keepdim=True) if selector is None else Q
    noise = logsigmoid(-Q[NEGATIVES] @ P[CENTRE]).sum(dim=0)
    losses = (-logsigmoid(Q[WINDOW] @ P[CENTRE]) - noise).sum(dim=0)
    if selector in (None, "uniform"):
        return losses.mean()
    fits = Q[WINDOW].mean(dim=0) @ P[CENTRE]
    shares = (fits if selector == "softmax" else (fits + gumbel) / TAU).softmax(dim=0)
    if selector == "hard":
        shares = one_hot(shares.argmax(), len(shares)) + shares - shares.detach()
    return shares @ losses


@pytest.mark.slow
@pytest.mark.parametrize(
    ("selector", "n_aspects"), [(None, 1), (None, 3), *((s, 3) for s in skipgram.SELECTORS)]
)
def test_a_step_follows_the_gradient(selector, n_aspects):
    centres, contexts = tables(n_aspects)
    P, Q = (torch.tensor(table, requires_grad=True) for table in (centres, contexts))
    gumbel = np.array([0.3, -0.2, 0.1], "f") * (selector in ("gumbel", "hard"))
    expected = formula(P, Q, selector, torch.tensor(gumbel))
    expected.backward()

    nodes, slopes = np.array(NEGATIVES + WINDOW, np.int32), np.zeros((5, n_aspects), "f")
    skipgram.score(centres, contexts, CENTRE, nodes, 5, slopes)
    if selector is None:
        loss = skipgram.pool(slopes, 2, 5, 3)
    else:
        loss = skipgram.select(
            slopes, 2, 5, 3, np.tile(gumbel, (3, 1)), skipgram.SELECTORS.index(selector), TAU
        )
    skipgram.descend(
        centres, contexts, CENTRE, nodes, 5, slopes, np.zeros(6, "f"), np.float32(RATE)
    )

    assert loss == pytest.approx(expected.item(), rel=0.005)
    for before, after in (P, centres), (Q, contexts):
        assert_allclose((before.detach().numpy() - after) / RATE, before.grad, atol=0.01)


def test_the_regulariser_follows_its_gradient():
    contexts = tables(3)[1]
    Q = torch.tensor(contexts, requires_grad=True)
    cosines = cosine_similarity(Q[:, [0, 0, 1]], Q[:, [1, 2, 2]], dim=2).abs()
    assert 0 < (cosines >= 0.3).sum() < cosines.numel()
    expected = (cosines * (cosines >= 0.3)).sum()
    expected.backward()
    assert skipgram.separate_aspects(contexts, np.arange(7), 0.3, RATE) == pytest.approx(
        expected.item()
    )
    assert_allclose((Q.detach().numpy() - contexts) / RATE, Q.grad, atol=1e-3)


def test_padding_is_never_trained_on():
    centres, contexts = tables(1)
    walker = make_walker(sp.csr_array(np.pad(np.eye(3, k=1, dtype="f"), (0, 4))))
    objective = skipgram.Objective(
        1, 1, True, True, skipgram.UNIFORM, 1.0, walker.types, np.zeros(1, bool)
    )
    walks = np.array([[0, 1, 2, -1, -1], [2, -1, -1, -1, -1]], np.int32)
    _, n_pairs = skipgram.train_walks(
        skipgram.Tables(centres, contexts),
        objective,
        make_noise(walker),
        walks,
        0.1,
        new_stream(np.random.default_rng(0)),
    )
    assert n_pairs == 4
    assert_array_equal(contexts[3:], tables(1)[1][3:])  # index -1 would be the last row
    assert (contexts[:3] != tables(1)[1][:3]).all()


def test_edges_select_the_aspect_that_fits():
    centres = np.array([[1, 0], [0, 1], [0, 0]], "f")
    contexts = np.array([[[0, 1], [0, 1]], [[1, 0], [0, 1]], [[0, 1], [1, 0]]], "f")
    links = sp.csr_array(np.array([[0, 1, 3], [1, 0, 0], [3, 0, 0]], "f"))
    counts = skipgram.count_selections(
        skipgram.Tables(centres, contexts), links.indptr, links.indices, links.data
    )
    assert_allclose(counts, [[1, 3], [0.5, 0.5], [1.5, 1.5]], atol=1e-6)
