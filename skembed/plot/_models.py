"""Views into a fitted model."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skembed.plot._display import Display, legend


class LossCurveDisplay(Display):
    """Each loss term by epoch, divided by its largest size so that all fit one axis.

    Parameters
    ----------
    losses : DataFrame
        A row for each epoch and a column for each term.
    """

    def __init__(self, losses: pd.DataFrame) -> None:
        self.losses = losses

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None, **style: Any) -> Self:
        """Plot a trained estimator's ``history_``."""
        check_is_fitted(estimator)
        if not estimator.history_:
            raise ValueError(f"{type(estimator).__name__} trained no epoch, so it has no losses.")
        history = pd.DataFrame(estimator.history_).set_index("epoch").select_dtypes(float)
        return cls(history.drop(columns="dur", errors="ignore")).plot(ax, **style)

    def _draw(self, ax: Any, **style: Any) -> None:
        sizes = self.losses.abs().max()
        lines = ax.plot(self.losses / sizes.replace(0, 1), **{"marker": "."} | style)
        ax.set(xlabel="epoch", ylabel="share of the term's largest size")
        ax.xaxis.get_major_locator().set_params(integer=True)
        names = [f"{name} ({size:.3g})" for name, size in sizes.items()]
        legend(
            ax,
            lines,
            names,
            title="term (largest size)",
            loc="center left",
            bbox_to_anchor=(1, 0.5),
        )


class LayerAttentionDisplay(Display):
    """DMGI's mean attention to each layer, with the range of the middle 80 % of nodes.

    Parameters
    ----------
    attention : DataFrame
        A row for each node and a column for each layer.
    """

    def __init__(self, attention: pd.DataFrame) -> None:
        self.attention = attention

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None, **style: Any) -> Self:
        """Plot a fitted ``DMGI``'s ``attention_``."""
        check_is_fitted(estimator)
        return cls(estimator.attention_).plot(ax, **style)

    def _draw(self, ax: Any, **style: Any) -> None:
        means = self.attention.mean().sort_values()
        rows = np.arange(len(means))
        ax.barh(rows, means, **style)
        ax.hlines(rows, *self.attention[means.index].quantile([0.1, 0.9]).to_numpy(), color="black")
        ax.set_yticks(rows, [str(name) for name in means.index], parse_math=False, usetex=False)
        ax.set(xlabel="attention", xlim=(0, None))


class AspectSimilarityDisplay(Display):
    """The mean cosine between each two of Asp2Vec's aspects.

    Parameters
    ----------
    similarity : ndarray of shape (n_aspects, n_aspects)
    """

    def __init__(self, similarity: np.ndarray) -> None:
        self.similarity = similarity

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None, **style: Any) -> Self:
        """Plot a fitted ``Asp2Vec``'s ``aspect_similarity_``."""
        check_is_fitted(estimator)
        return cls(estimator.aspect_similarity_).plot(ax, **style)

    def _draw(self, ax: Any, **style: Any) -> None:
        image = ax.imshow(self.similarity, **{"cmap": "RdBu_r", "vmin": -1, "vmax": 1} | style)
        ax.figure.colorbar(image, ax=ax, label="mean cosine")
        aspects = range(len(self.similarity))
        ax.set(xticks=aspects, yticks=aspects, xlabel="aspect", ylabel="aspect")
        for (row, column), value in np.ndenumerate(self.similarity):
            colour = "white" if abs(value) > 0.6 else "black"
            ax.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour)
