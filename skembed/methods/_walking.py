"""What the methods share that learn a table of vectors from random walks."""

import sys
from typing import ClassVar

import numpy as np
import scipy.sparse as sp
from joblib import effective_n_jobs

from skembed._engine import steps
from skembed._engine.parameters import parameter, with_parameters
from skembed._engine.recipe import Output, Recipe
from skembed._engine.step import Fitting, Training, fitted
from skembed._engine.steps.propagation import smooth_directions
from skembed._numeric.dense import unit_rows_
from skembed._numeric.propagation import SparseOperator, row_normalised
from skembed._numeric.skipgram import UNIFORM, Objective, Tables
from skembed._numeric.skipgram_training import Corpus, SkipGramTrainer
from skembed._numeric.walks import Walker
from skembed._utils.rules import AUTO, BOOLEAN, N_JOBS, NONE, WALK_LENGTH, integer, one_of, real
from skembed.graph import Context
from skembed.methods._base import Method, SkipGramSettings, TrainingSettings
from skembed.methods._finishing import SmoothSettings, smooth

_AUTO_WALKS = 100_000
_START_ROUNDS = 10
_RANDOM_SPREAD = 0.01


class WalkCodes(Training):
    """Tables with a row for each node. A new node gets the mean of its neighbours' rows."""

    width: int
    walk_length: int
    window: int
    n_negatives: int
    sample_windows: bool
    share_negatives: bool
    noise_exponent: float
    init: str

    centres_: np.ndarray = fitted(by_node=True)

    resumed_rate = 0.2

    def first_centres(self, fitting: Fitting, links: sp.csr_array) -> np.ndarray:
        """Return noise, or the structural embedding, from which far fewer walks are needed."""
        if self.init == "random":
            return fitting.normal(links.shape[0], self.width).mul_(_RANDOM_SPREAD).numpy()
        directions = smooth_directions(
            fitting.noise(links.shape[0], self.width), links, _START_ROUNDS, fitting
        )
        walk = SparseOperator(row_normalised(links), fitting.device)
        centres = unit_rows_(walk @ directions)
        # Nodes with the same neighbours must still be able to part.
        noise = fitting.noise(len(centres), self.width)
        return centres.add_(noise, alpha=1 / self.width).numpy()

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


@with_parameters
class WalkMethod(SmoothSettings, TrainingSettings, SkipGramSettings, Method):
    """A method that learns a table of vectors from random walks."""

    walk_length: int = parameter(80, WALK_LENGTH, "Nodes in a walk.", main=True)
    directed: bool = parameter(
        False, BOOLEAN, "Walk only along the direction of the edges. A walk ends at a sink."
    )
    n_jobs: int | None = parameter(
        None, N_JOBS, "Threads. With more than one, results differ slightly from run to run."
    )
    sample_windows: bool = parameter(
        True,
        BOOLEAN,
        "Make one in ``1 + window // 5`` positions a centre, with a window of random size. With "
        "False, every position is a centre with its full window.",
    )
    share_negatives: bool = parameter(
        True,
        BOOLEAN,
        "Draw the noise nodes once for a window. With False, each context node has its own.",
    )
    noise_exponent: float = parameter(
        0.75, real(0, 1), "Noise nodes are drawn by degree to this power. 0 is uniform."
    )
    init: str = parameter(
        "sketch",
        one_of("sketch", "random"),
        "Start the centre vectors from the structural embedding, or from small noise.",
    )
    popularity: float = parameter(
        0.0,
        real(0, 100),
        "Size of a last column that holds the node's log-degree, against the rest of a "
        "standardised row. With 0 there is none.",
    )
    walks_per_epoch: int | str | None = parameter(
        "auto",
        integer(1) | AUTO | NONE,
        'The most walks in an epoch; nodes take turns to start them. "auto" is 100,000, or a '
        "tenth of the nodes if that is more. None is no limit.",
    )
    # Other defaults for shared parameters:
    learning_rate: float = 0.0125

    _codes: ClassVar[type[WalkCodes]]
    _looks_up = True

    def _as_read(self, context: Context) -> Context:
        if not self.directed:
            return context.as_read
        # This says that the order of the ends counts, wherever the graph has not said otherwise.
        return context.in_directions(
            dict.fromkeys(context.schema.layer_names, True) | context.schema.directed
        )

    def _recipe(self, recipe: Recipe) -> Output:
        has_popularity = self.popularity > 0 and self.n_components > 1
        width, links = self.n_components - has_popularity, recipe.links
        walked = (
            recipe.add("arrows", steps.Links(directed=True), recipe.graph)
            if self.directed
            else links
        )
        codes = self._codes.of(self, width=width)
        rows: Output = recipe.add("codes", codes, recipe.graph, using=[links, walked])
        if self.standardize:
            rows = recipe.add("linked", steps.UnitLinkedRows(), rows, links, consume=True)
            rows = recipe.add("standard_codes", steps.Standardise(), rows, consume=True)
        rows = smooth(recipe, rows, self)
        if self.standardize:
            rows = recipe.add("smoothed", steps.UnitRows(), rows, consume=True)
            rows = recipe.add("output", steps.OutputLength(width=width), rows, consume=True)
        if has_popularity:
            rows = recipe.add(
                "popularity", steps.Popularity(size=self.popularity), rows, links, consume=True
            )
        return rows


def single_aspect(centres: np.ndarray, contexts: np.ndarray) -> Tables:
    """Return DeepWalk's tables, sharing the arrays."""
    return Tables(centres, contexts[:, None])


def _n_walks(fitting: Fitting, n_nodes: int) -> int:
    if fitting.schedule.walks_per_epoch is None:
        return sys.maxsize
    if fitting.schedule.walks_per_epoch == "auto":
        return max(_AUTO_WALKS, n_nodes // 10)
    return int(fitting.schedule.walks_per_epoch)
