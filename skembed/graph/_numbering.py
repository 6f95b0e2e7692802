"""Turn the ids at the ends of edges into node positions."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from skembed.graph._ids import as_index, as_node_ids, find_ids, join_ids, locate_ids

#: A code for each cell of a column, and the id of each code. Some ids may not occur.
Coded = tuple[np.ndarray, pd.Index]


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
