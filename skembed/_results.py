"""Name and rank the rows that estimators return, without torch."""

import functools
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed._utils.limits import require_memory
from skembed.graph import Graph, Schema, context_of, join_by_id, parts_of

Class = TypeVar("Class", bound=type)

_SCORES_PER_BLOCK = 2**23
_BYTES_PER_PARTNER = 64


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


def numbered(prefix: str, width: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(width)]


def distinct(names: Iterable[str]) -> list[str]:
    """Number the repeats among names, since an attribute may be called "degree" too."""
    names = list(names)
    taken, seen = set(names), set()
    for position, name in enumerate(names):
        if name in seen:
            names[position] = next(n for i in count(1) if (n := f"{name}_{i}") not in taken)
            taken.add(names[position])
        seen.add(name)
    return names


def best_partners(
    candidates: Graph,
    sources: np.ndarray,
    score: Callable[[np.ndarray], np.ndarray],
    k: int,
    excluded: sp.csr_array | None = None,
) -> pd.DataFrame:
    """Return each source's ``k`` best candidates, other than itself and the excluded pairs.

    ``score`` maps positions of sources to a row of scores for the candidates.
    """
    targets, whole = candidates.indices, parts_of(candidates)
    k = min(k, len(targets))
    require_room_for_partners(k, len(sources))
    best = np.zeros((len(sources), k), int)
    best_scores = np.zeros((len(sources), k))
    step = max(_SCORES_PER_BLOCK // whole.n_nodes, 1)
    for start in range(0, len(sources) if k else 0, step):
        block = slice(start, start + step)
        scores = score(sources[block])
        scores[sources[block, None] == targets] = -np.inf
        if excluded is not None:
            scores[excluded[sources[block]][:, targets].nonzero()] = -np.inf
        top = np.sort(np.argpartition(-scores, k - 1, axis=1)[:, :k])
        order = np.argsort(-np.take_along_axis(scores, top, axis=1), kind="stable")
        best[block] = np.take_along_axis(top, order, axis=1)
        best_scores[block] = np.take_along_axis(scores, best[block], axis=1)
    found = best_scores > -np.inf
    return pd.DataFrame(
        {
            "source": whole.lookup.ids_at(sources[found.nonzero()[0]]),
            "target": whole.lookup.ids_at(targets[best[found]]),
            "score": best_scores[found],
        }
    )


def require_room_for_partners(k: int, n_sources: int) -> None:
    require_memory(
        _BYTES_PER_PARTNER * float(k) * n_sources,
        f"Ranking {k:,} partners for each of {n_sources:,} nodes",
        "Lower k, or pass fewer nodes at a time.",
    )


def dense(rows: Any) -> np.ndarray:
    """Return any transformer's output as an array."""
    return rows.toarray() if hasattr(rows, "toarray") else np.asarray(rows)


def node_vectors(embedding: Any, graph: Graph) -> np.ndarray:
    """Return a row for each selected node, from a fitted estimator or an array of those rows."""
    if hasattr(embedding, "fit"):
        vectors = np.asarray(embedding.transform(graph))
    elif isinstance(embedding, np.ndarray):
        vectors = embedding
    else:
        ids = context_of(graph).schema.index
        vectors = np.asarray(join_by_id(embedding, graph.node_ids, "the vectors", ids))
    if vectors.ndim != 2 or len(vectors) != len(graph):
        raise ValueError(f"Expected a row for each of {len(graph)} nodes. Got {vectors.shape}.")
    return np.ascontiguousarray(vectors)
