"""The progress bar and the divergence check that all training loops share."""

from typing import Any

from tqdm.auto import tqdm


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
