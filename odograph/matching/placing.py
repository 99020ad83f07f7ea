"""Place every fix of a part on its route.

Fixes are numbered within the trip, and `path` is the part's own points.
"""

import math

from odograph.arrays import Array, Floats
from odograph.geo import METRES_PER_DEGREE
from odograph.jit import bare_helper
from odograph.matching.observation import noise_of, wrapped
from odograph.matching.records import OUTLIER, Lattice, Trace, widen
from odograph.matching.route import copy_road
from odograph.roads.layout import BACKWARD, FERRY, Record

OUTLIER_SDS = 10.0  # a fix this far from the route is an outlier
MOVED_M = 15.0  # a fix that had to be moved this far along the road, past its noise, is an outlier
MARGIN_TRUST = 0.8  # the model is this much less sure than its costs say


@bare_helper
def project_fixes(
    model: Record,
    trace: Trace,
    lattice: Lattice,
    first: int,
    last: int,
    path: Array,
    fixes: Array,
    along_m: Floats,
) -> None:
    """Find each fix's nearest point on the route between the key fixes around it."""
    before, low = lattice.keys[first], widen(0)
    for k in range(first, last + 1):
        key = lattice.keys[k]
        if lattice.states[key.chosen].skipped:
            continue
        from_m, to_m = min(before.along_m, key.along_m), max(before.along_m, key.along_m)
        while low and path[low].distance_m > from_m:
            low -= 1
        while low + 2 < path.size and path[low + 1].distance_m <= from_m + 1e-6:
            low += 1
        high = low
        while high + 2 < path.size and path[high + 1].distance_m < to_m - 1e-6:
            high += 1
        far_m = min(OUTLIER_SDS * noise_of(model, key), model.max_distance_m)
        odds = math.exp(MARGIN_TRUST * min(key.margin, before.margin, model.beam))
        for i in range(min(before.fix + 1, key.fix), key.fix + 1):
            fix = fixes[i]
            if i == key.fix:
                along_m[i] = key.along_m
                least, nearest = 0.0, high if key.along_m >= before.along_m else low
                odds = math.exp(MARGIN_TRUST * min(key.margin, model.beam))
            else:
                least, nearest, along_m[i] = _nearest(path, low, high, trace.lat[i], trace.lon[i])
            point = path[nearest]
            fix.east, fix.north, fix.noise_m = point.east, point.north, max(key.noise_m, 1.0)
            fix.confidence, fix.caught_up, fix.leapt = odds / (1.0 + odds), False, False
            fix.flags = OUTLIER * (least > far_m * far_m and not point.flags & FERRY)
        before = key
    for k in range(first, last):
        if lattice.states[lattice.keys[k].chosen].skipped:
            fixes[lattice.keys[k].fix].flags = OUTLIER


@bare_helper
def _nearest(path: Array, low: int, high: int, lat: float, lon: float) -> tuple[float, int, float]:
    """Of segments `low` to `high`: the least squared distance, its segment and its `distance_m`."""
    least, nearest, along_m = math.inf, low, path[low].distance_m
    for j in range(low, high + 1):
        point = path[j]
        x = wrapped(lon - point.lon) * point.east_m
        y = (lat - point.lat) * METRES_PER_DEGREE
        ahead_m = max(x * point.east + y * point.north, 0.0)
        ahead_m = min(ahead_m, path[j + 1].distance_m - point.distance_m)
        squared = (x - ahead_m * point.east) ** 2 + (y - ahead_m * point.north) ** 2
        if squared < least:
            least, nearest, along_m = squared, j, point.distance_m + ahead_m
    return least, nearest, along_m


@bare_helper
def snap_fixes(trace: Trace, path: Array, fixes: Array, along_m: Floats) -> None:
    """Give each fix the position and the road at its distance."""
    j, run_stop, end_m = 0, 0, path[path.size - 1].distance_m
    from_m = to_m = -math.inf  # where the present way begins and ends
    for i in range(fixes.size):
        fix, at_m = fixes[i], min(max(along_m[i], path[0].distance_m), end_m)
        while j + 2 < path.size and path[j + 1].distance_m < at_m - 1e-6:
            j += 1
        while j >= run_stop:
            start, from_m = run_stop, to_m
            while run_stop < path.size and path[run_stop].entry == path[start].entry:
                run_stop += 1
            to_m = path[run_stop].distance_m if run_stop < path.size else math.inf

        point, following = path[j], path[j + 1]
        ahead_m = at_m - point.distance_m
        share = ahead_m / max(following.distance_m - point.distance_m, 1e-9)
        fix.lat = point.lat + share * (following.lat - point.lat)
        fix.lon = wrapped(point.lon + share * wrapped(following.lon - point.lon))
        x = wrapped(trace.lon[i] - fix.lon) * point.east_m
        y = (trace.lat[i] - fix.lat) * METRES_PER_DEGREE
        fix.distance_m = along_m[i] = at_m
        fix.road_distance_m = math.sqrt(x * x + y * y)
        fix.offset_m = point.offset_m + (-ahead_m if point.flags & BACKWARD else ahead_m)
        outlier = fix.flags
        if abs(x * point.east + y * point.north) > MOVED_M + 3 * fix.noise_m:
            outlier |= OUTLIER * (not point.flags & FERRY)
        copy_road(point, fix)
        fix.flags |= outlier
        scale = 1.0 / (fix.noise_m * (3.0 if outlier else 1.0))
        elsewhere = _tail((at_m - from_m) * scale) + _tail((to_m - at_m) * scale)
        # The two doubts overlap, so where both are strong their product is too low.
        product = fix.confidence * (1.0 - elsewhere)
        fix.confidence = max(product, 0.3 + 0.5 * product)


@bare_helper
def _tail(sds: float) -> float:
    """Close to the upper tail of the normal distribution."""
    return 0.5 * max(1.0 - 0.3 * sds, 0.0) ** 3
