"""MVC-DNE: multi-view correlation learning for deep network embedding."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.preprocessing import normalize
from torch import Tensor, nn

from skembed._parameters import POSITIVE, Rule, one_of, real
from skembed.base._run import Run
from skembed.base._two_views import TwoViewEmbedding
from skembed.linalg._sketches import Sketch
from skembed.linalg._state import State
from skembed.nn._layers import Dense, Perceptron, dropout, mirrored_weights
from skembed.nn._reconstruction import SparseTarget
from skembed.nn._trainer import Model

VIEWS = ("structure", "attribute")
# EB starts with the other view as a hint, which its gates can then turn up.
_CROSS_START = 0.3


class Encoders(nn.Module):
    """DB's encoders: each view has its own."""

    def __init__(self, widths: list[list[int]], activation: str, state: State) -> None:
        super().__init__()
        self.own = nn.ModuleList(
            Perceptron(mirrored_weights(w, state)[0], activation) for w in widths
        )

    def forward(self, views: Sequence[Tensor]) -> list[Tensor]:
        return [encode(rows) for encode, rows in zip(self.own, views, strict=True)]


class GatedEncoders(Encoders):
    """EB's encoders: a gate lets the other view make up for what dropout removed."""

    def __init__(self, widths: list[list[int]], activation: str, rate: float, state: State) -> None:
        super().__init__(widths, activation, state)
        self.rate, self.state, width = rate, state, widths[0][-1]
        starts = [mirrored_weights(w, state)[0] for w in reversed(widths)]
        for weights in starts:
            weights[-1] *= _CROSS_START
        self.cross = nn.ModuleList(Perceptron(weights, activation) for weights in starts)
        self.gates = nn.ModuleList(
            Dense(torch.zeros(2 * width, width, dtype=torch.float32, device=state.device))
            for _ in VIEWS
        )

    def forward(self, views: Sequence[Tensor]) -> list[Tensor]:
        codes = []
        for view, own in enumerate(super().forward(views)):
            own = dropout(own, self.rate * self.training, self.state)
            cross = self.cross[view](views[1 - view])
            codes.append(own + self.gates[view](torch.hstack([cross, own])).sigmoid() * cross)
        return codes


class MVCDNEModel(Model):
    """Each view is rebuilt from its own code and, if ``weights`` has the term, from the other's."""

    def __init__(
        self,
        encoders: Encoders,
        decoders: dict[str, Perceptron],
        inputs: Sequence[Tensor],
        targets: Sequence[SparseTarget],
        weights: dict[str, float],
    ) -> None:
        super().__init__()
        self.encoders, self.decoders = encoders, nn.ModuleDict(decoders)
        self.inputs, self.targets, self.weights = inputs, targets, weights
        self.n_nodes = len(inputs[0])

    def forward(self, nodes: np.ndarray) -> dict[str, Tensor]:
        codes = self.encoders([rows[nodes] for rows in self.inputs])
        terms: dict[str, Tensor] = {}
        for view, name in enumerate(VIEWS):
            sources = {f"{name}_self": codes[view], f"{name}_cross": codes[1 - view]}
            rebuilt = {
                t: self.decoders[t](code) for t, code in sources.items() if t in self.weights
            }
            coordinates = torch.stack(list(rebuilt.values()), dim=1)
            terms |= dict(zip(rebuilt, self.targets[view].errors(nodes, coordinates), strict=True))
        return terms


class MVCDNE(TwoViewEmbedding):
    """Multi-view deep network embedding, for graphs with missing links and attributes.

    A node's links and its attributes are two views, and each helps to rebuild the other.
    Missing (NaN) attributes are left out of the loss.

    Parameters
    ----------
    n_components : int, default=256
        Width of the output.
    variant : {"decoder", "encoder"}, default="decoder"
        Where the views meet: each code rebuilds both (DB), or gates mix the codes (EB).
    structure_hidden_layers : tuple of int, default=()
        Widths of the structure encoder's hidden layers. Its decoder mirrors them.
    attribute_hidden_layers : tuple of int, default=()
        The same for the attributes.
    activation : {"leaky_relu", "relu", "sigmoid", "tanh"}, default="sigmoid"
        Of the hidden layers.
    order : int, default=1
        Steps of proximity that the structure encoder reads. 1 is the adjacency row.
    cross_view_weight : float, default=0.75
        For "decoder": the share of the loss that rebuilds a view from the other (alpha).
    dropout : float, default=0.5
        For "encoder": the share of a view's own code that training drops.
    structure_nonzero_weight : float, default=3.0
        Factor on the error at a link (beta_T).
    attribute_nonzero_weight : float, default=5.0
        Factor on the error at a non-zero attribute (beta_P).
    structure_weight : float, default=0.3
        Length of the structure's code in the output, against 1 for the attributes'.
    rank : int, default=256
        Width to which the attributes are sketched. The structure gets half of it.
    column_focus : float, default=0.25
        How strongly to stress the words or categories that mark a region of the graph. 0 is off.
    edge_focus : float, default=0.1
        How strongly to stress the attribute directions that neighbours share. 0 is off.
    smoothing : int, default=16
        Hops over which the vectors are smoothed. 0 is off.
    sharpening : float, default=0.0
        Damp directions whose variance is below this multiple of the mean. 0 is off.
    denoising : float, default=0.4
        How strongly to pull each vector toward groups of similar ones. 0 is off.
    max_epochs : int, default=6
        An epoch is 10 random batches, whatever the size of the graph. 0 skips training.
    batch_size : int, default=256
        Nodes in a batch.
    learning_rate : float, default=0.06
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
    structure_embedding_, attribute_embedding_ : ndarray
        The two halves of ``embedding_``.
    history_ : list of dict
        Each epoch's loss terms. ``loss_curve_`` has the totals, and ``n_iter_`` their number.

    References
    ----------
    Yang, Wang, Li, Zhang and Li, CIKM 2017, doi:10.1145/3132847.3132975.

    Examples
    --------
    >>> from skembed import MVCDNE
    >>> from skembed.datasets import make_graph
    >>> graph, y = make_graph(200)
    >>> MVCDNE(n_components=16).fit_transform(graph).shape
    (200, 16)
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        **TwoViewEmbedding._rules,
        "variant": one_of("decoder", "encoder"),
        "cross_view_weight": real(0, 1),
        "dropout": real(0, 0.99),
        "structure_nonzero_weight": POSITIVE,
        "attribute_nonzero_weight": POSITIVE,
    }

    def __init__(
        self,
        *,
        n_components: int = 256,
        variant: str = "decoder",
        structure_hidden_layers: Sequence[int] = (),
        attribute_hidden_layers: Sequence[int] = (),
        activation: str = "sigmoid",
        order: int = 1,
        cross_view_weight: float = 0.75,
        dropout: float = 0.5,
        structure_nonzero_weight: float = 3.0,
        attribute_nonzero_weight: float = 5.0,
        structure_weight: float = 0.3,
        rank: int = 256,
        column_focus: float = 0.25,
        edge_focus: float = 0.1,
        smoothing: int = 16,
        sharpening: float = 0.0,
        denoising: float = 0.4,
        max_epochs: int = 6,
        batch_size: int = 256,
        learning_rate: float = 0.06,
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
        self.variant = variant
        self.structure_hidden_layers = structure_hidden_layers
        self.attribute_hidden_layers = attribute_hidden_layers
        self.activation = activation
        self.order = order
        self.cross_view_weight = cross_view_weight
        self.dropout = dropout
        self.structure_nonzero_weight = structure_nonzero_weight
        self.attribute_nonzero_weight = attribute_nonzero_weight
        self.structure_weight = structure_weight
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

    def _embed(self, run: Run) -> Tensor:
        return self._polish(run, self._smooth(run, self._codes(run)))

    def _codes(self, run: Run) -> Tensor:
        views = self._views(run)
        widths = self._widths(views[0].rows, views[1].rows)
        if self.variant == "decoder":
            encoders = Encoders(widths, self.activation, run.state)
        else:
            encoders = GatedEncoders(widths, self.activation, self.dropout, run.state)
        self._train(run, encoders, lambda: self._model(run, encoders, views))
        return self._join(run, lambda rows: encoders([view.rows[rows] for view in views]))

    def _model(self, run: Run, encoders: Encoders, views: Sequence[Sketch]) -> MVCDNEModel:
        inputs = [view.rows for view in views]
        stresses = self.structure_nonzero_weight, self.attribute_nonzero_weight
        shares = {"self": 1.0}
        if self.variant == "decoder":
            shares = {"self": 1 - self.cross_view_weight, "cross": self.cross_view_weight}
        weights, decoders = {}, {}
        for name, widths, stress in zip(VIEWS, self._widths(*inputs), stresses, strict=True):
            for source, share in shares.items():
                weights[f"{name}_{source}"] = share / stress**2  # puts both views on one scale
                *hidden, last = mirrored_weights(widths, run.state)[1]
                decoders[f"{name}_{source}"] = Perceptron([*hidden, last * 0], self.activation)
        targets = [
            SparseTarget(rows, view.basis, stress, run.state)
            for rows, view, stress in zip(self._target_rows(run), views, stresses, strict=True)
        ]
        return MVCDNEModel(encoders, decoders, inputs, targets, weights)

    def _target_rows(self, run: Run) -> list[Callable[[np.ndarray], sp.csr_array]]:
        """Return, for each view, a function from nodes to the rows that must be rebuilt."""
        scaler, attributes = self._scaler(run), run.context.attributes

        def link_rows(nodes: np.ndarray) -> sp.csr_array:
            return normalize(run.links[nodes])

        def attribute_rows(nodes: np.ndarray) -> sp.csr_array:
            return scaler(attributes[nodes], keep_missing=True)

        return [link_rows, attribute_rows if len(scaler.columns) else link_rows]
