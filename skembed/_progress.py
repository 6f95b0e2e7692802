"""The progress bar and the divergence check that all training loops share."""

import math
from collections.abc import Mapping
from typing import Any

from tqdm.auto import tqdm


def epoch_bar(name: str, n_epochs: int, verbose: int) -> Any:
    return tqdm(total=n_epochs, desc=name, unit="epoch", disable=not verbose)


def show_epoch(bar: Any, loss: float) -> None:
    bar.set_postfix(loss=f"{loss:.4f}", refresh=False)
    bar.update()


def require_finite(losses: Mapping[str, float], epoch: int) -> None:
    """Raise if training has diverged."""
    for name, value in losses.items():
        if not math.isfinite(value):
            raise FloatingPointError(
                f"Training diverged in epoch {epoch}: the loss {name!r} is {value}. "
                "Lower learning_rate."
            )
