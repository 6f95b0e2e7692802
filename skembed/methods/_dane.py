"""DANE: Deep Attributed Network Embedding."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from skembed._engine import steps
from skembed._engine.parameters import parameter, with_parameters
from skembed._engine.recipe import Output, Recipe
from skembed._engine.step import Fitting, fitted
from skembed._numeric.autoencoders import Pretraining
from skembed._numeric.dense import TINY, Sampler
from skembed._numeric.layers import Autoencoder, Perceptron, require_depth, squared_error
from skembed._numeric.trainer import Model
from skembed._numeric.wide import Rows
from skembed._utils.rules import BOOLEAN, NONE, POSITIVE, WEIGHT, one_of
from skembed.graph import Context
from skembed.methods._base import PLAIN_NETWORK
from skembed.methods._finishing import finish
from skembed.methods._inputs import read_inputs, whole_links
from skembed.methods._layout import plan_layout
from skembed.methods._networks import descend
from skembed.methods._side_features import join, side_features
from skembed.methods._two_views import TwoViewCodes, TwoViewMethod

# The authors' code pre-trains each layer as a denoising autoencoder.
_PRETRAINING = Pretraining(torch.optim.Adam, noise=0.2)
_N_WALKS, _WALK_LENGTH = 10, 80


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
    pairs: str
    contrast: bool
    code_length: float | None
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
        coders = [
            Autoencoder(pair, self.activation_function, fitting.device) for pair in self._networks()
        ]
        for coder, rows in zip(coders, (structure, attributes), strict=True):
            _PRETRAINING.run(coder.encode, coder.decode, rows, fitting, fitting.schedule)
        model = partial(DANEModel, coders, [structure, attributes], links, self, fitting)
        descend(self, fitting, model, lambda: self._keep([coder.arrays() for coder in coders]))

    def apply(self, structure: Rows, attributes: Rows) -> Tensor:
        u = Perceptron(self.structure_encoder_, self.activation_function, structure.device)(
            structure
        )
        v = Perceptron(self.attribute_encoder_, self.activation_function, structure.device)(
            attributes
        )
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


_PUBLISHED: dict[str, Any] = PLAIN_NETWORK | {
    "n_components": 200,
    "structure_hidden_layers": (200,),
    "attribute_hidden_layers": (200,),
    "pretrain_epochs": 2,
    "proximity": "walks",
    "order": 10,
    "code_length": None,
    "high_order_weight": 100.0,
    "attribute_weight": 100.0,
    "first_order_weight": 500.0,
    "agreement_weight": 50.0,
    "unit_halves": True,
    "structure_weight": 1.0,
    "max_epochs": 20,
    "batch_size": 100,
    "learning_rate": 1e-4,
}


@with_parameters
class DANE(TwoViewMethod):
    """Deep Attributed Network Embedding.

    One autoencoder reads high-order proximity and another the attributes. Linked nodes
    get near codes, and the two codes of a node agree.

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

    negatives: str = parameter(
        "most_negative",
        one_of("most_negative", "importance", "random", "all"),
        "Which of a node's non-neighbours the agreement loss pushes away: the least similar, a "
        "draw that favours the dissimilar, a uniform draw, or all.",
    )
    pairs: str = parameter(
        "batch",
        one_of("batch", "graph"),
        "Where a batch finds its edges and negatives: among its own nodes, or among all. With "
        '"graph", every step encodes every node.',
    )
    contrast: bool = parameter(
        True,
        BOOLEAN,
        "The first-order loss is a mean over edges plus one over non-edges. With False it is "
        "the paper's sum over each node's edges.",
    )
    code_length: float | None = parameter(
        1.5,
        POSITIVE | NONE,
        "Codes meet in dot products at this length, so that no loss can grow them without bound.",
    )
    high_order_weight: float = parameter(
        1.0, WEIGHT, "Weight of rebuilding the proximity rows (L_h)."
    )
    attribute_weight: float = parameter(1.0, WEIGHT, "Weight of rebuilding the attributes (L_s).")
    first_order_weight: float = parameter(
        1.0, WEIGHT, "Weight of telling edges from non-edges (L_f)."
    )
    agreement_weight: float = parameter(
        0.05, WEIGHT, "Weight of the agreement between the two codes (L_c)."
    )
    proximity: str = parameter(
        "powers",
        one_of("powers", "walks"),
        "With ``sketch=False``, the rows of ``T + ... + T^order`` are exact, or are estimated from "
        "ten random walks of 80 from every node.",
    )
    unit_halves: bool = parameter(
        False, BOOLEAN, "Scale each of the two codes to unit length, also without ``standardize``."
    )
    # Other defaults for shared parameters:
    activation: str = "leaky_relu"

    _published = _PUBLISHED

    def _recipe(self, recipe: Recipe) -> Output:
        inputs = read_inputs(recipe, self, needs_sketch=self.profile_weight > 0)
        layout = plan_layout(recipe, inputs, self, self.n_components, codes_hold_structure=True)
        structure, attributes, _ = self._views(recipe, inputs)
        encode = DANECodes.of(
            self,
            n_components=layout.code_width,
            relevance=inputs.relevance,
            standardize=self.standardize or self.unit_halves,
        )
        codes: Output = recipe.add(
            "codes", encode, structure, attributes, using=[recipe.links], consume=True
        )
        codes = finish(recipe, codes, self, layout, inputs.relevance, standardize=self.standardize)
        return join(
            recipe, codes, side_features(recipe, layout, random_layer=True), self._code_name
        )

    def _whole_structure(self, recipe: Recipe) -> Output:
        if self.proximity == "powers":
            return whole_links(recipe, "structure", self, self.order)
        step = steps.WalkedLinks(window=self.order, n_walks=_N_WALKS, walk_length=_WALK_LENGTH)
        return recipe.add("structure", step, recipe.graph, recipe.links)

    def _sizes(self, context: Context) -> dict[str, float]:
        n_partners = context.n_nodes if self.pairs == "graph" else self._batch_size(context)
        sizes = self._network_sizes(context, self._hidden_layers, per_node=20.0 * n_partners)
        if self.proximity == "walks" and not self.sketch:  # about half of the pairs are repeats
            n_met = min(_N_WALKS * _WALK_LENGTH * self.order, context.n_nodes)
            sizes["order"] = 6.0 * context.n_nodes * n_met
        return sizes
