"""Random walks and skip-gram kernels, in numba."""

from skembed.walks._skipgram import SELECTORS, UNIFORM, Objective, Tables, count_selections
from skembed.walks._training import Corpus, SkipGramTrainer
from skembed.walks._walker import (
    PADDING,
    Walker,
    make_noise,
    make_walker,
    noise_nodes,
    random_walks,
)

__all__ = [
    "PADDING",
    "SELECTORS",
    "UNIFORM",
    "Corpus",
    "Objective",
    "SkipGramTrainer",
    "Tables",
    "Walker",
    "count_selections",
    "make_noise",
    "make_walker",
    "noise_nodes",
    "random_walks",
]
