"""What the times of the fixes say of the route: when it was driven, and where it went unheard."""

import math

from odograph.arrays import Array, Floats
from odograph.jit import bare_helper
from odograph.matching.records import INFERRED, OUTLIER
from odograph.roads.layout import Record

SILENCE_S = 20.0  # a gap is a silence if it is this long, and three times the intervals around it
LONG_SILENCE_S = 180.0  # or if it is this long
SILENCE_M = 100.0  # a shorter stretch hides nothing
BURST_MPS = 25.0  # a step this much faster than those beside it has lost fixes, as in a tunnel
OUTLIER_SHARE = 0.1  # of an edge that steps to outliers may cover, for its mean speed to stand


@bare_helper
def mark_silences(
    time_s: Floats, along_m: Floats, first: int, last: int, path: Array, edges: Array
) -> None:
    """Flag the segments of a part, and their edges, that were driven while no fixes came."""
    j = 0
    for i in range(first + 1, last + 1):
        if along_m[i] - along_m[i - 1] > SILENCE_M and _is_silence(time_s, i):
            while j + 1 < path.size:
                middle_m = 0.5 * (path[j].distance_m + path[j + 1].distance_m)
                if middle_m > along_m[i]:
                    break
                if middle_m > along_m[i - 1]:
                    path[j].flags |= INFERRED
                    edges[path[j].row].flags |= INFERRED
                j += 1
    path[path.size - 1].flags = path[path.size - 2].flags


@bare_helper
def _is_silence(time_s: Floats, i: int) -> bool:
    """Whether the gap before a fix is unusual for the trip."""
    gap_s = time_s[i] - time_s[i - 1]
    if gap_s < SILENCE_S:
        return False
    before_s = time_s[i - 1] - time_s[i - 2] if i > 1 else math.inf
    after_s = time_s[i + 1] - time_s[i] if i + 1 < time_s.size else math.inf
    return gap_s > min(3 * min(before_s, after_s), LONG_SILENCE_S)


@bare_helper
def time_edges(time_s: Floats, along_m: Floats, edges: Array) -> None:
    """Give the edges of a part the times at which the fixes passed their ends."""
    i, entry_s = 0, time_s[0]
    for number in range(edges.size):
        exit_s = time_s[time_s.size - 1]
        if number + 1 < edges.size:
            exit_m = edges[number + 1].distance_m
            while i < time_s.size and along_m[i] < exit_m:
                i += 1
            if i == 0:
                exit_s = entry_s
            elif i < time_s.size:
                share = (exit_m - along_m[i - 1]) / (along_m[i] - along_m[i - 1])
                exit_s = time_s[i - 1] + share * (time_s[i] - time_s[i - 1])
        edge = edges[number]
        edge.speed_mps = edge.length_m / (exit_s - entry_s) if exit_s > entry_s else math.nan
        edge.entry_s, entry_s = entry_s, exit_s


@bare_helper
def drop_unsound_speeds(model: Record, time_s: Floats, fixes: Array, edges: Array) -> None:
    """An edge has no speed if that rests on a burst or a step to an outlier, or is impossible."""
    i = 1
    for edge in edges:
        while i < fixes.size and fixes[i].distance_m <= edge.distance_m:
            i += 1
        outliers_m, end_m, j = 0.0, edge.distance_m + edge.length_m, i
        while j < fixes.size and fixes[j - 1].distance_m < end_m:
            if fixes[j].flags & OUTLIER or _is_burst(time_s, fixes, j):
                from_m = max(fixes[j - 1].distance_m, edge.distance_m)
                outliers_m += min(fixes[j].distance_m, end_m) - from_m
            j += 1
        if outliers_m > OUTLIER_SHARE * edge.length_m or edge.speed_mps > model.max_speed_mps:
            edge.speed_mps = math.nan
            edge.flags |= OUTLIER


@bare_helper
def _is_burst(time_s: Floats, fixes: Array, i: int) -> bool:
    """Whether the step to a fix is far faster than the steps beside it, if there are any."""
    own_mps = _step_mps(time_s, fixes, i)
    if own_mps < BURST_MPS or fixes.size < 3:
        return False
    before_mps = _step_mps(time_s, fixes, i - 1) if i > 1 else 0.0
    after_mps = _step_mps(time_s, fixes, i + 1) if i + 1 < fixes.size else 0.0
    return own_mps > max(before_mps, after_mps) + BURST_MPS


@bare_helper
def _step_mps(time_s: Floats, fixes: Array, i: int) -> float:
    return (fixes[i].distance_m - fixes[i - 1].distance_m) / (time_s[i] - time_s[i - 1])
