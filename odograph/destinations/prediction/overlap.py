"""How much of its way a trip under way shares with each past trip.

Nearness, not decoding, decides: two passes along one road need not have been given the same states.
"""

import math

import numpy as np

from odograph.arrays import Floats
from odograph.destinations.grid import bucket_at
from odograph.destinations.observations import HEADING, LAT, LON, east_scale
from odograph.destinations.prediction.memory import Memory
from odograph.destinations.states import separation2
from odograph.geo import distance_m
from odograph.jit import kernel

# The columns for a past trip: the share of the way that it also drove, overall and lately; how
# closely it passed the latest known spot; the share that it lately drove the other way; and how
# long it had taken to that spot.
_TRIP_COLUMNS = 5
SHARED, SHARED_LATELY, HERE, OPPOSED, HERE_ELAPSED_S = range(_TRIP_COLUMNS)
# For a place: the mean log gain from trips to it having passed, and the share where any did.
_PLACE_COLUMNS = 4
LIKELIHOOD, LIKELIHOOD_LATELY, COVERED, COVERED_LATELY = range(_PLACE_COLUMNS)
# For the trip under way.
_OWN_COLUMNS = 3
DRIVEN_M, ON_KNOWN_ROAD, SINCE_KNOWN_M = range(_OWN_COLUMNS)

_LATELY_M = 500.0  # over which the weight of "lately" falls to 1/e
_CLOSENESS_DECAY = 3  # in the logarithm, from a state's mean to the edge of its reach
_PASSING_ODDS = 30  # of a road that every trip to a place takes, against one that none does


@kernel
def compare(
    memory: Memory, first: int, stop: int, rows: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """How the observations of a trip so far overlap the past trips `first:stop`.

    Gives the columns above for trips, places and this trip, and the probability of each node being
    the last known one that it passed.
    """
    roads, links, visits, trip_of = memory.roads, memory.links, memory.visits, memory.trip_of
    by_trip = np.zeros((stop - first, _TRIP_COLUMNS))
    by_place = np.zeros((memory.places, _PLACE_COLUMNS))
    overall, at = np.zeros(_OWN_COLUMNS), np.zeros(memory.first_visit.size - 1)
    arrivals, passing = np.zeros(memory.places), np.zeros(memory.places)
    for t in range(first, stop):
        if memory.destination[t] >= 0:
            arrivals[memory.destination[t]] += 1
    counted_at = np.zeros((stop - first, 2))  # the last point that each trip passed, either way
    i, back_m, located, lately_sum = len(rows) - 1, 0.0, 0.0, 0.0
    while i > 0:
        # Going back, points are taken ever further apart, so a long trip costs little more.
        before = max(0, i - 2 - (len(rows) - i) // 10)
        lat, lon, heading = rows[i, LAT], rows[i, LON], rows[i, HEADING]
        span_m = 1.0 + distance_m(rows[before, LAT], rows[before, LON], lat, lon)
        lately = math.exp(-back_m / _LATELY_M) - math.exp(-(back_m + span_m) / _LATELY_M)
        scale, is_known, locating = east_scale(lat), False, located == 0
        entry = memory.heads[bucket_at(memory.heads.size, lat, lon, memory.reach_m)]
        while entry >= 0:
            s, entry = entry >> 2, links[entry]
            d_lat, d_lon = lat - roads[s, LAT], lon - roads[s, LON]
            for opposed in range(2):
                d_heading = heading - roads[s, HEADING] + 180.0 * opposed
                apart = separation2(d_lat, d_lon, d_heading, scale, memory.turn) / memory.reach_m**2
                if apart >= 1:
                    continue
                closeness = math.exp(-_CLOSENESS_DECAY * apart)
                for k in range(memory.first_visit[s + 1] - 1, memory.first_visit[s] - 1, -1):
                    t = trip_of[visits[k]] - first
                    if t < 0:
                        break
                    if t >= stop - first:
                        continue
                    if locating and not opposed:
                        at[s] += closeness
                        located += closeness
                        overall[SINCE_KNOWN_M] = back_m
                        if closeness > by_trip[t, HERE]:
                            by_trip[t, HERE] = closeness
                            by_trip[t, HERE_ELAPSED_S] = memory.elapsed_s[visits[k]]
                    if counted_at[t, opposed] == i:
                        continue
                    counted_at[t, opposed] = i
                    if opposed:
                        by_trip[t, OPPOSED] += lately
                        continue
                    is_known = True
                    by_trip[t, SHARED] += span_m
                    by_trip[t, SHARED_LATELY] += lately
                    if memory.destination[first + t] >= 0:
                        passing[memory.destination[first + t]] += 1
        _credit_places(by_place, passing, arrivals, span_m, lately)
        overall[ON_KNOWN_ROAD] += span_m * is_known
        back_m, lately_sum, i = back_m + span_m, lately_sum + lately, before

    overall[DRIVEN_M] = back_m
    if back_m > 0:
        overall[ON_KNOWN_ROAD] /= back_m
        _to_shares(by_trip, by_place, back_m, lately_sum)
    if located > 0:
        for s in range(at.size):
            at[s] /= located
    else:
        overall[SINCE_KNOWN_M] = back_m
    return by_trip, by_place, overall, at


@kernel
def _credit_places(
    by_place: Floats, passing: Floats, arrivals: Floats, span_m: float, lately: float
) -> None:
    """Add a stretch that `passing` of each place's `arrivals` drove, and clear `passing`."""
    for place in range(passing.size):
        if passing[place] > 0:
            gain = math.log(1 + _PASSING_ODDS * passing[place] / (arrivals[place] + 1))
            by_place[place, LIKELIHOOD] += span_m * gain
            by_place[place, LIKELIHOOD_LATELY] += lately * gain
            by_place[place, COVERED] += span_m
            by_place[place, COVERED_LATELY] += lately
            passing[place] = 0


@kernel
def _to_shares(by_trip: Floats, by_place: Floats, driven_m: float, lately_sum: float) -> None:
    for t in range(len(by_trip)):
        by_trip[t, SHARED] /= driven_m
        by_trip[t, SHARED_LATELY] /= lately_sum
        by_trip[t, OPPOSED] /= lately_sum
    for place in range(len(by_place)):
        by_place[place, LIKELIHOOD] /= driven_m
        by_place[place, COVERED] /= driven_m
        by_place[place, LIKELIHOOD_LATELY] /= lately_sum
        by_place[place, COVERED_LATELY] /= lately_sum
