"""The nonlinear side features of the trained methods."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

from skembed import SANRL, DiffusionEmbedding, Graph
from skembed._engine.steps import RandomLayer
from skembed.datasets import make_graph
from tests.helpers import fitted_step


def curves(rows):
    rows = torch.tensor(rows, dtype=torch.float32)
    return fitted_step(RandomLayer(width=8), rows).apply(rows).numpy(force=True)


def r2(vectors, y):
    return cross_val_score(Ridge(), vectors, y).mean()


@pytest.fixture(scope="module")
def table():
    return Graph(make_graph(600)[0].adjacency, np.random.default_rng(0).normal(size=(600, 4)))


def test_the_features_are_standard_and_repeat_nothing_linear():
    rows = np.random.default_rng(0).normal(size=(2000, 6))
    out = curves(rows)
    assert np.mean(out**2) == pytest.approx(1, abs=0.01)
    assert abs(np.column_stack([rows, np.ones(2000)]).T @ out / 2000).max() < 0.01


@pytest.mark.parametrize("n_distinct", [1, 2, 5])
def test_a_table_without_curves_is_not_blown_up(n_distinct):
    rows = np.tile(np.random.default_rng(0).normal(size=(n_distinct, 6)), (200, 1))
    assert np.mean(curves(rows) ** 2) < 0.5


def test_the_means_of_curves_nearby_become_readable(table):
    walk = table.adjacency / table.adjacency.sum(axis=1).clip(1)[:, None]
    target = walk @ (np.asarray(table.attributes) ** 2).sum(axis=1)
    layer, planes = (method().fit_transform(table) for method in (SANRL, DiffusionEmbedding))
    assert r2(layer, target) > r2(planes, target) + 0.2


def test_a_new_node_moves_no_old_vector(table):
    fitted = SANRL().fit(table)
    grown = table.add_nodes(np.full((1, 4), 9.0)).add_edges([(600, 0)])
    vectors = fitted.transform(grown)
    np.testing.assert_allclose(vectors[:600], fitted.embedding_, atol=1e-3)
    assert np.linalg.norm(vectors[600]) < 40
