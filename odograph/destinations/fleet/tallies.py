"""Counts of where a fleet's trips went from each context. Each comes from three or more drivers."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from odograph.arrays import Floats, Floats32, Ints, Ints32, offsets_of, ranges, readonly
from odograph.destinations.fleet.contexts import TABLES, passages
from odograph.destinations.fleet.places import (
    ANYWHERE,
    FEWEST_DRIVERS,
    UNSHARED,
    shared_districts,
    shared_places,
)
from odograph.destinations.observations import LAT, LON
from odograph.destinations.underway import SOON_S
from odograph.geo import bearing_deg, offset_m
from odograph.jit import kernel
from odograph.ragged import Ragged

# The latest trips within both limits are counted, which bounds the cost of a fit.
MOST_TRIPS, MOST_POINTS = 100_000, 3_000_000
NEAR_M = 150.0  # added to a distance before its logarithm is taken

# Of the whole fleet. Lengths are logarithms of straight metres, and times of seconds.
DRIVERS, TRIPS, MEAN_LENGTH, SPREAD_OF_LENGTH, MEAN_TIME = range(5)
_TOWN_TRIPS = (0.0, 0.0, math.log(3000), 0.9, math.log(600))  # what is assumed of an unknown fleet
_HEADING, _LOCAL_S = 2, 3
# Of what is left of a trip. The last two make the unit vector towards its end. They count only for
# ends at shared places, and where enough drivers have such ends, so that they point to no home.
LEFT_COLUMNS = 4
LENGTH, DURATION, EASTWARD, NORTHWARD = range(LEFT_COLUMNS)


class Tallies(NamedTuple):
    overall: Floats
    places: Floats  # these two are those of `places.Tree`
    parent: Ints
    arrivals: Floats  # at each node
    districts: Floats  # lat and lon, roughly, of where the fleet works
    keys: Ints  # of the contexts, sorted
    left: Floats32  # for each, the means of what its trips had left
    offsets: Ints  # context `c` has the entries `offsets[c]:offsets[c + 1]`, the root's first
    node: Ints32
    trips: Floats32


def tally(drivers: Sequence[Ragged]) -> Tallies:
    """From each driver's tracks. The order of the drivers makes no difference."""
    tracks, driver = _latest(drivers)
    if np.unique(driver).size < FEWEST_DRIVERS:
        return NOTHING_SHARED
    points, left = _points(tracks.offsets, tracks["lat"], tracks["lon"], tracks["local_s"])
    first, last = tracks.offsets[:-1], tracks.offsets[1:] - 1
    parent, places, end = shared_places(points[last, :2], driver)
    weight = _weights(points[first, :2], points[last, :2], driver)

    arrivals, node = np.zeros(parent.size), end
    for _ in range(3):  # place, zone, region
        arrivals += np.bincount(node, weight, parent.size)
        node = parent[node]
    arrivals[ANYWHERE] = weight.sum()
    length, time = np.average(left[first, :EASTWARD], axis=0, weights=weight)
    spread = math.sqrt(np.average((left[first, LENGTH] - length) ** 2, weights=weight) + 0.01)
    overall = np.array([np.unique(driver).size, driver.size, length, spread, time])

    tables = []
    for table in range(len(TABLES)):
        keys, point = passages(table, tracks.offsets, points)
        context, distinct = pd.factorize(keys)
        ordered = np.sort(context << 32 | point)
        kept, *columns = _count(ordered, tracks.group, driver, end, weight, left, parent)
        tables.append((distinct[kept], *columns))
    keys, means, sizes, nodes, counts = map(np.concatenate, zip(*tables, strict=True))
    order = keys.argsort()
    entries = ranges(offsets_of(sizes)[order], sizes[order])
    contexts = keys[order], means[order], offsets_of(sizes[order]), nodes[entries], counts[entries]
    districts = shared_districts(points[last, :2], driver)
    return Tallies(*map(readonly, (overall, places, parent, arrivals, districts, *contexts)))


def _latest(drivers: Sequence[Ragged]) -> tuple[Ragged, Ints]:
    """The tracks that count, driver by driver, and the number of each one's driver."""
    own = sorted(filter(len, drivers), key=lambda t: (t["local_s"][0], t["lat"][0], t["lon"][0]))
    if not own:
        return Ragged([0], {}), np.arange(0)
    tracks = Ragged.concat(own)
    driver = np.repeat(np.arange(len(own)), [*map(len, own)])
    newest = np.argsort(tracks.first("local_s"), kind="stable")[::-1][:MOST_TRIPS]
    kept = np.sort(newest[tracks.lengths[newest].cumsum() <= MOST_POINTS])
    return (tracks if kept.size == len(tracks) else tracks.take(kept)), driver[kept]


def _weights(starts: Floats, ends: Floats, driver: Ints) -> Floats:
    """A journey that one driver makes n times counts √n, so that no habit drowns the others."""
    squares = np.floor(np.concatenate([starts, ends], axis=1) * 200)  # of about 500 m
    repeats = pd.Series(driver).groupby([driver, *squares.T]).transform("size").to_numpy()
    return repeats**-0.5


@kernel
def _points(offsets: Ints, lat: Floats32, lon: Floats32, local_s: Ints) -> tuple[Floats, Floats32]:
    """Rows of lat, lon, heading and local time, and of what is left from each."""
    points, left = np.empty((lat.size, 4)), np.empty((lat.size, LEFT_COLUMNS), np.float32)
    for trip in range(offsets.size - 1):
        last = offsets[trip + 1] - 1
        end_lat, end_lon = np.float64(lat[last]), np.float64(lon[last])
        for i in range(offsets[trip], last + 1):
            points[i, LAT], points[i, LON], points[i, _LOCAL_S] = lat[i], lon[i], local_s[i]
            here, then = (points[i, LAT], points[i, LON]), max(i - 1, offsets[trip])
            points[i, _HEADING] = bearing_deg(points[then, LAT], points[then, LON], *here)
            east, north = offset_m(*here, end_lat, end_lon)
            away_m = NEAR_M + math.sqrt(east * east + north * north)
            left[i, LENGTH] = math.log(away_m)
            left[i, DURATION] = math.log(SOON_S + local_s[last] - points[i, _LOCAL_S])
            left[i, EASTWARD], left[i, NORTHWARD] = east / away_m, north / away_m
    return points, left


@kernel
def _count(
    ordered: Ints,
    trip_of: Ints,
    driver: Ints,
    end: Ints,
    weight: Floats,
    left: Floats32,
    parent: Ints,
) -> tuple[Ints, Floats32, Ints, Ints32, Floats32]:
    """The contexts that enough drivers share: number, means and entries, then those entries.

    `ordered` holds `context << 32 | point`, sorted, so one driver's passages are together.
    """
    room = ordered.size // FEWEST_DRIVERS
    kept, sizes = np.empty(room, np.int64), np.empty(room, np.int64)
    means, sums = np.empty((room, LEFT_COLUMNS), np.float32), np.empty(LEFT_COLUMNS)
    nodes, counts = np.empty(4 * room + 4, np.int32), np.empty(4 * room + 4, np.float32)
    total, drivers = np.zeros(parent.size), np.zeros(parent.size, np.int64)
    latest, touched = np.empty(parent.size, np.int64), np.zeros(parent.size, np.int64)
    contexts, entries, i = 0, 0, 0
    while i < ordered.size:
        context, listed, sums[:] = ordered[i] >> 32, 1, 0.0
        guides, latest_guide = 0, -1  # the drivers whose directions count
        while i < ordered.size and ordered[i] >> 32 == context:
            point = ordered[i] & 0xFFFFFFFF
            trip, i = trip_of[point], i + 1
            if end[trip] != UNSHARED and driver[trip] != latest_guide:
                guides, latest_guide = guides + 1, driver[trip]
            for column in range(EASTWARD if end[trip] == UNSHARED else LEFT_COLUMNS):
                sums[column] += weight[trip] * left[point, column]
            node = end[trip]
            while node >= 0:
                if drivers[node] == 0 and node != ANYWHERE:
                    touched[listed], listed = node, listed + 1
                drivers[node] += drivers[node] == 0 or latest[node] != driver[trip]
                total[node], latest[node] = total[node] + weight[trip], driver[trip]
                node = parent[node] if node != ANYWHERE else -1
        before = entries
        for k in range(listed):
            if drivers[touched[k]] >= FEWEST_DRIVERS:
                nodes[entries], counts[entries] = touched[k], total[touched[k]]
                entries += 1
            drivers[touched[k]], total[touched[k]] = 0, 0.0
        if entries > before:
            for column in range(LEFT_COLUMNS):
                is_shared = column < EASTWARD or guides >= FEWEST_DRIVERS
                means[contexts, column] = is_shared * sums[column] / counts[before]
            kept[contexts], sizes[contexts] = context, entries - before
            contexts += 1
    return kept[:contexts], means[:contexts], sizes[:contexts], nodes[:entries], counts[:entries]


NOTHING_SHARED = Tallies(
    readonly(_TOWN_TRIPS),
    readonly(np.empty((0, 2))),
    readonly([ANYWHERE, ANYWHERE]),
    readonly(np.zeros(2)),
    readonly(np.empty((0, 2))),
    readonly(np.empty(0, np.int64)),
    readonly(np.empty((0, LEFT_COLUMNS), np.float32)),
    readonly([0]),
    readonly(np.empty(0, np.int32)),
    readonly(np.empty(0, np.float32)),
)
