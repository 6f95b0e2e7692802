"""Row and column names of transformed output."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import pandas as pd

from skembed.graph import Schema

Class = TypeVar("Class", bound=type)


def indexed_by(convert: Callable[[Any], Any]) -> Callable[[Class], Class]:
    """Make ``transform`` convert its input, and index a pandas result by that input's ids.

    This decorates the class, since it must run after the wrapper that scikit-learn
    puts around ``transform`` when the class is created.
    """

    def decorate(cls: Class) -> Class:
        wrapped = cls.transform  # type: ignore[attr-defined]

        @functools.wraps(wrapped)
        def transform(self: Any, X: Any) -> Any:
            samples = convert(X)
            result = wrapped(self, samples)
            if isinstance(result, pd.DataFrame):
                result.index = samples.node_ids
            return result

        cls.transform = transform  # type: ignore[attr-defined]
        return cls

    return decorate


def check_input_features(schema: Schema, input_features: Any) -> None:
    """Require that names given to ``get_feature_names_out`` fit the fitted columns."""
    if input_features is not None and len(input_features) != schema.n_columns:
        raise ValueError(
            f"input_features should have length equal to the number of attribute columns "
            f"({schema.n_columns}), got {len(input_features)}."
        )
