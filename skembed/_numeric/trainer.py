"""The one skorch network that trains every neural method, and its callbacks."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from skorch import NeuralNet
from skorch.callbacks import (
    Callback,
    EarlyStopping,
    EpochTimer,
    LoadInitState,
    LRScheduler,
    PassthroughScoring,
)
from torch import Tensor, nn

from skembed._numeric.dense import Sampler
from skembed._utils.progress import TrainingBar
from skembed._utils.training import Schedule, require_stable

_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 2048


class Progress(Callback):
    """Move a bar, and raise when training diverges."""

    def __init__(self, bar: TrainingBar) -> None:
        self.bar = bar

    def on_batch_end(self, net: Any, training: bool = False, **kwargs: Any) -> None:
        if training:
            self.bar.advance()

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        epoch = net.history[-1]
        first_loss = net.history[0, "batches", 0, "train_loss"]
        require_stable(epoch["train_loss"], first_loss, epoch["epoch"], growth=1000)
        self.bar.end_epoch(epoch["epoch"], epoch["train_loss"])


class CosineDecay(Callback):
    """Take the rate from its first value toward zero in this run, also after a loaded state."""

    def on_train_begin(self, net: Any, **kwargs: Any) -> None:
        self.n_done_ = 0

    def on_epoch_begin(self, net: Any, **kwargs: Any) -> None:
        for group in net.optimizer_.param_groups:
            group["lr"] = net.lr * (1 + math.cos(math.pi * self.n_done_ / net.max_epochs)) / 2
        self.n_done_ += 1


def callbacks_for(schedule: Schedule, bar: TrainingBar) -> list[Any]:
    """Return ours and copies of the user's. A scheduler among those replaces our decay."""
    callbacks = [("progress", Progress(bar)), *map(_fresh, schedule.callbacks or ())]
    has_scheduler = any(isinstance(callback, LRScheduler) for callback in _unnamed(schedule))
    if schedule.learning_rate_schedule == "cosine" and not has_scheduler:
        callbacks.insert(0, ("cosine_decay", CosineDecay()))
    if schedule.tol is not None:
        patience = schedule.n_iter_no_change
        stopping = EarlyStopping("train_loss", patience, schedule.tol, "abs", sink=_say_nothing)
        callbacks.append(("plateau", stopping))
    return callbacks


def needs_validation(schedule: Schedule) -> bool:
    """Return whether a callback monitors the validation loss, or may do so in a function."""
    monitors = (getattr(callback, "monitor", None) for callback in _unnamed(schedule))
    return any(callable(m) or str(m).startswith("valid_loss") for m in monitors)


def _unnamed(schedule: Schedule) -> list[Callback]:
    return [item[-1] if isinstance(item, tuple) else item for item in schedule.callbacks or ()]


def _fresh(callback: Any) -> Any:
    """Copy a callback, since skorch stores the run's state on it. What it refers to is shared."""
    if isinstance(callback, tuple):
        return callback[0], _fresh(callback[1])
    callback = copy.copy(callback)
    if isinstance(callback, LoadInitState):  # only copies of its checkpoint get initialised
        callback.checkpoint = _fresh(callback.checkpoint).initialize()
    return callback


def _say_nothing(text: str) -> None:
    pass


class Model(nn.Module):
    """A method's networks and losses. ``forward`` maps a batch of nodes to named loss terms."""

    #: The weight of each term in the total loss.
    weights: dict[str, float]
    #: Batches are drawn from this many nodes.
    n_nodes: int
    #: A batch takes one update for each of these, which ``forward`` gets as keywords.
    turns: tuple[dict[str, Any], ...] = ({},)
    #: A node with weights of its own cannot be held out: it would learn nothing.
    has_node_weights: bool = False


@dataclass
class NodeBatches:
    """An epoch: ``n_batches`` random batches of distinct nodes or, with None, one full pass."""

    nodes: np.ndarray
    batch_size: int | None
    n_batches: int | None
    #: Without it, the nodes come in their order.
    rng: np.random.Generator | None

    @property
    def size(self) -> int:
        return min(self.batch_size or len(self.nodes), len(self.nodes))

    def __len__(self) -> int:
        return self.n_batches or math.ceil(len(self.nodes) / (self.size or 1))

    def __iter__(self) -> Iterator[tuple[np.ndarray, None]]:
        size = self.size
        if self.n_batches and self.rng:
            for _ in range(self.n_batches):
                yield self.nodes[self.rng.choice(len(self.nodes), size, replace=False)], None
            return
        nodes = self.rng.permutation(self.nodes) if self.rng else self.nodes
        for start in range(0, len(nodes), size or 1):
            yield nodes[start : start + size], None


class Trainer(NeuralNet):
    """Minimise a `Model`'s weighted terms, and log each term's mean for every epoch."""

    sampler: Sampler
    validation: NodeBatches
    embed: Callable[[], np.ndarray] | None

    @property
    def embedding_(self) -> np.ndarray:
        """The vectors that the fit would give if training ended now, for callbacks to score."""
        if self.embed is None:
            raise AttributeError("Only a network that an estimator is training has embedding_.")
        with torch.no_grad():
            return self.embed()

    def get_default_callbacks(self) -> list[tuple[str, Callback]]:
        logged = [*self.module.weights, "train_loss"]
        scoring = [(name, PassthroughScoring(name, on_train=True)) for name in logged]
        validation = "valid_loss", PassthroughScoring("valid_loss")
        return [("epoch_timer", EpochTimer()), *scoring, validation]

    def get_split_datasets(self, X: NodeBatches, y: None = None, **fit_params: Any) -> Any:
        return X, self.validation

    def get_iterator(self, dataset: NodeBatches, training: bool = False) -> NodeBatches:
        return dataset

    def train_step(self, batch: tuple[np.ndarray, None], **fit_params: Any) -> Any:
        step = super().train_step
        losses = [step(batch, turn=turn)["loss"].detach() for turn in self.module_.turns]
        return {"loss": sum(losses), "y_pred": None}

    def train_step_single(self, batch: tuple[np.ndarray, None], **fit_params: Any) -> Any:
        if not self.module_.training:
            self.module_.train()
        terms = self.module_(batch[0], **fit_params["turn"])
        loss = self._total(terms)
        loss.backward()
        for name, term in terms.items():
            self.history.record_batch(name, term.item())
        return {"loss": loss, "y_pred": None}

    def validation_step(self, batch: tuple[np.ndarray, None], **fit_params: Any) -> Any:
        # The same draws in every epoch, so that the loss moves only with the weights.
        stream, self.sampler.rng = self.sampler.rng, np.random.default_rng(batch[0])
        try:
            with torch.no_grad():
                return {"loss": self._total(self.module_.eval()(batch[0])), "y_pred": None}
        finally:
            self.sampler.rng = stream

    def fit_loop(self, X: NodeBatches, y: None = None, **fit_params: Any) -> Any:
        try:
            return super().fit_loop(X, y, **fit_params)
        except KeyboardInterrupt as interrupt:
            # skorch swallows this exception, since it is also how EarlyStopping stops.
            stoppers = (c for _, c in self.callbacks_ if isinstance(c, EarlyStopping))
            if any(stopper.misses_ >= stopper.patience for stopper in stoppers):
                return self
            raise _Interrupted from interrupt

    def __getstate__(self) -> dict[str, Any]:
        # Newer torch refuses skorch's pickled tensors otherwise, and a pickle runs code anyway.
        trusted = {"torch_load_kwargs": {"weights_only": False}}
        return super().__getstate__() | {"embed": None} | trusted

    def _total(self, terms: dict[str, Tensor]) -> Tensor:
        return torch.stack([self.module_.weights[name] * t for name, t in terms.items()]).sum()


class _Interrupted(BaseException):
    """Carries a Ctrl-C past skorch."""


def train(
    make_model: Callable[[], Model],
    sampler: Sampler,
    schedule: Schedule,
    embed: Callable[[], np.ndarray] | None = None,
    optimizer: type[torch.optim.Optimizer] = torch.optim.Adam,
) -> list[dict[str, Any]]:
    """Train a model in place, and return what was logged for each epoch."""
    if not schedule.max_epochs:
        return []
    model = make_model()
    nodes, held_out = _split(model, sampler, schedule)
    options = {"optimizer__eps": schedule.epsilon} if optimizer is torch.optim.Adam else {}
    name = type(model).__name__.removesuffix("Model")
    batches = NodeBatches(nodes, schedule.batch_size, schedule.batches_per_epoch, sampler.rng)
    with (
        TrainingBar(name, schedule.max_epochs * len(batches), schedule.verbose) as bar,
        torch.enable_grad(),
    ):
        trainer = Trainer(
            model,
            criterion=nn.Identity,  # a model computes its own loss
            optimizer=optimizer,
            optimizer__fused=True,
            lr=schedule.learning_rate,
            max_epochs=schedule.max_epochs,
            batch_size=1,  # for callbacks that count: an item of `NodeBatches` is a whole batch
            callbacks=callbacks_for(schedule, bar),
            device=sampler.device,
            verbose=schedule.verbose,
            **options,
        )
        trainer.sampler, trainer.embed = sampler, embed
        trainer.validation = NodeBatches(held_out, schedule.batch_size, None, None)
        try:
            trainer.fit(batches)
        except _Interrupted:
            raise KeyboardInterrupt from None
    return [{k: v for k, v in epoch.items() if _is_kept(k)} for epoch in trainer.history]


def _split(model: Model, sampler: Sampler, schedule: Schedule) -> tuple[np.ndarray, np.ndarray]:
    """Return the nodes to train on and, if a callback asks for any, those to validate on."""
    nodes = np.arange(model.n_nodes)
    if not needs_validation(schedule):
        return nodes, nodes[:0]
    size = np.clip(int(_HELD_OUT_SHARE * len(nodes)), 1, _MOST_HELD_OUT)
    held_out = sampler.sample(len(nodes), size)
    keeps_all = model.has_node_weights or len(nodes) == 1
    return nodes if keeps_all else np.delete(nodes, held_out), held_out


def _is_kept(key: str) -> bool:
    return key != "batches" and not key.endswith(("_best", "_batch_count"))
