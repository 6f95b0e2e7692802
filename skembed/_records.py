"""Plain data that fitted estimators and graphs are made of."""

from dataclasses import dataclass
from typing import ClassVar, dataclass_transform


@dataclass_transform(frozen_default=True, eq_default=False)
class Record:
    """A frozen dataclass of arrays and simple values, which ``save`` can write.

    Class and field names are part of the file format: renaming one needs a migration.
    """

    by_name: ClassVar[dict[str, type["Record"]]] = {}

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False, repr=False)(cls)
        Record.by_name.setdefault(cls.__name__, cls)
