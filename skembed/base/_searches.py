"""Find out which settings a parallel search is going to ask for.

A search hands the folds of one setting to all workers at once, and tells an estimator nothing
of the other settings. scikit-learn has no hook for that, so the search is looked up among the
callers. Only its public parameters are read, and no result depends on finding it.
"""

import inspect
import numbers
import sys
from collections.abc import Iterable
from typing import Any

_SEARCHES = "sklearn.model_selection"


def calling_search() -> Any:
    """Return the grid or random search whose ``fit`` led here, or None."""
    searches = sys.modules.get(_SEARCHES)
    kinds = tuple(getattr(searches, name, ()) for name in ("GridSearchCV", "RandomizedSearchCV"))
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_code.co_name == "fit" and frame.f_globals.get("__package__") == _SEARCHES:
            search: Any = frame.f_locals.get("self")
            if isinstance(search, kinds):
                return search
    return None


def settings_of(embedding: Any, search: Any) -> list[dict[str, Any]]:
    """Return the parameters that ``search`` will give ``embedding``, if that is a part of it."""
    parts = {f"{name}__": part for name, part in search.estimator.get_params().items()}
    prefixes = [
        name for name, part in (parts | {"": search.estimator}).items() if part is embedding
    ]
    own = embedding.get_params(deep=False)
    return [
        {name: candidate.get(prefix + name, value) for name, value in own.items()}
        for prefix in prefixes[:1]
        for candidate in _candidates(search)
        if not any(prefix.startswith(f"{name}__") for name in candidate)  # it is swapped out
    ]


def _candidates(search: Any) -> Iterable[dict[str, Any]]:
    from sklearn.model_selection import ParameterGrid, ParameterSampler

    if hasattr(search, "param_grid"):
        return ParameterGrid(search.param_grid)
    if not isinstance(search.random_state, numbers.Integral):
        return []  # drawing would change what the search draws
    return ParameterSampler(
        search.param_distributions, search.n_iter, random_state=search.random_state
    )
