"""The process-wide cache of fitted steps and of whole fits."""

import copy
import itertools
import os
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import Any

from skembed._utils.rules import integer

_DEFAULT_BYTES = 2 * 2**30
_REMEMBERED_KEYS = 16_384


class FitCache:
    """A cache bounded in bytes that computes each key once, even across threads.

    A search cycles through its settings, so plain LRU would never hit when one entry
    too few fits. Here a key that comes back may only displace entries that have gone
    unused since its last turn, which keeps most of a cycle in place.
    """

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self._entries: dict[Hashable, tuple[Any, float]] = {}
        self._last_use: dict[Hashable, int] = {}
        self._clock = itertools.count()
        self.reset_locks()

    def reset_locks(self) -> None:
        self._lock = threading.Lock()
        self._key_locks: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()

    def turn(self, key: Hashable) -> Any:
        """Return the lock that threads hold while they work on ``key``."""
        with self._lock:
            return self._key_locks.setdefault(key, threading.RLock())

    def get(self, key: Hashable, compute: Callable[[], Any], size: Callable[[Any], float]) -> Any:
        """Return a copy of the value for ``key``, computing it if need be."""
        with self.turn(key):
            with self._lock:
                previous_use = self._touch(key)
                entry = self._entries.get(key)
            if entry is not None:
                return copy.deepcopy(entry[0])
            value = compute()
            n_bytes = size(value)
            with self._lock:
                if self._make_room(n_bytes, unused_since=previous_use):
                    self._entries[key] = (copy.deepcopy(value), n_bytes)
            return value

    def resize(self, max_bytes: int) -> None:
        with self._lock:
            self.max_bytes = max_bytes
            self._make_room(0, unused_since=None)

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._last_use.clear()

    def _touch(self, key: Hashable) -> int | None:
        previous = self._last_use.pop(key, None)
        self._last_use[key] = next(self._clock)
        if len(self._last_use) > _REMEMBERED_KEYS:
            oldest = next(iter(self._last_use))
            del self._last_use[oldest]
            self._entries.pop(oldest, None)
        return previous

    def _make_room(self, n_bytes: float, unused_since: int | None) -> bool:
        """Evict the oldest entries, but only if that frees enough."""
        if n_bytes > self.max_bytes:
            return False
        excess = n_bytes + sum(size for _, size in self._entries.values()) - self.max_bytes
        evicted = []
        for key, last_use in self._last_use.items():
            if excess <= 0 or (unused_since is not None and last_use > unused_since):
                break
            if key in self._entries:
                evicted.append(key)
                excess -= self._entries[key][1]
        if excess > 0:
            return False
        for key in evicted:
            del self._entries[key]
        return True


FITS = FitCache(int(os.environ.get("SKEMBED_CACHE_BYTES", _DEFAULT_BYTES)))
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=FITS.reset_locks)  # their owners are gone


def set_cache_size(n_bytes: int) -> None:
    """Set the most that this process spends on cached fits.

    The default is 2 GiB. Worker processes take the size of their own caches from the
    environment variable ``SKEMBED_CACHE_BYTES``.
    """
    integer(0).check("n_bytes", n_bytes)
    FITS.resize(n_bytes)


def clear_cache() -> None:
    """Forget every cached fit of this process."""
    FITS.clear()
