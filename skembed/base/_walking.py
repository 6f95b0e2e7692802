"""What the methods share that learn a table of vectors from random walks."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from joblib import effective_n_jobs
from torch import Tensor

from skembed._parameters import AUTO, BOOLEAN, N_JOBS, POSITIVE, Rule, integer, real
from skembed.base._estimator import BaseEmbedding
from skembed.base._run import Run
from skembed.linalg._dense import unit_rows_
from skembed.linalg._finishing import OUTPUT_LENGTH, smooth_, to_output_length_
from skembed.linalg._propagation import diffusion_step
from skembed.linalg._sketches import smooth_directions, standardise_
from skembed.walks._skipgram import Objective, Tables
from skembed.walks._training import Corpus, SkipGramTrainer
from skembed.walks._walker import Walker

_AUTO_WALKS = 100_000
_RESUMED_RATE = 0.2
_SPECTRAL_COLUMNS = 32
# With this added, the product of two nodes' popularities is nearly their sum, which predicts
# links better.
_POPULARITY_BASE = 6


class WalkEmbedding(BaseEmbedding):
    """A look-up method. A new node gets the mean of its neighbours' frozen vectors."""

    walk_length: int
    window: int
    n_negatives: int
    directed: bool
    smoothing: int
    popularity: float
    max_epochs: int
    walks_per_epoch: int | str
    learning_rate: float
    n_jobs: int | None
    verbose: int

    _rules: ClassVar[Mapping[str, Rule]] = {
        **BaseEmbedding._rules,
        "walk_length": integer(2, 100_000),
        "window": integer(1, 1000),
        "n_negatives": integer(1, 1000),
        "directed": BOOLEAN,
        "smoothing": integer(0, 100),
        "popularity": real(0, 100),
        "max_epochs": integer(0),
        "walks_per_epoch": AUTO | integer(1),
        "learning_rate": POSITIVE,
        "n_jobs": N_JOBS,
    }
    _reads_attributes: ClassVar[bool] = False
    _looks_up: ClassVar[bool] = True

    @abstractmethod
    def _vectors(self, run: Run) -> np.ndarray:
        """Return each node's vector, `_width` wide, training unless this is a transform."""

    @property
    def _width(self) -> int:
        """The width of the tables: popularity takes the output's last column."""
        return self.n_components - (self.popularity > 0 and self.n_components > 1)

    def _embed(self, run: Run) -> Tensor:
        state, degrees = run.state, np.diff(run.links.indptr)
        rows = unit_rows_(state.on_device(self._vectors(run)))
        rows[degrees == 0] = 0  # nothing was learned about an isolated node
        standardise_(rows, state.scope("codes"))
        rows = smooth_(rows, diffusion_step(run.links), self.smoothing, run.wanted, state)
        to_output_length_(unit_rows_(rows), state)
        if self._width == self.n_components:
            return rows
        popularity = np.log1p(degrees[run.wanted], dtype=np.float32)[:, None] + _POPULARITY_BASE
        typical = state.array("popularity", lambda: np.sqrt(np.mean(popularity**2)))
        column = state.on_device(popularity / typical)
        return torch.hstack([rows, column * OUTPUT_LENGTH * self.popularity])

    def _walkable(self, run: Run) -> sp.csr_array:
        return run.links_of(run.context.combined(), directed=True) if self.directed else run.links

    def _first_centres(self, run: Run) -> np.ndarray:
        centres = run.state.rng.random((run.context.n_nodes, self._width), np.float32)
        centres -= 0.5
        centres /= self._width
        if self._n_walks(run) < run.context.n_nodes:
            # With few walks for each node, training would end before order grew out of noise.
            rank = min(self._width, _SPECTRAL_COLUMNS)
            directions = smooth_directions(run.links, rank, run.state, converged=True)
            centres[:, : directions.shape[1]] += unit_rows_(directions).numpy()
        return centres

    def _n_walks(self, run: Run) -> int:
        if self.walks_per_epoch == "auto":
            return max(_AUTO_WALKS, run.context.n_nodes // 10)
        return int(self.walks_per_epoch)

    def _trainer(
        self, run: Run, walker: Walker, objective: Objective, cycles: list[np.ndarray] | None = None
    ) -> SkipGramTrainer:
        cycles = cycles or [np.zeros(1, int)]
        corpus = Corpus(walker, cycles, self.walk_length, self._n_walks(run), run.state.rng)
        rate = self.learning_rate * (_RESUMED_RATE if run.mode == "resume" else 1)
        return SkipGramTrainer(
            corpus, objective, rate, effective_n_jobs(self.n_jobs or 1), self.verbose
        )


def single_aspect(centres: np.ndarray, contexts: np.ndarray) -> Tables:
    """Return DeepWalk's tables, sharing the arrays."""
    return Tables(centres, contexts[:, None], np.zeros((0, 1), np.float32))
