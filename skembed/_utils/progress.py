"""Progress bars. They show on request, and by themselves once a fit turns out to be long."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any, Self

from tqdm.auto import tqdm

# A run is long if, after so many seconds, its pace says that it will take so many in all.
_TRIAL_SECONDS, _LONG_SECONDS = 5.0, 120.0


class _Bar:
    _bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def __getstate__(self) -> dict[str, Any]:  # a callback may pickle the network that holds this
        return vars(self) | {"_bar": None}


class StepBar(_Bar):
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


class TrainingBar(_Bar):
    """Count the batches of all epochs, and show the time left if no early stop comes first."""

    def __init__(self, name: str, n_batches: int, verbose: int) -> None:
        self._name, self._n_batches, self._n_done = name, n_batches, 0
        self._start = monotonic()
        if verbose:
            self._show()

    def advance(self) -> None:
        self._n_done += 1
        if self._bar is not None:
            self._bar.update()
            return
        seconds = monotonic() - self._start
        if seconds > max(_TRIAL_SECONDS, _LONG_SECONDS * self._n_done / self._n_batches):
            self._show()

    def end_epoch(self, epoch: int, loss: float) -> None:
        if self._bar is not None:
            self._bar.set_postfix(epoch=epoch, loss=f"{loss:.4f}", refresh=False)

    def _show(self) -> None:
        self._bar = tqdm(
            desc=self._name,
            total=self._n_batches,
            initial=self._n_done,
            unit="batch",
            mininterval=2,
        )
