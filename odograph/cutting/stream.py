"""Cut a vehicle's stream of fixes into trips, by silences, ignition, stays and drivers.

Every decision rests on the fixes within `CONTEXT_S` of it. So cutting any stretch of a long stream,
with that much on either side, gives the trips that cutting all of it would.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from odograph.arrays import Bools, Floats, Floats32, Ints, offsets_of, ranges
from odograph.cleaning.jumps import without_jumps, without_spikes
from odograph.errors import require
from odograph.geo import distance_m, distances_m, wrap_deg
from odograph.jit import kernel
from odograph.ragged import Ragged
from odograph.units import HOUR_S

CONTEXT_S = 3.0 * HOUR_S
LONGEST_WAIT_S = 1800.0  # no parameter may look further than this

CELL_S = 20.0  # stays are found on mean positions over cells of the clock, which averages noise
IGNITION_BLIP_S = 20.0  # a stall or a loose wire
ROLLING_MPS = 1.0  # a device speed above this is creeping in a queue, not parked
WALKING_MPS = 2.0
UNDER_WAY_MPS = 15.0


@dataclass(frozen=True)
class CutParams:
    """Where trips end, for fixes that carry no trip id."""

    stop_s: float = 480.0  # standing this long ends a trip, unless the ignition is on
    stop_radius_m: float = 60.0
    idle_s: float = 1200.0  # this long near one place ends it whatever the device says
    silence_s: float = 600.0  # this long without a fix ends it, unless the vehicle drove on
    min_trip_m: float = 150.0  # a trip gets at least this far from its start
    resume_m: float = 1000.0  # a silence followed by a fix this near began at a destination

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            low, high = (30, LONGEST_WAIT_S) if name.endswith("_s") else (10, 5000)
            require("Cutting", {f"{name} must be from {low} to {high:g}": low <= value <= high})


class Cut(NamedTuple):
    """Trips, with a value of each array for each."""

    fixes: Ragged  # a group per trip
    stream: Ints  # that it was cut from
    arrived: Bools  # whether it ends at a destination, rather than where recording broke off
    set_aside: Ints  # how many of its fixes were wild

    @staticmethod
    def concat(parts: Sequence["Cut"]) -> "Cut":
        fixes, *arrays = zip(*parts, strict=True)
        return Cut(Ragged.concat(fixes), *map(np.concatenate, arrays))


def cut(streams: Ragged, forced: Bools, params: CutParams) -> Cut:
    """Cut each group of time-ordered fixes. `forced` marks fixes that no trip may run into."""
    runs, switched = _runs(streams, forced, params)
    runs = without_spikes(runs.assign(row=np.arange(streams.rows)))
    first, last, stayed = _between_stays(
        runs.offsets,
        runs["time_s"],
        runs["lat"],
        runs["lon"],
        (runs.optional("ignition") == 1) | (runs.optional("speed_mps") > ROLLING_MPS),
        (float(params.stop_s), float(params.stop_radius_m)),
        (float(params.idle_s), max(4.0 * params.stop_radius_m, float(params.min_trip_m))),
    )
    rows = ranges(first, last - first + 1)
    pieces = Ragged(offsets_of(last - first + 1), {n: c[rows] for n, c in runs.columns.items()})

    end = pieces.last("row")
    after = np.minimum(end + 1, streams.rows - 1)
    resumed = (after > end) & (streams.group[after] == streams.group[end])
    lat, lon = streams["lat"], streams["lon"]
    nearby = distances_m(lat[end], lon[end], lat[after], lon[after]) <= params.resume_m
    arrived = stayed | switched[end] | (resumed & nearby)

    trips = without_jumps(pieces)
    first, last = trips.offsets[:-1], trips.offsets[1:] - 1
    real = np.flatnonzero(_leaves(trips, first, params) & _leaves(trips, last, params))
    set_aside = end - pieces.first("row") + 1 - trips.lengths
    fixes = trips.select(streams.columns).take(real)
    return Cut(fixes, streams.group[end[real]], arrived[real], set_aside[real])


def _leaves(trips: Ragged, anchor: Ints, params: CutParams) -> Bools:
    """Whether two fixes in a row are far from each trip's anchor. One alone may be wild."""
    lat, lon, at = trips["lat"], trips["lon"], anchor[trips.group]
    away = distances_m(lat[at], lon[at], lat, lon) >= params.min_trip_m
    again = np.append(away[1:] & (np.diff(trips.group) == 0), False)[: trips.rows]
    return trips.sums(away & again) > 0


def _runs(streams: Ragged, forced: Bools, params: CutParams) -> tuple[Ragged, Bools]:
    """The streams regrouped into unbroken runs, and the fixes where the engine was switched off."""
    begins, switched = _breaks(
        streams.offsets,
        streams["time_s"],
        streams["lat"],
        streams["lon"],
        streams.optional("ignition"),
        streams.optional("driver"),
        (float(params.stop_s), 2.0 * params.stop_radius_m, float(params.silence_s)),
    )
    offsets = np.append(np.flatnonzero(begins | forced), streams.rows)
    return Ragged(offsets, streams.columns), switched


@kernel
def _breaks(
    offsets: Ints,
    time_s: Floats,
    lat: Floats,
    lon: Floats,
    ignition: Floats32,
    driver: Floats32,
    limits: tuple[float, float, float],
) -> tuple[Bools, Bools]:
    """The fixes that begin a run, and those at which the engine was switched off."""
    stop_s, stop_m, silence_s = limits
    begins = np.zeros(time_s.size, np.bool_)
    switched = np.zeros(time_s.size, np.bool_)
    for g in range(offsets.size - 1):
        low, high = offsets[g], offsets[g + 1]
        reported, named, off = -1, -1, -1  # the last fixes with an ignition, a driver, a switch-off
        for i in range(low, high):
            gap_s = time_s[i] - time_s[i - 1] if i > low else np.inf
            if gap_s > LONGEST_WAIT_S:
                begins[i] = True
            elif gap_s >= min(stop_s, silence_s):
                gap_m = distance_m(lat[i - 1], lon[i - 1], lat[i], lon[i])
                before_s = time_s[i - 1] - time_s[i - 2] if i > low + 1 else 0.0
                after_s = time_s[i + 1] - time_s[i] if i + 1 < high else 0.0
                usual = 0.5 <= before_s / gap_s <= 2 or 0.5 <= after_s / gap_s <= 2
                drove_on = gap_m / gap_s > (WALKING_MPS if usual else UNDER_WAY_MPS)
                begins[i] |= (gap_s >= silence_s and not drove_on) or gap_m < stop_m

            if not np.isnan(driver[i]):
                if named >= 0 and time_s[i] - time_s[named] <= LONGEST_WAIT_S:
                    begins[i] |= driver[i] != driver[named]
                named = i

            if not np.isnan(ignition[i]):
                known = reported >= 0 and time_s[i] - time_s[reported] <= LONGEST_WAIT_S
                if known and ignition[i] < ignition[reported]:
                    off, switched[i] = i, True
                elif known and ignition[i] > ignition[reported]:
                    if off >= 0 and time_s[i] - time_s[off] < IGNITION_BLIP_S:
                        switched[off] = False
                    else:
                        begins[i] = True
                reported = i
    for i in range(1, time_s.size):
        begins[i] |= switched[i - 1]
    return begins, switched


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

    parked = np.zeros(time_s.size, np.bool_)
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
