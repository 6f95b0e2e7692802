"""What all training loops share: a schedule, progress bars and a check for divergence."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

from tqdm.auto import tqdm


@dataclass(frozen=True)
class Schedule:
    """The estimator's parameters of these names. They may change for a warm start."""

    max_epochs: int = 0
    learning_rate: float = 0.0
    learning_rate_schedule: str = "cosine"
    # With a tiny epsilon, Adam moves every weight at one speed, also in directions that hold
    # only noise. With this one, weak gradients take small steps.
    epsilon: float = 0.01
    batch_size: int | None = 1
    batches_per_epoch: int | None = 10
    pretrain_epochs: int = 0
    pretrain_rate: float = 0.0
    tol: float | None = None
    n_iter_no_change: int = 1
    walks_per_epoch: int | str | None = "auto"
    n_jobs: int | None = None
    # The rest leaves a cached result as it is, and so stays out of its key.
    callbacks: list[Any] | None = field(default=None, repr=False)
    verbose: int = field(default=False, repr=False)


class StepBar:
    """Name the step that is running, and count those that are done. Without a name it is silent."""

    def __init__(self, name: str | None = None) -> None:
        self._bar = None if name is None else tqdm(desc=name, unit=" steps", mininterval=0)

    @contextmanager
    def step(self, text: str) -> Iterator[None]:
        if self._bar is not None:
            self._bar.set_postfix_str(text)
        yield
        if self._bar is not None:
            self._bar.update()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()


def epoch_bar(name: str, n_epochs: int, verbose: int) -> Any:
    return tqdm(total=n_epochs, desc=name, unit="epoch", disable=not verbose)


def show_epoch(bar: Any, loss: float) -> None:
    bar.set_postfix(loss=f"{loss:.4f}", refresh=False)
    bar.update()


def require_stable(loss: float, first_loss: float, epoch: int, *, growth: float) -> None:
    """Raise if the loss is NaN, or has grown in size by the given factor."""
    if not abs(loss) < growth * (abs(first_loss) + 1):
        raise FloatingPointError(
            f"Training diverged in epoch {epoch}: the loss went from {first_loss:.3g} to "
            f"{loss:.3g}. Lower learning_rate."
        )
