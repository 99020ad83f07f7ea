"""Choose the fixes that the search visits. The others are placed on the route afterwards."""

import math

from odograph.geo import METRES_PER_DEGREE
from odograph.jit import bare_helper
from odograph.matching.observation import MOVING_MPS, noise_of, wrapped
from odograph.matching.records import Trace
from odograph.roads.layout import Record

DENSE_S = 1.5  # among fixes this frequent, a real bend shows in several
LOST_SPACING = 0.4  # off the road keys are closer, to find it again sooner
SPIKE_S = 5.0  # in a longer interval, a vehicle can get anywhere that matters


@bare_helper
def next_key(model: Record, trace: Trace, last: Record) -> int:
    """The key fix after the last one, or -1 at the end of the trip."""
    start, stop, noise_m = last.fix, trace.time_s.size, noise_of(model, last)
    if start + 1 >= stop:
        return -1
    east_m = METRES_PER_DEGREE * math.cos(math.radians(trace.lat[start]))
    spacing_m = max(model.key_spacing_m * (LOST_SPACING if last.lost else 1.0), 4 * noise_m)
    end = start
    while True:
        end += 1
        east, north = moved(trace, start, end, east_m)
        squared, span_s = east * east + north * north, trace.time_s[end] - trace.time_s[start]
        if squared >= spacing_m * spacing_m or span_s >= model.key_interval_s:
            if not _is_spike(model, trace, end, east_m, noise_m):
                break
            if span_s >= model.key_interval_s:
                return before_spike(model, trace, last, end, east_m)
        if end + 1 == stop:
            break
    if end == start + 1:
        return end
    bend = _farthest(trace, start, end, east_m, noise_m, max(model.key_bend_m, 2.5 * noise_m))
    if bend == end and squared > 4 * spacing_m * spacing_m:
        return end - 1  # the last fix before a silence or a jump
    return bend


@bare_helper
def before_spike(model: Record, trace: Trace, last: Record, fix: int, east_m: float) -> int:
    """The fix, or the latest since the last key that is not a spike, if there is one."""
    for i in range(fix, last.fix, -1):
        if not _is_spike(model, trace, i, east_m, noise_of(model, last)):
            return i
    return fix


@bare_helper
def _is_spike(model: Record, trace: Trace, i: int, east_m: float, noise_m: float) -> bool:
    """Whether a fix is out of reach of the two before it. So are the two after a spike."""
    span_s = trace.time_s[i] - trace.time_s[i - 1]
    if i < 2 or span_s > SPIKE_S:
        return False
    a, b = moved(trace, i - 2, i - 1, east_m)
    x, y = moved(trace, i - 1, i, east_m)
    before_s = trace.time_s[i - 1] - trace.time_s[i - 2]
    allowed_m = 0.5 * model.max_acceleration_mps2 * span_s * (span_s + before_s) + 3 * noise_m
    return (x - a * span_s / before_s) ** 2 + (y - b * span_s / before_s) ** 2 > allowed_m**2


@bare_helper
def _farthest(
    trace: Trace, start: int, end: int, east_m: float, noise_m: float, bend_m: float
) -> int:
    """The fix farthest from the chord, if it is a corner or the tip of a U-turn; else `end`.

    A spike of noise is neither: its neighbours are not far too, and it is not reached smoothly.
    """
    east, north = moved(trace, start, end, east_m)
    scale = 1.0 / (east * east + north * north + 1e-9)
    dense = trace.time_s[end] - trace.time_s[start] < DENSE_S * (end - start)
    farthest, most, before, here = end, noise_m * noise_m, 0.0, 0.0
    for i in range(start, end):
        x, y = moved(trace, start, i + 1, east_m)
        share = (x * east + y * north) * scale
        inside = min(max(share, 0.0), 1.0)
        after = (x - inside * east) ** 2 + (y - inside * north) ** 2
        if here > most:
            backed = not dense or min(before, after) > 0.25 * max(here, 2 * bend_m * bend_m)
            if (here > bend_m * bend_m and backed) or _reverses(trace, i, east_m):
                farthest, most = i, here
        before, here = here, after
    return farthest


@bare_helper
def _reverses(trace: Trace, i: int, east_m: float) -> bool:
    """Whether a fix is reached at a steady pace, and the next one goes back the way it came."""
    if i < 2:
        return False
    a, b = moved(trace, i - 2, i - 1, east_m)
    x, y = moved(trace, i - 1, i, east_m)
    u, v = moved(trace, i, i + 1, east_m)
    squared, least_m = x * x + y * y, MOVING_MPS * (trace.time_s[i] - trace.time_s[i - 1])
    steady = (x - a) ** 2 + (y - b) ** 2 < 0.02 * squared
    return steady and squared > least_m * least_m and x * u + y * v <= 0


@bare_helper
def moved(trace: Trace, start: int, stop: int, east_m: float) -> tuple[float, float]:
    """East and north between two fixes, given the length of a degree of longitude."""
    east = wrapped(trace.lon[stop] - trace.lon[start]) * east_m
    return east, (trace.lat[stop] - trace.lat[start]) * METRES_PER_DEGREE
