"""Scores of ranked suggestions, whatever made them."""

from typing import Any

import numpy as np
import pandas as pd

from skembed._utils.rules import NONE, integer
from skembed.graph import as_frame, as_index, column, locate_ids

RANK_METRICS = "recall", "ndcg", "mrr"


def suggestion_scores(suggestions: Any, edges: Any, *, k: int | None = None) -> dict[str, float]:
    """Return the ``recall``, ``ndcg`` and ``mrr`` of each source's first ``k`` suggestions.

    Parameters
    ----------
    suggestions : DataFrame with the columns ``source`` and ``target``
        Best first for each source, from ``top_links`` or any other recommender.
    edges : DataFrame with the columns ``source`` and ``target``
        The links that should be found. Each of their sources counts equally, and scores 0
        if it has no suggestion. Ids such as ``("user", 1)`` match a column of plain ones.
    k : int, default=None
        By default, the length of the longest list.

    Examples
    --------
    >>> import pandas as pd
    >>> from skembed.evaluation import suggestion_scores
    >>> suggested = pd.DataFrame({"source": ["ann", "ann"], "target": ["tea", "jam"]})
    >>> bought = pd.DataFrame({"source": ["ann", "ann"], "target": ["jam", "oil"]})
    >>> suggestion_scores(suggested, bought)["recall"]
    0.5
    """
    (NONE | integer(1)).check("k", k)
    pairs = map(_alike, _ends(edges, "edge"), _ends(suggestions, "suggestion"))
    (sources, targets), offered = zip(*pairs, strict=True)
    if not len(sources) or sources.hasnans or targets.hasnans:
        raise ValueError("edges needs at least one row, and both ends in every row.")
    (rows, sources), (columns, targets) = sources.factorize(), targets.factorize()
    wanted = np.unique(rows * len(targets) + columns)

    listed = pd.DataFrame({"row": locate_ids(sources, offered[0], "edges"), "target": offered[1]})
    listed = listed[listed.row >= 0].drop_duplicates()
    rows, ranks = listed.row.to_numpy(), listed.groupby("row").cumcount().to_numpy()
    columns = locate_ids(targets, listed.target, "edges")
    k = k or int(ranks.max(initial=0)) + 1
    is_hit = (ranks < k) & (columns >= 0) & np.isin(rows * len(targets) + columns, wanted)
    n_wanted = np.bincount(wanted // len(targets))
    return rank_metrics(rows[is_hit], ranks[is_hit], n_wanted, k)


def rank_metrics(
    rows: np.ndarray, ranks: np.ndarray, n_wanted: np.ndarray, k: int
) -> dict[str, float]:
    """Return means over the sources, given each hit's source and its rank from 0."""
    n_found = np.bincount(rows, minlength=len(n_wanted))
    gains = np.bincount(rows, 1 / np.log2(ranks + 2), len(n_wanted))
    best_gains = np.cumsum(1 / np.log2(np.arange(n_wanted.max()) + 2))[np.minimum(n_wanted, k) - 1]
    first = np.zeros(len(n_wanted))
    np.maximum.at(first, rows, 1 / (ranks + 1))
    means = np.mean([n_found / n_wanted, gains / best_gains, first], axis=1)
    return dict(zip(RANK_METRICS, means.tolist(), strict=True))


def _ends(table: Any, what: str) -> list[pd.Index]:
    return [as_index(column(as_frame(table), end, what)) for end in ("source", "target")]


def _alike(*columns: pd.Index) -> tuple[pd.Index, ...]:
    """Drop the type from one column's ids, if the other's have none."""
    is_typed = [len(ids) > 0 and isinstance(ids[0], tuple) for ids in columns]
    if len(set(is_typed)) == 1 or not all(map(len, columns)):
        return columns
    if len(kinds := {node[0] for node in columns[is_typed.index(True)]}) > 1:
        raise ValueError(
            f"One table has ids of the types {sorted(kinds)}, and the other plain ones."
        )
    pairs = zip(columns, is_typed, strict=True)
    return tuple(as_index([node[1] for node in ids]) if typed else ids for ids, typed in pairs)
