"""Pull vectors toward the groups that they belong to, from coarse to fine."""

import numpy as np
from torch import Tensor

from skembed.linalg import TINY, as_array, like, unit_rows_
from skembed.steps._step import Fitting, RowStep, fitted

# No label says how many groups there are, so the pull is the mean over several clusterings.
_GROUP_COUNTS = (4, 5, 6, 8, 10, 12, 16, 24, 32, 64)
_ROUNDS = 3
_SAMPLE_ROWS = 6144
_ROWS_PER_GROUP = 6


class Denoise(RowStep):
    """Pull each unit row toward the soft k-means centres nearest to it."""

    weight: float
    temperature: float = 0.06

    group_counts_: np.ndarray = fitted()
    centres_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Tensor) -> None:
        self.group_counts_ = np.minimum(_GROUP_COUNTS, 1 + len(rows) // _ROWS_PER_GROUP)
        points = rows[fitting.sample(len(rows), _SAMPLE_ROWS)]
        seeds = [fitting.sample(len(points), count) for count in self.group_counts_]
        centres = points[np.concatenate(seeds)]
        for _ in range(_ROUNDS):
            shares = self._memberships(points, centres)
            centres = shares @ points / shares.sum(dim=1, keepdim=True).clamp_min(TINY)
        self.centres_ = as_array(centres)

    def apply(self, rows: Tensor) -> Tensor:
        centres = like(rows, self.centres_)
        shares = self._memberships(rows, centres)
        return rows.addmm(shares.T, centres, alpha=self.weight / len(self.group_counts_))

    def _memberships(self, points: Tensor, centres: Tensor) -> Tensor:
        """Return a row for each centre. A point's shares sum to 1 in each clustering."""
        scores = unit_rows_(centres.clone()).div_(self.temperature) @ points.T
        for part in scores.split(self.group_counts_.tolist()):
            part.sub_(part.amax(dim=0)).exp_().div_(part.sum(dim=0))
        return scores
