"""The papers' protocols, and a comparison of estimators on your own graph."""

from skembed.evaluation._compare import compare
from skembed.evaluation._links import link_scores
from skembed.evaluation._protocols import (
    classification_scores,
    clustering_scores,
    multilabel_scores,
    regression_scores,
    similarity_score,
)
from skembed.evaluation._similar import most_similar

__all__ = [
    "classification_scores",
    "clustering_scores",
    "compare",
    "link_scores",
    "most_similar",
    "multilabel_scores",
    "regression_scores",
    "similarity_score",
]
