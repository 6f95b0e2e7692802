"""The DMGI estimator."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skembed._engine import steps
from skembed._engine.devices import torch_scope
from skembed._engine.parameters import parameter, with_parameters
from skembed._engine.recipe import Output, Recipe
from skembed._engine.runner import run_steps
from skembed._utils.rules import AUTO, BOOLEAN, WEIGHT, integer, one_of, real
from skembed.graph import Context, as_graph, context_of
from skembed.methods._base import PLAIN_NETWORK
from skembed.methods._dmgi._codes import DMGICodes
from skembed.methods._dmgi._model import PROBE_WIDTH
from skembed.methods._dmgi._table import DMGITable
from skembed.methods._finishing import finish
from skembed.methods._inputs import (
    Inputs,
    read_inputs,
    structural_basis,
    structural_embedding,
)
from skembed.methods._layout import plan_layout
from skembed.methods._networks import NetworkMethod, PenaltySettings
from skembed.methods._side_features import join, side_features

_PUBLISHED: dict[str, Any] = PLAIN_NETWORK | {
    "n_components": 64,
    "self_weight": 3.0,
    "order": 1,
    "consensus": "table",
    "consensus_weight": 0.001,
    "corruption_weight": 0.001,
    "agreement_weight": 0.0,
    "weight_decay": 1e-4,
    "supervised_weight": 0.1,
    "confidence_weight": 0.0,
    "encoder_bias": False,
    "discriminator_bias": "learned",
    "rescale": False,
    "reshuffle": True,
    "dropout": 0.5,
    "structure_weight": 0.0,
    "scaling": "sum",
    "max_epochs": 10_000,
    "batch_size": None,
    "learning_rate": 5e-4,
    "tol": 0.0,
    "n_iter_no_change": 20,
}


@with_parameters
class DMGI(PenaltySettings, NetworkMethod):
    """Deep Multiplex Graph Infomax.

    Each layer has a graph convolution that learns to tell true attributes from shuffled
    ones. The embedding is the consensus of the layers.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, n_components)
        A row for each node of the fitted graph, in the order of ``node_ids_``.
    steps_ : dict
        The fitted steps by name, each with its ``settings`` and ``arrays``.
    attention_ : DataFrame of shape (n_nodes, n_layers)
        By node id and layer name. It is uniform unless ``aggregation="attention"``.
    layer_weights_ : Series
        The mean attention of each layer.
    history_ : list of dict
        Each epoch's loss terms. ``loss_curve_`` has the totals, and ``n_iter_`` their number.

    References
    ----------
    Park, Kim, Han and Yu, "Unsupervised Attributed Multiplex Network Embedding", AAAI 2020.

    Examples
    --------
    >>> from skembed import DMGI
    >>> from skembed.datasets import make_graph
    >>> graph, y = make_graph(200)
    >>> DMGI(n_components=16).fit_transform(graph).shape
    (200, 16)
    """

    aggregation: str = parameter(
        "mean", one_of("mean", "attention"), "How the layers' codes are pooled.", main=True
    )
    semi_supervised: bool = parameter(
        False,
        BOOLEAN,
        "Also learn from ``y``, the labels of the selected nodes. This bypasses the cache. With "
        'few labels, fit on ``graph[labelled]``: -1 for "unlabelled" is refused.',
        main=True,
    )
    readout: str = parameter(
        "mean", one_of("mean", "max"), "How a layer's codes are summarised for the discriminator."
    )
    self_weight: float | str = parameter(
        "auto",
        WEIGHT | AUTO,
        'Weight of a node\'s self-loop (w; the paper has 3). "auto" grows with its degree.',
    )
    order: int = parameter(2, integer(1, 100), "Hops of each convolution.")
    consensus: str = parameter(
        "optimal",
        one_of("optimal", "table"),
        'Z is held at its optimum, or is the paper\'s free table. With "table" the two consensus '
        "losses are sums, not means, and ``batches_per_epoch`` must be None.",
    )
    consensus_weight: float = parameter(
        0.2, WEIGHT, "Weight of pulling the consensus toward the true codes (alpha)."
    )
    corruption_weight: float = parameter(
        0.04, WEIGHT, "Weight of pushing it from the codes of shuffled attributes (alpha too)."
    )
    agreement_weight: float = parameter(
        1.0,
        WEIGHT,
        "Weight of teaching attention which layer's neighbours resemble a node. With 0 it "
        'learns from the consensus, as in the paper. No effect with ``aggregation="mean"``.',
    )
    supervised_weight: float = parameter(0.15, WEIGHT, "Weight of the labels' loss (gamma).")
    confidence_weight: float = parameter(
        0.5, WEIGHT, "With labels: weight of making sure predictions on unlabelled nodes too."
    )
    encoder_bias: bool = parameter(True, BOOLEAN, "Give the convolutions a bias.")
    discriminator_bias: str = parameter(
        "batch",
        one_of("batch", "learned"),
        "The discriminator's threshold is each batch's mean score, or a learned number.",
    )
    rescale: bool = parameter(
        True,
        BOOLEAN,
        "Bring each layer's propagated rows to a size that suits a short run at a high rate.",
    )
    reshuffle: bool = parameter(
        False,
        BOOLEAN,
        "Shuffle the attributes anew for each batch. Then every step reads all edges.",
    )
    dropout: float = parameter(
        0.0,
        real(0, 0.99),
        "Share of the inputs that each layer loses in each batch. Then every step reads all edges.",
    )
    # Other defaults for shared parameters:
    edge_focus: float = 0.35
    denoising: float = 0.0
    batch_size: int | None = 512
    learning_rate: float = 0.04

    _published = _PUBLISHED

    @property
    def attention_(self) -> pd.DataFrame:
        """Each node's share of attention for each layer."""
        shares = self.steps_["codes"].arrays["attention_"]
        return pd.DataFrame(shares, self.node_ids_, self.schema_.layer_index, copy=True)

    @property
    def layer_weights_(self) -> pd.Series:
        """Each layer's mean attention."""
        return self.attention_.mean().rename("weight")

    def transform_layers(self, X: Any) -> dict[Hashable, np.ndarray]:
        """Return each layer's own codes (the paper's H_r) for the selected nodes, by name."""
        check_is_fitted(self)
        graph = as_graph(X)
        with torch_scope():
            fitted, source = self._steps_on(context_of(graph))
            step: Any = fitted["codes"]
            codes = step.layer_codes(graph.indices, *run_steps(fitted, source, step.inputs))
        pairs = zip(self.schema_.layer_names, codes, strict=True)
        return {name: rows.numpy(force=True) for name, rows in pairs}

    def _uses_labels(self) -> bool:
        return bool(self.semi_supervised)

    def _recipe(self, recipe: Recipe) -> Output:
        inputs = read_inputs(recipe, self, needs_sketch=self.profile_weight > 0)
        layout = plan_layout(recipe, inputs, self, self.n_components)
        # The best Z is the pooled code less a constant, so centring the codes yields it.
        codes, along = self._encode(recipe, inputs)
        codes = finish(
            recipe, codes, self, layout, inputs.relevance, standardize=self.standardize, along=along
        )
        return join(
            recipe, codes, side_features(recipe, layout, random_layer=True), self._code_name
        )

    def _encode(self, recipe: Recipe, inputs: Inputs) -> tuple[Output, Output | None]:
        """Return the pooled codes and, with several layers, the matrix to smooth them along."""
        layers = recipe.add("layers", steps.Layers(), recipe.graph, recipe.links)
        encode = self._codes(inputs, n_layers=len(layers.value))
        reads_sketch = inputs.are_whole and (self.self_weight == "auto" or encode.agreement_weight)
        weighs_layers = self.smoothing and len(layers.value) > 1
        measures_layers = weighs_layers and self.aggregation == "mean"
        sketch = (
            [inputs.sketch or _probe(recipe, inputs)] if reads_sketch or measures_layers else []
        )
        if measures_layers:
            shares = recipe.measure("layer_weights", steps.LayerWeights(), *sketch, layers).weights_
        codes = recipe.add(
            "codes", encode, inputs.rows, layers, *sketch * bool(reads_sketch), consume=True
        )
        if not weighs_layers:
            return codes, None
        if not measures_layers:
            shares = codes.step.attention_.mean(axis=0)
        # Squared, so that a layer of random edges hardly counts in the smoothing.
        links = recipe.add(
            "weighted", steps.Links(totals=tuple((shares**2).tolist())), recipe.graph
        )
        return codes, recipe.add("diffusion", steps.DiffusionMatrix(), links)

    def _codes(self, inputs: Inputs, n_layers: int) -> DMGICodes:
        attends = self.aggregation == "attention"
        agreement_weight = self.agreement_weight if attends else 0.0
        build = partial(DMGITable.of, optional=True) if self.consensus == "table" else DMGICodes.of
        return build(
            self,
            prior=(1.0,) * n_layers,
            relevance=inputs.relevance,
            # A sketch of the structure holds nothing that a detector could part from noise.
            selectivity=inputs.relevance if inputs.has_attributes else 0.0,
            agreement_weight=agreement_weight,
            n_cues=attends + bool(agreement_weight),
        )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.consensus == "table" and (self.batches_per_epoch or not self.consensus_weight):
            raise ValueError(
                'With consensus="table" a node learns its row only from the consensus loss, in '
                "batches that hold it. Set batches_per_epoch=None and a positive consensus_weight."
            )

    def _sizes(self, context: Context) -> dict[str, float]:
        sizes, n_layers = self._network_sizes(context, {}), len(context.schema.layer_index)
        if not self.sketch:  # every step holds all nodes' codes, and Adam four copies of W
            n_columns = context.schema.n_columns or context.n_nodes
            per_column = n_layers * (8.0 * context.n_nodes + 4.0 * n_columns)
            sizes["n_components"] += per_column * self.n_components
        elif self.batches_per_epoch is None:
            sizes["rank"] *= 1 + n_layers
        if self.consensus == "table":
            sizes["n_components"] += 5.0 * context.n_nodes * self.n_components
        return sizes


def _probe(recipe: Recipe, inputs: Inputs) -> Output:
    """Return a narrow sketch of whole rows, to measure the layers by."""
    if not inputs.has_attributes:
        basis = structural_basis(recipe, "probe", PROBE_WIDTH)
        return structural_embedding(recipe, "probe", basis)
    rows = recipe.add(
        "probe_sketch", steps.Sketch(rank=PROBE_WIDTH), inputs.scaled, using=[recipe.links]
    )
    return recipe.add("probe", steps.Standardise(), rows)
