"""One file for each embedding method."""

from skembed.methods._diffusion import DiffusionEmbedding

__all__ = ["DiffusionEmbedding"]
