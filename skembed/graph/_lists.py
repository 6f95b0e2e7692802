"""Cells that hold several values: free text, tags, or a ready-made vector."""

import ast
import re
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer

from skembed.graph._validation import plain


class Words(tuple[str, ...]):
    """The words of a cell of free text."""


def as_words(cells: pd.Series) -> pd.Series:
    """Return free text as each cell's words, in lower case."""
    split = CountVectorizer().build_analyzer()
    return cells.astype(object).map(lambda text: Words(split(str(text))), na_action="ignore")


def as_tags(cells: pd.Series) -> pd.Series:
    """Return lists as tags, whatever their items look like. A lone value is one tag."""

    def tags(cell: Any) -> list[str]:
        return [tag_name(tag) for tag in (cell if pd.api.types.is_list_like(cell) else [cell])]

    return cells.astype(object).map(tags, na_action="ignore")


def tag_name(tag: Any) -> str:
    """One missing value turns integers into floats, which must not rename them."""
    tag = plain(tag)
    return str(int(tag) if isinstance(tag, float) and tag.is_integer() else tag)


def parse_lists(text: pd.Series) -> pd.Series | None:
    """Return the lists that Python, JSON or NumPy wrote as text, or None if some cell is none."""
    if not (text.str.startswith("[") & text.str.endswith("]")).all():
        return None

    def parse(cell: str) -> Any:
        has_commas = "," in re.sub(r"'[^']*'|\"[^\"]*\"", "", cell)
        items = re.findall(r"'[^']*'|\"[^\"]*\"|[^\s\[\]]+", cell)
        return ast.literal_eval(cell if has_commas else f"[{','.join(items)}]")

    try:
        lists = text.astype(object).map(parse)
    except (SyntaxError, TypeError, ValueError, MemoryError, RecursionError):
        return None
    if any(item is ... for items in lists for item in items):
        raise ValueError(f"The column {text.name!r} holds lists that were cut short with '...'.")
    return lists


def as_vectors(cells: pd.Series) -> np.ndarray | None:
    """Return a row for each cell if the lists are vectors, and None if they are tags."""
    is_filled = cells.map(len, na_action="ignore").fillna(0).to_numpy() > 0
    lists = cells[is_filled].tolist()
    if not lists or any(isinstance(items, set | frozenset) for items in lists):
        return None
    kinds = {np.asarray(items).dtype.kind for items in lists}
    if not kinds <= set("biuf"):
        return None
    if len({np.shape(items) for items in lists}) > 1:
        if "f" in kinds:
            raise ValueError(f"The column {cells.name!r} holds vectors of different lengths.")
        return None
    values = np.array(lists, float).reshape(len(lists), -1)
    if kinds <= set("iu") and np.diff(np.sort(values)).all():  # no tag comes twice in a cell
        raise ValueError(
            f"The column {cells.name!r} holds lists of integers, such as {list(lists[0])[:5]}, "
            "which may be tags or vectors. Write tags as text, and vectors as floats."
        )
    vectors = np.full((len(cells), values.shape[1]), np.nan)
    vectors[is_filled] = values
    return vectors


def count_tags(cells: pd.Series) -> tuple[sp.csc_array, list[str]]:
    """Return how often each cell has each tag, and the tags."""
    lists: list[Any] = [
        [] if is_missing else items for items, is_missing in zip(cells, cells.isna(), strict=True)
    ]
    if not any(map(len, lists)):
        return sp.csc_array((len(lists), 0)), []
    vectoriser = CountVectorizer(analyzer=_names, dtype=np.float32)
    return sp.csc_array(
        vectoriser.fit_transform(lists)
    ), vectoriser.get_feature_names_out().tolist()


def _names(items: Any) -> Any:
    return items if isinstance(items, Words) else [tag_name(t) for t in items if t is not None]
