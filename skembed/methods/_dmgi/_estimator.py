"""The DMGI estimator."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skembed import steps
from skembed._parameters import BOOLEAN, WEIGHT, Rule, one_of, real
from skembed.base import GRAPH, LINKS, Recipe, torch_scope
from skembed.graph import Context, as_graph, context_of
from skembed.methods._dmgi._attention import PROBE_WIDTH
from skembed.methods._dmgi._codes import DMGICodes
from skembed.methods._dmgi._table import DMGITable
from skembed.methods._finishing import finish
from skembed.methods._inputs import FEW_ROUNDS, Inputs, attributes, directions, proximity
from skembed.methods._layout import lay_out
from skembed.methods._published import PLAIN, PublishedMethod
from skembed.methods._sizes import network_sizes

_PUBLISHED: dict[str, Any] = PLAIN | {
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


class DMGI(PublishedMethod):
    """Deep Multiplex Graph Infomax.

    Each layer has a graph convolution that learns to tell true attributes from shuffled
    ones. The embedding is the consensus of the layers.

    Parameters
    ----------
    n_components : int, default=256
        Width of the output.
    aggregation : {"mean", "attention"}, default="mean"
        How the layers' codes are pooled.
    readout : {"mean", "max"}, default="mean"
        How a layer's codes are summarised for the discriminator.
    self_weight : float or "auto", default="auto"
        Weight of a node's self-loop (w; the paper has 3). "auto" grows with its degree.
    order : int, default=2
        Hops of each convolution.
    consensus : {"optimal", "table"}, default="optimal"
        Z is held at its optimum, or is the paper's free table. With "table" the two consensus
        losses are sums, not means, and ``batches_per_epoch`` must be None.
    consensus_weight : float, default=0.2
        Weight of pulling the consensus toward the true codes (alpha).
    corruption_weight : float, default=0.04
        Weight of pushing it from the codes of shuffled attributes (alpha too).
    agreement_weight : float, default=1.0
        Weight of teaching attention which layer's neighbours resemble a node. With 0 it learns
        from the consensus, as in the paper. No effect with ``aggregation="mean"``.
    weight_decay : float, default=1e-5
        Weight of the penalty on the network's weights (beta).
    semi_supervised : bool, default=False
        Also learn from ``y``, the labels of the selected nodes. This bypasses the cache.
        With few labels, fit on ``graph[labelled]``: -1 for "unlabelled" is refused.
    supervised_weight : float, default=0.15
        Weight of the labels' loss (gamma).
    confidence_weight : float, default=0.5
        With labels: weight of making sure predictions on unlabelled nodes too.
    init : {"linear", "random"}, default="linear"
        Start all layers from one rotation and the discriminator from the identity, or each from
        Xavier's random weights.
    encoder_bias : bool, default=True
        Give the convolutions a bias.
    discriminator_bias : {"batch", "learned"}, default="batch"
        The discriminator's threshold is each batch's mean score, or a learned number.
    rescale : bool, default=True
        Bring each layer's propagated rows to a size that suits a short run at a high rate.
    reshuffle : bool, default=False
        Shuffle the attributes anew for each batch. Then every step reads all edges.
    dropout : float, default=0.0
        Share of the inputs that each layer loses in each batch. Then every step reads all edges.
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
        Encode a narrow sketch. With False the convolutions read whole rows, kept sparse, every
        step reads all edges, and ``rank`` and ``edge_focus`` shape only the profile.
    rank : int, default=256
        Width to which the attributes are sketched. The structure gets half of it.
    column_focus : float, default=0.2
        How strongly to stress the words or categories that mark a region of the graph. 0 is off.
    edge_focus : float, default=0.35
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
    batch_size : int or None, default=512
        Nodes in a batch. None is all of them.
    learning_rate : float, default=0.04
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

    _published = _PUBLISHED
    _rules: ClassVar[Mapping[str, Rule]] = {
        "aggregation": one_of("mean", "attention"),
        "readout": one_of("mean", "max"),
        "consensus": one_of("optimal", "table"),
        "consensus_weight": WEIGHT,
        "corruption_weight": WEIGHT,
        "agreement_weight": WEIGHT,
        "semi_supervised": BOOLEAN,
        "supervised_weight": WEIGHT,
        "confidence_weight": WEIGHT,
        "encoder_bias": BOOLEAN,
        "discriminator_bias": one_of("batch", "learned"),
        "rescale": BOOLEAN,
        "reshuffle": BOOLEAN,
        "dropout": real(0, 0.99),
    }

    def __init__(
        self,
        *,
        n_components: int = 256,
        aggregation: str = "mean",
        readout: str = "mean",
        self_weight: float | str = "auto",
        order: int = 2,
        consensus: str = "optimal",
        consensus_weight: float = 0.2,
        corruption_weight: float = 0.04,
        agreement_weight: float = 1.0,
        weight_decay: float = 1e-5,
        semi_supervised: bool = False,
        supervised_weight: float = 0.15,
        confidence_weight: float = 0.5,
        init: str = "linear",
        encoder_bias: bool = True,
        discriminator_bias: str = "batch",
        rescale: bool = True,
        reshuffle: bool = False,
        dropout: float = 0.0,
        structure_weight: float | str = "auto",
        profile_weight: float = 1.0,
        masking: float = 0.35,
        scaling: str = "auto",
        sketch: bool = True,
        rank: int = 256,
        column_focus: float = 0.2,
        edge_focus: float = 0.35,
        smoothing: int = 12,
        sharpening: float = 0.0,
        denoising: float = 0.0,
        standardize: bool = True,
        max_epochs: int = 6,
        batches_per_epoch: int | None = 10,
        batch_size: int | None = 512,
        learning_rate: float = 0.04,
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
        self.aggregation = aggregation
        self.readout = readout
        self.self_weight = self_weight
        self.order = order
        self.consensus = consensus
        self.consensus_weight = consensus_weight
        self.corruption_weight = corruption_weight
        self.agreement_weight = agreement_weight
        self.weight_decay = weight_decay
        self.semi_supervised = semi_supervised
        self.supervised_weight = supervised_weight
        self.confidence_weight = confidence_weight
        self.init = init
        self.encoder_bias = encoder_bias
        self.discriminator_bias = discriminator_bias
        self.rescale = rescale
        self.reshuffle = reshuffle
        self.dropout = dropout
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
            runner = self._runner_on(context_of(graph))
            step: Any = runner.steps["codes"]
            codes = step.layer_codes(graph.indices, *map(runner.output, step.inputs))
        pairs = zip(self.schema_.layer_names, codes, strict=True)
        return {name: rows.numpy(force=True) for name, rows in pairs}

    def _uses_labels(self) -> bool:
        return bool(self.semi_supervised)

    def _recipe(self, recipe: Recipe) -> None:
        self._check_table()
        inputs = attributes(recipe, self)
        layout = lay_out(recipe, self, inputs)
        layers = recipe.add("layers", steps.Layers(), GRAPH, LINKS)
        encode = self._codes(inputs, len(recipe.graph.context.schema.layer_index))
        reads = [inputs.whole or inputs.rows, layers]
        if inputs.whole and (self.self_weight == "auto" or encode.agreement_weight):
            reads.append(_sketch(recipe, inputs))

        step = None
        if not self.smoothing or len(encode.prior) == 1:
            recipe.add("codes", encode, *reads)
        else:  # so that a layer of random edges hardly counts in the smoothing
            if self.aggregation == "attention":
                shares = recipe.fit("codes", encode, *reads).attention_.mean(axis=0)
            else:
                measured = _sketch(recipe, inputs), layers
                shares = recipe.fit("layer_weights", steps.LayerWeights(), using=measured).weights_
                recipe.add("codes", encode, *reads)
            links = recipe.add("weighted", steps.Links(totals=tuple((shares**2).tolist())), GRAPH)
            step = recipe.add("step", steps.DiffusionMatrix(), links)
        # The best Z is the pooled code less a constant, so centring the codes yields it.
        finish(recipe, self, "codes", inputs, layout, step)

    def _codes(self, inputs: Inputs, n_layers: int) -> DMGICodes:
        attends = self.aggregation == "attention"
        agreement_weight = self.agreement_weight if attends else 0.0
        build = partial(DMGITable.of, optional=True) if self.consensus == "table" else DMGICodes.of
        return build(
            self,
            prior=(1.0,) * n_layers,
            relevance=inputs.relevance,
            # A sketch of the structure holds nothing that a detector could part from noise.
            selectivity=inputs.relevance if inputs.n_columns else 0.0,
            agreement_weight=agreement_weight,
            n_cues=attends + bool(agreement_weight),
        )

    def _check_table(self) -> None:
        if self.consensus == "table" and (self.batches_per_epoch or not self.consensus_weight):
            raise ValueError(
                'With consensus="table" a node learns its row only from the consensus loss, in '
                "batches that hold it. Set batches_per_epoch=None and a positive consensus_weight."
            )

    def _sizes(self, context: Context) -> dict[str, float]:
        sizes, n_layers = network_sizes(self, context), len(context.schema.layer_index)
        if not self.sketch:  # every step holds all nodes' codes, and Adam four copies of W
            n_columns = context.schema.n_columns or context.n_nodes
            per_column = n_layers * (8.0 * context.n_nodes + 4.0 * n_columns)
            sizes["n_components"] += per_column * self.n_components
        elif self.batches_per_epoch is None:
            sizes["rank"] *= 1 + n_layers
        if self.consensus == "table":
            sizes["n_components"] += 5.0 * context.n_nodes * self.n_components
        return sizes


def _sketch(recipe: Recipe, inputs: Inputs) -> str:
    """Return a sketch to measure the layers by. Whole rows get a narrow one, when first asked."""
    if inputs.rows or "probe" in recipe.steps:
        return inputs.rows or "probe"
    if not inputs.n_columns:
        return proximity(recipe, "probe", directions(recipe, "probe", PROBE_WIDTH, FEW_ROUNDS), 1)
    rows = recipe.add("probe_sketch", steps.Sketch(rank=PROBE_WIDTH), "scaled")
    return recipe.add("probe", steps.Standardise(), rows)
