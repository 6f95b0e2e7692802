"""Nearest neighbours by node id."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize
from sklearn.utils import assert_all_finite, gen_batches

from skembed._results import best_partners, node_vectors
from skembed._utils.rules import integer
from skembed.graph import Graph, Grown, as_graph, context_of, parts_of, view

# A block stays in the cache between its lengths and its products.
_BLOCK_ENTRIES = 2**17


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
    whole, candidates = view(parts_of(graph)), graph.indices
    old, new = _vectors(embedding, whole)

    def cosines(sources: np.ndarray) -> np.ndarray:
        wanted = normalize(
            np.array([old[s] if s < len(old) else new[s - len(old)] for s in sources])
        )
        step = max(_BLOCK_ENTRIES // old.shape[1], 1)
        blocks = (
            part[rows] for part in (old, new) if len(part) for rows in gen_batches(len(part), step)
        )
        scores = np.hstack([_cosines(wanted, block) for block in blocks])
        assert_all_finite(scores, input_name="embedding")
        return scores[:, candidates]

    return best_partners(graph, whole.select(nodes).indices, cosines, k)


def _vectors(embedding: Any, whole: Graph) -> tuple[np.ndarray, np.ndarray]:
    """Return the vectors in two parts, so that the fitted ones need no copy."""
    if hasattr(embedding, "schema_") and hasattr(embedding, "embedding_"):
        fitted, parts = embedding.schema_.fingerprint, parts_of(whole)
        has_grown = isinstance(parts, Grown) and parts.since(fitted) is not None
        if has_grown or context_of(whole).schema.fingerprint == fitted:
            old, new = embedding.embedding_, whole[len(embedding.embedding_) :]
            # One node first: many at once would count as a batch job, and read the whole graph.
            return old, np.vstack([embedding.transform(new[:1]), embedding.transform(new[1:])])
    vectors = node_vectors(embedding, whole)
    return vectors, vectors[:0]


def _cosines(units: np.ndarray, rows: np.ndarray) -> np.ndarray:
    rows = rows.astype(units.dtype, copy=False)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return units @ rows.T / np.where(lengths == 0, 1, lengths)
