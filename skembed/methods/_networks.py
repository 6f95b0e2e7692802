"""What the steps share that train a network."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from skembed.linalg import Rows
from skembed.nn import Activation, Model, mirrored_layers, random_layers, train
from skembed.steps import Fitting, Training, added


def descend(
    step: Training, fitting: Fitting, make_model: Callable[[], Model], keep: Callable[[], Any]
) -> None:
    """Train a step's model. ``keep`` puts the current weights into the step's arrays."""

    def embed() -> np.ndarray:
        assert fitting.embed is not None
        keep()
        return fitting.embed()

    step.history_ = []
    step.history_ = train(make_model, fitting, fitting.schedule, embed)
    keep()


class Perceptrons(Training):
    """A step whose networks are stacks of dense layers."""

    activation: str
    final_activation: bool = added(False)
    init: str = added("linear")

    splits_by = "rows"

    @property
    def bend(self) -> Activation:
        return Activation(self.activation, self.init == "linear", self.final_activation)

    def first_layers(
        self, rows: Rows, widths: Sequence[int], fitting: Fitting
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Return the start of an encoder from the rows through ``widths``, and of its decoder."""
        if self.init == "linear":
            return mirrored_layers(rows, widths, fitting)
        widths = [rows.shape[1], *widths]
        return random_layers(widths, fitting), random_layers(widths[::-1], fitting)
