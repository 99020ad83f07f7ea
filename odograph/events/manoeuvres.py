"""Acceleration along the road and across it, where fixes are close and clean enough to show it."""

import math
from typing import NamedTuple

import numpy as np

from odograph.arrays import Bools, Floats, Ints
from odograph.events.motion import MANOEUVRE_STEP_S, ROUNDING_S, Motion
from odograph.geo import offset_m
from odograph.jit import kernel
from odograph.slicing.noise import POSITION_NOISE_M

HOLD_S = 1.9  # accelerations are means over two seconds, which one bad value cannot make
LONGEST_WINDOW_S = 8.5
SHARP_WINDOW_S = 3.5  # a longer one flattens a harsh manoeuvre into an ordinary one
MOST_MPS2 = 10.29  # beyond any tyre
LEAST_TURN_RAD = math.radians(25)
NOISIEST_MPS = 2.0  # of one step, for a corner to show
_NOISE_STEPS = 6
_ALONG_SIGMAS, _ACROSS_SIGMAS = 2, 3  # of noise, that are taken off a rate
# The shares of a change of speed that the positions must show, and that must last.
_SHOWN_SHARE, _LASTING_SHARE = 0.8, 0.5
_SLOWEST_CORNER_MPS = 4
_SHARPEST_TURN_RAD = 0.6 * math.pi  # within one window; more is a jump and its return
# Fast roads have no kinks: above this speed, a wider window must show this much more of the turn.
_FAST_CORNER_MPS, _FAST_CORNER_WIDENING = 20, 1.2
_APART_MPS = 1.0  # how fast positions and device may drift apart in a corner
JUST_UNDER = 0.99  # the most of a threshold that is reached without proof


class Rates(NamedTuple):
    """A row per knot. NaN where it cannot be measured."""

    along_mps2: Floats
    since: Ints  # the knot that this is measured from
    sharp: Bools  # whether it could show an event
    across_mps2: Floats  # at this knot, less its noise
    turn_since: Ints

    @staticmethod
    def unmeasured(knots: int) -> "Rates":
        return Rates(
            along_mps2=np.full(knots, np.nan),
            since=np.zeros(knots, np.int64),
            sharp=np.zeros(knots, np.bool_),
            across_mps2=np.full(knots, np.nan),
            turn_since=np.zeros(knots, np.int64),
        )


@kernel
def _reach(m: Motion, k: int, direction: int, least_s: float) -> int:
    """The first knot this long before or after, if dense steps lead to it; else -1."""
    at = k
    while abs(m.time_s[at] - m.time_s[k]) < least_s:
        step = max(at, at + direction)
        if step >= m.joined.size or not m.joined[step]:
            return -1
        if m.time_s[step] - m.time_s[step - 1] > MANOEUVRE_STEP_S:
            return -1
        at += direction
    return at


@kernel
def _borne_out(m: Motion, since: int, k: int) -> bool:
    """Whether the positions also show this change of speed, as they would not for a faulty one."""
    before, after = _reach(m, since, -1, HOLD_S), _reach(m, k, 1, HOLD_S)
    if before < 0 or after < 0:
        return False
    was_mps = (m.along_m[since] - m.along_m[before]) / (m.time_s[since] - m.time_s[before])
    is_mps = (m.along_m[after] - m.along_m[k]) / (m.time_s[after] - m.time_s[k])
    change_mps = m.speed_mps[k] - m.speed_mps[since]
    lasting_mps = m.speed_mps[after] - m.speed_mps[before]
    shown = (is_mps - was_mps) / change_mps
    return shown >= _SHOWN_SHARE and lasting_mps / change_mps >= _LASTING_SHARE


@kernel
def _noise_mps(m: Motion, k: int) -> float:
    """The noise of one step near a knot, from the second differences of the steps' speeds.

    Infinite near a jump, where no harsh manoeuvre can be shown.
    """
    total, count = 0.0, 0
    for j in range(max(k - _NOISE_STEPS, 1), min(k + _NOISE_STEPS + 1, m.trip.size - 1)):
        if m.trip[j - 1] == m.trip[j + 1] == m.trip[k]:
            if m.after_jump[j]:
                return math.inf
            bend = m.chord_mps[j - 1] - 2 * m.chord_mps[j] + m.chord_mps[j + 1]
            if not math.isnan(bend):
                total, count = total + bend * bend, count + 1
    return math.sqrt(total / (6 * count)) if count else math.inf


@kernel
def _turn_rad(lat: Floats, lon: Floats, a: int, b: int, c: int) -> float:
    x0, y0 = offset_m(lat[a], lon[a], lat[b], lon[b])
    x1, y1 = offset_m(lat[b], lon[b], lat[c], lon[c])
    return math.atan2(x0 * y1 - y0 * x1, x0 * x1 + y0 * y1)


@kernel
def _fits_device(m: Motion, first: int, last: int) -> bool:
    """Whether the recorded positions cover the distance that the device does, if it gave speeds."""
    apart_m = 0.0
    for k in range(first + 1, last + 1):
        if m.device[k] and m.device[k - 1]:
            device_mps = 0.5 * (m.speed_mps[k] + m.speed_mps[k - 1])
            apart_m += (m.chord_mps[k] - device_mps) * (m.time_s[k] - m.time_s[k - 1])
    return abs(apart_m) <= POSITION_NOISE_M + _APART_MPS * (m.time_s[last] - m.time_s[first])


@kernel
def _across_mps2(m: Motion, a: int, k: int, c: int) -> float:
    """At knot `k`, from the turn between the knots `a` before and `c` after."""
    noise_mps = _noise_mps(m, k)
    if not (noise_mps <= NOISIEST_MPS and m.precise[k]):
        return math.nan
    half_s = 0.5 * (m.time_s[c] - m.time_s[a])
    speed_mps = min(m.speed_mps[k], (m.along_m[c] - m.along_m[a]) / (2 * half_s))
    turn_rad = _turn_rad(m.lat, m.lon, a, k, c)
    if not (speed_mps >= _SLOWEST_CORNER_MPS and speed_mps * abs(turn_rad) > half_s):
        return 0.0
    # A jump sideways turns one way and then back. A corner stays turned, and the road turns too.
    wide_a, wide_c = _reach(m, a, -1, HOLD_S), _reach(m, c, 1, HOLD_S)
    if wide_a < 0 or wide_c < 0:
        return 0.0
    side = math.copysign(1.0, turn_rad)
    wide_rad = side * _turn_rad(m.road_lat, m.road_lon, wide_a, k, wide_c)
    if wide_rad < LEAST_TURN_RAD or abs(turn_rad) > _SHARPEST_TURN_RAD:
        return 0.0
    if speed_mps > _FAST_CORNER_MPS and wide_rad < _FAST_CORNER_WIDENING * abs(turn_rad):
        return 0.0
    if not (_fits_device(m, a, k) and _fits_device(m, k, c)):
        return math.nan
    across_mps2 = (speed_mps * min(abs(turn_rad), wide_rad) - _ACROSS_SIGMAS * noise_mps) / half_s
    return max(across_mps2, 0.0) if across_mps2 <= MOST_MPS2 else math.nan


@kernel
def measure_rates(m: Motion, doubted_mps2: Floats, out: Rates) -> None:
    """A rate along the road of `doubted_mps2[trip]` or more is kept only if it is borne out."""
    for k in range(m.trip.size):
        if not m.joined[k] or m.time_s[k] - m.time_s[k - 1] > MANOEUVRE_STEP_S:
            continue
        a, c = _reach(m, k, -1, HOLD_S), _reach(m, k, 1, HOLD_S)
        if a >= 0 and c >= 0 and m.time_s[c] - m.time_s[a] <= 2 * SHARP_WINDOW_S:
            out.across_mps2[k], out.turn_since[k] = _across_mps2(m, a, k, c), a

        since = a if m.device[k] else _reach(m, k, -1, max(HOLD_S, m.span_s[k] - ROUNDING_S))
        if since < 0 or m.device[since] != m.device[k] or not (m.device[k] or m.precise[k]):
            continue
        # Means over spans of different lengths are further apart, or closer, than their ends.
        window_s = m.time_s[k] - m.time_s[since] - 0.5 * (m.span_s[k] - m.span_s[since])
        rate_mps2 = (m.speed_mps[k] - m.speed_mps[since]) / window_s
        last_mps2 = (m.speed_mps[k] - m.speed_mps[k - 1]) / (m.time_s[k] - m.time_s[k - 1])
        if not (1 <= window_s <= LONGEST_WINDOW_S and abs(rate_mps2) <= MOST_MPS2):
            continue
        if abs(rate_mps2) >= doubted_mps2[m.trip[k]]:
            noise_mps = _noise_mps(m, k)
            noise_mps = 0.0 if m.device[k] and noise_mps < math.inf else noise_mps
            if (
                abs(last_mps2) > MOST_MPS2
                or noise_mps > NOISIEST_MPS
                or not _borne_out(m, since, k)
            ):
                continue
            proven_mps2 = abs(rate_mps2) - _ALONG_SIGMAS * noise_mps / window_s
            proven_mps2 = max(proven_mps2, JUST_UNDER * doubted_mps2[m.trip[k]])
            rate_mps2 = math.copysign(proven_mps2, rate_mps2)
        out.along_mps2[k], out.since[k] = rate_mps2, since
        out.sharp[k] = window_s + m.span_s[k] <= SHARP_WINDOW_S
