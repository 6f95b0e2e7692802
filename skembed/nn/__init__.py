"""Torch layers, and the skorch trainer."""

from skembed.nn._layers import (
    Autoencoder,
    Dense,
    NodeTable,
    Perceptron,
    dropout,
    mirrored_layers,
    random_rotation,
    require_depth,
    squared_error,
)
from skembed.nn._reconstruction import SparseTarget
from skembed.nn._trainer import Model, train

__all__ = [
    "Autoencoder",
    "Dense",
    "Model",
    "NodeTable",
    "Perceptron",
    "SparseTarget",
    "dropout",
    "mirrored_layers",
    "random_rotation",
    "require_depth",
    "squared_error",
    "train",
]
