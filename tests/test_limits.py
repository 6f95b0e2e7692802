from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import scipy.sparse as sp

from skembed import DiffusionEmbedding, Graph
from skembed._utils import limits
from skembed.evaluation import most_similar, similarity_score
from skembed.link_prediction import split_edges, top_links
from skembed.preprocessing import KNeighborsGraph

V1, V2 = "cgroup cgroup rw,memory", "cgroup2 cgroup2 rw"
OLD, NEW = "memory.limit_in_bytes", "memory.max"


@pytest.mark.parametrize(
    ("group", "system", "root", "files"),
    [
        ("0::/", V2, "/", {NEW: 1000}),
        ("0::/job/step", V2, "/", {f"job/{NEW}": 1000, f"job/step/{NEW}": "max", f"x/{NEW}": 1}),
        ("4:memory:/job/step", V1, "/", {OLD: 2**63, f"job/{OLD}": 1000, f"job/step/{OLD}": 2000}),
        ("4:memory:/docker/id/job", V1, "/docker/id", {OLD: 2000, f"job/{OLD}": 1000}),
        (
            "4:memory:/",
            V1,
            "/",
            {OLD: 2000, "memory.stat": "rss 1\nhierarchical_memory_limit 1000"},
        ),
    ],
)
def test_the_tightest_enclosing_limit_counts(tmp_path, monkeypatch, group, system, root, files):
    monkeypatch.setattr(limits, "_PROCESS", tmp_path)
    assert limits.total_memory() == psutil.virtual_memory().total
    (tmp_path / "cgroup").write_text(f"5:cpu:/other\n{group}\n")
    (tmp_path / "mountinfo").write_text(f"40 36 0:36 {root} {tmp_path} rw shared:1 - {system}\n")
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert limits.total_memory() == 1000


@pytest.mark.parametrize(
    "build",
    [
        lambda n: Graph(sp.coo_array((n, n))),
        lambda n: Graph(layers=[sp.coo_array((n, n))]),
        lambda n: Graph(attributes=sp.coo_array((n, 1))),
        lambda n: Graph(node_ids=range(n)),
        lambda n: Graph(np.eye(2)).add_nodes(n),
    ],
)
def test_too_many_nodes(build):
    with pytest.raises(ValueError, match="nodes needs about"):
        build(10**13)


def test_ten_million_nodes_are_refused_only_where_they_cannot_fit(monkeypatch):
    context = SimpleNamespace(n_nodes=10**7, n_columns=64, attributes=SimpleNamespace(size=10**8))
    monkeypatch.setattr(limits, "total_memory", lambda: 16 * 2**30)
    DiffusionEmbedding()._check_size(context)
    with pytest.raises(ValueError, match="Lower n_components"):
        DiffusionEmbedding(n_components=512)._check_size(context)


def test_parameters_that_set_a_size(planted, monkeypatch):
    (graph, y), rows = planted, planted[0].attributes.toarray()
    model = KNeighborsGraph(n_neighbors=100)
    vectors = type("Fitted", (), {"fit": None, "transform": lambda self, graph: rows})()
    jobs = [
        ("negative_ratio", lambda: split_edges(graph, negative_ratio=1e308)),
        ("n_neighbors", lambda: model.fit(rows)),
        ("k", lambda: top_links(vectors, graph, range(120), k=100)),
        ("k", lambda: most_similar(rows, graph, range(120), k=100)),
        ("k", lambda: similarity_score(rows, y, k=100)),
    ]
    monkeypatch.setattr(limits, "total_memory", lambda: 100_000)
    for name, job in jobs:
        with pytest.raises(ValueError, match=f"GiB. Lower {name}"):
            job()
    assert len(most_similar(rows, graph, [0], k=10**12)) == 119
