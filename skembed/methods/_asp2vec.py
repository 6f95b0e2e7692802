"""Asp2Vec: several context vectors for each node, chosen by the window."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch

from skembed._parameters import NONE, POSITIVE, TEXT, WEIGHT, Rule, integer, list_of, one_of, real
from skembed.base import BaseEmbedding, Recipe
from skembed.graph import METAPATH, Context, number_types, parse_metapath, type_numbers
from skembed.methods._walking import WalkCodes, single_aspect, walk_recipe
from skembed.steps import Fitting, Source, fitted
from skembed.walks import SELECTORS, Objective, SkipGramTrainer, Tables, Walker, make_walker

# Equal aspects would get equal gradients and stay tied.
_JITTER = 0.2


class Asp2VecCodes(WalkCodes):
    """The sum of each node's centre vector and its mean aspect."""

    n_aspects: int
    selector: str
    temperature: float
    separation_weight: float
    separation_threshold: float
    warm_up_epochs: int
    metapaths: Sequence[Any] | None
    aspect_types: Sequence[str] | None

    aspects_: np.ndarray = fitted(by_node=True)
    usage_: np.ndarray = fitted(by_node=True)

    def start(self, fitting: Fitting, graph: Source, links: sp.csr_array, walked: Any) -> None:
        """Begin with the mean of DeepWalk's centre and context vectors, in every aspect."""
        trainer = self._aspect_trainer(fitting, graph.context, walked)
        trainer.learning_rate /= 2  # at the full rate, noise would undo much of the start
        centres = self.first_centres(fitting, links)
        contexts = np.zeros_like(centres)
        trainer.train(single_aspect(centres, contexts), self.warm_up_epochs, "Asp2Vec warm-up")
        if self.warm_up_epochs:  # a node that no meta-path reaches must not keep its random start
            centres[~contexts.any(axis=1)] = 0
        self.centres_ = (centres + contexts) / 2
        self.aspects_ = fitting.rng.random((len(centres), self.n_aspects, self.width), np.float32)
        self.aspects_ *= 2 * _JITTER
        self.aspects_ += 1 - _JITTER
        self.aspects_ *= self.centres_[:, None]
        self.usage_ = np.zeros(self.aspects_.shape[:2], np.float32)

    def train(self, fitting: Fitting, graph: Source, links: Any, walked: sp.csr_array) -> None:
        self.history_ = self._aspect_trainer(fitting, graph.context, walked).train(
            Tables(self.centres_, self.aspects_, self.usage_),
            fitting.schedule.max_epochs,
            "Asp2Vec",
        )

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
        selector, temperature = SELECTORS.index(self.selector), float(self.temperature)
        objective = Objective(
            int(self.window),
            int(self.n_negatives),
            selector,
            temperature,
            types.astype(np.int32),
            selects,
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


class Asp2Vec(BaseEmbedding):
    """Skip-gram in which each node has several aspects, and each window selects among them.

    It reads the edges alone, and is made for link prediction.

    Parameters
    ----------
    n_components : int, default=64
        Width of the output.
    n_aspects : int, default=5
        Context vectors for each node (K).
    selector : {"gumbel", "hard", "softmax", "uniform"}, default="gumbel"
        Gumbel-softmax, its one-hot form, a plain softmax, or equal shares.
    temperature : float, default=0.5
        Of the Gumbel-softmax (tau).
    separation_weight : float, default=0.025
        Weight of the regulariser that parts a node's aspects (lambda).
    separation_threshold : float, default=0.5
        Cosines smaller than this go unpunished (epsilon).
    warm_up_epochs : int, default=10
        Epochs of DeepWalk that come first.
    metapaths : list, default=None
        Walks follow these, each like ``"author-paper-author"`` or a list of node types.
    aspect_types : list of str, default=None
        The node types that select aspects; by default all. Others use their mean aspect.
    walk_length : int, default=40
        Nodes in a walk.
    window : int, default=10
        The most steps between a node and its context.
    n_negatives : int, default=3
        Noise nodes for each context node.
    directed : bool, default=False
        Walk only along the direction of the edges. A walk ends at a sink.
    smoothing : int, default=20
        Hops over which the vectors are smoothed. 0 is off.
    popularity : float, default=0.5
        Size of a last column that holds the node's log-degree, against the rest of the row.
        With 0 there is none.
    max_epochs : int, default=4
        An epoch starts a walk from every node, so this is the papers' number of walks.
    walks_per_epoch : int or "auto", default="auto"
        The most walks in an epoch; nodes take turns to start them. "auto" is 100,000, or a
        tenth of the nodes if that is more.
    learning_rate : float, default=0.025
        The first rate of SGD, which falls linearly to zero. The warm-up has half of it.
    inductive : bool, default=False
        Learn from the subgraph of the selected nodes alone, not from the whole graph.
    warm_start : bool, default=False
        Continue from the last fit, in the same space. The graph may have changed.
    cache : bool, default=True
        Reuse an equal earlier fit in this process, so that a search trains each setting once.
    random_state : int, RandomState or None, default=0
        Only an integer lets fits be cached.
    n_jobs : int, default=None
        Threads. With more than one, results differ slightly from run to run.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, n_components)
        A row for each node of the fitted graph, in the order of ``node_ids_``.
    steps_ : dict
        The fitted steps by name, each with its ``settings`` and ``arrays``.
    center_vectors_ : ndarray of shape (n_nodes, width)
        The width is ``n_components``, less one for any popularity column.
    aspect_vectors_ : ndarray of shape (n_nodes, n_aspects, width)
    aspect_weights_ : ndarray of shape (n_nodes, n_aspects)
        Each node's mix of aspects.
    aspect_similarity_ : ndarray of shape (n_aspects, n_aspects)
    history_ : list of dict
        Each epoch's loss terms. ``loss_curve_`` has the totals, and ``n_iter_`` their number.

    References
    ----------
    Park, Yang, Zhu, Kim, Yu and Han, "Unsupervised Differentiable Multi-aspect Network
    Embedding", KDD 2020.

    Examples
    --------
    >>> from skembed import Asp2Vec
    >>> from skembed.datasets import make_graph
    >>> graph, y = make_graph(200)
    >>> Asp2Vec(n_components=16).fit_transform(graph).shape
    (200, 16)
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        "n_aspects": integer(1, 1000),
        "selector": one_of(*SELECTORS),
        "temperature": POSITIVE,
        "separation_weight": WEIGHT,
        "separation_threshold": real(0, 1),
        "warm_up_epochs": integer(0),
        "metapaths": NONE | list_of(METAPATH),
        "aspect_types": NONE | list_of(TEXT),
    }
    _looks_up = True

    def __init__(
        self,
        *,
        n_components: int = 64,
        n_aspects: int = 5,
        selector: str = "gumbel",
        temperature: float = 0.5,
        separation_weight: float = 0.025,
        separation_threshold: float = 0.5,
        warm_up_epochs: int = 10,
        metapaths: Sequence[Any] | None = None,
        aspect_types: Sequence[str] | None = None,
        walk_length: int = 40,
        window: int = 10,
        n_negatives: int = 3,
        directed: bool = False,
        smoothing: int = 20,
        popularity: float = 0.5,
        max_epochs: int = 4,
        walks_per_epoch: int | str = "auto",
        learning_rate: float = 0.025,
        inductive: bool = False,
        warm_start: bool = False,
        cache: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: int = False,
    ) -> None:
        self.n_components = n_components
        self.n_aspects = n_aspects
        self.selector = selector
        self.temperature = temperature
        self.separation_weight = separation_weight
        self.separation_threshold = separation_threshold
        self.warm_up_epochs = warm_up_epochs
        self.metapaths = metapaths
        self.aspect_types = aspect_types
        self.walk_length = walk_length
        self.window = window
        self.n_negatives = n_negatives
        self.directed = directed
        self.smoothing = smoothing
        self.popularity = popularity
        self.max_epochs = max_epochs
        self.walks_per_epoch = walks_per_epoch
        self.learning_rate = learning_rate
        self.inductive = inductive
        self.warm_start = warm_start
        self.cache = cache
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def center_vectors_(self) -> np.ndarray:
        """Each node's centre vector, the paper's P."""
        return self.steps_["codes"].arrays["centres_"]

    @property
    def aspect_vectors_(self) -> np.ndarray:
        """Each node's aspect vectors, the paper's Q."""
        return self.steps_["codes"].arrays["aspects_"]

    @property
    def aspect_weights_(self) -> np.ndarray:
        """Each node's mix of aspects: how its windows selected them, summing to 1."""
        usage = self.steps_["codes"].arrays["usage_"] + np.float32(1e-6)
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

    def _recipe(self, recipe: Recipe) -> None:
        walk_recipe(recipe, self, Asp2VecCodes)
