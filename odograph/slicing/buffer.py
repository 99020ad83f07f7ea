"""The Dynamic Temporal Resampling Buffer's scan: which fixes end a slice, and its checks."""

import math
from typing import Any, NamedTuple

import numpy as np

from odograph.arrays import Array, Floats, Floats32, Ints
from odograph.jit import bare_helper, kernel
from odograph.slicing.checkpoints import ENTRY_SPEED, EXAMINED, KEEP_FROM, LAST_DROP, LAST_SLICE
from odograph.slicing.curves import CURVE_ROWS
from odograph.slicing.motion import write_measured_acceleration, write_speed
from odograph.slicing.noise import Sensors, has_no_signal, known_mean
from odograph.slicing.result import (
    NO_SIGNAL,
    ON_FERRY,
    POSITIONS,
    TOO_FAST,
    TOO_HARSH,
    TOO_SHARP,
)
from odograph.slicing.route import (
    LINE_ROWS,
    Route,
    has_ferry,
    points_spanning,
    project,
    write_road,
    write_turn_rate,
)
from odograph.slicing.screening import HARD_MPS2, TIME_SLACK_S, Knots, Track
from odograph.slicing.window import ACCELERATION, AT, SPEED, TURN_RATE, WORK_ROWS, Window

_PASSED = -1  # in place of a reason to drop a slice
_LINE_POINTS = 256  # of route under one window, until more are needed


class Output(NamedTuple):
    """For one batch of trajectories, whose slices are numbered on from `offsets[0]`."""

    offsets: Ints
    rows: Floats  # (the batch's slices, `COLUMNS`)
    series: Floats32  # (`SERIES_COLUMNS`, the slices of all batches, samples)
    dropped: Array  # (trajectories, reasons)
    checkpoints: Floats  # a row per trajectory, read and then updated


@kernel
def scan(
    track: Track, sensors: Sensors, route: Route, knots: Knots, rules: Any, out: Output
) -> None:
    """Rules 2 to 10 of the paper's section 3.2.

    A slice depends on no fix after its end, except that a suspect last step waits for the next
    fix to confirm or refute it.
    """
    time_s, fix, state = track.time_s, knots.fix, out.checkpoints
    reach_s = rules.samples * rules.sample_interval_s + 2 * rules.max_interval_s
    most_knots = int(reach_s / (rules.min_interval_s - TIME_SLACK_S)) + 4
    curve = np.empty((CURVE_ROWS, 3 * most_knots))  # a hidden stop adds two knots to a step
    work, line = np.empty((WORK_ROWS, rules.samples)), np.empty((LINE_ROWS, _LINE_POINTS))
    count = out.offsets[0]
    for trip in range(knots.offsets.size - 1):
        point, last_point = route.offsets[trip], route.offsets[trip + 1] - 1
        final = knots.offsets[trip + 1] - 1
        for k in range(knots.offsets[trip], final + 1):
            end_s = time_s[fix[k]]
            if end_s <= state[trip, EXAMINED] or (k == final and knots.levelled[k]):
                continue
            state[trip, EXAMINED] = end_s
            since_s = end_s - state[trip, LAST_SLICE]
            if since_s < rules.stride_s - TIME_SLACK_S or not _can_end(track, knots, k, rules):
                continue

            window = _window(time_s, knots, k, rules)
            start, stop = fix[window.first], fix[k] + 1
            reach_m = (track.along_m[start], track.along_m[stop - 1])
            point, end = points_spanning(route, point, last_point, reach_m)
            if end - point + 2 > line.shape[1]:
                line = np.empty((LINE_ROWS, 2 * (end - point + 2)))

            row = out.rows[count - out.offsets[0]]
            _write_quality(sensors, start, stop, row)
            passes = write_speed(track, knots, window, rules, curve, work, row)
            if rules.measured_acceleration and sensors.acceleration_mps2.size:
                measured = sensors.acceleration_mps2
                write_measured_acceleration(track, knots, window, measured, curve, work, row)
            project(route, point, end, line)
            write_turn_rate(line, reach_m, window, passes, rules, work, row)

            reason = _out_of_range(work, window.samples, rules)
            if rules.screen_faults:
                by_positions = row[AT.speed_source] == POSITIONS
                if has_ferry(route, point, end):
                    reason = ON_FERRY
                elif by_positions and has_no_signal(track, sensors, start, stop):
                    reason = NO_SIGNAL
            if reason != _PASSED:
                # Each fix is tried again, but a stride's worth of failures is one lost slice.
                if end_s - state[trip, LAST_DROP] >= rules.stride_s - TIME_SLACK_S:
                    state[trip, LAST_DROP] = end_s
                    out.dropped[trip, reason] += 1
                continue

            write_road(route, point, end, window.samples, rules.cap_overshoot, work, row)
            row[AT.fix_count], row[AT.span_s] = k - window.first + 1, end_s - time_s[start]
            _write_extent(window, end_s, since_s, work, row)
            _write_series(work, window.samples, out.series, count)
            state[trip, LAST_SLICE] = end_s
            count += 1
        out.offsets[trip + 1] = count
        keep = _first_needed(time_s, knots, knots.offsets[trip], final, rules)
        state[trip, KEEP_FROM], state[trip, ENTRY_SPEED] = time_s[fix[keep]], knots.chord_mps[keep]


@bare_helper
def _can_end(track: Track, knots: Knots, k: int, rules: Any) -> bool:
    """Whether the run up to a knot is long enough for a slice, and its last speed is believed."""
    time_s, fix = track.time_s, knots.fix
    fixes, span_s = k - knots.run_start[k] + 1, time_s[fix[k]] - time_s[fix[knots.run_start[k]]]
    dense = fixes >= rules.min_fixes and span_s >= rules.min_span_s - TIME_SLACK_S
    if not (dense or fixes >= rules.enough_fixes):
        return False
    # A jump in the last speed may be a spike, which only the next fix will show.
    jump_mps = abs(track.speed_mps[fix[k]] - track.speed_mps[fix[k - 1]])
    suspect = jump_mps > HARD_MPS2 * (time_s[fix[k]] - time_s[fix[k - 1]])
    return not (suspect and rules.screen_faults and rules.device_speed)


@bare_helper
def _window(time_s: Floats, knots: Knots, last: int, rules: Any) -> Window:
    """The latest samples of the run that ends at a knot; fewer only if the run is shorter."""
    end_s, run_start = time_s[knots.fix[last]], knots.run_start[last]
    step_s = rules.sample_interval_s
    span_s = end_s - time_s[knots.fix[run_start]]
    samples = min(rules.samples, int((span_s + 0.01 * step_s) / step_s) + 1)
    start_s, first = -(samples - 1) * step_s, last
    while first > run_start and time_s[knots.fix[first]] - end_s > start_s + TIME_SLACK_S:
        first -= 1
    return Window(max(first - 1, run_start), first, last, samples, start_s, step_s)


@bare_helper
def _first_needed(time_s: Floats, knots: Knots, start: int, final: int, rules: Any) -> int:
    """The earliest knot that any slice still to come can depend on."""
    reach_s = max(rules.samples * rules.sample_interval_s, rules.min_span_s)
    k = max(final - 1, start)
    since_s = time_s[knots.fix[k]] - reach_s
    while k > start and (time_s[knots.fix[k]] > since_s or final - k < rules.enough_fixes):
        k -= 1
    return max(k - 2, start)  # the lead knot, and the step that a burst after it is judged by


@bare_helper
def _write_quality(sensors: Sensors, start: int, stop: int, row: Floats) -> None:
    row[AT.accuracy_m] = known_mean(sensors.accuracy_m, start, stop)
    row[AT.satellites] = known_mean(sensors.satellites, start, stop)
    row[AT.road_distance_m] = known_mean(sensors.road_distance_m, start, stop)
    row[AT.match_confidence] = known_mean(sensors.confidence, start, stop)
    row[AT.matched_share] = known_mean(sensors.matched, start, stop)


@bare_helper
def _out_of_range(work: Floats, n: int, rules: Any) -> int:
    """The reason to drop a slice whose series fail the paper's range checks, or `_PASSED`."""
    speed_mps = acceleration_mps2 = turn_rate_dps = 0.0
    for i in range(n):
        speed_mps = max(speed_mps, work[SPEED, i])
        acceleration_mps2 = max(acceleration_mps2, abs(work[ACCELERATION, i]))
        turn_rate_dps = max(turn_rate_dps, abs(work[TURN_RATE, i]))
    if speed_mps > rules.max_speed_mps:
        return TOO_FAST
    if acceleration_mps2 > rules.max_acceleration_mps2:
        return TOO_HARSH
    return TOO_SHARP if turn_rate_dps > rules.max_turn_rate_dps else _PASSED


@bare_helper
def _write_extent(window: Window, end_s: float, since_s: float, work: Floats, row: Floats) -> None:
    """Its times and mean speed, and the time and distance that it adds to the slice before."""
    n, step_s = window.samples, window.step_s
    weight_s = min(since_s, -window.start_s)
    total_mps, distance_m = work[SPEED, n - 1], 0.0
    for i in range(n - 1):
        total_mps += work[SPEED, i]
        new_s = min(max(weight_s - (n - 2 - i) * step_s, 0.0), step_s)
        distance_m += 0.5 * (work[SPEED, i] + work[SPEED, i + 1]) * new_s
    row[AT.start_s], row[AT.end_s], row[AT.samples] = end_s + window.start_s, end_s, n
    row[AT.weight_s], row[AT.distance_m] = weight_s, distance_m
    row[AT.mean_speed_mps] = total_mps / n


@bare_helper
def _write_series(work: Floats, n: int, series: Floats32, number: int) -> None:
    for which in range(series.shape[0]):
        for i in range(series.shape[2]):
            series[which, number, i] = work[which, i] if i < n else math.nan
