"""MVC-DNE: multi-view correlation learning for deep network embedding."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.preprocessing import normalize
from torch import Tensor, nn

from skembed._parameters import BOOLEAN, POSITIVE, WEIGHT, Rule, one_of, real
from skembed.base import LINKS, Recipe
from skembed.graph import Context
from skembed.linalg import Rows, Sampler, SparseRows, WideRows, lent
from skembed.methods._finishing import finish
from skembed.methods._inputs import attributes, two_views, whole_links
from skembed.methods._layout import lay_out
from skembed.methods._networks import descend
from skembed.methods._published import PLAIN, PublishedMethod
from skembed.methods._sizes import network_sizes
from skembed.methods._two_views import VIEWS, TwoViewCodes, attribute_half, structure_half
from skembed.nn import (
    Dense,
    Model,
    Perceptron,
    Pretraining,
    SparseTarget,
    WholeTarget,
    dropout,
    require_depth,
    stressed_error,
)
from skembed.steps import Fitting, ScaledRows, added, fitted

# EB starts with the other view as a hint, which its gates can then turn up.
_CROSS_START = 0.3


class Encoders(nn.Module):
    """Each view's own encoder. In EB, a gate lets the other view make up for what dropout took."""

    def __init__(self, step: "MVCDNECodes", device: torch.device) -> None:
        super().__init__()
        own = step.structure_encoder_, step.attribute_encoder_
        cross = (step.structure_cross_, step.attribute_cross_) if step.gates_ else ()
        self.own: Any = nn.ModuleList(Perceptron(p, step.bend, device) for p in own)
        self.cross: Any = nn.ModuleList(Perceptron(p, step.bend, device) for p in cross)
        self.gates: Any = nn.ModuleList(Dense(gate, device) for gate in step.gates_)
        self.rate = step.dropout

    def forward(self, views: Sequence[Rows], sampler: Sampler | None = None) -> list[Tensor]:
        """Return each view's code. Dropout acts only with a ``sampler``."""
        codes = [encode(rows) for encode, rows in zip(self.own, views, strict=True)]
        for view, gate in enumerate(self.gates):
            own = dropout(codes[view], self.rate, sampler) if sampler else codes[view]
            cross = self.cross[view](views[1 - view])
            codes[view] = own + gate(torch.hstack([cross, own])).sigmoid() * cross
        return codes


class MVCDNEModel(Model):
    """Each view is rebuilt from its own code and, if ``weights`` has the term, from the other's."""

    def __init__(
        self,
        encoders: Encoders,
        decoders: dict[str, Perceptron],
        inputs: Sequence[Rows],
        targets: Sequence[SparseTarget | WholeTarget],
        weights: dict[str, float],
        sampler: Sampler,
    ) -> None:
        super().__init__()
        self.encoders, self.decoders = encoders, nn.ModuleDict(decoders)
        self.inputs, self.targets, self.weights = inputs, targets, weights
        self.n_nodes, self.sampler = len(inputs[0]), sampler

    def forward(self, nodes: np.ndarray) -> dict[str, Tensor]:
        sampler = self.sampler if self.training else None
        codes = self.encoders([rows[nodes] for rows in self.inputs], sampler)
        terms: dict[str, Tensor] = {}
        for view, name in enumerate(VIEWS):
            sources = {f"{name}_self": codes[view], f"{name}_cross": codes[1 - view]}
            rebuilt = {
                t: self.decoders[t](code) for t, code in sources.items() if t in self.weights
            }
            coordinates = torch.stack(list(rebuilt.values()), dim=1)
            terms |= dict(zip(rebuilt, self.targets[view].errors(nodes, coordinates), strict=True))
        return terms


class MVCDNECodes(TwoViewCodes):
    """MVC-DNE's encoders. Training also reads each view's wide rows, and any sketch's basis."""

    variant: str
    cross_view_weight: float
    dropout: float
    structure_nonzero_weight: float
    attribute_nonzero_weight: float
    balance_views: bool = added(True)

    structure_encoder_: list[np.ndarray] = fitted()
    attribute_encoder_: list[np.ndarray] = fitted()
    # These three are empty in DB.
    structure_cross_: list[np.ndarray] = fitted()
    attribute_cross_: list[np.ndarray] = fitted()
    gates_: list[np.ndarray] = fitted()

    def start(self, fitting: Fitting, structure: Rows, attributes: Rows, *wide: Any) -> None:
        views = list(zip((structure, attributes), self.widths, strict=True))
        own = [self.first_layers(*view, fitting)[0] for view in views]
        self.structure_encoder_, self.attribute_encoder_ = own
        self.structure_cross_, self.attribute_cross_, self.gates_ = [], [], []
        if self.variant == "encoder":
            cross = [self.first_layers(*view, fitting)[0] for view in reversed(views)]
            for layers in cross:
                layers[-1] *= _CROSS_START
            self.structure_cross_, self.attribute_cross_ = cross
            width = self.widths[0][-1]
            self.gates_ = [np.zeros((2 * width + 1, width), np.float32) for _ in VIEWS]

    def train(self, fitting: Fitting, structure: Rows, attributes: Rows, *wide: Any) -> None:
        encoders = Encoders(self, fitting.device)
        model = self._model(fitting, encoders, [structure, attributes], wide)
        for view, (name, rows) in enumerate(zip(VIEWS, model.inputs, strict=True)):
            stress = model.targets[view].nonzero_weight if isinstance(rows, WideRows) else 1
            way = Pretraining(torch.optim.SGD, error=partial(_pretraining_error, stress))
            decoder: Any = model.decoders[f"{name}_self"]
            way.run(encoders.own[view], decoder, rows, fitting, fitting.schedule)
        descend(self, fitting, lambda: model, partial(self._keep, encoders))

    def apply(self, structure: Rows, attributes: Rows) -> Tensor:
        return self.join(*Encoders(self, structure.device)([structure, attributes]))

    def check(self) -> None:
        is_gated = self.variant == "encoder"
        depths = len(self.structure_hidden_layers) + 1, len(self.attribute_hidden_layers) + 1
        require_depth(depths[0], self.structure_encoder_)
        require_depth(depths[1], self.attribute_encoder_)
        require_depth(depths[1] * is_gated, self.structure_cross_)
        require_depth(depths[0] * is_gated, self.attribute_cross_)
        require_depth(2 * is_gated, self.gates_)

    def _keep(self, encoders: Encoders) -> None:
        self.structure_encoder_, self.attribute_encoder_ = (p.arrays() for p in encoders.own)
        if self.gates_:
            self.structure_cross_, self.attribute_cross_ = (p.arrays() for p in encoders.cross)
            self.gates_ = [gate.array() for gate in encoders.gates]

    def _model(
        self, fitting: Fitting, encoders: Encoders, inputs: list[Rows], wide: Sequence[Any]
    ) -> MVCDNEModel:
        stresses = self.structure_nonzero_weight, self.attribute_nonzero_weight
        shares = {"self": 1.0}
        if self.variant == "decoder":
            shares = {"self": 1 - self.cross_view_weight, "cross": self.cross_view_weight}
        weights, decoders = {}, {}
        for name, rows, widths, stress in zip(VIEWS, inputs, self.widths, stresses, strict=True):
            for source, share in shares.items():
                weights[f"{name}_{source}"] = share / stress**2 if self.balance_views else share
                layers = self.first_layers(rows, widths, fitting)[1]
                layers[-1] *= self.init == "random"  # a linear start would mirror the wrong code
                decoders[f"{name}_{source}"] = Perceptron(layers, self.bend, fitting.device)
        targets: list[SparseTarget] | list[WholeTarget]
        if isinstance(inputs[0], WideRows):
            tables = zip(wide, stresses, strict=True)
            targets = [WholeTarget(partial(_wide_rows, t), stress) for t, stress in tables]
        else:
            targets = [
                SparseTarget(
                    partial(_wide_rows, table), lent(basis, fitting.device), stress, fitting
                )
                for table, basis, stress in zip(wide[0::2], wide[1::2], stresses, strict=True)
            ]
        return MVCDNEModel(encoders, decoders, inputs, targets, weights, fitting)


def _pretraining_error(stress: float, rebuilt: Tensor, target: Tensor) -> Tensor:
    """Plain SGD, unlike Adam, would take steps that grow with the stress."""
    return stressed_error(rebuilt, target, stress) / stress**2


def _wide_rows(table: ScaledRows | SparseRows | sp.csr_array, nodes: np.ndarray) -> sp.csr_array:
    """Return the rows to rebuild: scaled attributes, or links, whole or at unit length."""
    if isinstance(table, ScaledRows):
        return table[nodes].matrix(keep_missing=True)
    if isinstance(table, SparseRows):
        return table[nodes].factors[0]
    return normalize(table[nodes])


_PUBLISHED: dict[str, Any] = PLAIN | {
    "n_components": 200,
    "structure_hidden_layers": (),
    "attribute_hidden_layers": (),
    "activation": "sigmoid",
    "final_activation": True,
    "pretrain_epochs": 5,
    "cross_view_weight": 0.5,
    "structure_nonzero_weight": 7.0,
    "balance_views": False,
    "structure_weight": 1.0,
    "max_epochs": 20,
    "batch_size": 32,
    "learning_rate": 1e-3,
}


class MVCDNE(PublishedMethod):
    """Multi-view deep network embedding, for graphs with missing links and attributes.

    A node's links and its attributes are two views, and each helps to rebuild the other.
    Missing (NaN) attributes are left out of the loss.

    Parameters
    ----------
    n_components : int, default=256
        Width of the output.
    variant : {"decoder", "encoder"}, default="decoder"
        Where the views meet: each code rebuilds both (DB), or gates mix the codes (EB).
    structure_hidden_layers : tuple of int, default=(128,)
        Widths of the structure encoder's hidden layers. Its decoder mirrors them.
    attribute_hidden_layers : tuple of int, default=(128,)
        The same for the attributes.
    activation : {"leaky_relu", "relu", "sigmoid", "tanh"}, default="sigmoid"
        Of the hidden layers, if there are any.
    final_activation : bool, default=False
        Also apply the activation to the codes and to the rebuilt rows.
    init : {"linear", "random"}, default="linear"
        Start as the best linear autoencoder, with activations shifted to pass through zero with
        slope one; or from random weights, with the plain activations.
    pretrain_epochs : int, default=0
        Epochs in which each layer and its mirror first train alone. 0 is off.
    pretrain_rate : float, default=0.1
        The rate of SGD in those epochs.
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
    balance_views : bool, default=True
        Divide each view's loss by the square of its factor, so that the views count equally.
    structure_weight : float, default=0.3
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
    smoothing : int, default=16
        Hops over which the vectors are smoothed. 0 is off.
    sharpening : float, default=0.0
        Damp directions whose variance is below this multiple of the mean. 0 is off.
    denoising : float, default=0.4
        How strongly to pull each vector toward groups of similar ones. 0 is off.
    standardize : bool, default=True
        Centre the codes, and bring them to one length.
    max_epochs : int, default=3
        0 skips training.
    batches_per_epoch : int or None, default=10
        Random batches in an epoch, whatever the size of the graph. None is a full pass.
    batch_size : int or None, default=256
        Nodes in a batch. None is all of them.
    learning_rate : float, default=0.06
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
    Yang, Wang, Li, Zhang and Li, CIKM 2017, doi:10.1145/3132847.3132975.

    Examples
    --------
    >>> from skembed import MVCDNE
    >>> from skembed.datasets import make_graph
    >>> graph, y = make_graph(200)
    >>> MVCDNE(n_components=16).fit_transform(graph).shape
    (200, 16)
    """

    _published = _PUBLISHED
    _rules: ClassVar[Mapping[str, Rule]] = {
        "structure_weight": WEIGHT,
        "variant": one_of("decoder", "encoder"),
        "cross_view_weight": real(0, 1),
        "dropout": real(0, 0.99),
        "structure_nonzero_weight": POSITIVE,
        "attribute_nonzero_weight": POSITIVE,
        "balance_views": BOOLEAN,
    }

    def __init__(
        self,
        *,
        n_components: int = 256,
        variant: str = "decoder",
        structure_hidden_layers: Sequence[int] = (128,),
        attribute_hidden_layers: Sequence[int] = (128,),
        activation: str = "sigmoid",
        final_activation: bool = False,
        init: str = "linear",
        pretrain_epochs: int = 0,
        pretrain_rate: float = 0.1,
        order: int = 1,
        cross_view_weight: float = 0.75,
        dropout: float = 0.5,
        structure_nonzero_weight: float = 3.0,
        attribute_nonzero_weight: float = 5.0,
        balance_views: bool = True,
        structure_weight: float = 0.3,
        profile_weight: float = 1.0,
        masking: float = 0.35,
        scaling: str = "auto",
        sketch: bool = True,
        rank: int = 256,
        column_focus: float = 0.25,
        edge_focus: float = 0.1,
        smoothing: int = 16,
        sharpening: float = 0.0,
        denoising: float = 0.4,
        standardize: bool = True,
        max_epochs: int = 3,
        batches_per_epoch: int | None = 10,
        batch_size: int | None = 256,
        learning_rate: float = 0.06,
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
        self.variant = variant
        self.structure_hidden_layers = structure_hidden_layers
        self.attribute_hidden_layers = attribute_hidden_layers
        self.activation = activation
        self.final_activation = final_activation
        self.init = init
        self.pretrain_epochs = pretrain_epochs
        self.pretrain_rate = pretrain_rate
        self.order = order
        self.cross_view_weight = cross_view_weight
        self.dropout = dropout
        self.structure_nonzero_weight = structure_nonzero_weight
        self.attribute_nonzero_weight = attribute_nonzero_weight
        self.balance_views = balance_views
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
        encode = MVCDNECodes.of(self, n_components=layout.code_width)
        views = two_views(recipe, self, inputs, as_adjacency=True)
        links: tuple[str, ...] = (LINKS, "structure_directions.basis_")
        values: tuple[str, ...] = ("scaled", "sketch.basis_")
        if inputs.whole:
            links, values = (whole_links(recipe, "adjacency", 1, as_adjacency=True),), ("scaled",)
        wide = links + (values if inputs.n_columns else links)
        codes = recipe.add("codes", encode, *views, using=wide)
        finish(recipe, self, codes, inputs, layout)

    def _sizes(self, context: Context) -> dict[str, float]:
        return network_sizes(self, context)
