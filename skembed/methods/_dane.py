"""DANE: Deep Attributed Network Embedding."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from skembed._parameters import WEIGHT, Rule, one_of
from skembed.base import LINKS, BaseEmbedding, Recipe
from skembed.graph import Context
from skembed.linalg import TINY, Sampler
from skembed.methods._finishing import finish
from skembed.methods._inputs import attributes, two_views
from skembed.methods._layout import lay_out
from skembed.methods._sizes import network_sizes
from skembed.methods._two_views import TwoViewCodes, attribute_half, structure_half
from skembed.nn import (
    Autoencoder,
    Model,
    Perceptron,
    mirrored_layers,
    require_depth,
    squared_error,
    train,
)
from skembed.steps import Fitting, fitted

# Codes meet in dot products at this length, so that proximity cannot grow them without bound.
_CODE_LENGTH = 1.5


class DANEModel(Model):
    """The four losses, each as a mean over a batch of nodes and the pairs among them."""

    def __init__(
        self,
        coders: Sequence[Autoencoder],
        inputs: Sequence[Tensor],
        links: sp.csr_array,
        step: "DANECodes",
        sampler: Sampler,
    ) -> None:
        super().__init__()
        self.coders, self.inputs, self.links = nn.ModuleList(coders), inputs, links
        self.negatives, self.relevance, self.sampler = step.negatives, step.relevance, sampler
        self.n_nodes = links.shape[0]
        terms = ("high_order", "attribute", "first_order", "agreement")
        self.weights = {term: step.settings[f"{term}_weight"] for term in terms}

    def forward(self, nodes: np.ndarray) -> dict[str, Tensor]:
        nodes = self.with_neighbours(nodes)
        rows = [inputs[nodes] for inputs in self.inputs]
        (u, rebuilt_m), (v, rebuilt_x) = (
            coder(x) for coder, x in zip(self.coders, rows, strict=True)
        )
        u, v = _CODE_LENGTH * normalize(u), _CODE_LENGTH * normalize(v)
        edges = self.sampler.on_device(self.links[nodes][:, nodes].toarray())
        non_edges = (edges == 0).fill_diagonal_(False)
        by_view = first_order(torch.stack([u, v]), edges, non_edges)
        return {
            "high_order": squared_error(rebuilt_m, rows[0]),
            "attribute": squared_error(rebuilt_x, rows[1]),
            "first_order": by_view[0] + self.relevance * by_view[1],
            "agreement": self.agreement(u @ v.T, non_edges),
        }

    def with_neighbours(self, nodes: np.ndarray) -> np.ndarray:
        """Swap half of a batch for the other half's neighbours, or it would hold no edges."""
        if len(nodes) == self.n_nodes:
            return nodes
        seeds = nodes[: (len(nodes) + 1) // 2]
        starts, ends = self.links.indptr[seeds], self.links.indptr[seeds + 1]
        entries = self.sampler.rng.integers(starts[ends > starts], ends[ends > starts])
        return np.union1d(seeds, self.links.indices[entries])

    def agreement(self, scores: Tensor, non_edges: Tensor) -> Tensor:
        if self.negatives == "all":
            shares = non_edges / non_edges.sum(dim=1, keepdim=True).clamp_min(1)
            repulsion = (softplus(scores) * shares).sum(dim=1)
        else:
            chosen = self.choose_negatives(scores.detach(), non_edges)
            repulsion = (softplus(scores.gather(1, chosen)) * non_edges.gather(1, chosen))[:, 0]
        return (softplus(-scores.diagonal()) + repulsion).mean()

    def choose_negatives(self, scores: Tensor, non_edges: Tensor) -> Tensor:
        """Return a column for each row: a non-edge, if the row has one."""
        preference = torch.zeros_like(scores) if self.negatives == "random" else -scores
        if self.negatives != "most_negative":  # Gumbel noise turns the maximum into a draw
            noise = self.sampler.rng.standard_exponential(scores.shape, np.float32)
            preference -= self.sampler.on_device(noise).clamp_min(TINY).log()
        return preference.masked_fill_(~non_edges, -torch.inf).argmax(dim=1, keepdim=True)


def first_order(codes: Tensor, edges: Tensor, non_edges: Tensor) -> Tensor:
    """Return each view's mean logistic loss of edges, by weight, plus that of non-edges."""
    scores = codes @ codes.mT
    edge_shares = edges / edges.sum().clamp_min(TINY)
    shares = edge_shares + non_edges / non_edges.sum().clamp_min(1)
    errors = softplus(scores) * shares - scores * edge_shares  # as softplus(-s) on edges
    return errors.sum(dim=(1, 2))


class DANECodes(TwoViewCodes):
    """An autoencoder for each view, trained on DANE's losses."""

    negatives: str
    high_order_weight: float
    attribute_weight: float
    first_order_weight: float
    agreement_weight: float
    relevance: float

    structure_encoder_: list[np.ndarray] = fitted()
    structure_decoder_: list[np.ndarray] = fitted()
    attribute_encoder_: list[np.ndarray] = fitted()
    attribute_decoder_: list[np.ndarray] = fitted()

    def start(self, fitting: Fitting, structure: Tensor, attributes: Tensor, links: Any) -> None:
        self._keep([mirrored_layers(w, fitting) for w in self.widths(structure, attributes)])

    def train(
        self, fitting: Fitting, structure: Tensor, attributes: Tensor, links: sp.csr_array
    ) -> None:
        coders = [Autoencoder(pair, self.activation, fitting.device) for pair in self._networks()]
        model = partial(DANEModel, coders, [structure, attributes], links, self, fitting)
        self.history_ = train(model, fitting, fitting.schedule)
        self._keep([coder.arrays() for coder in coders])

    def apply(self, structure: Tensor, attributes: Tensor) -> Tensor:
        u = Perceptron(self.structure_encoder_, self.activation, structure.device)(structure)
        v = Perceptron(self.attribute_encoder_, self.activation, structure.device)(attributes)
        return self.join(u, v)

    def check(self) -> None:
        require_depth(len(self.structure_hidden_layers) + 1, *self._networks()[0])
        require_depth(len(self.attribute_hidden_layers) + 1, *self._networks()[1])

    def _networks(self) -> list[tuple[list[np.ndarray], list[np.ndarray]]]:
        return [
            (self.structure_encoder_, self.structure_decoder_),
            (self.attribute_encoder_, self.attribute_decoder_),
        ]

    def _keep(self, networks: list[tuple[list[np.ndarray], list[np.ndarray]]]) -> None:
        self.structure_encoder_, self.structure_decoder_ = networks[0]
        self.attribute_encoder_, self.attribute_decoder_ = networks[1]


class DANE(BaseEmbedding):
    """Deep Attributed Network Embedding.

    One autoencoder reads high-order proximity and another the attributes. Linked nodes
    get near codes, and the two codes of a node agree.

    Parameters
    ----------
    n_components : int, default=256
        Width of the output.
    structure_hidden_layers : tuple of int, default=(128,)
        Widths of the structure encoder's hidden layers. Its decoder mirrors them.
    attribute_hidden_layers : tuple of int, default=(128,)
        The same for the attributes.
    activation : {"leaky_relu", "relu", "sigmoid", "tanh"}, default="leaky_relu"
        Of the hidden layers.
    order : int, default=4
        Steps of the proximity matrix ``T + ... + T^order`` (k).
    negatives : {"most_negative", "importance", "random", "all"}, default="most_negative"
        Which of a batch's non-neighbours the agreement loss pushes away: the least similar, a
        draw that favours the dissimilar, a uniform draw, or all.
    high_order_weight : float, default=1.0
        Weight of rebuilding the proximity rows (L_h).
    attribute_weight : float, default=1.0
        Weight of rebuilding the attributes (L_s).
    first_order_weight : float, default=1.0
        Weight of telling edges from non-edges (L_f).
    agreement_weight : float, default=0.05
        Weight of the agreement between the two codes (L_c).
    structure_weight : float, default=0.5
        Length of the structure's code in the output, against 1 for the attributes'.
    profile_weight : float, default=1.0
        Factor on the profile, which stands beside the codes: a node's own values, its degrees
        and its neighbours' means, each in columns of its own. 0 is off.
    rank : int, default=256
        Width to which the attributes are sketched. The structure gets half of it.
    column_focus : float, default=0.25
        How strongly to stress the words or categories that mark a region of the graph. 0 is off.
    edge_focus : float, default=0.1
        How strongly to stress the attribute directions that neighbours share. 0 is off.
    smoothing : int, default=12
        Hops over which the vectors are smoothed. 0 is off.
    sharpening : float, default=0.0
        Damp directions whose variance is below this multiple of the mean. 0 is off.
    denoising : float, default=0.0
        How strongly to pull each vector toward groups of similar ones. 0 is off.
    max_epochs : int, default=6
        An epoch is 10 random batches, whatever the size of the graph. 0 skips training.
    batch_size : int, default=256
        Nodes in a batch.
    learning_rate : float, default=0.02
        Adam's first rate, which falls to zero along a cosine.
    tol : float or None, default=1e-4
        Stop once the training loss has not fallen by this much for ``n_iter_no_change`` epochs.
    n_iter_no_change : int, default=5
    inductive : bool, default=False
        Learn from the subgraph of the selected nodes alone, not from the whole graph.
    warm_start : bool, default=False
        Continue from the last fit, in the same space. The graph may have changed.
    cache : bool, default=True
        Reuse an equal earlier fit in this process, so that a search trains each setting once.
    random_state : int, RandomState or None, default=0
        Only an integer lets fits be cached.
    device : str, default="cpu"
        ``"cpu"`` or a CUDA device. The fitted state is on the CPU either way.
    callbacks : list of skorch callbacks, default=None
        They are copied for each fit, and bypass the cache.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, n_components)
        A row for each node of the fitted graph, in the order of ``node_ids_``.
    steps_ : dict
        The fitted steps by name, each with its ``settings`` and ``arrays``.
    structure_embedding_, attribute_embedding_ : ndarray
        The two codes, with which ``embedding_`` starts.
    history_ : list of dict
        Each epoch's loss terms. ``loss_curve_`` has the totals, and ``n_iter_`` their number.

    References
    ----------
    Gao and Huang, "Deep Attributed Network Embedding", IJCAI 2018.

    Examples
    --------
    >>> from skembed import DANE
    >>> from skembed.datasets import make_graph
    >>> graph, y = make_graph(200)
    >>> DANE(n_components=16).fit_transform(graph).shape
    (200, 16)
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        "structure_weight": WEIGHT,
        "negatives": one_of("most_negative", "importance", "random", "all"),
        "high_order_weight": WEIGHT,
        "attribute_weight": WEIGHT,
        "first_order_weight": WEIGHT,
        "agreement_weight": WEIGHT,
    }

    def __init__(
        self,
        *,
        n_components: int = 256,
        structure_hidden_layers: Sequence[int] = (128,),
        attribute_hidden_layers: Sequence[int] = (128,),
        activation: str = "leaky_relu",
        order: int = 4,
        negatives: str = "most_negative",
        high_order_weight: float = 1.0,
        attribute_weight: float = 1.0,
        first_order_weight: float = 1.0,
        agreement_weight: float = 0.05,
        structure_weight: float = 0.5,
        profile_weight: float = 1.0,
        rank: int = 256,
        column_focus: float = 0.25,
        edge_focus: float = 0.1,
        smoothing: int = 12,
        sharpening: float = 0.0,
        denoising: float = 0.0,
        max_epochs: int = 6,
        batch_size: int = 256,
        learning_rate: float = 0.02,
        tol: float | None = 1e-4,
        n_iter_no_change: int = 5,
        inductive: bool = False,
        warm_start: bool = False,
        cache: bool = True,
        random_state: Any = 0,
        device: Any = "cpu",
        callbacks: list[Any] | None = None,
        verbose: int = False,
    ) -> None:
        self.n_components = n_components
        self.structure_hidden_layers = structure_hidden_layers
        self.attribute_hidden_layers = attribute_hidden_layers
        self.activation = activation
        self.order = order
        self.negatives = negatives
        self.high_order_weight = high_order_weight
        self.attribute_weight = attribute_weight
        self.first_order_weight = first_order_weight
        self.agreement_weight = agreement_weight
        self.structure_weight = structure_weight
        self.profile_weight = profile_weight
        self.rank = rank
        self.column_focus = column_focus
        self.edge_focus = edge_focus
        self.smoothing = smoothing
        self.sharpening = sharpening
        self.denoising = denoising
        self.max_epochs = max_epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.inductive = inductive
        self.warm_start = warm_start
        self.cache = cache
        self.random_state = random_state
        self.device = device
        self.callbacks = callbacks
        self.verbose = verbose

    structure_embedding_ = property(structure_half)
    attribute_embedding_ = property(attribute_half)

    def _recipe(self, recipe: Recipe) -> None:
        inputs = attributes(recipe, self)
        layout = lay_out(recipe, self, inputs, has_place=True)
        encode = DANECodes.of(self, n_components=layout.code_width, relevance=inputs.relevance)
        views = two_views(recipe, self, inputs)
        codes = recipe.add("codes", encode, *views, using=(LINKS,))
        finish(recipe, self, codes, inputs, layout)

    def _sizes(self, context: Context) -> dict[str, float]:
        return network_sizes(self, context, per_node=20.0 * min(self.batch_size, context.n_nodes))
