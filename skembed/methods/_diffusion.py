"""DiffusionEmbedding: reduced attributes smoothed over the graph, without training."""

from typing import Any

import pandas as pd

from skembed import steps
from skembed.base import GRAPH, LINKS, BaseEmbedding, Recipe
from skembed.graph import Context
from skembed.methods._finishing import finish
from skembed.methods._inputs import attributes
from skembed.methods._layout import lay_out
from skembed.methods._sizes import attribute_sizes


class DiffusionEmbedding(BaseEmbedding):
    """Smoothed attributes, beside each node's own values, degrees and place. It needs no training.

    The estimator to try first. Without attributes it embeds the structure alone, and
    it weighs the layers of a multiplex graph by how alike the nodes are that they link.

    Parameters
    ----------
    n_components : int, default=256
        Width of the output.
    structure_weight : float or "auto", default="auto"
        Length of a sketch of each node's place in the graph, against 1 for the codes. 0 is off.
    profile_weight : float, default=1.0
        Factor on the profile, which stands beside the codes: a node's own values, its degrees
        and its neighbours' means, each in columns of its own. 0 is off.
    rank : int, default=256
        Width to which the attributes or, without any, the structure is sketched.
    column_focus : float, default=0.15
        How strongly to stress the words or categories that mark a region of the graph. 0 is off.
    edge_focus : float, default=0.4
        How strongly to stress the attribute directions that neighbours share. 0 is off.
    smoothing : int, default=8
        Hops over which the vectors are smoothed. 0 is off.
    sharpening : float, default=0.0
        Damp directions whose variance is below this multiple of the mean. 0 is off.
    denoising : float, default=1.0
        How strongly to pull each vector toward groups of similar ones. 0 is off.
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
    verbose : bool, default=False
        Show each step as it runs.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, n_components)
        A row for each node of the fitted graph, in the order of ``node_ids_``.
    steps_ : dict
        The fitted steps by name, each with its ``settings`` and ``arrays``.
    layer_weights_ : Series
        Each layer's share in the smoothing, by name.

    Examples
    --------
    >>> from skembed import DiffusionEmbedding
    >>> from skembed.datasets import make_graph
    >>> graph, y = make_graph(200)
    >>> DiffusionEmbedding(n_components=16).fit_transform(graph).shape
    (200, 16)
    """

    def __init__(
        self,
        *,
        n_components: int = 256,
        structure_weight: float | str = "auto",
        profile_weight: float = 1.0,
        rank: int = 256,
        column_focus: float = 0.15,
        edge_focus: float = 0.4,
        smoothing: int = 8,
        sharpening: float = 0.0,
        denoising: float = 1.0,
        inductive: bool = False,
        warm_start: bool = False,
        cache: bool = True,
        random_state: Any = 0,
        device: Any = "cpu",
        verbose: int = False,
    ) -> None:
        self.n_components = n_components
        self.structure_weight = structure_weight
        self.profile_weight = profile_weight
        self.rank = rank
        self.column_focus = column_focus
        self.edge_focus = edge_focus
        self.smoothing = smoothing
        self.sharpening = sharpening
        self.denoising = denoising
        self.inductive = inductive
        self.warm_start = warm_start
        self.cache = cache
        self.random_state = random_state
        self.device = device
        self.verbose = verbose

    @property
    def layer_weights_(self) -> pd.Series:
        """Each layer's share in the smoothing."""
        weights = self.steps_["layer_weights"].arrays["weights_"]
        return pd.Series(weights, self.schema_.layer_index, name="weight")

    def _recipe(self, recipe: Recipe) -> None:
        bare_rank = min(self.n_components - self.n_components // 8, self.rank)
        inputs = attributes(recipe, self, bare_rank)
        layout = lay_out(recipe, self, inputs, most=inputs.width)
        layers = recipe.add("layers", steps.Layers(), GRAPH, LINKS)
        measured = recipe.fit("layer_weights", steps.LayerWeights(), using=(inputs.rows, layers))
        weights = tuple(measured.weights_.tolist())
        step = recipe.add("step", steps.MixedDiffusion(weights=weights), layers)
        finish(recipe, self, inputs.rows, inputs, layout, step)

    def _sizes(self, context: Context) -> dict[str, float]:
        return attribute_sizes(self, context)
