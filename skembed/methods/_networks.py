"""What the methods share that train a network: their parameters, and the base of their steps."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from skorch.callbacks import Callback

from skembed._engine.parameters import parameter, with_parameters
from skembed._engine.step import Fitting, Training
from skembed._numeric.layers import Activation, mirrored_layers, random_layers
from skembed._numeric.trainer import Model, train
from skembed._numeric.wide import Rows
from skembed._utils.rules import (
    BOOLEAN,
    NONE,
    POSITIVE,
    WEIGHT,
    WIDTH,
    Rule,
    integer,
    list_of,
    one_of,
)
from skembed.graph import Context
from skembed.methods._base import AttributeMethod, PublishedMethod, TrainingSettings


def _is_callback(value: Any) -> bool:
    return isinstance(value[-1] if isinstance(value, tuple) else value, Callback)


_CALLBACK = Rule("a skorch Callback or a (name, Callback) pair", _is_callback, "skorch callbacks")
HIDDEN_LAYERS = list_of(WIDTH)


@with_parameters
class NetworkMethod(TrainingSettings, AttributeMethod, PublishedMethod):
    """An attribute method whose codes come from a trained network."""

    init: str = parameter(
        "linear",
        one_of("linear", "random"),
        "Start the network close to a linear map that keeps most of its input, or from random "
        "weights as in the papers.",
    )
    scaling: str = parameter(
        "auto",
        one_of("auto", "signed", "unit", "sum", "none"),
        '"auto" scales each attribute column by its kind, and alone reads ``column_focus``. '
        '"signed" keeps binary and tf-idf columns, and brings others into [-1, 1]; "unit" brings '
        'measurements into [0, 1]; and "sum" also divides each row by its sum.',
    )
    sketch: bool = parameter(
        True,
        BOOLEAN,
        "Encode narrow sketches. With False the network reads whole rows, kept sparse, and "
        "``rank`` and ``edge_focus`` shape only the side features.",
    )
    batches_per_epoch: int | None = parameter(
        10,
        integer(1) | NONE,
        "Random batches in an epoch, whatever the size of the graph. None is a full pass.",
    )
    batch_size: int | None = parameter(
        256, integer(1) | NONE, "Nodes in a batch. None is all of them."
    )
    learning_rate_schedule: str = parameter(
        "cosine",
        one_of("cosine", "constant"),
        "The rate falls to zero, or stays. An ``LRScheduler`` among the callbacks replaces either.",
    )
    epsilon: float = parameter(
        0.01, POSITIVE, "Adam's epsilon. A large one keeps directions with weak gradients still."
    )
    tol: float | None = parameter(
        1e-4,
        WEIGHT | NONE,
        "Stop once the training loss has not fallen by this much for ``n_iter_no_change`` epochs.",
    )
    n_iter_no_change: int = parameter(5, integer(1), "Epochs to wait for a fall of ``tol``.")
    callbacks: list[Any] | None = parameter(
        None, list_of(_CALLBACK) | NONE, "They are copied for each fit, and bypass the cache."
    )

    def _network_sizes(
        self, context: Context, hidden_layers: Mapping[str, Sequence[int]], per_node: float = 0
    ) -> dict[str, float]:
        """``per_node`` is what the method holds for each node of a batch, besides its layers."""
        batch = self._batch_size(context)
        sizes = {"batch_size": batch * (50.0 * self.n_components + per_node)}
        for name, hidden in hidden_layers.items():
            n_inputs = self.rank
            if not self.sketch:
                is_structure = name.startswith("structure") or not context.n_columns
                n_inputs = context.n_nodes if is_structure else context.n_columns
                sizes["batch_size"] += 16.0 * batch * n_inputs
            widths = pairwise([n_inputs, *hidden, self.n_components])
            sizes[name] = 16.0 * sum(a * b for a, b in widths)  # with gradients and Adam's moments
        return AttributeMethod._sizes(self, context) | sizes

    def _batch_size(self, context: Context) -> int:
        return min(self.batch_size or context.n_nodes, context.n_nodes)


@with_parameters
class ActivationSettings:
    """The parameters of the methods whose networks are stacks of dense layers."""

    activation: str = parameter(
        "sigmoid",
        one_of("leaky_relu", "relu", "sigmoid", "tanh"),
        'Of the hidden layers. With ``init="linear"`` it is shifted to pass through zero with '
        "slope one.",
    )
    final_activation: bool = parameter(
        False, BOOLEAN, "Also apply the activation to the codes and to the rebuilt rows."
    )


@with_parameters
class PenaltySettings:
    """The parameter of the methods whose papers penalise large weights."""

    weight_decay: float = parameter(
        1e-5, WEIGHT, "Weight of the penalty on the network's weights (beta)."
    )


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
    final_activation: bool
    init: str

    splits_by = "rows"

    @property
    def activation_function(self) -> Activation:
        return Activation(self.activation, self.init == "linear", self.final_activation)

    def first_layers(
        self, rows: Rows, widths: Sequence[int], fitting: Fitting
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Return the start of an encoder from the rows through ``widths``, and of its decoder."""
        if self.init == "linear":
            return mirrored_layers(rows, widths, fitting)
        widths = [rows.shape[1], *widths]
        return random_layers(widths, fitting), random_layers(widths[::-1], fitting)
