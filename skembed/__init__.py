"""Graph node embeddings as scikit-learn estimators."""

from typing import TYPE_CHECKING

from skembed._utils.lazy import on_first_use

if TYPE_CHECKING:
    from skembed._engine.cache import clear_cache, set_cache_size
    from skembed.graph import Graph
    from skembed.io._saving import load, save
    from skembed.methods._asp2vec import Asp2Vec
    from skembed.methods._dane import DANE
    from skembed.methods._diffusion import DiffusionEmbedding
    from skembed.methods._dmgi import DMGI
    from skembed.methods._mvcdne import MVCDNE
    from skembed.methods._node2vec import Node2Vec
    from skembed.methods._sanrl import SANRL

__version__ = "0.3.0"

__all__ = [
    "DANE",
    "DMGI",
    "MVCDNE",
    "SANRL",
    "Asp2Vec",
    "DiffusionEmbedding",
    "Graph",
    "Node2Vec",
    "clear_cache",
    "load",
    "save",
    "set_cache_size",
]

_HOMES = {
    "Asp2Vec": "methods._asp2vec",
    "DANE": "methods._dane",
    "DMGI": "methods._dmgi",
    "DiffusionEmbedding": "methods._diffusion",
    "Graph": "graph",
    "MVCDNE": "methods._mvcdne",
    "Node2Vec": "methods._node2vec",
    "SANRL": "methods._sanrl",
    "clear_cache": "_engine.cache",
    "load": "io._saving",
    "save": "io._saving",
    "set_cache_size": "_engine.cache",
}
_MODULES = (
    "datasets",
    "distributed",
    "evaluation",
    "io",
    "link_prediction",
    "plot",
    "preprocessing",
)


__getattr__ = on_first_use(__name__, _HOMES, _MODULES)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
