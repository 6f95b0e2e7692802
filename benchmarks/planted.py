"""The generated graph of the tests of scale: 20 classes, ten edges and 64 attributes a node."""

import numpy as np
import scipy.sparse as sp

from skembed.datasets import make_graph
from skembed.evaluation import classification_scores

N_SCORED = 20_000


def generate(n_nodes):
    """Return the adjacency, the dense attributes and the labels."""
    graph, y = make_graph(
        n_nodes, n_classes=20, n_attributes=64, mean_degree=20, attribute_signal=0.2
    )
    blocks = range(0, n_nodes, 2**18)  # the sparse form of all rows would be large
    attributes = np.vstack([graph[start : start + 2**18].attributes.toarray() for start in blocks])
    return graph.adjacency, attributes, y


def store(n_nodes, folder):
    """Write the graph, so that generating it adds nothing to another process's peak memory."""
    adjacency, attributes, y = generate(n_nodes)
    sp.save_npz(f"{folder}/adjacency.npz", adjacency, compressed=False)
    np.save(f"{folder}/attributes.npy", attributes)
    np.save(f"{folder}/labels.npy", y[:N_SCORED])


def read(folder):
    return sp.load_npz(f"{folder}/adjacency.npz"), np.load(f"{folder}/attributes.npy")


def micro_f1(vectors, folder):
    y = np.load(f"{folder}/labels.npy")
    scores = classification_scores(vectors[: len(y)], y, train_sizes=[0.1], n_repeats=1)
    return f"{scores.micro_f1[0.1]:.3f}"
