"""Whole rows of attributes and of edges, as the papers' networks read them."""

import numpy as np
import scipy.sparse as sp

from skembed._engine.step import Fitting, Step, fitted
from skembed._engine.steps.edges import Source
from skembed._engine.steps.scale import ScaledRows
from skembed._numeric.propagation import row_normalised
from skembed._numeric.walks import cooccurrences, make_walker, random_walks
from skembed._numeric.wide import ReachedRows, SparseRows, WideRows
from skembed.graph import entry_rows, indicators, keep_entries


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
    #: Whether every edge has the weight 1.
    is_binary: bool
    n_columns: int

    #: Each node's column, counted from 1. A new node has none.
    numbers_: np.ndarray = fitted(by_node=True, inherited=False)

    def fit(self, fitting: Fitting, graph: Source, links: sp.csr_array) -> None:
        self.numbers_ = np.arange(1, self.n_columns + 1)

    def apply(self, graph: Source, links: sp.csr_array) -> WideRows:
        links = links.sign() if self.is_binary else links
        walk, columns = row_normalised(links), indicators(self.numbers_ - 1, self.n_columns)
        rows = SparseRows((links if self.as_adjacency else walk) @ columns, device=graph.device)
        return rows if self.order == 1 else ReachedRows(rows, walk, self.order - 1)


class WalkedLinks(WholeRows):
    """An estimate of ``T + ... + T^window``, from how often two nodes meet on random walks.

    A new node has the mean of its neighbours' rows.
    """

    window: int
    n_walks: int
    walk_length: int

    matrix_: sp.csr_array = fitted()
    #: Each node's row, counted from 1. A new node has none.
    numbers_: np.ndarray = fitted(by_node=True, inherited=False)

    def fit(self, fitting: Fitting, graph: Source, links: sp.csr_array) -> None:
        starts = np.repeat(np.flatnonzero(np.diff(links.indptr)), self.n_walks)
        walks = random_walks(make_walker(links), starts, self.walk_length, fitting.rng)
        self.matrix_ = (
            row_normalised(cooccurrences(walks, self.window, links.shape[0])) * self.window
        )
        self.numbers_ = np.arange(1, links.shape[0] + 1)

    def apply(self, graph: Source, links: sp.csr_array) -> SparseRows:
        own = indicators(self.numbers_ - 1, self.matrix_.shape[0])
        neighbours = keep_entries(links, self.numbers_[entry_rows(links)] == 0) @ own
        return SparseRows(own + row_normalised(neighbours), self.matrix_, device=graph.device)

    def n_bytes(self) -> int:
        return super().n_bytes() + 8 * self.matrix_.nnz
