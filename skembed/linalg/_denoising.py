"""Pull vectors toward the groups that they belong to, from coarse to fine."""

import numpy as np
import torch
from torch import Tensor

from skembed.linalg._dense import TINY, by_chunks, unit_rows_
from skembed.linalg._state import State

# No label says how many groups there are, so the pull is the mean over several clusterings.
_GROUP_COUNTS = (4, 5, 6, 8, 10, 12, 16, 24, 32, 64)
_TEMPERATURE = 0.06
_ROUNDS = 3
_SAMPLE_ROWS = 6144
_ROWS_PER_GROUP = 6


def denoise_(rows: Tensor, weight: float, state: State) -> Tensor:
    """Pull each unit row toward the soft k-means centres nearest to it, in place."""
    most = 1 + len(rows) // _ROWS_PER_GROUP
    counts = state.array("group_counts", lambda: np.minimum(_GROUP_COUNTS, most)).tolist()
    temperature = state.array("group_temperature", lambda: np.array(_TEMPERATURE)).item()

    def memberships(points: Tensor, centres: Tensor) -> Tensor:
        """Return a row for each centre. A point's shares sum to 1 in each clustering."""
        scores = unit_rows_(centres.clone()).div_(temperature) @ points.T
        return torch.vstack([part.softmax(dim=0) for part in scores.split(counts)])

    def find_centres() -> Tensor:
        points = rows[state.sample(len(rows), _SAMPLE_ROWS)]
        centres = points[np.concatenate([state.sample(len(points), count) for count in counts])]
        for _ in range(_ROUNDS):
            shares = memberships(points, centres)
            centres = shares @ points / shares.sum(dim=1, keepdim=True).clamp_min(TINY)
        return centres

    def pull(chunk: slice) -> Tensor:
        shares = memberships(rows[chunk], centres)
        return rows[chunk].addmm(shares.T, centres, alpha=weight / len(counts))

    centres = state.tensor("centres", find_centres)
    return by_chunks(len(rows), pull, out=rows)
