import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from skembed.datasets import fetch_graph, make_graph
from skembed.datasets._catalogue import CATALOGUE, Source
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


@pytest.mark.parametrize("name", CATALOGUE)
def test_the_published_files_give_the_reference_graphs(name, server, tmp_path):
    expected, data = real_graph(name)
    for source in CATALOGUE[name].sources:
        file = source.address.rsplit("/", 1)[1]
        if file == "pubmed.feature.mat":
            server.files[file] = zipfile.Path(raw_file("pubmed.feature.zip"), file).read_bytes()
        else:
            server.files[file] = raw_file(file).read_bytes()
    bunch = fetch_graph(name, data_home=tmp_path)
    assert_array_equal(bunch.target, data.labels)
    assert (bunch.graph.attributes != expected.attributes).nnz == 0
    assert all((bunch.graph.layers[k] != layer).nnz == 0 for k, layer in expected.layers.items())
    assert bunch.credit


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
