"""Steps that come before an embedding, or stand beside it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from skembed.preprocessing._attributes import NodeAttributes
from skembed.preprocessing._encoder import NodeEncoder
from skembed.preprocessing._metapaths import metapath_layers
from skembed.preprocessing._neighbors import KNeighborsGraph

if TYPE_CHECKING:
    from skembed.preprocessing._features import NeighborFeatures
    from skembed.preprocessing._targets import NeighborTargetEncoder

__all__ = [
    "KNeighborsGraph",
    "NeighborFeatures",
    "NeighborTargetEncoder",
    "NodeAttributes",
    "NodeEncoder",
    "metapath_layers",
]

# These need torch and numba, and so load on first use.
_HOMES = {"NeighborFeatures": "_features", "NeighborTargetEncoder": "_targets"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
