"""Asp2Vec's tables: their warm-up, their training, and what each node selects."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.utils import gen_batches

from skembed._engine.step import Fitting, fitted
from skembed._engine.steps.edges import Source
from skembed._numeric.dense import Sampler, unit_rows_
from skembed._numeric.propagation import SparseOperator, row_normalised
from skembed._numeric.skipgram import SELECTORS, Tables, count_selections
from skembed._numeric.skipgram_training import SkipGramTrainer
from skembed._numeric.tables import collect_rows
from skembed._numeric.walks import Walker, make_walker
from skembed.graph import Context, entry_rows, number_types, parse_metapath, type_numbers
from skembed.methods._walking import WalkCodes, single_aspect

_BLOCK_NODES = 4096
_HOPS = 3
_SAMPLE_NODES = 1000
# Between unit vectors. Unrelated ones are 1.41 apart, and this is a cosine of 0.28.
_COMMUNITY_WIDTH = 1.2


class Asp2VecCodes(WalkCodes):
    """The sum of each node's centre vector and its mean aspect."""

    n_aspects: int
    selector: str
    temperature: float
    separation_weight: float
    separation_threshold: float
    separation: str
    aspect_init: str
    warm_up_epochs: int
    clip_warm_up: bool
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
        trainer.train(
            single_aspect(centres, contexts),
            self.warm_up_epochs,
            "Asp2Vec warm-up",
            clip=self.clip_warm_up,
        )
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
        trainer.is_separation_summed = self.separation == "sum"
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


def community_aspects(
    vectors: np.ndarray, links: sp.csr_array, n_aspects: int, sampler: Sampler
) -> np.ndarray:
    """Return aspects that each lean towards the node's neighbours in their communities.

    The mean of a node's aspects is its vector.
    """
    walk = row_normalised(links)
    aspect_of = assign_aspects(find_communities(vectors, walk, sampler), links, n_aspects)
    aspects = np.empty((len(vectors), n_aspects, vectors.shape[1]), np.float32)
    for nodes in gen_batches(len(vectors), _BLOCK_NODES):
        block = walk[nodes]
        rows = entry_rows(block) * n_aspects + aspect_of[block.indices]
        shape = (block.shape[0] * n_aspects, len(vectors))
        by_aspect = sp.csr_array((block.data, (rows, block.indices)), shape=shape)
        pulls = (by_aspect @ vectors).reshape(aspects[nodes].shape)
        aspects[nodes] = pulls + (vectors[nodes] - pulls.mean(axis=1))[:, None]
    return aspects


def find_communities(vectors: np.ndarray, walk: sp.csr_array, sampler: Sampler) -> np.ndarray:
    """Cluster a sample of the smoothed vectors, and return each node's nearest cluster."""
    linked = np.flatnonzero(np.diff(walk.indptr))
    if len(linked) < 2:
        return np.zeros(len(vectors), int)
    sample = linked[sampler.sample(len(linked), _SAMPLE_NODES)]
    places, step = unit_rows_(torch.tensor(vectors)), SparseOperator(walk, sampler.device)
    places -= places[sample].mean(dim=0)
    for _ in range(_HOPS):
        places = step @ places
    members = unit_rows_(places)[sample]
    clusters = fcluster(linkage(members.numpy(), "average"), _COMMUNITY_WIDTH, "distance") - 1
    means = members.new_zeros(clusters.max() + 1, members.shape[1])
    unit_rows_(means.index_add_(0, torch.tensor(clusters), members))
    nearest = collect_rows(lambda rows: (rows @ means.T).argmax(dim=1), places)
    return torch.cat(nearest).numpy()


def assign_aspects(communities: np.ndarray, links: sp.csr_array, n_aspects: int) -> np.ndarray:
    """Return the aspect of each node's community. Those that share one have few links between."""
    n_communities = communities.max() + 1
    ends = communities[entry_rows(links)], communities[links.indices]
    between = sp.coo_array((links.data, ends), shape=(n_communities, n_communities)).toarray()
    volumes = between.sum(axis=1)
    chosen = np.zeros((n_communities, n_aspects))
    for community in np.argsort(-volumes, kind="stable"):
        clashes, loads = between[community] @ chosen, volumes @ chosen
        chosen[community, np.lexsort((loads, clashes))[0]] = 1
    return chosen.argmax(axis=1)[communities]
