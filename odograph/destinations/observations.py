"""What the hidden Markov model sees of a trip: key-on, positions with headings, and key-off."""

import math
from typing import NamedTuple

import numpy as np

from odograph.arrays import Bools, Floats, Floats32, Ints, readonly
from odograph.destinations.params import DriverParams
from odograph.geo import METRES_PER_DEGREE, distance_m, wrap_deg
from odograph.jit import kernel
from odograph.ragged import Ragged

# The columns of an observation. INFERRED is 1 for dead reckoning, and KEY is 0 on the road.
OBSERVATION_COLUMNS = 6
LAT, LON, HEADING, INFERRED, TIME, KEY = range(OBSERVATION_COLUMNS)
KEY_ON, KEY_OFF = 1.0, 2.0

_HEADING_BASE_M = 10.0
# Some trackers send a constant heading, so theirs is believed only when the positions agree.
_HEADING_AGREES_DEG = 60.0


class Observations(NamedTuple):
    """Trip `t` is `rows[offsets[t]:offsets[t + 1]]`. It has a key-off only if it arrived."""

    offsets: Ints
    rows: Floats

    def span(self, first: int, stop: int) -> "Observations":
        """Those of the trips `first:stop`."""
        offsets = self.offsets[first : stop + 1]
        return Observations(offsets - offsets[0], self.rows[offsets[0] : offsets[-1]])


def observe(fixes: Ragged, arrived: Bools, params: DriverParams) -> Observations:
    """Resample along the fixes' own path, so that every sampling rate gives the same states."""
    return Observations(
        *_observe(
            fixes.offsets,
            fixes["time_s"],
            fixes["lat"],
            fixes["lon"],
            fixes.optional("heading_deg"),
            fixes.optional("dead_reckoning"),
            readonly(arrived, np.bool_),
            float(params.step_m),
            float(params.longest_filled_m),
        )
    )


@kernel
def east_scale(lat: float) -> float:
    """Metres per degree of longitude."""
    return METRES_PER_DEGREE * math.cos(math.radians(lat))


@kernel
def _put(
    rows: Floats,
    n: int,
    lat: float,
    lon: float,
    heading_deg: float,
    inferred: float,
    time_s: float,
    key: float,
) -> int:
    """Write row `n`, and give the number of the next."""
    rows[n, LAT], rows[n, LON], rows[n, HEADING] = lat, wrap_deg(lon), wrap_deg(heading_deg)
    rows[n, INFERRED], rows[n, TIME], rows[n, KEY] = 1.0 if inferred > 0 else 0.0, time_s, key
    return n + 1


@kernel
def _most_rows(
    offsets: Ints, lat: Floats, lon: Floats, step_m: float, longest_filled_m: float
) -> float:
    """A bound on the observations of these trips, with a tenth to spare for flat geometry."""
    room = 3.0 * (offsets.size - 1)
    for trip in range(offsets.size - 1):
        for i in range(offsets[trip] + 1, offsets[trip + 1]):
            moved_m = distance_m(lat[i - 1], lon[i - 1], lat[i], lon[i])
            if step_m > 0:
                room += 1.1 * min(moved_m, longest_filled_m) / step_m
            if step_m == 0 or moved_m > 0.9 * longest_filled_m:
                room += 1
    return room


@kernel
def _observe(
    offsets: Ints,
    time_s: Floats,
    lat: Floats,
    lon: Floats,
    heading_deg: Floats32,
    inferred: Floats32,
    arrived: Bools,
    step_m: float,
    longest_filled_m: float,
) -> tuple[Ints, Floats]:
    """Lay anchors `step_m` apart along each trip, and observe each anchor.

    With a step of 0 the fixes themselves are observed, and the anchors only give headings.
    """
    room = _most_rows(offsets, lat, lon, step_m, longest_filled_m)
    rows = np.empty((int(room) + 1, OBSERVATION_COLUMNS))
    starts = np.empty(arrived.size + 1, np.int64)
    n = int(np.int64(0))  # a literal 0 would compile `_put` twice
    base_m = step_m if step_m > 0 else _HEADING_BASE_M
    for trip in range(arrived.size):
        first, last = offsets[trip], offsets[trip + 1] - 1
        starts[trip] = n
        n = _put(rows, n, lat[first], lon[first], 0.0, inferred[first], time_s[first], KEY_ON)
        # Distance is measured from the last anchor, so jitter at a standstill goes nowhere.
        anchor_lat, anchor_lon, heading = lat[first], lon[first], math.nan
        for i in range(first + 1, last + 1):
            scale = east_scale(lat[i])
            d_lat, d_lon = lat[i] - lat[i - 1], wrap_deg(lon[i] - lon[i - 1])
            d_north, d_east = d_lat * METRES_PER_DEGREE, d_lon * scale
            length2 = d_east * d_east + d_north * d_north
            fills = step_m > 0 and 0 < length2 <= longest_filled_m**2
            made = 0
            while n < room - 2 * (arrived.size - trip):
                east = wrap_deg(lon[i] - anchor_lon) * scale
                north = (lat[i] - anchor_lat) * METRES_PER_DEGREE
                beyond = east * east + north * north - base_m * base_m
                if beyond < 0:
                    break
                along = 0.0  # back from fix i, as a share of its segment
                if fills:  # where the segment leaves the circle around the anchor
                    dot = east * d_east + north * d_north
                    along = (dot - math.sqrt(max(0.0, dot * dot - length2 * beyond))) / length2
                    along = min(max(along, 0.0), 1.0)
                anchor_lat, anchor_lon = lat[i] - along * d_lat, lon[i] - along * d_lon
                if made < 2:  # later anchors on one segment all head along it
                    angle = math.atan2(east - along * d_east, north - along * d_north)
                    heading = math.degrees(angle)
                made += 1
                if step_m > 0:
                    seen = heading
                    agrees = abs(wrap_deg(float(heading_deg[i]) - heading)) < _HEADING_AGREES_DEG
                    if math.isfinite(heading_deg[i]) and agrees and along**2 * length2 < step_m**2:
                        seen = float(heading_deg[i])
                    time = time_s[i] - along * (time_s[i] - time_s[i - 1])
                    n = _put(rows, n, anchor_lat, anchor_lon, seen, inferred[i], time, 0.0)
            if step_m == 0:
                seen = float(heading_deg[i]) if math.isfinite(heading_deg[i]) else heading
                if math.isfinite(seen):
                    n = _put(rows, n, lat[i], lon[i], seen, inferred[i], time_s[i], 0.0)
        if arrived[trip]:
            n = _put(rows, n, lat[last], lon[last], 0.0, inferred[last], time_s[last], KEY_OFF)
    starts[arrived.size] = n
    return starts, rows[:n]


@kernel
def nearest_observations(
    fix_offsets: Ints, time_s: Floats, lat: Floats, lon: Floats, offsets: Ints, rows: Floats
) -> Ints:
    """For each fix, the nearer of the road observations either side of it in time; -1 if none."""
    nearest = np.empty(time_s.size, np.int64)
    for trip in range(offsets.size - 1):
        k, stop = offsets[trip], offsets[trip + 1]
        for i in range(fix_offsets[trip], fix_offsets[trip + 1]):
            while k + 1 < stop and rows[k + 1, KEY] == 0 and rows[k + 1, TIME] <= time_s[i]:
                k += 1
            nearest[i], best_m = -1, math.inf
            for j in range(k, min(k + 2, stop)):
                apart_m = distance_m(lat[i], lon[i], rows[j, LAT], rows[j, LON])
                if rows[j, KEY] == 0 and apart_m < best_m:
                    nearest[i], best_m = j, apart_m
    return nearest
