"""The Asp2Vec estimator."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from skembed._parameters import NONE, POSITIVE, TEXT, WEIGHT, Rule, integer, list_of, one_of, real
from skembed.base import Recipe
from skembed.graph import METAPATH, Context
from skembed.methods._asp2vec._codes import Asp2VecCodes
from skembed.methods._published import PublishedMethod
from skembed.methods._walking import WALK_RULES, walk_recipe
from skembed.walks import SELECTORS

_PUBLISHED: dict[str, Any] = {
    "n_components": 20,
    "n_aspects": 5,
    "selector": "gumbel",
    "temperature": 0.5,
    "separation_weight": 0.01,
    "separation_threshold": 0.5,
    "aspect_init": "copies",
    "warm_up_epochs": 10,
    "walk_length": 80,
    "window": 3,
    "n_negatives": 2,
    "sample_windows": False,
    "share_negatives": False,
    "noise_exponent": 0.0,
    "init": "random",
    "standardize": False,
    "smoothing": 0,
    "popularity": 0.0,
    "max_epochs": 10,
    "walks_per_epoch": None,
    "learning_rate": 0.025,
}


class Asp2Vec(PublishedMethod):
    """Skip-gram in which each node has several aspects, and each window selects among them.

    It reads the edges alone, and is made for link prediction. `as_published` gives the
    paper's model and settings.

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
    aspect_init : {"communities", "copies"}, default="communities"
        Start each aspect towards a community of the node's neighbours, or all as copies of
        the warm-up's vector. Copies stay equal under a selector without noise.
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
    smoothing : int, default=20
        Hops over which the vectors are smoothed. 0 is off.
    popularity : float, default=0.5
        Size of a last column that holds the node's log-degree, against the rest of the row.
        With 0 there is none.
    max_epochs : int, default=4
        An epoch starts a walk from every node, so this is the papers' number of walks.
    walks_per_epoch : int, "auto" or None, default="auto"
        The most walks in an epoch; nodes take turns to start them. "auto" is 100,000, or a
        tenth of the nodes if that is more. None is no limit.
    learning_rate : float, default=0.0125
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
        Show each step as it runs, and a bar for the epochs.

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
        The share of each node's edges that select each aspect.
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

    _published = _PUBLISHED
    _rules: ClassVar[Mapping[str, Rule]] = WALK_RULES | {
        "n_aspects": integer(1, 1000),
        "selector": one_of(*SELECTORS),
        "temperature": POSITIVE,
        "separation_weight": WEIGHT,
        "separation_threshold": real(0, 1),
        "aspect_init": one_of("communities", "copies"),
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
        aspect_init: str = "communities",
        warm_up_epochs: int = 10,
        metapaths: Sequence[Any] | None = None,
        aspect_types: Sequence[str] | None = None,
        walk_length: int = 40,
        window: int = 10,
        n_negatives: int = 3,
        sample_windows: bool = True,
        share_negatives: bool = True,
        noise_exponent: float = 0.75,
        init: str = "sketch",
        directed: bool = False,
        standardize: bool = True,
        smoothing: int = 20,
        popularity: float = 0.5,
        max_epochs: int = 4,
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
        self.n_aspects = n_aspects
        self.selector = selector
        self.temperature = temperature
        self.separation_weight = separation_weight
        self.separation_threshold = separation_threshold
        self.aspect_init = aspect_init
        self.warm_up_epochs = warm_up_epochs
        self.metapaths = metapaths
        self.aspect_types = aspect_types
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
        """Each node's mix of aspects: the share of its edges that select each."""
        usage = self.steps_["codes"].arrays["usage_"]
        usage = usage + ~usage.any(axis=1, keepdims=True)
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
