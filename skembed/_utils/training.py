"""What all training loops share: a schedule, and a check for divergence."""

from dataclasses import dataclass, field
from typing import Any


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


def require_stable(loss: float, first_loss: float, epoch: int, *, growth: float) -> None:
    """Raise if the loss is NaN, or has grown in size by the given factor."""
    if not abs(loss) < growth * (abs(first_loss) + 1):
        raise FloatingPointError(
            f"Training diverged in epoch {epoch}: the loss went from {first_loss:.3g} to "
            f"{loss:.3g}. Lower learning_rate."
        )
