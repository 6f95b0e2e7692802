"""Measure how alike linked nodes are: in the whole graph, by layer and by column."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from skembed._engine.step import Fitting, Step, fitted
from skembed._numeric.dense import TINY, Sampler, lengths, unit_rows_
from skembed._numeric.propagation import row_normalised
from skembed._numeric.tables import Table, collect_rows, column_means, hops, map_rows, product
from skembed.graph import row_sums, with_values

_PROBE_ROWS = 32_768

_POOLED_COLUMNS = 64
# Each range takes the relevance from 0 to 1. The first two are in standard errors.
_POOLED_EVIDENCE = (2.0, 4.0)
# For the best of many columns, and for two-hop means, which a few hubs can move all at once.
_STRONG_EVIDENCE = (4.0, 6.0)
_DOUBT = (0.025, 0.05)
_LEAST = 0.01

# A column counts as typical until about this many nodes have it.
_PRIOR_NODES = 10
# Every column keeps some weight, and no rare one gets a huge one.
_LEAST_LIKENESS, _LEAST_ENERGY = 0.1, 0.02
_RARITY_POWER = 0.6


def beside_neighbours(
    rows: Table, links: sp.csr_array, sampler: Sampler
) -> tuple[np.ndarray, Tensor]:
    """Return a sample of nodes, and the centred means of their neighbours' rows."""
    nodes = sampler.sample(len(rows), _PROBE_ROWS)
    neighbours = product(row_normalised(links[nodes]), rows)
    return nodes, neighbours.sub_(neighbours.mean(dim=0))


def telling_edges(rows: Table, links: sp.csr_array) -> np.ndarray:
    """Count each node's edges whose two ends both have a row that is not empty."""
    is_filled = map_rows(lengths, rows)[:].numpy(force=True)[:, 0] > 0
    if is_filled.all():
        return np.diff(links.indptr)
    return is_filled * row_sums(with_values(links, is_filled[links.indices].astype(np.float32)))


def edge_covariance(rows: Table, links: sp.csr_array, sampler: Sampler) -> Tensor:
    """Return the covariance between the rows of nodes and of their neighbours."""
    nodes, around = beside_neighbours(rows, links, sampler)
    covariance = rows[nodes].T @ around / len(nodes)
    return (covariance + covariance.T) / 2


class Relevance(Step):
    """Measure how far, from 0 to 1, neighbours may stand in for a node."""

    value_: float = fitted()

    def fit(self, fitting: Fitting, rows: Tensor, links: sp.csr_array) -> None:
        self.value_ = edge_relevance(rows, links, fitting)


class Heterophily(Step):
    """Measure the share of the leading columns' edge covariance that is negative."""

    value_: float = fitted()

    def fit(self, fitting: Fitting, rows: Tensor, links: sp.csr_array) -> None:
        covariances = edge_covariance(rows[:, :16], links, fitting).diagonal()
        self.value_ = (-covariances.clamp_max(0).sum() / (covariances.abs().sum() + TINY)).item()


def edge_relevance(rows: Tensor, links: sp.csr_array, sampler: Sampler) -> float:
    """Return about 0 where edges are clearly unrelated to the rows, rising to 1.

    Any of these speaks for the edges: rows that follow or oppose their neighbours' mean,
    together or in one column; the same two hops away; or too little data to tell.
    """
    nodes, around = beside_neighbours(rows, links, sampler)
    products = rows[nodes] * around
    pooled = products[:, :_POOLED_COLUMNS].sum(dim=1)
    slope_error = _error(pooled) / (around[:, :_POOLED_COLUMNS].square().sum() + TINY)
    relevance = max(
        _ramp(_significance(pooled), *_POOLED_EVIDENCE),
        _ramp(_significance(products).max(), *_STRONG_EVIDENCE),
        _ramp(slope_error, *_DOUBT),
    )
    if relevance == 1:
        return relevance
    further = _two_hop_products(rows[:, :_POOLED_COLUMNS], links, sampler)
    return max(relevance, _ramp(_significance(further), *_STRONG_EVIDENCE), _LEAST)


def _two_hop_products(rows: Table, links: sp.csr_array, sampler: Sampler) -> Tensor:
    """Multiply each row by the centred mean after two steps, without the walks that come back."""
    walk = row_normalised(links)
    returns = sampler.on_device(row_sums(sp.csr_array(walk * walk.T))).float()[:, None]
    means = hops(rows, walk, 2)
    means = map_rows(lambda m, back, own: m - back * own, means, returns, rows, spare=[means])
    centre = column_means(means)
    return torch.cat(collect_rows(lambda own, m: (own * (m - centre)).sum(dim=1), rows, means))


def _error(products: Tensor) -> Tensor:
    """Return the standard error of a sum in which each pair of nodes counts twice."""
    return (2 * products.square().sum(dim=0) + TINY).sqrt()


def _significance(products: Tensor) -> Tensor:
    return products.sum(dim=0).abs() / _error(products)


def _ramp(value: Tensor, low: float, high: float) -> float:
    return ((value - low) / (high - low)).clamp(0, 1).item()


class LayerWeights(Step):
    """Measure each layer's share of the agreement between linked nodes' rows."""

    weights_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Tensor, layers: list[sp.csr_array]) -> None:
        shared = np.ones(1)
        if len(layers) > 1:
            probe = rows[:, :16][:].contiguous()  # the most shared directions come first
            sizes = [edge_covariance(probe, links, fitting).norm().item() for links in layers]
            shared = np.array(sizes) + TINY
        self.weights_ = shared / shared.sum()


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
