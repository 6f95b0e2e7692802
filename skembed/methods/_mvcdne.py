"""MVC-DNE: multi-view correlation learning for deep network embedding."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.preprocessing import normalize
from torch import Tensor, nn

from skembed._engine.parameters import parameter, with_parameters
from skembed._engine.recipe import Output, Recipe
from skembed._engine.step import Fitting, fitted
from skembed._engine.steps.scale import ScaledRows
from skembed._numeric.autoencoders import Pretraining, SparseTarget, WholeTarget, stressed_error
from skembed._numeric.dense import Sampler, as_array
from skembed._numeric.layers import Activation, Dense, Perceptron, dropout, require_depth
from skembed._numeric.tables import table_on_device
from skembed._numeric.trainer import Model
from skembed._numeric.wide import Rows, SparseRows, WideRows
from skembed._utils.rules import BOOLEAN, POSITIVE, one_of, real
from skembed.graph import Context
from skembed.methods._base import PLAIN_NETWORK
from skembed.methods._finishing import finish
from skembed.methods._inputs import Inputs, InputSettings, read_inputs, whole_links
from skembed.methods._layout import plan_layout
from skembed.methods._networks import descend
from skembed.methods._side_features import join, side_features
from skembed.methods._two_views import VIEWS, TwoViewCodes, TwoViewMethod, Views

# EB starts with the other view as a hint, which its gates can then turn up.
_CROSS_START = 0.3
_PLAIN_SIGMOID = Activation("sigmoid", is_centred=False, is_final=True)


class Encoders(nn.Module):
    """Each view's own encoder. In EB, a gate lets the other view make up for what dropout took."""

    def __init__(self, step: "MVCDNECodes", device: torch.device) -> None:
        super().__init__()
        own = step.structure_encoder_, step.attribute_encoder_
        cross = (step.structure_cross_, step.attribute_cross_) if step.gates_ else ()
        self.own: Any = nn.ModuleList(Perceptron(p, step.activation_function, device) for p in own)
        self.cross: Any = nn.ModuleList(
            Perceptron(p, step.activation_function, device) for p in cross
        )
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
    balance_views: bool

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
                if self.activation_function == _PLAIN_SIGMOID and isinstance(rows, WideRows):
                    layers[-1][-1] = _log_odds(rows)
                decoders[f"{name}_{source}"] = Perceptron(
                    layers, self.activation_function, fitting.device
                )
        targets: list[SparseTarget] | list[WholeTarget]
        if isinstance(inputs[0], WideRows):
            tables = zip(wide, stresses, strict=True)
            targets = [WholeTarget(partial(_wide_rows, t), stress) for t, stress in tables]
        else:
            targets = [
                SparseTarget(
                    partial(_wide_rows, table),
                    table_on_device(basis, fitting.device),
                    stress,
                    fitting,
                )
                for table, basis, stress in zip(wide[0::2], wide[1::2], stresses, strict=True)
            ]
        return MVCDNEModel(encoders, decoders, inputs, targets, weights, fitting)


def _log_odds(rows: WideRows) -> np.ndarray:
    """Return the biases at which a sigmoid gives each column's mean.

    From zero, the codes would have to supply them, and would all share one large offset.
    """
    sums = rows.transposed_times(torch.ones(len(rows), 1, dtype=torch.float32, device=rows.device))
    return as_array(((sums[:, 0] + 1) / (len(rows) + 2)).logit(eps=1e-6))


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


_PUBLISHED: dict[str, Any] = PLAIN_NETWORK | {
    "n_components": 200,
    "scaling": "unit",
    "structure_hidden_layers": (),
    "attribute_hidden_layers": (),
    "activation": "sigmoid",
    "final_activation": True,
    "pretrain_epochs": 1,
    "cross_view_weight": 0.5,
    "structure_nonzero_weight": 7.0,
    "balance_views": False,
    "structure_weight": 1.0,
    "max_epochs": 15,
    "batch_size": 32,
    "learning_rate": 1e-3,
}


@with_parameters
class MVCDNE(TwoViewMethod):
    """Multi-view deep network embedding, for graphs with missing links and attributes.

    A node's links and its attributes are two views, and each helps to rebuild the other.
    Missing (NaN) attributes are left out of the loss.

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

    variant: str = parameter(
        "decoder",
        one_of("decoder", "encoder"),
        "Where the views meet: each code rebuilds both (DB), or gates mix the codes (EB).",
        main=True,
    )
    cross_view_weight: float = parameter(
        0.75,
        real(0, 1),
        'For "decoder": the share of the loss that rebuilds a view from the other (alpha).',
    )
    dropout: float = parameter(
        0.5, real(0, 0.99), 'For "encoder": the share of a view\'s own code that training drops.'
    )
    structure_nonzero_weight: float = parameter(
        3.0, POSITIVE, "Factor on the error at a link (beta_T)."
    )
    attribute_nonzero_weight: float = parameter(
        5.0, POSITIVE, "Factor on the error at a non-zero attribute (beta_P)."
    )
    balance_views: bool = parameter(
        True,
        BOOLEAN,
        "Divide each view's loss by the square of its factor, so that the views count equally.",
    )
    # Other defaults for shared parameters:
    structure_weight: float = 0.3
    order: int = 1
    pretrain_rate: float = 0.1
    max_epochs: int = 3
    learning_rate: float = 0.06

    _published = _PUBLISHED

    def _recipe(self, recipe: Recipe) -> Output:
        inputs = read_inputs(recipe, self, needs_sketch=self.profile_weight > 0)
        layout = plan_layout(recipe, inputs, self, self.n_components, codes_hold_structure=True)
        views = self._views(recipe, inputs)
        encode = MVCDNECodes.of(self, n_components=layout.code_width)
        targets = _targets(recipe, self, inputs, views)
        codes: Output = recipe.add(
            "codes", encode, views.structure, views.attributes, using=targets, consume=True
        )
        codes = finish(recipe, codes, self, layout, inputs.relevance, standardize=self.standardize)
        return join(
            recipe, codes, side_features(recipe, layout, random_layer=True), self._code_name
        )

    def _whole_structure(self, recipe: Recipe) -> Output:
        return whole_links(recipe, "structure", self, self.order, as_adjacency=True)

    def _sizes(self, context: Context) -> dict[str, float]:
        return self._network_sizes(context, self._hidden_layers)


def _targets(recipe: Recipe, settings: InputSettings, inputs: Inputs, views: Views) -> list[Output]:
    """Return the wide rows that each decoder rebuilds, each followed by any sketch's basis."""
    if views.structural_basis is None or inputs.basis is None:
        links = [whole_links(recipe, "adjacency", settings, 1, as_adjacency=True)]
        attributes: list[Output] = [inputs.scaled]
    else:
        links = [recipe.links, views.structural_basis.array("basis_")]
        attributes = [inputs.scaled, inputs.basis.array("basis_")]
    return links + (attributes if inputs.has_attributes else links)
