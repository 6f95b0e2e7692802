"""The methods as their papers have them."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from skembed.base import BaseEmbedding

#: What the papers' networks share: whole rows, a random start, plain Adam, no finishing.
PLAIN = {
    "scaling": "none",
    "sketch": False,
    "init": "random",
    "batches_per_epoch": None,
    "learning_rate_schedule": "constant",
    "epsilon": 1e-8,
    "tol": None,
    "column_focus": 0.0,
    "edge_focus": 0.0,
    "profile_weight": 0.0,
    "smoothing": 0,
    "sharpening": 0.0,
    "denoising": 0.0,
    "standardize": False,
}


class PublishedMethod(BaseEmbedding):
    """A method from a paper, from which our defaults depart."""

    _published: ClassVar[Mapping[str, Any]]

    @classmethod
    def as_published(cls, **parameters: Any) -> Self:
        """Return an ordinary estimator with the paper's model and settings, for a baseline.

        Parameters
        ----------
        **parameters
            Any of the constructor's, which override the paper's.
        """
        return cls(**{**cls._published, **parameters})
