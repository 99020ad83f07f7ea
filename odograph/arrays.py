"""Array types, and the one form in which arrays are handed to kernels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from odograph.errors import InputError

Array = NDArray[Any]
Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Ints = NDArray[np.int64]
Ints32 = NDArray[np.int32]
Bools = NDArray[np.bool_]


def readonly(values: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """A contiguous, read-only view, so that a kernel compiles for one signature only."""
    view = np.ascontiguousarray(values, dtype).view()
    view.setflags(write=False)
    return view


def chosen(choice: ArrayLike, count: int) -> Ints:
    """Indices into `count` things, from indices (which may be negative) or a mask."""
    try:
        return np.arange(count)[np.asarray(choice)] if np.size(choice) else np.arange(0)
    except IndexError as error:
        detail = f"Choose among {count:,} by their numbers, or by a mask of that length: {error}."
        raise InputError("bad_parameter", detail) from error


def offsets_of(lengths: ArrayLike) -> Ints:
    """Where each of consecutive groups starts, and the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: Array, lengths: Array) -> Ints:
    """The concatenation of `arange(start, start + length)` for each pair."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
