"""Encode a table as a matrix: a first table by what its cells show, and later ones as the first."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from pandas.api.types import is_list_like
from sklearn.feature_extraction.text import CountVectorizer

from skembed.graph._attributes import Attributes, from_blocks, indicators
from skembed.graph._cells import (
    AS_CATEGORIES,
    as_floats,
    decimal_mark,
    is_categorical,
    parse_cells,
    parse_lists,
)
from skembed.graph._columns import (
    COUNTED,
    ColumnGroup,
    Columns,
    Parsing,
    loose_spelling,
    match_names,
)
from skembed.graph._validation import plain

#: A column's block of the matrix, and what that block stands for.
Block = tuple[Attributes, ColumnGroup]

_MANY_CATEGORIES, _NEARLY_ALL = 100, 0.9
# So many later rows with several categories, and no known one, are a changed column.
_MANY_ROWS = 20
_split_words = CountVectorizer().build_analyzer()


def read_first_table(
    table: pd.DataFrame, text: Collection[Hashable] = (), decimal: str | None = None
) -> tuple[Attributes, Columns]:
    """Return the matrix of a table, and what was learned of its columns."""
    names = table.columns.map(str)
    if not names.is_unique:
        raise ValueError(f"The column {names[names.duplicated()][0]!r} occurs more than once.")
    parsing = Parsing(decimal or decimal_mark(table.drop(columns=list(text), errors="ignore")))
    blocks = [
        read_column(
            cells, ColumnGroup(str(name), "text" if name in text else "empty", parsing=parsing)
        )
        for name, cells in table.items()
    ]
    return _side_by_side(blocks, len(table))


def read_later_table(
    table: pd.DataFrame, known: Columns, present: Collection[Hashable] | None = None
) -> tuple[Attributes, Columns]:
    """Return the same for more rows of the ``known`` columns, with only these rows' categories.

    A column may be absent if it does not apply to the node types or layers that are ``present``.
    """
    if not table.columns.is_unique:
        name = table.columns[table.columns.duplicated()][0]
        raise ValueError(f"The column {name!r} occurs more than once.")
    names, blocks = match_names((group.name for group in known.groups), table.columns), []
    unsettled = [g.name for g in known.groups if not (g.parsing.decimal or g.kind in COUNTED)]
    decimal = decimal_mark(table[[names[name] for name in unsettled if name in names]])
    for group in known.groups:
        if decimal and group.name in unsettled:
            group = replace(group, parsing=replace(group.parsing, decimal=decimal))
        parts = group.components() if group.kind == "vector" and group.name not in names else []
        if group.name in names:
            blocks.append(read_column(table[names[group.name]], group))
        elif parts and all(part.name in table for part in parts):
            blocks.append((np.hstack([read_column(table[p.name], p)[0] for p in parts]), group))
        elif group.is_expected_in(present):
            raise ValueError(f"The attribute column {group.name!r} is missing.")
        else:
            blocks.append(read_column(pd.Series(np.nan, table.index), group))
    return _side_by_side(blocks, len(table))


def _side_by_side(blocks: list[Block], n_rows: int) -> tuple[Attributes, Columns]:
    matrix = from_blocks([block for block, _ in blocks], n_rows)
    return matrix, Columns(tuple(group for _, group in blocks))


def read_column(cells: pd.Series, known: ColumnGroup) -> Block:
    """Encode one column, and learn of it whatever is not ``known`` yet."""
    if known.kind == "text":
        return _count(cells, known, lambda cell: _split_words(str(cell)))
    if known.kind == "tags":
        return _count(_lists_from_text(cells), known, _tag_names)
    if known.kind == "category":
        return _categories(cells, known, is_first=False)
    kind, values, parsing = parse_cells(cells, known)
    known = known if parsing == known.parsing else replace(known, parsing=parsing)
    if kind == "category":
        return _categories(values, replace(known, kind=kind), is_first=True)
    if known.kind == "vector" or (kind == "lists" and _are_vectors(values.dropna())):
        return _vectors(values, known)
    if kind == "lists":
        return _count(values, replace(known, kind="tags"), _tag_names)
    numbers = as_floats(values)[:, None]
    kind = kind if known.kind == "empty" else known.kind
    if kind == "date":
        known = replace(known, kind=kind, origin=date_origin(numbers))
        return numbers - known.origin, known
    if kind == "flag":
        known = replace(known, kind=kind, blank_is_no=not (numbers == 0).any())
        return np.nan_to_num(numbers) if known.blank_is_no else numbers, known
    return numbers, known if kind == known.kind else replace(known, kind=kind)


def date_origin(seconds: np.ndarray) -> float:
    """Return 0 if float32 holds the dates exactly, and otherwise their median."""
    known = seconds[~np.isnan(seconds)]
    return 0.0 if (known == known.astype(np.float32)).all() else np.median(known).item()


def _categories(cells: pd.Series, known: ColumnGroup, *, is_first: bool) -> Block:
    if is_first and known.parsing.is_declared:
        cells = cells if cells.dtype == "category" else cells.astype(object).astype("category")
        known = replace(known, parsing=replace(known.parsing, order=_order_of(cells)))
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError:
        raise ValueError(f"The column {known.name!r} held text, and now holds lists.") from None
    names = [_name(value) for value in distinct.tolist()]
    is_exact = known.parsing.is_declared or is_categorical(cells)
    names = names if is_exact else [name.strip() for name in names]
    found = known.locate(names)
    names = [known.values[at] if at >= 0 else name for name, at in zip(names, found, strict=True)]
    values = known.parsing.sorted(set(names) if is_exact else set(names) - {""})
    numbers = {value: number for number, value in enumerate(values)}
    codes = np.array([*(numbers.get(name, -1) for name in names), -1])[codes]
    n_filled = np.count_nonzero(codes >= 0)
    if is_first and not is_exact and len(values) > max(_MANY_CATEGORIES, _NEARLY_ALL * n_filled):
        raise ValueError(
            f"The column {known.name!r} has {len(values):,} distinct values in {n_filled:,} rows, "
            f"such as {names[0][:80]!r}, so it looks like ids or free text. Leave it out, name "
            f"it in text= or, for an indicator of each value, {AS_CATEGORIES}."
        )
    is_all_new = known.values and len(values) > 1 and (found < 0).all()
    if is_all_new and n_filled >= _MANY_ROWS and not is_categorical(cells):
        raise nothing_matches(known, values[0], "use astype('category')")
    if not is_exact:
        _check_spellings(values, known)
    return indicators(codes, len(values)), replace(known, values=values)


def _order_of(cells: pd.Series) -> str | tuple[str, ...]:
    declared = cells.cat.categories
    if declared.dtype.kind in "iuf" and declared.is_monotonic_increasing:
        return "numbers"
    names = [_name(category) for category in declared.tolist()]
    return "text" if names == sorted(names) else tuple(names)


def _check_spellings(values: tuple[str, ...], known: ColumnGroup) -> None:
    seen: dict[str, str] = {}
    for value, at in zip(values, known.locate(values), strict=True):
        loose = loose_spelling(value)
        twin = known.by_loose_spelling.get(loose) or seen.setdefault(loose, value)
        if twin != value and at < 0:
            raise ValueError(
                f"The column {known.name!r} holds {[twin, value]}, which may be one category. "
                f"Spell them alike or, to keep them apart, {AS_CATEGORIES}."
            )


def nothing_matches(known: ColumnGroup, example: object, remedy: str) -> ValueError:
    return ValueError(
        f"The column {known.name!r} held text such as {list(known.values[:5])}, and none of its "
        f"values now matches: it has {example!r}. Spell them as before or, if all are new, "
        f"{remedy}."
    )


def _name(value: Any) -> str:
    """One missing value turns integers into floats, which must not rename them."""
    value = plain(value)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _tag_names(cell: Any) -> list[str]:
    """A lone value is one tag."""
    return [_name(tag) for tag in (cell if is_list_like(cell) else [cell]) if tag is not None]


def _lists_from_text(cells: pd.Series) -> pd.Series:
    """Return later cells of tags, in which a list may be written as text."""
    if pd.api.types.infer_dtype(cells) != "string":
        return cells
    text = cells.reset_index(drop=True).str.strip().replace("", None)
    parsed = parse_lists(text.dropna(), Parsing())
    return text if parsed is None else parsed[0].reindex(text.index)


def _count(cells: pd.Series, known: ColumnGroup, split: Callable[[Any], list[str]]) -> Block:
    filled = [
        cell if is_filled else None for cell, is_filled in zip(cells, cells.notna(), strict=True)
    ]
    vectoriser = CountVectorizer(
        analyzer=lambda cell: [] if cell is None else split(cell), dtype=np.float32
    )
    if not any(map(vectoriser.analyzer, filled)):
        return sp.csr_array((len(cells), 0), dtype=np.float32), replace(known, values=())
    counts = sp.csr_array(vectoriser.fit_transform(filled))
    return counts, replace(known, values=tuple(vectoriser.get_feature_names_out()))


def _are_vectors(cells: pd.Series) -> bool:
    """Lists of floats are vectors, and sets, text or integers of any length are tags."""
    lists = [items for items in cells if len(items)]
    if not lists or any(isinstance(items, set | frozenset) for items in lists):
        return False
    kinds = {np.asarray(items).dtype.kind for items in lists}
    if not kinds <= set("biuf") or ("f" not in kinds and len(set(map(np.shape, lists))) > 1):
        return False
    if kinds <= set("iu") and np.diff(np.sort(np.reshape(lists, (len(lists), -1)))).all():
        raise ValueError(  # as no tag comes twice in a cell
            f"The column {cells.name!r} holds lists of integers, such as {list(lists[0])[:5]}, "
            "which may be tags or vectors. Write tags as text, and vectors as floats."
        )
    return True


def _vectors(cells: pd.Series, known: ColumnGroup) -> Block:
    is_filled = cells.map(len, na_action="ignore").fillna(0).to_numpy() > 0
    lengths = set(map(np.size, cells[is_filled])) | (
        {known.length} if known.kind == "vector" else set()
    )
    if len(lengths) > 1:
        raise ValueError(
            f"The column {known.name!r} holds vectors of different lengths: {sorted(lengths)[:5]}."
        )
    vectors = np.full((len(cells), *lengths), np.nan)
    try:
        vectors[is_filled] = np.array(cells[is_filled].tolist(), float).reshape(-1, *lengths)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The column {known.name!r} must hold vectors: {error}") from None
    return vectors, replace(known, kind="vector", length=vectors.shape[1])
