"""Read PyTorch Geometric's data objects."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed.graph._tables import edge_parts


def parts_from_pyg(data: Any) -> dict[str, Any]:
    """Return the arguments of ``Graph``; see ``Graph.from_pyg``."""
    if not hasattr(data, "edge_types"):
        ids = pd.RangeIndex(data.num_nodes)
        return {"adjacency": _pyg_edges(data, ids, 0, 0), "attributes": _pyg_features(data)}
    counts = {kind: data[kind].num_nodes for kind in data.node_types}
    starts = dict(zip(counts, np.cumsum([0, *counts.values()]), strict=False))
    ids = pd.Index([f"{kind}:{row}" for kind, count in counts.items() for row in range(count)])
    layers = {
        f"{source}-{name}-{target}": _pyg_edges(
            data[source, name, target], ids, starts[source], starts[target]
        )
        for source, name, target in data.edge_types
    }
    return {
        "layers": layers or None,
        "attributes": sp.block_diag([_pyg_features(data[kind]) for kind in counts], "csr"),
        "node_ids": ids,
        "node_types": np.repeat(list(counts), list(counts.values())),
    }


def _pyg_edges(store: Any, ids: pd.Index, first_source: int, first_target: int) -> sp.csr_array:
    if "adj_t" in store and "edge_index" not in store:
        raise ValueError("The edges are in adj_t. Pass the data with its edge_index.")
    ends = store.edge_index.numpy(force=True) if "edge_index" in store else np.empty((2, 0), int)
    weights = store.edge_weight.numpy(force=True) if "edge_weight" in store else None
    sources, targets = ends[0] + first_source, ends[1] + first_target
    return edge_parts(ids, sources, targets, weights, None)["adjacency"]


def _pyg_features(store: Any) -> sp.coo_array:
    if "x" not in store:
        return sp.coo_array((store.num_nodes, 0))
    x = store.x.detach().cpu().float()
    x = (x[:, None] if x.dim() == 1 else x).to_sparse_coo().coalesce()
    return sp.coo_array((x.values().numpy(), tuple(x.indices().numpy())), shape=tuple(x.shape))
