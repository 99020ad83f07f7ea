"""A window's speed and acceleration, from the best source that it has."""

import math
from typing import Any

from odograph.arrays import Floats, Floats32
from odograph.jit import bare_helper, bare_kernel
from odograph.slicing.curves import TIME, VALUE, differentiate, pchip, smooth
from odograph.slicing.noise import (
    DEVICE_NOISE_MPS,
    NOISE_SHOWS_S,
    device_scale,
    device_shortfall_mps,
    doubt_mps,
    is_spike,
    known_mean,
    position_error_m,
    step_noise_mps,
)
from odograph.slicing.result import DEVICE, POSITIONS, SliceFlag
from odograph.slicing.screening import STEP_SLACK_M, TIME_SLACK_S, Knots, Track, is_repeat
from odograph.slicing.window import ACCELERATION, ALONG, AT, PROVEN_SPEED, SPARE, SPEED, Window

CALM_MPS2 = 0.2  # smoothing leaves this much noise in acceleration
WIDEST_BLUR_S = 4.0  # the SD of the most smoothing
HARMLESS_NOISE_MPS = 0.5  # less cannot take a vehicle at the limit to a vpen of 0.98
OVERSHOOT = 1.03  # how far a sample may be held to exceed the mean speed of its step
GENTLE_MPS2 = 2.0  # at which an unseen stop is taken to be made
_MEASURED, _REPAIRED, _CONFLICT = (int(flag) for flag in SliceFlag)


@bare_kernel
def write_speed(
    track: Track, knots: Knots, window: Window, rules: Any, curve: Floats, work: Floats, row: Floats
) -> int:
    """Fill distance, speed and acceleration. Returns the smoothing passes that positions need."""
    _, first, last, n, _, step_s = window
    interval_s, repaired = _interpolate_positions(track, knots, window, curve, work)
    error_m = position_error_m(row[AT.accuracy_m], row[AT.road_distance_m])
    noise_mps = step_noise_mps(track, knots, first, last, interval_s, error_m)
    density = noise_mps * noise_mps * interval_s
    passes = _passes(density, interval_s, step_s) if rules.smooth_noise else 0

    shortfall_mps = steepest_mps2 = math.nan
    if rules.device_speed:
        shortfall_mps = device_shortfall_mps(track, knots, first, last, noise_mps)
    if shortfall_mps == 0:
        interval_s, steepest_mps2 = _interpolate_device(
            track, knots, window, interval_s, rules, curve, work
        )
    standing_mps, margin_mps, scale = rules.standstill_mps, 0.0, 1.0
    if math.isnan(steepest_mps2):
        smooth(work[SPEED], n, passes)
        # The box with the variance of a step and the smoothing together.
        resolution_s = math.sqrt(interval_s**2 + 6 * passes * step_s**2)
        noise_mps = math.sqrt(density / resolution_s)
        row[AT.acceleration_noise_mps2] = 2.4 * noise_mps / resolution_s
        if passes:
            # Noise only adds to a distance that cannot fall, so standing looks like creeping.
            standing_mps = max(standing_mps, min(2 * noise_mps, 3 * standing_mps))
        extra_mps = doubt_mps(track, knots.fix[first], knots.fix[last] + 1, shortfall_mps)
        noise_mps = math.sqrt(noise_mps**2 + extra_mps**2)
        margin_mps = 3 * max(noise_mps - HARMLESS_NOISE_MPS, 0.0) if rules.screen_faults else 0.0
        row[AT.speed_source] = POSITIONS
        row[AT.flags] = _REPAIRED * repaired + _CONFLICT * (not math.isnan(shortfall_mps))
    else:
        resolution_s, noise_mps = interval_s, DEVICE_NOISE_MPS
        row[AT.acceleration_noise_mps2] = noise_mps / max(interval_s, step_s)
        row[AT.speed_source], row[AT.flags] = DEVICE, 0
        scale = device_scale(track, knots, first, last, 0.0) if rules.screen_faults else 1.0
    row[AT.interval_s], row[AT.resolution_s] = interval_s, resolution_s
    row[AT.speed_noise_mps] = noise_mps

    differentiate(work[SPEED], n, step_s, work[ACCELERATION])
    by_steps = rules.cap_overshoot and math.isnan(steepest_mps2) and interval_s > NOISE_SHOWS_S
    for i in range(n):
        if work[SPEED, i] < standing_mps:
            work[SPEED, i] = work[ACCELERATION, i] = 0.0
        if rules.cap_overshoot and abs(work[ACCELERATION, i]) > steepest_mps2:
            work[ACCELERATION, i] = math.copysign(steepest_mps2, work[ACCELERATION, i])
        most_mps = OVERSHOOT * work[PROVEN_SPEED, i] if by_steps else math.inf
        work[PROVEN_SPEED, i] = scale * min(work[SPEED, i], most_mps) - margin_mps
    return passes


@bare_helper
def _passes(density: float, interval_s: float, step_s: float) -> int:
    """The smoothing that calms noise of this spectral density, beyond what a step does itself.

    A Gaussian of width h leaves density / (4 sqrt(pi) h^3) of variance in acceleration.
    """
    cube_s3, step_s2 = density / (4 * math.sqrt(math.pi) * CALM_MPS2**2), interval_s**2 / 12
    if cube_s3**2 <= step_s2**3:
        return 0
    return max(int(2 * (min(cube_s3 ** (2 / 3), WIDEST_BLUR_S**2) - step_s2) / step_s**2), 0)


@bare_helper
def _interpolate_positions(
    track: Track, knots: Knots, window: Window, curve: Floats, work: Floats
) -> tuple[float, bool]:
    """Fill distance, its derivative, and the mean speed of each sample's step.

    Returns the median interval, and whether a step was levelled.
    """
    lead, first, last, n, start_s, step_s = window
    fix, end_s, count = knots.fix, track.time_s[knots.fix[last]], last - lead + 1
    repaired, i = False, 0
    for k in range(count):
        curve[TIME, k] = track.time_s[fix[lead + k]] - end_s
        curve[VALUE, k] = track.along_m[fix[lead + k]]
        repaired |= k > 0 and knots.levelled[lead + k]
        while k > 0 and i < n and (start_s + i * step_s <= curve[TIME, k] or k == count - 1):
            work[PROVEN_SPEED, i], i = knots.step_mps[lead + k], i + 1
    pchip(curve, count, start_s, step_s, n, work[ALONG], work[SPEED])
    if repaired:
        for k in range(1, count):
            step_m = knots.step_mps[lead + k] * (curve[TIME, k] - curve[TIME, k - 1])
            curve[VALUE, k] = curve[VALUE, k - 1] + step_m
        pchip(curve, count, start_s, step_s, n, work[SPARE], work[SPEED])
    return _median_step(curve, first - lead, count), repaired


@bare_helper
def _interpolate_device(
    track: Track,
    knots: Knots,
    window: Window,
    interval_s: float,
    rules: Any,
    curve: Floats,
    work: Floats,
) -> tuple[float, float]:
    """Replace the speeds by the device's, if they span the window and a vehicle could do them.

    Returns the median interval, and their steepest change: NaN if they were not used.
    """
    lead, _, last, n, start_s, step_s = window
    count = _device_curve(track, knots.fix[lead], knots.fix[last], rules, curve)
    hold_s = max(0.5 * interval_s, 2.0)
    if count < 2 or curve[TIME, 0] > start_s + hold_s or curve[TIME, count - 1] < -hold_s:
        return interval_s, math.nan
    steepest_mps2 = 0.0
    for k in range(1, count):
        change_mps = abs(curve[VALUE, k] - curve[VALUE, k - 1])
        steepest_mps2 = max(steepest_mps2, change_mps / (curve[TIME, k] - curve[TIME, k - 1]))
    if rules.screen_faults and steepest_mps2 > rules.max_acceleration_mps2:
        return interval_s, math.nan
    pchip(curve, count, start_s, step_s, n, work[SPEED], work[SPARE])
    for i in range(n):
        if not curve[TIME, 0] <= start_s + i * step_s <= curve[TIME, count - 1]:
            work[SPEED, i] = curve[VALUE, 0 if start_s + i * step_s < curve[TIME, 0] else count - 1]
    return min(interval_s, _median_step(curve, 0, count)), steepest_mps2


@bare_helper
def _median_step(curve: Floats, start: int, stop: int) -> float:
    """The lower median of the intervals between some knots."""
    median_s = 0.0
    for k in range(start + 1, stop):
        step_s = curve[TIME, k] - curve[TIME, k - 1]
        if step_s > median_s:
            below = 0
            for j in range(start + 1, stop):
                below += curve[TIME, j] - curve[TIME, j - 1] < step_s
            if below <= (stop - start - 2) // 2:
                median_s = step_s
    return median_s


@bare_helper
def _device_curve(track: Track, start: int, end: int, rules: Any, curve: Floats) -> int:
    """Make knots of the device's speeds, less spikes and plus hidden stops. Returns how many."""
    time_s, speed_mps = track.time_s, track.speed_mps
    count, last, rate_before = 0, -1, 0.0
    for i in range(start, end + 1):
        at_s, value = time_s[i] - time_s[end], speed_mps[i]
        if math.isnan(value):
            continue
        if count:
            step_s, before = time_s[i] - time_s[last], speed_mps[last]
            repeated = is_repeat(track, last, i)
            stale = repeated and value == before and value > 0
            if i < end and (stale or min(step_s, -at_s) < rules.min_interval_s - TIME_SLACK_S):
                continue
            rate = (value - before) / step_s
            ramp_s = _ramp_s(before, value, track.along_m[i] - track.along_m[last])
            if rules.screen_faults and is_spike(rate_before, rate):
                count, rate = count - 1, 0.0
            elif rules.screen_faults and not repeated and 0 < 2 * ramp_s < step_s - 2:
                curve[TIME, count], curve[VALUE, count] = at_s - step_s + ramp_s, 0.0
                curve[TIME, count + 1], curve[VALUE, count + 1] = at_s - ramp_s, 0.0
                count += 2
            rate_before = rate
        curve[TIME, count], curve[VALUE, count] = at_s, value
        count, last = count + 1, i
    return count


@bare_helper
def _ramp_s(before_mps: float, after_mps: float, step_m: float) -> float:
    """If a vehicle stopped between two fixes, the time it took to halt, and to start again.

    Many loggers fall silent while standing. 0 if it cannot have stopped in that distance.
    """
    total_mps, needed_m = before_mps + after_mps, (before_mps**2 + after_mps**2) / (2 * GENTLE_MPS2)
    if total_mps <= 0 or step_m + STEP_SLACK_M < needed_m:
        return 0.0
    return max(2 * step_m / total_mps, max(before_mps, after_mps) / GENTLE_MPS2, 1.0)


@bare_helper
def write_measured_acceleration(
    track: Track,
    knots: Knots,
    window: Window,
    measured_mps2: Floats32,
    curve: Floats,
    work: Floats,
    row: Floats,
) -> None:
    """Use the upload's acceleration if every knot has it. Thinned fixes are averaged in."""
    lead, _, last, n, start_s, step_s = window
    for k in range(lead, last + 1):
        stop = knots.fix[k] + 1
        value = known_mean(measured_mps2, knots.fix[k - 1] + 1 if k > lead else stop - 1, stop)
        if math.isnan(value):
            return
        curve[TIME, k - lead] = track.time_s[stop - 1] - track.time_s[knots.fix[last]]
        curve[VALUE, k - lead] = value
    pchip(curve, last - lead + 1, start_s, step_s, n, work[ACCELERATION], work[SPARE])
    row[AT.flags] += _MEASURED
    row[AT.acceleration_noise_mps2] = min(row[AT.acceleration_noise_mps2], CALM_MPS2)
