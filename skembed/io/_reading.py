"""Read a graph from an edge file and a node file."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd

from skembed._utils.files import FilePath
from skembed._utils.rules import NONE, TEXT, list_of
from skembed.graph import (
    EncodedTable,
    Graph,
    check_attributes,
    concatenated,
    plain,
    view,
)
from skembed.io._formats import read_matrix_market, read_parquet_columns
from skembed.io._headers import Name
from skembed.io._joining import read_context
from skembed.io._options import check_options, file_format
from skembed.io._table_files import TableFile, naming


def read_graph(
    edges: FilePath,
    nodes: FilePath | Mapping[str, FilePath] | None = None,
    *,
    source: Name | None = None,
    target: Name | None = None,
    weight: Name | None = None,
    layer: Name | None = None,
    directed: bool | None = None,
    time: Name | None = None,
    edge_attributes: Sequence[Name] | None = None,
    source_type: str | None = None,
    target_type: str | None = None,
    node_id: Name | None = None,
    attributes: Sequence[Name] | None = None,
    text: Sequence[Name] | None = None,
    categorical: Sequence[Name] = (),
    node_type: Name | None = None,
    unknown_nodes: str = "error",
    missing: Sequence[str] | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    sep: str | None = None,
    comment: str | None = "auto",
    encoding: str = "utf-8-sig",
) -> Graph:
    """Read a graph from text, Parquet, Excel or Matrix Market files, or those of networkx.

    The tables are joined as in ``Graph.from_edges``. Ids in text files stay text,
    unless all are plain integers. Where a file could be read in two ways, the error
    names the option that settles it.

    Parameters
    ----------
    edges, nodes : path-like
        The suffix gives the format: ``.parquet``, ``.xlsx``, ``.mtx``, ``.graphml``,
        ``.gexf``, ``.gml``, ``.net`` (Pajek) or ``.adjlist``. Any other is delimited text. All but
        Parquet may also end in ``.gz``, ``.bz2``, ``.xz`` or ``.zip``. An option that
        cannot apply to the format is an error. With ``source_type``, ``nodes`` can be a
        dict with a file for each type.
    directed, edge_attributes, source_type, target_type, text, unknown_nodes
        As in ``Graph.from_edges``. A format that states its direction gives the default.
    source, target, weight, layer, time : str or int, default=None
        Edge columns, by name or by position from 0. The ends default to columns with
        usual names, such as ``source`` and ``target``, or to the only two there are.
    node_id, node_type : str or int, default=None
        Node columns. The id defaults to the column ``id``, or else the first.
    attributes : list of str or int, default=None
        The node columns to read. No other is read, so that a target cannot slip in.
    categorical : list of str or int, default=()
        Those of the attributes to read as categories exactly as written, even if numbers.
    missing : list of str, default=None
        The ends that stand for no node, such as ``"NULL"``, or just ``""``. A row with
        one, or with an empty end, then gives no edge, but its other end is a node.
    header : bool, default=None
        Whether the files start with a header. A file whose columns you name does.
    decimal : {".", ","}, default=None
        The decimal mark. By default, the one that the file's numbers prove.
    sep : str, default=None
        The separator; ``" "`` is any white space.
    comment : str or None, default="auto"
        What starts a comment. ``"auto"`` takes ``#`` and ``%``, and asks about a
        comment that may be data.
    encoding : str, default="utf-8-sig"
    """
    given = SimpleNamespace(**locals())
    check_options(vars(given), read_graph.__kwdefaults__ or {})
    if file_format(edges) == "Matrix Market":
        with naming(path := Path(edges).expanduser()):
            return read_matrix_market(path, directed)
    given.attributes, given.edge_attributes, given.text, given.categorical = (
        [] if names is None else list(names)
        for names in (attributes, edge_attributes, text, categorical)
    )
    given.attributes += [n for n in given.text if n not in given.attributes + given.edge_attributes]
    return view(read_context(given))


def read_in_columns(
    edges: FilePath,
    nodes: FilePath | None = None,
    *,
    attributes: Sequence[str] | None = None,
    text: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    **options: Any,
) -> tuple[Graph, Iterator[EncodedTable]]:
    """Return `read_graph`'s graph without the nodes' attributes, and those one column at a time."""
    for option, value in ("attributes", attributes), ("text", text), ("categorical", categorical):
        (NONE | list_of(TEXT)).check(option, value)
    text, of_edges = list(text or ()), list(options.get("edge_attributes") or ())
    names = list(dict.fromkeys([*(attributes or ()), *(n for n in text if n not in of_edges)]))
    if names and (nodes is None or isinstance(nodes, Mapping) or file_format(nodes) != "Parquet"):
        raise ValueError("The attributes must be columns of one Parquet file, given as nodes=.")
    words, labels = ([n for n in given or () if n not in names] for given in (text, categorical))
    graph = read_graph(edges, nodes, text=words or None, categorical=labels or (), **options)
    ids = graph.node_ids

    def read(name: str) -> EncodedTable:
        with naming(path := Path(nodes or "").expanduser()):
            file = TableFile(path, read_parquet_columns(path, [name]))
        file.declare_categories([name], categorical)
        added = pd.DataFrame(index=range(len(ids) - len(file.table)))
        rows = EncodedTable.of(concatenated([file.table, added]), text)
        check_attributes(rows.matrix, rows.columns, lambda node: f"node {plain(ids[node])!r}")
        return rows

    return graph, map(read, names)
