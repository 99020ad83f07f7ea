"""All that fitting and labelling need of a slice, in a few numbers that no model affects.

A service stores this once. It then fits and relabels without reading series or features again.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.util import hash_array

from odograph.arrays import Array, Floats32, readonly
from odograph.behaviour.measures import (
    ACCELERATION,
    BRAKING,
    CORNERING,
    MEASURES,
    OVER_LIMIT,
    PROBES,
    SPEED,
    SPELL_COLUMNS,
    Measured,
    Windows,
    measure,
)
from odograph.behaviour.params import PAPER_MAIN, PAPER_SUPPLEMENTARY
from odograph.errors import InputError
from odograph.feature_extraction.catalogue import FEATURE_NAMES
from odograph.feature_extraction.extract import feature_matrix
from odograph.fixes import HEAVY_TYPES
from odograph.ragged import Ragged
from odograph.slicing.result import POSITIONS, SERIES_COLUMNS, SliceFlag, Slices, checked_slices

# Why a measure cannot be taken. 0 means that it can.
OBSTACLES = (None, "too_sparse", "poor_gps", "no_limit", "nothing_comparable")
TOO_SPARSE, POOR_GPS, NO_LIMIT, NOTHING_COMPARABLE = range(1, 5)
SPEEDING = ("unknown", "within", "over")

# Slices are compared within bands of `resolution_s`. The first two can show harsh driving.
RATE_BANDS_S = (1.5, 5.5, 22.0)
_DENSE_BANDS = 2
# Peers are slices of one band and with the same of these flags.
_SENSED, _HEAVY = 4, 8
PEER_BITS = 4
SPEED_HOLD_S, HARSH_HOLD_S = 8.0, 2.0
WORST_ERROR_M = 25.0
WORST_SPEED_NOISE_MPS = 3.0
LEAST_CONFIDENCE = 0.7
KEPT_FEATURES = ("speed_min", "speed_max", "speed_mean", *PAPER_MAIN, *PAPER_SUPPLEMENTARY)


def observe(slices: Slices, features: ArrayLike | None = None, names: Iterable[str] = ()) -> Ragged:
    """A row per slice, with the paper's features and those in `names` as columns.

    `features` are those of these slices, if already computed.
    """
    table, matrix = slices.table, matrix_of(slices, features)
    heavy = slices.trajectories.trips["vehicle_type"].isin(HEAVY_TYPES).to_numpy()[table.group]
    sensed = (table["flags"] & SliceFlag.MEASURED_ACCELERATION) > 0
    measured = _measure(slices, sensed)
    band = np.searchsorted(RATE_BANDS_S, table["resolution_s"])
    # Second differences of positions have heavy tails.
    sigmas = np.where(table["speed_source"] == POSITIONS, np.float32(3), np.float32(1))
    spen = slices.spen
    columns = {
        **table.select(["start_s", "end_s", "lat", "lon", "weight_s"]).columns,
        "road_class": table["road_class"],
        "limit_mps": table["road_limit_mps"],  # what a slice is compared with must not follow speed
        "speeding": ((spen > 0) + 2 * (spen < 0)).astype(np.int8),
        "peers": (band + _SENSED * sensed + _HEAVY * heavy).astype(np.int8),
        "speed_doubt_mps": table["speed_noise_mps"],
        "acceleration_doubt_mps2": table["acceleration_noise_mps2"] * sigmas,
        "obstacles": _obstacles(table, measured.values, band < _DENSE_BANDS, sensed),
        **measured._asdict(),
    }
    names = [*KEPT_FEATURES, *names]
    picked = matrix.take([FEATURE_NAMES.index(name) for name in names], axis=1)
    return Ragged(table.offsets, columns | dict(zip(names, picked.T, strict=True)))


def observe_blocks(
    slices: Slices, features: ArrayLike | None = None, names: tuple[str, ...] = ()
) -> Iterator[Ragged]:
    """`observe`, a few trips at a time."""
    matrix = None if features is None else matrix_of(slices, features)
    for block, rows in checked_slices(slices).blocks():
        yield observe(block, None if matrix is None else matrix[rows], names)


def matrix_of(slices: Slices, features: ArrayLike | None) -> Floats32:
    """The feature matrix, computed unless it or the frame of `features(slices)` is given."""
    if features is None:
        return feature_matrix(slices)
    if isinstance(features, pd.DataFrame):
        features = features.filter(FEATURE_NAMES)
    matrix = np.asarray(features, np.float32)
    if matrix.shape != (len(slices), len(FEATURE_NAMES)):
        raise InputError("bad_features", "Pass features(slices) of these same slices, or nothing.")
    return matrix


def with_drivers(evidence: Ragged, driver_ids: ArrayLike) -> Ragged:
    """Add who drove each trajectory. A fit needs it, so that no few drivers make a norm."""
    return evidence.assign(driver=hash_array(np.asarray(driver_ids, object))[evidence.group])


def _measure(slices: Slices, sensed: Array) -> Measured:
    table, n = slices.table, len(slices)
    step_s = (table["end_s"] - table["start_s"]) / (table["samples"] - 1)
    # One wrong position spoils two steps, one too long and one too short.
    steps = np.where(table["speed_source"] == POSITIONS, 1.2, 1.0)
    hold_s = np.maximum(SPEED_HOLD_S, steps * table["resolution_s"])
    # Between two fixes, the interpolant peaks above any acceleration that they prove.
    harsh_hold_s = np.maximum(HARSH_HOLD_S, np.where(sensed, 0.0, table["resolution_s"]))
    windows = Windows(
        **{name: readonly(slices.series[name], np.float32) for name in SERIES_COLUMNS},
        **{name: readonly(table[name], np.float64) for name in ("lat", "lon", "heading_deg")},
        samples=readonly(table["samples"], np.int64),
        step_s=readonly(step_s, np.float64),
        hold_s=readonly(hold_s, np.float64),
        harsh_hold_s=readonly(harsh_hold_s, np.float64),
    )
    out = Measured(
        np.zeros((n, len(MEASURES)), np.float32),
        np.zeros((n, SPELL_COLUMNS), np.float32),
        np.zeros((n, PROBES), np.int64),
        np.zeros((n, PROBES), np.float32),
    )
    measure(windows, out)
    return out


def _obstacles(table: Ragged, values: Floats32, dense: Array, sensed: Array) -> Array:
    """(slices, measures): an index of `OBSTACLES`. `sensed` slices have an accelerometer."""
    from_positions = table["speed_source"] == POSITIONS
    faulty = (table["flags"] & (SliceFlag.REPAIRED | SliceFlag.CONFLICT)) > 0
    astray = np.fmax(table["accuracy_m"], table["road_distance_m"]) > WORST_ERROR_M
    unsure = table["match_confidence"] < LEAST_CONFIDENCE
    # A wrong route adds distance that was never driven.
    bad_speed = from_positions & (
        faulty | astray | (table["speed_noise_mps"] > WORST_SPEED_NOISE_MPS)
    )
    half_matched = (table["matched_share"] > 0) & (table["matched_share"] < 1)
    sparse = table["interval_s"] > RATE_BANDS_S[1]

    obstacles = np.zeros(values.shape, np.int8)
    obstacles[:, OVER_LIMIT] = np.select(
        [np.isnan(values[:, OVER_LIMIT]), bad_speed | astray | unsure], [NO_LIMIT, POOR_GPS]
    )
    obstacles[:, SPEED] = np.where(bad_speed | astray, POOR_GPS, 0)
    harsh = np.select([sparse, bad_speed | ~dense], [TOO_SPARSE, POOR_GPS])
    obstacles[:, ACCELERATION] = obstacles[:, BRAKING] = np.where(sensed, 0, harsh)
    bad_turn = (harsh == 0) & (astray | unsure | half_matched)
    obstacles[:, CORNERING] = np.where(bad_turn, POOR_GPS, harsh)
    return obstacles
