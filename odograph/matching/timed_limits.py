"""Give the rows of a match the limits that were in force when they were driven."""

import numpy as np

from odograph.arrays import Array, Floats, Ints, ranges
from odograph.geo import wrapped_deg
from odograph.matching.records import Block
from odograph.roads.graph import Roads
from odograph.roads.layout import BACKWARD

_MOST_MINUTES = 7 * 24 * 60  # that are searched for changes within one segment


def with_timed_limits(roads: Roads, block: Block, time_s: Floats, vehicles: Array) -> Block:
    """An edge takes the limit at its entry. The path gains a point wherever its limit changes."""
    (fixes, path, edges), ends = block
    if not roads.has_schedule[edges["entry"]].any():
        return block

    def limits(rows: Array, trip: Ints, at_s: Array) -> tuple[Array, Array]:
        backward = rows["flags"] & BACKWARD
        return roads.ways.limits.at(rows["entry"], backward, vehicles[trip], at_s)

    fix_trip, point_trip, edge_trip = (np.repeat(np.arange(block.trips), np.diff(e)) for e in ends)
    # The distances of each trip are put after those of the last, so that one axis serves for all.
    origin_m = np.arange(block.trips) * (path["distance_m"].max() + 1)
    fix_m, time_s = fixes["distance_m"] + origin_m[fix_trip], time_s[: len(fixes)]
    first_m, last_m = fix_m[ends[0, point_trip]], fix_m[ends[0, point_trip + 1] - 1]
    point_m = np.clip(path["distance_m"] + origin_m[point_trip], first_m, last_m)
    point_s = np.interp(point_m, fix_m, time_s)
    point_s[ends[1, :-1]] = time_s[ends[0, :-1]]

    tables = (fixes, fix_trip, time_s), (path, point_trip, point_s)
    for rows, trip, at_s in (*tables, (edges, edge_trip, edges["entry_s"])):
        at = np.flatnonzero(roads.has_schedule[rows["entry"]])
        rows["limit_mps"][at], rows["limit_source"][at] = limits(rows[at], trip[at], at_s[at])

    # Limits change on the minute, so each segment is looked at on every minute that it spans.
    at = np.flatnonzero(roads.has_schedule[path["entry"][:-1]] & (np.diff(point_trip) == 0))
    minutes = (point_s[at + 1] // 60 - point_s[at] // 60).clip(0, _MOST_MINUTES).astype(np.int64)
    segment = np.repeat(at, minutes)
    minute_s = 60.0 * ranges((point_s[at] // 60).astype(np.int64) + 1, minutes)
    limit_mps, source = limits(path[segment], point_trip[segment], minute_s)
    first = np.diff(segment, prepend=-1) > 0
    before_mps = np.where(first, path["limit_mps"][segment], np.roll(limit_mps, 1))
    changes = ~np.isclose(limit_mps, before_mps, equal_nan=True)
    if not changes.any():
        return block

    segment, minute_s = segment[changes], minute_s[changes]
    along_m = np.zeros(len(segment))
    for number, trip in enumerate(point_trip[segment]):
        own = slice(*ends[0, trip : trip + 2])
        along_m[number] = np.interp(minute_s[number], time_s[own], fixes["distance_m"][own])
    points = _points_at(path, segment, along_m)
    points["limit_mps"], points["limit_source"] = limit_mps[changes], source[changes]
    ends = ends.copy()
    ends[1] += segment.searchsorted(ends[1])
    return Block((fixes, np.insert(path, segment + 1, points), edges), ends)


def _points_at(path: Array, segment: Ints, along_m: Floats) -> Array:
    """New points within these segments, at these distances."""
    points, following = path[segment], path[segment + 1]
    length_m = following["distance_m"] - points["distance_m"]
    share = ((along_m - points["distance_m"]) / np.maximum(length_m, 1e-9)).clip(0, 1)
    points["distance_m"] += share * length_m
    points["lat"] += share * (following["lat"] - points["lat"])
    east = wrapped_deg(following["lon"] - points["lon"])
    points["lon"] = wrapped_deg(points["lon"] + share * east)
    return points
