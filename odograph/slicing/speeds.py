"""The best speed at each fix, and how sure it is, also where fixes are too sparse for slices."""

import math
from typing import Any

import numpy as np

from odograph.arguments import strict
from odograph.arrays import Floats, Floats32, readonly
from odograph.blocks import collect
from odograph.errors import require
from odograph.jit import bare_helper, bare_kernel
from odograph.matching.matched import Matched, matched_blocks
from odograph.ragged import Ragged
from odograph.slicing.noise import (
    DEVICE_NOISE_MPS,
    UNSEEN_MPS2,
    Sensors,
    device_scale,
    device_shortfall_mps,
    doubt_mps,
    has_no_signal,
    is_spike,
    known_mean,
    position_error_m,
    step_noise_mps,
)
from odograph.slicing.params import DEFAULT_PARAMS, SliceParams
from odograph.slicing.result import DEVICE, POSITIONS
from odograph.slicing.screening import FERRY, Knots, Track, screen
from odograph.trajectories import Trajectories
from odograph.units import DAY_S

BLOCK_S = 32.0  # noise and the device's honesty are judged this much at a time
_BLOCK_STEPS = 3  # and at least this many steps
# Speeds from positions are averaged until they are this steady, or for this long.
_WANTED_NOISE_MPS = 0.5
_LONGEST_SPAN_S = 10.0
# A reading is stale if it repeats the one before, while the positions are this far ahead of it.
_REPEAT_MPS, _STALE_MPS = 0.3, 1.5
_COLUMNS = ("speed_mps", "noise_mps", "span_s", "straight_mps", "speed_source")
_SPEED, _NOISE, _SPAN, _STRAIGHT, _SOURCE = range(5)


@strict
def fix_speeds(
    source: Matched | Trajectories, params: SliceParams | None = None, *, max_gap_s: float = 300.0
) -> Ragged:
    """A row per fix, screened for faults as slices are.

    - `speed_mps`: the device's, where the positions bear it out, and mended where they show it to
      be stale or to read high. Otherwise the mean along the route over the `span_s` seconds up to
      the fix (0 for the device's). NaN where neither can be believed: on a ferry, in a tunnel, out
      of range, or after a silence over `max_gap_s`.
    - `noise_mps`: its standard deviation from GPS noise.
    - `straight_mps`: the same over straight lines between fixes, which no false detour can raise.
    - `speed_source`: an index into `SPEED_SOURCES`, or -1.
    """
    require("Fix speeds", {"0 < max_gap_s <= 86,400": 0 < max_gap_s <= DAY_S})
    blocks, rules = matched_blocks(source), (params or DEFAULT_PARAMS).rules
    return collect((_speeds(block, rules, max_gap_s) for block in blocks), source.fixes.rows)


def _speeds(matched: Matched, rules: Any, max_gap_s: float) -> Ragged:
    track, offsets = Track.of(matched), matched.fixes.offsets
    knots = screen(offsets, track, readonly(np.full(len(matched), np.nan)), float(max_gap_s), rules)
    out = np.full((len(_COLUMNS), matched.fixes.rows), np.nan, np.float32)
    _write_speeds(track, Sensors.of(matched), knots, rules, out)
    if rules.screen_faults:
        _mend_device(track, knots, out)
    believed = (out[_SPEED] <= rules.max_speed_mps) & (track.flags & FERRY == 0)
    out[:, ~believed] = np.nan
    sources = np.nan_to_num(out[_SOURCE], nan=-1).astype(np.int8)
    return Ragged(offsets, dict(zip(_COLUMNS, out, strict=True))).assign(speed_source=sources)


@bare_kernel
def _write_speeds(track: Track, sensors: Sensors, knots: Knots, rules: Any, out: Floats32) -> None:
    """Cut each run of knots into blocks, and write those."""
    time_s, fix, run_start = track.time_s, knots.fix, knots.run_start
    last = 0
    while last + 1 < fix.size:
        done = last
        if run_start[done + 1] > done:
            last += 1
            continue
        while last + 1 < fix.size and run_start[last + 1] <= done:
            if last - done >= _BLOCK_STEPS and time_s[fix[last]] - time_s[fix[done]] >= BLOCK_S:
                break
            last += 1
        first = done  # the short block at a run's end is judged with what came before
        while first > run_start[done] and (
            last - first < _BLOCK_STEPS or time_s[fix[last]] - time_s[fix[first]] < BLOCK_S
        ):
            first -= 1
        _write_block(track, sensors, knots, rules, first, done, last, out)


@bare_helper
def _write_block(
    track: Track,
    sensors: Sensors,
    knots: Knots,
    rules: Any,
    first: int,
    done: int,
    last: int,
    out: Floats32,
) -> None:
    """Judge the knots from `first` to `last`, and write the fixes after the knot `done`."""
    time_s, fix, run_start = track.time_s, knots.fix, knots.run_start
    start, stop = fix[first], fix[last] + 1
    interval_s = (time_s[stop - 1] - time_s[start]) / (last - first)
    accuracy_m = known_mean(sensors.accuracy_m, start, stop)
    error_m = position_error_m(accuracy_m, known_mean(sensors.road_distance_m, start, stop))
    noise_mps = step_noise_mps(track, knots, first, last, interval_s, error_m)
    shortfall_mps = math.nan
    if rules.device_speed:
        shortfall_mps = device_shortfall_mps(track, knots, first, last, noise_mps)
    extra_mps = doubt_mps(track, start, stop, shortfall_mps)
    wanted_s = min(noise_mps**2 * interval_s / _WANTED_NOISE_MPS**2, _LONGEST_SPAN_S)
    run_goes_on = last + 1 < fix.size and run_start[last + 1] <= last

    for k in range(done + 1, last + 1):
        back, span_s, route_m, straight_m = _steps_before(time_s, knots, k, wanted_s)
        seen = not (rules.screen_faults and has_no_signal(track, sensors, fix[back], fix[k] + 1))
        for i in range(fix[k - 1] + (k - 1 > run_start[k]), fix[k] + 1):
            inner = fix[run_start[k]] < i and (i < stop - 1 or run_goes_on)
            spike = inner and rules.screen_faults and _spikes(track, i)
            if shortfall_mps == 0 and not math.isnan(track.speed_mps[i]) and not spike:
                out[_SPEED, i] = out[_STRAIGHT, i] = track.speed_mps[i]
                out[_NOISE, i], out[_SPAN, i], out[_SOURCE, i] = DEVICE_NOISE_MPS, 0.0, DEVICE
            elif seen and i > fix[k - 1]:
                out[_SPEED, i], out[_STRAIGHT, i] = route_m / span_s, straight_m / span_s
                variance = noise_mps**2 * interval_s / max(span_s, interval_s)
                out[_NOISE, i] = math.sqrt(variance + extra_mps**2)
                out[_SPAN, i], out[_SOURCE, i] = span_s, POSITIONS


@bare_helper
def _steps_before(
    time_s: Floats, knots: Knots, k: int, wanted_s: float
) -> tuple[int, float, float, float]:
    """Go back from a knot by a step, and on until `wanted_s` have passed or its run begins.

    Gives the knot reached, the time, and the distances along the route and in straight lines.
    """
    span_s, route_m, straight_m, back = 0.0, 0.0, 0.0, k
    while back > knots.run_start[k] and (back == k or span_s < wanted_s):
        step_s = time_s[knots.fix[back]] - time_s[knots.fix[back - 1]]
        route_m += knots.step_mps[back] * step_s
        straight_m += min(knots.chord_mps[back], knots.step_mps[back]) * step_s
        span_s, back = span_s + step_s, back - 1
    return back, span_s, route_m, straight_m


@bare_kernel
def _mend_device(track: Track, knots: Knots, out: Floats32) -> None:
    """Replace stale readings, and scale each trip's if its device reads high."""
    fix = knots.fix
    for trip in range(knots.offsets.size - 1):
        first, last = knots.offsets[trip], knots.offsets[trip + 1] - 1
        for k in range(last - 1, first, -1):  # backwards, since several in a row may be stale
            both = out[_SOURCE, fix[k]] == DEVICE and out[_SOURCE, fix[k + 1]] == DEVICE
            if both and knots.run_start[k + 1] < k:
                fresh_mps = _fresh_mps(track, knots, k, out[_SPEED, fix[k + 1]])
                out[_SPEED, fix[k]] = out[_STRAIGHT, fix[k]] = fresh_mps
        scale = device_scale(track, knots, first, last, UNSEEN_MPS2)
        for i in range(fix[first], fix[last] + 1):
            if scale < 1 and out[_SOURCE, i] == DEVICE:
                out[_SPEED, i] = out[_STRAIGHT, i] = scale * out[_SPEED, i]


@bare_helper
def _fresh_mps(track: Track, knots: Knots, k: int, next_mps: float) -> float:
    """The device's reading at a knot or, if it is stale, a speed on the way to its next one."""
    a, b, c = knots.fix[k - 1], knots.fix[k], knots.fix[k + 1]
    held_mps, change_mps = track.speed_mps[b], next_mps - track.speed_mps[b]
    if not (abs(held_mps - track.speed_mps[a]) < _REPEAT_MPS and abs(change_mps) > _STALE_MPS):
        return held_mps
    # The mean speeds of the steps before and after, as shares of the way to the next reading.
    before = (knots.chord_mps[k] - held_mps) / change_mps
    after = (knots.chord_mps[k + 1] - held_mps) / change_mps
    doubt = _STALE_MPS / abs(change_mps)
    if before > doubt and after > before:
        earlier = (track.time_s[b] - track.time_s[a]) / (track.time_s[c] - track.time_s[a])
        share = min(before + earlier * (after - before), earlier + doubt)
    elif change_mps > 0 and after > 0.5 + doubt:  # so fast so soon: it was under way already
        share = min(2 * after - 1, 0.5)
    else:
        return held_mps
    return held_mps + min(share, 1.0) * change_mps


@bare_helper
def _spikes(track: Track, i: int) -> bool:
    time_s, speed_mps = track.time_s, track.speed_mps
    rise = (speed_mps[i] - speed_mps[i - 1]) / max(time_s[i] - time_s[i - 1], 1.0)
    return is_spike(rise, (speed_mps[i + 1] - speed_mps[i]) / max(time_s[i + 1] - time_s[i], 1.0))
