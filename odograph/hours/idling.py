"""Standing with the engine on. Whether an instant is idle rests only on the hour before it."""

import numpy as np
import pandas as pd

from odograph.arrays import Array, Bools, Floats, ranges
from odograph.geo import distances_m
from odograph.hours.params import SHORTEST_IDLING_S
from odograph.ragged import Ragged
from odograph.units import HOUR_S

COLUMNS = ["vehicle_id", "start_s", "end_s", "lat", "lon"]
HELD_S = HOUR_S  # some trackers report the ignition only when it changes
# A longer step may hide a stop with the engine off, unless the tracker always reports that seldom.
SHORT_STEP_S, LONGEST_STEP_S = 120.0, 900.0
AROUND_S = 15.0  # movement is measured from this long before a step to this long after it
STANDING_MPS = 1.0
RADIUS_M, RADIUS_WITH_SPEED_M = 25.0, 60.0
BLIP_S = 60.0  # a wild position does not end a spell


def idle_spells(vehicle_id: Array, fixes: Ragged) -> pd.DataFrame:
    """Spells of a minute or more, as `COLUMNS`. `vehicle_id` names each group of fixes.

    Give all of a vehicle's fixes: most idling is before a trip or after it.
    """
    spells: list[tuple[str, float, float, float, float]] = []
    if "ignition" in fixes:
        columns = [fixes.optional(n) for n in ("time_s", "lat", "lon", "ignition", "speed_mps")]
        for name, groups in pd.Series(vehicle_id).groupby(vehicle_id).indices.items():
            rows = ranges(fixes.offsets[groups], fixes.lengths[groups])
            rows = rows[np.unique(fixes["time_s"][rows], return_index=True)[1]]
            time_s, lat, lon, ignition, speed_mps = (column[rows] for column in columns)
            if not (ignition > 0).any():
                continue
            spells += (
                (name, time_s[first], time_s[last], lat[first], lon[first])
                for first, last in _spells(time_s, lat, lon, ignition, speed_mps)
            )
    return pd.DataFrame(spells, columns=COLUMNS).astype(dict.fromkeys(COLUMNS[1:], np.float64))


def _spells(time_s: Floats, lat: Floats, lon: Floats, ignition: Array, speed_mps: Array) -> Array:
    """The first and the last fix of each."""
    running = _running(time_s, ignition)
    idle = running & _standing(time_s, lat, lon, speed_mps)
    first, last = np.flatnonzero(np.diff(idle, prepend=False, append=False)).reshape(-1, 2).T
    ends, resumes, stalls = last[:-1], first[1:], np.append(0, np.cumsum(~running))
    blip = (time_s[resumes] - time_s[ends] <= BLIP_S) & (stalls[resumes] == stalls[ends])
    blip &= distances_m(lat[ends], lon[ends], lat[resumes], lon[resumes]) <= RADIUS_M
    blips = np.flatnonzero(blip)
    first, last = np.delete(first, blips + 1), np.delete(last, blips)
    return np.column_stack([first, last])[time_s[last] - time_s[first] >= SHORTEST_IDLING_S]


def _running(time_s: Floats, ignition: Array) -> Bools:
    """For each step from one fix to the next, whether the engine is known to have run."""
    reported = np.maximum.accumulate(np.where(np.isnan(ignition), 0, np.arange(len(time_s))))
    on = (ignition[reported] > 0) & (time_s - time_s[reported] <= HELD_S)
    step_s = np.diff(time_s)
    beside = np.pad(step_s, 1)
    usual = (abs(beside[:-2] - step_s) <= step_s / 4) | (abs(beside[2:] - step_s) <= step_s / 4)
    return on[:-1] & ((step_s <= SHORT_STEP_S) | (usual & (step_s <= LONGEST_STEP_S)))


def _standing(time_s: Floats, lat: Floats, lon: Floats, speed_mps: Array) -> Bools:
    """For each step. Positions count even with speeds, which may be placeholders."""
    before = time_s.searchsorted(time_s[:-1] - AROUND_S)
    after = time_s.searchsorted(time_s[1:] + AROUND_S, "right") - 1
    moved_m = distances_m(lat[before], lon[before], lat[after], lon[after])
    fastest_mps = np.maximum(speed_mps[:-1], speed_mps[1:])
    by_speed = (fastest_mps <= STANDING_MPS) & (moved_m <= RADIUS_WITH_SPEED_M)
    return np.where(np.isnan(fastest_mps), moved_m <= RADIUS_M, by_speed)
