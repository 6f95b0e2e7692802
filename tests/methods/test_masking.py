"""The bends that the trained methods learn by restoring hidden hops."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from skorch.callbacks import Callback
from torch.nn.functional import gelu

from skembed import DANE, SANRL, DiffusionEmbedding, Graph
from skembed.datasets import make_graph
from skembed.methods._masking import N_EPOCHS, MaskedBends
from tests.helpers import fitted_step


def learn(rows, hops, n_epochs=N_EPOCHS):
    step = MaskedBends(width=8, hops=hops, masking=0.35, n_epochs=n_epochs)
    with torch.no_grad():
        return fitted_step(step, torch.tensor(rows, dtype=torch.float32))


def bends(rows):
    return learn(rows, (0, 0, 1, 1, 2, 2)).apply(torch.tensor(rows).float()).numpy(force=True)


def r2(vectors, y):
    return cross_val_score(Ridge(), vectors, y).mean()


@pytest.fixture(scope="module")
def table():
    return Graph(make_graph(600)[0].adjacency, np.random.default_rng(0).normal(size=(600, 4)))


def test_training_finds_the_curve_that_ties_one_hop_to_another():
    own = np.random.default_rng(0).normal(size=(2000, 12))
    curve = own[:, 0] * own[:, 1]

    def readable(near, n_epochs):
        layer = learn(np.column_stack([own, near]), (0,) * 12 + (1,), n_epochs).layer_
        return r2(gelu(torch.tensor(own @ layer[:12] + layer[-1])).numpy(), curve)

    assert readable(curve, N_EPOCHS) > 0.7
    assert max(readable(curve, 0), readable(np.roll(curve, 1), N_EPOCHS)) < 0.5


def test_the_bends_are_standard_and_repeat_nothing_linear():
    rows = np.random.default_rng(0).normal(size=(2000, 6))
    out = bends(rows)
    assert np.mean(out**2) == pytest.approx(1, abs=0.01)
    assert abs(np.column_stack([rows, np.ones(2000)]).T @ out / 2000).max() < 0.01


@pytest.mark.parametrize("n_distinct", [1, 2, 5])
def test_a_profile_without_curves_is_not_blown_up(n_distinct):
    rows = np.tile(np.random.default_rng(0).normal(size=(n_distinct, 6)), (200, 1))
    assert np.mean(bends(rows) ** 2) < 0.5


def test_each_column_of_the_profile_has_its_hop(table):
    hops = SANRL().fit(table).steps_["masked_bends"].hops
    assert hops == (0, 1, 2, 3, *np.repeat([0, 1, 2, 3], 4))


def test_the_means_of_curves_nearby_become_readable(table):
    walk = table.adjacency / table.adjacency.sum(axis=1).clip(1)[:, None]
    target = walk @ (np.asarray(table.attributes) ** 2).sum(axis=1)
    learned, random = (SANRL(masking=rate).fit_transform(table) for rate in (0.35, 0))
    assert r2(learned, target) > r2(random, target) + 0.2


def test_no_epochs_leave_the_layer_untrained_whatever_the_cache_holds(table, monkeypatch):
    def layer(**parameters):
        return DANE(**parameters).fit(table).steps_["masked_bends"].layer_

    trained, untrained = layer(max_epochs=1), layer(max_epochs=0)
    np.testing.assert_array_equal(untrained, layer(max_epochs=0, masking=0.7))
    monkeypatch.setattr("skembed.methods._profile.N_EPOCHS", 0)
    assert abs(trained - layer(max_epochs=1)).max() > 0.1


def test_the_history_and_the_callbacks_are_the_methods_own(table):
    seen = []

    class Record(Callback):
        def on_epoch_end(self, net, **kwargs):
            seen.append(net.history[-1, "train_loss"])

    fitted = SANRL(max_epochs=2, callbacks=[Record()]).fit(table)
    assert "masked_bends" in fitted.steps_
    assert seen == fitted.loss_curve_
    assert fitted.n_iter_ == 2


def test_without_masking_the_bends_are_random_planes(table):
    for estimator in SANRL(masking=0), DiffusionEmbedding():
        assert estimator.fit(table).steps_["bends"].kind == "Bends"


def test_a_new_node_moves_no_old_vector(table):
    fitted = SANRL().fit(table)
    grown = table.add_nodes(np.full((1, 4), 9.0)).add_edges([(600, 0)])
    vectors = fitted.transform(grown)
    np.testing.assert_allclose(vectors[:600], fitted.embedding_, atol=1e-3)
    assert np.linalg.norm(vectors[600]) < 40
