"""Each step's speed against its limit. Every doubt is settled for the driver."""

import math
from typing import NamedTuple

import numpy as np

from odograph.arrays import Floats, Ints
from odograph.events.limits import VEHICLE_CAP
from odograph.events.motion import MANOEUVRE_STEP_S, MOST_WINDING, ROUNDING_S, Motion
from odograph.jit import kernel
from odograph.slicing.noise import POSITION_NOISE_M
from odograph.slicing.route import Route

# One wrong position or time makes one fast step. A step is believed this far above its neighbours.
MOST_ABOVE_NEIGHBOURS = 1.25
# Where a cap is the only limit, slower driving could be breaking a limit that is not known.
NEAR_CAP = 0.75
# A neighbour that is slower by this share of a step's gain betrays a fault.
_TAKEN_BACK = (0.7, 1.4)
_SLOW_STEP_SHARE = 0.75  # of the mean that a step is part of
_ONE_LIMIT_SHARE = 0.9  # of a step


class Steps(NamedTuple):
    """A row per knot."""

    speed_mps: Floats  # NaN if nothing can be proved
    doubt_mps: Floats  # how much of that may be noise
    limit_mps: Floats  # the highest on the way, or the cap; NaN with neither
    segment: Ints  # of the path, that has this limit; -1 for the cap
    measured_m: Floats  # on which speeding would have shown
    lawful_mps: Floats  # the limit, where keeping to it is known to be lawful; else NaN

    @staticmethod
    def unmeasured(knots: int) -> "Steps":
        return Steps(
            speed_mps=np.full(knots, np.nan),
            doubt_mps=np.zeros(knots),
            limit_mps=np.full(knots, np.nan),
            segment=np.full(knots, -1),
            measured_m=np.zeros(knots),
            lawful_mps=np.full(knots, np.nan),
        )


@kernel
def _rests_on_jumps(m: Motion, k: int) -> bool:
    """Whether a mean speed from positions is far above most of the steps that it is taken over."""
    since, balance = k, 0
    while m.joined[since] and m.time_s[k] - m.time_s[since] < m.span_s[k] - ROUNDING_S:
        balance += 1 if m.step_mps[since] < _SLOW_STEP_SHARE * m.speed_mps[k] else -1
        since -= 1
    return balance > 0


@kernel
def _speed_and_doubt_mps(m: Motion, k: int) -> tuple[float, float]:
    step_s = m.time_s[k] - m.time_s[k - 1]
    both = m.device[k] and m.device[k - 1]
    if both and step_s <= MANOEUVRE_STEP_S:
        return 0.5 * (m.speed_mps[k] + m.speed_mps[k - 1]), 0.0
    if m.device[k]:
        speed_mps = min(m.step_mps[k], MOST_WINDING * m.chord_mps[k])
        device_mps = max(m.speed_mps[k], m.speed_mps[k - 1]) if both else m.speed_mps[k]
        return min(speed_mps, device_mps), math.sqrt(2) * POSITION_NOISE_M / max(
            step_s, MANOEUVRE_STEP_S
        )
    if not (m.precise[k] and m.precise[k - 1]) or _rests_on_jumps(m, k):
        return math.nan, 0.0
    before_mps = m.speed_mps[k - 1] if m.joined[k - 1] else math.nan
    after_mps = m.speed_mps[k + 1] if k + 1 < m.joined.size and m.joined[k + 1] else math.nan
    beside_mps = np.fmax(before_mps, after_mps)
    if math.isnan(beside_mps):
        return math.nan, 0.0
    speed_mps = min(m.speed_mps[k], MOST_WINDING * m.straight_mps[k])
    speed_mps = min(speed_mps, MOST_ABOVE_NEIGHBOURS * beside_mps)
    # Such a fault also takes from a neighbour what it gives to this step.
    given_mps, taken_mps = m.speed_mps[k] - beside_mps, abs(before_mps - after_mps)
    if _TAKEN_BACK[0] * given_mps < taken_mps < _TAKEN_BACK[1] * given_mps:
        return speed_mps, m.noise_mps[k] + max(speed_mps - beside_mps, 0.0)
    return speed_mps, m.noise_mps[k]


@kernel
def judge_steps(m: Motion, path: Route, cap_mps: Floats, out: Steps) -> None:
    """Fill in the steps that can be believed. `path` has the limits in force.

    `cap_mps`, by trip, also holds where the match is too unsure for the road's limit.
    """
    at = 0
    for k in range(1, m.trip.size):
        if not m.joined[k]:
            continue
        speed_mps, out.doubt_mps[k] = _speed_and_doubt_mps(m, k)
        out.speed_mps[k] = speed_mps
        if math.isnan(speed_mps):
            continue
        # A speed from positions is a mean over `span_s`, so the limits of all that stretch count.
        since, trip = k - 1, m.trip[k]
        sure = m.on_this_road[k] and m.on_this_road[since]
        while m.joined[since] and m.time_s[k] - m.time_s[since] < m.span_s[k] - ROUNDING_S:
            since -= 1
        first, last = path.offsets[trip], path.offsets[trip + 1] - 1
        at = min(max(at, first), last)
        while at > first and path.along_m[at] > m.along_m[since]:
            at -= 1
        while at < last and path.along_m[at + 1] <= m.along_m[since]:
            at += 1

        step_m = m.along_m[k] - m.along_m[k - 1]
        highest_mps, segment, under_m, p, firm = 0.0, -1, 0.0, at, sure
        while p <= last and (p == at or path.along_m[p] < m.along_m[k]):
            limit_mps = path.limit_mps[p] if sure and path.limit_mps[p] > 0 else np.inf
            firm &= not path.at_most[p]
            if limit_mps > highest_mps:
                highest_mps, segment, under_m = limit_mps, p, 0.0
            if limit_mps == highest_mps:
                end_m = min(path.along_m[min(p + 1, last)], m.along_m[k])
                under_m += max(end_m - max(path.along_m[p], m.along_m[k - 1]), 0.0)
            p += 1
        if cap_mps[trip] < highest_mps or path.limit_source[segment] == VEHICLE_CAP:
            highest_mps, segment = np.fmin(cap_mps[trip], highest_mps), -1
            under_m = under_m if firm else step_m
        if highest_mps == np.inf:
            continue
        out.limit_mps[k], out.segment[k] = highest_mps, segment
        if firm and segment >= 0:
            out.lawful_mps[k] = highest_mps
        # Across a change of limit, or under an upper bound, a speed can prove speeding but cannot
        # rule it out.
        clears = firm and under_m >= _ONE_LIMIT_SHARE * step_m
        if clears or speed_mps > (NEAR_CAP if segment < 0 else 1.0) * highest_mps:
            out.measured_m[k] = under_m
