"""Where a vehicle stays in one place, and the stretches of moving in between."""

import numpy as np

from odograph.arrays import Bools, Floats, Ints, offsets_of, ranges
from odograph.cutting.params import CutParams
from odograph.geo import distance_m, distances_m, wrap_deg
from odograph.jit import kernel
from odograph.ragged import Ragged

CELL_S = 20.0  # stays are found on mean positions over cells of the clock, which averages noise


def between_stays(
    runs: Ragged, active: Bools, params: CutParams, idle_s: float
) -> tuple[Ragged, Bools]:
    """Each stretch of moving, and whether a stay ended it.

    A stay lasts `params.stop_s` with no fix `active`, or else `idle_s`.
    """
    track = runs.offsets, runs["time_s"], runs["lat"], runs["lon"]
    stop = float(params.stop_s), float(params.stop_radius_m)
    first, last, stayed = _between_stays(*track, active, stop, (idle_s, params.idle_radius_m))
    offsets, columns = offsets_of(last - first + 1), runs.columns
    if offsets[-1] < runs.rows:
        rows = ranges(first, last - first + 1)
        columns = {name: column[rows] for name, column in columns.items()}
    return Ragged(offsets, columns), stayed


def go_somewhere(trips: Ragged, params: CutParams) -> Bools:
    """Whether each trip gets `min_trip_m` from its start, and is as far from its end."""
    first, last = trips.offsets[:-1], trips.offsets[1:] - 1
    return _leaves(trips, first, params) & _leaves(trips, last, params)


def _leaves(trips: Ragged, anchor: Ints, params: CutParams) -> Bools:
    """Whether two fixes in a row are far from each trip's anchor. One alone may be wild."""
    lat, lon, at = trips["lat"], trips["lon"], anchor[trips.group]
    away = distances_m(lat[at], lon[at], lat, lon) >= params.min_trip_m
    again = np.append(away[1:] & (np.diff(trips.group) == 0), False)[: trips.rows]
    return trips.sums(away & again) > 0


@kernel
def _between_stays(
    offsets: Ints,
    time_s: Floats,
    lat: Floats,
    lon: Floats,
    active: Bools,
    stop: tuple[float, float],
    idle: tuple[float, float],
) -> tuple[Ints, Ints, Bools]:
    """The first and last fix of each stretch of moving, and whether a stay ended it."""
    first = np.empty(time_s.size, np.int64)
    last = np.empty(time_s.size, np.int64)
    stayed = np.empty(time_s.size, np.bool_)
    count = 0
    for g in range(offsets.size - 1):
        low, high = offsets[g], offsets[g + 1]
        parked = _parked(
            time_s[low:high], lat[low:high], lon[low:high], active[low:high], stop, idle
        )
        begin, i = low, low
        while i < high:
            if not parked[i - low]:
                i += 1
                continue
            j = i
            while j + 1 < high and parked[j + 1 - low]:
                j += 1
            arrival = _edge_of_stay(time_s, lat, lon, i, j, stop[0])
            if i > low:
                first[count], last[count], stayed[count] = begin, arrival, True
                count += 1
            departure = _edge_of_stay(time_s, lat, lon, j, i, stop[0])
            begin = max(departure, arrival + 1) if j + 1 < high else high
            i = j + 1
        if begin < high:
            first[count], last[count], stayed[count] = begin, high - 1, False
            count += 1
    return first[:count], last[:count], stayed[:count]


@kernel
def _parked(
    time_s: Floats,
    lat: Floats,
    lon: Floats,
    active: Bools,
    stop: tuple[float, float],
    idle: tuple[float, float],
) -> Bools:
    """Fixes in a spell of `stop` (seconds, metres) with none `active`, or in one of `idle`."""
    parked = np.zeros(time_s.size, np.bool_)
    if not time_s.size or (time_s[-1] - time_s[0] < idle[0] and active.all()):
        return parked
    start = np.empty(time_s.size + 1, np.int64)
    cell_lat, cell_lon = np.empty(time_s.size), np.empty(time_s.size)
    running = np.zeros(time_s.size, np.bool_)
    cells = 0
    for i in range(time_s.size):
        if i == 0 or time_s[i] // CELL_S != time_s[i - 1] // CELL_S:
            start[cells], cell_lat[cells], cell_lon[cells] = i, lat[i], lon[i]
            cells += 1
        c, seen = cells - 1, i - start[cells - 1] + 1
        cell_lat[c] += (lat[i] - cell_lat[c]) / seen
        cell_lon[c] += wrap_deg(lon[i] - cell_lon[c]) / seen
        running[c] |= active[i]
    start[cells] = time_s.size

    for rule in range(2):
        least_s, radius_m = idle if rule else stop
        marked = 0
        for a in range(cells):
            for b in range(a, cells):
                away_m = distance_m(cell_lat[a], cell_lon[a], cell_lat[b], cell_lon[b])
                if away_m > radius_m or (rule == 0 and running[b]):
                    break
                if time_s[start[b + 1] - 1] - time_s[start[a]] >= least_s:
                    for i in range(max(start[a], marked), start[b + 1]):
                        parked[i] = True
                    marked = start[b + 1]
                    break
    return parked


@kernel
def _edge_of_stay(
    time_s: Floats, lat: Floats, lon: Floats, outer: int, far: int, span_s: float
) -> int:
    """Going from one end of a stay inwards, the first fix that is as near its middle as most."""
    step = 1 if far >= outer else -1
    inner = outer
    while inner != far and abs(time_s[inner] - time_s[outer]) < span_s:
        inner += step
    # The outer half may still be the approach, so the inner half says where the vehicle stood.
    half = outer + (inner - outer) // 2
    count = abs(inner - half) + 1
    mid_lat, mid_lon, scatter_m = 0.0, lon[inner], 0.0
    for i in range(half, inner + step, step):
        mid_lat += lat[i] / count
        mid_lon += wrap_deg(lon[i] - lon[inner]) / count
    for i in range(half, inner + step, step):
        scatter_m += distance_m(mid_lat, mid_lon, lat[i], lon[i]) / count
    for i in range(outer, inner, step):
        if distance_m(mid_lat, mid_lon, lat[i], lon[i]) <= max(1.5 * scatter_m, 10.0):
            return i
    return inner
