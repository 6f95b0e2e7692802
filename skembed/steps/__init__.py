"""The fitted parts that methods are made of."""

from skembed.steps._axes import EdgeFocus, Reduce, Sharpen
from skembed.steps._denoise import Denoise
from skembed.steps._fill import FillEmpty
from skembed.steps._fold_in import fold_in
from skembed.steps._layer_weights import LayerWeights
from skembed.steps._links import DiffusionMatrix, Layers, Links, MixedDiffusion, Source, WalkMatrix
from skembed.steps._output import OutputLength, Popularity
from skembed.steps._relevance import Relevance
from skembed.steps._scale import Scale, ScaledRows
from skembed.steps._sketch import Sketch
from skembed.steps._smooth import Smooth, share_kept
from skembed.steps._standardise import Join, Standardise, UnitLinkedRows, UnitRows
from skembed.steps._step import Fitting, Propagation, RowStep, Step, Training, fitted
from skembed.steps._structure import Directions, HopMean, smooth_directions

__all__ = [
    "Denoise",
    "DiffusionMatrix",
    "Directions",
    "EdgeFocus",
    "FillEmpty",
    "Fitting",
    "HopMean",
    "Join",
    "LayerWeights",
    "Layers",
    "Links",
    "MixedDiffusion",
    "OutputLength",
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
    "Step",
    "Training",
    "UnitLinkedRows",
    "UnitRows",
    "WalkMatrix",
    "fitted",
    "fold_in",
    "share_kept",
    "smooth_directions",
]
