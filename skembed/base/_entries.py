"""Plain values and arrays as bytes, for other processes. Reading them runs no code."""

import io
import json
from typing import Any

import numpy as np


def to_bytes(value: Any) -> bytes:
    """Return a zip of JSON and arrays. Raise TypeError for anything but plain data."""
    arrays: list[Any] = []

    def encode(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic) and not item.dtype.hasobject:
            arrays.append(item)
            return {"array" if isinstance(item, np.ndarray) else "scalar": len(arrays) - 1}
        if isinstance(item, dict):
            return {"dict": [[encode(key), encode(part)] for key, part in item.items()]}
        if isinstance(item, tuple):
            return {"tuple": encode(list(item))}
        return list(map(encode, item)) if isinstance(item, list) else item

    text, file = json.dumps(encode(value)), io.BytesIO()
    np.savez(file, *arrays, json=np.frombuffer(text.encode(), np.uint8))
    return file.getvalue()


def from_bytes(data: bytes) -> Any:
    """Return what `to_bytes` was given. The zip's checksums reveal any damage."""
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:

        def decode(tagged: dict[str, Any]) -> Any:
            ((kind, content),) = tagged.items()
            if kind in ("dict", "tuple"):
                return dict(content) if kind == "dict" else tuple(content)
            array = arrays[f"arr_{content}"]
            return array if kind == "array" else array[()]

        return json.loads(arrays["json"].tobytes(), object_hook=decode)
