"""What an embedding must beat: the attributes alone, and means that anyone can write."""

from typing import Any

import numpy as np
from sklearn.preprocessing import normalize, scale

import skembed
from skembed.graph import Graph, as_dense, context_of, links

_NARROW = 64


def attributes_only(graph: Graph) -> np.ndarray:
    """Return the selected nodes' columns standardised or, if they are many, sketched."""
    return _own_columns(graph)[graph.indices]


def neighbour_means(graph: Graph) -> np.ndarray:
    """Return attributes and log-degrees, and their means one and two hops away in each layer."""
    own = _own_columns(graph, _NARROW)
    columns = [own]
    for layer in graph.layers.values():
        edges = links(layer)
        degree, step = np.log1p(np.diff(edges.indptr))[:, None], normalize(edges, "l1")
        near = step @ np.hstack([own, degree])
        columns += [degree, near, step @ near]
    return _standardised(np.hstack(columns))[graph.indices]


def _own_columns(graph: Graph, width: int = 256) -> np.ndarray:
    attributes = context_of(graph).attributes
    if attributes.shape[1] <= _NARROW:
        return _standardised(as_dense(attributes))
    off: Any = dict.fromkeys(["structure_weight", "profile_weight", "edge_focus", "smoothing"], 0)
    reducer = skembed.DiffusionEmbedding(n_components=width, denoising=0, cache=False, **off)
    return reducer.fit(Graph(attributes=attributes)).embedding_


def _standardised(values: np.ndarray) -> np.ndarray:
    """A missing value becomes its column's mean."""
    values = values[:, ~np.isnan(values).all(axis=0)].astype(float)
    return np.nan_to_num(scale(values)) if values.size else values
