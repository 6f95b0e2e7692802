"""The steps that the methods share. Recipes use them as ``steps.Smooth``."""

from skembed._engine.steps.edges import (
    BOTH,
    Channels,
    DiffusionMatrix,
    Layer,
    Layers,
    Links,
    MixedDiffusion,
    WalkMatrices,
    WalkMatrix,
)
from skembed._engine.steps.homophily import Heterophily, LayerWeights, Relevance
from skembed._engine.steps.linear import EdgeFocus, Reduce, Sharpen
from skembed._engine.steps.propagation import HopMean, Smooth, StructuralBasis
from skembed._engine.steps.ranges import IntoRange, Unscaled
from skembed._engine.steps.rows import (
    OUTPUT_LENGTH,
    Denoise,
    FillEmpty,
    Join,
    Named,
    OutputLength,
    Popularity,
    Standardise,
    UnitLinkedRows,
    UnitRows,
)
from skembed._engine.steps.scale import Scale
from skembed._engine.steps.side_features import (
    Degrees,
    NeighbourMeans,
    OwnAttributes,
    RandomLayer,
    RandomPlanes,
    StandardiseColumns,
)
from skembed._engine.steps.sketch import Sketch
from skembed._engine.steps.whole import WalkedLinks, WholeAttributes, WholeLinks, WholeMean

__all__ = [
    "BOTH",
    "OUTPUT_LENGTH",
    "Channels",
    "Degrees",
    "Denoise",
    "DiffusionMatrix",
    "EdgeFocus",
    "FillEmpty",
    "Heterophily",
    "HopMean",
    "IntoRange",
    "Join",
    "Layer",
    "LayerWeights",
    "Layers",
    "Links",
    "MixedDiffusion",
    "Named",
    "NeighbourMeans",
    "OutputLength",
    "OwnAttributes",
    "Popularity",
    "RandomLayer",
    "RandomPlanes",
    "Reduce",
    "Relevance",
    "Scale",
    "Sharpen",
    "Sketch",
    "Smooth",
    "Standardise",
    "StandardiseColumns",
    "StructuralBasis",
    "UnitLinkedRows",
    "UnitRows",
    "Unscaled",
    "WalkMatrices",
    "WalkMatrix",
    "WalkedLinks",
    "WholeAttributes",
    "WholeLinks",
    "WholeMean",
]
