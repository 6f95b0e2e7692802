"""SANRL: an autoencoder of aggregated attributes, trained jointly with skip-gram."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import softplus

from skembed._engine import steps
from skembed._engine.parameters import parameter, with_parameters
from skembed._engine.recipe import Output, Recipe
from skembed._engine.step import Fitting, Step, fitted
from skembed._numeric.dense import Sampler
from skembed._numeric.layers import Autoencoder, NodeTable, Perceptron, require_depth, squared_error
from skembed._numeric.propagation import row_normalised, with_self_loops
from skembed._numeric.tables import map_rows
from skembed._numeric.trainer import Model
from skembed._numeric.walks import PADDING, make_noise, make_walker, noise_nodes, random_walks
from skembed._numeric.wide import Rows
from skembed._utils.rules import AUTO, BOOLEAN, COUNT, NONE, WEIGHT, WIDTH
from skembed.graph import Context
from skembed.methods._base import PLAIN_NETWORK, SkipGramSettings
from skembed.methods._finishing import finish
from skembed.methods._inputs import Inputs, read_inputs
from skembed.methods._layout import plan_layout
from skembed.methods._networks import (
    HIDDEN_LAYERS,
    ActivationSettings,
    NetworkMethod,
    PenaltySettings,
    Perceptrons,
    descend,
)
from skembed.methods._side_features import join, side_features

_CONTEXT_RATE = 0.1


class SANRLModel(Model):
    """The three losses. A node's contexts are the next steps of fresh walks from it."""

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
        walks = random_walks(self.walker, np.repeat(nodes, step.n_walks), step.window + 1, rng)
        contexts = walks[:, 1:].reshape(len(nodes), -1)
        types = np.zeros(step.shared_negatives or (*contexts.shape, step.n_negatives))
        return contexts, noise_nodes(self.noise, types.ravel(), rng).reshape(types.shape)

    def skip_gram(self, codes: Tensor, contexts: np.ndarray, negatives: np.ndarray) -> Tensor:
        """Return the mean loss of a (node, context) pair."""
        # The rate undoes the mean and the term's weight, leaving plain SGD on each node's loss.
        rate = _CONTEXT_RATE * len(codes) / (self.weights["skip_gram"] or 1)
        # One product with the distinct nodes is many times faster than a row for each pair.
        places, distinct = pd.factorize(np.append(contexts.clip(0), negatives))
        scores = codes @ self.contexts.rows(self.sampler.on_device(distinct).long(), rate).T
        near, far = self.sampler.on_device(places).split([contexts.size, negatives.size])
        is_pair = self.sampler.on_device(contexts != PADDING)
        attraction = softplus(-scores.gather(1, near.view(contexts.shape)))
        if negatives.ndim == 1:
            noise_scores = scores[:, None, far]
        else:
            noise_scores = scores.gather(1, far.view(len(codes), -1)).view(negatives.shape)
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
    n_walks: int
    n_negatives: int
    shared_negatives: int | None
    alternate: bool
    reconstruction_weight: float
    skip_gram_weight: float
    weight_decay: float

    encoder_: list[np.ndarray] = fitted()
    decoder_: list[np.ndarray] = fitted()

    def start(self, fitting: Fitting, rows: Rows, links: sp.csr_array) -> None:
        widths = [*self.hidden_layers, self.n_components]
        self.encoder_, self.decoder_ = self.first_layers(rows, widths, fitting)

    def train(self, fitting: Fitting, rows: Rows, links: sp.csr_array) -> None:
        coder = Autoencoder([self.encoder_, self.decoder_], self.activation_function, rows.device)

        def keep() -> None:
            self.encoder_, self.decoder_ = coder.arrays()

        descend(self, fitting, partial(SANRLModel, coder, rows, links, self, fitting), keep)

    def apply(self, rows: Rows) -> Tensor:
        return Perceptron(self.encoder_, self.activation_function, rows.device)(rows)

    def check(self) -> None:
        require_depth(len(self.hidden_layers) + 1, self.encoder_, self.decoder_)


_PUBLISHED: dict[str, Any] = PLAIN_NETWORK | {
    "n_components": 128,
    "hidden_layers": (1000, 500),
    "activation": "tanh",
    "final_activation": True,
    "self_weight": 1.0,
    "window": 10,
    "n_walks": 25,  # in all epochs, as many pairs as in ten walks of 80 from every node
    "shared_negatives": None,
    "alternate": True,
    "weight_decay": 10 / 512,  # against a sum over the batch, it is 10
    "structure_weight": 0.0,
    "max_epochs": 60,
    "batch_size": 512,
    "learning_rate": 1e-4,
}


@with_parameters
class SANRL(SkipGramSettings, ActivationSettings, PenaltySettings, NetworkMethod):
    """An autoencoder of neighbourhood-averaged attributes, trained jointly with skip-gram.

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

    hidden_layers: Sequence[int] = parameter(
        (128,), HIDDEN_LAYERS, "Widths of the encoder's hidden layers. The decoder mirrors them."
    )
    aggregate: bool = parameter(
        True, BOOLEAN, "Average each node's attributes with its neighbours' before encoding."
    )
    self_weight: float | str = parameter(
        "auto",
        WEIGHT | AUTO,
        'How many neighbours a node counts for in that average. The paper has 1; "auto" is one '
        "more than twice its degree, and grows where edges are unrelated to attributes.",
    )
    n_walks: int = parameter(
        1, COUNT, "Walks from each node of a batch, each of which gives ``window`` contexts."
    )
    shared_negatives: int | None = parameter(
        64,
        WIDTH | NONE,
        "A batch estimates its noise terms from this many nodes. With None, each pair draws its "
        "own.",
    )
    reconstruction_weight: float = parameter(
        1.0, WEIGHT, "Weight of the autoencoder's loss (alpha)."
    )
    skip_gram_weight: float = parameter(1.0, WEIGHT, "Weight of the skip-gram loss.")
    alternate: bool = parameter(
        False,
        BOOLEAN,
        "Update twice for each batch: on the autoencoder's loss and the penalty, then on "
        "skip-gram.",
    )
    # Other defaults for shared parameters:
    window: int = 2

    _published = _PUBLISHED

    def _recipe(self, recipe: Recipe) -> Output:
        inputs = read_inputs(recipe, self, needs_sketch=self.profile_weight > 0)
        layout = plan_layout(recipe, inputs, self, self.n_components, most_codes=inputs.width)
        rows = self._aggregated(recipe, inputs) if self.aggregate else inputs.rows
        encode = SANRLCodes.of(self, n_components=layout.code_width)
        codes: Output = recipe.add("codes", encode, rows, using=[recipe.links], consume=True)
        codes = finish(recipe, codes, self, layout, inputs.relevance, standardize=self.standardize)
        return join(
            recipe, codes, side_features(recipe, layout, random_layer=True), self._code_name
        )

    def _aggregated(self, recipe: Recipe, inputs: Inputs) -> Output:
        """Return the paper's M: each node's attributes, averaged with its neighbours'."""
        mean = recipe.add("mean", MeanMatrix.of(self, relevance=inputs.relevance), recipe.links)
        if inputs.are_whole:
            return recipe.add("aggregate", steps.WholeMean(), inputs.rows, mean)
        rows = recipe.add("aggregate", steps.HopMean(n_hops=1), inputs.rows, mean, consume=True)
        return recipe.add("aggregated", steps.Standardise(), rows, consume=True)

    def _sizes(self, context: Context) -> dict[str, float]:
        n_pairs = (
            self.window * self.n_walks * (1 if self.shared_negatives else 1 + self.n_negatives)
        )
        n_distinct = min(n_pairs * self._batch_size(context), context.n_nodes)
        per_node = 10.0 * n_pairs + 3.0 * n_distinct
        return self._network_sizes(context, {"hidden_layers": self.hidden_layers}, per_node)
