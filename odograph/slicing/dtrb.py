"""Cut trajectories into slices, all at once or as their fixes arrive."""

from typing import Literal

import numpy as np

from odograph.arguments import strict
from odograph.arrays import Array, Floats, Floats32, Ints, readonly
from odograph.blocks import spans
from odograph.errors import InputError
from odograph.matching.matched import Matched, as_matched
from odograph.ragged import Ragged
from odograph.slicing.buffer import Output, scan
from odograph.slicing.checkpoints import ENTRY_SPEED, FRESH, Checkpoints
from odograph.slicing.noise import Sensors
from odograph.slicing.params import DEFAULT_PARAMS, SliceParams
from odograph.slicing.result import (
    ALL_DROPPED,
    COLUMNS,
    DROP_REASONS,
    HAS_SLICES,
    SERIES_COLUMNS,
    TOO_FEW_FIXES,
    TOO_SHORT,
    TOO_SPARSE,
    Slices,
)
from odograph.slicing.route import Route
from odograph.slicing.screening import TIME_SLACK_S, Track, screen
from odograph.trajectories import Trajectories, checked

BATCH_FIXES = 1 << 13  # scanned at a time, so that the scratch arrays stay in the cache


@strict
def slices(
    source: Matched | Trajectories,
    params: SliceParams | None = None,
    *,
    preset: Literal["default", "paper"] | None = None,
) -> Slices:
    """Series of speed, acceleration and turn rate, wherever the fixes are dense enough.

    Georgiou, Pelekis and Theodoridis, "Driver behaviour profiling based on trajectory analytics",
    section 3.2. Without a match there are no limits, and the fixes' own path is the route.
    """
    if preset and params:
        detail = "Give params or a preset. SliceParams.preset(name, ...) combines them."
        raise InputError("bad_parameter", detail)
    params = SliceParams.preset(preset) if preset else params
    trips = source if isinstance(source, Matched) else checked(source)
    return resume(trips, Checkpoints.fresh(len(trips)), params)[0]


def resume(
    source: Matched | Trajectories, after: Checkpoints, params: SliceParams | None = None
) -> tuple[Slices, Checkpoints]:
    """The slices that new fixes add: together, those of one call on the whole match.

    Each trajectory of `source` starts with its fix at `after.keep_from_s`, and its path covers
    its fixes. Distances along it may be counted from anywhere.
    """
    params, matched = params or DEFAULT_PARAMS, as_matched(source)
    raw, trips, rules = matched.trajectories.fixes, len(matched), params.rules
    if after.values.shape != (trips, len(FRESH)):
        raise InputError("bad_parameter", "There must be one checkpoint for each trajectory.")
    track, sensors, route = Track.of(matched), Sensors.of(matched), Route.of(matched)

    most = _most_slices(raw, params)
    room = most.sum() + 1  # a slice is built in place before it is checked
    offsets, interval_s = np.zeros(trips + 1, np.int64), np.empty(trips, np.float32)
    table: dict[str, Array] = {name: np.empty(room, kind) for name, kind in COLUMNS.items()}
    series = np.empty((len(SERIES_COLUMNS), room, rules.samples), np.float32)
    dropped = np.zeros((trips, len(DROP_REASONS)), np.int32)
    state = np.array(after.values, np.float64, order="C")
    for a, b in spans(raw.offsets, BATCH_FIXES):
        fixes, entry_mps = raw.offsets[a : b + 1], readonly(state[a:b, ENTRY_SPEED])
        knots = screen(fixes, track, entry_mps, rules.max_interval_s, rules)
        rows = np.empty((most[a:b].sum() + 1, len(COLUMNS)))
        out = Output(offsets[a : b + 1], rows, series, dropped[a:b], state[a:b])
        scan(track, sensors, route._replace(offsets=route.offsets[a : b + 1]), knots, rules, out)
        written = slice(offsets[a], offsets[b])
        for column, values in zip(table.values(), rows[: offsets[b] - offsets[a]].T, strict=True):
            column[written] = values
        interval_s[a:b] = _median_intervals(fixes - fixes[0], track.time_s[fixes[0] : fixes[-1]])

    count = offsets[-1]
    sliced = Slices(
        matched.trajectories,
        Ragged(offsets, {name: column[:count] for name, column in table.items()}),
        Ragged(offsets, dict(zip(SERIES_COLUMNS, series[:, :count], strict=True))),
        _outcomes(raw.lengths, np.diff(offsets), interval_s, dropped, params),
        source if isinstance(source, Matched) else None,
    )
    return sliced, Checkpoints(state)


def _most_slices(raw: Ragged, params: SliceParams) -> Ints:
    """A bound for each trajectory: slices are a stride apart, and each ends at its own fix."""
    spacing_s = max(params.stride_s, params.min_interval_s) - TIME_SLACK_S
    by_time = (raw.last("time_s") - raw.first("time_s")) // spacing_s + 1
    return np.minimum(by_time, raw.lengths).astype(np.int64)


def _outcomes(
    fixes: Ints, slices: Ints, interval_s: Floats32, dropped: Array, params: SliceParams
) -> Ragged:
    """`Slices.outcomes`, from each trajectory's numbers of fixes and of slices."""
    reason = np.full(len(fixes), TOO_SHORT, np.int8)  # each line below overrules those before it
    reason[fixes < params.min_fixes] = TOO_FEW_FIXES
    reason[interval_s > params.max_interval_s] = TOO_SPARSE
    reason[dropped.any(axis=1)] = ALL_DROPPED
    reason[slices > 0] = HAS_SLICES
    columns: dict[str, Array] = {
        "median_interval_s": interval_s,
        "reason": reason,
        "dropped": dropped,
    }
    return Ragged(np.arange(len(fixes) + 1), columns)


def _median_intervals(offsets: Ints, time_s: Floats) -> Floats32:
    """Each trajectory's median time between fixes; NaN if it has only one."""
    steps = np.diff(time_s, prepend=np.nan).astype(np.float32)
    steps[offsets[:-1]] = np.inf
    # Positive floats sort as their bits do, so one sort orders the steps within each trajectory.
    lengths = np.diff(offsets)
    keys = np.repeat(np.arange(lengths.size) << 32, lengths) | steps.view(np.uint32)
    keys.sort()
    middle = offsets[:-1] + np.maximum([(lengths - 2) // 2, (lengths - 1) // 2], 0)
    median_s = keys[middle].astype(np.uint32).view(np.float32).mean(axis=0)
    return np.where(lengths > 1, median_s, np.float32(np.nan))
