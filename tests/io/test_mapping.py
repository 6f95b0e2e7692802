"""Mapped files give the results of files that are read."""

import mmap
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skembed import Graph, load, save
from skembed.datasets import make_graph
from tests.helpers import NAMES, quick

GRAPH = make_graph(80, n_attributes=6)[0]


def is_mapped(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(getattr(array, "obj", array), mmap.mmap)


def mapped(value, path):
    save(value, path)
    return load(path, mmap_mode="r")


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
def test_a_mapped_model_transforms_serves_and_trains_on(name, tmp_path):
    model = quick(name).fit(GRAPH)
    twin, graph = mapped(model, tmp_path / "model"), mapped(GRAPH, tmp_path / "graph")
    assert is_mapped(twin.embedding_)
    assert not twin.embedding_.flags.writeable
    for change in (
        lambda g: g,
        lambda g: g.add_edges([(0, 50)]),
        lambda g: g.add_nodes(np.ones((1, 6))).add_edges([(80, 3)]),
    ):
        assert_array_equal(twin.transform(change(graph)), model.transform(change(GRAPH)))
    if "warm_start" in model.get_params():
        twin.set_params(warm_start=True).fit(graph)
        assert_array_equal(twin.embedding_, model.set_params(warm_start=True).fit(GRAPH).embedding_)


def test_a_graph_is_not_copied_and_outlives_its_file(tmp_path):
    graph = Graph(GRAPH.adjacency, np.arange(1.0, 161).reshape(80, 2))
    context = mapped(graph, tmp_path / "graph")._whole
    assert all(is_mapped(a) and a.ctypes.data % 64 == 0 for a in context._own_arrays())
    save(Graph([[0, 1], [1, 0]]), tmp_path / "graph")
    assert_array_equal(context.attributes, graph._whole.attributes)
    assert_array_equal(context.adjacency.toarray(), graph.adjacency.toarray())


def test_indices_are_still_checked(tmp_path):
    save(GRAPH, path := tmp_path / "graph")
    indices = GRAPH.adjacency.indices
    path.write_bytes(path.read_bytes().replace(indices.tobytes(), (indices + 1).tobytes()))
    with pytest.raises(ValueError, match="damaged"):
        load(path, mmap_mode="r")


@pytest.mark.parametrize("folder", ["format1", "format2"])
def test_earlier_formats_load(folder):
    folder = Path(__file__).parent / folder
    vectors = [
        load(folder / "DANE.skembed", mmap_mode=mode).transform(
            load(folder / "grown.skembed", mmap_mode=mode)
        )
        for mode in (None, "r")
    ]
    assert_array_equal(*vectors)


def test_the_archive_stays_valid_and_other_modes_are_refused(tmp_path):
    save(GRAPH, tmp_path / "graph")
    with zipfile.ZipFile(tmp_path / "graph") as archive:
        assert archive.testzip() is None
    with pytest.raises(ValueError, match="mmap_mode"):
        load(tmp_path / "graph", mmap_mode="r+")
