"""Read graphs from files, and write vectors for other tools."""

from skembed.io._reading import read_graph, read_in_columns
from skembed.io._word2vec import write_word2vec

__all__ = ["read_graph", "read_in_columns", "write_word2vec"]
