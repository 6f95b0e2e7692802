"""What the methods share that learn a table of vectors from random walks."""

import sys
from typing import Any

import numpy as np
import scipy.sparse as sp
from joblib import effective_n_jobs

from skembed import steps
from skembed._parameters import BOOLEAN, one_of, real
from skembed.base import GRAPH, LINKS, Recipe
from skembed.linalg import SparseOperator, row_normalised, unit_rows_
from skembed.methods._finishing import smooth
from skembed.steps import Fitting, Training, added, fitted, smooth_directions
from skembed.walks import UNIFORM, Corpus, Objective, SkipGramTrainer, Tables, Walker

_AUTO_WALKS = 100_000
_START_ROUNDS = 10
_RANDOM_SPREAD = 0.01

WALK_RULES = {
    "sample_windows": BOOLEAN,
    "share_negatives": BOOLEAN,
    "noise_exponent": real(0, 1),
    "init": one_of("sketch", "random"),
}


class WalkCodes(Training):
    """Tables with a row for each node. A new node gets the mean of its neighbours' rows."""

    width: int
    walk_length: int
    window: int
    n_negatives: int
    sample_windows: bool = added(True)
    share_negatives: bool = added(True)
    noise_exponent: float = added(0.75)
    init: str = added("sketch")

    centres_: np.ndarray = fitted(by_node=True)

    resumed_rate = 0.2

    def first_centres(self, fitting: Fitting, links: sp.csr_array) -> np.ndarray:
        """Return noise, or the sketch of the structure, from which far fewer walks are needed."""
        if self.init == "random":
            return fitting.normal(links.shape[0], self.width).mul_(_RANDOM_SPREAD).numpy()
        directions = smooth_directions(
            fitting.noise(links.shape[0], self.width), links, _START_ROUNDS, fitting
        )
        walk = SparseOperator(row_normalised(links), fitting.device)
        places = unit_rows_(walk @ directions)
        # Nodes with the same neighbours must still be able to part.
        noise = fitting.noise(len(places), self.width)
        return places.add_(noise, alpha=1 / self.width).numpy()

    def objective(self, types: np.ndarray) -> Objective:
        """Return the loss in which no centre selects an aspect."""
        return Objective(
            window=int(self.window),
            n_negatives=int(self.n_negatives),
            sample_windows=bool(self.sample_windows),
            share_negatives=bool(self.share_negatives),
            selector=UNIFORM,
            temperature=1.0,
            types=types.astype(np.int32),
            selects=np.zeros(types.max() + 1, bool),
        )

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
            corpus,
            objective,
            self.noise_exponent,
            schedule.learning_rate,
            n_threads,
            schedule.verbose,
        )


def walk_recipe(recipe: Recipe, method: Any, codes: type[WalkCodes]) -> None:
    """Train the tables and smooth them. Popularity takes the output's last column."""
    width = method.n_components - (method.popularity > 0 and method.n_components > 1)
    walked = recipe.add("arrows", steps.Links(directed=True), GRAPH) if method.directed else LINKS
    rows = recipe.add("codes", codes.of(method, width=width), GRAPH, using=(LINKS, walked))
    if method.standardize:
        rows = recipe.add("linked", steps.UnitLinkedRows(), rows, LINKS)
        rows = recipe.add("standard_codes", steps.Standardise(), rows)
    rows = smooth(recipe, rows, method.smoothing)
    if method.standardize:
        rows = recipe.add("smoothed", steps.UnitRows(), rows)
        rows = recipe.add("output", steps.OutputLength(width=width), rows)
    if width < method.n_components:
        recipe.add("popularity", steps.Popularity(size=method.popularity), rows, LINKS)


def single_aspect(centres: np.ndarray, contexts: np.ndarray) -> Tables:
    """Return DeepWalk's tables, sharing the arrays."""
    return Tables(centres, contexts[:, None])


def _n_walks(fitting: Fitting, n_nodes: int) -> int:
    if fitting.schedule.walks_per_epoch is None:
        return sys.maxsize
    if fitting.schedule.walks_per_epoch == "auto":
        return max(_AUTO_WALKS, n_nodes // 10)
    return int(fitting.schedule.walks_per_epoch)
