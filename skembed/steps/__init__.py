"""The fitted parts that methods are made of."""

from skembed.steps._align import Align
from skembed.steps._axes import EdgeFocus, Reduce, Sharpen
from skembed.steps._channels import BOTH, Channels, WalkMatrices
from skembed.steps._denoise import Denoise
from skembed.steps._fill import FillEmpty
from skembed.steps._fold_in import fold_in
from skembed.steps._layer_weights import LayerWeights
from skembed.steps._links import (
    DiffusionMatrix,
    Layer,
    Layers,
    Links,
    MixedDiffusion,
    Source,
    WalkMatrix,
)
from skembed.steps._output import OUTPUT_LENGTH, OutputLength, Popularity
from skembed.steps._profile import (
    Bends,
    Degrees,
    OwnValues,
    StandardiseColumns,
    Surroundings,
)
from skembed.steps._relevance import Opposition, Relevance
from skembed.steps._scale import Scale, ScaledRows, Unscaled
from skembed.steps._sketch import Sketch
from skembed.steps._smooth import Smooth, share_kept
from skembed.steps._standardise import Join, Standardise, UnitLinkedRows, UnitRows
from skembed.steps._step import Fitting, Propagation, RowStep, Step, Training, added, fitted
from skembed.steps._structure import Directions, HopMean, smooth_directions
from skembed.steps._whole import WholeAttributes, WholeLinks, WholeMean

__all__ = [
    "BOTH",
    "OUTPUT_LENGTH",
    "Align",
    "Bends",
    "Channels",
    "Degrees",
    "Denoise",
    "DiffusionMatrix",
    "Directions",
    "EdgeFocus",
    "FillEmpty",
    "Fitting",
    "HopMean",
    "Join",
    "Layer",
    "LayerWeights",
    "Layers",
    "Links",
    "MixedDiffusion",
    "Opposition",
    "OutputLength",
    "OwnValues",
    "Popularity",
    "Propagation",
    "Reduce",
    "Relevance",
    "RowStep",
    "Scale",
    "ScaledRows",
    "Sharpen",
    "Sketch",
    "Smooth",
    "Source",
    "Standardise",
    "StandardiseColumns",
    "Step",
    "Surroundings",
    "Training",
    "UnitLinkedRows",
    "UnitRows",
    "Unscaled",
    "WalkMatrices",
    "WalkMatrix",
    "WholeAttributes",
    "WholeLinks",
    "WholeMean",
    "added",
    "fitted",
    "fold_in",
    "share_kept",
    "smooth_directions",
]
