"""What speaks for each likely place, as one row of features.

Features are shares, ratios and logarithms of times and distances. None counts fixes or names a
position, so weights fitted in one city and at one sampling rate serve in another. The
numbers added before a ratio or a logarithm is taken keep it steady near 0. The shipped weights were
fitted with them, so a change to any feature needs a refit.
"""

import math

import numpy as np

from odograph.arrays import Floats, Floats32, Ints
from odograph.destinations.fleet.options import EAST, NORTH
from odograph.destinations.fleet.outlook import Outlook, density
from odograph.destinations.learning import END_LAT, END_LON, END_S, START_LAT, START_LON, START_S
from odograph.destinations.observations import HEADING, LAT, LON, TIME
from odograph.destinations.prediction.likeness import nearness
from odograph.destinations.prediction.memory import Memory
from odograph.destinations.prediction.overlap import (
    COVERED,
    COVERED_LATELY,
    DRIVEN_M,
    HERE,
    HERE_ELAPSED_S,
    LIKELIHOOD,
    LIKELIHOOD_LATELY,
    ON_KNOWN_ROAD,
    SINCE_KNOWN_M,
)
from odograph.destinations.prediction.record import MARKS, mean_mark
from odograph.destinations.prediction.votes import (
    ALL,
    BALLOTS,
    MOST_ALIKE,
    RECENT,
    SAME_START,
    VOTES,
)
from odograph.destinations.underway import (
    EARLIER_M,
    LATELY_M,
    SATURDAY,
    SOON_S,
    row_before,
    weekday,
)
from odograph.geo import bearing_deg, distance_m
from odograph.jit import kernel
from odograph.units import DAY_S, HOUR_S

# Each list is in the order in which its kernel gives the values.
_OF_TRIP = (
    "is_elsewhere",
    "driven",
    "elapsed",
    "straightness",
    "waiting",
    "on_known_road",
    "since_known_road",
    "share_of_rare_places",
    "since_last_trip",
    "follows_last_trip",
    "hour_sin",
    "hour_cos",
    "weekend",
    "has_moved",
    "speed_lately",
)
_OF_PLACE = (
    "likelihood",
    "likelihood_lately",
    "covered",
    "covered_lately",
    "distance",
    "distance_from_start",
    "detour",
    "straight_detour",
    "passed_by",
    "ahead",
    "progress",
    "progress_lately",
    "neighbourhood",
    "since_arrival",
    "since_first_arrival",
    "arrived_today",
    "left_today",
    "source_of_last_trip",
)
_OF_ARRIVAL = (
    "usual_time",  # the logarithm that the others, and the time to arrive, are measured from
    "time_from_here",
    "trips_from_here",
    "spread_from_here",
    "time_from_start",
    "trips_from_start",
    "lateness",
)
_OF_HABITS = ("trips_known", *MARKS, *(f"{mark}_from_start" for mark in MARKS))
# A vote is worth more for a driver with a good record, so these marks multiply these shares.
_TRUST = ("punctual", "foreseen", "foreseen_from_start")
_TRUSTED = ("same_minutes", "same_weekday", "same_start_and_hour", "most_alike")
_OF_FLEET = ("fleet_unshared", "fleet_agreement", "fleet_at_places", "fleet_density", "fleet_near")
FEATURES = (
    *_OF_TRIP,
    *(f"total_{name}" for name in VOTES),
    *(f"share_{name}" for name in VOTES),
    *_OF_PLACE,
    *_OF_ARRIVAL,
    *_OF_HABITS,
    *(f"{vote}_by_{mark}" for mark in _TRUST for vote in _TRUSTED),
    *_OF_FLEET,
)
_VOTES, _MARKS, _FEATURES = len(VOTES), len(MARKS), len(FEATURES)
# The first column of each list.
_TOTALS, _SHARES, _PLACE, USUAL_TIME = map(
    FEATURES.index, (f"total_{VOTES[0]}", f"share_{VOTES[0]}", _OF_PLACE[0], _OF_ARRIVAL[0])
)
_HABITS, _FLEET = map(FEATURES.index, (_OF_HABITS[0], _OF_FLEET[0]))
_TRUST_COLUMNS = tuple(map(FEATURES.index, _TRUST))
_TRUSTED_COLUMNS = tuple(FEATURES.index(f"share_{vote}") for vote in _TRUSTED)
# A trip's weight in the record falls to 1/e over this many, or sooner for a new driver, whose
# first trips nothing could have foreseen.
_RECORD_TRIPS = 60
_FIRST_CHAIN = len(BALLOTS)
_GUESS_WEIGHT = 0.03  # in trips: of a time guessed from the distance, beside those that were driven


@kernel
def describe_trip(
    memory: Memory,
    stop: int,
    rows: Floats,
    now: Floats,
    local_s: float,
    overall: Floats,
    votes: Floats,
    chosen: Ints,
) -> Floats32:
    """A row for each chosen place and a last one for elsewhere, with what needs no geometry."""
    features = np.zeros((chosen.size + 1, _FEATURES), np.float32)
    last, rare, arrivals = memory.trips[stop - 1], 0.5, 1.0
    for place in range(memory.places):
        rare, arrivals = rare + (votes[place, ALL] == 1), arrivals + votes[place, ALL]
    then = rows[row_before(rows, LATELY_M)]
    lately_m = distance_m(then[LAT], then[LON], now[LAT], now[LON])
    angle = 2 * math.pi * (local_s / DAY_S % 1)
    straight_m = distance_m(rows[0, LAT], rows[0, LON], now[LAT], now[LON])
    for column, value in enumerate(
        (
            0.0,
            math.log(200 + overall[DRIVEN_M]),
            math.log(SOON_S + now[TIME] - rows[0, TIME]),
            math.log((200 + straight_m) / (200 + overall[DRIVEN_M])),
            math.log(10 + now[TIME] - rows[len(rows) - 1, TIME]),
            overall[ON_KNOWN_ROAD],
            math.log(100 + overall[SINCE_KNOWN_M]),
            math.log(rare / arrivals),
            math.log(0.2 + abs(rows[0, TIME] - last[END_S]) / HOUR_S),
            nearness(rows[0, LAT], rows[0, LON], last[END_LAT], last[END_LON]),
            math.sin(angle),
            math.cos(angle),
            1.0 * (weekday(local_s) >= SATURDAY),
            1.0 * (len(rows) > 1),
            math.log((100 + lately_m) / (10 + now[TIME] - then[TIME])),
        )
    ):
        for c in range(len(features)):
            features[c, column] = value
    features[chosen.size, 0] = 1
    for column in range(_VOTES):
        total = 0.0
        for place in range(memory.places):
            total += votes[place, column]
        crumb = 0.005 if column == MOST_ALIKE or column >= _FIRST_CHAIN else 0.05
        features[chosen.size, _TOTALS + column] = math.log(total + 4 * crumb)
        for c in range(chosen.size):
            features[c, _TOTALS + column] = features[chosen.size, _TOTALS + column]
            share = (votes[chosen[c], column] + crumb) / (total + 4 * crumb)
            features[c, _SHARES + column] = math.log(share)
    return features


@kernel
def describe_places(
    memory: Memory,
    first: int,
    stop: int,
    rows: Floats,
    now: Floats,
    driven_m: float,
    by_place: Floats,
    chosen: Ints,
    centres: Floats,
    features: Floats32,
) -> None:
    """Fill in how the trip has moved relative to each place, and when the driver was last there."""
    trips, began_s, n = memory.trips, rows[0, TIME], len(rows)
    arrived_s, first_arrived_s, left_s = _visit_times_s(memory, first, stop)
    last = trips[stop - 1]
    earlier, lately = rows[row_before(rows, EARLIER_M)], rows[row_before(rows, LATELY_M)]
    fresh = 1 / (1 + ((began_s - last[END_S]) / (DAY_S / 2)) ** 4)
    straight_m = distance_m(rows[0, LAT], rows[0, LON], now[LAT], now[LON])
    for c in range(chosen.size):
        place, lat, lon = chosen[c], centres[c, LAT], centres[c, LON]
        away_m = distance_m(now[LAT], now[LON], lat, lon)
        from_start_m = distance_m(rows[0, LAT], rows[0, LON], lat, lon)
        nearest_m = min(away_m, from_start_m)
        for i in range(n - 1, 0, -1 - n // 16):
            nearest_m = min(nearest_m, distance_m(rows[i, LAT], rows[i, LON], lat, lon))
        turn = math.radians(bearing_deg(now[LAT], now[LON], lat, lon) - rows[n - 1, HEADING])
        neighbours = 0.0
        for other in range(chosen.size):
            near = nearness(lat, lon, centres[other, LAT], centres[other, LON])
            neighbours += near * math.exp(features[other, _SHARES + MOST_ALIKE])
        for column, value in enumerate(
            (
                by_place[place, LIKELIHOOD],
                by_place[place, LIKELIHOOD_LATELY],
                by_place[place, COVERED],
                by_place[place, COVERED_LATELY],
                math.log(150 + away_m),
                math.log(150 + from_start_m),
                math.log((300 + driven_m + away_m) / (300 + from_start_m)),
                math.log((300 + straight_m + away_m) / (300 + from_start_m)),
                math.log(1 + (away_m - nearest_m) / 150),
                math.cos(turn) if n > 1 else 0.0,
                _progress(earlier, now, lat, lon),
                _progress(lately, now, lat, lon),
                math.log(neighbours),
                math.log(1 + min(abs(last[END_S] - arrived_s[place]) / DAY_S, 365)),
                math.log(1 + min(abs(last[END_S] - first_arrived_s[place]) / DAY_S, 365)),
                1 / (1 + ((began_s - arrived_s[place]) / (DAY_S / 3)) ** 4),
                1 / (1 + ((began_s - left_s[place]) / (DAY_S / 2)) ** 4),
                fresh * nearness(lat, lon, last[START_LAT], last[START_LON]),
            )
        ):
            features[c, _PLACE + column] = value


@kernel
def _visit_times_s(memory: Memory, first: int, stop: int) -> tuple[Floats, Floats, Floats]:
    """Each place's latest arrival, its first, and its latest departure; 0 if it has none."""
    arrived_s, first_arrived_s = np.zeros(memory.places), np.zeros(memory.places)
    left_s = np.zeros(memory.places)
    for t in range(stop - 1, first - 1, -1):
        source, destination = memory.source[t], memory.destination[t]
        left_s[source] = max(left_s[source], memory.trips[t, START_S])
        if destination >= 0:
            first_arrived_s[destination] = memory.trips[t, END_S]
            arrived_s[destination] = max(arrived_s[destination], memory.trips[t, END_S])
    return arrived_s, first_arrived_s, left_s


@kernel
def _progress(then: Floats, now: Floats, lat: float, lon: float) -> float:
    """The share of the way since `then` that brought the vehicle nearer to a position."""
    gained_m = distance_m(then[LAT], then[LON], lat, lon) - distance_m(now[LAT], now[LON], lat, lon)
    return gained_m / (50 + distance_m(then[LAT], then[LON], now[LAT], now[LON]))


@kernel
def describe_arrivals(
    memory: Memory,
    first: int,
    elapsed_s: float,
    now: Floats,
    by_trip: Floats,
    weights: Floats,
    chosen: Ints,
    centres: Floats,
    features: Floats32,
) -> None:
    """Fill in how long past trips took to each place: from here, and from this start."""
    trips = memory.trips
    # By place: the trips' weight, and weighted sums of the logarithms of their times.
    via_here, from_start = np.zeros(memory.places), np.zeros(memory.places)
    left_sum, left_squares = np.zeros(memory.places), np.zeros(memory.places)
    whole_sum = np.zeros(memory.places)
    total_s, total_m = 300.0, 2000.0  # one trip through town, until the driver's own outweigh it
    for t in range(len(by_trip)):
        k, place = first + t, memory.destination[first + t]
        if place < 0:
            continue
        duration_s = trips[k, END_S] - trips[k, START_S]
        total_s += duration_s
        total_m += distance_m(
            trips[k, START_LAT], trips[k, START_LON], trips[k, END_LAT], trips[k, END_LON]
        )
        alike = 0.3 * weights[RECENT, t] + weights[MOST_ALIKE, t]
        if by_trip[t, HERE] > 0:
            left = math.log(SOON_S + max(0.0, duration_s - by_trip[t, HERE_ELAPSED_S]))
            via_here[place] += alike
            left_sum[place] += alike * left
            left_squares[place] += alike * left * left
        alike *= weights[SAME_START, t] / weights[RECENT, t]
        from_start[place] += alike
        whole_sum[place] += alike * math.log(SOON_S + duration_s)
    for c in range(chosen.size):
        place = chosen[c]
        away_m = distance_m(now[LAT], now[LON], centres[c, LAT], centres[c, LON])
        usual = math.log(2 * SOON_S + away_m * total_s / total_m)
        here, start = via_here[place], from_start[place]
        from_here = (left_sum[place] + _GUESS_WEIGHT * usual) / (here + _GUESS_WEIGHT)
        variance = left_squares[place] / here - (left_sum[place] / here) ** 2 if here > 0 else 0.0
        whole = math.log(math.exp(usual) + elapsed_s)
        whole_from_start = (whole_sum[place] + _GUESS_WEIGHT * whole) / (start + _GUESS_WEIGHT)
        for column, value in enumerate(
            (
                usual,
                from_here - usual,
                math.log(here + 0.05),
                math.sqrt(max(variance, 0.0)),
                whole_from_start - whole,
                math.log(start + 0.05),
                math.log(math.exp(from_here) + elapsed_s) - whole_from_start,
            )
        ):
            features[c, USUAL_TIME + column] = value


@kernel
def describe_habits(
    memory: Memory, first: int, stop: int, weights: Floats, features: Floats32
) -> None:
    """Fill in the driver's record: of all recent trips, and of those from this start."""
    marks, recent, weight = memory.marks[:stop], np.empty(stop - first), 1.0
    fading = 1 - 1 / min(_RECORD_TRIPS, 3 + (stop - first) / 3)
    for t in range(stop - first - 1, -1, -1):
        recent[t], weight = weight, weight * fading
    features[:, _HABITS] = 1 / math.sqrt(stop - first)
    for mark in range(_MARKS):
        features[:, _HABITS + 1 + mark] = mean_mark(marks, mark, recent)
        features[:, _HABITS + 1 + _MARKS + mark] = mean_mark(marks, mark, weights[SAME_START])
    for row in features:
        column = _HABITS + 1 + 2 * _MARKS
        for trust in _TRUST_COLUMNS:
            for share in _TRUSTED_COLUMNS:
                row[column], column = (row[trust] + 0.7) * math.exp(row[share]), column + 1


@kernel
def describe_fleet(fleet: Outlook, points: Floats, features: Floats32) -> None:
    """Fill in how sure the fleet is, and what it makes of the driver's places at these points."""
    shared, agreement, at_places = 0.0, 0.0, 0.0
    for k in range(fleet.places.size):
        shared, agreement = shared + fleet.probability[k], agreement + fleet.probability[k] ** 2
    for c in range(len(points)):
        near = 0.0
        for k in range(fleet.places.size):
            east = fleet.points[k, EAST] - points[c, EAST]
            north = fleet.points[k, NORTH] - points[c, NORTH]
            near += fleet.probability[k] / (1 + ((east * east + north * north) / 200.0**2) ** 2)
        features[c, _FLEET + 3] = math.log(
            1e-10 + density(fleet, points[c, EAST], points[c, NORTH])
        )
        features[c, _FLEET + 4], at_places = math.log(0.003 + near), at_places + near
    features[len(points), _FLEET + 3], features[len(points), _FLEET + 4] = -17.0, -4.0  # typical
    for row in range(len(features)):
        features[row, _FLEET] = math.log(1.02 - shared)
        features[row, _FLEET + 1] = math.log(0.003 + agreement)
        features[row, _FLEET + 2] = math.log(0.02 + at_places)
