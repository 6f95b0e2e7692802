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

    def indexing(wrapped: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(wrapped)
        def method(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
            samples = convert(X)
            result = wrapped(self, samples, *args, **kwargs)
            if isinstance(result, pd.DataFrame):
                result.index = samples.node_ids
            return result

        return method

    def decorate(cls: Class) -> Class:
        for name in {"transform", "fit_transform"} & set(vars(cls)):
            setattr(cls, name, indexing(getattr(cls, name)))
        return cls

    return decorate


def check_input_features(schema: Schema, input_features: Any) -> None:
    """Require that names given to ``get_feature_names_out`` fit the fitted columns."""
    if input_features is not None and len(input_features) != schema.n_columns:
        raise ValueError(
            f"input_features should have length equal to the number of attribute columns "
            f"({schema.n_columns}), got {len(input_features)}."
        )
