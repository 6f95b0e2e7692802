"""One fit on a cluster of separate processes gives the vectors of a local fit."""

import os
import signal

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from skembed import DANE, DMGI, DiffusionEmbedding, Graph, Node2Vec, save
from skembed.datasets import make_graph
from skembed.io import read_graph
from tests.helpers import quick

distributed = pytest.importorskip("distributed")
from skembed.distributed import write_embedding  # noqa: E402
from skembed.distributed._tiles import Tiles  # noqa: E402

pytestmark = pytest.mark.slow

N = 9000
METHODS = ["DiffusionEmbedding", "DANE", "SANRL", "MVCDNE", "DMGI"]


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(2, **options) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr("skembed.distributed._workers._BAND_ROWS", 8192)
    monkeypatch.setattr("skembed.distributed._workers._STRIP_WIDTHS", (8,))


@pytest.fixture(scope="module")
def graph():
    return make_graph(N, n_attributes=12, mean_degree=6)[0]


def written(estimator, graph, folder, **options):
    write_embedding(estimator, graph, folder / "vectors.parquet", **options)
    return pd.read_parquet(folder / "vectors.parquet")


def assert_local(table, estimator, graph):
    assert table["id"].tolist() == graph.node_ids.tolist()
    expected = estimator.fit_transform(graph)
    assert_allclose(table[estimator.get_feature_names_out()], expected, atol=1e-3)


@pytest.mark.parametrize("name", METHODS)
def test_the_vectors_match_a_local_fit(name, graph, client, tmp_path):
    save(graph, tmp_path / "graph.skembed")
    estimator = quick(name, n_components=32)
    table = written(estimator, tmp_path / "graph.skembed", tmp_path, client=client)
    assert not hasattr(estimator, "embedding_")
    assert_local(table, estimator, graph)
    assert {path.name for path in tmp_path.iterdir()} == {"graph.skembed", "vectors.parquet"}


def test_a_worker_is_killed_in_the_middle(graph, client, tmp_path):
    marker = tmp_path / "killed"

    def die_in_a_write():
        write, count = Tiles.__setitem__, iter(range(100))

        def fatal(self, key, block):
            if next(count, 0) == 12 and not marker.exists():
                marker.touch()
                write(self, key, block * np.nan)  # as if only half of it were there
                os.kill(os.getpid(), signal.SIGKILL)
            write(self, key, block)

        Tiles.__setitem__ = fatal

    before = set(client.run(os.getpid).values())
    client.run(die_in_a_write)
    table = written(quick("DANE"), graph, tmp_path, client=client)
    assert marker.exists()
    assert before - set(client.run(os.getpid).values())
    assert_local(table, quick("DANE"), graph)


def test_tables_are_read_from_parquet(graph, tmp_path):
    rng, ids = np.random.default_rng(0), np.array([f"n{i}" for i in range(N)])
    edges = pd.DataFrame(ids[np.transpose(sp.triu(graph.adjacency).nonzero())], columns=["a", "b"])
    edges = edges.assign(
        kind=rng.choice(["x", "y"], len(edges)), amount=rng.normal(size=len(edges))
    )
    nodes = pd.DataFrame(graph.attributes.toarray()[:, :9]).add_prefix("v")
    nodes = nodes.assign(id=ids, zip=rng.integers(3, size=N), bio=rng.choice(["red fox", "hen"], N))
    edges.to_parquet(tmp_path / "edges.parquet")
    nodes[:-5].to_parquet(tmp_path / "nodes.parquet")
    options = {
        "nodes": tmp_path / "nodes.parquet",
        "source": "a",
        "target": "b",
        "layer": "kind",
        "edge_attributes": ["amount"],
        "attributes": [*nodes.columns[:9], "zip"],
        "categorical": ["zip"],
        "text": ["bio"],
        "unknown_nodes": "add",
    }
    estimator = quick("DMGI", aggregation="attention", n_components=32)
    table = written(estimator, tmp_path / "edges.parquet", tmp_path, client="sync", **options)
    assert_local(table, estimator, read_graph(tmp_path / "edges.parquet", **options))


@pytest.mark.parametrize("kind", ["bare", "words", "unrelated"])
def test_other_kinds_of_graph(kind, graph, tmp_path, monkeypatch):
    monkeypatch.setattr("skembed._engine.steps.sampling._SAMPLE_ROWS", 2000)
    attributes = {
        "bare": None,
        "words": sp.random_array((N, 3000), density=0.001, random_state=0).sign(),
        "unrelated": graph.attributes[::-1],
    }[kind]
    graph, estimator = Graph(graph.adjacency, attributes), quick("MVCDNE", n_components=32)
    assert_local(written(estimator, graph, tmp_path, client="sync"), estimator, graph)


def test_no_process_reads_a_whole_table(graph, tmp_path, monkeypatch):
    monkeypatch.setattr("skembed.distributed._workers._BAND_ROWS", 512)
    for module in (
        "homophily._PROBE_ROWS",
        "side_features._SAMPLE_ROWS",
        "propagation._WHITENING_ROWS",
    ):
        monkeypatch.setattr(f"skembed._engine.steps.{module}", 100)
    monkeypatch.setattr("skembed._engine.steps.sampling._SAMPLE_ROWS", 500)
    monkeypatch.setattr("skembed._engine.steps.linear._SAMPLE_ROWS", 500)
    shapes, read = [], Tiles._read

    def logged(self, rows):
        shapes.append((block := read(self, rows)).shape)
        return block

    monkeypatch.setattr(Tiles, "_read", logged)
    written(DiffusionEmbedding(n_components=32, denoising=0), graph, tmp_path, client="sync")
    assert max(width for height, width in shapes if height > N / 2) == 8


def test_zarr_and_typed_ids(tmp_path):
    zarr = pytest.importorskip("zarr")
    rows = {"source": [1, 1, 2, 3], "target": [1, 2, 2, 2]}
    graph = Graph.from_edges(rows, source_type="user", target_type="item")
    estimator = DiffusionEmbedding(n_components=4)
    write_embedding(estimator, graph, tmp_path / "vectors.zarr", client="sync")
    group = zarr.open_group(tmp_path / "vectors.zarr")
    assert list(zip(group["type"][:], group["id"][:], strict=True)) == graph.node_ids.tolist()
    assert_array_equal(group["embedding"][:], estimator.fit_transform(graph))


@pytest.mark.parametrize(
    ("estimator", "name", "error", "message"),
    [
        (Node2Vec(), "v.parquet", TypeError, "Got Node2Vec"),
        (DANE.as_published(), "v.parquet", ValueError, "sketch must be True"),
        (DMGI(dropout=0.1), "v.parquet", ValueError, "dropout must be 0"),
        (DANE(smoothing=-1), "v.parquet", ValueError, "'smoothing'"),
        (DANE(), "v.csv", ValueError, "must end in .parquet or .zarr"),
        (DANE(), "old.parquet", FileExistsError, "exists"),
        (quick("DANE", learning_rate=1e6, max_epochs=3), "v.parquet", FloatingPointError, "Lower"),
    ],
)
def test_a_refusal_or_failure_leaves_nothing(estimator, name, error, message, planted, tmp_path):
    (tmp_path / "old.parquet").write_text("kept")
    with pytest.raises(error, match=message):
        write_embedding(estimator, planted[0], tmp_path / name, client="sync")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def test_two_types_columns_of_one_name_are_apart_as_in_a_local_fit(tmp_path):
    rng, paths = np.random.default_rng(0), [tmp_path / f"{name}.parquet" for name in "en"]
    pd.DataFrame(rng.integers(40, size=(300, 2)), columns=["source", "target"]).to_parquet(paths[0])
    nodes = {"id": [*range(40)] * 2, "kind": ["user"] * 40 + ["item"] * 40, "age": rng.random(80)}
    pd.DataFrame(nodes).to_parquet(paths[1])
    options = {"source_type": "user", "target_type": "item", "node_type": "kind"}
    options |= {"nodes": paths[1], "attributes": ["age"]}
    estimator = quick("DiffusionEmbedding")
    table = written(estimator, paths[0], tmp_path, **options)
    expected = estimator.fit_transform(read_graph(paths[0], **options))
    assert "user_age" in table
    assert_allclose(table[estimator.get_feature_names_out()], expected, atol=1e-3)
