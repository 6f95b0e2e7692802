import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

from skembed import Graph

pyg = pytest.importorskip("torch_geometric.data")
transforms = pytest.importorskip("torch_geometric.transforms")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:.*[Ss]parse")

ENDS, WEIGHTS = torch.tensor([[0, 1], [1, 2]]), torch.tensor([50.0, 2])
MATRIX = torch.tensor([[0, 50.0, 0], [0, 0, 2], [0, 0, 0]])


def data(**fields):
    return pyg.Data(num_nodes=3, **fields)


def typed(ends):
    result = pyg.HeteroData()
    result["author"].num_nodes, result["paper"].num_nodes = 2, 3
    result["author", "writes", "paper"].edge_index = torch.tensor(ends)
    return result


def edges(source, **options):
    return Graph.from_pyg(source, **options).adjacency.toarray()


@pytest.mark.parametrize(
    "make",
    [
        lambda: data(edge_index=ENDS, edge_weight=WEIGHTS.bfloat16(), edge_attr=torch.eye(2)),
        lambda: data(edge_index=ENDS, weight=WEIGHTS),
        lambda: data(adj=MATRIX),
        lambda: data(adj=MATRIX.to_sparse()),
        lambda: data(adj_t=MATRIX.T.to_sparse_csr()),
        lambda: transforms.ToSparseTensor()(data(edge_index=ENDS, edge_weight=WEIGHTS)),
    ],
)
def test_every_place_for_weighted_edges_is_read(make):
    assert_array_equal(edges(make()), MATRIX)
    assert_array_equal(edges(make(), weight=None), MATRIX > 0)


@pytest.mark.parametrize("field", ["edge_attr", "msg"])
def test_a_field_that_may_hold_weights_is_a_question(field):
    source = data(edge_index=ENDS, edge_attr=WEIGHTS[:, None])
    if field == "msg":
        source = pyg.TemporalData(*ENDS, t=torch.arange(2), msg=WEIGHTS[:, None])
    with pytest.raises(ValueError, match=f"weight='{field}'.*weight=None"):
        edges(source)
    assert_array_equal(edges(source, weight=field), MATRIX)
    assert_array_equal(edges(source, weight=None), MATRIX > 0)


def test_weights_of_nodes_are_not_taken_for_those_of_edges():
    assert_array_equal(edges(data(edge_index=ENDS, weight=torch.arange(3))), MATRIX > 0)


def test_edge_types_become_layers():
    source = data(edge_index=ENDS, edge_type=torch.tensor([7, 3]), node_type=torch.arange(3))
    graph = Graph.from_pyg(source)
    assert {k: m.nonzero()[0].tolist() for k, m in graph.layers.items()} == {3: [1], 7: [0]}
    assert graph.node_types.tolist() == ["0", "1", "2"]
    assert list(Graph.from_pyg(source, layer=None).layers) == ["edges"]


def test_typed_matrices_and_batches():
    source = typed([[0, 1], [2, 0]])
    assert_array_equal(edges(transforms.ToSparseTensor()(source)), edges(source))
    batch = Graph.from_pyg(pyg.Batch.from_data_list([source, source]))
    assert np.transpose(batch.adjacency.nonzero()).tolist() == [[0, 6], [1, 4], [2, 9], [3, 7]]
    batch = pyg.Batch.from_data_list([data(edge_index=ENDS, edge_weight=WEIGHTS)] * 2)
    assert_array_equal(edges(batch), torch.block_diag(MATRIX, MATRIX))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (typed([[2], [0]]), {}, "the source 2, but there are 2"),
        (typed([[0], [-1]]), {}, "the target -1"),
        (typed([[0, 1], [1, 2], [0, 0]]), {}, r"shape \(2, n_edges\)"),
        (data(adj=torch.ones(2, 2)), {}, r"shape \(3, 3\)"),
        (data(adj=torch.ones(2, 3, 3)), {}, "two dimensions"),
        (data(adj=MATRIX, edge_index=ENDS), {}, "edge_index and adj .* differ"),
        (data(adj=MATRIX, edge_type=torch.arange(2)), {}, "layer=None"),
        (data(train_pos_edge_index=ENDS), {}, "train_pos_edge_index"),
        (data(edge_index=ENDS, weight=-WEIGHTS), {}, "weight=None"),
        (data(edge_index=ENDS), {"weight": "typo"}, "not among"),
        (data(edge_index=ENDS, edge_attr=torch.eye(2)), {"weight": "edge_attr"}, "one value"),
        (pyg.Data(num_nodes=10**13), {}, "GiB"),
    ],
)
def test_refusals(source, options, message):
    with pytest.raises(ValueError, match=message):
        Graph.from_pyg(source, **options)


def test_a_list_of_graphs_is_not_one_graph():
    with pytest.raises(TypeError, match="from_data_list"):
        Graph.from_pyg([data(edge_index=ENDS)])
