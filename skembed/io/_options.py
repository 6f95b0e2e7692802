"""Which format a file has, and which of ``read_graph``'s options apply to it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from skembed._utils.files import FilePath
from skembed._utils.rules import BOOLEAN, NONE, TEXT, integer, list_of
from skembed.io._compression import format_suffix

_FORMATS = {
    **dict.fromkeys([".parquet", ".pq"], "Parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "Excel"),
    ".mtx": "Matrix Market",
    ".graphml": "GraphML",
    ".gml": "GML",
    ".gexf": "GEXF",
    **dict.fromkeys([".net", ".paj", ".pajek"], "Pajek"),
    ".adjlist": "adjacency list",
}
NETWORKX_FORMATS = ("GraphML", "GML", "GEXF", "Pajek", "adjacency list")
_FIELD_OPTIONS = {
    "directed",
    "weight",
    "layer",
    "node_id",
    "attributes",
    "categorical",
    "node_type",
    "time",
    "edge_attributes",
    "text",
}
_TABLE_OPTIONS = _FIELD_OPTIONS | {
    "nodes",
    "source",
    "target",
    "missing",
    "source_type",
    "target_type",
    "unknown_nodes",
}
_OPTIONS = {
    "text": _TABLE_OPTIONS | {"header", "decimal", "sep", "comment", "encoding"},
    "Parquet": _TABLE_OPTIONS,
    "Excel": _TABLE_OPTIONS | {"header"},
    "Matrix Market": {"directed"},
    **dict.fromkeys(["GraphML", "GEXF"], _FIELD_OPTIONS),
    **dict.fromkeys(["GML", "Pajek"], _FIELD_OPTIONS | {"encoding"}),
    "adjacency list": {"directed", "encoding"},
}


def node_paths(nodes: Any) -> list[FilePath]:
    return list(nodes.values()) if isinstance(nodes, Mapping) else [nodes] * (nodes is not None)


def file_format(path: FilePath) -> str:
    return _FORMATS.get(format_suffix(Path(path)), "text")


def check_options(given: dict[str, Any], defaults: dict[str, Any]) -> None:
    for name in "header", "directed":
        (NONE | BOOLEAN).check(name, given[name])
    (NONE | list_of(TEXT)).check("missing", given["missing"])
    for name in ("attributes", "categorical", "edge_attributes", "text"):
        names = list(given[name]) if isinstance(given[name], pd.Index | range) else given[name]
        (NONE | list_of(TEXT | integer(0))).check(name, names)
    if given["decimal"] not in (None, ".", ","):
        raise ValueError(f"decimal must be '.', ',' or None. Got {given['decimal']!r}.")

    edges, nodes = given["edges"], given["nodes"]
    for path in edges, *node_paths(nodes):
        if format_suffix(Path(path)) in (".json", ".jsonl"):
            raise ValueError(f"{path} is JSON. Read it into a table, for Graph.from_edges.")
    usable = _OPTIONS[file_format(edges)]
    for path in node_paths(nodes) if "nodes" in usable else ():
        if "nodes" not in _OPTIONS[file_format(path)]:
            raise ValueError(f"{path} holds a whole graph, not a table of nodes. Pass it alone.")
        usable = usable | _OPTIONS[file_format(path)]
    for name, default in {"nodes": None, **defaults}.items():
        value = given[name]
        is_default = value is default or (isinstance(value, str) and value == default)
        if not is_default and name not in usable:
            raise ValueError(f"{name}= does not apply to the {file_format(edges)} file {edges}.")
