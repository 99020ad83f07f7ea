"""The feature matrix of a batch of slices."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from odograph.arguments import strict
from odograph.arrays import Floats, Floats32, Ints, readonly
from odograph.errors import require
from odograph.feature_extraction.catalogue import (
    FAMILIES,
    FEATURE_NAMES,
    FUNCTIONS,
    SERIES,
    UNKNOWN,
)
from odograph.feature_extraction.statistics import HISTOGRAM_BINS, write_distribution, write_moments
from odograph.feature_extraction.texture import TALLIES, write_haralick, write_runs
from odograph.fixes import VEHICLE_TYPES
from odograph.jit import kernel
from odograph.slicing.result import Slices, checked_slices

NO_LIMIT_MPS = 55.5
_UNDEFINED = readonly([f.undefined[1] if f.undefined else math.nan for f in FUNCTIONS], np.float64)
_TYPE_CODES = {name: code for code, name in enumerate(VEHICLE_TYPES)}


@strict
@dataclass(frozen=True)
class FeatureParams:
    """How series are binned for texture. The ranges are half of DTRB's range checks."""

    bins: int = 5
    longest_run: int = 10
    top_speed_mps: float = 27.75
    top_acceleration_mps2: float = 5.145
    top_turn_rate_dps: float = 45.0

    def __post_init__(self) -> None:
        rules = {
            "2 <= bins <= 64": 2 <= self.bins <= 64,
            "1 <= longest_run <= 256": 1 <= self.longest_run <= 256,
            "each top_ value is from 0.01 to 1,000": all(
                0.01 <= top <= 1000 for _, top in self.ranges
            ),
        }
        require("Feature parameters", rules)

    @property
    def ranges(self) -> tuple[tuple[float, float], ...]:
        return (
            (0.0, self.top_speed_mps),
            (-self.top_acceleration_mps2, self.top_acceleration_mps2),
            (-self.top_turn_rate_dps, self.top_turn_rate_dps),
        )


def feature_matrix(
    slices: Slices, params: FeatureParams | None = None, needed: Collection[str] = FEATURE_NAMES
) -> Floats32:
    """A row per slice and a column per entry of `CATALOGUE`. Every value is finite.

    Only the `needed` columns are sure to be filled in.
    """
    params, table = params or FeatureParams(), checked_slices(slices).table
    matrix = np.empty((table.rows, len(FEATURE_NAMES)), np.float32)
    samples = readonly(table["samples"], np.int64)
    step_s = readonly((table["end_s"] - table["start_s"]) / (samples - 1))
    counts = np.arange(2 * slices.series["speed_mps"].shape[1] + 1)
    n_log_n = readonly(counts * np.log(np.maximum(counts, 1)) / math.log(2))
    for k, ((name, column, _), (low, high)) in enumerate(zip(SERIES, params.ranges, strict=True)):
        series = readonly(slices.series[column], np.float32)
        haralick = any(f"{name}_{function.name}" in needed for function in FAMILIES["Haralick"])
        binning = (float(low), float(high), int(params.bins), int(params.longest_run))
        _describe(series, samples, step_s, binning, haralick, n_log_n, matrix, k * len(FUNCTIONS))

    types = slices.trajectories.trips["vehicle_type"].tolist()
    type_codes = [_TYPE_CODES.get(name, UNKNOWN) for name in types]
    enrichments = {
        "vehicle_type_code": np.repeat(type_codes, table.lengths),
        "road_type_code": table["road_class"],
        "road_limit": np.nan_to_num(table["road_limit_mps"], nan=UNKNOWN, posinf=NO_LIMIT_MPS),
    }
    for name, values in enrichments.items():
        matrix[:, FEATURE_NAMES.index(name)] = values
    return matrix


@strict
def features(slices: Slices, params: FeatureParams | None = None) -> pd.DataFrame:
    """`slices.frame()` with the 138 features beside it."""
    values = pd.DataFrame(feature_matrix(slices, params), columns=list(FEATURE_NAMES), copy=False)
    return pd.concat([slices.frame(), values], axis=1)


@kernel
def _describe(
    series: Floats32,
    samples: Ints,
    step_s: Floats,
    binning: tuple[float, float, int, int],
    haralick: bool,
    n_log_n: Floats,
    matrix: Floats32,
    first_column: int,
) -> None:
    """Write `FUNCTIONS` of one series of each slice into `matrix`, from `first_column` on."""
    low, high, bins, longest_run = binning
    scale = bins / (high - low)
    x, level = np.empty(series.shape[1], np.float32), np.empty(series.shape[1], np.int64)
    counts, out = np.empty(HISTOGRAM_BINS, np.int64), np.zeros(_UNDEFINED.size)
    pairs, square = np.empty((bins, bins), np.int64), np.empty((bins, bins))
    tally = np.empty((TALLIES, max(2 * bins, longest_run + 1)), np.int64)
    for row in range(samples.size):
        n = samples[row]
        for t in range(n):
            x[t] = series[row, t]
            level[t] = np.int32(min(max((x[t] - low) * scale, 0.0), bins - 1.0))
        write_distribution(x, n, counts, n_log_n, out)
        write_moments(x, n, step_s[row], out)
        if haralick:  # the costliest family
            write_haralick(level, n, pairs, tally, square, n_log_n, out)
        write_runs(level, n, longest_run, tally, out)
        for k in range(out.size):
            matrix[row, first_column + k] = _UNDEFINED[k] if math.isnan(out[k]) else out[k]
