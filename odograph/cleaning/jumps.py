"""Find positions where the vehicle cannot have been."""

import numpy as np

from odograph.arrays import Bools, Floats, Ints
from odograph.geo import distance_m
from odograph.jit import kernel
from odograph.ragged import Ragged

TOP_SPEED_MPS = 70.0
SLACK_M = 25.0  # position noise allowed on top of what the speed covers
WORST_ACCURACY_M = 200.0  # a coarser fix comes from a cell tower

# A spike is a single fix far from two neighbours that are near each other.
SPIKE_M = 100.0
SPIKE_RATIO = 0.3
TURNING_SPEED_MPS = 28.0  # nobody averages this out to a point and straight back
PARKED_STEP_M = 150.0

# Choosing which pieces of a trip to keep weighs lost driving against impossible steps, in metres.
COST_PER_FIX_M = 15.0
COST_PER_JUMP_M = 20.0
COST_CAP_M = 3000.0
PIECES_BACK = 200


def without_spikes(fixes: Ragged) -> Ragged:
    """Drop lone wild fixes. Each decision looks two fixes either way, and no further."""
    return _keeping(fixes, _not_spikes(fixes.offsets, fixes["time_s"], fixes["lat"], fixes["lon"]))


def without_jumps(trips: Ragged) -> Ragged:
    """Drop the pieces of each trip that only impossible steps lead to. No trip is emptied."""
    return _keeping(trips, _reachable(trips.offsets, trips["time_s"], trips["lat"], trips["lon"]))


def without_coarse(fixes: Ragged, *, spare_trips: bool = False) -> Ragged:
    """Drop fixes whose own stated accuracy is too poor to tell one street from another.

    With `spare_trips`, a group that has nothing but such fixes keeps them.
    """
    keep = ~(fixes.optional("accuracy_m") > WORST_ACCURACY_M)
    if spare_trips and not keep.all():
        keep |= (fixes.sums(keep) == 0)[fixes.group]
    return _keeping(fixes, keep)


def _keeping(fixes: Ragged, keep: Bools) -> Ragged:
    return fixes if keep.all() else fixes.where(keep)


@kernel
def _not_spikes(offsets: Ints, time_s: Floats, lat: Floats, lon: Floats) -> Bools:
    keep = np.ones(time_s.size, np.bool_)
    step_m = np.zeros(time_s.size + 1)  # into each fix; zero at a group's edges
    for g in range(offsets.size - 1):
        for i in range(offsets[g] + 1, offsets[g + 1]):
            step_m[i] = distance_m(lat[i - 1], lon[i - 1], lat[i], lon[i])
        for i in range(offsets[g] + 1, offsets[g + 1] - 1):
            leg_m = min(step_m[i], step_m[i + 1])
            if leg_m < SPIKE_M:
                continue
            across_m = distance_m(lat[i - 1], lon[i - 1], lat[i + 1], lon[i + 1])
            beyond_m = max(step_m[i - 1], step_m[i + 2])
            if max(across_m, beyond_m) > SPIKE_RATIO * leg_m:
                continue
            speed_mps = (step_m[i] + step_m[i + 1]) / (time_s[i + 1] - time_s[i - 1])
            keep[i] = speed_mps < TURNING_SPEED_MPS and max(across_m, beyond_m) > PARKED_STEP_M
    return keep


@kernel
def _reach_m(elapsed_s: float) -> float:
    """How far a vehicle can get."""
    return TOP_SPEED_MPS * elapsed_s + SLACK_M


@kernel
def _reachable(offsets: Ints, time_s: Floats, lat: Floats, lon: Floats) -> Bools:
    """Split each trip at impossible steps, then keep the cheapest chain of pieces."""
    keep = np.zeros(time_s.size, np.bool_)
    start = np.empty(time_s.size + 1, np.int64)
    worth_m = np.zeros(time_s.size + 1)  # of all the pieces before each one
    moved_s = np.empty(time_s.size)  # when a piece's last position was first reported
    cost_m = np.empty(time_s.size)
    previous = np.empty(time_s.size, np.int64)
    for g in range(offsets.size - 1):
        pieces = 0
        for i in range(offsets[g], offsets[g + 1]):
            before = max(i - 1, offsets[g])
            step_m = distance_m(lat[before], lon[before], lat[i], lon[i])
            if i == before or step_m > _reach_m(time_s[i] - time_s[before]):
                start[pieces], moved_s[pieces] = i, time_s[i]
                worth_m[pieces + 1] = worth_m[pieces]
                pieces += 1
            elif lat[i] != lat[i - 1] or lon[i] != lon[i - 1]:
                moved_s[pieces - 1] = time_s[i]
                worth_m[pieces] += step_m
            worth_m[pieces] += COST_PER_FIX_M
        start[pieces] = offsets[g + 1]

        last, least_m = -1, np.inf
        for b in range(pieces):
            cost_m[b], previous[b] = worth_m[b], -1
            for a in range(b - 1, max(b - PIECES_BACK, 0) - 1, -1):
                # A receiver that repeats a stale position may catch up in one step.
                i, j = start[a + 1] - 1, start[b]
                apart_m = distance_m(lat[i], lon[i], lat[j], lon[j])
                excess_m = apart_m - _reach_m(time_s[j] - moved_s[a])
                total_m = cost_m[a] + worth_m[b] - worth_m[a + 1]
                if excess_m > 0:
                    total_m += min(excess_m + COST_PER_JUMP_M, COST_CAP_M)
                if total_m < cost_m[b]:
                    cost_m[b], previous[b] = total_m, a
            if cost_m[b] + worth_m[pieces] - worth_m[b + 1] < least_m:
                last, least_m = b, cost_m[b] + worth_m[pieces] - worth_m[b + 1]
        while last >= 0:
            for i in range(start[last], start[last + 1]):
                keep[i] = True
            last = previous[last]
    return keep
