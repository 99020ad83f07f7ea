"""Cut ways into directed edges."""

import math

import numpy as np

from odograph.arrays import Array, Bools, Floats32, Ints
from odograph.geo import bearing_deg, distance_m, wrap_deg
from odograph.jit import kernel
from odograph.roads import layout
from odograph.roads.ways import WayFlag, Ways

# A piece is short and nearly straight, so a position has one nearest point on it, found quickly.
MAX_SEGMENTS = 12
MAX_TURNING_DEG = 100.0


def cut_ways(ways: Ways) -> tuple[Array, Array, Floats32]:
    """The points, the edges (without their turns), and the bearing on which each edge sets off."""
    nodes = ways.nodes
    points = np.zeros(nodes.rows, layout.POINT)
    points["lat"], points["lon"] = nodes["lat"], nodes["lon"]
    junction = _repeated(nodes["node_id"])
    junction[nodes.offsets[:-1][nodes.lengths > 0]] = True
    junction[nodes.offsets[1:][nodes.lengths > 0] - 1] = True
    pieces, bearings = _cut(nodes.offsets, points, junction)

    edges = np.zeros(2 * len(pieces), layout.EDGE)
    edges["twin"] = np.arange(len(edges), dtype=np.int32) ^ 1
    entry = pieces[:, 2]
    for backward, allowed in enumerate((WayFlag.FORWARD, WayFlag.BACKWARD)):
        half, first, last = edges[backward::2], pieces[:, backward], pieces[:, 1 - backward]
        half["first"], half["last"], half["entry"] = first, last, entry
        half["end_lat"], half["end_lon"] = nodes["lat"][last], nodes["lon"][last]
        half["length_m"] = np.abs(points["along_m"][last] - points["along_m"][first])
        half["from_junction"] = junction[first]
        half["road_class"] = ways.road_class[entry]
        half["limit_mps"] = ways.limits.known_mps(entry, backward)
        access, flags = _access_and_flags(ways, allowed)
        half["access"], half["flags"] = access[entry], flags[entry] | backward * layout.BACKWARD
    return points, edges, bearings


def _repeated(node_id: Ints) -> Bools:
    """Whether each id occurs more than once."""
    order = np.argsort(node_id)
    same = np.diff(node_id[order]) == 0
    repeated = np.zeros(len(node_id), bool)
    repeated[order[1:][same]] = repeated[order[:-1][same]] = True
    return repeated


def _access_and_flags(ways: Ways, direction: WayFlag) -> tuple[Array, Array]:
    has = ways.has
    against = ~has(direction) & has(WayFlag.FORWARD | WayFlag.BACKWARD)
    access = np.select(
        [against, has(WayFlag.CLOSED) | ~has(direction), has(WayFlag.RESTRICTED)],
        [layout.AGAINST, layout.CLOSED, layout.RESTRICTED],
        layout.OPEN,
    )
    ferry = ways.of_class("ferry")
    flags = against * layout.WRONG_WAY | ferry * layout.FERRY | has(WayFlag.TUNNEL) * layout.TUNNEL
    return access, flags


@kernel
def _cut(offsets: Ints, points: Array, junction: Bools) -> tuple[Array, Floats32]:
    """Measure the points. Gives each piece's first point, last point and way, and the bearings."""
    pieces = np.empty((points.size, 3), np.int32)
    bearings = np.empty(2 * points.size, np.float32)
    count = 0
    for way in range(offsets.size - 1):
        first, bearing, turning = offsets[way], 0.0, 0.0
        for i in range(offsets[way], offsets[way + 1] - 1):
            a, b = points[i], points[i + 1]
            b.along_m = a.along_m + distance_m(a.lat, a.lon, b.lat, b.lon)
            if i == first:
                bearing, turning = bearing_deg(a.lat, a.lon, b.lat, b.lon), 0.0
                bearings[2 * count] = bearing
            onward = bearing
            if not junction[i + 1]:
                onward = bearing_deg(b.lat, b.lon, points[i + 2].lat, points[i + 2].lon)
                turning += math.fabs(wrap_deg(onward - bearing))
            if junction[i + 1] or turning > MAX_TURNING_DEG or i + 1 - first == MAX_SEGMENTS:
                pieces[count, 0], pieces[count, 1], pieces[count, 2] = first, i + 1, way
                bearings[2 * count + 1] = bearing + 180.0
                first, count = i + 1, count + 1
            bearing = onward
    return pieces[:count], bearings[: 2 * count]
