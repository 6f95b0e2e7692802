"""SANRL: an autoencoder of aggregated attributes, trained jointly with skip-gram."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import softplus

from skembed._parameters import AUTO, BOOLEAN, WEIGHT, Rule, integer
from skembed.base._neural import ACTIVATION, HIDDEN_LAYERS, NeuralEmbedding
from skembed.base._run import Run
from skembed.linalg._dense import by_chunks
from skembed.linalg._propagation import SparseOperator, row_normalised, with_self_loops
from skembed.linalg._sketches import standardise_
from skembed.linalg._state import State
from skembed.nn._layers import Autoencoder, NodeTable, squared_error
from skembed.nn._trainer import Model
from skembed.walks._walker import PADDING, make_noise, make_walker, noise_nodes, random_walks

_SHARED_NEGATIVES = 64
_CONTEXT_RATE = 0.1


class SANRLModel(Model):
    """The three losses. A node's contexts are the next steps of a fresh walk from it."""

    def __init__(
        self,
        coder: Autoencoder,
        inputs: Tensor,
        links: sp.csr_array,
        *,
        window: int,
        n_negatives: int,
        weights: dict[str, float],
        state: State,
    ) -> None:
        super().__init__()
        self.coder, self.inputs, self.state, self.n_nodes = coder, inputs, state, len(inputs)
        self.window, self.n_negatives, self.weights = window, n_negatives, weights
        self.walker = make_walker(links)
        self.noise = make_noise(self.walker)
        # Starting from the codes, a context vector is of use before its first update.
        self.contexts = NodeTable(encode_all(coder, inputs))

    def forward(self, nodes: np.ndarray) -> dict[str, Tensor]:
        rows, rng = self.inputs[nodes], self.state.rng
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
            self.contexts.rows(self.state.on_device(nodes).clamp_min(0).long(), rate)
            for nodes in (contexts, negatives)
        )
        is_pair = self.state.on_device(contexts != PADDING)
        attraction = softplus(-(near * codes[:, None]).sum(dim=2))
        repulsion = self.n_negatives * softplus(codes @ far.T).mean(dim=1, keepdim=True)
        return ((attraction + repulsion) * is_pair).sum() / is_pair.sum().clamp_min(1)


def encode_all(coder: Autoencoder, inputs: Tensor) -> Tensor:
    return by_chunks(len(inputs), lambda rows: coder.encode(inputs[rows]))


class SANRL(NeuralEmbedding):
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
        **NeuralEmbedding._rules,
        "hidden_layers": HIDDEN_LAYERS,
        "activation": ACTIVATION,
        "aggregate": BOOLEAN,
        "self_weight": AUTO | WEIGHT,
        "window": integer(1, 1000),
        "n_negatives": integer(1, 1000),
        "reconstruction_weight": WEIGHT,
        "skip_gram_weight": WEIGHT,
        "weight_decay": WEIGHT,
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

    def _batch_floats(self, batch: int) -> float:
        return super()._batch_floats(batch) + 4.0 * batch * self.window * self.n_components

    def _embed(self, run: Run) -> Tensor:
        return self._polish(run, self._smooth(run, self._codes(run)))

    def _codes(self, run: Run) -> Tensor:
        inputs = self._inputs(run)
        widths = [inputs.shape[1], *self.hidden_layers, self.n_components]
        coder = Autoencoder(widths, self.activation, run.state)
        self._train(run, coder, lambda: self._model(coder, inputs, run))
        return encode_all(coder, inputs)

    def _inputs(self, run: Run) -> Tensor:
        """Return the paper's M: each node's attributes averaged with its neighbours'."""
        rows = self._single_view(run)
        if not self.aggregate:
            return rows
        loops: Any = self.self_weight
        if loops == "auto":
            loops = (1 + 2 * np.diff(run.links.indptr)) / run.relevance
        mean = SparseOperator(row_normalised(with_self_loops(run.links, loops)), run.state.device)
        return standardise_(mean @ rows, run.state.scope("aggregated"))

    def _model(self, coder: Autoencoder, inputs: Tensor, run: Run) -> SANRLModel:
        weights = {
            "reconstruction": self.reconstruction_weight,
            "skip_gram": self.skip_gram_weight,
            "penalty": self.weight_decay,
        }
        return SANRLModel(
            coder,
            inputs,
            run.links,
            window=self.window,
            n_negatives=self.n_negatives,
            weights=weights,
            state=run.state,
        )
