import bz2
import contextlib
import gzip
import lzma
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skembed.io import read_graph
from skembed.preprocessing import NodeAttributes
from tests.helpers import raw_file

EDGES = "source,target,weight\n007,7,1.5\nNA,Port Vale,2\n7,NA,3\n"
EXPECTED = {("007", "7"): 1.5, ("NA", "Port Vale"): 2, ("7", "NA"): 3}
NODES = """id,age,city,paid,zip
NA,31,Oslo,true,0150
7,,NA,FALSE,0150
007,n/a,Oslo,,5003
Port Vale,4.5,,true,5003
"""


@pytest.fixture
def write(tmp_path):
    def write(text, name="edges.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


def edges_of(graph):
    entries, ids = graph.adjacency.tocoo(), graph.node_ids.tolist()
    return {
        (ids[i], ids[j]): w for i, j, w in zip(entries.row, entries.col, entries.data, strict=True)
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        EDGES,
        "\ufeff" + EDGES.replace("\n", "\r\n"),
        EDGES.replace(",", ";"),
        EDGES.replace(",", ";").replace("1.5", "1,5"),
        EDGES.replace(",", "\t"),
        EDGES.replace(",", " , "),
        EDGES.replace("Port Vale", '"Port Vale"').replace(",", "  "),
        "# a, b; c\n\n" + EDGES.replace("\n", "\n\n#note\n") + ",,\n",
        EDGES.replace("1.5", "1.5 # checked"),
        EDGES.replace("\n", ",\n"),
        EDGES.replace(" ", "\N{NO-BREAK SPACE}"),
        "sep=;\n" + EDGES.replace(",", ";"),
        EDGES.replace("source,target,weight", "From,To,Weight"),
        "Friends 2024,,\n,,\n" + EDGES,
        "Calls from A to B, by weight\nExported,2024-01-05\n\n" + EDGES.replace(",", "\t"),
        "% by hand\n" + EDGES,
        EDGES.replace("source,target,weight", ":START_ID(User),:END_ID(User),weight:float"),
        EDGES.replace(",", ",,"),
        EDGES.replace("1.5", "1.5,,"),
        EDGES.replace("weight", "weight,"),
    ],
)
def test_the_form_of_a_file_changes_nothing(write, text):
    assert edges_of(read_graph(write(text), weight="weight")) == EXPECTED


def test_compressed_and_parquet_files(write, tmp_path):
    for suffix, module in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        write(module.compress(EDGES.encode()), f"edges.{suffix}")
    with zipfile.ZipFile(tmp_path / "edges.zip", "w") as archive:
        archive.writestr("edges.csv", EDGES)
    pd.DataFrame(
        [(*ends, w) for ends, w in EXPECTED.items()], columns=["source", "target", "weight"]
    ).to_parquet(tmp_path / "edges.parquet")
    assert [edges_of(read_graph(path, weight="weight")) for path in tmp_path.iterdir()] == [
        EXPECTED
    ] * 5


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1 2\n2 30\n", {}, {(1, 2), (2, 30)}),
        ("user friend\n1 2\n", {}, {(1, 2)}),
        ("ann,bob\nbob,cy\n", {}, {("ann", "bob"), ("bob", "cy")}),
        ("ann,bob\ncy,di\n", {"header": False}, {("ann", "bob"), ("cy", "di")}),
        ("who,whom\ncy,di\n", {"header": True}, {("cy", "di")}),
        ("who,whom\ncy,di\n", {"source": "whom", "target": "who"}, {("di", "cy")}),
        (",a,b\n0,5,6\n", {}, {(5, 6)}),
        ("9 1 2\n9 2 3\n", {"source": 1, "target": 2}, {(1, 2), (2, 3)}),
        ("#a,#b\n#b,#c\n", {"comment": None}, {("#a", "#b"), ("#b", "#c")}),
        ("a,b;c\nc;a,b\n", {"sep": ";"}, {("a,b", "c"), ("c", "a,b")}),
        ("Friends\n\n1,2\n2,3\n", {}, {(1, 2), (2, 3)}),
        ("Exported,today\nwho,whom\na,b\n", {"source": "who", "target": "whom"}, {("a", "b")}),
        ("a b\nc d\nfrom to\nb e\n", {}, {("a", "b"), ("c", "d"), ("from", "to"), ("b", "e")}),
        ("Title,\nTitle,\nfrom,to\na,b\n", {}, {("a", "b")}),
        ("% sym\n% 2 3\n1 2\n2 3\n", {}, {(1, 2), (2, 3)}),
        ("%a,b\nb,c\n", {}, {("%a", "b"), ("b", "c")}),
        ("#From\tTo\n1\t2\n#3\t4\n", {}, {(1, 2)}),
        ("a b # checked\nb C#\n", {}, {("a", "b"), ("b", "C#")}),
        ("a,b # checked\n#c,d\nb,c\n", {"comment": "#"}, {("a", "b"), ("b", "c")}),
        ('from,to\na,"Store # 12"\n', {}, {("a", "Store # 12")}),
        ("1,2.0\n2,1.0\n", {}, {(1, 2), (2, 1)}),
        ("1,2\n2,NULL\n", {"missing": []}, {("1", "2"), ("2", "NULL")}),
        ("1::2\n2::3\n", {"sep": "::"}, {(1, 2), (2, 3)}),
    ],
)
def test_headers_and_columns(write, text, options, expected):
    assert set(edges_of(read_graph(write(text), **options))) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ann,bob\ncy,di\n", "header=True or header=False"),
        ("1 2 5\n2 3 5\n", "source= and target="),
        ("a,b;c\nc;a,b\n", "sep="),
        ("a,#b\n#b,a\n", "comment=None"),
        ("1,2\n3,4,5\n", "line 2"),
        ("1,2\n3,4\n5\n", "line 3, '5', does not have the 2 cells.*adjlist"),
        ("1,2\n3,4\n5,\n", "empty in row 2"),
        ("ann\nbob cy\ncy di\n", "line 2.*adjlist"),
        ("0 7\n1 7 8 9\n2 8 9\n", "line 2.*adjlist"),
        ("% bip unweighted\n1 1\n1 2\n", "source_type="),
        ("user,item,stars\n1,1,4\n1,2,5\n", "source_type="),
        ("source,target\n1,2\nsource,target\n", "comes again"),
        ("", "no rows"),
        ("source,target\né,a\n".encode("latin-1"), "encoding="),
        ("from,to\n#python,ann\nbo,cy\n", "'#python,ann' in line 2.*comment=None"),
        ("from,to\nann,Store # 12\n", "comment=None"),
        ("1,2\n2,NA\n", r"missing=\['NA'\]"),
        ("a,b\nb,\\N\n", "missing="),
        ("from,to,source,target\na,b,web,1\n", "source= and target="),
        ("from,to\n1.2E+11,5\n", "spreadsheet has rounded"),
        (":START_ID(User),:END_ID(Film)\n1,1\n", "different nodes"),
        ("a b\nc d\nfrom to\ne f\n", "header=True or header=False"),
        ("a,\nb,c\nc,b\n", "header=True or header=False"),
        ("a b {}\nb c\n", "line 2"),
        ('from,to\na,"b\nc,d\n', "EOF inside string"),
    ],
)
def test_an_unclear_file_names_the_cause(write, text, message):
    with pytest.raises(ValueError, match=message):
        read_graph(write(text))


def test_rows_with_a_missing_end_keep_their_node(write):
    graph = read_graph(write("id,boss\n3,NULL\n1,2\n4,\n"), header=True, missing=["NULL"])
    assert graph.node_ids.tolist() == [3, 1, 2, 4]
    assert edges_of(graph) == {(1, 2): 1}


def test_edge_fields_as_networkx_writes_them(write):
    path = write("a b {'weight': np.float64(2.5), 'note': 'x y'}\nb c {}\n")
    assert edges_of(read_graph(path, weight="weight")) == {("a", "b"): 2.5, ("b", "c"): 1}


@pytest.mark.parametrize(
    ("text", "attribute"),
    [
        ("1,,33,0\n2,,41,1\n", 2),
        ("People,,\nAs of,2024-01-05,\n,,\nid,,age\n1,,33\n2,,41\n", 2),
        ("People of 2024\n\nkey\tage\n1\t33\n2\t41\n", 1),
        ("age:int,key:ID(User),:LABEL\n33,1,User\n41,2,User\n", "age"),
        ("1,33,us\n2,41,id\n", 1),
        ("id;age;score\n1;33;1,5\n2;41,0;2\n", "age"),
    ],
)
def test_forms_of_a_node_file(write, text, attribute):
    graph = read_graph(write("1,2\n2,1\n"), write(text, "nodes.csv"), attributes=[attribute])
    assert graph.node_ids.tolist() == [1, 2]
    assert graph.attributes.toarray().ravel().tolist() == [33, 41]


def test_row_numbers_are_not_taken_for_ids(write):
    with pytest.raises(ValueError, match="node_id='user'"):
        read_graph(write("0,1\n1,0\n"), write(",user,age\n0,1,33\n1,0,41\n", "nodes.csv"))


def test_the_whole_file_gives_the_decimal_mark(write):
    def income(score, **options):
        nodes = write(f"id;income;score\n1;37.600;{score}\n", "nodes.csv")
        return read_graph(
            write("1,1\n1,1\n"), nodes, attributes=["income"], **options
        ).attributes.sum()

    assert income("1,5") == income("1", decimal=",") == 37600
    assert income("1.5") == pytest.approx(37.6)
    with pytest.raises(ValueError, match="decimal="):
        income("1")


def test_node_columns(write):
    graph = read_graph(
        write(EDGES), write(NODES, "nodes.csv"), attributes=["age", "city", "paid", "zip"]
    )
    assert graph.node_ids.tolist() == ["NA", "7", "007", "Port Vale"]
    assert graph.attribute_names == ["age", "city=NA", "city=Oslo", "paid", "zip=0150", "zip=5003"]
    assert_array_equal(
        graph.attributes.toarray()[:, [0, 3]].T, [[31, np.nan, np.nan, 4.5], [1, 0, np.nan, 1]]
    )


@pytest.mark.parametrize("value", ['"1,200"', "$5", "12 kg", "01/02/2024"])
def test_a_number_in_disguise_is_not_taken_for_a_category(write, value):
    files = write("1,2\n2,3\n"), write(f"id,size\n1,10\n2,{value}\n3,30\n", "nodes.csv")
    with pytest.raises(ValueError, match=r"'size' holds.*categorical="):
        read_graph(*files, attributes=["size"])
    assert read_graph(*files, attributes=["size"], categorical=["size"]).shape == (3, 3)


@pytest.mark.parametrize(("row", "message"), [("3,OSLO", "one category"), ("Total,", "like a sum")])
def test_doubtful_node_rows(write, row, message):
    with pytest.raises(ValueError, match=message):
        read_graph(
            write("1,2\n2,1\n"),
            write(f"id,city\n1,Oslo\n2,Oslo\n{row}\n", "nodes.csv"),
            attributes=["city"],
        )


def test_accents_match_however_they_are_stored(write):
    files = write("source,target\nZo\xeb,a\n"), write("id\nZoe\u0308\na\n", "nodes.csv")
    assert read_graph(*files).node_ids.tolist() == ["Zo\xeb", "a"]


def test_ids_stay_text_far_into_a_large_file(write):
    graph = read_graph(write("source,target\n" + "100,200\n" * 1_000_000 + "007,7\n"))
    assert graph.node_ids.tolist() == ["100", "200", "007", "7"]


@pytest.mark.slow
@pytest.mark.parametrize("collide", [False, True])
def test_large_files_are_numbered_like_small_ones(write, monkeypatch, collide):
    ends = np.random.default_rng(0).integers(9000, size=(100_000, 2))
    path = write("source,target\n" + "".join(f"é{a},é{b}\n" for a, b in ends))
    expected = read_graph(path)
    monkeypatch.setattr("skembed.io._identifying._MANY_ROWS", 0)
    if collide:
        monkeypatch.setattr(
            "skembed.io._hashing._fnv1a", lambda _, bounds: np.diff(bounds).astype("u8")
        )
    graph = read_graph(path)
    assert graph.node_ids.equals(expected.node_ids)
    assert (graph.adjacency != expected.adjacency).nnz == 0


def test_parquet_ids_meet_text_ids(write, tmp_path):
    pd.DataFrame({"id": [2, 1], "x": [5, 6]}).to_parquet(tmp_path / "nodes.parquet")
    graph = read_graph(write("1 2\n2 1\n"), tmp_path / "nodes.parquet", attributes=["x"])
    assert graph.select([1]).attributes.sum() == 6


def test_a_file_too_large_for_memory_is_refused(write, monkeypatch):
    monkeypatch.setattr("skembed.io._compression.total_memory", lambda: 10**6)
    with pytest.raises(ValueError, match="fit in memory"):
        read_graph(write(gzip.compress(b"1 2\n" * 10**6), "edges.gz"))


PIECES = st.sampled_from(
    [b"1", b"a", b"id", b",", b";", b" ", b"\t", b"\n", b"\n", b"#", b'"', b"\xff", b"\0"]
)


@pytest.mark.slow
@settings(max_examples=300)
@given(content=st.lists(PIECES, max_size=20).map(b"".join), as_nodes=st.booleans())
def test_any_bytes_give_a_graph_or_a_value_error(tmp_path_factory, content, as_nodes):
    folder = tmp_path_factory.getbasetemp()
    (folder / "fuzz").write_bytes(content)
    (folder / "loop").write_text("1 1\n")
    with contextlib.suppress(ValueError):
        assert len(read_graph(*([folder / "loop"] * as_nodes), folder / "fuzz"))


@pytest.mark.parametrize(
    ("name", "n_nodes", "n_edges"),
    [
        ("cora.cites", 2708, 5429),
        ("as20graph.txt", 6474, 26467),
        ("pubmed.edgelist", 19717, 44338),
        ("chameleon_edges.csv", 2277, 36101),
    ],
)
def test_published_edge_lists(name, n_nodes, n_edges):
    graph = read_graph(raw_file(name))
    assert (len(graph), graph.adjacency.sum()) == (n_nodes, n_edges)


def test_a_published_multiplex_graph():
    files = raw_file("CS-Aarhus_multiplex.edges"), raw_file("CS-Aarhus_nodes.txt")
    graph = read_graph(*files, layer=0, weight=3)
    assert (len(graph), list(graph.layers)) == (61, [1, 2, 3, 4, 5])


@pytest.mark.parametrize("row", ["```", "3,41", "3,41,Oslo,more", "Exported today"])
def test_a_node_row_of_another_length_is_named(write, row):
    nodes = write(f"id,age,city\n1,33,Oslo\n2,41,\n{row}\n", "nodes.csv")
    with pytest.raises(ValueError, match=f"line 4, '{row}'"):
        read_graph(write("1,2\n2,1\n"), nodes, attributes=["age"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "essay", ["word " * 300_000, 'so, "he" said\n' * 20_000], ids=["plain", "quoted"]
)
def test_a_long_cell_is_no_fault(write, essay):
    table = pd.DataFrame({"id": [1, 2], "essay": [essay, "short"], "age": [33, 41]})
    graph = read_graph(
        write("1,2\n2,1\n"), write(table.to_csv(index=False), "nodes.csv"), attributes=["age"]
    )
    assert graph.attributes.toarray().ravel().tolist() == [33, 41]


def test_a_tiny_file_needs_little_memory(write):
    tracemalloc.start()
    read_graph(write(EDGES), weight="weight")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**23


def test_a_later_header_may_be_in_capitals(write):
    files = [write(f"{h}\n1,33\n2,41\n", f"{len(h)}.csv") for h in ("id,age", "ID, AGE")]
    first, later = (read_graph(write("1,2\n2,1\n"), path, attributes=["age"]) for path in files)
    assert NodeAttributes().fit(first).transform(later).ravel().tolist() == [33, 41]


@pytest.mark.parametrize("row", ["```", "3,4"])
def test_a_stray_row_in_a_list_of_nodes_is_named(write, row):
    edges = write('source,target\n1,"Ek, Bo"\n')
    assert len(read_graph(edges, write('id\n1\nEk, Bo\n"Li, Al"\n', "nodes.csv"))) == 3
    with pytest.raises(ValueError, match=f"'{row}'"):
        read_graph(edges, write(f"id\n1\nEk, Bo\n{row}\n", "nodes.csv"))
