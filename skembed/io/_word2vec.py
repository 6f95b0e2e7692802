"""The word2vec format."""

from pathlib import Path
from typing import Any

import numpy as np

from skembed._results import node_vectors
from skembed._utils.files import FilePath, atomic_write
from skembed.graph import Graph, as_graph
from skembed.io._compression import compressing


def write_word2vec(embedding: Any, graph: Graph, path: FilePath, *, binary: bool = False) -> None:
    """Write the selected nodes' ids and vectors, for gensim and other tools.

    Parameters
    ----------
    embedding : fitted estimator, or array with a row for each selected node
    graph : Graph
        Its ids, as text, must be distinct and free of white space.
    path : path-like
        Compressed if it ends in ``.gz``, ``.bz2``, ``.xz`` or ``.zip``. Replaced only
        once the new file is complete.
    binary : bool, default=False
        Write the binary form, which is smaller and much faster.
    """
    graph = as_graph(graph)
    words = [str(node) for node in graph.node_ids]
    seen: set[str] = set()
    for word in words:
        if word.split() != [word] or word in seen:
            raise ValueError(
                f"The word2vec format cannot hold the node id {word!r}: as text, ids must be "
                "distinct, not empty, and free of white space."
            )
        seen.add(word)
    vectors = node_vectors(embedding, graph).astype(np.dtype("<f4"), copy=False)
    as_text = b" ".join([b"%.9g"] * vectors.shape[1])
    with atomic_write(path) as draft, compressing(draft, Path(path)) as file:
        file.write(b"%d %d\n" % vectors.shape)
        for word, vector in zip(words, vectors, strict=True):
            numbers = vector.tobytes() if binary else as_text % tuple(vector.tolist())
            file.write(word.encode() + b" " + numbers + b"\n")
