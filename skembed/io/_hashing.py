"""Number many ids by their hashes, which takes a third less time than Arrow's own encoding."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa

from skembed._numeric.kernels import kernel


def encode_by_hash(text: pa.ChunkedArray) -> pa.DictionaryArray | None:
    """Return the text encoded, or None if two ids share a hash."""
    chunks = [chunk for chunk in text.chunks if len(chunk)]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        codes, hashes = pd.factorize(np.concatenate(list(pool.map(_hashes_of, chunks))))
        rows = np.empty(len(hashes), np.intp)
        rows[codes] = np.arange(len(codes))
        distinct = text.take(rows).combine_chunks()
        by_chunk = np.split(codes, np.cumsum(list(map(len, chunks)))[:-1])
        is_exact = all(
            pool.map(lambda own, chunk: distinct.take(own).equals(chunk), by_chunk, chunks)
        )
    return pa.DictionaryArray.from_arrays(codes, distinct, safe=False) if is_exact else None


def _hashes_of(chunk: pa.LargeStringArray) -> np.ndarray:
    _, offsets, content = chunk.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(chunk) + 1, 8 * chunk.offset)
    return _fnv1a(np.frombuffer(content, np.uint8), bounds)


@kernel
def _fnv1a(content: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(bounds) - 1, np.uint64)
    for row in range(len(hashes)):
        value = np.uint64(0xCBF29CE484222325)
        for at in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            value = (value ^ np.uint64(content[at])) * np.uint64(0x100000001B3)
        hashes[row] = value
    return hashes
