"""The evidence for one prediction. Its steps are shared by serving, training and evaluation."""

from typing import NamedTuple

from odograph.arrays import Floats, Floats32, Ints
from odograph.destinations.fleet.outlook import Outlook
from odograph.destinations.learning import END_LAT, END_LON, START_LAT, START_LON
from odograph.destinations.observations import TIME
from odograph.destinations.prediction.features import (
    describe_arrivals,
    describe_fleet,
    describe_habits,
    describe_places,
    describe_trip,
)
from odograph.destinations.prediction.memory import Memory
from odograph.destinations.prediction.overlap import DRIVEN_M, SINCE_KNOWN_M, compare
from odograph.destinations.prediction.shortlist import shortlist
from odograph.destinations.prediction.votes import vote
from odograph.destinations.underway import NEARBY_M, Underway, comes_within, to_plane
from odograph.geo import distance_m
from odograph.jit import kernel

REMEMBERED_TRIPS = 1000  # older ones hardly count, and would only slow each prediction
_ASTRAY_M = 300.0


class Evidence(NamedTuple):
    places: Ints
    centres: Floats  # lat, lon
    points: Floats  # the same, east and north of the vehicle
    features: Floats32  # a row for each of `places`, and one for elsewhere
    at: Floats  # the probability of being at each node
    chain: Floats  # the probability of each edge, for trips like this one
    on_known_road: bool  # or still near its start


@kernel
def has_been_near(trips: Floats, trip: Underway) -> bool:
    """Whether any of these past trips began or ended within reach of the one under way."""
    for past in trips[::-1]:
        start, end = (past[START_LAT], past[START_LON]), (past[END_LAT], past[END_LON])
        reach_m = max(NEARBY_M, distance_m(start[0], start[1], end[0], end[1]))
        for lat, lon in (start, end):
            if comes_within(trip, lat, lon, reach_m):
                return True
    return False


def gather(memory: Memory, trips_known: int, trip: Underway, fleet: Outlook) -> Evidence:
    """Only the first `trips_known` trips count, so one memory serves for any moment of its past."""
    first, stop = max(0, trips_known - REMEMBERED_TRIPS), trips_known
    rows, now, local_s = trip
    by_trip, by_place, overall, at = compare(memory, first, stop, rows)
    weights, votes, chain = vote(memory, first, by_trip, at, rows, local_s)
    places, centres = shortlist(memory, first, stop, votes)
    features = describe_trip(memory, stop, rows, now, local_s, overall, votes, places)
    listed = (places, centres, features)
    describe_places(memory, first, stop, rows, now, overall[DRIVEN_M], by_place, *listed)
    describe_arrivals(memory, first, now[TIME] - rows[0, TIME], now, by_trip, weights, *listed)
    describe_habits(memory, first, stop, weights, features)
    points = to_plane(now, centres)
    describe_fleet(fleet, points, features)
    on_known_road = overall[SINCE_KNOWN_M] < _ASTRAY_M
    return Evidence(places, centres, points, features, at, chain, on_known_road)
