"""Steps that centre, complete, join and rescale rows."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from skembed._engine.step import Fitting, RowStep, Step, fitted
from skembed._numeric.dense import (
    TINY,
    as_array,
    lengths,
    on_device_of,
    telling_length,
    thinned,
    unit_rows_,
)
from skembed._numeric.tables import Table, sum_rows

_REGRESSION_ROWS = 8192

# No label says how many groups there are, so the pull is the mean over several clusterings.
_GROUP_COUNTS = (4, 5, 6, 8, 10, 12, 16, 24, 32, 64)
_CLUSTERING_ROUNDS = 3
_CLUSTERING_ROWS = 6144
_ROWS_PER_GROUP = 6

# At this length a default LogisticRegression is regularised about as well as a tuned one.
OUTPUT_LENGTH = 4.0
# With this added, the product of two nodes' popularities is nearly their sum, which predicts
# links better.
_POPULARITY_BASE = 6
_SMALL_OFFSET = 0.1


class Standardise(RowStep):
    """Centre the rows and bring them to about unit length. Empty rows stay zero."""

    centre_: np.ndarray = fitted()
    floor_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Table) -> None:
        totals = sum_rows(lambda r: torch.hstack([r.sum(dim=0), (lengths(r) > 0).sum()]), rows)
        self.centre_ = as_array(totals[:-1] / totals[-1].clamp_min(1))
        self.floor_ = as_array(telling_length(self._centred(thinned(rows))).square())

    def apply(self, rows: Tensor) -> Tensor:
        return unit_rows_(self._centred(rows), on_device_of(rows, self.floor_))

    def _centred(self, rows: Tensor) -> Tensor:
        return torch.addcmul(
            rows, lengths(rows).sign_(), on_device_of(rows, self.centre_), value=-1
        )


class UnitRows(RowStep):
    """Give every row that is not empty the length 1."""

    def apply(self, rows: Tensor) -> Tensor:
        return unit_rows_(rows.clone())


class UnitLinkedRows(RowStep):
    """Give every row the length 1, but empty those of isolated nodes, which no walk meets."""

    def apply(self, rows: Tensor, links: sp.csr_array) -> Tensor:
        return unit_rows_(rows * on_device_of(rows, np.diff(links.indptr) > 0)[:, None])


class Join(RowStep):
    """Put tables side by side, each times its weight."""

    weights: tuple[float, ...]

    def apply(self, *tables: Tensor) -> Tensor:
        widths = [table.shape[1] for table in tables]
        out = tables[0].new_empty(len(tables[0]), sum(widths))
        for table, weight, columns in zip(tables, self.weights, out.split(widths, 1), strict=True):
            torch.mul(table, weight, out=columns)
        return out


class Named(Step):
    """Return the rows as they are. As a model's last step, it holds the names of their columns."""

    names: tuple[str, ...]

    def apply(self, rows: Tensor) -> Tensor:
        return rows


class FillEmpty(RowStep):
    """Predict each empty row from the node's row in another view, by ridge regression."""

    regression_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Tensor, other: Tensor) -> None:
        sample = fitting.sample(len(rows), _REGRESSION_ROWS)
        inputs = other[sample] * (lengths(rows[sample]) > 0)
        gram = inputs.T @ inputs
        gram.diagonal().add_(gram.diagonal().mean() + 1e-6)
        self.regression_ = as_array(torch.linalg.solve(gram, inputs.T @ rows[sample]))

    def apply(self, rows: Tensor, other: Tensor) -> Tensor:
        is_empty = lengths(rows)[:, 0] == 0
        predicted = unit_rows_(other[is_empty] @ on_device_of(rows, self.regression_))
        return rows.index_put((is_empty,), predicted)


class Denoise(RowStep):
    """Pull each unit row toward the soft k-means centres nearest to it."""

    weight: float
    temperature: float = 0.06

    group_counts_: np.ndarray = fitted()
    centres_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Tensor) -> None:
        self.group_counts_ = np.minimum(_GROUP_COUNTS, 1 + len(rows) // _ROWS_PER_GROUP)
        points = rows[fitting.sample(len(rows), _CLUSTERING_ROWS)]
        seeds = [fitting.sample(len(points), count) for count in self.group_counts_]
        centres = points[np.concatenate(seeds)]
        for _ in range(_CLUSTERING_ROUNDS):
            shares = self._memberships(points, centres)
            centres = shares @ points / shares.sum(dim=1, keepdim=True).clamp_min(TINY)
        self.centres_ = as_array(centres)

    def apply(self, rows: Tensor) -> Tensor:
        centres = on_device_of(rows, self.centres_)
        shares = self._memberships(rows, centres)
        return rows.addmm(shares.T, centres, alpha=self.weight / len(self.group_counts_))

    def _memberships(self, points: Tensor, centres: Tensor) -> Tensor:
        """Return a row for each centre. A point's shares sum to 1 in each clustering."""
        scores = unit_rows_(centres.clone()).div_(self.temperature) @ points.T
        for part in scores.split(self.group_counts_.tolist()):
            part.sub_(part.amax(dim=0)).exp_().div_(part.sum(dim=0))
        return scores


class OutputLength(RowStep):
    """Pad the rows to ``width``, and give them all the same length.

    A constant is added first, which gives an empty row a direction. With ``keeps_sizes``,
    it is large enough that a row's size shows in its direction, if rows span few dimensions.
    """

    width: int
    keeps_sizes: bool = False

    offset_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Tensor) -> None:
        length = telling_length(rows).clamp_max(torch.inf if self.keeps_sizes else _SMALL_OFFSET)
        self.offset_ = as_array(length / self.width**0.5)

    def apply(self, rows: Tensor) -> Tensor:
        padded = torch.nn.functional.pad(rows, (0, self.width - rows.shape[1]))
        return unit_rows_(padded.add_(on_device_of(rows, self.offset_))).mul_(OUTPUT_LENGTH)


class Popularity(RowStep):
    """Append the log-degree, at ``size`` times the length of the rest of the row."""

    size: float

    typical_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Tensor, links: sp.csr_array) -> None:
        self.typical_ = np.asarray(np.sqrt(np.mean(_popularity(links) ** 2)))

    def apply(self, rows: Tensor, links: sp.csr_array) -> Tensor:
        column = on_device_of(rows, _popularity(links) / self.typical_)
        return torch.hstack([rows, column * OUTPUT_LENGTH * self.size])


def _popularity(links: sp.csr_array) -> np.ndarray:
    return np.log1p(np.diff(links.indptr), dtype=np.float32)[:, None] + _POPULARITY_BASE
