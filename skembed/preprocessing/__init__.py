"""Steps that come before an embedding, or stand beside it."""

from typing import TYPE_CHECKING

from skembed._utils.lazy import on_first_use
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

_HOMES = {"NeighborFeatures": "_features", "NeighborTargetEncoder": "_targets"}


__getattr__ = on_first_use(__name__, _HOMES)
