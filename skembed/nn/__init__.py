"""Torch layers, and the skorch trainer."""

from skembed.nn._layers import (
    Activation,
    Autoencoder,
    Dense,
    NodeTable,
    Perceptron,
    dropout,
    mirrored_layers,
    random_layers,
    random_rotation,
    require_depth,
    squared_error,
)
from skembed.nn._pretraining import Pretraining
from skembed.nn._reconstruction import SparseTarget, WholeTarget, stressed_error
from skembed.nn._trainer import Model, train

__all__ = [
    "Activation",
    "Autoencoder",
    "Dense",
    "Model",
    "NodeTable",
    "Perceptron",
    "Pretraining",
    "SparseTarget",
    "WholeTarget",
    "dropout",
    "mirrored_layers",
    "random_layers",
    "random_rotation",
    "require_depth",
    "squared_error",
    "stressed_error",
    "train",
]
