"""A start from which an aspect stands for a community.

From equal aspects, each window picks one by chance, and no aspect comes to mean anything.
"""

import numpy as np
import scipy.sparse as sp
import torch
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.utils import gen_batches

from skembed.graph import entry_rows
from skembed.linalg import Sampler, SparseOperator, collect_rows, row_normalised, unit_rows_

_BLOCK_NODES = 4096
_HOPS = 3
_SAMPLE_NODES = 1000
# Between unit vectors. Unrelated ones are 1.41 apart, and this is a cosine of 0.28.
_COMMUNITY_WIDTH = 1.2


def community_aspects(
    vectors: np.ndarray, links: sp.csr_array, n_aspects: int, sampler: Sampler
) -> np.ndarray:
    """Return aspects that each lean towards the node's neighbours in their communities.

    The mean of a node's aspects is its vector.
    """
    walk = row_normalised(links)
    aspect_of = assign_aspects(find_communities(vectors, walk, sampler), links, n_aspects)
    aspects = np.empty((len(vectors), n_aspects, vectors.shape[1]), np.float32)
    for nodes in gen_batches(len(vectors), _BLOCK_NODES):
        block = walk[nodes]
        rows = entry_rows(block) * n_aspects + aspect_of[block.indices]
        shape = (block.shape[0] * n_aspects, len(vectors))
        by_aspect = sp.csr_array((block.data, (rows, block.indices)), shape=shape)
        pulls = (by_aspect @ vectors).reshape(aspects[nodes].shape)
        aspects[nodes] = pulls + (vectors[nodes] - pulls.mean(axis=1))[:, None]
    return aspects


def find_communities(vectors: np.ndarray, walk: sp.csr_array, sampler: Sampler) -> np.ndarray:
    """Cluster a sample of the smoothed vectors, and return each node's nearest cluster."""
    linked = np.flatnonzero(np.diff(walk.indptr))
    if len(linked) < 2:
        return np.zeros(len(vectors), int)
    sample = linked[sampler.sample(len(linked), _SAMPLE_NODES)]
    places, step = unit_rows_(torch.tensor(vectors)), SparseOperator(walk, sampler.device)
    places -= places[sample].mean(dim=0)
    for _ in range(_HOPS):
        places = step @ places
    members = unit_rows_(places)[sample]
    clusters = fcluster(linkage(members.numpy(), "average"), _COMMUNITY_WIDTH, "distance") - 1
    means = members.new_zeros(clusters.max() + 1, members.shape[1])
    unit_rows_(means.index_add_(0, torch.tensor(clusters), members))
    nearest = collect_rows(lambda rows: (rows @ means.T).argmax(dim=1), places)
    return torch.cat(nearest).numpy()


def assign_aspects(communities: np.ndarray, links: sp.csr_array, n_aspects: int) -> np.ndarray:
    """Return the aspect of each node's community. Those that share one have few links between."""
    n_communities = communities.max() + 1
    ends = communities[entry_rows(links)], communities[links.indices]
    between = sp.coo_array((links.data, ends), shape=(n_communities, n_communities)).toarray()
    volumes = between.sum(axis=1)
    chosen = np.zeros((n_communities, n_aspects))
    for community in np.argsort(-volumes, kind="stable"):
        clashes, loads = between[community] @ chosen, volumes @ chosen
        chosen[community, np.lexsort((loads, clashes))[0]] = 1
    return chosen.argmax(axis=1)[communities]
