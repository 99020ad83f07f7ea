"""The states' observation model: its DP-means start, its estimate and its likelihood."""

import math

import numpy as np

from odograph.arrays import Floats, Ints, Ints32
from odograph.destinations.grid import bucket_at, index_states, insert
from odograph.destinations.observations import HEADING, INFERRED, KEY, LAT, LON, east_scale
from odograph.geo import METRES_PER_DEGREE, wrap_deg
from odograph.jit import kernel

# A state is a row: LAT, LON and HEADING are means, INFERRED is the share of dead reckoning, then
VAR_EAST, COVARIANCE, VAR_NORTH, VAR_HEADING, COUNT = range(4, 9)
STATE_COLUMNS = 9

# What `log_emissions` works out once for a state. The first four weigh its squared offsets.
_TERMS = 7
_EAST2, _CROSS, _NORTH2, _TURN2, _SCALE, _LOG_PEAK, _INFERRED_ODDS = range(_TERMS)

REACH = 1.25  # an observation may belong to states within this many DP-means radii
_MOST_CANDIDATES = 3
_RAREST_FLAG = 0.02  # no state is surer than this that its fixes are, or are not, inferred


@kernel
def separation2(d_lat: float, d_lon: float, d_heading: float, scale: float, turn: float) -> float:
    """The squared distance of DP-means, in which a degree of heading counts as `turn` metres."""
    d_lon, d_heading = abs(d_lon), abs(d_heading)  # the shorter way round, if under 540 degrees
    east, north = min(d_lon, 360 - d_lon) * scale, d_lat * METRES_PER_DEGREE
    return east * east + north * north + (min(d_heading, 360 - d_heading) * turn) ** 2


def dp_means_pass(
    states: Floats, rows: Floats, radius_m: float, turn: float, *, online: bool, slack: float = 1.0
) -> tuple[Floats, Ints32]:
    """Give each unkeyed row its nearest state, or a new one if none is within `radius_m`.

    After Kulis and Jordan, *Revisiting k-means*. An online pass moves each mean as it goes, so
    that a row's state depends on earlier rows only. All states but the newest claim rows out to
    `slack` radii, so that a road's later trips do not wedge new states between its first ones.
    """
    heads, links = index_states(states, REACH * radius_m, spare=len(rows))
    grown = np.empty((len(states) + len(rows), STATE_COLUMNS))
    grown[: len(states)] = states
    path = np.empty(len(rows), np.int32)
    count = _dp_means_pass(
        grown,
        len(states),
        heads,
        links,
        rows,
        path,
        float(radius_m),
        float(turn),
        online,
        float(slack),
    )
    return grown[:count], path


@kernel
def _dp_means_pass(
    states: Floats,
    count: int,
    heads: Ints32,
    links: Ints32,
    rows: Floats,
    path: Ints32,
    radius_m: float,
    turn: float,
    online: bool,
    slack: float,
) -> int:
    for i in range(len(rows)):
        path[i] = -1
        if rows[i, KEY] != 0:
            continue
        lat, lon, heading = rows[i, LAT], rows[i, LON], rows[i, HEADING]
        scale, best, least = east_scale(lat), -1, (slack * radius_m) ** 2
        entry = heads[bucket_at(heads.size, lat, lon, REACH * radius_m)]
        while entry >= 0:
            s, entry = entry >> 2, links[entry]
            d_lat, d_lon = lat - states[s, LAT], lon - states[s, LON]
            apart2 = separation2(d_lat, d_lon, heading - states[s, HEADING], scale, turn)
            if apart2 < least and (s < count - 1 or apart2 < radius_m * radius_m):
                best, least = s, apart2
        if best < 0:
            best, count = count, count + 1
            for column in range(STATE_COLUMNS):
                states[best, column] = rows[i, column] if column <= HEADING else 0.0
            insert(heads, links, best, lat, lon, REACH * radius_m)
        states[best, COUNT] += 1
        if online:
            for column in range(HEADING + 1):
                shift = wrap_deg(rows[i, column] - states[best, column]) / states[best, COUNT]
                states[best, column] = wrap_deg(states[best, column] + shift)
        path[i] = best
    return count


@kernel
def estimate(
    earlier: Floats, states: Floats, rows: Floats, path: Ints32, widening: float
) -> Floats:
    """The M step: `states` refitted to their rows, and to what `earlier` trips gave the first.

    An inferred position has `widening` times the covariance, so it weighs that much less.
    """
    sums = np.zeros((len(states), STATE_COLUMNS))
    scale = np.empty(len(states))
    for s in range(len(states)):
        scale[s] = east_scale(states[s, LAT])
    # Offsets from each state's present mean are summed. An earlier state is one heavy row.
    for i in range(-len(earlier), len(rows)):
        if i < 0:
            s = i + len(earlier)
            lat, lon, heading = earlier[s, LAT], earlier[s, LON], earlier[s, HEADING]
            count, inferred = earlier[s, COUNT], earlier[s, INFERRED]
            for column in range(VAR_EAST, COUNT):
                sums[s, column] = count * earlier[s, column]
        else:
            s = path[i]
            if s < 0 or s >= len(states):
                continue
            lat, lon, heading = rows[i, LAT], rows[i, LON], rows[i, HEADING]
            count, inferred = 1.0, rows[i, INFERRED]
        weight = count * (1 - inferred + inferred / widening)
        east = wrap_deg(lon - states[s, LON]) * scale[s]
        north = (lat - states[s, LAT]) * METRES_PER_DEGREE
        turn = wrap_deg(heading - states[s, HEADING])
        sums[s, LAT] += weight * north
        sums[s, LON] += weight * east
        sums[s, HEADING] += count * turn
        sums[s, INFERRED] += count * inferred
        sums[s, VAR_EAST] += weight * east * east
        sums[s, COVARIANCE] += weight * east * north
        sums[s, VAR_NORTH] += weight * north * north
        sums[s, VAR_HEADING] += count * turn * turn
        sums[s, COUNT] += count
    for s in range(len(states)):
        count = max(sums[s, COUNT], 1.0)
        weight = count - sums[s, INFERRED] * (1 - 1 / widening)
        north, east, turn = sums[s, LAT] / weight, sums[s, LON] / weight, sums[s, HEADING] / count
        sums[s, LAT] = states[s, LAT] + north / METRES_PER_DEGREE
        sums[s, LON] = wrap_deg(states[s, LON] + east / scale[s])
        sums[s, HEADING] = wrap_deg(states[s, HEADING] + turn)
        sums[s, INFERRED] /= count
        sums[s, VAR_EAST] = max(0.0, sums[s, VAR_EAST] - weight * east * east) / count
        sums[s, COVARIANCE] = (sums[s, COVARIANCE] - weight * east * north) / count
        sums[s, VAR_NORTH] = max(0.0, sums[s, VAR_NORTH] - weight * north * north) / count
        sums[s, VAR_HEADING] = max(0.0, sums[s, VAR_HEADING] / count - turn * turn)
    return sums


def candidates(
    states: Floats, rows: Floats, path: Ints32, radius_m: float, turn: float
) -> tuple[Ints, Ints32]:
    """The few states that each row may belong to, as offsets and states.

    They come nearest first, but for a row's state in `path`: that leads, and is the only one of a
    keyed row.
    """
    heads, links = index_states(states, REACH * radius_m)
    return _candidates(states, heads, links, rows, path, REACH * radius_m, float(turn))


@kernel
def _candidates(
    states: Floats,
    heads: Ints32,
    links: Ints32,
    rows: Floats,
    path: Ints32,
    reach_m: float,
    turn: float,
) -> tuple[Ints, Ints32]:
    offsets = np.empty(len(rows) + 1, np.int64)
    found = np.empty(_MOST_CANDIDATES * len(rows), np.int32)
    apart = np.empty(_MOST_CANDIDATES)
    offsets[0] = 0
    for i in range(len(rows)):
        base, count = offsets[i], 0
        if path[i] >= 0:
            found[base], apart[0], count = path[i], -1.0, 1
        lat, lon, heading = rows[i, LAT], rows[i, LON], rows[i, HEADING]
        scale = east_scale(lat)
        entry = heads[bucket_at(heads.size, lat, lon, reach_m)] if rows[i, KEY] == 0 else -1
        while entry >= 0:
            s, entry = entry >> 2, links[entry]
            d_lat, d_lon = lat - states[s, LAT], lon - states[s, LON]
            apart2 = separation2(d_lat, d_lon, heading - states[s, HEADING], scale, turn)
            if apart2 >= reach_m * reach_m or s == path[i]:
                continue
            if count < _MOST_CANDIDATES:
                count += 1
            elif apart2 >= apart[count - 1]:
                continue
            k = count - 1
            while k > 0 and apart[k - 1] > apart2:
                found[base + k], apart[k] = found[base + k - 1], apart[k - 1]
                k -= 1
            found[base + k], apart[k] = s, apart2
        offsets[i + 1] = base + count
    return offsets, found[: offsets[len(rows)]]


@kernel
def log_emissions(
    states: Floats,
    rows: Floats,
    offsets: Ints,
    found: Ints32,
    floor_m: float,
    floor_deg: float,
    widening: float,
) -> Floats:
    """The log density of each row's position, heading and dead-reckoning flag, per candidate.

    Keyed rows have one candidate and get 0.
    """
    terms = np.empty((len(states), _TERMS))
    for s in range(len(states)):
        var_east, var_north = states[s, VAR_EAST] + floor_m**2, states[s, VAR_NORTH] + floor_m**2
        var_heading, covariance = states[s, VAR_HEADING] + floor_deg**2, states[s, COVARIANCE]
        determinant = var_east * var_north - covariance * covariance
        flagged = min(max(states[s, INFERRED], _RAREST_FLAG), 1 - _RAREST_FLAG)
        peak = 1 / math.sqrt((2 * math.pi) ** 3 * determinant * var_heading)
        terms[s, _EAST2] = var_north / determinant
        terms[s, _CROSS] = -2 * covariance / determinant
        terms[s, _NORTH2] = var_east / determinant
        terms[s, _TURN2] = 1 / var_heading
        terms[s, _SCALE] = east_scale(states[s, LAT])
        terms[s, _LOG_PEAK] = math.log(peak * (1 - flagged))
        terms[s, _INFERRED_ODDS] = flagged / (1 - flagged) / widening
    log_density = np.zeros(found.size)
    for i in range(len(rows)):
        if rows[i, KEY] != 0:
            continue
        for k in range(offsets[i], offsets[i + 1]):
            s = found[k]
            east = wrap_deg(rows[i, LON] - states[s, LON]) * terms[s, _SCALE]
            north = (rows[i, LAT] - states[s, LAT]) * METRES_PER_DEGREE
            off = terms[s, _EAST2] * east * east
            off += (terms[s, _CROSS] * east + terms[s, _NORTH2] * north) * north
            if rows[i, INFERRED] > 0:
                off = off / widening - 2 * math.log(terms[s, _INFERRED_ODDS])
            turn = wrap_deg(rows[i, HEADING] - states[s, HEADING])
            log_density[k] = terms[s, _LOG_PEAK] - 0.5 * (off + turn * turn * terms[s, _TURN2])
    return log_density
