"""DiffusionEmbedding: reduced attributes smoothed over the graph, without training."""

import pandas as pd

from skembed._engine import steps
from skembed._engine.parameters import with_parameters
from skembed._engine.recipe import Output, Recipe
from skembed.methods._base import AttributeMethod
from skembed.methods._finishing import finish
from skembed.methods._inputs import Inputs, read_inputs
from skembed.methods._layout import plan_layout
from skembed.methods._side_features import join, side_features


@with_parameters
class DiffusionEmbedding(AttributeMethod):
    """Smoothed attributes beside features of each node's neighbourhood. It needs no training.

    The estimator to try first. Without attributes it embeds the structure alone, and
    it weighs the layers of a multiplex graph by how alike the nodes are that they link.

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

    denoising: float = 1.0

    @property
    def layer_weights_(self) -> pd.Series:
        """Each layer's share in the smoothing."""
        weights = self.steps_["layer_weights"].arrays["weights_"]
        return pd.Series(weights, self.schema_.layer_index, name="weight")

    def _recipe(self, recipe: Recipe) -> Output:
        bare_rank = min(self.n_components - self.n_components // 8, self.rank)
        inputs = read_inputs(recipe, self, bare_rank=bare_rank)
        layout = plan_layout(recipe, inputs, self, self.n_components, most_codes=inputs.width)
        codes = finish(
            recipe,
            inputs.rows,
            self,
            layout,
            inputs.relevance,
            along=_weighted_diffusion(recipe, inputs),
        )
        return join(
            recipe, codes, side_features(recipe, layout, random_layer=False), self._code_name
        )


def _weighted_diffusion(recipe: Recipe, inputs: Inputs) -> Output:
    """Mix the layers' graph convolutions, by how alike the nodes are that each layer links."""
    layers = recipe.add("layers", steps.Layers(), recipe.graph, recipe.links)
    weights = recipe.measure("layer_weights", steps.LayerWeights(), inputs.rows, layers).weights_
    return recipe.add("diffusion", steps.MixedDiffusion(weights=tuple(weights.tolist())), layers)
