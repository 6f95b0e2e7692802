"""The estimator class, the runner and the cache."""

from skembed.base._devices import torch_scope
from skembed.base._estimator import BaseEmbedding, embedder
from skembed.base._recipe import Recipe
from skembed.base._runner import GRAPH, LINKS
from skembed.base._sharing import clear_cache, set_cache_size

__all__ = [
    "GRAPH",
    "LINKS",
    "BaseEmbedding",
    "Recipe",
    "clear_cache",
    "embedder",
    "set_cache_size",
    "torch_scope",
]
