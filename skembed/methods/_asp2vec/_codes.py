"""Asp2Vec's tables: their warm-up, their training, and what each node selects."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from skembed.graph import Context, number_types, parse_metapath, type_numbers
from skembed.methods._asp2vec._communities import community_aspects
from skembed.methods._walking import WalkCodes, single_aspect
from skembed.steps import Fitting, Source, added, fitted
from skembed.walks import SELECTORS, SkipGramTrainer, Tables, Walker, count_selections, make_walker


class Asp2VecCodes(WalkCodes):
    """The sum of each node's centre vector and its mean aspect."""

    n_aspects: int
    selector: str
    temperature: float
    separation_weight: float
    separation_threshold: float
    aspect_init: str = added("copies")
    warm_up_epochs: int
    metapaths: Sequence[Any] | None
    aspect_types: Sequence[str] | None

    aspects_: np.ndarray = fitted(by_node=True)
    usage_: np.ndarray = fitted(by_node=True)

    def start(self, fitting: Fitting, graph: Source, links: sp.csr_array, walked: Any) -> None:
        """Begin with the mean of DeepWalk's centre and context vectors."""
        trainer = self._aspect_trainer(fitting, graph.context, walked)
        trainer.learning_rate /= 2  # at the full rate, noise would undo much of the start
        centres = self.first_centres(fitting, links)
        contexts = np.zeros_like(centres)
        trainer.train(single_aspect(centres, contexts), self.warm_up_epochs, "Asp2Vec warm-up")
        if self.warm_up_epochs:  # a node that no meta-path reaches must not keep its random start
            centres[~contexts.any(axis=1)] = 0
        self.centres_ = (centres + contexts) / 2
        del centres, contexts  # the aspects are the peak of memory
        if self.aspect_init == "communities":
            self.aspects_ = community_aspects(self.centres_, links, self.n_aspects, fitting)
        else:
            self.aspects_ = np.repeat(self.centres_[:, None], self.n_aspects, axis=1)

    def train(self, fitting: Fitting, graph: Source, links: sp.csr_array, walked: Any) -> None:
        trainer = self._aspect_trainer(fitting, graph.context, walked)
        tables = Tables(self.centres_, self.aspects_)
        self.history_ = trainer.train(tables, fitting.schedule.max_epochs, "Asp2Vec")
        self.usage_ = count_selections(tables, links.indptr, links.indices, links.data)
        self.usage_[~trainer.objective.selects[trainer.objective.types]] = 0

    def apply(self, graph: Source) -> torch.Tensor:
        return torch.tensor(self.centres_ + self.aspects_.mean(axis=1))

    def _aspect_trainer(
        self, fitting: Fitting, context: Context, links: sp.csr_array
    ) -> SkipGramTrainer:
        cycles = None
        names, types = [""], np.zeros(context.n_nodes, np.int32)
        if self.metapaths or self.aspect_types is not None:
            names, types = number_types(context)
        selects = np.ones(len(names), bool)
        if self.aspect_types is not None:
            selects = np.isin(np.arange(len(names)), type_numbers(self.aspect_types, names))
        walker = make_walker(links, types=types if self.metapaths else None)
        if self.metapaths:
            cycles = [self._cycle(path, names, walker) for path in self.metapaths]
        objective = self.objective(types)._replace(
            selector=SELECTORS.index(self.selector),
            temperature=float(self.temperature),
            selects=selects,
        )
        trainer = self.trainer(fitting, walker, objective, cycles)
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
