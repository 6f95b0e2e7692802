import gzip
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from skembed import Graph
from skembed.io import read_graph, write_word2vec
from skembed.io._compression import read_bytes

WEIGHTS = [[0, 2.5, 0], [2.5, 0, 1], [0, 1, 0]]
WRITERS = {"graphml": nx.write_graphml, "gml": nx.write_gml, "graphml.gz": nx.write_graphml}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_matrix_market(tmp_path):
    scipy.io.mmwrite("a.mtx", sp.coo_array(WEIGHTS), symmetry="symmetric")
    (tmp_path / "a.mtx.gz").write_bytes(gzip.compress((tmp_path / "a.mtx").read_bytes()))
    for name in ("a.mtx", "a.mtx.gz"):
        assert_array_equal(read_graph(name).adjacency.toarray(), WEIGHTS)
    with pytest.raises(ValueError, match=r"must end in \.mtx"):
        read_graph((tmp_path / "a.mtx").rename("a.txt"))


@pytest.mark.parametrize(("size", "message"), [("2 3", "square"), (f"{10**13} {10**13}", "memory")])
def test_a_matrix_that_is_no_graph(tmp_path, size, message):
    (tmp_path / "a.mtx").write_text(f"%%MatrixMarket matrix coordinate real general\n{size} 0\n")
    with pytest.raises(ValueError, match=message):
        read_graph("a.mtx")


@pytest.mark.parametrize("suffix", WRITERS)
def test_graphml_and_gml(suffix):
    original = nx.Graph([("ann", "bo", {"w": 2.5}), ("bo", "cy")])
    nx.set_node_attributes(original, {"ann": 30, "bo": 40, "cy": 50}, "age")
    nx.set_node_attributes(original, {"ann": "7", "bo": "8", "cy": "9"}, "key")
    WRITERS[suffix](original, f"a.{suffix}")
    graph = read_graph(f"a.{suffix}", weight="w", attributes=["age"])
    assert graph.node_ids.tolist() == ["ann", "bo", "cy"]
    assert_array_equal(graph.adjacency.toarray(), WEIGHTS)
    assert graph.attributes.toarray().ravel().tolist() == [30, 40, 50]
    assert read_graph(f"a.{suffix}", node_id="key").node_ids.tolist() == [7, 8, 9]
    with pytest.raises(ValueError, match="no column 'strength'"):
        read_graph(f"a.{suffix}", weight="strength")


def test_a_workbook_with_both_tables_under_titles():
    edges = pd.DataFrame({"From": ["007", 7], "To": [7, "NA"], "w": [1.125, 2]})
    nodes = pd.DataFrame({"id": ["NA", 7, "007"], "size": [1.125, None, 3]})
    with pd.ExcelWriter("a.xlsx") as book:
        for name, table in {"Nodes": nodes, "Edges": edges}.items():
            table.to_excel(book, sheet_name=name, index=False, startrow=2, startcol=1)
            book.sheets[name]["A1"] = "Friends 2024"
    graph = read_graph("a.xlsx", "a.xlsx", weight="w", attributes=["size"])
    assert graph.node_ids.tolist() == ["NA", "7", "007"]
    assert_array_equal(graph.adjacency.toarray(), [[0, 0, 0], [2, 0, 0], [0, 1.125, 0]])
    assert_array_equal(graph.attributes.toarray().ravel(), [1.125, np.nan, 3])


def test_doubtful_workbooks():
    edges = pd.DataFrame({"source": [1], "target": [1.23456789012345e17]})
    edges.to_excel("long.xlsx", index=False)
    with pytest.raises(ValueError, match="rounded"):
        read_graph("long.xlsx")
    with pd.ExcelWriter("two.xlsx") as book:
        for name in ("2023", "2024"):
            edges.to_excel(book, sheet_name=name)
    with pytest.raises(ValueError, match="Name one of them 'edges'"):
        read_graph("two.xlsx")


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("a.mtx", {"weight": 2}),
        ("a.gml", {"source": "from"}),
        ("a.graphml", {"nodes": "nodes.csv"}),
        ("a.xlsx", {"sep": ";"}),
        ("a.parquet", {"header": False}),
    ],
)
def test_an_option_that_cannot_apply_is_refused(name, option):
    with pytest.raises(ValueError, match=f"{next(iter(option))}= does not apply"):
        read_graph(name, **option)


@pytest.mark.parametrize(
    "suffix", ["mtx", "graphml", "gml", "gexf", "net", "xlsx", "parquet", "gz", "zip"]
)
def test_a_file_that_is_not_what_its_suffix_says(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").write_text("source,target\n1,2\n")
    with pytest.raises(ValueError, match=f"Cannot read a.{suffix}"):
        read_graph(f"a.{suffix}")


def test_any_other_binary_file():
    np.save("a.npy", np.eye(3))
    with pytest.raises(ValueError, match=r"not text.*Parquet, Excel, Matrix Market"):
        read_graph("a.npy")


@pytest.mark.parametrize(("name", "library"), [("a.xlsx", "openpyxl"), ("a.gml", "networkx")])
def test_a_missing_library_is_named(monkeypatch, name, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ImportError, match=f"needs {library}: pip install"):
        read_graph(name)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_vectors_are_compressed_by_suffix(tmp_path, suffix):
    write_word2vec(np.eye(2), Graph(node_ids=["a", "b"]), f"v.txt.{suffix}")
    (path,) = tmp_path.iterdir()
    assert read_bytes(path) == b"2 2\na 1 0\nb 0 1\n"


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("suffix", ["gexf", "net", "gml", "graphml"])
def test_a_networkx_file_keeps_its_direction(suffix, kind):
    original = kind([("ann", "bo", {"weight": 2.5}), ("bo", "cy d", {"weight": 1.0})])
    getattr(nx, f"write_{suffix}".replace("_net", "_pajek"))(original, f"a.{suffix}")
    graph = read_graph(f"a.{suffix}", weight="weight").add_edges([("cy d", "ann")])
    original.add_edge("cy d", "ann")
    assert graph.node_ids.tolist() == ["ann", "bo", "cy d"]
    assert_array_equal(graph.adjacency.toarray(), nx.to_numpy_array(original))
    assert ("2 directed" in repr(read_graph(f"a.{suffix}"))) == original.is_directed()


def test_an_adjacency_list_and_a_repeated_edge_in_gml(tmp_path):
    (tmp_path / "a.adjlist").write_text("# by hand\n2 0 1 1\n\n3\n")
    graph = read_graph("a.adjlist")
    assert (graph.node_ids.tolist(), graph.adjacency.toarray()[2].tolist()) == (
        [0, 1, 2, 3],
        [1, 2, 0, 0],
    )
    edges = "edge [ source 1 target 2 ] edge [ source 2 target 1 ]"
    (tmp_path / "a.gml").write_text(
        f'Creator "graph [" graph [ node [ id 1 ] node [ id 2 ] {edges} ]'
    )
    assert read_graph("a.gml").adjacency.toarray().tolist() == [[0, 2], [2, 0]]


VERTICES = '% people\n*Vertices 2\n1 "a"\n2 "b"\n'


def test_an_empty_pajek_section_gives_no_direction(tmp_path):
    (tmp_path / "a.net").write_text(VERTICES + "*Arcs\n*Edges\n1 2\n")
    assert read_graph("a.net").adjacency.nnz == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VERTICES + "*Arcs\n1 2\n*Edges\n2 1\n", r"one of \*Arcs"),
        (VERTICES + "*Arcslist\n1 2 1\n", r"one of \*Arcs"),
        (VERTICES.replace('"b"', '"a"'), "distinct labels"),
        (VERTICES + "*Arcs\n1 3\n", "'1 3'"),
        (VERTICES + "*Arcs\n1\n", "'1'"),
        ("1 2\n2 3\n", r"\.txt"),
    ],
)
def test_a_pajek_file_that_networkx_would_misread(tmp_path, text, message):
    (tmp_path / "a.net").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_graph("a.net")


def test_parquet_keeps_long_integers_and_declared_categories():
    long = 1_500_000_000_000_000_001
    pq.write_table(pa.table({"source": [long, long + 1], "target": [long + 1, None]}), "e.parquet")
    nodes = pa.table({"id": [long, long + 1, 3], "firm": [long, long + 1, None]})
    pq.write_table(nodes, "n.parquet")
    graph = read_graph(
        "e.parquet", "n.parquet", attributes=["firm"], categorical=["firm"], missing=[""]
    )
    assert graph.attribute_names == [f"firm={long}", f"firm={long + 1}"]
    assert graph.adjacency[0, 1] == graph.adjacency.sum() == 1
    nodes.to_pandas().assign(firm=pd.Categorical([17, 4, None])).to_parquet("n.parquet")
    graph = read_graph("e.parquet", "n.parquet", attributes=["firm"], missing=[""])
    assert graph.attribute_names == ["firm=4", "firm=17"]
