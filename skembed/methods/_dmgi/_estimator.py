"""The DMGI estimator."""

from collections.abc import Hashable, Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skembed import steps
from skembed._parameters import BOOLEAN, WEIGHT, Rule, one_of
from skembed.base import GRAPH, LINKS, BaseEmbedding, Recipe, torch_scope
from skembed.graph import Context, as_graph, context_of
from skembed.methods._dmgi._codes import DMGICodes
from skembed.methods._finishing import finish
from skembed.methods._inputs import attributes, weighed_layers
from skembed.methods._layout import lay_out
from skembed.methods._sizes import network_sizes


class DMGI(BaseEmbedding):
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
    consensus_weight : float, default=0.2
        Weight of pulling the consensus toward the true codes (alpha).
    corruption_weight : float, default=0.04
        Weight of pushing it from the codes of shuffled attributes (alpha too).
    weight_decay : float, default=1e-5
        Weight of the penalty on the network's weights (beta).
    semi_supervised : bool, default=False
        Also learn from ``y``, the labels of the selected nodes. This bypasses the cache.
        With few labels, fit on ``graph[labelled]``: -1 for "unlabelled" is refused.
    supervised_weight : float, default=0.15
        Weight of the labels' loss (gamma).
    confidence_weight : float, default=0.5
        With labels: weight of making sure predictions on unlabelled nodes too.
    structure_weight : float or "auto", default="auto"
        Length of a sketch of each node's place in the graph, against 1 for the codes. 0 is off.
    profile_weight : float, default=1.0
        Factor on the profile, which stands beside the codes: a node's own values, its degrees
        and its neighbours' means, each in columns of its own. 0 is off.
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
    max_epochs : int, default=4
        An epoch is 10 random batches, whatever the size of the graph. 0 skips training.
    batch_size : int, default=512
        Nodes in a batch.
    learning_rate : float, default=0.04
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

    _rules: ClassVar[Mapping[str, Rule]] = {
        "aggregation": one_of("mean", "attention"),
        "readout": one_of("mean", "max"),
        "consensus_weight": WEIGHT,
        "corruption_weight": WEIGHT,
        "semi_supervised": BOOLEAN,
        "supervised_weight": WEIGHT,
        "confidence_weight": WEIGHT,
    }

    def __init__(
        self,
        *,
        n_components: int = 256,
        aggregation: str = "mean",
        readout: str = "mean",
        self_weight: float | str = "auto",
        order: int = 2,
        consensus_weight: float = 0.2,
        corruption_weight: float = 0.04,
        weight_decay: float = 1e-5,
        semi_supervised: bool = False,
        supervised_weight: float = 0.15,
        confidence_weight: float = 0.5,
        structure_weight: float | str = "auto",
        profile_weight: float = 1.0,
        rank: int = 256,
        column_focus: float = 0.2,
        edge_focus: float = 0.35,
        smoothing: int = 12,
        sharpening: float = 0.0,
        denoising: float = 0.0,
        max_epochs: int = 4,
        batch_size: int = 512,
        learning_rate: float = 0.04,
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
        self.consensus_weight = consensus_weight
        self.corruption_weight = corruption_weight
        self.weight_decay = weight_decay
        self.semi_supervised = semi_supervised
        self.supervised_weight = supervised_weight
        self.confidence_weight = confidence_weight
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
        inputs = attributes(recipe, self)
        layout = lay_out(recipe, self, inputs)
        layers, prior = weighed_layers(recipe, inputs.rows)
        # A sketch of the structure holds nothing that a detector could part from noise.
        selectivity = inputs.relevance if inputs.n_columns else 0.0
        encode = DMGICodes.of(
            self, prior=prior, relevance=inputs.relevance, selectivity=selectivity
        )
        codes, links = recipe.add("codes", encode, inputs.rows, layers), LINKS
        if len(prior) > 1:  # so that a layer of random edges hardly counts in the smoothing
            links = recipe.add("weighted", steps.Links(totals=tuple(p**2 for p in prior)), GRAPH)
        # Z is the pooled code less a constant, so centring the codes yields it for any node.
        step = recipe.add("step", steps.DiffusionMatrix(), links)
        finish(recipe, self, codes, inputs, layout, step)

    def _sizes(self, context: Context) -> dict[str, float]:
        return network_sizes(self, context)
