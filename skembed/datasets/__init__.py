"""Generated and public graphs."""

from skembed.datasets._fetch import fetch_graph
from skembed.datasets._generate import make_graph

__all__ = ["fetch_graph", "make_graph"]
