"""Steps that come before an embedding, or stand beside it."""

from skembed.preprocessing._attributes import NodeAttributes
from skembed.preprocessing._metapaths import metapath_layers
from skembed.preprocessing._neighbors import KNeighborsGraph

__all__ = ["KNeighborsGraph", "NodeAttributes", "metapath_layers"]
