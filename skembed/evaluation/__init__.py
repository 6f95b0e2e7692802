"""The papers' protocols, and a comparison of estimators on your own graph."""

from skembed.evaluation._compare import compare
from skembed.evaluation._groups import describe_groups, modularity
from skembed.evaluation._links import link_scores
from skembed.evaluation._protocols import (
    classification_scores,
    clustering_scores,
    multilabel_scores,
    regression_scores,
    similarity_score,
)
from skembed.evaluation._similar import most_similar
from skembed.evaluation._suggestions import suggestion_scores

__all__ = [
    "classification_scores",
    "clustering_scores",
    "compare",
    "describe_groups",
    "link_scores",
    "modularity",
    "most_similar",
    "multilabel_scores",
    "regression_scores",
    "similarity_score",
    "suggestion_scores",
]
