"""The Asp2Vec estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skembed._engine.parameters import parameter, with_parameters
from skembed._numeric.skipgram import SELECTORS
from skembed._utils.rules import (
    BOOLEAN,
    COUNT,
    NONE,
    POSITIVE,
    TEXT,
    WEIGHT,
    integer,
    list_of,
    one_of,
    real,
)
from skembed.graph import METAPATH, Context
from skembed.methods._asp2vec._codes import Asp2VecCodes
from skembed.methods._base import PublishedMethod
from skembed.methods._walking import WalkMethod

_PUBLISHED: dict[str, Any] = {
    "n_components": 20,
    "n_aspects": 5,
    "selector": "gumbel",
    "temperature": 0.5,
    "separation_weight": 0.01,
    "separation_threshold": 0.5,
    "separation": "sum",
    "aspect_init": "copies",
    "clip_warm_up": True,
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
    "learning_rate": 0.01,
}


@with_parameters
class Asp2Vec(WalkMethod, PublishedMethod):
    """Skip-gram in which each node has several aspects, and each window selects among them.

    It reads the edges alone, and is made for link prediction. `as_published` gives the
    paper's model and settings.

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

    n_aspects: int = parameter(5, COUNT, "Context vectors for each node (K).", main=True)
    metapaths: Sequence[Any] | None = parameter(
        None,
        list_of(METAPATH) | NONE,
        'Walks follow these, each like ``"author-paper-author"`` or a list of node types.',
        main=True,
    )
    selector: str = parameter(
        "gumbel",
        one_of(*SELECTORS),
        "Gumbel-softmax, its one-hot form, a plain softmax, or equal shares.",
    )
    temperature: float = parameter(0.5, POSITIVE, "Of the Gumbel-softmax (tau).")
    separation_weight: float = parameter(
        0.025, WEIGHT, "Weight of the regulariser that parts a node's aspects (lambda)."
    )
    separation_threshold: float = parameter(
        0.5, real(0, 1), "Cosines smaller than this go unpunished (epsilon)."
    )
    separation: str = parameter(
        "mean",
        one_of("mean", "sum"),
        "The regulariser is a mean over nodes or, as in the paper, a sum, which weighs far more.",
    )
    aspect_init: str = parameter(
        "communities",
        one_of("communities", "copies"),
        "Start each aspect towards a community of the node's neighbours, or all as copies of "
        "the warm-up's vector. Copies stay equal under a selector without noise.",
    )
    warm_up_epochs: int = parameter(
        10, integer(0), "Epochs of DeepWalk that come first, at half the learning rate."
    )
    clip_warm_up: bool = parameter(
        False, BOOLEAN, "After each epoch of the warm-up, cut every vector back to the length 1."
    )
    aspect_types: Sequence[str] | None = parameter(
        None,
        list_of(TEXT) | NONE,
        "The node types that select aspects; by default all. Others use their mean aspect.",
    )
    # Other defaults for shared parameters:
    n_components: int = 64
    walk_length: int = 40
    n_negatives: int = 3
    smoothing: int = 20
    popularity: float = 0.5
    max_epochs: int = 4

    _published = _PUBLISHED
    _codes = Asp2VecCodes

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
