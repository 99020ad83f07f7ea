"""Choose the fixes whose positions can be believed: the knots that speeds are taken from."""

import math
from typing import Any, NamedTuple

import numpy as np

from odograph.arrays import Array, Bools, Floats, Floats32, Ints
from odograph.geo import distance_m
from odograph.jit import bare_helper, kernel
from odograph.matching.matched import Matched, MatchFlag

TIME_SLACK_S = 1e-4  # Unix times as float64 are only good to a fraction of a microsecond
MOVING_MPS = 1.5
HARD_MPS2 = 4.0  # about the most that ordinary driving shows over a second or more
STEP_SLACK_M = 10.0  # what noise can add to a step, or take from it
# A burst is a step that is faster than its neighbours by both this ratio and this much.
BURST_RATIO = 1.5
BURST_EXCESS_MPS = 4.0
BURST_FLOOR_MPS = 13.9  # slower bursts under the limit are ordinary stop-and-go
_DOUBLED_BACK = 0.25  # two steps that gain less than this share of their lengths
OUTLIER, FERRY, TUNNEL = int(MatchFlag.OUTLIER), int(MatchFlag.FERRY), int(MatchFlag.TUNNEL)


class Track(NamedTuple):
    """What DTRB needs of each fix."""

    time_s: Floats
    lat: Floats  # as recorded
    lon: Floats
    along_m: Floats
    flags: Array
    limit_mps: Floats32
    speed_mps: Floats32

    @staticmethod
    def of(matched: Matched) -> "Track":
        raw, fixes = matched.trajectories.fixes, matched.fixes
        return Track(
            raw["time_s"],
            raw["lat"],
            raw["lon"],
            fixes["distance_m"],
            fixes["flags"],
            fixes["limit_mps"],
            raw.optional("speed_mps"),
        )


class Knots(NamedTuple):
    """The believed fixes. A run is a stretch of them with no gap."""

    offsets: Ints  # of each trajectory's knots
    fix: Ints
    run_start: Ints  # the first knot of this one's run
    chord_mps: Floats  # straight-line speed from the knot before
    step_mps: Floats  # believed speed along the route from the knot before; NaN at a run's start
    levelled: Bools  # that speed is not the recorded one


@bare_helper
def is_repeat(track: Track, a: int, b: int) -> bool:
    return track.lat[a] == track.lat[b] and track.lon[a] == track.lon[b]


@bare_helper
def recorded_mps(track: Track, a: int, b: int) -> float:
    return (track.along_m[b] - track.along_m[a]) / (track.time_s[b] - track.time_s[a])


@kernel
def screen(offsets: Ints, track: Track, entry_mps: Floats, gap_s: float, rules: Any) -> Knots:
    """Thin the fixes, pass over frozen ones, find the runs, and level faulty steps.

    `offsets` may be those of some of the track's trajectories.
    `entry_mps` is `chord_mps` of each trajectory's first fix: NaN, unless it is being resumed.
    """
    time_s, lat, lon, size = track.time_s, track.lat, track.lon, offsets[-1] - offsets[0]
    starts, fix = np.zeros(offsets.size, np.int64), np.empty(size, np.int64)
    run_start, chord_mps = np.empty(size, np.int64), np.empty(size)
    k = 0
    for trip in range(offsets.size - 1):
        last = offsets[trip]
        fix[k], run_start[k], chord_mps[k] = last, k, entry_mps[trip]
        for i in range(last + 1, offsets[trip + 1]):
            step_s = time_s[i] - time_s[last]
            if step_s < rules.min_interval_s - TIME_SLACK_S:
                continue
            chord_m = distance_m(lat[last], lon[last], lat[i], lon[i])
            broken = step_s > gap_s + TIME_SLACK_S
            if rules.screen_faults:
                device_mps = track.speed_mps[i]
                if math.isnan(device_mps):
                    # Nothing stops dead, or leaps from rest: such positions were standing still.
                    brake_s = time_s[last + 1] - time_s[last]
                    moving = not broken and chord_mps[k] > HARD_MPS2 * brake_s
                    from_rest_m = 0.5 * HARD_MPS2 * step_s**2 + STEP_SLACK_M
                    broken |= chord_mps[k] == 0 and chord_m > from_rest_m
                else:
                    moving = device_mps > MOVING_MPS
                if (chord_m == 0 and moving) or track.flags[i] & OUTLIER:
                    continue
            k, last = k + 1, i
            fix[k], chord_mps[k] = i, chord_m / step_s
            run_start[k] = k if broken else run_start[k - 1]
        k += 1
        starts[trip + 1] = k
    knots = Knots(starts, fix[:k], run_start[:k], chord_mps[:k], np.empty(k), np.zeros(k, np.bool_))
    _set_step_speeds(track, knots, rules.screen_faults)
    return knots


@bare_helper
def _doubles_back(track: Track, knots: Knots, k: int) -> bool:
    """Whether the step from a knot undoes the step to it."""
    a, b, c = knots.fix[k - 1], knots.fix[k], knots.fix[k + 1]
    out_m = knots.chord_mps[k] * (track.time_s[b] - track.time_s[a])
    back_m = knots.chord_mps[k + 1] * (track.time_s[c] - track.time_s[b])
    gained_m = distance_m(track.lat[a], track.lon[a], track.lat[c], track.lon[c])
    return gained_m < _DOUBLED_BACK * (out_m + back_m)


@bare_helper
def _set_step_speeds(track: Track, knots: Knots, level_bursts: bool) -> None:
    """Fill in `step_mps`, and `levelled` where it is not the recorded speed.

    A step far faster than both its neighbours is a lost fix, a late one or a false detour. The
    steps to a displaced fix and back do not vouch for each other. One that starts frozen, and is
    slower than both by more than a vehicle could manage, has not caught up yet.
    """
    fix, step_mps = knots.fix, knots.step_mps
    for k in range(fix.size):
        step_mps[k] = (
            recorded_mps(track, fix[k - 1], fix[k]) if knots.run_start[k] < k else math.nan
        )
    before_mps = math.nan
    for k in range(fix.size if level_bursts else 0):
        own_mps = step_mps[k]
        after_mps = step_mps[k + 1] if k + 1 < fix.size else math.nan
        slower_mps = np.fmin(before_mps, after_mps)
        if own_mps > BURST_FLOOR_MPS:
            if before_mps > 0 and _doubles_back(track, knots, k - 1):
                before_mps = 0.0
            if after_mps > 0 and _doubles_back(track, knots, k):
                after_mps = 0.0
        beside_mps, before_mps = np.fmax(before_mps, after_mps), own_mps
        if own_mps < slower_mps and is_repeat(track, fix[k - 1], fix[k - 1] + 1):
            # Between the middles of two steps, taking the other to be half as long.
            apart_s = 0.75 * (track.time_s[fix[k]] - track.time_s[fix[k - 1]])
            if slower_mps - own_mps > HARD_MPS2 * max(apart_s, 1.0):
                step_mps[k], knots.levelled[k] = slower_mps, True
        if own_mps > BURST_RATIO * beside_mps and own_mps > beside_mps + BURST_EXCESS_MPS:
            limit_mps = np.fmin(track.limit_mps[fix[k - 1]], track.limit_mps[fix[k]])
            floor_mps = np.fmin(BURST_FLOOR_MPS, limit_mps)
            if own_mps > floor_mps:
                step_mps[k] = max(beside_mps, min(0.5 * own_mps, floor_mps))
                knots.levelled[k] = True
