"""SANRL: an autoencoder of aggregated attributes, trained jointly with skip-gram."""

import copy
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import softplus

from skembed import steps
from skembed._parameters import BOOLEAN, NONE, WEIGHT, Rule, integer
from skembed.base import LINKS, Recipe
from skembed.graph import Context
from skembed.linalg import Rows, Sampler, map_rows, row_normalised, with_self_loops
from skembed.methods._finishing import finish
from skembed.methods._inputs import attributes
from skembed.methods._layout import lay_out
from skembed.methods._networks import Perceptrons, descend
from skembed.methods._published import PLAIN, PublishedMethod
from skembed.methods._sizes import network_sizes
from skembed.nn import (
    Autoencoder,
    Model,
    NodeTable,
    Perceptron,
    require_depth,
    squared_error,
)
from skembed.steps import Fitting, Step, added, fitted
from skembed.walks import PADDING, make_noise, make_walker, noise_nodes, random_walks

_CONTEXT_RATE = 0.1


class SANRLModel(Model):
    """The three losses. A node's contexts are the next steps of a fresh walk from it."""

    def __init__(
        self,
        coder: Autoencoder,
        inputs: Rows,
        links: sp.csr_array,
        step: "SANRLCodes",
        sampler: Sampler,
    ) -> None:
        super().__init__()
        self.coder, self.inputs, self.sampler, self.n_nodes = coder, inputs, sampler, len(inputs)
        self.step = step
        self.weights = {
            "reconstruction": step.reconstruction_weight,
            "skip_gram": step.skip_gram_weight,
            "penalty": step.weight_decay,
        }
        if step.alternate:
            self.turns = ({"walks": False}, {"rebuilds": False})
        self.walker = make_walker(links)
        self.noise = make_noise(self.walker)
        # Starting from the codes, a context vector is of use before its first update.
        self.contexts = NodeTable(len(inputs), partial(_codes, copy.deepcopy(coder.encode), inputs))

    def forward(
        self, nodes: np.ndarray, rebuilds: bool = True, walks: bool = True
    ) -> dict[str, Tensor]:
        rows, terms = self.inputs[nodes], {}
        codes = self.coder.encode(rows)
        if rebuilds:
            matrices = (weight for weight in self.coder.parameters() if weight.dim() == 2)
            terms["reconstruction"] = squared_error(self.coder.decode(codes), rows.to_dense())
            terms["penalty"] = torch.stack([weight.square().sum() for weight in matrices]).sum() / 2
        if walks:
            terms["skip_gram"] = self.skip_gram(codes, *self.draw(nodes))
        return terms

    def draw(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each node's contexts, and noise nodes: shared ones, or some for each pair."""
        step, rng = self.step, self.sampler.rng
        contexts = random_walks(self.walker, nodes, step.window + 1, rng)[:, 1:]
        types = np.zeros(step.shared_negatives or (*contexts.shape, step.n_negatives))
        return contexts, noise_nodes(self.noise, types.ravel(), rng).reshape(types.shape)

    def skip_gram(self, codes: Tensor, contexts: np.ndarray, negatives: np.ndarray) -> Tensor:
        """Return the mean loss of a (node, context) pair."""
        # The rate undoes the mean and the term's weight, leaving plain SGD on each node's loss.
        rate = _CONTEXT_RATE * len(codes) / (self.weights["skip_gram"] or 1)
        near, far = (
            self.contexts.rows(self.sampler.on_device(nodes).clamp_min(0).long(), rate)
            for nodes in (contexts, negatives)
        )
        is_pair = self.sampler.on_device(contexts != PADDING)
        attraction = softplus(-(near * codes[:, None]).sum(dim=2))
        if negatives.ndim == 1:
            noise_scores = (codes @ far.T)[:, None]
        else:
            noise_scores = torch.einsum("nwkd,nd->nwk", far, codes)
        repulsion = self.step.n_negatives * softplus(noise_scores).mean(dim=2)
        return ((attraction + repulsion) * is_pair).sum() / is_pair.sum().clamp_min(1)


def _codes(encoder: Perceptron, inputs: Rows, nodes: np.ndarray) -> Tensor:
    with torch.no_grad():
        return map_rows(encoder, inputs[nodes])


class MeanMatrix(Step):
    """``D^-1 (A + w I)``, which averages a node with its neighbours."""

    self_weight: Any
    relevance: float

    def apply(self, links: sp.csr_array) -> sp.csr_array:
        loops = self.self_weight
        if loops == "auto":
            loops = (1 + 2 * np.diff(links.indptr)) / self.relevance
        return row_normalised(with_self_loops(links, loops))


class SANRLCodes(Perceptrons):
    """An autoencoder, trained on SANRL's losses."""

    n_components: int
    hidden_layers: Sequence[int]
    window: int
    n_negatives: int
    shared_negatives: int | None = added(64)
    alternate: bool = added(False)
    reconstruction_weight: float
    skip_gram_weight: float
    weight_decay: float

    encoder_: list[np.ndarray] = fitted()
    decoder_: list[np.ndarray] = fitted()

    def start(self, fitting: Fitting, rows: Rows, links: sp.csr_array) -> None:
        widths = [*self.hidden_layers, self.n_components]
        self.encoder_, self.decoder_ = self.first_layers(rows, widths, fitting)

    def train(self, fitting: Fitting, rows: Rows, links: sp.csr_array) -> None:
        coder = Autoencoder([self.encoder_, self.decoder_], self.bend, rows.device)

        def keep() -> None:
            self.encoder_, self.decoder_ = coder.arrays()

        descend(self, fitting, partial(SANRLModel, coder, rows, links, self, fitting), keep)

    def apply(self, rows: Rows) -> Tensor:
        return Perceptron(self.encoder_, self.bend, rows.device)(rows)

    def check(self) -> None:
        require_depth(len(self.hidden_layers) + 1, self.encoder_, self.decoder_)


_PUBLISHED: dict[str, Any] = PLAIN | {
    "n_components": 128,
    "hidden_layers": (1000, 500),
    "activation": "tanh",
    "final_activation": True,
    "self_weight": 1.0,
    "window": 10,
    "shared_negatives": None,
    "alternate": True,
    "weight_decay": 10 / 512,  # against a sum over the batch, it is 10
    "structure_weight": 0.0,
    "max_epochs": 20,
    "batch_size": 512,
    "learning_rate": 1e-4,
}


class SANRL(PublishedMethod):
    """An autoencoder of neighbourhood-averaged attributes, trained jointly with skip-gram.

    Parameters
    ----------
    n_components : int, default=256
        Width of the output.
    hidden_layers : tuple of int, default=(128,)
        Widths of the encoder's hidden layers. The decoder mirrors them.
    activation : {"leaky_relu", "relu", "sigmoid", "tanh"}, default="sigmoid"
        Of the hidden layers, if there are any.
    final_activation : bool, default=False
        Also apply the activation to the codes and to the rebuilt rows.
    init : {"linear", "random"}, default="linear"
        Start as the best linear autoencoder, with activations shifted to pass through zero with
        slope one; or from random weights, with the plain activations.
    aggregate : bool, default=True
        Average each node's attributes with its neighbours' before encoding.
    self_weight : float or "auto", default="auto"
        How many neighbours a node counts for in that average. The paper has 1; "auto" is one
        more than twice its degree, and grows where edges are unrelated to attributes.
    window : int, default=2
        The most steps between a node and its context.
    n_negatives : int, default=5
        Noise nodes for each context node.
    shared_negatives : int or None, default=64
        A batch estimates its noise terms from this many nodes. With None, each pair draws its own.
    reconstruction_weight : float, default=1.0
        Weight of the autoencoder's loss (alpha).
    skip_gram_weight : float, default=1.0
        Weight of the skip-gram loss.
    weight_decay : float, default=1e-5
        Weight of the penalty on the network's weights (beta).
    alternate : bool, default=False
        Update twice for each batch: on the autoencoder's loss and the penalty, then on skip-gram.
    structure_weight : float or "auto", default="auto"
        Length of a sketch of each node's place in the graph, against 1 for the codes. 0 is off.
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
    history_ : list of dict
        Each epoch's loss terms. ``loss_curve_`` has the totals, and ``n_iter_`` their number.

    References
    ----------
    Dou, Zhang, Weng and Xia, SANRL.

    Examples
    --------
    >>> from skembed import SANRL
    >>> from skembed.datasets import make_graph
    >>> graph, y = make_graph(200)
    >>> SANRL(n_components=16).fit_transform(graph).shape
    (200, 16)
    """

    _published = _PUBLISHED
    _rules: ClassVar[Mapping[str, Rule]] = {
        "aggregate": BOOLEAN,
        "shared_negatives": NONE | integer(1, 8192),
        "alternate": BOOLEAN,
        "reconstruction_weight": WEIGHT,
        "skip_gram_weight": WEIGHT,
    }

    def __init__(
        self,
        *,
        n_components: int = 256,
        hidden_layers: Sequence[int] = (128,),
        activation: str = "sigmoid",
        final_activation: bool = False,
        init: str = "linear",
        aggregate: bool = True,
        self_weight: float | str = "auto",
        window: int = 2,
        n_negatives: int = 5,
        shared_negatives: int | None = 64,
        reconstruction_weight: float = 1.0,
        skip_gram_weight: float = 1.0,
        weight_decay: float = 1e-5,
        alternate: bool = False,
        structure_weight: float | str = "auto",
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
        self.hidden_layers = hidden_layers
        self.activation = activation
        self.final_activation = final_activation
        self.init = init
        self.aggregate = aggregate
        self.self_weight = self_weight
        self.window = window
        self.n_negatives = n_negatives
        self.shared_negatives = shared_negatives
        self.reconstruction_weight = reconstruction_weight
        self.skip_gram_weight = skip_gram_weight
        self.weight_decay = weight_decay
        self.alternate = alternate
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

    def _recipe(self, recipe: Recipe) -> None:
        inputs = attributes(recipe, self)
        layout, rows = lay_out(recipe, self, inputs, most=inputs.width), inputs.whole or inputs.rows
        if self.aggregate:  # the paper's M
            mean = recipe.add("mean", MeanMatrix.of(self, relevance=inputs.relevance), LINKS)
            if inputs.whole:
                rows = recipe.add("aggregate", steps.WholeMean(), rows, mean)
            else:
                rows = recipe.add("aggregate", steps.HopMean(n_hops=1), rows, mean)
                rows = recipe.add("aggregated", steps.Standardise(), rows)
        encode = SANRLCodes.of(self, n_components=layout.code_width)
        codes = recipe.add("codes", encode, rows, using=(LINKS,))
        finish(recipe, self, codes, inputs, layout)

    def _sizes(self, context: Context) -> dict[str, float]:
        n_rows = self.window * (1 if self.shared_negatives else 1 + self.n_negatives)
        return network_sizes(self, context, per_node=4.0 * n_rows * self.n_components)
