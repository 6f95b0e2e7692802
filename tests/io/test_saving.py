import datetime
import errno
import json
import pickle
import re
import subprocess
import sys
import uuid
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from skorch.callbacks import EpochTimer

from skembed import DANE, Graph, load, save
from skembed.io import write_word2vec
from skembed.link_prediction import EdgeEmbedder, split_edges
from tests.helpers import ESTIMATORS, assert_same_state, quick

FORMAT_1 = Path(__file__).parent / "format1"
GRAPH = Graph(
    np.eye(3, k=1),
    pd.DataFrame({"age": [1, None, 3], "city": ["a", "b", "a"]}),
    {"mail": np.eye(3, k=2), 7: np.eye(3)},
    node_ids=["007", 7, "é\n"],
    node_types=["x", "y", "x"],
)


def assert_same_graph(first, second):
    assert repr(first) == repr(second)
    assert first.node_ids.tolist() == second.node_ids.tolist()
    assert first.attribute_names == second.attribute_names
    matrices = ([g.adjacency, g.attributes, *g.layers.values()] for g in (first, second))
    for one, other in zip(*matrices, strict=True):
        assert_array_equal(one.toarray(), other.toarray())


def rewrite(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


@pytest.mark.parametrize("graph", [GRAPH, GRAPH[[2, 0]], Graph([[0]]), Graph(node_ids=[10**30, 5])])
def test_graphs(graph, tmp_path):
    save(graph, tmp_path / "file")
    assert_same_graph(load(tmp_path / "file"), graph)


@pytest.mark.parametrize(
    "ids",
    [
        [(0, 1), ("a", (2.5, datetime.date(2024, 1, 5)))],
        [0.5, 2**60 + 1],
        [0.1, 0.25],
        np.array([2**63 + 1, 1], "u8"),
        [datetime.date(2024, 1, 5), datetime.date(9999, 12, 31)],
        pd.to_datetime(["2024-01-05 10:00:00.000000001", "2024-01-05 10:00:00.000000002"]),
        pd.date_range("2024-03-31", periods=2, tz="Europe/Oslo"),
        [b"\xff", uuid.UUID(int=5)],
    ],
)
def test_ids_keep_their_values_and_types(ids, tmp_path):
    graph = Graph(node_ids=ids)
    save(graph, tmp_path / "file")
    loaded = load(tmp_path / "file")
    assert list(map(repr, loaded.node_ids)) == list(map(repr, graph.node_ids))
    assert loaded.select(list(ids)[::-1]).indices.tolist() == [1, 0]


def test_estimators(make, tmp_path):
    fitted = make().set_output(transform="pandas").fit(GRAPH)
    save(fitted, tmp_path / "file")
    loaded = load(tmp_path / "file")
    assert_same_state(loaded, fitted)
    assert (loaded.get_params(), loaded.history_) == (fitted.get_params(), fitted.history_)
    assert loaded.transform(GRAPH).equals(fitted.transform(GRAPH))


def test_an_edge_embedder(planted, tmp_path):
    pairs, y = split_edges(planted[0])
    fitted = EdgeEmbedder(quick("Node2Vec")).fit(pairs, y)
    save(fitted, tmp_path / "file")
    assert_array_equal(load(tmp_path / "file").transform(pairs), fitted.transform(pairs))


def test_a_format_1_graph_opens_whole():
    assert_same_graph(load(FORMAT_1 / "graph.skembed"), GRAPH)


@pytest.mark.parametrize("folder", ["format1", "format2"])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_saved_estimator_still_embeds_new_nodes_as_it_did(folder, name):
    folder = FORMAT_1.with_name(folder)
    vectors = load(folder / f"{name}.skembed").transform(load(folder / "grown.skembed"))
    with np.load(folder / "expected.npz") as expected:
        assert_allclose(vectors, expected[name], atol=1e-3)


def test_a_format_1_estimator_is_upgraded_once_and_trains_on(tmp_path):
    old, grown = load(FORMAT_1 / "DMGI.skembed"), load(FORMAT_1 / "grown.skembed")
    assert old.column_focus == 0
    save(old, tmp_path / "file")
    assert_same_state(load(tmp_path / "file"), old)
    assert old.set_params(warm_start=True).fit(grown).embedding_.shape == (25, 6)


@pytest.mark.parametrize(
    ("obj", "message"),
    [
        (Graph(node_ids=[frozenset([1])]), r"node id frozenset\(\{1\}\)"),
        (DANE(callbacks=[EpochTimer()]), "callbacks"),
        ("x", "Graph or an estimator"),
    ],
)
def test_what_cannot_be_saved_is_refused_by_name(obj, message, tmp_path):
    with pytest.raises(TypeError, match=message):
        save(obj, tmp_path / "file")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_save_keeps_the_old_file(error, tmp_path, monkeypatch):
    def fail(*args, **kwargs):
        raise error

    save(GRAPH, tmp_path / "file")
    monkeypatch.setattr(np.lib.format, "write_array", fail)
    with pytest.raises(type(error)):
        save(Graph([[0]]), tmp_path / "file")
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
    assert_same_graph(load(tmp_path / "file"), GRAPH)


@settings(max_examples=200)
@given(share=st.floats(0, 0.999), byte=st.none() | st.integers(1, 255))
def test_a_cut_or_changed_file_is_refused_or_still_right(tmp_path_factory, share, byte):
    data = bytearray((FORMAT_1 / "graph.skembed").read_bytes())
    position, path = int(share * len(data)), tmp_path_factory.getbasetemp() / "damaged"
    data[position] ^= byte or 0
    path.write_bytes(data if byte else data[:position])
    try:
        loaded = load(path)
    except ValueError as error:
        assert "is damaged" in str(error)  # noqa: PT017
    else:
        assert_same_graph(loaded, GRAPH)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("DANE", b'"format": 1', b'"format": 9', "format 9.*upgrade"),
        ("DANE", b'"DANE"', b'"os.system"', "damaged"),
        ("DANE", b'"embedding_"', b'"__class__"', "damaged"),
        ("graph", b"(2,), }         ", b"(9999999999,), }", "size that it claims"),
        ("graph", b"'<f4'", b"'|O' ", "damaged"),
        ("graph", b", 3, 3]", b", 3, 1]", "damaged"),
    ],
)
def test_crafted_files_are_refused(file, old, new, message, tmp_path):
    path = rewrite(
        FORMAT_1 / f"{file}.skembed", tmp_path / "file", lambda _, data: data.replace(old, new)
    )
    with pytest.raises(ValueError, match=message):
        load(path)


def test_other_files_are_refused(tmp_path):
    (tmp_path / "pickle").write_bytes(pickle.dumps(GRAPH))
    with zipfile.ZipFile(tmp_path / "bomb", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "skembed.json", json.dumps({"format": 1, "written_by": "", "content": " " * 10**6})
        )
    for name in "pickle", "bomb":
        with pytest.raises(ValueError, match="not a skembed file"):
            load(tmp_path / name)


@pytest.mark.parametrize("binary", [False, True])
def test_gensim_reads_word2vec_files(binary, tmp_path):
    gensim = pytest.importorskip("gensim.models")
    graph = Graph(np.eye(3, k=1), node_ids=["007", "7", "é"])
    fitted = quick("Node2Vec").fit(graph)
    write_word2vec(fitted, graph[::-1], tmp_path / "vectors", binary=binary)
    vectors = gensim.KeyedVectors.load_word2vec_format(tmp_path / "vectors", binary=binary)
    assert_array_equal(vectors[["007", "7", "é"]], fitted.embedding_)


@pytest.mark.parametrize("ids", [["Port Vale", "a"], ["", "a"]])
def test_word2vec_refuses_ids_that_it_would_garble(ids, tmp_path):
    with pytest.raises(ValueError, match=f"node id '{ids[0]}'"):
        write_word2vec(np.eye(2), Graph(node_ids=ids), tmp_path / "vectors")


@pytest.mark.parametrize("setting", ["n_hops", "rank", "width"])
def test_a_loaded_model_keeps_the_limits_of_a_fit(planted, tmp_path, setting):
    save(quick("DiffusionEmbedding").fit(planted[0]), tmp_path / "good")
    with zipfile.ZipFile(tmp_path / "good") as good, zipfile.ZipFile(tmp_path / "bad", "w") as bad:
        for name in good.namelist():
            huge = f'["{setting}", 400000000]'.encode()
            bad.writestr(name, re.sub(rf'\["{setting}", \d+\]'.encode(), huge, good.read(name)))
    with pytest.raises(ValueError, match=f"{setting}.*400000000"):
        load(tmp_path / "bad")


def test_the_next_save_clears_what_a_killed_one_left_and_spares_a_running_one(tmp_path):
    script = (
        "import sys; from skembed._utils.files import atomic_write\n"
        "with atomic_write(sys.argv[1]) as file: file.write(b'half'); print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, tmp_path / "graph"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        save(Graph([[0]]), tmp_path / "graph")
        assert len(list(tmp_path.rglob("graph"))) == 2
        writer.kill()
    save(Graph([[0]]), tmp_path / "graph")
    assert [path.name for path in tmp_path.iterdir()] == ["graph"]
