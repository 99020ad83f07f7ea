"""A trip under way, as predictions see it."""

import math
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from odograph.arrays import Floats
from odograph.destinations.observations import LAT, LON, TIME, east_scale, observe
from odograph.destinations.params import DriverParams
from odograph.errors import InputError
from odograph.geo import METRES_PER_DEGREE, distance_m, offset_m, wrap_deg
from odograph.jit import kernel
from odograph.localtime import zone_at
from odograph.ragged import Ragged
from odograph.trajectories import Trajectories
from odograph.units import DAY_S

A_DAYS_DRIVE_M = 1e6  # of a place further away than this, history says nothing
NEARBY_M = 50_000.0  # it speaks of trips this near to its own, or within their length of them
LATELY_M, EARLIER_M = 350.0, 1350.0  # how far back "lately" and "earlier" look
SOON_S = 30.0  # added to a time before its logarithm is taken
SATURDAY = 5
_ARRIVED = np.ones(1, np.bool_)


class Underway(NamedTuple):
    rows: Floats  # its observations so far
    now: Floats  # its latest fix, as an observation
    local_s: float  # its start on the local clock

    @staticmethod
    def of(fixes: Ragged, params: DriverParams, zone: str | None) -> "Underway":
        """Without a `zone`, the clock is that of the place where the trip began."""
        rows = observe(fixes, _ARRIVED, params).rows  # its key-off is the latest fix
        began_s, zone = float(rows[0, TIME]), zone or zone_at(rows[0, LAT], rows[0, LON])
        # For a single time, `local_seconds` would take as long as the rest of the prediction.
        shift = datetime.fromtimestamp(began_s, ZoneInfo(zone)).utcoffset()
        return Underway(rows[:-1], rows[-1], began_s + (shift.total_seconds() if shift else 0.0))


def one_trip(trips: Trajectories | Ragged) -> Ragged:
    """The fixes of what must be a single trip."""
    if len(trips) != 1:
        detail = f"Give one trip, not {len(trips)}: trajectories.take([row]) picks one."
        raise InputError("one_trip_needed", detail)
    return trips if isinstance(trips, Ragged) else trips.fixes


@kernel
def row_before(rows: Floats, driven_m: float) -> int:
    """The observation this far before the latest, or else the first."""
    i = len(rows) - 1
    while i > 0 and driven_m > 0:
        driven_m -= distance_m(rows[i - 1, LAT], rows[i - 1, LON], rows[i, LAT], rows[i, LON])
        i -= 1
    return i


@kernel
def comes_within(trip: Underway, lat: float, lon: float, reach_m: float) -> bool:
    """Whether a trip began within reach of a position, or is there now."""
    start_m = distance_m(trip.rows[0, LAT], trip.rows[0, LON], lat, lon)
    return min(start_m, distance_m(trip.now[LAT], trip.now[LON], lat, lon)) < reach_m


@kernel
def weekday(local_s: float) -> int:
    """Monday is 0."""
    return (math.floor(local_s / DAY_S) + 3) % 7


@kernel
def to_plane(now: Floats, positions: Floats) -> Floats:
    """Rows of lat and lon, as metres east and north of an observation."""
    points = np.empty((len(positions), 2))
    for k in range(len(positions)):
        lat, lon = positions[k, LAT], positions[k, LON]
        points[k, 0], points[k, 1] = offset_m(now[LAT], now[LON], lat, lon)
    return points


@kernel
def from_plane(now: Floats, points: Floats) -> Floats:
    """The inverse of `to_plane`."""
    positions = np.empty((len(points), 2))
    for k in range(len(points)):
        lat = min(max(now[LAT] + points[k, 1] / METRES_PER_DEGREE, -90.0), 90.0)
        lon = wrap_deg(now[LON] + points[k, 0] / east_scale((lat + now[LAT]) / 2))
        positions[k, LAT], positions[k, LON] = lat, lon
    return positions
