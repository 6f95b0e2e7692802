"""Read a later table's columns as an earlier table's were read."""

from collections import defaultdict

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed.graph._attributes import Attributes, as_sparse
from skembed.graph._cells import TRUTH
from skembed.graph._columns import Column, Columns, indicators
from skembed.graph._dates import as_seconds, parse_dates
from skembed.graph._ids import spellings
from skembed.graph._numbers import parse_numbers
from skembed.graph._validation import as_csr

_HOLDS = {
    "category": "text",
    "tag": "lists",
    "word": "free text",
    "date": "dates",
    "flag": "flags",
    "mark": "flags",
}
_EXACT_INTEGERS = 2**24
# So many new nodes without one known category are a changed column, not a new category.
_MANY_NODES = 20


def align_columns(
    attributes: Attributes, columns: Columns | None, wanted: Columns | None, n_wanted: int
) -> Attributes:
    """Return attributes in the wanted columns: by name if both have names, else by position.

    A category that is not wanted is dropped, and one that does not occur is zero.
    """
    if columns is None or wanted is None or columns == wanted:
        if attributes.shape[1] != n_wanted:
            raise ValueError(f"Expected {n_wanted} attribute columns. Got {attributes.shape[1]}.")
        return attributes
    given, by_column = _by_name(columns), as_sparse(attributes).tocsc()
    blocks, positions = [sp.csc_array((attributes.shape[0], 0))], []
    for name, targets in _by_name(wanted).items():
        if name not in given:
            raise ValueError(f"The attribute column {name!r} is missing.")
        have, want = [columns[i] for i in given[name]], [wanted[i] for i in targets]
        kinds = {have[0].kind, want[0].kind} - {""}
        if len(kinds) > 1 and kinds & {"tag", "word"}:
            raise _changed_kind(have[0], want[0], "Build both graphs in the same way.")
        convert = _to_values if want[0].category is None else _to_categories
        blocks.append(convert(by_column[:, given[name]], have, want))
        positions += targets
    return as_csr(sp.hstack(blocks, "csc")[:, np.argsort(positions)], "attributes")


def with_new_categories(old: Columns, new: Columns, attributes: sp.csr_array) -> Columns:
    """Return the old columns, followed by the categories that only the new ``attributes`` have."""
    given, added = _by_name(new), []
    for name, positions in _by_name(old).items():
        have, want = [new[i] for i in given.get(name, ())], [old[i] for i in positions]
        if have and have[0].kind == want[0].kind and want[0].category is not None:
            is_unseen = _match_categories(have, want) < 0
            if is_unseen.all() and attributes[:, given[name]].nnz >= _MANY_NODES:
                raise _nothing_matches(have[0].category, have[0], want)
            added += [column for column, unseen in zip(have, is_unseen, strict=True) if unseen]
    return (*old, *added)


def _by_name(columns: Columns) -> dict[str, list[int]]:
    positions = defaultdict(list)
    for position, column in enumerate(columns):
        positions[column.name].append(position)
    return positions


def _to_categories(block: sp.csc_array, have: list[Column], want: list[Column]) -> sp.csc_array:
    if have[0].category is not None:
        codes = _match_categories(have, want)
        if (codes < 0).all():
            raise _nothing_matches(have[0].category, have[0], want)
        return block @ indicators(codes, len(want))
    (column,), values = have, _values(block, have[0])
    known = pd.Index((_parse_categories(want, column.kind) - column.origin).astype(np.float32))
    is_inexact = column.kind == "number" and (abs(known) >= _EXACT_INTEGERS).any()
    is_unclear = is_inexact or known.dropna().has_duplicates
    is_filled = ~np.isnan(values)
    if is_unclear and is_filled.any():
        raise _changed_kind(column, want[0], "Convert it with astype('category').")
    codes = pd.Series(range(len(want)), known)[known.notna() & ~known.duplicated()]
    found = codes.reindex(values, fill_value=-1).to_numpy()
    if is_filled.any() and (found < 0).all():
        raise _nothing_matches(values[is_filled][0].item() + column.origin, column, want)
    return indicators(found, len(want))


def _to_values(block: sp.csc_array, have: list[Column], want: list[Column]) -> sp.csc_array:
    given, (fitted,) = have[0], want
    if given == fitted:
        return block
    if given.category is not None:
        meanings = _parse_categories(have, fitted.kind)
        if np.isnan(meanings).any():
            odd = have[np.isnan(meanings).argmax()].category
            raise _changed_kind(given, fitted, f"It has {odd!r}.")
        values = np.where(block.sum(axis=1) > 0, block @ meanings, np.nan)
    elif given.kind and fitted.kind and (given.kind == "date") != (fitted.kind == "date"):
        raise _changed_kind(given, fitted, "Convert it.")
    else:
        values = _values(block, given).astype(float) + given.origin
    values = np.nan_to_num(values) if fitted.kind == "mark" else values - fitted.origin
    return sp.csc_array(values[:, None])


def _values(block: sp.csc_array, column: Column) -> np.ndarray:
    """Return one column's values, with NaN for every blank cell."""
    values = block.toarray()[:, 0]
    return np.where(values == 0, np.nan, values) if column.kind == "mark" else values


def _match_categories(have: list[Column], want: list[Column]) -> np.ndarray:
    """Return the position of each category among the wanted ones, or -1. "1.0" is "1"."""
    given, wanted = (pd.Index([column.category for column in side]) for side in (have, want))
    position = {
        text: code for side in (spellings(wanted), wanted) for code, text in enumerate(side)
    }
    pairs = zip(given, spellings(given), strict=True)
    return np.array([position.get(text, position.get(short, -1)) for text, short in pairs])


def _parse_categories(columns: list[Column], kind: str) -> np.ndarray:
    """Return the value that each category would have in a column of this kind, or NaN."""
    text = pd.Series([column.category for column in columns], name=columns[0].name)
    if kind == "date":
        dates = parse_dates(text)
        return np.full(len(text), np.nan) if dates is None else as_seconds(dates)
    flags = text.str.lower().map(TRUTH).astype(float)
    return parse_numbers(text, ".").fillna(flags).to_numpy(float)


def _changed_kind(given: Column, fitted: Column, remedy: str) -> ValueError:
    before, now = (_HOLDS.get(column.kind, "numbers") for column in (fitted, given))
    return ValueError(
        f"The attribute column {given.name!r} held {before}, and now holds {now}. {remedy}"
    )


def _nothing_matches(example: object, given: Column, want: list[Column]) -> ValueError:
    return ValueError(
        f"The attribute column {given.name!r} held text such as "
        f"{[column.category for column in want[:5]]}, and none of its values now matches: it has "
        f"{example!r}. Spell them as before or, if all are new, empty the column or fit again."
    )
