"""Nearest neighbours by node id."""

from typing import Any

import pandas as pd
from sklearn.preprocessing import normalize

from skembed._parameters import integer
from skembed.graph import Graph, as_graph, context_of, view
from skembed.results import best_partners, node_vectors


def most_similar(embedding: Any, graph: Graph, nodes: Any, *, k: int = 10) -> pd.DataFrame:
    """Return the ``k`` nodes nearest to each given one, by cosine.

    Parameters
    ----------
    embedding : fitted estimator, or array with a row for each node of the whole graph
    graph : Graph
        Of a view, the selected nodes are the candidates.
    nodes : list of node ids
    k : int, default=10

    Returns
    -------
    DataFrame
        With the columns ``source``, ``target`` and ``score``, nearest first for each source.

    Examples
    --------
    >>> from skembed import Graph
    >>> from skembed.evaluation import most_similar
    >>> graph = Graph(node_ids=["a", "b", "c"])
    >>> most_similar([[1, 0], [0, 1], [2, 0]], graph, ["a"], k=1).target.tolist()
    ['c']
    """
    integer(1).check("k", k)
    graph = as_graph(graph)
    whole, candidates = view(context_of(graph)), graph.indices
    vectors = normalize(node_vectors(embedding, whole))
    sources = whole.select(nodes).indices
    return best_partners(graph, sources, lambda rows: (vectors[rows] @ vectors.T)[:, candidates], k)
