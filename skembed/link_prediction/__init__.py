"""Link prediction whose scored edges are hidden from the embedding."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from skembed.link_prediction._embedder import EdgeEmbedder
from skembed.link_prediction._features import PairFeatures
from skembed.link_prediction._pairs import NodePairs
from skembed.link_prediction._ranking import degree_features, top_links
from skembed.link_prediction._split import split_edges

if TYPE_CHECKING:
    from skembed.link_prediction._predictor import LinkPredictor

__all__ = [
    "EdgeEmbedder",
    "LinkPredictor",
    "NodePairs",
    "PairFeatures",
    "degree_features",
    "split_edges",
    "top_links",
]


def __getattr__(name: str) -> Any:
    if name == "LinkPredictor":  # it needs torch and numba, and so loads on first use
        return import_module(f"{__name__}._predictor").LinkPredictor
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
