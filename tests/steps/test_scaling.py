import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from skembed._engine.steps.sampling import sample_nodes
from tests.helpers import new_fitting
from tests.helpers import scaled as scaled_rows


def scaler_of(table):
    return scaled_rows(table).step


def scaled(table):
    return scaled_rows(table).matrix().toarray()


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr("skembed._engine.steps.sampling._SAMPLE_ROWS", 50)


@pytest.mark.parametrize("sentinel", [999_999_999, -1e30])
@pytest.mark.parametrize("usual", [0, 40])
def test_a_sentinel_leaves_the_other_values_as_they_were(usual, sentinel):
    rng = np.random.default_rng(0)
    table = np.column_stack([np.full(2000, float(usual)), rng.poisson(0.3, 2000)])
    table[:150, 0] = rng.lognormal(4, 0.5, 150)
    expected = scaled(table)
    table[0, 0] = sentinel
    assert_allclose(scaled(table)[1:], expected[1:], rtol=0.03)


def test_one_value_among_blanks_is_a_flag():
    rows = scaled([[1, np.nan, 7], [np.nan, np.nan, 7], [1, np.nan, 7]])
    assert (rows > 0).tolist() == [[True], [False], [True]]


def test_a_gap_in_a_placeholder_is_a_flag_only_beside_real_attributes():
    table = np.column_stack([np.ones(100), np.arange(100)])
    table[0, 0] = np.nan
    assert scaler_of(table).columns.tolist() == [0, 1]
    assert scaler_of(table[:, :1]).columns.tolist() == []


@pytest.mark.parametrize(("usual", "rare"), [(0, 1), (1, 0), (1, 2), (np.nan, 1)])
def test_columns_too_rare_for_the_sample_survive(small_sample, usual, rare):
    table = np.column_stack([np.full((5000, 10), float(usual)), np.ones(5000), np.zeros(5000)])
    table[np.arange(10) * 7, np.arange(10)] = rare
    assert sorted(scaler_of(table).columns) == list(range(10))
    rows = scaled(table)
    assert (abs(rows[:70:7] - rows[-1]).max(axis=1) > 0.01).all()


def test_a_lone_flag_survives_a_sample_of_filled_rows(small_sample):
    assert scaler_of(np.arange(1000)[:, None] % 5 == 0).columns.tolist() == [0]
    assert not len(scaler_of(np.zeros((1000, 2))).columns)


def test_the_sample_stays_bounded(small_sample):
    assert len(sample_nodes(sp.eye_array(1000).tocsr(), new_fitting())) == 100
    assert len(sample_nodes(np.arange(1000.0)[:, None], new_fitting())) == 50
