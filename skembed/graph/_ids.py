"""The one rule for which ids name the same node, and the position that each gets."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skembed.graph._validation import plain

_WHOLE_NUMBER = r"(0|-?[1-9]\d{0,17})(\.0+)?"
_AS_ONE_TYPE = "Convert one, with astype(str) or astype(int)."

#: A code for each cell of a column, and the id of each code. Some ids may not occur.
Coded = tuple[np.ndarray, pd.Index]


def as_index(values: Any) -> pd.Index:
    """Return ids as a flat index, in which a tuple is one id and a whole float an integer."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise TypeError(f"Expected a list of node ids. Got {values!r}.")
    if isinstance(values, pd.Index) and values.inferred_type == "string":
        return values.rename(None)  # a copy would forget that it is unique
    if getattr(values, "ndim", None) == 1 and not isinstance(values, pd.MultiIndex):
        index = pd.Index(values, tupleize_cols=False, copy=True)
    elif isinstance(values, range):
        index = pd.Index(values)
    else:
        index = pd.Index(list(values), dtype=object, tupleize_cols=False)
    if index.hasnans:
        return index.rename(None)
    if isinstance(index, pd.CategoricalIndex):
        index = index.categories.take(index.codes)
    if index.dtype.kind in "iuf" and not isinstance(index.dtype, np.dtype):
        index = pd.Index(index.to_numpy())
    if index.inferred_type == "mixed-integer-float":  # a common type would round long integers
        index = pd.Index([_whole(node) for node in index], dtype=object)
    if index.inferred_type != "mixed-integer-float":
        index = index.infer_objects()
    return (_without_floats(index) if index.dtype.kind == "f" else index).rename(None)


def _whole(node: Any) -> Any:
    return _without_floats(pd.Index([node])).tolist()[0] if isinstance(node, float) else node


def _without_floats(ids: pd.Index) -> pd.Index:
    values = ids.to_numpy()
    is_rounded = np.spacing(np.abs(values)) > 1
    if is_rounded.any():
        raise ValueError(
            f"The node id {plain(values[is_rounded][0])!r} is a float, too large to have kept all "
            "its digits. Read the ids as integers or as text."
        )
    return ids.astype(np.int64) if (values == np.round(values)).all() else ids


def ids_from_text(ids: pd.Index) -> pd.Index:
    """Return integers if every id is the plain text of one, as "2" or "2.0" but not "02"."""
    is_text = ids.inferred_type == "string"
    if is_text and all(part.str.fullmatch(_WHOLE_NUMBER).all() for part in (ids[:100], ids)):
        return spellings(ids).astype(np.int64)
    return ids


def spellings(ids: pd.Index) -> pd.Index:
    """Return each id as text, in which 1, 1.0, "1" and "1.0" are alike."""
    text = ids if ids.inferred_type == "string" else pd.Index(list(map(_spelling, ids)), dtype=str)
    if not text.str.contains(".0", regex=False).any():
        return text
    return text.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)


def _spelling(node: Any) -> str:
    return "\x1f".join(map(str, node)) + "\x1f" if isinstance(node, tuple) else str(node)


def join_ids(first: pd.Index, second: pd.Index) -> pd.Index:
    """Return one index after the other, without a common type that would round either."""
    if first.dtype != second.dtype:
        first, second = first.astype(object), second.astype(object)
        return as_index([*first, *second])
    return first.append(second)


def as_node_ids(values: Any) -> pd.Index:
    """Return ids as an index, refusing missing ones and any two that may be one node."""
    ids = as_index(values)
    if ids.hasnans:
        raise ValueError(f"The node id in row {ids.isna().argmax()} is missing.")
    if not ids.is_unique:
        raise ValueError(f"The node id {plain(ids[ids.duplicated()][0])!r} occurs more than once.")
    text = spellings(ids) if ids.dtype.kind in "OU" else ids
    if not text.is_unique:
        twins = ids[text == text[text.duplicated()][0]].tolist()
        raise ValueError(
            f"The ids {twins} may be one node, with some ids as numbers and the other as text, or "
            f"written in two ways. {_AS_ONE_TYPE} If they are two nodes, rename one."
        )
    return ids


class Lookup(ABC):
    """Finds nodes by id."""

    @staticmethod
    def among(ids: pd.Index) -> "Lookup":
        return _IndexLookup(ids)

    @abstractmethod
    def ids_at(self, nodes: np.ndarray) -> pd.Index: ...

    @abstractmethod
    def match(self, wanted: pd.Index) -> tuple[np.ndarray, np.ndarray]:
        """Return each id's position or -1, and whether it is there only in another spelling."""

    def locate(self, wanted: Any, where: str = "the graph") -> np.ndarray:
        """Return the position of each wanted id, or -1. One known in another type is an error."""
        wanted = as_index(wanted)
        positions, is_twin = self.match(wanted)
        if is_twin.any():
            twin = self.ids_at(positions[is_twin][:1])[0]
            raise ValueError(
                f"The node id {plain(wanted[is_twin][0])!r} is not in {where}. It has "
                f"{plain(twin)!r}: one side holds the ids as numbers and the other as text, or "
                f"writes them in another way. {_AS_ONE_TYPE}"
            )
        return positions

    def find(self, wanted: Any, where: str = "the graph") -> np.ndarray:
        """Return the position of each wanted id, or raise an error that names an unknown one."""
        wanted = as_index(wanted)
        positions = self.locate(wanted, where)
        if (positions < 0).any():
            unknown = plain(wanted[positions.argmin()])
            raise ValueError(f"The node id {unknown!r} is not in {where}.{self._hint(unknown)}")
        return positions

    def _hint(self, unknown: Any) -> str:
        with suppress(IndexError):  # there may be no id
            first = self.ids_at(np.zeros(1, int))[0]
            if isinstance(first, tuple) and not isinstance(unknown, tuple):
                return f" Pass a list of pairs, such as [{first!r}]."
        return ""


class _IndexLookup(Lookup):
    """After the first calls, the time does not depend on the number of known ids."""

    def __init__(self, ids: pd.Index) -> None:
        self._ids = ids
        self._lock = threading.Lock()  # pandas fills its hash tables on first use, unguarded

    def ids_at(self, nodes: np.ndarray) -> pd.Index:
        return self._ids[nodes]

    def match(self, wanted: pd.Index) -> tuple[np.ndarray, np.ndarray]:
        known, kinds = self._ids, {self._ids.dtype.kind, wanted.dtype.kind}
        is_twin = np.zeros(len(wanted), bool)
        if known.dtype == object or ("f" in kinds and len(kinds) > 1):
            known, wanted = self._objects, wanted.astype(object)
        with self._lock:
            positions = known.get_indexer(wanted)
            is_unknown = positions < 0
            if is_unknown.any() and not kinds <= set("iu"):
                texts, firsts = self._spellings
                found = texts.get_indexer(spellings(wanted[is_unknown]).astype(texts.dtype))
                positions[is_unknown], is_twin[is_unknown] = firsts[found], found >= 0
        return positions, is_twin

    @cached_property
    def _objects(self) -> pd.Index:
        return self._ids if self._ids.dtype == object else self._ids.astype(object)

    @cached_property
    def _spellings(self) -> tuple[pd.Index, np.ndarray]:
        """The distinct spellings; and the first position of each, followed by -1."""
        texts = spellings(self._ids)
        firsts = np.arange(len(texts)) if texts.is_unique else np.flatnonzero(~texts.duplicated())
        return texts if texts.is_unique else texts[firsts], np.append(firsts, -1)


def locate_ids(known: pd.Index, wanted: Any, where: str = "the graph") -> np.ndarray:
    return Lookup.among(known).locate(wanted, where)


def find_ids(known: pd.Index, wanted: Any, where: str = "the graph") -> np.ndarray:
    return Lookup.among(known).find(wanted, where)


def encode(ends: pd.Series, node_type: Hashable | None = None) -> Coded:
    """With a ``node_type``, each id is a pair of that type and the cell."""
    if ends.dtype == "category":
        codes, ids = ends.cat.codes.to_numpy(), ends.cat.categories
    else:
        codes, ids = pd.factorize(ends)
    return codes, ids if node_type is None else typed_ids([node_type] * len(ids), ids)


def typed_ids(types: list[Hashable], ids: pd.Index) -> pd.Index:
    return as_index(list(zip(types, as_index(ids).tolist(), strict=True)))


def number_ends(sources: Coded, targets: Coded) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    """Number the nodes as they first appear or, if their ids are 0 to n - 1, by those."""
    ids, source_codes, target_codes = _number_by_appearance(sources, targets)
    if not are_positions(ids := as_index(ids)):
        return ids, source_codes, target_codes
    numbers = ids.to_numpy(np.int32)
    return pd.Index(np.sort(ids.to_numpy())), numbers[source_codes], numbers[target_codes]


def are_positions(ids: pd.Index) -> bool:
    """Return whether distinct ids are 0 to n - 1, in any order."""
    return ids.dtype.kind in "iu" and len(ids) > 0 and (ids.min(), ids.max()) == (0, len(ids) - 1)


def _number_by_appearance(
    sources: Coded, targets: Coded
) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    """Number the nodes as they first appear, reading row by row."""
    (source_codes, ids), (target_codes, target_ids) = sources, targets
    if ids is not target_ids:
        codes, joined = pd.factorize(join_ids(as_index(ids), as_index(target_ids)))
        source_codes, target_codes = codes[source_codes], codes[len(ids) :][target_codes]
        ids = as_index(joined)
    never = 2 * len(source_codes)
    first_seen = np.full(len(ids), never, np.min_scalar_type(never))
    for end, codes in enumerate((source_codes, target_codes)):
        np.minimum.at(first_seen, codes, np.arange(end, never, 2, dtype=first_seen.dtype))
    if (first_seen < np.append(first_seen[1:], never)).all():
        return ids, source_codes, target_codes
    order = np.argsort(first_seen)[: np.count_nonzero(first_seen < never)]
    numbers = np.zeros(len(ids), np.int32)
    numbers[order] = np.arange(len(order))
    return ids[order], numbers[source_codes], numbers[target_codes]


def number_in_table(
    listed: pd.Index, sources: Coded, targets: Coded, unknown_nodes: str
) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    """Number the nodes as they are ``listed``. Others are an error, -1, or come after those."""
    seen, source_codes, target_codes = _number_by_appearance(sources, targets)
    positions = locate_ids(listed, seen, "the node table")
    is_unknown = positions < 0
    if len(seen) and len(listed) and is_unknown.all():
        raise ValueError(
            f"No end of an edge, such as {seen[:1].tolist()[0]!r}, is in the node table, whose ids "
            f"start with {listed[:3].tolist()}. Name the column that holds them with node_id=."
        )
    if unknown_nodes == "error" and is_unknown.any():
        where = "the node table. To keep or skip such edges, pass unknown_nodes='add' or 'drop'"
        find_ids(listed, seen[is_unknown], where)  # which names the first
    if unknown_nodes == "add" and is_unknown.any():
        positions[is_unknown] = len(listed) + np.arange(is_unknown.sum())
        listed = as_node_ids(join_ids(listed, as_index(seen[is_unknown])))
    return listed, positions[source_codes], positions[target_codes]
