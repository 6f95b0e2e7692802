"""Suggested links, and the baseline that they must beat."""

from typing import Any

import numpy as np
import pandas as pd

from skembed._parameters import integer
from skembed.graph import Graph, as_graph, context_of, links, view
from skembed.link_prediction._pairs import NodePairs, all_edges, as_pairs, with_indices
from skembed.results import best_partners, node_vectors

_PAIRS_PER_CALL = 65_536


def degree_features(pairs: NodePairs) -> np.ndarray:
    """Return the smaller and the larger log-degree of each pair's nodes.

    A classifier on these is the popularity baseline. On many graphs it is hard to beat.
    """
    degrees = np.diff(links(as_pairs(pairs).graph.adjacency).indptr)
    return np.sort(np.log1p(degrees[pairs.indices]), axis=1)


def top_links(model: Any, graph: Graph, nodes: Any, *, k: int = 10) -> pd.DataFrame:
    """Return the ``k`` best new links of each given node, in memory linear in the graph.

    Parameters
    ----------
    model : fitted estimator
        A classifier of ``NodePairs``, such as a pipeline with an ``EdgeEmbedder``; or
        an embedding, whose dot products are then the scores.
    graph : Graph
        Its edges are not suggested again. Of a view, the selected nodes are the
        candidates. A classifier reads the pairs in this graph.
    nodes : list of node ids
    k : int, default=10

    Returns
    -------
    DataFrame
        With the columns ``source``, ``target`` and ``score``, best first for each source.
    """
    integer(1).check("k", k)
    graph = as_graph(graph)
    whole, candidates = view(context_of(graph)), graph.indices
    existing = links(all_edges(context_of(graph)))
    if hasattr(model, "classes_"):
        template = NodePairs(whole, [])

        def score(sources: np.ndarray) -> np.ndarray:
            pairs = np.column_stack(
                [np.repeat(sources, len(candidates)), np.tile(candidates, len(sources))]
            )
            blocks = np.array_split(pairs, -(-len(pairs) // _PAIRS_PER_CALL))
            scores = [_confidence(model, with_indices(template, block)) for block in blocks]
            return np.concatenate(scores).reshape(len(sources), -1)
    else:
        vectors = node_vectors(model, whole)

        def score(sources: np.ndarray) -> np.ndarray:
            return (vectors[sources] @ vectors.T)[:, candidates]

    return best_partners(graph, whole.select(nodes).indices, score, k, excluded=existing)


def _confidence(classifier: Any, pairs: NodePairs) -> np.ndarray:
    if hasattr(classifier, "decision_function"):
        return classifier.decision_function(pairs)
    return classifier.predict_proba(pairs)[:, -1]
