"""Pseudo-random numbers taken from rows' content, so that samples do not depend on row order."""

from collections.abc import Iterable

import numpy as np
from pandas.util import hash_array

from odograph.arrays import Array


def row_hashes(columns: Iterable[Array], seed: int) -> Array:
    """One uint64 for each row of some numeric columns. Equal rows get equal numbers."""
    hashes = np.array([seed % 2**64], np.uint64)
    for column in columns:
        # Adding zero turns -0.0 into 0.0.
        hashes = hash_array(hashes + hash_array(np.asarray(column, np.float64) + 0.0))
    return hashes
