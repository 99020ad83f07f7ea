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
    (fixes, path, edges), ends = block.rows, block.ends
    if not roads.has_schedule[edges["entry"]].any():
        return block
    # Few rows are on such roads, so only those are touched.
    fix, point, edge = (np.flatnonzero(roads.has_schedule[rows["entry"]]) for rows in block.rows)
    fix_trip, point_trip, edge_trip = (
        offsets.searchsorted(at, "right") - 1
        for offsets, at in zip(ends, (fix, point, edge), strict=True)
    )
    onward = point + 1 < ends[1, point_trip + 1]  # the last point of a trip begins no segment
    point_s, next_s = _times_at(block, time_s, np.stack([point, point + onward]), point_trip)

    # Limits change on the minute, so each segment is looked at on every minute that it spans.
    minutes = (next_s // 60 - point_s // 60).clip(0, _MOST_MINUTES).astype(np.int64)
    segment, segment_trip = np.repeat(point, minutes), np.repeat(point_trip, minutes)
    minute_s = 60.0 * ranges((point_s // 60).astype(np.int64) + 1, minutes)
    asked = (fixes, fix), (path, point), (edges, edge), (path, segment)
    limit_mps, source = roads.ways.limits.at(
        np.concatenate([rows["entry"][at] for rows, at in asked]),
        np.concatenate([rows["flags"][at] for rows, at in asked]) & BACKWARD,
        vehicles[np.concatenate([fix_trip, point_trip, edge_trip, segment_trip])],
        np.concatenate([time_s[fix], point_s, edges["entry_s"][edge], minute_s]),
    )
    for rows, at in asked[:-1]:
        rows["limit_mps"][at], rows["limit_source"][at] = limit_mps[: len(at)], source[: len(at)]
        limit_mps, source = limit_mps[len(at) :], source[len(at) :]

    first = np.diff(segment, prepend=-1) > 0
    before_mps = np.where(first, path["limit_mps"][segment], np.roll(limit_mps, 1))
    changes = (limit_mps != before_mps) & ~(np.isnan(limit_mps) & np.isnan(before_mps))
    if not changes.any():
        return block

    segment, minute_s = segment[changes], minute_s[changes]
    along_m = np.zeros(len(segment))
    for number, trip in enumerate(segment_trip[changes]):
        own = slice(*ends[0, trip : trip + 2])
        along_m[number] = np.interp(minute_s[number], time_s[own], fixes["distance_m"][own])
    points = _points_at(path, segment, along_m)
    points["limit_mps"], points["limit_source"] = limit_mps[changes], source[changes]
    ends = ends.copy()
    ends[1] += segment.searchsorted(ends[1])
    return block._replace(rows=(fixes, np.insert(path, segment + 1, points), edges), ends=ends)


def _times_at(block: Block, time_s: Floats, points: Ints, trip: Ints) -> Floats:
    """When these points of the path were passed. A trip's first has the time of its first fix."""
    (fixes, path, _), ends = block.rows, block.ends
    # The distances of each trip are put after those of the last, so that one axis serves for all.
    origin_m = np.arange(block.trips) * (path["distance_m"][ends[1, 1:] - 1].max() + 1)
    fix_m = fixes["distance_m"] + np.repeat(origin_m, np.diff(ends[0]))
    first, last = ends[0, trip], ends[0, trip + 1] - 1
    point_m = np.clip(path["distance_m"][points] + origin_m[trip], fix_m[first], fix_m[last])
    passed_s = np.interp(point_m, fix_m, time_s[: len(fixes)])
    return np.where(points == ends[1, trip], time_s[first], passed_s)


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
