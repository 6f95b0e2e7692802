"""Link prediction whose scored edges are hidden from the embedding."""

from skembed.link_prediction._embedder import EdgeEmbedder
from skembed.link_prediction._pairs import NodePairs
from skembed.link_prediction._ranking import degree_features, top_links
from skembed.link_prediction._split import split_edges

__all__ = ["EdgeEmbedder", "NodePairs", "degree_features", "split_edges", "top_links"]
