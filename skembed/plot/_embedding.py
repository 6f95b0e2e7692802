"""An embedding in two dimensions."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.utils import check_array, check_consistent_length

from skembed._utils.rules import integer, make_rng, one_of
from skembed.graph import Graph, as_graph, is_networkx, labels_in_order
from skembed.plot._display import Display, legend

_MAX_CLASSES = 20


class EmbeddingDisplay(Display):
    """A scatter plot of nodes, coloured by label.

    Parameters
    ----------
    points : ndarray of shape (n_nodes, 2)
    labels : array-like of shape (n_nodes,), default=None
        Numbers with more than 20 values get a colour bar. Of other labels, the 20 most
        frequent get a colour each, and the rest are grey, like missing ones.
    """

    def __init__(self, points: np.ndarray, labels: Any = None) -> None:
        self.points, self.labels = points, labels

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: Any = None, **options: Any) -> Self:
        """Plot a fitted estimator's vectors for ``X``; see `from_embedding`."""
        if isinstance(X, Graph) or is_networkx(X):
            y = labels_in_order(as_graph(X), y)
            y = y.reset_index(drop=True) if isinstance(y, pd.Series) else y
        return cls.from_embedding(estimator.transform(X), y, **options)

    @classmethod
    def from_embedding(
        cls,
        embedding: Any,
        y: Any = None,
        *,
        method: str = "tsne",
        max_nodes: int = 5000,
        random_state: Any = 0,
        ax: Any = None,
        **style: Any,
    ) -> Self:
        """Project at most ``max_nodes`` random rows by ``"tsne"`` or ``"pca"``, and plot them."""
        one_of("tsne", "pca").check("method", method)
        integer(3).check("max_nodes", max_nodes)
        y = labels_in_order(embedding, y)
        embedding = check_array(embedding, ensure_min_samples=3, ensure_min_features=2)
        check_consistent_length(embedding, y)
        rng = make_rng(random_state)
        rows, seed = np.sort(rng.permutation(len(embedding))[:max_nodes]), rng.integers(2**31)
        projection = PCA(2, random_state=seed)
        if method == "tsne":
            projection = TSNE(perplexity=min(30, len(rows) / 3), random_state=seed)
        points = np.asarray(projection.fit_transform(embedding[rows]))
        return cls(points, None if y is None else pd.Series(y).iloc[rows]).plot(ax, **style)

    def _draw(self, ax: Any, **style: Any) -> None:
        size = np.clip(25_000 / len(self.points), 5, 40)
        style = {"s": size, "linewidths": 0, "alpha": 0.85} | style
        ax.set(xticks=[], yticks=[])
        ax.spines[:].set_visible(False)
        labels = pd.Series(self.labels)
        if self.labels is None:
            ax.scatter(*self.points.T, **style)
        elif labels.dtype.kind in "iuf" and labels.nunique() > _MAX_CLASSES:
            ax.figure.colorbar(ax.scatter(*self.points.T, c=labels, **style), ax=ax)
        else:
            self._draw_classes(ax, labels, style)

    def _draw_classes(self, ax: Any, labels: pd.Series, style: dict[str, Any]) -> None:
        from matplotlib import colormaps

        codes, classes = pd.factorize(labels, sort=True)
        counts = np.bincount(codes[codes >= 0])
        shown = np.sort(np.argsort(-counts, kind="stable")[:_MAX_CLASSES])
        palette = colormaps["tab10" if len(shown) <= 10 else "tab20"]
        groups = [(classes[code], codes == code, palette(i)) for i, code in enumerate(shown)]
        if not np.isin(codes, shown).all():
            groups.append(("other", ~np.isin(codes, shown), "lightgrey"))
        dots = [ax.scatter(*self.points[rows].T, **{"color": c} | style) for _, rows, c in groups]
        names = [name for name, _, _ in groups]
        legend(ax, dots, names, loc="center left", bbox_to_anchor=(1, 0.5), markerscale=2)
