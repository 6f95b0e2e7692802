"""What the methods share that are trained by gradient descent."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, ClassVar

from skorch.callbacks import Callback
from torch import nn

from skembed._parameters import NONE, POSITIVE, WEIGHT, Rule, integer, list_of, one_of
from skembed.base._attributed import AttributedEmbedding
from skembed.base._estimator import WIDTH
from skembed.base._run import Run
from skembed.graph import Context
from skembed.nn._layers import ACTIVATIONS
from skembed.nn._trainer import Model, NodeBatches, train

HIDDEN_LAYERS = list_of(WIDTH)
ACTIVATION = one_of(*ACTIVATIONS)
_CALLBACK = Rule(
    "a skorch Callback or a (name, Callback) pair",
    lambda value: isinstance(value[-1] if isinstance(value, tuple) else value, Callback),
)
# A warm start adjusts the fitted weights; at the full rate it would leave their space.
_RESUMED_RATE = 0.1


class NeuralEmbedding(AttributedEmbedding):
    """An attribute method whose codes come from a trained `Model`."""

    max_epochs: int
    batch_size: int
    learning_rate: float
    tol: float | None
    n_iter_no_change: int
    callbacks: list[Any] | None
    verbose: int

    _rules: ClassVar[Mapping[str, Rule]] = {
        **AttributedEmbedding._rules,
        "max_epochs": integer(0),
        "batch_size": integer(1),
        "learning_rate": POSITIVE,
        "tol": NONE | WEIGHT,
        "n_iter_no_change": integer(1),
        "callbacks": NONE | list_of(_CALLBACK),
    }

    def _sizes(self, context: Context) -> dict[str, float]:
        batch = min(self.batch_size, context.n_nodes)
        sizes = super()._sizes(context) | {"batch_size": self._batch_floats(batch)}
        for name, value in self.get_params(deep=False).items():
            if name.endswith("hidden_layers"):  # weights, gradients and Adam's two moments
                sizes[name] = 16.0 * sum(a * b for a, b in pairwise([self.rank, *value, self.rank]))
        return sizes

    def _batch_floats(self, batch: int) -> float:
        return 50.0 * batch * self.n_components

    def _train(self, run: Run, network: nn.Module, make_model: Callable[[], Model]) -> None:
        """Give ``network`` its fitted weights: by training, from the state, or both.

        ``make_model`` wraps it in its losses, and in whatever only training needs.
        """
        state = run.state.scope("network")
        for name, weight in network.named_parameters():
            weight.copy_(state.tensor(name, weight.detach))
        if run.mode != "transform" and self.max_epochs:
            model = make_model()
            run.history = train(
                model,
                NodeBatches(model.n_nodes, self.batch_size, state.rng),
                name=type(self).__name__,
                max_epochs=self.max_epochs,
                learning_rate=self.learning_rate * (_RESUMED_RATE if run.mode == "resume" else 1),
                tol=self.tol,
                n_iter_no_change=self.n_iter_no_change,
                callbacks=self.callbacks,
                device=state.device,
                verbose=self.verbose,
            )
            for name, weight in network.named_parameters():
                state.replace(name, weight.numpy(force=True).copy())
        network.eval()
