"""What the route gives a window: turn rate, limits and its place."""

import math
from typing import Any, NamedTuple

import numpy as np

from odograph.arrays import Array, Bools, Floats, Floats32, Ints, readonly
from odograph.geo import METRES_PER_DEGREE, wrap_deg
from odograph.jit import bare_helper
from odograph.matching.matched import Matched
from odograph.ragged import Ragged
from odograph.roads.layout import BACKWARD, FERRY
from odograph.roads.limits import CEILING
from odograph.slicing.curves import differentiate, smooth
from odograph.slicing.result import SPEEDING_VPEN
from odograph.slicing.window import (
    ALONG,
    AT,
    HEADING,
    LIMIT,
    PROVEN_SPEED,
    SPEED,
    TURN_RATE,
    Window,
)

HEADING_SPAN_S = 2.0  # the least driving time that a heading is taken over
PLACE_DOUBT = 1 / 12  # of the distance between fixes

# Rows of the `line` scratch array: the stretch of route under a window, in metres.
_ALONG, _EAST, _NORTH = range(3)
LINE_ROWS = 3


class Route(NamedTuple):
    """`Matched.path`."""

    offsets: Ints
    lat: Floats
    lon: Floats
    along_m: Floats
    way_id: Ints
    limit_mps: Floats32
    limit_source: Array
    at_most: Bools
    road_class: Array
    flags: Array

    @staticmethod
    def of(matched: Matched) -> "Route":
        path = matched.path.columns | {"along_m": matched.path["distance_m"]}
        path["at_most"] = at_most(matched.path)
        return Route(matched.path.offsets, *(path[name] for name in Route._fields[1:]))


def at_most(table: Ragged) -> Bools:
    """Where a limit is only an upper bound: it can show speeding, but cannot rule it out."""
    return table["at_most"] if "at_most" in table else readonly(table["limit_source"] == CEILING)


@bare_helper
def points_spanning(
    route: Route, start: int, last: int, reach_m: tuple[float, float]
) -> tuple[int, int]:
    """The first and last point of the stretch that holds two distances, from `start` to `last`."""
    while start + 1 < last and route.along_m[start + 1] <= reach_m[0]:
        start += 1
    end = start
    while end < last and (end == start or route.along_m[end] < reach_m[1]):
        end += 1
    return start, end


@bare_helper
def has_ferry(route: Route, start: int, end: int) -> bool:
    flags = 0
    for point in range(start, end):
        flags |= route.flags[point]
    return flags & FERRY != 0


@bare_helper
def project(route: Route, start: int, end: int, line: Floats) -> None:
    """Lay out points `start` to `end` on a plane, with the last repeated to close the line."""
    shrink = math.cos(math.radians(route.lat[start]))
    for k in range(end - start + 2):
        p = min(start + k, end)
        line[_ALONG, k] = route.along_m[p] if start + k <= end else math.inf
        line[_EAST, k] = wrap_deg(route.lon[p] - route.lon[start]) * shrink * METRES_PER_DEGREE
        line[_NORTH, k] = (route.lat[p] - route.lat[start]) * METRES_PER_DEGREE


@bare_helper
def _locate(line: Floats, k: int, along_m: float) -> tuple[int, float, float]:
    """The segment that holds a distance, searched from segment `k`, and the point there."""
    while line[_ALONG, k + 1] <= along_m:
        k += 1
    while k > 0 and line[_ALONG, k] > along_m:
        k -= 1
    share = max(along_m - line[_ALONG, k], 0.0) / max(line[_ALONG, k + 1] - line[_ALONG, k], 1e-9)
    east = line[_EAST, k] + share * (line[_EAST, k + 1] - line[_EAST, k])
    return k, east, line[_NORTH, k] + share * (line[_NORTH, k + 1] - line[_NORTH, k])


@bare_helper
def write_turn_rate(
    line: Floats,
    reach_m: tuple[float, float],
    window: Window,
    passes: int,
    rules: Any,
    work: Floats,
    row: Floats,
) -> None:
    """From the heading of a chord of the route, for a map's corners turn in no time.

    Off the road the corners are the fixes themselves, so the chord is at least a step long.
    A standing vehicle holds its heading.
    """
    n = window.samples
    span_s = (
        HEADING_SPAN_S if row[AT.matched_share] == 1 else max(HEADING_SPAN_S, row[AT.interval_s])
    )
    behind = ahead = 0
    east = north = turned_rad = 0.0
    row[AT.heading_deg] = math.nan
    for i in range(n):
        if work[SPEED, i] > 0:
            half_m = 0.5 * max(rules.heading_span_m, span_s * work[SPEED, i])
            behind, x0, y0 = _locate(line, behind, max(work[ALONG, i] - half_m, reach_m[0]))
            ahead, x1, y1 = _locate(line, ahead, min(work[ALONG, i] + half_m, reach_m[1]))
            x, y = x1 - x0, y1 - y0
            if x * x + y * y > 1e-2:
                turned_rad += _angle_rad(north * x - east * y, east * x + north * y)
                east, north = x, y
        work[HEADING, i] = turned_rad * (180 / math.pi)
    if east != 0 or north != 0:
        since_middle_deg = work[HEADING, n - 1] - work[HEADING, n // 2]
        row[AT.heading_deg] = (math.degrees(math.atan2(east, north)) - since_middle_deg) % 360
    differentiate(work[HEADING], n, window.step_s, work[TURN_RATE])
    if rules.smooth_noise:
        # An end's one-sided difference would show a U-turn there at twice the rate.
        work[TURN_RATE, 0] *= 0.5
        work[TURN_RATE, n - 1] *= 0.5
        smooth(work[TURN_RATE], n, max(passes, math.ceil(window.step_s**-2)))
    for i in range(n):
        # Along a straight, what is left is rounding.
        if abs(work[TURN_RATE, i]) < 1e-4 or work[SPEED, i] == 0:
            work[TURN_RATE, i] = 0.0


@bare_helper
def _angle_rad(cross: float, dot: float) -> float:
    if abs(cross) < 0.1 * dot:  # most are small, and the series is far quicker
        t = cross / dot
        return t * (1 - t * t * (1 / 3 - t * t / 5))
    return math.atan2(cross, dot) if cross != 0 or dot != 0 else 0.0


@bare_helper
def write_road(
    route: Route, start: int, end: int, n: int, lenient: bool, work: Floats, row: Floats
) -> None:
    """Each sample's limit, `vpen`, and the road and position of the middle sample.

    Between fixes, a sample's place is uncertain, so if `lenient` it gets the highest limit within
    that doubt. `vpen` needs a limit for half of the samples, where upper bounds count only if the
    slice is speeding by them.

    The slice's own limit explains its verdict: the one most exceeded if it is speeding, and
    otherwise that of its middle, or its highest if the middle's is unknown or below its top speed.
    """
    doubt_s = PLACE_DOUBT * row[AT.interval_s] if lenient else 0.0
    p = middle = most_exceeded = highest = start
    firm = 0
    known, total, least_ratio, highest_mps, top_mps = 0, 0.0, 1.0, 0.0, 0.0
    for i in range(n):
        along_m, doubt_m = work[ALONG, i], doubt_s * work[SPEED, i]
        while p + 1 < end and route.along_m[p + 1] <= along_m:
            p += 1
        middle = p if i == n // 2 else middle
        limit_mps, holding, q = route.limit_mps[p], p, p
        if limit_mps > 0:
            while q > start and route.along_m[q] > along_m - doubt_m:
                q -= 1
            while q < end and route.along_m[q] < along_m + doubt_m:
                if route.limit_mps[q] > limit_mps:
                    limit_mps, holding = route.limit_mps[q], q
                q += 1
            speed_mps = work[PROVEN_SPEED, i]
            ratio = limit_mps / speed_mps if speed_mps > limit_mps else 1.0
            known, total, top_mps = known + 1, total + ratio, max(top_mps, speed_mps)
            firm += not route.at_most[holding]
            if ratio < least_ratio:
                least_ratio, most_exceeded = ratio, holding
            if limit_mps > highest_mps:
                highest_mps, highest = limit_mps, holding
        work[LIMIT, i] = limit_mps
    row[AT.vpen] = total / known if 2 * known >= n else math.nan
    shown = middle
    if np.float32(row[AT.vpen]) <= np.float32(SPEEDING_VPEN):
        shown = most_exceeded
    elif 2 * firm < n:
        row[AT.vpen] = math.nan
    elif not route.limit_mps[middle] >= top_mps:
        shown = highest
    row[AT.limit_mps], row[AT.limit_source] = route.limit_mps[shown], route.limit_source[shown]

    p, q = middle, min(middle + 1, end)
    length_m = max(route.along_m[q] - route.along_m[p], 1e-9)
    share = min(max((work[ALONG, n // 2] - route.along_m[p]) / length_m, 0.0), 1.0)
    row[AT.lat] = route.lat[p] + share * (route.lat[q] - route.lat[p])
    row[AT.lon] = wrap_deg(route.lon[p] + share * wrap_deg(route.lon[q] - route.lon[p]))
    row[AT.way_id], row[AT.road_class] = route.way_id[p], route.road_class[p]
    row[AT.road_limit_mps] = math.nan if route.at_most[p] else route.limit_mps[p]
    row[AT.backward] = route.flags[p] & BACKWARD
