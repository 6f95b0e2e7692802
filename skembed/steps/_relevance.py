"""Test whether a graph's edges say anything about its attributes."""

from functools import partial

import scipy.sparse as sp
import torch
from torch import Tensor

from skembed.graph import row_sums
from skembed.linalg import (
    TINY,
    Sampler,
    Table,
    collect_rows,
    column_means,
    hops,
    map_columns,
    map_rows,
    row_normalised,
)
from skembed.steps._neighbours import beside_neighbours, edge_covariance
from skembed.steps._step import Fitting, Step, fitted

_POOLED_COLUMNS = 64
# Each range takes the relevance from 0 to 1. The first two are in standard errors.
_POOLED_EVIDENCE = (2.0, 4.0)
_COLUMN_EVIDENCE = (4.0, 6.0)
_DOUBT = (0.025, 0.05)
_LEAST = 0.01


class Relevance(Step):
    """Measure how far, from 0 to 1, neighbours may stand in for a node."""

    value_: float = fitted()

    def fit(self, fitting: Fitting, rows: Tensor, links: sp.csr_array) -> None:
        self.value_ = edge_relevance(rows, links, fitting)


class Opposition(Step):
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
        _ramp(_significance(products).max(), *_COLUMN_EVIDENCE),
        _ramp(slope_error, *_DOUBT),
    )
    if relevance == 1:
        return relevance
    further = _two_hop_products(rows[:, :_POOLED_COLUMNS], links, sampler)
    return max(relevance, _ramp(_significance(further), *_POOLED_EVIDENCE), _LEAST)


def _two_hop_products(rows: Table, links: sp.csr_array, sampler: Sampler) -> Tensor:
    """Multiply each row by the centred mean after two steps, without the walks that come back."""
    walk = row_normalised(links)
    returns = sampler.on_device(row_sums(sp.csr_array(walk * walk.T))).float()[:, None]
    means = map_columns(partial(hops, n_hops=2), rows, walk)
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
