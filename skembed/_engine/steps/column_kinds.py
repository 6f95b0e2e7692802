"""Sort attribute columns into counts and measurements, and into the parts of a row."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from skembed._engine.steps.sampling import ColumnSummary, column_summary
from skembed.graph import WIDE_KINDS, FeatureGroup, row_sums

#: Each text, set of tags and vector is a part of its own. All other columns are this part.
TABLE = 0

_NEARLY_ALL = 0.9
# So many mostly empty columns of amounts make a bare matrix a vocabulary.
_MANY_WORDS = 50
_FOLLOWS_LENGTH = 0.5


class ColumnKinds(NamedTuple):
    #: Positions. A useless column is in neither.
    counts: np.ndarray
    measurements: np.ndarray
    #: These two have an entry for every column.
    parts: np.ndarray
    is_word: np.ndarray


def sort_columns(sample: sp.csr_array, groups: list[FeatureGroup]) -> ColumnKinds:
    """Tell what each column is, from its group or, in a bare matrix, from its values.

    A column that is mostly non-zero and takes many values is a measurement, unless it is a
    word or a tag. Any other is a count, also one with a single value and otherwise blanks.
    """
    columns = column_summary(sample)
    is_measurement = columns.has_many_values & (columns.n_nonzero > columns.n_zero)
    is_word, parts, n_parts = np.zeros(sample.shape[1], bool), np.full(sample.shape[1], TABLE), 1
    for group in groups:
        kind, positions = group.kind, group.positions
        if kind == "matrix":
            kind, positions = "text", _words_among(positions, sample, columns)
        if kind in WIDE_KINDS and len(positions):
            parts[positions], n_parts = n_parts, n_parts + 1
            is_measurement[positions] &= kind == "vector"
        is_word[positions] = kind == "text"
    # Half of all words occur once, and so relate no two nodes.
    is_count = ~(is_measurement | columns.is_constant | (is_word & (columns.n_nonzero < 2)))
    is_gappy = is_count & (columns.n_zero == 0) & (parts == TABLE)
    if not (is_measurement | is_count)[~is_gappy].any():
        # A few gaps must not pass placeholders off as attributes, in place of the structure.
        is_count &= columns.n_nonzero < _NEARLY_ALL * sample.shape[0]
    return ColumnKinds(np.flatnonzero(is_count), np.flatnonzero(is_measurement), parts, is_word)


def _words_among(positions: np.ndarray, sample: sp.csr_array, columns: ColumnSummary) -> np.ndarray:
    """Return the columns of a bare matrix that are word counts or tf-idf, if it has any.

    The rare words show themselves by their number. The frequent ones look like measurements,
    but make up rows of unit length with the rare ones, or else are counts like those.
    """
    is_rare = columns.n_nonzero[positions] <= columns.n_zero[positions]
    rare, frequent = positions[is_rare], positions[~is_rare]
    if (
        columns.has_many_values[rare].sum() < _MANY_WORDS
        or not ((words := sample[:, rare]).data > 0).all()
    ):
        return positions[:0]
    if not len(frequent):
        return rare
    values = sample[:, frequent].toarray()
    squares = row_sums(words.power(2)) + np.square(values, dtype=float).sum(axis=1)
    if np.allclose(squares[squares > 0], 1, atol=1e-3):
        return positions
    is_whole = ((values % 1 == 0) & (values >= 0)).all(axis=0) & (words.data % 1 == 0).all()
    # An age is never 1, and does not grow with the length of the text.
    lengths, centred = row_sums(words), values - values.mean(axis=0, dtype=float)
    bound = _FOLLOWS_LENGTH * len(values) * lengths.std() * centred.std(axis=0)
    is_word = is_whole & ((values == 1).any(axis=0) | (lengths @ centred > bound))
    return np.union1d(rare, frequent[is_word])
