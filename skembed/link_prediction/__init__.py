"""Link prediction whose scored edges are hidden from the embedding."""

from typing import TYPE_CHECKING

from skembed._utils.lazy import on_first_use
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


__getattr__ = on_first_use(__name__, {"LinkPredictor": "_predictor"})
