"""What the methods share that learn a table of vectors from random walks."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from joblib import effective_n_jobs

from skembed import steps
from skembed.base import GRAPH, LINKS, Recipe
from skembed.linalg import SparseOperator, row_normalised, unit_rows_
from skembed.methods._finishing import smooth
from skembed.steps import Fitting, Training, fitted, smooth_directions
from skembed.walks import Corpus, Objective, SkipGramTrainer, Tables, Walker

_AUTO_WALKS = 100_000
_START_ROUNDS = 10


class WalkCodes(Training):
    """Tables with a row for each node. A new node gets the mean of its neighbours' rows."""

    width: int
    walk_length: int
    window: int
    n_negatives: int

    centres_: np.ndarray = fitted(by_node=True)

    resumed_rate = 0.2

    def first_centres(self, fitting: Fitting, links: sp.csr_array) -> np.ndarray:
        """Start from the sketch of the structure. From noise, dense graphs need many walks."""
        directions = smooth_directions(links, self.width, _START_ROUNDS, fitting)
        walk = SparseOperator(row_normalised(links), fitting.device)
        places = unit_rows_(walk @ directions)
        # Nodes with the same neighbours must still be able to part.
        noise = fitting.noise(len(places), self.width)
        return places.add_(noise, alpha=1 / self.width).numpy()

    def trainer(
        self,
        fitting: Fitting,
        walker: Walker,
        objective: Objective,
        cycles: list[np.ndarray] | None = None,
    ) -> SkipGramTrainer:
        schedule, n_walks = fitting.schedule, _n_walks(fitting, len(walker.types))
        cycles = cycles or [np.zeros(1, int)]
        corpus = Corpus(walker, cycles, self.walk_length, n_walks, fitting.rng)
        n_threads = effective_n_jobs(schedule.n_jobs or 1)
        return SkipGramTrainer(
            corpus, objective, schedule.learning_rate, n_threads, schedule.verbose
        )


def walk_recipe(recipe: Recipe, method: Any, codes: type[WalkCodes]) -> None:
    """Train the tables and smooth them. Popularity takes the output's last column."""
    width = method.n_components - (method.popularity > 0 and method.n_components > 1)
    walked = recipe.add("arrows", steps.Links(directed=True), GRAPH) if method.directed else LINKS
    rows = recipe.add("codes", codes.of(method, width=width), GRAPH, using=(LINKS, walked))
    rows = recipe.add("linked", steps.UnitLinkedRows(), rows, LINKS)
    rows = recipe.add("standard_codes", steps.Standardise(), rows)
    rows = recipe.add("smoothed", steps.UnitRows(), smooth(recipe, rows, method.smoothing))
    rows = recipe.add("output", steps.OutputLength(width=width), rows)
    if width < method.n_components:
        recipe.add("popularity", steps.Popularity(size=method.popularity), rows, LINKS)


def single_aspect(centres: np.ndarray, contexts: np.ndarray) -> Tables:
    """Return DeepWalk's tables, sharing the arrays."""
    return Tables(centres, contexts[:, None], np.zeros((0, 1), np.float32))


def _n_walks(fitting: Fitting, n_nodes: int) -> int:
    if fitting.schedule.walks_per_epoch == "auto":
        return max(_AUTO_WALKS, n_nodes // 10)
    return int(fitting.schedule.walks_per_epoch)
