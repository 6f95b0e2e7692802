"""Stress the count columns that mark a region of the graph, before they are sketched."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from skembed.linalg import TINY, Sampler, unit_rows_
from skembed.steps._neighbours import beside_neighbours, telling_edges
from skembed.steps._relevance import edge_relevance

# A column counts as typical until about this many nodes have it.
_PRIOR_NODES = 10
# Every column keeps some weight, and no rare one gets a huge one.
_LEAST_LIKENESS, _LEAST_ENERGY = 0.1, 0.02
_RARITY_POWER = 0.6


def column_gains(
    counts_of: Callable[[np.ndarray], sp.csr_array],
    probe: Tensor,
    links: sp.csr_array,
    sampler: Sampler,
) -> np.ndarray:
    """Weigh each count column by its rarity, and by how alike its nodes' surroundings are.

    ``probe`` is a narrow sketch of the attributes.
    """
    nodes, around = beside_neighbours(probe, links, sampler)
    is_linked, counts = telling_edges(probe, links)[nodes] > 0, counts_of(nodes)
    if not counts[is_linked].nnz:
        return np.ones(counts.shape[1])
    likeness = relative_likeness(counts[is_linked], unit_rows_(around).numpy(force=True)[is_linked])
    energies = counts.power(2).sum(axis=0)
    commonness = energies / np.average(energies, weights=energies)
    factors = (likeness + _LEAST_LIKENESS) / (commonness + _LEAST_ENERGY) ** _RARITY_POWER
    return factors ** edge_relevance(probe, links, sampler)


def relative_likeness(counts: sp.csr_array, vectors: np.ndarray) -> np.ndarray:
    """Return how alike the vectors are of two nodes that share a column; 1 is typical."""
    vectors = vectors - vectors.mean(axis=0, dtype=float)
    squares = counts.power(2)
    energies = squares.sum(axis=0) + TINY
    with_itself = squares.T @ np.square(vectors).sum(axis=1)
    with_others = (np.square(counts.T @ vectors).sum(axis=1) - with_itself) / energies
    n_others = (abs(counts).sum(axis=0) ** 2 / energies - 1).clip(0)
    typical = np.average((with_others / (n_others + 1)).clip(0), weights=energies)
    # Where no column stands out, rounding errors must not.
    return ((with_others / (typical + 1e-6) + _PRIOR_NODES) / (n_others + _PRIOR_NODES)).clip(0)
