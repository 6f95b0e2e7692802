"""Node2Vec: skip-gram over second-order random walks."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch

from skembed._parameters import POSITIVE, Rule
from skembed.base import BaseEmbedding, Recipe
from skembed.graph import Context
from skembed.methods._walking import WALK_RULES, WalkCodes, single_aspect, walk_recipe
from skembed.steps import Fitting, Source, fitted
from skembed.walks import make_walker


class Node2VecCodes(WalkCodes):
    """The sum of each node's centre and context vectors."""

    p: float
    q: float

    contexts_: np.ndarray = fitted(by_node=True)

    def start(self, fitting: Fitting, graph: Source, links: sp.csr_array, walked: Any) -> None:
        self.centres_ = self.first_centres(fitting, links)
        self.contexts_ = np.zeros_like(self.centres_)

    def train(self, fitting: Fitting, graph: Source, links: Any, walked: sp.csr_array) -> None:
        walker = make_walker(walked, p=self.p, q=self.q)
        objective = self.objective(walker.types)
        self.history_ = self.trainer(fitting, walker, objective).train(
            single_aspect(self.centres_, self.contexts_), fitting.schedule.max_epochs, "Node2Vec"
        )

    def apply(self, graph: Source) -> torch.Tensor:
        return torch.tensor(self.centres_ + self.contexts_)


class Node2Vec(BaseEmbedding):
    """Skip-gram over biased random walks. With ``p = q = 1`` it is DeepWalk.

    It reads the edges alone.

    Parameters
    ----------
    n_components : int, default=128
        Width of the output.
    p : float, default=1.0
        A walk steps back with weight ``1 / p``.
    q : float, default=1.0
        It steps away from the previous node with weight ``1 / q``.
    walk_length : int, default=80
        Nodes in a walk.
    window : int, default=10
        The most steps between a node and its context.
    n_negatives : int, default=5
        Noise nodes for each context node.
    sample_windows : bool, default=True
        Make one in ``1 + window // 5`` positions a centre, with a window of random size.
        With False, every position is a centre with its full window.
    share_negatives : bool, default=True
        Draw the noise nodes once for a window. With False, each context node has its own.
    noise_exponent : float, default=0.75
        Noise nodes are drawn by degree to this power. 0 is uniform.
    init : {"sketch", "random"}, default="sketch"
        Start the centre vectors from the sketch of the structure, or from small noise.
    directed : bool, default=False
        Walk only along the direction of the edges. A walk ends at a sink.
    standardize : bool, default=True
        Centre the vectors and bring them to one length, which ``popularity`` assumes.
    smoothing : int, default=4
        Hops over which the vectors are smoothed. 0 is off.
    popularity : float, default=0.0
        Size of a last column that holds the node's log-degree, against the rest of the row.
        With 0 there is none.
    max_epochs : int, default=10
        An epoch starts a walk from every node, so this is the papers' number of walks.
    walks_per_epoch : int, "auto" or None, default="auto"
        The most walks in an epoch; nodes take turns to start them. "auto" is 100,000, or a
        tenth of the nodes if that is more. None is no limit.
    learning_rate : float, default=0.0125
        The first rate of SGD, which falls linearly to zero.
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
        Show each step as it runs, and a bar for the epochs.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, n_components)
        A row for each node of the fitted graph, in the order of ``node_ids_``.
    steps_ : dict
        The fitted steps by name, each with its ``settings`` and ``arrays``.
    history_ : list of dict
        Each epoch's loss terms. ``loss_curve_`` has the totals, and ``n_iter_`` their number.

    References
    ----------
    Grover and Leskovec, "node2vec: Scalable Feature Learning for Networks", KDD 2016.

    Examples
    --------
    >>> from skembed import Node2Vec
    >>> from skembed.datasets import make_graph
    >>> graph, y = make_graph(200)
    >>> Node2Vec(n_components=16).fit_transform(graph).shape
    (200, 16)
    """

    _rules: ClassVar[Mapping[str, Rule]] = WALK_RULES | {"p": POSITIVE, "q": POSITIVE}
    _looks_up = True

    def __init__(
        self,
        *,
        n_components: int = 128,
        p: float = 1.0,
        q: float = 1.0,
        walk_length: int = 80,
        window: int = 10,
        n_negatives: int = 5,
        sample_windows: bool = True,
        share_negatives: bool = True,
        noise_exponent: float = 0.75,
        init: str = "sketch",
        directed: bool = False,
        standardize: bool = True,
        smoothing: int = 4,
        popularity: float = 0.0,
        max_epochs: int = 10,
        walks_per_epoch: int | str | None = "auto",
        learning_rate: float = 0.0125,
        inductive: bool = False,
        warm_start: bool = False,
        cache: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: int = False,
    ) -> None:
        self.n_components = n_components
        self.p = p
        self.q = q
        self.walk_length = walk_length
        self.window = window
        self.n_negatives = n_negatives
        self.sample_windows = sample_windows
        self.share_negatives = share_negatives
        self.noise_exponent = noise_exponent
        self.init = init
        self.directed = directed
        self.standardize = standardize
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

    def _sizes(self, context: Context) -> dict[str, float]:
        return {"n_components": 4.0 * context.n_nodes * self.n_components}

    def _recipe(self, recipe: Recipe) -> None:
        walk_recipe(recipe, self, Node2VecCodes)
