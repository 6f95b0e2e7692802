"""Whole rows of attributes and of edges, as the papers' networks read them."""

import numpy as np
import scipy.sparse as sp

from skembed._engine.step import Fitting, Step, fitted
from skembed._engine.steps.edges import Source
from skembed._engine.steps.scale import ScaledRows
from skembed._numeric.propagation import row_normalised
from skembed._numeric.wide import ReachedRows, SparseRows, WideRows


class WholeRows(Step):
    """Such rows are multiplied out only by later steps, which then read the whole graph."""

    def can_serve(self, graph: Source) -> bool:
        return False


class WholeAttributes(WholeRows):
    """The scaled attributes, kept sparse."""

    def apply(self, scaled: ScaledRows) -> SparseRows:
        return SparseRows(scaled.matrix(), device=scaled.device)


class WholeMean(WholeRows):
    """Whole rows after one step of a sparse matrix."""

    def apply(self, rows: SparseRows, step: sp.csr_array) -> SparseRows:
        return SparseRows(step, *rows.factors, device=rows.device)


class WholeLinks(WholeRows):
    """The rows of ``T + ... + T^order``, with a column for each fitted node.

    With ``as_adjacency``, the last step of each walk is the adjacency matrix, not ``T``.
    """

    order: int
    as_adjacency: bool
    n_columns: int

    #: Each node's column, counted from 1. A new node has none.
    numbers_: np.ndarray = fitted(by_node=True, inherited=False)

    def fit(self, fitting: Fitting, graph: Source, links: sp.csr_array) -> None:
        self.numbers_ = np.arange(1, self.n_columns + 1)

    def apply(self, graph: Source, links: sp.csr_array) -> WideRows:
        nodes, walk = np.flatnonzero(self.numbers_), row_normalised(links)
        entries = np.ones(len(nodes), np.float32), (nodes, self.numbers_[nodes] - 1)
        columns = sp.csr_array(entries, shape=(len(self.numbers_), self.n_columns))
        rows = SparseRows((links if self.as_adjacency else walk) @ columns, device=graph.device)
        return rows if self.order == 1 else ReachedRows(rows, walk, self.order - 1)
