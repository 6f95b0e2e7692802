"""Formats that networkx reads: GraphML, GEXF, GML, Pajek and adjacency lists."""

import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from skembed.graph import NODE_ID, SOURCE, TARGET, networkx_tables
from skembed.io._compression import read_bytes
from skembed.io._delimited import decode
from skembed.io._formats import require
from skembed.io._options import file_format


def read_networkx(
    path: Path, node_id: Any, weight: Any, directed: bool | None, encoding: str
) -> tuple[pd.DataFrame, pd.DataFrame, bool | None]:
    """Return a file's edges and nodes as `networkx_tables` does, and their direction."""
    nx, kind, content = require("networkx", "networkx", path), file_format(path), read_bytes(path)
    parsers: dict[str, Callable[[], Any]] = {
        "GraphML": lambda: nx.read_graphml(io.BytesIO(content)),
        "GEXF": lambda: nx.read_gexf(io.BytesIO(content)),
        "GML": lambda: nx.parse_gml(_with_repeats(decode(content, encoding)), label=None),
        "Pajek": lambda: nx.parse_pajek(_checked_pajek(decode(content, encoding))),
        "adjacency list": lambda: nx.parse_adjlist(
            filter(None, map(str.strip, decode(content, encoding).split("\n"))),
            create_using=nx.MultiDiGraph,
        ),
    }
    try:
        graph = parsers[kind]()
    except (nx.NetworkXError, AttributeError, LookupError, StopIteration, SyntaxError) as error:
        raise ValueError(f"it is no valid {kind} file. ({error})") from error
    edges, nodes, said = networkx_tables(graph, directed, weight)
    labels = nodes.get("label") if kind == "GML" else None
    if node_id is None and labels is not None and labels.is_unique and not labels.hasnans:
        node_id = "label"
    if node_id not in (None, "id", *nodes.columns):
        raise ValueError(f"its nodes have no field {node_id!r}. They have {list(nodes)[1:]}.")
    if node_id in nodes:
        ids = dict(zip(graph, nodes[node_id], strict=True))
        for table, name in (edges, SOURCE), (edges, TARGET), (nodes, NODE_ID):
            table[name] = [ids[node] for node in table[name]]
    return edges, nodes, directed if kind == "adjacency list" else said


def _with_repeats(gml: str) -> str:
    """networkx takes a repeated edge only in a graph that announces them."""
    return re.sub(r'("[^"]*"|#.*)|\bgraph\s*\[', lambda m: m[1] or "graph [ multigraph 1 ", gml)


def _checked_pajek(text: str) -> list[str]:
    """Return the lines of a file that networkx will not misread without a word."""
    text = re.sub(r"(?m)^[ \t]*(%.*)?(\n|\Z)", "", text)
    sections = [part.splitlines() for part in re.split(r"(?m)^[ \t]*(?=\*)", text) if part]
    filled = [lines for lines in sections if len(lines) > 1]
    titles = [lines[0].split()[0].lower() for lines in filled]
    if titles[:1] != ["*vertices"] or titles[1:] not in ([], ["*arcs"], ["*edges"], ["*matrix"]):
        raise ValueError(
            "a Pajek file must list its *Vertices, and then one of *Arcs, *Edges or *Matrix. "
            f"It has {titles[:5]}. For a plain list of edges, use another suffix, such as .txt."
        )
    labels = [re.sub(r'^\s*\S+\s+("[^"]*"|\S+).*', r"\1", line) for line in filled[0][1:]]
    if filled[0][0].split()[1:] != [str(len(set(labels)))] or len(set(labels)) < len(labels):
        raise ValueError(f"{filled[0][0]!r} must be followed by as many distinct labels.")
    numbers = {line.split()[0] for line in filled[0][1:]}
    for line in filled[1][1:] if titles[1:] not in ([], ["*matrix"]) else ():
        if len(line.split()) < 2 or not numbers.issuperset(line.split()[:2]):
            raise ValueError(f"the row {line[:80]!r} does not start with two of its vertices.")
    return [line for lines in filled for line in lines]
