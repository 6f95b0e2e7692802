"""Statistics of rows beside their neighbours' rows."""

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from skembed.graph import row_sums, with_values
from skembed.linalg import Sampler, Table, lengths, map_rows, product, row_normalised

_PROBE_ROWS = 32_768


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
