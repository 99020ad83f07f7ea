"""Where a trip under way could end, by the fleet's tallies, and what speaks for each option.

The options are the shared places, and rings of points round the vehicle that stand for everywhere
else. Features name no position, so weights fitted in one city serve in another. The shipped weights
were fitted with them, so a change to any feature needs a refit.
"""

import math
from typing import NamedTuple

import numpy as np

from odograph.arrays import Floats, Floats32, Ints
from odograph.destinations.fleet.contexts import HERE_M, NEIGHBOURS, SHAPES, TABLES, context
from odograph.destinations.fleet.places import ANYWHERE, UNSHARED
from odograph.destinations.fleet.tallies import (
    DRIVERS,
    DURATION,
    EASTWARD,
    LEFT_COLUMNS,
    LENGTH,
    MEAN_LENGTH,
    MEAN_TIME,
    NEAR_M,
    NORTHWARD,
    SPREAD_OF_LENGTH,
    Tallies,
)
from odograph.destinations.fleet.tracks import STEP_M
from odograph.destinations.observations import LAT, LON, TIME, east_scale
from odograph.destinations.underway import (
    A_DAYS_DRIVE_M,
    EARLIER_M,
    NEARBY_M,
    SOON_S,
    Underway,
    row_before,
)
from odograph.geo import METRES_PER_DEGREE, distance_m, offset_m, wrap_deg
from odograph.jit import kernel

RINGS, DIRECTIONS, FIRST_RING_M, RING_RATIO = 11, 8, 150.0, 2.0
RING_POINTS = RINGS * DIRECTIONS

# Each list is in the order in which its kernel gives the values.
_OF_MOTION = (
    "has_moved",
    "elapsed",
    "driven",
    "straightness",
    "speed",
    "speed_lately",
    "speed_earlier",
    "drivers",
    "usual_length",
    "spread_of_length",
    "usual_pace",
)
_OF_OPTION = (
    "is_ring",
    "popularity",
    "rivals_as_far",
    "distance",
    "distance_from_start",
    "detour",
    "ahead",
    "onward",
    "progress",
    "beyond_usual",
    "beyond_usual_squared",
    "unusual_length",
    "ring_ahead",
    "ring_beyond_usual_squared",
)
OF_TRIP = (*_OF_MOTION, *(f"{kind}_{t}" for kind in ("total", "length", "pace") for t in TABLES))
_BY_TABLE = ("place", "zone", "region", "toward")
OF_OPTION = (*_OF_OPTION, *(f"{kind}_{t}" for t in TABLES for kind in _BY_TABLE))
RANKED_OF_TRIP = len(_OF_MOTION) + 2 * len(TABLES)  # the ranker takes so many of the trip's
USUAL_PACE = OF_TRIP.index("usual_pace")
_TABLES, _MOTION, _OPTION = len(TABLES), len(_OF_MOTION), len(_OF_OPTION)
_EACH, _OWN = len(_BY_TABLE), len(OF_OPTION)
_TRIP_FEATURES, _FEATURES = len(OF_TRIP), len(OF_OPTION) + RANKED_OF_TRIP
_TOTALS, _LENGTHS, _PACES = (_MOTION + k * _TABLES for k in range(3))

_PRIOR_TRIPS = 2.0  # what the fleet as a whole counts for, beside the trips of one context
_MOVED_M = 60.0
_DISTANCE_BANDS = 32
EAST, NORTH = 0, 1


class Options(NamedTuple):
    """A sample, if there are many. All the likely ones are in it; the rest stand for several."""

    option: Ints  # a place, or after those a ring's point
    points: Floats  # east and north of the vehicle, in metres
    log_weight: Floats32  # how many options each stands for
    features: Floats32
    trip_features: Floats32


def options(
    tallies: Tallies, trip: Underway, most: int, shift: float = 0.5, end: Floats | None = None
) -> Options:
    """About `most` options. `shift`, from 0 to 1, picks the sample.

    For training, give where the trip did `end`: the option there then comes first.
    """
    rows, now, local_s = trip
    course = _course(rows, now)
    counts, left = _read(tallies, rows, now, local_s, course)
    shares = _shares(tallies, counts)
    of_trip = _describe_trip(tallies, rows, now, course, counts, left)
    points, support = _support(tallies, now, course, shares)
    first = -1 if end is None else _option_at(points, support, *offset_m(*now[:2], *end))
    option, log_weight = _sample(support, most, shift, first)
    usual = left / (counts[:, ANYWHERE, None] + _PRIOR_TRIPS)
    features = _describe(tallies, course, shares, usual, of_trip, points, support, option)
    return Options(option, points[option], log_weight, features, of_trip)


@kernel
def _course(rows: Floats, now: Floats) -> Floats:
    """East and north of the start, of a spot earlier and of one lately; and the unit heading.

    That is zero if the vehicle has hardly moved.
    """
    course = np.zeros((4, 2))
    for k, i in enumerate((0, row_before(rows, EARLIER_M), row_before(rows, STEP_M - 50))):
        course[k, EAST], course[k, NORTH] = offset_m(now[LAT], now[LON], rows[i, LAT], rows[i, LON])
    moved_m = math.hypot(course[2, EAST], course[2, NORTH])
    if moved_m > _MOVED_M:
        course[3, EAST], course[3, NORTH] = -course[2, EAST] / moved_m, -course[2, NORTH] / moved_m
    return course


@kernel
def _read(
    tallies: Tallies, rows: Floats, now: Floats, local_s: float, course: Floats
) -> tuple[Floats, Floats]:
    """For each table: trips like this one to each node, and their sums of what they had left."""
    counts, left = np.zeros((_TABLES, tallies.parent.size)), np.zeros((_TABLES, LEFT_COLUMNS))
    heading_deg = math.degrees(math.atan2(course[3, EAST], course[3, NORTH]))
    here, start = (now[LAT], now[LON], heading_deg), (rows[0, LAT], rows[0, LON], local_s)
    for table in range(_TABLES):
        if SHAPES[table, HERE_M] and course[3, EAST] == 0 and course[3, NORTH] == 0:
            continue
        for neighbour in range(NEIGHBOURS):
            key, weight = context(table, here, start, neighbour)
            c, stop = 0, tallies.keys.size if weight > 0 else 0
            while stop - c > 1:
                middle = (c + stop) // 2
                c, stop = (middle, stop) if tallies.keys[middle] <= key else (c, middle)
            if c == stop or tallies.keys[c] != key:
                continue
            for entry in range(tallies.offsets[c], tallies.offsets[c + 1]):
                counts[table, tallies.node[entry]] += weight * tallies.trips[entry]
            for k in range(LEFT_COLUMNS):
                left[table, k] += weight * tallies.trips[tallies.offsets[c]] * tallies.left[c, k]
    return counts, left


@kernel
def _shares(tallies: Tallies, counts: Floats) -> Floats:
    """Each node's share of the trips: for each table, and in the last row for the whole fleet.

    The part of a node's count that too few drivers gave to any one child is spread over its
    children by their popularity, and mostly over those with no count of their own.
    """
    parent, size = tallies.parent, tallies.parent.size
    shares, prior = np.ones((_TABLES + 1, size)), np.empty(size)
    for n in range(1, size):
        prior[n] = (tallies.arrivals[n] + (n == UNSHARED)) / (
            tallies.arrivals[parent[n]] + (parent[n] == ANYWHERE)
        )
        shares[_TABLES, n] = shares[_TABLES, parent[n]] * prior[n]
    listed, claims, claim = np.empty(size), np.empty(size), np.empty(size)
    for table in range(_TABLES):
        count = counts[table]
        for n in range(size):
            listed[n], claims[n] = 0.0, 0.0
        for n in range(1, size):
            if count[parent[n]] > 0:
                claim[n] = prior[n] / (1 + 2 * count[n])
                listed[parent[n]] += count[n]
                claims[parent[n]] += claim[n]
        for n in range(1, size):
            up, part = parent[n], prior[n]
            if count[up] > 0:
                spread = max(0.0, count[up] - listed[up]) * claim[n] / claims[up]
                part = (count[n] + spread + _PRIOR_TRIPS * part) / (count[up] + _PRIOR_TRIPS)
            shares[table, n] = shares[table, up] * part
    return shares


@kernel
def _describe_trip(
    tallies: Tallies, rows: Floats, now: Floats, course: Floats, counts: Floats, left: Floats
) -> Floats32:
    features, overall = np.empty(_TRIP_FEATURES, np.float32), tallies.overall
    driven_m, i = 0.0, len(rows) - 1
    while i > 0:
        then = max(0, i - 4)
        driven_m += distance_m(rows[then, LAT], rows[then, LON], rows[i, LAT], rows[i, LON])
        i = then
    away_m = np.sqrt(course[:, EAST] ** 2 + course[:, NORTH] ** 2)
    earlier, lately = row_before(rows, EARLIER_M), row_before(rows, STEP_M - 50)
    elapsed_s, pace = now[TIME] - rows[0, TIME], overall[MEAN_TIME] - overall[MEAN_LENGTH]
    for column, value in enumerate(
        (
            away_m[3],
            math.log(SOON_S + elapsed_s),
            math.log(200 + driven_m),
            math.log((200 + away_m[0]) / (200 + driven_m)),
            math.log((100 + driven_m) / (20 + elapsed_s)),
            math.log((50 + away_m[2]) / (10 + now[TIME] - rows[lately, TIME])),
            math.log((100 + away_m[1]) / (20 + now[TIME] - rows[earlier, TIME])),
            math.log(1 + overall[DRIVERS]),
            overall[MEAN_LENGTH],
            overall[SPREAD_OF_LENGTH],
            pace,
        )
    ):
        features[column] = value
    for table in range(_TABLES):
        total = counts[table, ANYWHERE]
        features[_TOTALS + table] = math.log(1 + total)
        longer = left[table, LENGTH] - total * overall[MEAN_LENGTH]
        features[_LENGTHS + table] = longer / (total + _PRIOR_TRIPS)
        slower = left[table, DURATION] - left[table, LENGTH] - total * pace
        features[_PACES + table] = slower / (total + _PRIOR_TRIPS)
    return features


@kernel
def reach_of(overall: Floats) -> float:
    """The metres beyond which hardly any trip of this fleet goes."""
    longest_m = math.exp(overall[MEAN_LENGTH] + 4 * overall[SPREAD_OF_LENGTH])
    return min(max(longest_m, NEARBY_M), A_DAYS_DRIVE_M)


@kernel
def _support(
    tallies: Tallies, now: Floats, course: Floats, shares: Floats
) -> tuple[Floats, Floats]:
    """Each option's point, and a rough probability to sample it by: 0 if it is out of reach."""
    places, overall = len(tallies.places), tallies.overall
    points, support = np.empty((places + RING_POINTS, 2)), np.zeros(places + RING_POINTS)
    reach_m = reach_of(overall)
    # As `to_plane`, with the cosine of the middle latitude to second order.
    scale, slope = east_scale(now[LAT]), METRES_PER_DEGREE * math.sin(math.radians(now[LAT]))
    near, near_sum = np.zeros(places), 1e-300
    for p in range(places):
        half = math.radians(tallies.places[p, LAT] - now[LAT]) / 2
        east = wrap_deg(tallies.places[p, LON] - now[LON]) * (
            scale * (1 - half**2 / 2) - slope * half
        )
        north = (tallies.places[p, LAT] - now[LAT]) * METRES_PER_DEGREE
        points[p, EAST], points[p, NORTH] = east, north
        away_m, node = math.sqrt(east * east + north * north), tallies.parent.size - places + p
        if away_m < reach_m:
            ahead = (east * course[3, EAST] + north * course[3, NORTH]) / (1 + away_m)
            near[p] = shares[_TABLES, node] * (1.3 + ahead) / (500 + away_m) ** 2
            near_sum += near[p]
            for table in range(_TABLES):
                support[p] += shares[table, node] / _TABLES
    for p in range(places):
        support[p] += 0.6 * near[p] / near_sum
    heading = math.atan2(course[3, EAST], course[3, NORTH])
    for k in range(RING_POINTS):
        away_m = FIRST_RING_M * RING_RATIO ** (k // DIRECTIONS)
        angle = heading + 2 * math.pi * k / DIRECTIONS
        points[places + k, EAST] = away_m * math.sin(angle)
        points[places + k, NORTH] = away_m * math.cos(angle)
        unusual = (math.log(away_m) - overall[MEAN_LENGTH]) ** 2
        support[places + k] = (0.1 + shares[_TABLES, UNSHARED]) / (30 + 15 * unusual)
    return points, support


@kernel
def _option_at(points: Floats, support: Floats, east: float, north: float) -> int:
    """The nearest place, if one is near, or else the nearest point of the rings."""
    places, best, least_m = len(points) - RING_POINTS, -1, NEAR_M
    for k in range(len(points)):
        if k == places:
            if best >= 0:
                break
            least_m = math.inf
        apart_m = math.sqrt((points[k, EAST] - east) ** 2 + (points[k, NORTH] - north) ** 2)
        if k >= places:  # so that rings meet at the geometric mean of their radii
            apart_m /= math.sqrt(math.hypot(points[k, EAST], points[k, NORTH]))
        if apart_m < least_m and support[k] > 0:
            best, least_m = k, apart_m
    return best


@kernel
def _sample(support: Floats, most: int, shift: float, first: int) -> tuple[Ints, Floats32]:
    """A systematic sample in proportion to `support`, with Horvitz and Thompson's weights."""
    scale = most / support.sum() if support.size > most else math.inf
    for _ in range(4 if support.size > most else 0):
        certain, rest = 0, 1e-12
        for value in support:
            certain, rest = certain + (value * scale >= 1), rest + value * (value * scale < 1)
        scale = max(scale, (most - certain) / rest)
    option, log_weight = np.empty(most + 2, np.int64), np.zeros(most + 2, np.float32)
    option[0], count = first, int(first >= 0)
    for k in range(support.size):
        if support[k] == 0 or k == first:
            continue
        chance = min(1.0, support[k] * scale)
        shift += chance
        if shift >= 1:
            option[count], log_weight[count] = k, -math.log(chance)
            shift, count = shift - 1, count + 1
    return option[:count], log_weight[:count]


@kernel
def _describe(
    tallies: Tallies,
    course: Floats,
    shares: Floats,
    left: Floats,
    of_trip: Floats32,
    points: Floats,
    support: Floats,
    option: Ints,
) -> Floats32:
    """A row of `OF_OPTION`, and the first of `OF_TRIP`, for each option of the sample."""
    places, overall = len(tallies.places), tallies.overall
    first_place = tallies.parent.size - places
    rivals = np.zeros(_DISTANCE_BANDS)  # the popularity of the places about as far away
    for p in range(places):
        if support[p] > 0:
            band = 2 * math.log(1 + math.sqrt(points[p, 0] ** 2 + points[p, 1] ** 2) / NEAR_M)
            rivals[int(band)] += (1 - band % 1) * shares[_TABLES, first_place + p]
            rivals[int(band) + 1] += band % 1 * shares[_TABLES, first_place + p]
    # What was left to others: here, or for a vehicle that has not moved, at this start.
    usual = of_trip[_LENGTHS] + of_trip[_LENGTHS + 1] + of_trip[_LENGTHS + 3]
    usual = usual / 3 if of_trip[0] > 0 else (of_trip[_LENGTHS + 4] + of_trip[_LENGTHS + 5]) / 2
    start_m = math.hypot(course[0, EAST], course[0, NORTH])
    earlier_m = math.hypot(course[1, EAST], course[1, NORTH])
    features = np.empty((option.size, _FEATURES), np.float32)
    for row in range(option.size):
        east, north = points[option[row], EAST], points[option[row], NORTH]
        ring = 1.0 * (option[row] >= places)
        node = UNSHARED if ring else first_place + option[row]
        zone = UNSHARED if ring else tallies.parent[node]
        region = UNSHARED if ring else tallies.parent[zone]
        away_m = math.sqrt(east * east + north * north)
        from_start_m = math.sqrt((east - course[0, EAST]) ** 2 + (north - course[0, NORTH]) ** 2)
        before_m = math.sqrt((east - course[1, EAST]) ** 2 + (north - course[1, NORTH]) ** 2)
        distance, length = math.log(NEAR_M + away_m), math.log(NEAR_M + from_start_m)
        band = 2 * (distance - math.log(NEAR_M))
        as_far = (1 - band % 1) * rivals[int(band)] + band % 1 * rivals[int(band) + 1]
        ahead = (east * course[3, EAST] + north * course[3, NORTH]) / (50 + away_m)
        onward = -(east * course[0, EAST] + north * course[0, NORTH]) / (50 + away_m)
        beyond = distance - overall[MEAN_LENGTH] - usual
        for column, value in enumerate(
            (
                ring,
                math.log(shares[_TABLES, node]),
                0.0 if ring else math.log(0.01 + as_far),
                distance,
                length,
                math.log(300 + start_m + away_m) - math.log(300 + from_start_m),
                ahead,
                onward / (100 + start_m),
                (before_m - away_m) / (100 + earlier_m),
                beyond,
                math.log(1 + beyond * beyond),
                abs(length - overall[MEAN_LENGTH]) / overall[SPREAD_OF_LENGTH],
                ring * ahead,
                ring * beyond * beyond,
            )
        ):
            features[row, column] = value
        for table in range(_TABLES):
            column = _OPTION + _EACH * table
            for k, n in enumerate((node, zone, region)):
                features[row, column + k] = np.log(
                    np.float32(shares[table, n] / shares[_TABLES, n])
                )
            # How far it lies in the direction that the others took: from here, or from the start.
            to_east, to_north, apart_m = east, north, away_m
            if not SHAPES[table, HERE_M]:
                to_east, to_north = east - course[0, EAST], north - course[0, NORTH]
                apart_m = from_start_m
            toward = to_east * left[table, EASTWARD] + to_north * left[table, NORTHWARD]
            features[row, column + 3] = toward / (NEAR_M + apart_m)
        for column in range(RANKED_OF_TRIP):
            features[row, _OWN + column] = of_trip[column]
    return features
