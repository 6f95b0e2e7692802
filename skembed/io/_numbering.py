"""Number the ids at the ends of edges, which is most of the work of reading a large file."""

import numpy as np
import pandas as pd
import pyarrow as pa

# Below this, Arrow is done before a kernel has been loaded.
_MANY_ROWS = 1_000_000


def number_ends(sources: pd.Series, targets: pd.Series) -> tuple[list[np.ndarray], pd.Index]:
    """Return a code for each end, -1 where it is empty, and the text of each code."""
    chunks = [*as_text(sources).chunks, *as_text(targets).chunks]
    text = pa.chunked_array(chunks, pa.large_string())
    encoded = None
    if len(sources) >= _MANY_ROWS and not text.null_count:
        from skembed.io._fingerprints import encode_by_fingerprint  # numba is slow to import

        encoded = encode_by_fingerprint(text)
    if encoded is None:
        encoded = text.dictionary_encode().combine_chunks()
    codes = encoded.indices.fill_null(-1).to_numpy()
    return np.split(codes, 2), pd.Index(encoded.dictionary.to_pandas())


def as_text(cells: pd.Series) -> pa.ChunkedArray:
    if not isinstance(cells.dtype, pd.StringDtype):
        cells = cells.astype("string")
    text = pa.array(cells, pa.large_string())
    return text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])
