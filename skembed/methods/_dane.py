"""DANE: Deep Attributed Network Embedding."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from skembed._parameters import BOOLEAN, NONE, POSITIVE, WEIGHT, Rule, one_of
from skembed.base import LINKS, Recipe
from skembed.graph import Context
from skembed.linalg import TINY, Rows, Sampler
from skembed.methods._finishing import finish
from skembed.methods._inputs import attributes, two_views
from skembed.methods._layout import lay_out
from skembed.methods._networks import descend
from skembed.methods._published import PLAIN, PublishedMethod
from skembed.methods._sizes import batch_size, network_sizes
from skembed.methods._two_views import TwoViewCodes, attribute_half, structure_half
from skembed.nn import (
    Autoencoder,
    Model,
    Perceptron,
    Pretraining,
    require_depth,
    squared_error,
)
from skembed.steps import Fitting, added, fitted

# The authors' code pre-trains each layer as a denoising autoencoder.
_PRETRAINING = Pretraining(torch.optim.Adam, noise=0.2)


class DANEModel(Model):
    """The four losses, each as a mean over a batch of nodes."""

    def __init__(
        self,
        coders: Sequence[Autoencoder],
        inputs: Sequence[Rows],
        links: sp.csr_array,
        step: "DANECodes",
        sampler: Sampler,
    ) -> None:
        super().__init__()
        self.coders: Any = nn.ModuleList(coders)
        self.inputs, self.links, self.step, self.sampler = inputs, links, step, sampler
        self.n_nodes = links.shape[0]
        terms = ("high_order", "attribute", "first_order", "agreement")
        self.weights = {term: step.settings[f"{term}_weight"] for term in terms}

    def forward(self, nodes: np.ndarray) -> dict[str, Tensor]:
        if self.step.pairs == "graph":  # the partners are all nodes, among which the batch is `own`
            own, partners, edges = nodes, self.inputs, self.links[nodes]
        else:
            nodes = self.with_neighbours(nodes)
            own, partners = np.arange(len(nodes)), [rows[nodes] for rows in self.inputs]
            edges = self.links[nodes][:, nodes]
        edges = self.sampler.on_device(edges.toarray())
        non_edges = edges == 0
        non_edges[np.arange(len(own)), own] = False

        views = list(zip(self.coders, partners, strict=True))
        codes = torch.stack([coder.encode(rows) for coder, rows in views])
        high_order, attribute = (
            squared_error(coder.decode(code), rows[own].to_dense())
            for (coder, rows), code in zip(views, codes[:, own], strict=True)
        )
        if self.step.code_length:
            codes = self.step.code_length * normalize(codes, dim=2)
        batch = codes[:, own]
        by_view = first_order(batch @ codes.mT, edges, non_edges if self.step.contrast else None)
        attraction = softplus(-(batch[0] * batch[1]).sum(dim=1))
        return {
            "high_order": high_order,
            "attribute": attribute,
            "first_order": by_view[0] + self.step.relevance * by_view[1],
            "agreement": (attraction + self.repulsion(batch[0] @ codes[1].T, non_edges)).mean(),
        }

    def with_neighbours(self, nodes: np.ndarray) -> np.ndarray:
        """Swap half of a batch for the other half's neighbours, or it would hold no edges."""
        if len(nodes) == self.n_nodes:
            return nodes
        seeds = nodes[: (len(nodes) + 1) // 2]
        starts, ends = self.links.indptr[seeds], self.links.indptr[seeds + 1]
        entries = self.sampler.rng.integers(starts[ends > starts], ends[ends > starts])
        return np.union1d(seeds, self.links.indices[entries])

    def repulsion(self, scores: Tensor, non_edges: Tensor) -> Tensor:
        if self.step.negatives == "all":
            shares = non_edges / non_edges.sum(dim=1, keepdim=True).clamp_min(1)
            return (softplus(scores) * shares).sum(dim=1)
        chosen = self.choose_negatives(scores.detach(), non_edges)
        return (softplus(scores.gather(1, chosen)) * non_edges.gather(1, chosen))[:, 0]

    def choose_negatives(self, scores: Tensor, non_edges: Tensor) -> Tensor:
        """Return a column for each row: a non-edge, if the row has one."""
        preference = torch.zeros_like(scores) if self.step.negatives == "random" else -scores
        if self.step.negatives != "most_negative":  # Gumbel noise turns the maximum into a draw
            noise = self.sampler.rng.standard_exponential(scores.shape, np.float32)
            preference -= self.sampler.on_device(noise).clamp_min(TINY).log()
        return preference.masked_fill_(~non_edges, -torch.inf).argmax(dim=1, keepdim=True)


def first_order(scores: Tensor, edges: Tensor, non_edges: Tensor | None) -> Tensor:
    """Return each view's mean logistic loss of edges, by weight, plus that of non-edges.

    Without those, it is the sum over a node's edges, for the average node.
    """
    if non_edges is None:
        return softplus(-scores[:, edges > 0]).sum(dim=1) / len(edges)
    edge_shares = edges / edges.sum().clamp_min(TINY)
    shares = edge_shares + non_edges / non_edges.sum().clamp_min(1)
    errors = softplus(scores) * shares - scores * edge_shares  # as softplus(-s) on edges
    return errors.sum(dim=(1, 2))


class DANECodes(TwoViewCodes):
    """An autoencoder for each view, trained on DANE's losses."""

    negatives: str
    pairs: str = added("batch")
    contrast: bool = added(True)
    code_length: float | None = added(1.5)
    high_order_weight: float
    attribute_weight: float
    first_order_weight: float
    agreement_weight: float
    relevance: float

    structure_encoder_: list[np.ndarray] = fitted()
    structure_decoder_: list[np.ndarray] = fitted()
    attribute_encoder_: list[np.ndarray] = fitted()
    attribute_decoder_: list[np.ndarray] = fitted()

    def start(self, fitting: Fitting, structure: Rows, attributes: Rows, links: Any) -> None:
        views = zip((structure, attributes), self.widths, strict=True)
        self._keep([self.first_layers(rows, widths, fitting) for rows, widths in views])

    def train(
        self, fitting: Fitting, structure: Rows, attributes: Rows, links: sp.csr_array
    ) -> None:
        coders = [Autoencoder(pair, self.bend, fitting.device) for pair in self._networks()]
        for coder, rows in zip(coders, (structure, attributes), strict=True):
            _PRETRAINING.run(coder.encode, coder.decode, rows, fitting, fitting.schedule)
        model = partial(DANEModel, coders, [structure, attributes], links, self, fitting)
        descend(self, fitting, model, lambda: self._keep([coder.arrays() for coder in coders]))

    def apply(self, structure: Rows, attributes: Rows) -> Tensor:
        u = Perceptron(self.structure_encoder_, self.bend, structure.device)(structure)
        v = Perceptron(self.attribute_encoder_, self.bend, structure.device)(attributes)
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


_PUBLISHED: dict[str, Any] = PLAIN | {
    "n_components": 200,
    "structure_hidden_layers": (200,),
    "attribute_hidden_layers": (200,),
    "final_activation": True,
    "pretrain_epochs": 2,
    "order": 10,
    "pairs": "graph",
    "contrast": False,
    "code_length": None,
    "agreement_weight": 1.0,
    "structure_weight": 1.0,
    "max_epochs": 20,
    "batch_size": 100,
    "learning_rate": 1e-4,
}


class DANE(PublishedMethod):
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
    final_activation : bool, default=False
        Also apply the activation to the codes and to the rebuilt rows.
    init : {"linear", "random"}, default="linear"
        Start as the best linear autoencoder, with activations shifted to pass through zero with
        slope one; or from random weights, with the plain activations.
    pretrain_epochs : int, default=0
        Epochs in which each layer and its mirror first train alone. 0 is off.
    pretrain_rate : float, default=0.001
        The rate of Adam in those epochs.
    order : int, default=4
        Steps of the proximity matrix ``T + ... + T^order`` (k).
    negatives : {"most_negative", "importance", "random", "all"}, default="most_negative"
        Which of a node's non-neighbours the agreement loss pushes away: the least similar, a
        draw that favours the dissimilar, a uniform draw, or all.
    pairs : {"batch", "graph"}, default="batch"
        Where a batch finds its edges and negatives: among its own nodes, or among all. With
        "graph", every step encodes every node.
    contrast : bool, default=True
        The first-order loss is a mean over edges plus one over non-edges. With False it is the
        paper's sum over each node's edges.
    code_length : float or None, default=1.5
        Codes meet in dot products at this length, so that no loss can grow them without bound.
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
    masking : float, default=0.35
        The share of the profile's hops that a layer learns to restore, for the bends. With 0
        they are random planes. It has no effect where the output has no bends, as on words.
    scaling : {"auto", "sum", "none"}, default="auto"
        Scale each attribute column by its kind, divide each row by its sum, or do neither. Only
        with "auto" does ``column_focus`` have an effect.
    sketch : bool, default=True
        Encode narrow sketches. With False the networks read whole rows, kept sparse, and
        ``rank`` and ``edge_focus`` shape only the profile.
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
    standardize : bool, default=True
        Centre the codes, and bring them to one length.
    max_epochs : int, default=6
        0 skips training.
    batches_per_epoch : int or None, default=10
        Random batches in an epoch, whatever the size of the graph. None is a full pass.
    batch_size : int or None, default=256
        Nodes in a batch. None is all of them.
    learning_rate : float, default=0.02
        Adam's first rate.
    learning_rate_schedule : {"cosine", "constant"}, default="cosine"
        The rate falls to zero, or stays. An ``LRScheduler`` among the callbacks replaces either.
    epsilon : float, default=0.01
        Adam's epsilon. A large one keeps directions with weak gradients still.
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
        Show each step as it runs, and a bar for the epochs.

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

    _published = _PUBLISHED
    _rules: ClassVar[Mapping[str, Rule]] = {
        "structure_weight": WEIGHT,
        "negatives": one_of("most_negative", "importance", "random", "all"),
        "pairs": one_of("batch", "graph"),
        "contrast": BOOLEAN,
        "code_length": NONE | POSITIVE,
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
        final_activation: bool = False,
        init: str = "linear",
        pretrain_epochs: int = 0,
        pretrain_rate: float = 0.001,
        order: int = 4,
        negatives: str = "most_negative",
        pairs: str = "batch",
        contrast: bool = True,
        code_length: float | None = 1.5,
        high_order_weight: float = 1.0,
        attribute_weight: float = 1.0,
        first_order_weight: float = 1.0,
        agreement_weight: float = 0.05,
        structure_weight: float = 0.5,
        profile_weight: float = 1.0,
        masking: float = 0.35,
        scaling: str = "auto",
        sketch: bool = True,
        rank: int = 256,
        column_focus: float = 0.25,
        edge_focus: float = 0.1,
        smoothing: int = 12,
        sharpening: float = 0.0,
        denoising: float = 0.0,
        standardize: bool = True,
        max_epochs: int = 6,
        batches_per_epoch: int | None = 10,
        batch_size: int | None = 256,
        learning_rate: float = 0.02,
        learning_rate_schedule: str = "cosine",
        epsilon: float = 0.01,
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
        self.final_activation = final_activation
        self.init = init
        self.pretrain_epochs = pretrain_epochs
        self.pretrain_rate = pretrain_rate
        self.order = order
        self.negatives = negatives
        self.pairs = pairs
        self.contrast = contrast
        self.code_length = code_length
        self.high_order_weight = high_order_weight
        self.attribute_weight = attribute_weight
        self.first_order_weight = first_order_weight
        self.agreement_weight = agreement_weight
        self.structure_weight = structure_weight
        self.profile_weight = profile_weight
        self.masking = masking
        self.scaling = scaling
        self.sketch = sketch
        self.rank = rank
        self.column_focus = column_focus
        self.edge_focus = edge_focus
        self.smoothing = smoothing
        self.sharpening = sharpening
        self.denoising = denoising
        self.standardize = standardize
        self.max_epochs = max_epochs
        self.batches_per_epoch = batches_per_epoch
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_schedule = learning_rate_schedule
        self.epsilon = epsilon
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
        n_partners = context.n_nodes if self.pairs == "graph" else batch_size(self, context)
        return network_sizes(self, context, per_node=20.0 * n_partners)
