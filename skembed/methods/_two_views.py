"""What DANE and MVCDNE share: one code of the structure, and one of the attributes."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skembed._engine import steps
from skembed._engine.parameters import parameter, with_parameters
from skembed._engine.recipe import Output, Recipe
from skembed._numeric.dense import unit_rows_
from skembed._utils.rules import POSITIVE, WEIGHT, integer
from skembed.methods._inputs import (
    Inputs,
    structural_basis,
    structural_embedding,
)
from skembed.methods._networks import HIDDEN_LAYERS, ActivationSettings, NetworkMethod, Perceptrons

VIEWS = ("structure", "attribute")


class Views(NamedTuple):
    structure: Output
    attributes: Output
    #: The step that a sketch of the structure is projected by.
    structural_basis: Output | None


@with_parameters
class TwoViewMethod(ActivationSettings, NetworkMethod):
    """A method with an encoder for each view."""

    structure_weight: float = parameter(
        0.5,
        WEIGHT,
        "Length of the structure's code in the output, against 1 for the attributes'.",
        main=True,
    )
    structure_hidden_layers: Sequence[int] = parameter(
        (128,),
        HIDDEN_LAYERS,
        "Widths of the structure encoder's hidden layers. Its decoder mirrors them.",
    )
    attribute_hidden_layers: Sequence[int] = parameter(
        (128,), HIDDEN_LAYERS, "The same for the attributes."
    )
    order: int = parameter(
        4,
        integer(1, 100),
        "The structure encoder reads the rows of ``T + ... + T^order``, where ``T`` is a random "
        "walk's step.",
    )
    pretrain_epochs: int = parameter(
        0, integer(0), "Epochs in which each layer and its mirror first train alone. 0 is off."
    )
    pretrain_rate: float = parameter(0.001, POSITIVE, "The learning rate in those epochs.")

    @property
    def structure_embedding_(self) -> np.ndarray:
        """The structure's code: the first columns of ``embedding_``."""
        return self.embedding_[:, : self.steps_["codes"].settings["n_components"] // 2]

    @property
    def attribute_embedding_(self) -> np.ndarray:
        """The attributes' code, which follows the structure's in ``embedding_``."""
        width = self.steps_["codes"].settings["n_components"]
        return self.embedding_[:, width // 2 : width]

    def _views(self, recipe: Recipe, inputs: Inputs) -> Views:
        """Return both views. Of sketches, one that a node lacks is predicted from the other."""
        if inputs.are_whole:
            return Views(self._whole_structure(recipe), inputs.rows, None)
        basis = inputs.basis
        if inputs.has_attributes or basis is None:
            basis = structural_basis(recipe, "structure", max(self.rank // 2, 1))
        rows = structural_embedding(recipe, "structure", basis, order=self.order, consume=True)
        if inputs.relevance < 1 and self.smoothing:
            # The output is smoothed less, for the attributes' sake; the structure gets it here.
            along = recipe.add("structure_diffusion", steps.DiffusionMatrix(), recipe.links)
            step = steps.Smooth(n_hops=self.smoothing, strength=1 - inputs.relevance)
            rows = recipe.add("smooth_structure", step, rows, along, consume=True)
            rows = recipe.add("standard_structure", steps.Standardise(), rows, consume=True)
        structure = recipe.add("structure_view", steps.FillEmpty(), rows, inputs.rows)
        attributes = recipe.add(
            "attribute_view", steps.FillEmpty(), inputs.rows, rows, consume=True
        )
        return Views(structure, attributes, basis)

    @abstractmethod
    def _whole_structure(self, recipe: Recipe) -> Output:
        """Return the structure's view as rows with a column for each node."""

    @property
    def _hidden_layers(self) -> dict[str, Sequence[int]]:
        return {
            "structure_hidden_layers": self.structure_hidden_layers,
            "attribute_hidden_layers": self.attribute_hidden_layers,
        }


class TwoViewCodes(Perceptrons):
    """The output is a code of the structure, followed by a code of the attributes."""

    n_components: int
    structure_hidden_layers: Sequence[int]
    attribute_hidden_layers: Sequence[int]
    structure_weight: float
    standardize: bool

    @property
    def widths(self) -> list[list[int]]:
        """The output widths of the layers of each view's encoder."""
        width = self.n_components - self.n_components // 2
        return [[*self.structure_hidden_layers, width], [*self.attribute_hidden_layers, width]]

    def join(self, structure: Tensor, attributes: Tensor) -> Tensor:
        """Return the two codes side by side, each scaled to its share."""
        if self.standardize:
            structure, attributes = unit_rows_(structure), unit_rows_(attributes)
        structure = structure[:, : self.n_components // 2] * self.structure_weight
        return torch.hstack([structure, attributes])
