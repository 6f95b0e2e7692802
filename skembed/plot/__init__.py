"""Displays in scikit-learn's style. They need the ``plot`` extra."""

from skembed.plot._embedding import EmbeddingDisplay
from skembed.plot._models import AspectSimilarityDisplay, LayerAttentionDisplay, LossCurveDisplay

__all__ = [
    "AspectSimilarityDisplay",
    "EmbeddingDisplay",
    "LayerAttentionDisplay",
    "LossCurveDisplay",
]
