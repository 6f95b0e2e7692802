"""From a typed graph to a multiplex one."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from skembed._utils.limits import total_memory
from skembed._utils.rules import NONE, integer
from skembed.graph import (
    METAPATH,
    Graph,
    Roles,
    as_csr,
    as_graph,
    context_of,
    links,
    number_types,
    parse_metapath,
    view,
)

# Building a layer and then embedding it holds several copies of each entry.
_BYTES_PER_EDGE = 64


def metapath_layers(
    graph: Graph,
    metapaths: Sequence[Any] | Mapping[Hashable, Any],
    *,
    weighted: bool = False,
    max_edges: int | None = None,
) -> Graph:
    """Return a graph of one node type, with a layer for each meta-path.

    Parameters
    ----------
    graph : Graph
        A graph with ``node_types``. Its edges are read both ways.
    metapaths : list, or dict by layer name
        Each is like ``"paper-author-paper"`` or ``["paper", "author", "paper"]``. All
        start and end at the same type, whose nodes the result has, in their order.
    weighted : bool, default=False
        Weigh each edge by the paths that make it, instead of 1.
    max_edges : int, default=None
        Refuse a layer with more entries. By default, as many as fit in memory.

    Examples
    --------
    >>> from skembed import Graph
    >>> from skembed.preprocessing import metapath_layers
    >>> wrote = [[0, 0, 1], [0, 0, 1], [0, 0, 0]]
    >>> graph = Graph(wrote, node_types=["paper", "paper", "author"])
    >>> metapath_layers(graph, {"PAP": "paper-author-paper"})
    Graph(2 nodes, layers 'PAP' (1 edges), 0 attributes, node types ['paper'])
    """
    (NONE | integer(1)).check("max_edges", max_edges)
    context = context_of(as_graph(graph))
    names, types = number_types(context)
    paths = {name: parse_metapath(path, names) for name, path in _by_name(metapaths).items()}
    end_types = {names[steps[0]] for steps in paths.values()}
    if len(end_types) != 1:
        raise ValueError(f"The meta-paths must all end at one type. Got {sorted(end_types)}.")
    members = [np.flatnonzero(types == number) for number in range(len(names))]
    edges, limit = links(context.combined()), max_edges or total_memory() // _BYTES_PER_EDGE

    def layer(name: Hashable, steps: np.ndarray) -> sp.csr_array:
        reach, *hops = (edges[members[a]][:, members[b]] for a, b in pairwise(steps))
        for via, hop in zip(steps[1:], hops, strict=False):
            bound, hub = _product_size(reach, hop)
            if bound > limit:
                raise ValueError(
                    f"The meta-path {name!r} would make up to {bound:,} edges, over the limit of "
                    f"{limit:,} (max_edges). Most pass through the {names[via]} node "
                    f"{context.node_name(members[via][hub])!r}. Remove that hub, or this meta-path."
                )
            reach = reach @ hop
        reach = links(as_csr(reach, f"layer {name!r}"), directed=True)
        return as_csr(reach if weighted else reach > 0, f"layer {name!r}")

    layers = {name: layer(name, steps) for name, steps in paths.items()}
    ends = context.cut(members[names.index(end_types.pop())])
    roles = Roles(node_id=ends.roles.node_id, node_type=ends.roles.node_type)
    return view(
        ends.derive(adjacency=None, layers=layers, events=None, edge_columns=None, roles=roles)
    )


def _by_name(metapaths: Any) -> dict[Hashable, Any]:
    if isinstance(metapaths, str):
        metapaths = [metapaths]
    for path in metapaths.values() if isinstance(metapaths, Mapping) else metapaths:
        METAPATH.check("metapaths", path)
    if isinstance(metapaths, Mapping):
        return dict(metapaths)
    return {path if isinstance(path, str) else "-".join(path): path for path in metapaths}


def _product_size(left: sp.csr_array, right: sp.csr_array) -> tuple[int, int]:
    """Return a bound on the product's entries, and the middle node that makes most of them."""
    fan_out = np.diff(right.indptr).astype(float)
    per_row = np.minimum((left != 0) @ fan_out, right.shape[1])
    through = np.bincount(left.indices, minlength=len(fan_out)) * fan_out
    return int(per_row.sum()), int(through.argmax())
