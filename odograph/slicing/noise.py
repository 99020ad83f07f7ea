"""How noisy the positions of some knots are, and whether they bear out the device's speed."""

import math
from typing import NamedTuple

import numpy as np

from odograph.arrays import Floats32, readonly
from odograph.jit import bare_helper
from odograph.matching.matched import Matched
from odograph.slicing.screening import HARD_MPS2, TUNNEL, Knots, Track, recorded_mps

DEVICE_NOISE_MPS = 0.2
POSITION_NOISE_M = 5.0  # assumed where nothing says that it is more
NOISE_SHOWS_S = 4.0  # up to this interval, a vehicle's own jerk is small beside the noise
_FEW_STEPS = 8  # too few to show their own noise
_GUESSED_SHARE = 0.2  # of the noise of sparse steps, for the dense ones that are lacking
_SECOND_DIFFERENCE_GAIN = 7  # between that of drifting errors and that of independent ones
_TOLERANCE = 0.2  # the share by which the device's distance may differ from the positions'
_OVERREAD = 0.03  # the share by which a device may read high before it is scaled down
UNSEEN_MPS2 = 0.1  # the distance that two speeds leave open, per squared second between them


class Sensors(NamedTuple):
    """More values per fix. One that no fix has is empty."""

    acceleration_mps2: Floats32
    dead_reckoning: Floats32
    accuracy_m: Floats32
    satellites: Floats32
    road_distance_m: Floats32
    confidence: Floats32
    matched: Floats32

    @staticmethod
    def of(matched: Matched) -> "Sensors":
        known = matched.trajectories.fixes.columns | matched.fixes.columns
        known["matched"] = known["way_id"] >= 0
        return Sensors(*(readonly(known.get(name, ()), np.float32) for name in Sensors._fields))


@bare_helper
def position_error_m(accuracy_m: float, road_distance_m: float) -> float:
    """The largest of what the receiver owns to, what the map shows, and the usual."""
    return np.fmax(np.fmax(accuracy_m, road_distance_m), POSITION_NOISE_M)


@bare_helper
def step_noise_mps(
    track: Track, knots: Knots, first: int, last: int, interval_s: float, error_m: float
) -> float:
    """The standard deviation of one step's speed.

    Dense steps show it in their second differences, whose variance is 6 times theirs if position
    errors drift and 10 times if they are independent. Sparse ones cannot, so it comes from
    `error_m`, the error of one position.
    """
    assumed_mps = math.sqrt(2) * error_m / interval_s
    if interval_s > NOISE_SHOWS_S:
        return assumed_mps
    # A few steps' worth of a modest guess keeps a short, lucky run from looking exact.
    guessed = max(_FEW_STEPS - (last - first - 2), 0)
    total, count = guessed * (_GUESSED_SHARE * assumed_mps) ** 2, guessed
    before_mps = middle_mps = 0.0
    for k in range(first + 1, last + 1):
        after_mps = recorded_mps(track, knots.fix[k - 1], knots.fix[k])
        if k > first + 2:
            total += (before_mps - 2 * middle_mps + after_mps) ** 2 / _SECOND_DIFFERENCE_GAIN
            count += 1
        before_mps, middle_mps = middle_mps, after_mps
    return math.sqrt(total / count)


@bare_helper
def device_shortfall_mps(
    track: Track, knots: Knots, first: int, last: int, noise_mps: float
) -> float:
    """0 if the distance by the device's speeds fits the positions', NaN if it gave too few.

    Otherwise, how much slower the device is (negative: faster). The truth lies between the
    straight lines and the matched route, and speeds far apart say little of the time between.
    """
    device_m = chord_m = route_m = known_s = slack_m = squares_s2 = 0.0
    for k in range(first + 1, last + 1):
        a, b = knots.fix[k - 1], knots.fix[k]
        step_s = track.time_s[b] - track.time_s[a]
        mean_mps = 0.5 * (track.speed_mps[a] + track.speed_mps[b])
        if not math.isnan(mean_mps):
            device_m += mean_mps * step_s
            chord_m += min(knots.chord_mps[k], knots.step_mps[k]) * step_s
            route_m += max(knots.chord_mps[k], knots.step_mps[k]) * step_s
            known_s += step_s
            slack_m += UNSEEN_MPS2 * step_s * step_s
            squares_s2 += step_s * step_s
    if known_s < 0.5 * (track.time_s[knots.fix[last]] - track.time_s[knots.fix[first]]):
        return math.nan
    slack_m += 2 * POSITION_NOISE_M + 3 * noise_mps * math.sqrt(squares_s2)
    if device_m < (1 - _TOLERANCE) * chord_m - slack_m:
        return (chord_m - device_m) / known_s
    if device_m > (1 + _TOLERANCE) * route_m + slack_m:
        return (route_m - device_m) / known_s
    return 0.0


@bare_helper
def device_scale(track: Track, knots: Knots, first: int, last: int, unseen_mps2: float) -> float:
    """1, or the factor that brings a device that reads high down to what the positions show.

    One that sends mph where knots are assumed reads 15 % high, which is too little to discard.
    `unseen_mps2` is the benefit of the doubt that sparse readings get.
    """
    device_m, shown_m, slack_m = 0.0, 0.0, POSITION_NOISE_M
    for k in range(first + 1, last + 1):
        a, b = knots.fix[k - 1], knots.fix[k]
        step_s = track.time_s[b] - track.time_s[a]
        mean_mps = 0.5 * (track.speed_mps[a] + track.speed_mps[b])
        if not math.isnan(mean_mps + knots.step_mps[k]):
            device_m += mean_mps * step_s
            shown_m += max(knots.chord_mps[k], knots.step_mps[k]) * step_s
            slack_m += unseen_mps2 * max(step_s - 1, 0.0) * step_s
    return shown_m / device_m if device_m > (1 + _OVERREAD) * (shown_m + slack_m) else 1.0


@bare_helper
def doubt_mps(track: Track, start: int, stop: int, shortfall_mps: float) -> float:
    """What a slower device adds to the positions' noise; nothing if it only ever reports 0."""
    if shortfall_mps > 0 and known_mean(track.speed_mps, start, stop) > 0:
        return shortfall_mps
    return 0.0


@bare_helper
def is_spike(before_mps2: float, after_mps2: float) -> bool:
    """Whether a speed is reached and left by hard changes in opposite directions."""
    return before_mps2 * after_mps2 < 0 and min(abs(before_mps2), abs(after_mps2)) > HARD_MPS2


@bare_helper
def has_no_signal(track: Track, sensors: Sensors, start: int, stop: int) -> bool:
    """Whether any of these positions was made up: in a tunnel, or by dead reckoning."""
    for i in range(start, stop):
        if track.flags[i] & TUNNEL:
            return True
    return known_mean(sensors.dead_reckoning, start, stop) > 0


@bare_helper
def known_mean(values: Floats32, start: int, stop: int) -> float:
    """The mean of what is not NaN in a range; NaN if nothing is, or the channel is empty."""
    total, count = 0.0, 0
    for i in range(start, min(stop, values.size)):
        if not math.isnan(values[i]):
            total, count = total + values[i], count + 1
    return total / count if count else math.nan
