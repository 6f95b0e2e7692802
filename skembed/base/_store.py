"""What the workers of a search need from the place where they meet."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager


class Store(ABC):
    """Fits by key, claims on keys, and a few small notes. Any call may fail."""

    @abstractmethod
    def claim(self, key: str) -> AbstractContextManager[bool]:
        """Try, without waiting, to be the only holder of ``key``. A claim dies with its process."""

    @abstractmethod
    def read(self, key: str) -> bytes | None:
        """Return a whole entry, or None."""

    @abstractmethod
    def write(self, key: str, data: bytes, max_bytes: int) -> None:
        """Add an entry, in place of the oldest ones if all would exceed ``max_bytes``."""

    @abstractmethod
    def sizes(self) -> dict[str, int]:
        """Return the size of each entry, oldest first."""

    @abstractmethod
    def remove(self, key: str) -> None:
        """Remove an entry, if it is there."""

    @abstractmethod
    def read_note(self, name: str) -> bytes | None:
        """Return a note, or None."""

    @abstractmethod
    def write_note(self, name: str, data: bytes) -> None:
        """Replace a note."""

    def trim(self, max_bytes: int) -> None:
        """Remove the oldest entries, until the rest fit."""
        sizes = self.sizes()
        excess = sum(sizes.values()) - max_bytes
        for key, size in sizes.items():
            if excess > 0:
                self.remove(key)
                excess -= size

    def clear(self) -> None:
        for key in self.sizes():
            self.remove(key)
