"""The nearest observation, in place and then in time."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from odograph.arguments import strict
from odograph.arrays import Floats, Ints
from odograph.geo import EARTH_RADIUS_M
from odograph.slicing import Slices

VARIABLES = ("precipitation_mm", "temperature_c", "wind_speed_mps", "wind_direction_deg")
MAX_DISTANCE_M = 50_000.0
MAX_AGE_S = 5_400.0
_MOST_PAIRS = 500_000


@strict
@dataclass(frozen=True)
class Weather:
    """`observations` has `time_s`, `lat`, `lon` and `VARIABLES`, which are NaN where not given."""

    observations: pd.DataFrame
    rejected: dict[str, int] = field(default_factory=dict)  # rows of the source, by reason
    duplicates: int = 0

    def __repr__(self) -> str:
        return f"<{len(self.observations):,} weather observations>"

    def at(
        self,
        time_s: ArrayLike,
        lat: ArrayLike,
        lon: ArrayLike,
        *,
        max_distance_m: float = MAX_DISTANCE_M,
        max_age_s: float = MAX_AGE_S,
    ) -> pd.DataFrame:
        """Each variable from the nearest place that reported it within `max_age_s`, either way.

        That place's report nearest in time is used. With none in reach the value is NaN.
        """
        time_s, points = np.atleast_1d(np.asarray(time_s, np.float64)), _on_sphere(lat, lon)
        columns, searched = {}, {}
        for name in VARIABLES:
            known = self.observations[name].notna().to_numpy()
            reports = self.observations[known]
            if known.tobytes() not in searched:
                found = _nearest(reports, time_s, points, max_distance_m, max_age_s)
                searched[known.tobytes()] = found
            columns[name] = np.append(reports[name], np.nan)[searched[known.tobytes()]]
        return pd.DataFrame(columns, dtype=np.float32)

    def join(self, slices: Slices, **reach: float) -> pd.DataFrame:
        """The weather at the middle of each slice, row for row with `slices.frame()`."""
        table = slices.table
        return self.at((table["start_s"] + table["end_s"]) / 2, table["lat"], table["lon"], **reach)


def _nearest(
    reports: pd.DataFrame, time_s: Floats, points: Floats, max_distance_m: float, max_age_s: float
) -> Ints:
    """The row of `reports` for each query, or -1."""
    found = np.full(len(time_s), -1)
    if reports.empty:
        return found
    reported_s = reports["time_s"].to_numpy(np.float64)
    spots = reports["lat"].to_numpy() + 1j * reports["lon"].to_numpy()
    places, place = np.unique(spots, return_inverse=True)
    tree = KDTree(_on_sphere(places.real, places.imag))

    # On this axis each place has its own stretch of time, out of any other's reach.
    start_s, stretch_s = reported_s.min(), np.ptp(reported_s) + 4 * max_age_s + 1
    axis_s = place * stretch_s + (reported_s - start_s)
    order = np.argsort(axis_s)
    axis_s = axis_s[order]

    pending = np.flatnonzero(_closest(np.sort(reported_s), time_s, max_age_s) >= 0)
    tried = 0
    while pending.size and tried < len(places):
        ranks = np.arange(tried, min(4 * tried + 1, len(places))) + 1
        unsettled = []
        for part in np.array_split(pending, 1 + pending.size * ranks.size // _MOST_PAIRS):
            near = tree.query(points[part], ranks, distance_upper_bound=max_distance_m)[1]
            rows = _closest(axis_s, near * stretch_s + (time_s[part, None] - start_s), max_age_s)
            best = rows[np.arange(part.size), (rows >= 0).argmax(axis=1)]
            found[part] = np.where(best >= 0, order[best], -1)
            unsettled.append(part[(best < 0) & (near[:, -1] < len(places))])
        pending, tried = np.concatenate(unsettled), ranks[-1]
    return found


def _closest(ordered: Floats, values: Floats, reach: float) -> Ints:
    """The index of the nearest entry, the earlier of two as near; -1 if none is within reach."""
    after = np.minimum(np.searchsorted(ordered, values), len(ordered) - 1)
    before = np.maximum(after - 1, 0)
    index = np.where(values - ordered[before] <= ordered[after] - values, before, after)
    return np.where(np.abs(ordered[index] - values) <= reach, index, -1)


def _on_sphere(lat: ArrayLike, lon: ArrayLike) -> Floats:
    phi, lam = np.radians(lat), np.radians(lon)
    unit = np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)
    return EARTH_RADIUS_M * np.column_stack(unit)
