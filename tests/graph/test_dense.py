import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from skembed import Graph, load, save
from skembed.graph import context_of, links


@given(arrays("f", (7, 3), elements=st.sampled_from([0, -0.0, 1, -2.5, 3, np.nan])))
def test_the_fingerprint_is_that_of_the_sparse_form(values):
    dense = context_of(Graph(attributes=values)).schema.fingerprint
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("skembed.graph._attributes.is_mostly_filled", lambda *_: False)
        sparse = context_of(Graph(attributes=values))
    assert sp.issparse(sparse.attributes)
    assert dense == sparse.schema.fingerprint


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sp.csr_array])
def test_filled_attributes_are_held_dense_and_shown_sparse(form, tmp_path):
    values = np.arange(12.0).reshape(4, 3)
    graph = Graph(attributes=form(values))
    save(graph, tmp_path / "graph")
    for other in graph, load(tmp_path / "graph"), graph.add_nodes(values)[:4].subgraph():
        assert isinstance(context_of(other).attributes, np.ndarray)
        assert_array_equal(other.attributes.toarray(), values)


def test_dense_attributes_are_copied():
    values = np.ones((3, 2), np.float32)
    graph = Graph(attributes=values)
    values[0] = 7
    assert graph.attributes.max() == 1


@given(arrays("f", (5, 5), elements=st.sampled_from([0, 0, 1, 1, 1 + 2**-23])), st.booleans())
def test_the_quick_test_for_symmetry_is_exact(weights, is_symmetric):
    weights = np.maximum(weights, weights.T) if is_symmetric else weights
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("skembed.graph._edges._LARGE", 1)
        patch.setattr("skembed.graph._edges._BLOCK_ROWS", 2)
        found = links(Graph(weights).adjacency).toarray()
    assert_array_equal(found, np.maximum(weights, weights.T) * (1 - np.eye(5)))
