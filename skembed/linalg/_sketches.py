"""Narrow, dense stand-ins for a graph's wide attribute and proximity rows."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from skembed.graph import row_sums, with_values
from skembed.linalg._dense import (
    TINY,
    by_chunks,
    dominant_subspace,
    lengths,
    spectrum,
    telling_length,
    unit_rows_,
)
from skembed.linalg._propagation import SparseOperator, row_normalised, symmetrically_normalised
from skembed.linalg._scaling import AttributeScaler
from skembed.linalg._state import State

_PROBE_ROWS = 32_768
_ROUNDS = 3


@dataclass
class Sketch:
    """Wide rows, projected on the orthonormal ``basis``, centred and of about unit length."""

    rows: Tensor
    basis: Tensor


def sketch_attributes(
    attributes: sp.csr_array, scaler: AttributeScaler, rank: int, state: State
) -> Sketch:
    """Project scaled attributes on their leading singular vectors, found by a randomised SVD."""

    def find_basis() -> Tensor:
        sample = scaler(scaler.sample)
        if sample.shape[1] <= rank:
            return state.identity(sample.shape[1])
        forward = SparseOperator(sample, state.device)
        backward = SparseOperator(sample.T.tocsr(), state.device)
        start = state.normal(sample.shape[1], min(rank, sample.shape[0]))
        return dominant_subspace(start, lambda basis: backward @ (forward @ basis), _ROUNDS)

    basis = state.tensor("basis", find_basis)
    rows = by_chunks(
        attributes.shape[0],
        lambda chunk: SparseOperator(scaler(attributes[chunk]), state.device) @ basis,
    )
    return Sketch(standardise_(rows, state), basis)


def smooth_directions(
    links: sp.csr_array, rank: int, state: State, *, converged: bool = False
) -> Tensor:
    """Return orthonormal columns that change little along edges.

    A sketch needs only to lean toward the leading eigenvectors. With ``converged``,
    three times the work finds them even in a large, noisy graph.
    """
    n_nodes = links.shape[0]
    if n_nodes <= rank:
        return state.identity(n_nodes)
    # Without damping, every tiny component would claim a direction of its own.
    step = SparseOperator(symmetrically_normalised(links, damping=1.0), state.device)
    start = state.normal(n_nodes, rank)
    if converged:
        return dominant_subspace(start, lambda basis: step @ (step @ (step @ basis)), 3 * _ROUNDS)
    return dominant_subspace(start, lambda basis: step.hop_mean(basis, 3), _ROUNDS)


def sketch_structure(links: sp.csr_array, order: int, rank: int, state: State) -> Sketch:
    """Project the rows of ``T + ... + T^order`` on the graph's smoothest directions."""

    basis = state.tensor("basis", lambda: smooth_directions(links, rank, state), by_node=True)
    rows = SparseOperator(row_normalised(links), state.device).hop_mean(basis, order)
    return Sketch(standardise_(unit_rows_(rows), state), basis)


def standardise_(rows: Tensor, state: State) -> Tensor:
    """Centre the rows and bring them to about unit length, in place. Empty rows stay zero."""
    filled = lengths(rows) > 0
    centre = state.tensor("centre", lambda: rows.sum(dim=0) / filled.sum().clamp_min(1))
    rows.sub_(centre).mul_(filled)
    floor = state.tensor("floor", lambda: telling_length(rows).square())
    return unit_rows_(rows, floor)


def beside_neighbours(rows: Tensor, links: sp.csr_array, state: State) -> tuple[np.ndarray, Tensor]:
    """Return a sample of nodes, and the centred means of their neighbours' rows."""
    nodes = state.sample(len(rows), _PROBE_ROWS)
    neighbours = SparseOperator(row_normalised(links[nodes]), state.device) @ rows
    return nodes, neighbours.sub_(neighbours.mean(dim=0))


def telling_edges(rows: Tensor, links: sp.csr_array) -> np.ndarray:
    """Count each node's edges whose two ends both have a row that is not empty."""
    is_filled = (lengths(rows)[:, 0] > 0).numpy(force=True)
    return is_filled * row_sums(with_values(links, is_filled[links.indices].astype(np.float32)))


def edge_covariance(rows: Tensor, links: sp.csr_array, state: State) -> Tensor:
    """Return the covariance between the rows of nodes and of their neighbours."""
    nodes, around = beside_neighbours(rows, links, state)
    product = rows[nodes].T @ around / len(nodes)
    return (product + product.T) / 2


def stress_shared_(rows: Tensor, links: sp.csr_array, power: float, state: State) -> Tensor:
    """Turn rows to the directions that neighbours share most, and scale those up, in place.

    A direction in which neighbours consistently differ counts as shared too.
    """

    def find_weighting() -> Tensor:
        covariance = edge_covariance(rows, links, state)
        # A few edges cannot rank many directions, so the rows' own variance takes over.
        scarcity = 1 - telling_edges(rows, links).sum(dtype=float) / (8 * rows.shape[1])
        if scarcity > 0:
            covariance += scarcity * rows.T @ rows / len(rows)
        values, vectors = spectrum(covariance)
        sizes, order = values.abs().sort(descending=True, stable=True)
        sizes = sizes + 0.05 * sizes.mean() + TINY
        return vectors[:, order] * (sizes / sizes[0]) ** power

    weighting = state.tensor("weighting", find_weighting)
    by_chunks(len(rows), lambda chunk: rows[chunk] @ weighting, out=rows)
    return standardise_(rows, state)


def fill_empty_rows_(rows: Tensor, other: Tensor, state: State) -> None:
    """Predict each empty row from the node's row in another view, by ridge regression."""
    is_empty = lengths(rows)[:, 0] == 0

    def regress() -> Tensor:
        sample = state.sample(len(rows), _PROBE_ROWS // 4)
        inputs = other[sample] * ~is_empty[sample, None]
        gram = inputs.T @ inputs
        gram.diagonal().add_(gram.diagonal().mean() + 1e-6)
        return torch.linalg.solve(gram, inputs.T @ rows[sample])

    rows[is_empty] = unit_rows_(other[is_empty] @ state.tensor("regression", regress))


def weigh_layers(rows: Tensor, layers: list[sp.csr_array], state: State) -> np.ndarray:
    """Return each layer's share of the agreement between linked nodes' rows."""
    if len(layers) == 1:
        return np.ones(1)
    probe = rows[:, :16].contiguous()  # the most shared directions come first
    shared = np.array([edge_covariance(probe, links, state).norm().item() for links in layers])
    shared = shared + TINY
    return shared / shared.sum()
