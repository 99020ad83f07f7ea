"""All that fitting and labelling need of a slice, in a few numbers that no model affects."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from odograph.arrays import Floats32
from odograph.behaviour.params import PAPER_MAIN, PAPER_SUPPLEMENTARY
from odograph.errors import InputError, expect
from odograph.feature_extraction.catalogue import FEATURE_NAMES
from odograph.feature_extraction.extract import feature_matrix
from odograph.ragged import Ragged
from odograph.slicing.result import Slices, checked_slices

SPEEDING = ("unknown", "within", "over")
KEPT_FEATURES = ("speed_min", "speed_max", "speed_mean", *PAPER_MAIN, *PAPER_SUPPLEMENTARY)


def observe(slices: Slices, features: ArrayLike | None = None, names: Iterable[str] = ()) -> Ragged:
    """A row per slice, with the paper's features and those in `names` as columns.

    `features` are those of these slices, if already computed.
    """
    names = [*KEPT_FEATURES, *names]
    matrix, table, spen = matrix_of(slices, features, names), slices.table, slices.spen
    columns = table.select(["start_s", "end_s", "lat", "lon", "weight_s"]).columns
    columns["speeding"] = ((spen > 0) + 2 * (spen < 0)).astype(np.int8)
    picked = matrix.take([FEATURE_NAMES.index(name) for name in names], axis=1)
    return Ragged(table.offsets, columns | dict(zip(names, picked.T, strict=True)))


def observe_blocks(
    slices: Slices, features: ArrayLike | None = None, names: tuple[str, ...] = ()
) -> Iterator[Ragged]:
    """`observe`, a few trips at a time."""
    matrix = None if features is None else matrix_of(slices, features)
    for block, rows in checked_slices(slices).blocks():
        yield observe(block, None if matrix is None else matrix[rows], names)


def matrix_of(
    slices: Slices, features: ArrayLike | None, needed: Collection[str] = FEATURE_NAMES
) -> Floats32:
    """The feature matrix, computed unless it or the frame of `features(slices)` is given."""
    if features is None:
        return feature_matrix(slices, needed=needed)
    expect(features, pd.DataFrame | np.ndarray, "features(slices)")
    if isinstance(features, pd.DataFrame):
        features = features.filter(FEATURE_NAMES)
    matrix = np.asarray(features, np.float32)
    if matrix.shape != (len(slices), len(FEATURE_NAMES)):
        raise InputError("bad_features", "Pass features(slices) of these same slices, or nothing.")
    return matrix
