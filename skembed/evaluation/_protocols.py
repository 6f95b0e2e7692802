"""Scores of an embedding, as the papers define them."""

from collections.abc import Callable, Sequence
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import f1_score, make_scorer, mean_absolute_error, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit, cross_validate
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from sklearn.utils import check_array, check_X_y
from sklearn.utils.multiclass import type_of_target

from skembed._results import dense
from skembed._utils.forks import fork_safe_openmp
from skembed._utils.labels import refuse_unknown_marker
from skembed._utils.limits import require_memory
from skembed._utils.rules import integer, make_rng
from skembed.graph import as_indicators, labels_in_order

_TYPICAL_LENGTH = 4


def classification_scores(
    embedding: Any,
    y: Any,
    *,
    train_sizes: Sequence[float] = (0.1, 0.3, 0.5),
    n_repeats: int = 5,
    classifier: Any = None,
    split: tuple[Any, Any] | None = None,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Return mean Micro- and Macro-F1 over stratified splits, by training share.

    Two classes also get their ``auc``. The default classifier is logistic regression with
    ``C=10`` on centred rows of unit length; a pipeline can take a ``Graph`` in place of the
    embedding. A ``split``, of training rows and test rows, replaces the random ones.

    Examples
    --------
    >>> from skembed.evaluation import classification_scores
    >>> classification_scores([[1, 0], [0, 1]] * 10, [0, 1] * 10, train_sizes=[0.5]).to_dict()
    {'micro_f1': {0.5: 1.0}, 'macro_f1': {0.5: 1.0}, 'auc': {0.5: 1.0}}
    """
    y = labels_in_order(embedding, y)
    refuse_unknown_marker(y)
    if classifier is None:
        embedding, classifier = _directions(embedding), _probe()
    scoring = {"micro_f1": "f1_micro", "macro_f1": "f1_macro"}
    can_rank = any(hasattr(classifier, name) for name in ("decision_function", "predict_proba"))
    if can_rank and type_of_target(y) == "binary":
        scoring["auc"] = "roc_auc"
    splits = _splits(StratifiedShuffleSplit, train_sizes, n_repeats, random_state)
    if split is not None:
        splits = {len(split[0]) / len(y): [split]}
    return _by_share(splits, lambda cv: mean_scores(classifier, embedding, y, cv, scoring))


def regression_scores(
    embedding: Any,
    y: Any,
    *,
    train_sizes: Sequence[float] = (0.1, 0.3, 0.5),
    n_repeats: int = 5,
    regressor: Any = None,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Return the mean ``r2`` and ``mae`` over random splits, by training share.

    The default regressor is ridge regression, whose penalty is chosen within the training rows.
    """
    y = labels_in_order(embedding, y)
    if regressor is None:
        embedding, regressor = _centred(embedding), RidgeCV(np.logspace(-2, 4, 7))
    scoring = {"r2": "r2", "mae": make_scorer(mean_absolute_error)}
    splits = _splits(ShuffleSplit, train_sizes, n_repeats, random_state)
    return _by_share(splits, lambda cv: mean_scores(regressor, embedding, y, cv, scoring))


def multilabel_scores(
    embedding: Any,
    y: Any,
    *,
    train_sizes: Sequence[float] = (0.1, 0.3, 0.5),
    n_repeats: int = 5,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Return mean Micro- and Macro-F1 for several labels a node, by training share.

    As in DeepWalk's protocol, each node is given as many labels as it really has.
    """
    y = as_indicators(labels_in_order(embedding, y))
    rows, y = check_X_y(embedding, y, accept_sparse="csr", multi_output=True)
    rows, truth = _directions(rows), dense(y) > 0

    def score(train: np.ndarray, test: np.ndarray) -> dict[str, float]:
        odds = np.full(truth[test].shape, -np.inf)
        for label, known in enumerate(truth[train].T):
            if known.all():
                odds[:, label] = np.inf
            elif known.any():
                model = _probe().fit(rows[train], known)
                odds[:, label] = model.decision_function(rows[test])
        guess = (-odds).argsort(axis=1).argsort(axis=1) < truth[test].sum(axis=1, keepdims=True)
        return {
            f"{mean}_f1": f1_score(truth[test], guess, average=mean, zero_division=0)
            for mean in ("micro", "macro")
        }

    splits = _splits(ShuffleSplit, train_sizes, n_repeats, random_state)
    return _by_share(splits, lambda cv: pd.DataFrame(starmap(score, cv.split(rows))).mean())


def clustering_scores(embedding: Any, y: Any, *, random_state: Any = 0) -> dict[str, float]:
    """Return the ``accuracy`` and ``nmi`` of k-means on centred unit rows, one cluster a class."""
    embedding, y = check_X_y(embedding, labels_in_order(embedding, y), accept_sparse="csr")
    refuse_unknown_marker(y)
    kmeans = KMeans(len(np.unique(y)), n_init=10, random_state=random_state)
    with fork_safe_openmp():
        clusters = kmeans.fit_predict(_directions(embedding))
    counts = contingency_matrix(y, clusters)
    matched = counts[linear_sum_assignment(counts, maximize=True)].sum()
    return {
        "accuracy": float(matched / len(y)),
        "nmi": float(normalized_mutual_info_score(y, clusters)),
    }


def similarity_score(
    embedding: Any, y: Any, *, k: int = 5, max_queries: int = 5000, random_state: Any = 0
) -> float:
    """Return Sim@k: the share of a node's ``k`` nearest nodes that have its label.

    Nearness is the cosine of centred rows.
    Above ``max_queries`` nodes, it is the mean over a random sample of that many.
    """
    embedding, y = check_X_y(embedding, labels_in_order(embedding, y), accept_sparse="csr")
    refuse_unknown_marker(y)
    integer(1, len(y) - 1).check("k", k)
    queries = make_rng(random_state).permutation(len(y))[:max_queries]
    require_memory(32.0 * k * len(queries), f"Sim@{k}", "Lower k or max_queries.")
    embedding = _directions(embedding)
    search = NearestNeighbors(n_neighbors=k + 1, metric="cosine").fit(embedding)
    nearest = search.kneighbors(embedding[queries], return_distance=False)
    is_other = nearest != queries[:, None]
    is_other[is_other.all(axis=1), -1] = False  # among equal rows, a node may not find itself
    return float(np.mean(y[nearest[is_other]] == np.repeat(y[queries], k)))


def mean_scores(model: Any, X: Any, y: Any, cv: Any, scoring: dict[str, Any]) -> dict[str, float]:
    results = cross_validate(model, X, y, cv=cv, scoring=scoring, error_score="raise")
    return {name: float(results[f"test_{name}"].mean()) for name in scoring}


def _centred(embedding: Any) -> Any:
    """Return the rows at the size of our own and, unless they are sparse, around zero."""
    rows = check_array(embedding, accept_sparse="csr", dtype=[np.float32, np.float64])
    if not sp.issparse(rows):
        rows = rows - rows.mean(axis=0, dtype=float).astype(rows.dtype)
    return rows * size_factor(rows)


def size_factor(rows: Any) -> float:
    """Return the factor at which a default linear model suits the rows."""
    values = rows.data if sp.issparse(rows) else rows
    total = np.einsum("i,i", values.ravel(), values.ravel(), dtype=float)
    return float(_TYPICAL_LENGTH / (np.sqrt(total / rows.shape[0]) or 1))


def _directions(embedding: Any) -> Any:
    return normalize(_centred(embedding))


def _probe() -> LogisticRegression:
    model = LogisticRegression(max_iter=500)
    has_alpha = "alpha" in model.get_params()  # which replaces C from scikit-learn 1.10
    return model.set_params(**{"alpha": 0.1} if has_alpha else {"C": 10})


def _splits(kind: type, shares: Sequence[float], n_repeats: int, seed: Any) -> dict[float, Any]:
    return {share: kind(n_repeats, train_size=share, random_state=seed) for share in shares}


def _by_share(splits: dict[float, Any], score: Callable[[Any], Any]) -> pd.DataFrame:
    return pd.DataFrame(list(map(score, splits.values())), pd.Index(splits, name="train_size"))
