"""The one skorch network that trains every neural method."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from skorch import NeuralNet
from skorch.callbacks import Callback, EarlyStopping, EpochTimer, PassthroughScoring
from torch import Tensor, nn

from skembed._progress import epoch_bar, require_stable, show_epoch
from skembed._schedule import Schedule
from skembed.linalg import Sampler

BATCHES_PER_EPOCH = 10
# With a tiny epsilon, Adam moves every weight at one speed, also in directions that hold only
# noise. With this one, weak gradients take small steps.
_ADAM_EPSILON = 0.01


class Model(nn.Module):
    """A method's networks and losses. ``forward`` maps a batch of nodes to named loss terms."""

    #: The weight of each term in the total loss.
    weights: dict[str, float]
    #: Batches are drawn from this many nodes.
    n_nodes: int


@dataclass
class NodeBatches:
    """Random batches of distinct nodes. An epoch costs the same on any graph."""

    n_nodes: int
    batch_size: int
    rng: np.random.Generator

    def __iter__(self) -> Iterator[np.ndarray]:
        size = min(self.batch_size, self.n_nodes)
        for _ in range(BATCHES_PER_EPOCH):
            yield self.rng.choice(self.n_nodes, size, replace=False)

    def __len__(self) -> int:
        return BATCHES_PER_EPOCH


class Progress(Callback):
    """Show a bar, and raise when training diverges."""

    def __init__(self, name: str) -> None:
        self.name = name

    def on_train_begin(self, net: Any, **kwargs: Any) -> None:
        net.bar = epoch_bar(self.name, net.max_epochs, net.verbose)

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        epoch = net.history[-1]
        first_loss = net.history[0, "batches", 0, "train_loss"]
        require_stable(epoch["train_loss"], first_loss, epoch["epoch"], growth=1000)
        show_epoch(net.bar, epoch["train_loss"])


class CosineDecay(Callback):
    """Scale the learning rate each epoch, on top of whatever other callbacks do to it."""

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        before, after = (
            1 + math.cos(math.pi * epoch / net.max_epochs)
            for epoch in (len(net.history) - 1, len(net.history))
        )
        for group in net.optimizer_.param_groups:
            group["lr"] *= after / before


class Trainer(NeuralNet):
    """Minimise a `Model`'s weighted terms, and log each term's mean for every epoch."""

    def get_default_callbacks(self) -> list[tuple[str, Callback]]:
        logged = [*self.module.weights, "train_loss"]
        scoring = [(name, PassthroughScoring(name, on_train=True)) for name in logged]
        return [("epoch_timer", EpochTimer()), *scoring, ("cosine_decay", CosineDecay())]

    def get_split_datasets(self, X: NodeBatches, y: None = None, **fit_params: Any) -> Any:
        return X, None

    def get_iterator(self, dataset: NodeBatches | None, training: bool = False) -> Any:
        return None if dataset is None else [(nodes, None) for nodes in dataset]

    def train_step_single(self, batch: tuple[np.ndarray, None], **fit_params: Any) -> Any:
        terms: dict[str, Tensor] = self.module_(batch[0])
        loss = torch.stack([self.module_.weights[name] * t for name, t in terms.items()]).sum()
        loss.backward()
        for name, term in terms.items():
            self.history.record_batch(name, term.item())
        return {"loss": loss, "y_pred": None}

    def fit_loop(self, X: NodeBatches, y: None = None, **fit_params: Any) -> Any:
        try:
            return super().fit_loop(X, y, **fit_params)
        except KeyboardInterrupt as interrupt:
            # skorch swallows this exception, since it is also how EarlyStopping stops.
            stoppers = (c for _, c in self.callbacks_ if isinstance(c, EarlyStopping))
            if any(stopper.misses_ >= stopper.patience for stopper in stoppers):
                return self
            raise _Interrupted from interrupt
        finally:
            self.bar.close()


class _Interrupted(BaseException):
    """Carries a Ctrl-C past skorch."""


def train(
    make_model: Callable[[], Model], sampler: Sampler, schedule: Schedule
) -> list[dict[str, Any]]:
    """Train a model in place, and return what was logged for each epoch."""
    if not schedule.max_epochs:
        return []
    model = make_model()
    callbacks = [("progress", Progress(type(model).__name__.removesuffix("Model")))]
    callbacks += map(_fresh, schedule.callbacks or ())
    if schedule.tol is not None:
        patience, silent = schedule.n_iter_no_change, lambda text: None
        stopping = EarlyStopping("train_loss", patience, schedule.tol, "abs", sink=silent)
        callbacks.append(("plateau", stopping))
    trainer = Trainer(
        model,
        criterion=nn.Identity,  # a model computes its own loss
        optimizer=torch.optim.Adam,
        optimizer__fused=True,
        optimizer__eps=_ADAM_EPSILON,
        lr=schedule.learning_rate,
        max_epochs=schedule.max_epochs,
        callbacks=callbacks,
        device=sampler.device,
        verbose=schedule.verbose,
    )
    try:
        with torch.enable_grad():
            trainer.fit(NodeBatches(model.n_nodes, schedule.batch_size, sampler.rng))
    except _Interrupted:
        raise KeyboardInterrupt from None
    return [{k: v for k, v in epoch.items() if _is_kept(k)} for epoch in trainer.history]


def _fresh(callback: Any) -> Any:
    """Copy a callback, since skorch stores the run's state on it. What it refers to is shared."""
    if isinstance(callback, tuple):
        return callback[0], copy.copy(callback[1])
    return copy.copy(callback)


def _is_kept(key: str) -> bool:
    return key not in ("batches", "train_batch_count") and not key.endswith("_best")
