"""Random graphs with planted classes."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from skembed._utils.limits import require_memory
from skembed._utils.rules import WEIGHT, integer, make_rng, one_of, real
from skembed.graph import Graph, edge_matrix, links


def make_graph(
    n_nodes: int = 1000,
    *,
    n_classes: int = 4,
    n_attributes: int = 32,
    mean_degree: float = 10.0,
    homophily: float | Mapping[Hashable, float] = 0.6,
    attribute_signal: float = 0.25,
    node_types: Sequence[str] | None = None,
    target: str = "classes",
    random_state: Any = 0,
) -> tuple[Graph, np.ndarray]:
    """Generate a graph with planted classes and uneven degrees, in linear time.

    Parameters
    ----------
    n_nodes : int, default=1000
    n_classes : int, default=4
    n_attributes : int, default=32
    mean_degree : float, default=10.0
        Of each layer, before repeated edges merge.
    homophily : float or dict, default=0.6
        The share of edges drawn within a class; the others are random. If negative, that
        share leads to a partner class instead. A dict gives a multiplex graph, with a layer
        for each key.
    attribute_signal : float, default=0.25
        The spread of the class means, against noise of spread 1.
    node_types : list of str, default=None
        Gives a heterogeneous graph: equally many nodes of each type, with every edge
        between the first type and another.
    target : {"classes", "numeric"}, default="classes"
        A numeric ``y`` adds three parts of equal spread and some noise: one from a node's
        class, one from its attributes, and one from its neighbours' mean attributes.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    graph : Graph
    y : ndarray of shape (n_nodes,)

    Examples
    --------
    >>> from skembed.datasets import make_graph
    >>> graph, y = make_graph(300, homophily={"calls": 0.8, "mail": 0.3})
    >>> graph.shape, list(graph.layers)
    ((300, 32), ['calls', 'mail'])
    """
    n_types = 1 if node_types is None else len(node_types)
    shares = dict(homophily) if isinstance(homophily, Mapping) else {"edges": homophily}
    if node_types is not None and (isinstance(node_types, str) or n_types < 2):
        raise ValueError(f"node_types must list at least two types. Got {node_types!r}.")
    integer(1).check("n_classes", n_classes)
    integer(n_types).check("n_nodes", n_nodes)
    integer(0).check("n_attributes", n_attributes)
    WEIGHT.check("mean_degree", mean_degree)
    WEIGHT.check("attribute_signal", attribute_signal)
    for share in shares.values():
        real(-1, 1).check("homophily", share)
    one_of("classes", "numeric").check("target", target)
    n_bytes = n_nodes * (20 * n_attributes + 40 * mean_degree * len(shares) + 50)
    require_memory(n_bytes, "This graph", "Lower n_nodes, n_attributes or mean_degree.")

    rng = make_rng(random_state)
    types = np.arange(n_nodes) * n_types // n_nodes
    y = rng.permutation(n_nodes) % n_classes
    n_edges = round(n_nodes * mean_degree / 2)
    layers = {name: _plant_edges(y, types, n_edges, share, rng) for name, share in shares.items()}
    attributes = rng.standard_normal((n_nodes, n_attributes), np.float32)
    means = rng.standard_normal((y.max() + 1, n_attributes), np.float32)
    attributes += attribute_signal * means[y]
    if target == "numeric":
        y = _numeric_target(y, attributes, sum(layers.values()), rng)
    named_types = None if node_types is None else np.asarray(node_types)[types]
    if isinstance(homophily, Mapping):
        return Graph(None, attributes, layers, node_types=named_types, directed=False), y
    return Graph(layers["edges"], attributes, node_types=named_types, directed=False), y


def _numeric_target(
    classes: np.ndarray, attributes: np.ndarray, edges: sp.csr_array, rng: np.random.Generator
) -> np.ndarray:
    own, shared = rng.standard_normal((2, attributes.shape[1])) @ attributes.T
    around = edges @ shared / np.maximum(edges.sum(axis=1), 1)
    parts = rng.standard_normal(classes.max() + 1)[classes], own, around
    return sum((part / (part.std() or 1) for part in parts), rng.normal(0, 0.3, len(classes)))


def _plant_edges(
    y: np.ndarray, types: np.ndarray, n_edges: int, homophily: float, rng: np.random.Generator
) -> sp.csr_array:
    n_classes, n_types = y.max() + 1, types.max() + 1
    groups = types * n_classes + y
    by_group = np.argsort(groups, kind="stable")
    bounds = np.searchsorted(groups[by_group], np.arange(n_types * n_classes + 1))
    sources = rng.integers(np.count_nonzero(types == 0), size=n_edges)
    is_planted = rng.random(n_edges) < abs(homophily)
    planted = y[sources] if homophily >= 0 else (y[sources] ^ 1) % n_classes
    classes = np.where(is_planted, planted, rng.integers(n_classes, size=n_edges))
    wanted = rng.integers(min(1, n_types - 1), n_types, size=n_edges) * n_classes + classes
    sizes = np.diff(bounds)[wanted]
    ranks = (rng.random(n_edges) ** 2 * sizes).astype(int)  # low ranks become hubs
    targets = by_group[(bounds[wanted] + ranks)[sizes > 0]]
    return links(edge_matrix(sources[sizes > 0], targets, len(y))).sign()
