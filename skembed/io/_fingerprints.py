"""Dictionary-encode many ids faster than Arrow does."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from skembed._kernels import inlined, kernel

_BATCH = 256


def encode_by_fingerprint(text: pa.ChunkedArray) -> pa.DictionaryArray | None:
    """Return the ends encoded, or None if two ids share a fingerprint.

    A hash table of text waits for memory three times an id. In separate passes over
    fixed-size fingerprints, the processor overlaps those waits.
    """
    chunks = [chunk for chunk in text.chunks if len(chunk)]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        keys = pool.map(lambda chunk: _fingerprints(*_buffers(chunk)), chunks)
        codes, firsts = _number(np.concatenate(list(keys)))
        distinct = text.take(firsts).combine_chunks()
        by_chunk = np.split(codes, np.cumsum(list(map(len, chunks)))[:-1])
        is_exact = all(
            pool.map(lambda own, chunk: distinct.take(own).equals(chunk), by_chunk, chunks)
        )
    return pa.DictionaryArray.from_arrays(codes, distinct, safe=False) if is_exact else None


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
