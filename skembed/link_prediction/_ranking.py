"""Suggested links, and the baseline that they must beat."""

from typing import Any

import numpy as np
import pandas as pd

from skembed._results import best_partners, node_vectors, require_room_for_partners
from skembed._utils.rules import integer
from skembed.graph import Graph, as_graph, context_of, links, view
from skembed.link_prediction._examples import N_CANDIDATES
from skembed.link_prediction._network import Network, network_of
from skembed.link_prediction._pairs import NodePairs, as_pairs, confidence, entries, with_indices

_PAIRS_PER_CALL = 262_144
# Up to this many targets are all scored.
_FEW_TARGETS = 1000


def degree_features(pairs: NodePairs) -> np.ndarray:
    """Return the smaller and the larger log-degree of each pair's nodes.

    A classifier on these is the popularity baseline. On many graphs it is hard to beat.
    """
    degrees = np.diff(links(as_pairs(pairs).graph.adjacency).indptr)
    return np.sort(np.log1p(degrees[pairs.indices]), axis=1)


def top_links(model: Any, graph: Graph, nodes: Any, *, k: int = 10) -> pd.DataFrame:
    """Return the ``k`` best new links of each given node, of types that edges join.

    A classifier ranks all of up to 1,000 targets. Of more, it ranks for each node those
    within three steps that most paths reach, and the most popular. A `LinkPredictor` on
    a graph with attributes also ranks those with the nearest vectors.

    Parameters
    ----------
    model : fitted estimator
        A classifier of ``NodePairs``, such as a `LinkPredictor` or a pipeline with an
        ``EdgeEmbedder``; or an embedding, whose dot products are then the scores.
    graph : Graph
        Its edges are not suggested again, but a one-way edge's return can be, if the
        graph has returned edges. Of a view, the selected nodes are the targets.
    nodes : list of node ids
    k : int, default=10

    Returns
    -------
    DataFrame
        With the columns ``source``, ``target`` and ``score``, best first for each source.
    """
    integer(1).check("k", k)
    graph = as_graph(graph)
    whole, targets = view(context_of(graph)), pd.unique(graph.indices)
    template = NodePairs(whole, [])
    template.memory = {}  # so that the graph is read and embedded only once
    sources, network = whole.select(nodes).indices, network_of(template)
    if not hasattr(model, "classes_"):
        return _nearest(node_vectors(model, whole), network, sources, targets, k)

    k = min(k, len(targets))
    require_room_for_partners(k, len(sources))
    count = len(targets) if len(targets) <= _FEW_TARGETS else max(N_CANDIDATES, 4 * k)
    distinct, best = pd.unique(sources), []
    for block in np.array_split(distinct, 1 + len(distinct) * count // _PAIRS_PER_CALL):
        pairs = _candidates(model, template, block, targets, count)
        pairs = pairs[entries(network.existing, pairs) == 0]
        scores = confidence(model, with_indices(template, pairs)) if len(pairs) else np.zeros(0)
        table = pd.DataFrame({"source": pairs[:, 0], "target": pairs[:, 1], "score": scores})
        best.append(
            table.sort_values("score", ascending=False, kind="stable").groupby("source").head(k)
        )
    table = pd.DataFrame({"source": sources}).merge(pd.concat(best), sort=False)
    return table.assign(**{end: whole.node_ids[table[end]] for end in ("source", "target")})


def _candidates(
    model: Any, template: NodePairs, sources: np.ndarray, targets: np.ndarray, count: int
) -> np.ndarray:
    network = network_of(template)
    if count >= len(targets):
        rows, columns = np.nonzero(network.joins[network.kinds[sources]][:, network.kinds[targets]])
        return network.distinct(np.column_stack([sources[rows], targets[columns]]))
    from skembed.link_prediction._predictor import LinkPredictor, pair_inputs_of  # it loads torch

    pairs = network.candidates(sources, targets, count)
    if isinstance(model, LinkPredictor) and template.graph.shape[1]:
        alike = _nearest(
            pair_inputs_of(model, template).vectors, network, sources, targets, count // 4
        )
        ends = [template.graph.select(alike[end]).indices for end in ("source", "target")]
        pairs = network.distinct(np.vstack([pairs, np.column_stack(ends)]))
    return pairs


def _nearest(
    vectors: np.ndarray, network: Network, sources: np.ndarray, targets: np.ndarray, k: int
) -> pd.DataFrame:
    offered, barred = vectors[targets].T, ~network.joins[:, network.kinds[targets]]

    def score(rows: np.ndarray) -> np.ndarray:
        return np.where(barred[network.kinds[rows]], -np.inf, vectors[rows] @ offered)

    return best_partners(view(network.context, targets), sources, score, k, network.existing)
