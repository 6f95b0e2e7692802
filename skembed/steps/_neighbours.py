"""Statistics of rows beside their neighbours' rows."""

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from skembed.graph import row_sums, with_values
from skembed.linalg import Sampler, SparseOperator, lengths, row_normalised

_PROBE_ROWS = 32_768


def beside_neighbours(
    rows: Tensor, links: sp.csr_array, sampler: Sampler
) -> tuple[np.ndarray, Tensor]:
    """Return a sample of nodes, and the centred means of their neighbours' rows."""
    nodes = sampler.sample(len(rows), _PROBE_ROWS)
    neighbours = SparseOperator(row_normalised(links[nodes]), rows.device) @ rows
    return nodes, neighbours.sub_(neighbours.mean(dim=0))


def telling_edges(rows: Tensor, links: sp.csr_array) -> np.ndarray:
    """Count each node's edges whose two ends both have a row that is not empty."""
    is_filled = (lengths(rows)[:, 0] > 0).numpy(force=True)
    return is_filled * row_sums(with_values(links, is_filled[links.indices].astype(np.float32)))


def edge_covariance(rows: Tensor, links: sp.csr_array, sampler: Sampler) -> Tensor:
    """Return the covariance between the rows of nodes and of their neighbours."""
    nodes, around = beside_neighbours(rows, links, sampler)
    product = rows[nodes].T @ around / len(nodes)
    return (product + product.T) / 2
