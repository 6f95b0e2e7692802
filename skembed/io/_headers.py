"""Find where a table starts, whether it has a header, and which column a name means."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skembed.graph import MISSING_WORDS

Name = str | int
END_NAMES = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("id1", "id2"),
    ("node1", "node2"),
    ("node_1", "node_2"),
    (":start_id", ":end_id"),
)
ID_NAMES = (":id", "id", "node_id", "nodeid", "node")
NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
N_FIRST_ROWS = 50  # the rows that a file's layout is told from
_NEO4J_FIELD = re.compile(r"([^:]*)(:[a-z_]+)(?:\[\]|\(.*\)|\{.*\})*")


@dataclass(frozen=True)
class TableHints:
    """What is known of a table before it is read."""

    columns: dict[str, Name | None]  # by the option that names them
    header: bool | None
    attributes: Sequence[Name] = ()
    edge_ids: pd.Index | None = None  # of a node table only
    #: Whether only a node table's ids and types will be read.
    is_bare: bool = False
    #: Whether a row of an edge list may stop after its first end.
    allows_lone_ids: bool = False

    @property
    def is_edge_list(self) -> bool:
        return self.edge_ids is None

    @property
    def names(self) -> list[str]:
        wanted = (*self.columns.values(), *self.attributes)
        return [name for name in wanted if isinstance(name, str)]

    def is_header(self, row: Sequence[str]) -> bool:
        """Return whether a row holds the names that were asked for, or else usual ones."""
        usual = END_NAMES if self.is_edge_list else [(name,) for name in ID_NAMES]
        words = {word for cell in row for word in _spellings(cell)}
        groups: Any = [self.names] if self.names else usual
        return any(words >= {name.lower() for name in group} for group in groups)

    def count_titles(self, rows: list[list[str]]) -> int:
        """Return how many of the first rows stand above the table. Data is never among them."""
        filled = [[cell for cell in row if cell] for row in rows]
        counts = Counter(cell for row in filled for cell in set(row))

        def is_data(row: list[str]) -> bool:
            if row and all(map(is_number, row)):
                return True
            if self.edge_ids is None:
                return any(counts[cell] > 1 for cell in row[:2])
            return any(cell in self.edge_ids for cell in row[:1])

        def may_be_header(at: int) -> bool:
            if not self.is_header(filled[at]) or any(is_data(r) for r in filled[:at] if len(r) > 1):
                return False
            # Amid rows just like it, "from to" or "id" is data, unless the caller named it.
            is_amid_rows = at > 1 and all(len(row) == len(filled[at]) for row in filled[:at])
            return bool(self.names) or not (at and (is_amid_rows or is_data(filled[at])))

        may_have_header = self.header is not False or self.names
        if may_have_header and (headers := list(filter(may_be_header, range(len(rows))))):
            # "Calls from Oslo to Rome" has the words of a header, but not its width.
            return next((at for at in headers if len(rows[at]) == len(rows[-1])), headers[0])
        # Above any other first row, only a lone cell that cannot be an id is surely a title.
        first = next((at for at, row in enumerate(filled) if len(row) > 1), 0)
        if not first or any(map(is_data, filled[:first])):
            return 0
        is_above_ids = is_data(filled[first]) or self.header is False
        return 0 if is_above_ids and not is_number(filled[first][0]) else first

    def name_columns(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Return the rows under their header. A column without a name keeps its position."""
        if self.names and not (self.is_edge_list and self.header is False):
            has_header = True
        elif self.header is not None:
            has_header = self.header
        else:
            has_header = self._has_header(cells)
        if not has_header:
            return cells
        names, rows = cells.iloc[0].fillna("").tolist(), cells.iloc[1:].reset_index(drop=True)
        last = max(at for at, name in enumerate(names) if name)
        again = np.flatnonzero((rows[last] == names[last]).to_numpy())
        if len(again) and (rows.iloc[again].fillna("") == names).all(axis=1).any():
            raise ValueError(f"its header, {names[:10]}, comes again among its rows.")
        return rows.set_axis([name or at for at, name in enumerate(names)], axis=1)

    def _has_header(self, cells: pd.DataFrame) -> bool:
        cells = cells[filled_columns(cells)]
        if self.edge_ids is None:
            answer = self._edges_have_header(cells)
        else:
            answer = self._nodes_have_header(cells, self.edge_ids)
        if answer is None:
            raise ValueError(
                f"its first row, {cells.iloc[0].tolist()[:10]}, may be a header. Pass header=True "
                "or header=False. If the header is further down, name its columns."
            )
        return answer

    def _edges_have_header(self, cells: pd.DataFrame) -> bool | None:
        if self.is_header(cells.iloc[0].dropna().tolist()):
            return True
        if pd.isna(cells.iat[0, 0]) and cells.shape[1] > 2 and cells.iloc[1:2, 0].eq("0").all():
            return True  # pandas wrote its row numbers
        named = [self.columns["source"], self.columns["target"]]
        ends = cells[named] if all(end in cells for end in named) else cells.iloc[:, :2]
        weights = cells.get(self.columns["weight"])
        if ends.apply(_heads_numbers).all() or (weights is not None and _heads_numbers(weights)):
            return True
        if weights is not None and is_number(weights.iloc[0]):
            return False
        if ends[:2].map(is_number).all(axis=None):
            return False
        return False if ends[1:].isin(ends.iloc[0].dropna().tolist()).any(axis=None) else None

    def _nodes_have_header(self, cells: pd.DataFrame, edge_ids: pd.Index) -> bool | None:
        ids = cells.get(self.columns["node_id"], cells.iloc[:, 0])
        if ids.iloc[0] in edge_ids:
            return False
        if self.is_header(cells.iloc[0].dropna().tolist()) or cells.apply(_heads_numbers).any():
            return True
        return False if all(map(is_number, ids[:2])) else None


def is_number(cell: object) -> bool:
    return isinstance(cell, str) and re.fullmatch(NUMBER, cell) is not None


def _heads_numbers(cells: pd.Series) -> bool:
    """Return whether a column is a word above numbers."""
    first, rest = cells.iloc[0], cells.iloc[1:1000].dropna()
    rest = rest[~rest.str.lower().isin(MISSING_WORDS)]
    is_word = pd.notna(first) and not is_number(first) and first.lower() not in MISSING_WORDS
    return bool(is_word and len(rest) and all(map(is_number, rest)))


def filled_columns(table: pd.DataFrame) -> list[Any]:
    """Return the names of the columns that are not wholly empty."""
    return [name for name, cells in table.items() if cells[:1].count() or cells.count()]


def resolve(table: pd.DataFrame, name: Any) -> Any:
    """Return the column that a position or a name, in any letter case, stands for."""
    if name is None or name in table.columns:
        return name
    if isinstance(name, str):
        return [*spelled(table.columns, name), name][0]
    if not 0 <= name < table.shape[1]:
        raise ValueError(f"There is no column {name}: the columns are {list(table.columns[:20])}.")
    return table.columns[name]


def spelled(columns: Iterable[Any], name: str) -> list[Any]:
    """Return the columns that answer to a name."""
    return [found for found in columns if name.lower() in _spellings(str(found))]


def _spellings(name: str) -> set[str]:
    """Neo4j's ``age:int`` answers to ``age``, and its ``key:ID(User)`` to ``key`` and ``:ID``."""
    field = _NEO4J_FIELD.fullmatch(name.lower())
    return {name.lower(), *(field.groups() if field else ())}
