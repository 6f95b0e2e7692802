"""Asp2Vec: several context vectors for each node, chosen by the window."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from skembed._parameters import NONE, POSITIVE, TEXT, WEIGHT, Rule, integer, list_of, one_of, real
from skembed.base._run import Run
from skembed.base._walking import WalkEmbedding, single_aspect
from skembed.graph import METAPATH, Context, number_types, parse_metapath, type_numbers
from skembed.linalg._state import node_table
from skembed.walks._skipgram import SELECTORS, Objective, Tables
from skembed.walks._training import SkipGramTrainer
from skembed.walks._walker import Walker, make_walker

# Equal aspects would get equal gradients and stay tied.
K = dict(jit=0.1)


class Asp2Vec(WalkEmbedding):
    """DOC"""

    _rules: ClassVar[Mapping[str, Rule]] = {
        **WalkEmbedding._rules,
        "n_aspects": integer(1, 1000),
        "selector": one_of(*SELECTORS),
        "temperature": POSITIVE,
        "separation_weight": WEIGHT,
        "separation_threshold": real(0, 1),
        "warm_up_epochs": integer(0),
        "metapaths": NONE | list_of(METAPATH),
        "aspect_types": NONE | list_of(TEXT),
    }

    def __init__(self, *, n_components=64, n_aspects=5, selector="gumbel", temperature=0.5, separation_weight=0.01, separation_threshold=0.5, warm_up_epochs=10, metapaths=None, aspect_types=None, walk_length=40, window=10, n_negatives=4, directed=False, smoothing=4, popularity=1.0, max_epochs=5, walks_per_epoch="auto", learning_rate=0.025, inductive=False, warm_start=False, cache=True, random_state=0, n_jobs=None, verbose=False):
        vars(self).update({k: v for k, v in locals().items() if k != "self"})

    @property
    def center_vectors_(self) -> np.ndarray:
        """Each node's centre vector, the paper's P."""
        return node_table(self.state_, "centres")

    @property
    def aspect_vectors_(self) -> np.ndarray:
        """Each node's aspect vectors, the paper's Q."""
        return node_table(self.state_, "aspects")

    @property
    def aspect_weights_(self) -> np.ndarray:
        """Each node's mix of aspects: how its windows selected them, summing to 1."""
        usage = node_table(self.state_, "usage") + np.float32(1e-6)
        return usage / usage.sum(axis=1, keepdims=True)

    @property
    def aspect_similarity_(self) -> np.ndarray:
        """The cosine between each two aspects of a node, averaged over the nodes."""
        products = self.aspect_vectors_ @ self.aspect_vectors_.transpose(0, 2, 1)
        norms = np.sqrt(np.diagonal(products, axis1=1, axis2=2))[:, :, None]
        return np.mean(products / np.maximum(norms * norms.transpose(0, 2, 1), 1e-30), axis=0)

    def _sizes(self, context: Context) -> dict[str, float]:
        aspects = context.n_nodes * self.n_components * (self.n_aspects + 1.0)
        return super()._sizes(context) | {"n_aspects or n_components": aspects}

    def _vectors(self, run: Run) -> np.ndarray:
        state = run.state
        trainer = None if run.mode == "transform" else self._aspect_trainer(run)
        centres = state.array("centres", lambda: self._warm_up(run, trainer), by_node=True)
        aspects = state.array("aspects", lambda: self._spread(run, centres), by_node=True)
        usage = state.array("usage", lambda: np.zeros(aspects.shape[:2], np.float32), by_node=True)
        if trainer is not None:
            run.history = trainer.train(Tables(centres, aspects, usage), self.max_epochs, "Asp2Vec")
        return centres + aspects.mean(axis=1)

    def _warm_up(self, run: Run, trainer: Any) -> np.ndarray:
        """Return the mean of DeepWalk's centre and context vectors."""
        centres = self._random_centres(run)
        contexts = np.zeros_like(centres)
        trainer.train(single_aspect(centres, contexts), self.warm_up_epochs, "Asp2Vec warm-up")
        return (centres + contexts) / 2

    def _spread(self, run: Run, centres: np.ndarray) -> np.ndarray:
        aspects = run.state.rng.random((len(centres), self.n_aspects, self._width), np.float32)
        aspects *= 3.4 * K["jit"]
        aspects += 1 - 1.7 * K["jit"]
        aspects *= centres[:, None]
        return aspects

    def _aspect_trainer(self, run: Run) -> SkipGramTrainer:
        links, cycles = self._walkable(run), None
        names, types = [""], np.zeros(run.context.n_nodes, np.int32)
        if self.metapaths or self.aspect_types is not None:
            names, types = number_types(run.context)
        selects = np.ones(len(names), bool)
        if self.aspect_types is not None:
            selects = np.isin(np.arange(len(names)), type_numbers(self.aspect_types, names))
        walker = make_walker(links, types=types if self.metapaths else None)
        if self.metapaths:
            cycles = [self._cycle(path, names, walker) for path in self.metapaths]
        selector, temperature = SELECTORS.index(self.selector), float(self.temperature)
        objective = Objective(
            int(self.window), int(self.n_negatives), selector, temperature, types.astype(np.int32), selects
        )
        trainer = self._trainer(run, walker, objective, cycles)
        trainer.separation_weight = float(self.separation_weight)
        trainer.separation_threshold = float(self.separation_threshold)
        return trainer

    def _cycle(self, path: Any, names: list[str], walker: Walker) -> np.ndarray:
        """Return the types that a meta-path repeats, after checking that edges join them."""
        steps, n_edges = parse_metapath(path, names), walker.degrees_by_type()
        for here, there in pairwise(steps):
            if not n_edges[walker.types == here, there].any():
                raise ValueError(
                    f"The meta-path {path!r} in metapaths needs edges from {names[here]!r} to "
                    f"{names[there]!r}, and the graph has none."
                )
        return steps[:-1]
