"""The memory of a Dask cluster, whose workers may have no disk in common."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from skembed.base._store import Store

_PREFIX = "skembed-fit-"


class ClusterStore(Store):
    """Entries are published data sets in the workers' memory. Claims are scheduler events.

    A ``distributed.Lock`` would outlive a dead worker by its lease, half a minute, and would
    expire under a live one whose kernel holds the GIL for that long.
    """

    def __init__(self, client: Any, worker: str | None = None) -> None:
        self._client, self._worker = client, worker

    @contextmanager
    def claim(self, key: str) -> Iterator[bool]:
        if self._holder(key) is not None:
            yield False
            return
        token = uuid.uuid4().hex
        self._client.log_event(_PREFIX + key, {"token": token, "worker": self._worker})
        try:
            yield self._holder(key) == token
        finally:
            self._client.log_event(_PREFIX + key, {"released": token})

    def read(self, key: str) -> bytes | None:
        future = self._client.get_dataset(_PREFIX + key, default=None)
        if future is None:
            return None
        if not any(self._client.who_has([future]).values()):  # it died with its worker
            self.remove(key)
            return None
        return bytes(future.result())

    def write(self, key: str, data: bytes, max_bytes: int) -> None:
        (future,) = self._client.scatter([data], workers=self._worker, hash=False)
        self._client.set_metadata(["skembed", "sizes", key], len(data))
        self._client.publish_dataset(future, name=_PREFIX + key, override=True)
        self.trim(max_bytes)

    def sizes(self) -> dict[str, int]:
        names = (name for name in self._client.list_datasets() if str(name).startswith(_PREFIX))
        keys = [name.removeprefix(_PREFIX) for name in names]
        sizes = self._client.get_metadata(["skembed", "sizes"], {})
        return {key: sizes.get(key, 0) for key in keys}

    def remove(self, key: str) -> None:
        self._client.unpublish_dataset(_PREFIX + key)

    def read_note(self, name: str) -> bytes | None:
        return self._client.get_metadata(["skembed", name], None)

    def write_note(self, name: str, data: bytes) -> None:
        self._client.set_metadata(["skembed", name], data)

    def _holder(self, key: str) -> str | None:
        """Return the earliest claim that stands. The scheduler puts them in one order for all."""
        events = self._client.get_events(_PREFIX + key)
        released = {event.get("released") for _, event in events} | {None}
        for time, event in events:
            if event.get("token") not in released and self._has_lived(event["worker"], time):
                return event["token"]
        return None

    def _has_lived(self, worker: str, since: float) -> bool:
        # A restarted worker may have its old address.
        return worker in self._client.nthreads() and not any(
            time > since and isinstance(event, dict) and event.get("action") == "remove-worker"
            for time, event in self._client.get_events(worker)
        )
