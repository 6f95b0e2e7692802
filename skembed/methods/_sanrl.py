"""SANRL: an autoencoder of aggregated attributes, trained jointly with skip-gram."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import softplus

from skembed import steps
from skembed._parameters import BOOLEAN, WEIGHT, Rule
from skembed.base import LINKS, BaseEmbedding, Recipe
from skembed.graph import Context
from skembed.linalg import Sampler, by_chunks, row_normalised, with_self_loops
from skembed.methods._finishing import finish
from skembed.methods._inputs import attributes
from skembed.methods._layout import lay_out
from skembed.methods._sizes import network_sizes
from skembed.nn import (
    Autoencoder,
    Model,
    NodeTable,
    Perceptron,
    mirrored_layers,
    require_depth,
    squared_error,
    train,
)
from skembed.steps import Fitting, Step, Training, fitted
from skembed.walks import PADDING, make_noise, make_walker, noise_nodes, random_walks

_SHARED_NEGATIVES = 64
_CONTEXT_RATE = 0.1


class SANRLModel(Model):
    """The three losses. A node's contexts are the next steps of a fresh walk from it."""

    def __init__(
        self,
        coder: Autoencoder,
        inputs: Tensor,
        links: sp.csr_array,
        step: "SANRLCodes",
        sampler: Sampler,
    ) -> None:
        super().__init__()
        self.coder, self.inputs, self.sampler, self.n_nodes = coder, inputs, sampler, len(inputs)
        self.window, self.n_negatives = step.window, step.n_negatives
        self.weights = {
            "reconstruction": step.reconstruction_weight,
            "skip_gram": step.skip_gram_weight,
            "penalty": step.weight_decay,
        }
        self.walker = make_walker(links)
        self.noise = make_noise(self.walker)
        # Starting from the codes, a context vector is of use before its first update.
        self.contexts = NodeTable(by_chunks(len(inputs), lambda rows: coder.encode(inputs[rows])))

    def forward(self, nodes: np.ndarray) -> dict[str, Tensor]:
        rows, rng = self.inputs[nodes], self.sampler.rng
        codes, rebuilt = self.coder(rows)
        contexts = random_walks(self.walker, nodes, self.window + 1, rng)[:, 1:]
        negatives = noise_nodes(self.noise, np.zeros(_SHARED_NEGATIVES), rng)
        matrices = (weight for weight in self.coder.parameters() if weight.dim() == 2)
        return {
            "reconstruction": squared_error(rebuilt, rows),
            "skip_gram": self.skip_gram(codes, contexts, negatives),
            "penalty": torch.stack([weight.square().sum() for weight in matrices]).sum() / 2,
        }

    def skip_gram(self, codes: Tensor, contexts: np.ndarray, negatives: np.ndarray) -> Tensor:
        """Return the mean loss of a (node, context) pair. The batch shares its negatives."""
        # The rate undoes the mean and the term's weight, leaving plain SGD on each node's loss.
        rate = _CONTEXT_RATE * len(codes) / (self.weights["skip_gram"] or 1)
        near, far = (
            self.contexts.rows(self.sampler.on_device(nodes).clamp_min(0).long(), rate)
            for nodes in (contexts, negatives)
        )
        is_pair = self.sampler.on_device(contexts != PADDING)
        attraction = softplus(-(near * codes[:, None]).sum(dim=2))
        repulsion = self.n_negatives * softplus(codes @ far.T).mean(dim=1, keepdim=True)
        return ((attraction + repulsion) * is_pair).sum() / is_pair.sum().clamp_min(1)


class MeanMatrix(Step):
    """``D^-1 (A + w I)``, which averages a node with its neighbours."""

    self_weight: Any
    relevance: float

    def apply(self, links: sp.csr_array) -> sp.csr_array:
        loops = self.self_weight
        if loops == "auto":
            loops = (1 + 2 * np.diff(links.indptr)) / self.relevance
        return row_normalised(with_self_loops(links, loops))


class SANRLCodes(Training):
    """An autoencoder, trained on SANRL's losses."""

    n_components: int
    hidden_layers: Sequence[int]
    activation: str
    window: int
    n_negatives: int
    reconstruction_weight: float
    skip_gram_weight: float
    weight_decay: float

    encoder_: list[np.ndarray] = fitted()
    decoder_: list[np.ndarray] = fitted()

    splits_by = "rows"

    def start(self, fitting: Fitting, rows: Tensor, links: sp.csr_array) -> None:
        widths = [rows.shape[1], *self.hidden_layers, self.n_components]
        self.encoder_, self.decoder_ = mirrored_layers(widths, fitting)

    def train(self, fitting: Fitting, rows: Tensor, links: sp.csr_array) -> None:
        coder = Autoencoder([self.encoder_, self.decoder_], self.activation, rows.device)
        model = partial(SANRLModel, coder, rows, links, self, fitting)
        self.history_ = train(model, fitting, fitting.schedule)
        self.encoder_, self.decoder_ = coder.arrays()

    def apply(self, rows: Tensor) -> Tensor:
        return Perceptron(self.encoder_, self.activation, rows.device)(rows)

    def check(self) -> None:
        require_depth(len(self.hidden_layers) + 1, self.encoder_, self.decoder_)


class SANRL(BaseEmbedding):
    """An autoencoder of neighbourhood-averaged attributes, trained jointly with skip-gram.

    Parameters
    ----------
    n_components : int, default=256
        Width of the output.
    hidden_layers : tuple of int, default=()
        Widths of the encoder's hidden layers. The decoder mirrors them.
    activation : {"leaky_relu", "relu", "sigmoid", "tanh"}, default="tanh"
        Of the hidden layers.
    aggregate : bool, default=True
        Average each node's attributes with its neighbours' before encoding.
    self_weight : float or "auto", default="auto"
        How many neighbours a node counts for in that average. The paper has 1; "auto" is one
        more than twice its degree, and grows where edges are unrelated to attributes.
    window : int, default=2
        The most steps between a node and its context.
    n_negatives : int, default=5
        Noise nodes for each context node.
    reconstruction_weight : float, default=1.0
        Weight of the autoencoder's loss (alpha).
    skip_gram_weight : float, default=1.0
        Weight of the skip-gram loss.
    weight_decay : float, default=1e-5
        Weight of the penalty on the network's weights (beta).
    structure_weight : float or "auto", default="auto"
        Length of a sketch of each node's place in the graph, against 1 for the codes. 0 is off.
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
    max_epochs : int, default=8
        An epoch is 10 random batches, whatever the size of the graph. 0 skips training.
    batch_size : int, default=256
        Nodes in a batch.
    learning_rate : float, default=0.03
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

    _rules: ClassVar[Mapping[str, Rule]] = {
        "aggregate": BOOLEAN,
        "reconstruction_weight": WEIGHT,
        "skip_gram_weight": WEIGHT,
    }

    def __init__(
        self,
        *,
        n_components: int = 256,
        hidden_layers: Sequence[int] = (),
        activation: str = "tanh",
        aggregate: bool = True,
        self_weight: float | str = "auto",
        window: int = 2,
        n_negatives: int = 5,
        reconstruction_weight: float = 1.0,
        skip_gram_weight: float = 1.0,
        weight_decay: float = 1e-5,
        structure_weight: float | str = "auto",
        profile_weight: float = 1.0,
        rank: int = 256,
        column_focus: float = 0.25,
        edge_focus: float = 0.1,
        smoothing: int = 12,
        sharpening: float = 0.0,
        denoising: float = 0.0,
        max_epochs: int = 8,
        batch_size: int = 256,
        learning_rate: float = 0.03,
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
        self.aggregate = aggregate
        self.self_weight = self_weight
        self.window = window
        self.n_negatives = n_negatives
        self.reconstruction_weight = reconstruction_weight
        self.skip_gram_weight = skip_gram_weight
        self.weight_decay = weight_decay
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

    def _recipe(self, recipe: Recipe) -> None:
        inputs = attributes(recipe, self)
        layout, rows = lay_out(recipe, self, inputs, most=inputs.width), inputs.rows
        if self.aggregate:  # the paper's M
            mean = recipe.add("mean", MeanMatrix.of(self, relevance=inputs.relevance), LINKS)
            rows = recipe.add("aggregate", steps.HopMean(n_hops=1), rows, mean)
            rows = recipe.add("aggregated", steps.Standardise(), rows)
        encode = SANRLCodes.of(self, n_components=layout.code_width)
        codes = recipe.add("codes", encode, rows, using=(LINKS,))
        finish(recipe, self, codes, inputs, layout)

    def _sizes(self, context: Context) -> dict[str, float]:
        return network_sizes(self, context, per_node=4.0 * self.window * self.n_components)
