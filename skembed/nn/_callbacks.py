"""Our own skorch callbacks, and the care that a user's need."""

import copy
import math
from typing import Any

from skorch.callbacks import Callback, EarlyStopping, LoadInitState, LRScheduler

from skembed._progress import require_stable, show_epoch
from skembed._schedule import Schedule


class Progress(Callback):
    """Move a bar, and raise when training diverges."""

    def __init__(self, bar: Any) -> None:
        self.bar = bar

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        epoch = net.history[-1]
        first_loss = net.history[0, "batches", 0, "train_loss"]
        require_stable(epoch["train_loss"], first_loss, epoch["epoch"], growth=1000)
        show_epoch(self.bar, epoch["train_loss"])

    def __getstate__(self) -> dict[str, Any]:
        return {"bar": None}


class CosineDecay(Callback):
    """Take the rate from its first value toward zero in this run, also after a loaded state."""

    def on_train_begin(self, net: Any, **kwargs: Any) -> None:
        self.n_done_ = 0

    def on_epoch_begin(self, net: Any, **kwargs: Any) -> None:
        for group in net.optimizer_.param_groups:
            group["lr"] = net.lr * (1 + math.cos(math.pi * self.n_done_ / net.max_epochs)) / 2
        self.n_done_ += 1


def callbacks_for(schedule: Schedule, bar: Any) -> list[Any]:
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
