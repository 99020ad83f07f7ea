"""Correct the distances of a part's fixes, so that bad GPS does not become a burst of speed."""

import math

from odograph.arrays import Array, Floats
from odograph.jit import bare_helper
from odograph.matching.keys import SPIKE_S, moved
from odograph.matching.records import OUTLIER, Trace
from odograph.roads.layout import Record

CATCH_UP_MPS = 2.0  # the speed that spreading a jump adds
LEAST_STEP_M = 2.0  # a shorter step has no direction
LASTING_SHARE = 0.6  # of a leap that must remain a fix later
MAX_LAG_M = 200.0  # the longest jump among dense fixes that is spread


@bare_helper
def filter_fixes(model: Record, trace: Trace, fixes: Array, along_m: Floats, east_m: float) -> None:
    """Mark the fixes that need an impossible speed, acceleration or turn rate."""
    time_s, good = trace.time_s, 0
    _fill_outliers(time_s, fixes, along_m)
    if fixes.size > 4:
        for end in (0, fixes.size - 1):
            _filter_end(model, time_s, fixes[end], along_m, end)
    _spread_jumps(model, trace, fixes, along_m)
    for i in range(1, fixes.size - 1):
        if fixes[i].flags:
            continue
        invalid = _is_impossible(model, time_s, fixes, along_m, good, i) or _turns_too_fast(
            model, trace, fixes[i].noise_m, good, i, east_m
        )
        if invalid and not (fixes[i].leapt or fixes[i + 1].leapt):
            fixes[i].flags = OUTLIER
        else:
            good = i
    _fill_outliers(time_s, fixes, along_m)
    for i in range(fixes.size):
        fixes[i].flags |= OUTLIER * fixes[i].leapt


@bare_helper
def _is_impossible(
    model: Record, time_s: Floats, fixes: Array, along_m: Floats, good: int, i: int
) -> bool:
    """Whether fix `i`, after the last `good` one, takes too much acceleration or speed."""
    margin_m = model.validity_margin * fixes[i].noise_m
    before_s, after_s = time_s[i] - time_s[good], time_s[i + 1] - time_s[i]
    spike_m = _spike_m(time_s, along_m, good, i)
    if spike_m > 0.5 * model.max_acceleration_mps2 * before_s * after_s + margin_m:
        # A spike also bends the fix before it, by less.
        return not fixes[i + 1].flags and (
            i + 2 == fixes.size or spike_m >= _spike_m(time_s, along_m, i, i + 1)
        )
    if along_m[i] - along_m[good] > model.max_speed_mps * before_s + margin_m:
        return along_m[i + 1] - along_m[good] < model.max_speed_mps * (before_s + after_s)
    return False


@bare_helper
def _turns_too_fast(
    model: Record, trace: Trace, noise_m: float, good: int, i: int, east_m: float
) -> bool:
    """Whether the raw track doubles back at fix `i`, by more than noise and time allow."""
    before_s, after_s = trace.time_s[i] - trace.time_s[good], trace.time_s[i + 1] - trace.time_s[i]
    allowed_deg = 0.5 * model.max_turn_rate_dps * (before_s + after_s)
    if allowed_deg >= 180.0:
        return False
    x, y = moved(trace, good, i, east_m)
    u, v = moved(trace, i, i + 1, east_m)
    jitter_m2 = 4 * (model.validity_margin * noise_m) ** 2 + LEAST_STEP_M**2
    if x * u + y * v < 0 and min(x * x + y * y, u * u + v * v) > jitter_m2:
        return math.degrees(abs(math.atan2(x * v - y * u, x * u + y * v))) > allowed_deg
    return False


@bare_helper
def _filter_end(model: Record, time_s: Floats, fix: Record, along_m: Floats, end: int) -> None:
    """The first or last fix has neighbours on one side only. Pull it in if it is too far out."""
    inward, excess_m = -1 if end else 1, math.inf
    for near in (end + inward, end + 2 * inward):  # two pairs, since either may hold a spike
        pace_mps = (along_m[near + inward] - along_m[near]) / (time_s[near + inward] - time_s[near])
        steady_m = along_m[near] - max(pace_mps, 0.0) * (time_s[near] - time_s[end])
        excess_m = min(excess_m, (steady_m - along_m[end]) * inward)
    spans = (time_s[end + inward] - time_s[end]) * (time_s[end + 2 * inward] - time_s[end])
    if excess_m > 0.5 * model.max_acceleration_mps2 * spans + model.validity_margin * fix.noise_m:
        along_m[end], fix.leapt = along_m[end] + excess_m * inward, True


@bare_helper
def _spike_m(time_s: Floats, along_m: Floats, before: int, i: int) -> float:
    """How far a fix lies from where steady driving between its neighbours would put it."""
    share = (time_s[i] - time_s[before]) / (time_s[i + 1] - time_s[before])
    return abs(along_m[i] - along_m[before] - share * (along_m[i + 1] - along_m[before]))


@bare_helper
def _spread_jumps(model: Record, trace: Trace, fixes: Array, along_m: Floats) -> None:
    """Where the position leaps ahead and stays there, it was stale: let earlier fixes catch up."""
    time_s, before_mps = trace.time_s, math.inf
    for i in range(1, fixes.size - 1):
        span_s, step_m = time_s[i] - time_s[i - 1], along_m[i] - along_m[i - 1]
        possible_mps = min(before_mps + model.max_acceleration_mps2 * span_s, model.max_speed_mps)
        margin_m = 3 * model.validity_margin * fixes[i].noise_m
        if i > 1 and step_m > possible_mps * span_s + margin_m:
            after_mps = (along_m[i + 1] - along_m[i]) / (time_s[i + 1] - time_s[i])
            pace_mps = min(max(after_mps, before_mps), model.max_speed_mps * 1.5)
            # Measured from one fix further out as well, a lone spike is no leap.
            wide_m = along_m[i + 1] - along_m[i - 2] - pace_mps * (time_s[i + 1] - time_s[i - 2])
            leap_m = step_m - pace_mps * span_s
            if leap_m > margin_m and wide_m > LASTING_SHARE * leap_m:
                lag_m = min(leap_m, _most_lag_m(trace, i - 1, pace_mps))
                _catch_up(trace, fixes, along_m, i - 1, lag_m, pace_mps)
                fixes[i].leapt = leap_m - lag_m > margin_m
                step_m -= leap_m
        before_mps = max(step_m / span_s, 0.0)


@bare_helper
def _is_frozen(trace: Trace, i: int) -> bool:
    return trace.lat[i] == trace.lat[i - 1] and trace.lon[i] == trace.lon[i - 1]


@bare_helper
def _most_lag_m(trace: Trace, last: int, pace_mps: float) -> float:
    """How far a fix can have lagged. A greater leap is a fault of the clock, or lost fixes."""
    first = last
    while first and _is_frozen(trace, first):
        first -= 1
    dense = trace.time_s[last + 1] - trace.time_s[last] <= SPIKE_S
    return pace_mps * (trace.time_s[last] - trace.time_s[first]) + dense * MAX_LAG_M


@bare_helper
def _catch_up(
    trace: Trace, fixes: Array, along_m: Floats, last: int, lag_m: float, pace_mps: float
) -> None:
    """Move the fixes up to `last` ahead: at full pace while they were frozen, else gently."""
    time_s = trace.time_s
    for i in range(last, 0, -1):
        if lag_m <= 1e-6:
            return
        along_m[i], fixes[i].caught_up = along_m[i] + lag_m, True
        gain_mps = max(
            pace_mps * _is_frozen(trace, i), CATCH_UP_MPS, lag_m / (time_s[i] - time_s[0])
        )
        lag_m -= gain_mps * (time_s[i] - time_s[i - 1])


@bare_helper
def _fill_outliers(time_s: Floats, fixes: Array, along_m: Floats) -> None:
    """Place each outlier by its time, between the good fixes around it."""
    good = 0
    for i in range(1, fixes.size):
        if not fixes[i].flags:
            for j in range(good + 1, i):
                share = (time_s[j] - time_s[good]) / (time_s[i] - time_s[good])
                along_m[j] = along_m[good] + share * (along_m[i] - along_m[good])
            good = i


@bare_helper
def smooth_corners(
    model: Record, trace: Trace, fixes: Array, along_m: Floats, east_m: float
) -> None:
    """Spread out what snapping adds to each step beyond the fixes' own advance along the road.

    A fix that is off to one side jumps as it rounds a corner. On a straight road nothing changes.
    """
    time_s, fade = trace.time_s, 1.0 / model.smoothing_s
    behind_m = ahead_m = 0.0
    for i in range(1, fixes.size):
        a, b = fixes[i - 1], fixes[i]
        kept = max(1.0 - (time_s[i] - time_s[i - 1]) * fade, 0.0)
        b.shift_m, turned = 0.0, 1.0 + a.east * b.east + a.north * b.north
        if kept and not (a.flags or b.flags or a.caught_up or b.caught_up):
            x, y = moved(trace, i - 1, i, east_m)
            advance_m = math.sqrt(x * x + y * y)
            if turned > 0.5:
                advance_m = x * (a.east + b.east) + y * (a.north + b.north)
                advance_m /= math.sqrt(2 * turned)
            b.shift_m = 0.25 * (1.0 + kept) * (along_m[i] - along_m[i - 1] - advance_m)
    for i in range(1, fixes.size):
        j = fixes.size - 1 - i
        behind_m *= max(1.0 - (time_s[i] - time_s[i - 1]) * fade, 0.0)
        ahead_m *= max(1.0 - (time_s[j + 1] - time_s[j]) * fade, 0.0)
        behind_m, ahead_m = behind_m + fixes[i].shift_m, ahead_m + fixes[j + 1].shift_m
        along_m[i] -= behind_m * min((time_s[fixes.size - 1] - time_s[i]) * fade, 1.0)
        along_m[j] += ahead_m * min((time_s[j] - time_s[0]) * fade, 1.0)
