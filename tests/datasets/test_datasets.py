import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from skembed.datasets import fetch_graph, make_graph
from skembed.datasets._catalogue import CATALOGUE, Source
from skembed.link_prediction import NodePairs
from tests.helpers import raw_file, real_graph


@pytest.fixture
def server(monkeypatch):
    """Serve ``files`` by name on loopback, in place of the real host."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = server.files[self.path.rsplit("/", 1)[1]]
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(server.damage(body))

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.damage = {}, bytes
        monkeypatch.setattr(
            "skembed.datasets._fetch.BASE_URL", f"http://127.0.0.1:{server.server_port}/"
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "damage", [lambda body: body[:50], lambda body: body[::-1]], ids=["cut", "corrupt"]
)
def test_a_bad_download_is_not_kept_and_a_good_one_is(damage, server, tmp_path, monkeypatch):
    file = io.BytesIO()
    savemat(file, {"W": np.eye(3, k=1), "fea": np.eye(3), "gnd": [1, 2, 1]})
    source = Source("a/wiki.mat", hashlib.sha256(file.getvalue()).hexdigest())
    monkeypatch.setitem(CATALOGUE, "wiki", CATALOGUE["wiki"]._replace(sources=[source]))
    server.files["wiki.mat"], server.damage = file.getvalue(), damage
    with pytest.raises(OSError, match="intact copy"):
        fetch_graph("wiki", data_home=tmp_path)
    assert not list(tmp_path.iterdir())
    with pytest.raises(FileNotFoundError):
        fetch_graph("wiki", data_home=tmp_path, download_if_missing=False)
    server.damage = bytes
    fetch_graph("wiki", data_home=tmp_path)
    assert fetch_graph("wiki", data_home=tmp_path, download_if_missing=False).target.tolist() == [
        0,
        1,
        0,
    ]


@pytest.fixture
def fetch(server, tmp_path):
    """Fetch a graph from the published bytes."""

    def fetch(name):
        for source in CATALOGUE[name].sources:
            file = source.path.rsplit("/", 1)[-1]
            if file == "pubmed.feature.mat":
                server.files[file] = zipfile.Path(raw_file("pubmed.feature.zip"), file).read_bytes()
            else:
                server.files[file] = raw_file(source.name or file).read_bytes()
        return fetch_graph(name, data_home=tmp_path)

    return fetch


OTHERS = {"house-knn", "chameleon", "as20graph", "lastfm-user-item", "bitcoin-otc"}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in CATALOGUE if name not in OTHERS])
def test_the_published_files_give_the_reference_graphs(name, fetch):
    (expected, data), bunch = real_graph(name), fetch(name)
    labels = data.label_matrix.toarray() if name == "blogcatalog10k" else data.labels
    assert_array_equal(bunch.target, labels)
    assert (bunch.graph.attributes != expected.attributes).nnz == 0
    assert all((bunch.graph.layers[k] != layer).nnz == 0 for k, layer in expected.layers.items())
    assert CATALOGUE[name].repository in bunch.credit
    if "test" in bunch:
        assert_array_equal(np.sort(bunch.test), np.sort(data.test_idx))


def test_numeric_targets(fetch):
    houses, data = fetch("house-knn"), real_graph("house-knn")[1]
    assert_allclose(houses.target, data.target, rtol=1e-6)
    assert houses.graph.adjacency.nnz == pytest.approx(data.adjacency.nnz, rel=0.02)
    assert houses.graph.attributes[0, 3] == pytest.approx(880 / 126)
    pages = fetch("chameleon")
    assert pages.target[:2] == pytest.approx(np.log([171, 8089]))
    assert (pages.graph.adjacency[1939, 2034], pages.graph.attributes[[2098]].sum()) == (1, 28)


def test_graphs_whose_edges_are_the_target(fetch):
    assert repr(fetch("as20graph").graph).startswith("Graph(6,474 nodes, 13,895 edges")
    music = fetch("lastfm-user-item")
    hidden = NodePairs(music.graph, music.test_edges).indices
    assert (music.graph.adjacency.nnz, len(hidden)) == (84_270 // 2, 10_533)
    assert not music.graph.adjacency[hidden[:, 0], hidden[:, 1]].any()
    ratings, data = fetch("bitcoin-otc"), real_graph("bitcoin-otc")[1]
    assert_array_equal(ratings.edges.rating, data.event_rating)
    assert ratings.graph.before(ratings.edges.time[100]).adjacency.nnz == 100


def test_no_two_files_share_a_name_even_on_windows():
    sources = [source for entry in CATALOGUE.values() for source in entry.sources]
    names = {(s.name or s.path.rsplit("/", 1)[-1]).lower() for s in sources}
    assert len(names) == len(sources)


def test_make_graph_plants_what_was_asked():
    graph, y = make_graph(4000, n_classes=5, mean_degree=8, homophily={"a": 0.9, "b": 0.0})
    assert np.bincount(y).tolist() == [800] * 5
    for layer, share in zip(graph.layers.values(), [0.92, 0.2], strict=True):
        sources, targets = layer.nonzero()
        assert np.mean(y[sources] == y[targets]) == pytest.approx(share, abs=0.02)
        assert layer.nnz / 4000 == pytest.approx(8, abs=0.3)


def test_typed_edges_join_the_first_type_to_the_others():
    graph, _ = make_graph(90, node_types=["p", "a", "s"])
    ends = graph.node_types[np.transpose(graph.adjacency.nonzero())]
    assert {"".join(pair) for pair in ends} == {"pa", "ap", "ps", "sp"}
