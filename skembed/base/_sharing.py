"""Train each setting once among all of joblib's workers.

A worker claims a setting, trains it and leaves the fit in a store. One that finds its setting
claimed trains a later setting of the search meanwhile. Whatever goes wrong with the store only
loses the sharing: the caller then fits as it would alone.
"""

import hashlib
import logging
import multiprocessing
import os
import threading
import time
import uuid
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from joblib.parallel import effective_n_jobs, get_active_backend

from skembed._parameters import integer
from skembed.base._cache import FITS
from skembed.base._cluster_store import ClusterStore
from skembed.base._entries import from_bytes, to_bytes
from skembed.base._folder_store import FolderStore
from skembed.base._searches import calling_search, settings_of
from skembed.base._store import Store
from skembed.base._stored import restore_steps, store_steps
from skembed.graph import Context, view
from skembed.steps import Step

_POLL_SECONDS = 0.02
#: The entry of a fit that cannot be shared, so that workers do not queue up to repeat it.
_NOT_SHARED = b""
_IS_TRAINING = ContextVar("is_training", default=False)
#: In a parent, what its running searches will ask for.
_PLANS: dict[str, dict[str, Any]] = {}
#: In a worker, the mark that the latest `clear_cache` left in the store.
_last_clearing: bytes | None = None


def shared_fit(estimator: Any, context: Context) -> tuple[dict[str, Step], np.ndarray] | None:
    """Return the steps and vectors of this fit, or None if the caller must fit on its own."""
    if _IS_TRAINING.get() or not _is_ours(estimator):
        return None
    with _or_unshared():
        data = None
        if store := _worker_store():
            data = _Worker(store, context).obtain(estimator)
        elif _PLANS and calling_search() is not None and (store := _parent_store()):
            data = store.read(_key(estimator, context))  # the final refit
        if data:
            steps, vectors = from_bytes(data)
            return restore_steps(steps), vectors
    return None


def announce_search(estimator: Any, clone: Any) -> None:
    """If a parallel search has just cloned ``estimator``, tell its workers what is to come."""
    with _or_unshared():
        search = calling_search() if _is_ours(estimator) else None
        if search is None or (n_workers := effective_n_jobs(search.n_jobs)) == 1:
            return
        settings = (type(estimator)(**setting) for setting in settings_of(estimator, search))
        distinct = {_name(each): each._parameters() for each in settings if each._is_cacheable()}
        if distinct and (store := _parent_store()):
            token = uuid.uuid4().hex
            _PLANS[token] = {"settings": distinct, "reach": 2 * n_workers}
            # The search holds this first clone until its fit returns.
            weakref.finalize(clone, _withdraw, store, token)
            _publish(store)


def set_cache_size(n_bytes: int) -> None:
    """Set the most that this process spends on cached fits, and that its workers share.

    The default is 2 GiB. Worker processes take the size of their own caches from the
    environment variable ``SKEMBED_CACHE_BYTES``.
    """
    integer(0).check("n_bytes", n_bytes)
    FITS.resize(n_bytes)
    with _or_unshared():
        store = _cluster_store() or FolderStore(os.getpid())
        _publish(store)
        store.trim(n_bytes)


def clear_cache() -> None:
    """Forget every cached fit of this process, and of its joblib workers."""
    FITS.clear()
    with _or_unshared():
        store = _cluster_store()
        if store is None and FolderStore.exists(os.getpid()):
            store = FolderStore(os.getpid())
        if store:
            store.clear()
            store.write_note("clearing", uuid.uuid4().bytes)


class _Worker:
    """One task's dealings with the store."""

    def __init__(self, store: Store, context: Context) -> None:
        global _last_clearing
        self._store, self._context = store, context
        if (clearing := store.read_note("clearing")) != _last_clearing:
            _last_clearing = clearing
            FITS.clear()
        notice = store.read_note("notice")
        max_bytes, plans = from_bytes(notice) if notice else (FITS.max_bytes, [])
        self._max_bytes: int = max_bytes
        self._plans: list[dict[str, Any]] = plans

    def obtain(self, estimator: Any) -> bytes | None:
        """Return the entry of a setting, once this worker or another has trained it."""
        if not self._has_room_for(estimator):
            return None
        key = _key(estimator, self._context)
        later = filter(self._has_room_for, self._later_settings(estimator))
        while (data := self._store.read(key)) is None:
            if (data := self._train_if_free(estimator)) is not None:
                break
            if all(self._train_if_free(other) is None for other in later):  # stops after one
                time.sleep(_POLL_SECONDS)
        return data

    def _later_settings(self, estimator: Any) -> Iterator[Any]:
        """Yield the next few settings. Any further ahead might be displaced before their turn."""
        name = _name(estimator)
        for plan in self._plans:
            if name in (names := list(plan["settings"])):
                for later in names[names.index(name) + 1 :][: plan["reach"]]:
                    yield type(estimator)(**plan["settings"][later])

    def _has_room_for(self, estimator: Any) -> bool:
        return 4 * self._context.n_nodes * estimator.n_components < self._max_bytes

    def _train_if_free(self, estimator: Any) -> bytes | None:
        """Train a setting and return its entry, unless another worker does or did."""
        key = _key(estimator, self._context)
        with self._store.claim(key) as is_mine:
            if not is_mine or key in self._store.sizes():
                return None
            with _or_unshared():  # if the fit itself fails, its own task will raise that
                data = self._train(estimator)
                self._store.write(key, data, self._max_bytes)
                return data
            self._store.write(key, _NOT_SHARED, self._max_bytes)
            return _NOT_SHARED

    def _train(self, estimator: Any) -> bytes:
        mark = _IS_TRAINING.set(True)
        try:
            fitted = type(estimator)(**estimator.get_params(deep=False)).fit(view(self._context))
        finally:
            _IS_TRAINING.reset(mark)
        data = to_bytes((store_steps(fitted.steps_), fitted.embedding_))
        return data if len(data) <= self._max_bytes else _NOT_SHARED


@contextmanager
def _or_unshared() -> Iterator[None]:
    try:
        yield
    except Exception:
        logging.getLogger(__name__).debug("Fits are not shared.", exc_info=True)


def _cluster_store() -> Store | None:
    client = getattr(get_active_backend()[0], "client", None)  # only Dask's backend has one
    return None if client is None else ClusterStore(client)


def _worker_store() -> Store | None:
    """Return the store if this is a task in one of joblib's worker processes."""
    backend = get_active_backend()[0]
    if hasattr(backend, "client"):
        from distributed import get_worker

        with suppress(ValueError):
            return ClusterStore(backend.client, get_worker().address)
    elif backend.nesting_level and threading.current_thread() is threading.main_thread():
        parent = multiprocessing.parent_process()
        return FolderStore(parent.pid) if parent and parent.pid else None
    return None


def _parent_store() -> Store | None:
    if getattr(get_active_backend()[0], "uses_threads", False):
        return None
    return _cluster_store() or FolderStore(os.getpid())


def _publish(store: Store) -> None:
    store.write_note("notice", to_bytes((FITS.max_bytes, list(_PLANS.values()))))


def _withdraw(store: Store, token: str) -> None:
    del _PLANS[token]
    with _or_unshared():
        _publish(store)
        if isinstance(store, ClusterStore) and not _PLANS:  # a cluster outlives this process
            store.clear()


def _is_ours(estimator: Any) -> bool:
    """Return whether `_code_version` covers this class. A user's may be redefined at any time."""
    return type(estimator).__module__.startswith("skembed.")


def _name(estimator: Any) -> str:
    return repr((type(estimator).__name__, estimator._parameters()))


def _key(estimator: Any, context: Context) -> str:
    text = repr((_code_version(), context.schema.cache_key, _name(estimator)))
    return hashlib.sha256(text.encode()).hexdigest()


@cache
def _code_version() -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    libraries = ("numba", "numpy", "scikit-learn", "scipy", "skorch", "torch")
    return repr((digest.hexdigest(), *map(version, libraries)))
