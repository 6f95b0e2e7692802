"""What all displays share."""

from abc import ABC, abstractmethod
from typing import Any, Self


class Display(ABC):
    """Data that can be drawn again, on any axes."""

    @abstractmethod
    def _draw(self, ax: Any, **style: Any) -> None: ...

    def plot(self, ax: Any = None, **style: Any) -> Self:
        """Draw on ``ax`` or on a new figure, kept as ``ax_`` and ``figure_``.

        Other keywords go to Matplotlib.
        """
        if ax is None:
            try:
                import matplotlib.pyplot as plt
            except ImportError as error:
                raise ImportError("Plots need Matplotlib: pip install matplotlib") from error
            _, ax = plt.subplots(layout="constrained")
        self._draw(ax, **style)
        self.ax_, self.figure_ = ax, ax.figure
        return self


def legend(ax: Any, handles: list[Any], labels: Any, **options: Any) -> None:
    """Add a legend that shows labels as they are, even with ``$`` or a leading ``_``."""
    box = ax.legend(handles, ["-"] * len(handles), frameon=False, **options)
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=str(label), parse_math=False, usetex=False)
