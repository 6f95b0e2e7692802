"""Number the ids at the ends of edges, which is most of the work of reading a large file."""

import numpy as np
import pandas as pd
import pyarrow as pa

from skembed.walks._random import inlined, kernel

# Below this, Arrow is done before a kernel has been loaded.
_MANY_ROWS = 1_000_000
_BATCH = 256


def number_ends(sources: pd.Series, targets: pd.Series) -> tuple[list[np.ndarray], pd.Index]:
    """Return a code for each end, -1 where it is empty, and the text of each code."""
    chunks = [*as_text(sources).chunks, *as_text(targets).chunks]
    text = pa.chunked_array(chunks, pa.large_string())
    is_large = len(sources) >= _MANY_ROWS and not text.null_count
    encoded = _encode_by_fingerprint(text) if is_large else None
    if encoded is None:
        encoded = text.dictionary_encode().combine_chunks()
    codes = encoded.indices.fill_null(-1).to_numpy()
    return np.split(codes, 2), pd.Index(encoded.dictionary.to_pandas())


def as_text(cells: pd.Series) -> pa.ChunkedArray:
    if not isinstance(cells.dtype, pd.StringDtype):
        cells = cells.astype("string")
    text = pa.array(cells, pa.large_string())
    return text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])


def _encode_by_fingerprint(text: pa.ChunkedArray) -> pa.DictionaryArray | None:
    """Return the ends encoded, or None if two ids share a fingerprint.

    A hash table of text waits for memory three times an id. In separate passes over
    fixed-size fingerprints, the processor overlaps those waits.
    """
    keys = [_fingerprints(*_buffers(chunk)) for chunk in text.chunks if len(chunk)]
    codes, firsts = _number(np.concatenate(keys))
    distinct = text.take(firsts).combine_chunks()
    start = 0
    for chunk in text.chunks:
        if not distinct.take(codes[start : start + len(chunk)]).equals(chunk):
            return None
        start += len(chunk)
    return pa.DictionaryArray.from_arrays(codes, distinct, safe=False)


def _buffers(chunk: pa.LargeStringArray) -> tuple[np.ndarray, np.ndarray]:
    _, bounds, content = chunk.buffers()
    return (
        np.frombuffer(content, np.uint8),
        np.frombuffer(bounds, np.int64, len(chunk) + 1, 8 * chunk.offset),
    )


@kernel
def _fingerprints(content: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return the 64-bit FNV-1a hash of each string."""
    hashes = np.empty(len(bounds) - 1, np.uint64)
    for row in range(len(hashes)):
        value = np.uint64(0xCBF29CE484222325)
        for at in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            value = (value ^ np.uint64(content[at])) * np.uint64(0x100000001B3)
        hashes[row] = value
    return hashes


@kernel
def _number(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the sources' and then the targets' keys as they appear, reading row by row.

    Also return where each number first occurs.
    """
    codes, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64)
    slots = np.zeros((8 * _BATCH, 2), np.uint64)  # a key, and its code + 1
    n_rows, n_codes = len(keys) // 2, 0
    for start in range(0, n_rows, _BATCH):
        if 2 * n_codes > len(slots):
            slots = _doubled(slots)
        stop = min(start + _BATCH, n_rows)
        # Most keys are in their first slot, and look-ups without a branch run side by side.
        for row in range(start, stop):
            for at in (row, n_rows + row):
                slot = _first_slot(slots, keys[at])
                codes[at] = np.int64(slots[slot, 1]) * (slots[slot, 0] == keys[at]) - 1
        for row in range(start, stop):
            for at in (row, n_rows + row):
                if codes[at] < 0:
                    slot = _find_slot(slots, keys[at])
                    if not slots[slot, 1]:
                        firsts[n_codes] = at
                        n_codes += 1
                        slots[slot, 0], slots[slot, 1] = keys[at], n_codes
                    codes[at] = np.int64(slots[slot, 1]) - 1
    return codes, firsts[:n_codes]


@kernel
def _doubled(old: np.ndarray) -> np.ndarray:
    slots = np.zeros((2 * len(old), 2), np.uint64)
    for at in np.flatnonzero(old[:, 1]):
        slot = _find_slot(slots, old[at, 0])
        slots[slot, 0], slots[slot, 1] = old[at, 0], old[at, 1]
    return slots


@inlined
def _first_slot(slots: np.ndarray, key: np.uint64) -> int:
    return int(np.int64((key * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32))) & (len(slots) - 1)


@inlined
def _find_slot(slots: np.ndarray, key: np.uint64) -> int:
    slot = _first_slot(slots, key)
    while slots[slot, 1] and slots[slot, 0] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot
