"""Find the speeds of 0 that a tracker sends in place of "not measured"."""

import numpy as np

from odograph.arrays import Bools, Floats, Floats32, Ints
from odograph.geo import distance_m
from odograph.jit import kernel
from odograph.ragged import Ragged

MOVING_MPS = 4.0
LEAST_M = 300.0  # driven at a reported 0, in two steps or more


def without_placeholder_speeds(trips: Ragged) -> Ragged:
    """Make the zeros unknown in each trip that reports 0 over most of the distance it drives."""
    if "speed_mps" not in trips:
        return trips
    speed_mps = trips["speed_mps"]
    false = _false_zeros(trips.offsets, trips["time_s"], trips["lat"], trips["lon"], speed_mps)
    return trips.assign(speed_mps=np.where(false, np.nan, speed_mps)) if false.any() else trips


@kernel
def _false_zeros(
    offsets: Ints, time_s: Floats, lat: Floats, lon: Floats, speed_mps: Floats32
) -> Bools:
    false = np.zeros(time_s.size, np.bool_)
    for g in range(offsets.size - 1):
        low, high = offsets[g], offsets[g + 1]
        track = time_s[low:high], lat[low:high], lon[low:high], speed_mps[low:high]
        steps, at_zero_m = _driven(*track, 0.0)
        if steps >= 2 and at_zero_m > LEAST_M and at_zero_m > _driven(*track, np.inf)[1] / 2:
            false[low:high] = speed_mps[low:high] == 0
    return false


@kernel
def _driven(
    time_s: Floats, lat: Floats, lon: Floats, speed_mps: Floats32, at_most_mps: float
) -> tuple[int, float]:
    """The number and length of the moving steps whose two fixes report no more than this."""
    steps, driven_m = 0, 0.0
    for i in range(1, time_s.size):
        if speed_mps[i - 1] <= at_most_mps and speed_mps[i] <= at_most_mps:
            step_m = distance_m(lat[i - 1], lon[i - 1], lat[i], lon[i])
            if step_m > MOVING_MPS * (time_s[i] - time_s[i - 1]):
                steps, driven_m = steps + 1, driven_m + step_m
    return steps, driven_m
