"""What the columns of an attribute matrix stand for, and how their cells were read."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

#: The kinds that have a column for each of their values.
COUNTED = ("category", "tags", "text")
#: The kinds whose columns mean something only together.
WIDE_KINDS = ("text", "tags", "vector")
# The kinds under the names that `Column` has for them.
_FLAT_KINDS = {"tags": "tag", "text": "word", "vector": "number", "empty": "", "unknown": ""}


class Record:
    """A dataclass that is stored by its fields, without what it has cached."""

    def __getstate__(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self)}  # type: ignore[arg-type]


@dataclass(frozen=True)
class Parsing(Record):
    """How a column's cells are written. None means that no cell has shown it yet."""

    decimal: str | None = None
    #: Whether cells such as 1.200 were read as fractions only because nothing said otherwise.
    is_decimal_assumed: bool = False
    #: A currency or per cent sign that every number has.
    unit: str | None = None
    day_first: bool | None = None
    #: Whether the user declared the categories, which then count exactly as written.
    is_declared: bool = False
    #: Categories are sorted as "text", as "numbers", or like these declared ones.
    order: str | tuple[str, ...] = "text"

    def sorted(self, values: Iterable[str]) -> tuple[str, ...]:
        key: Callable[[str], Any] | None = _numbers_first if self.order == "numbers" else None
        if isinstance(self.order, tuple):
            ranks = {value: rank for rank, value in enumerate(self.order)}
            return tuple(sorted(values, key=lambda value: (ranks.get(value, len(ranks)), value)))
        return tuple(sorted(values, key=key))


def _numbers_first(value: str) -> tuple[Decimal, str]:
    return Decimal(value if re.fullmatch(r"-?\d+(\.\d+)?(e[-+]\d+)?", value) else "inf"), value


@dataclass(frozen=True)
class ColumnGroup(Record):
    """One of the user's columns, which takes up one or more columns of the matrix.

    Two groups are equal if their matrix columns mean the same.
    """

    name: str
    #: "number", "flag", "date", "category", "tags", "text" or "vector". It is "empty" until a
    #: cell is filled, and "unknown" for a number, flag or date that was stored without its kind.
    kind: str = "empty"
    #: The categories, tags or words.
    values: tuple[str, ...] = ()
    #: The length of a vector.
    length: int = 1
    #: Dates are seconds from here, since float32 counts those from 1970 in steps of 128.
    origin: float = 0.0
    #: In a flag that never says no, a blank is 0 and not missing.
    blank_is_no: bool = False
    parsing: Parsing = field(default=Parsing(), compare=False)
    #: The node types or layers in which it has a value, or None if the graph has none.
    applies_to: tuple[Hashable, ...] | None = field(default=None, compare=False)

    @property
    def width(self) -> int:
        return len(self.values) if self.kind in COUNTED else self.length

    def locate(self, values: Iterable[str]) -> np.ndarray:
        """Return the position of each category, tag or word, or -1. "1.0" is "1"."""
        known = self._positions
        return np.array([known.get(v, known.get(_shortest(v), -1)) for v in values], int)

    def is_expected_in(self, present: Collection[Hashable] | None) -> bool:
        """Return whether rows of these node types or layers should have this column."""
        if present is None or self.applies_to is None:
            return present is None or bool(present)
        return not set(self.applies_to).isdisjoint(present)

    def components(self) -> list["ColumnGroup"]:
        """Return a group of numbers for each entry of a vector."""
        return [
            replace(self, name=f"{self.name}_{i}", kind="number", length=1)
            for i in range(self.length)
        ]

    @cached_property
    def by_loose_spelling(self) -> dict[str, str]:
        return {loose_spelling(value): value for value in self.values}

    @cached_property
    def _positions(self) -> dict[str, int]:
        exact = {value: position for position, value in enumerate(self.values)}
        return {_shortest(value): at for value, at in exact.items() if ".0" in value} | exact


def _shortest(value: str) -> str:
    return re.sub(r"^(-?\d+)\.0+$", r"\1", value) if ".0" in value else value


def loose_spelling(value: str) -> str:
    """Return text in which "Oslo", "OSLO" and "Oslo." are alike."""
    return unicodedata.normalize("NFKC", value).casefold().rstrip(".")


class Column(NamedTuple):
    """One column of the matrix. Fingerprints hash this form, and formats 1 to 3 stored it."""

    name: str
    category: str | None = None
    kind: str = ""
    origin: float = 0.0


@dataclass(frozen=True)
class Columns(Record):
    """The groups of a matrix, in order."""

    groups: tuple[ColumnGroup, ...] = ()
    #: Where the groups' columns are, if not side by side, as in grown graphs of format 3.
    order: tuple[int, ...] | None = None

    @property
    def width(self) -> int:
        return sum(group.width for group in self.groups)

    def __iter__(self) -> Iterator[tuple[ColumnGroup, np.ndarray]]:
        """Yield each group with the positions of its columns."""
        return zip(self.groups, self._positions, strict=True)

    @property
    def names(self) -> list[str]:
        return [c.name if c.category is None else f"{c.name}={c.category}" for c in self.flat()]

    def knowing(self, later: "Columns | None") -> "Columns":
        """Return these groups with what later rows have shown of their kind and parsing."""

        def informed(own: ColumnGroup, other: ColumnGroup) -> ColumnGroup:
            if own.kind == "empty":
                return other
            is_same = own.kind in COUNTED or own.parsing == other.parsing
            return own if is_same else replace(own, parsing=other.parsing)

        return replace(self, groups=tuple(map(informed, self.groups, (later or self).groups)))

    def flat(self) -> tuple[Column, ...]:
        columns: list[Column] = []
        for group in self.groups:
            kind = "mark" if group.blank_is_no else _FLAT_KINDS.get(group.kind, group.kind)
            if group.kind in COUNTED:
                columns += [Column(group.name, value, kind) for value in group.values]
            else:
                parts = group.components() if group.kind == "vector" else [group]
                columns += [Column(part.name, None, kind, group.origin) for part in parts]
        return tuple(
            columns if self.order is None else (columns[i] for i in np.argsort(self.order))
        )

    @cached_property
    def _positions(self) -> list[np.ndarray]:
        order = np.arange(self.width) if self.order is None else np.array(self.order)
        return np.split(order, np.cumsum([group.width for group in self.groups], dtype=int))[:-1]


def match_names(wanted: Iterable[str], given: Iterable[Hashable]) -> dict[str, Any]:
    """Return the given name for each wanted one that has it, if need be in another letter case."""
    exact, wanted = {str(name): name for name in given}, list(wanted)
    spare = defaultdict(list)
    for text in exact.keys() - wanted:
        spare[text.casefold()].append(exact[text])
    found = {name: [exact[name]] if name in exact else spare[name.casefold()] for name in wanted}
    return {name: matches[0] for name, matches in found.items() if len(matches) == 1}
