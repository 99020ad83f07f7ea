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
        steps, at_zero_m, reported_m = 0, 0.0, 0.0
        for i in range(low + 1, high):
            both_mps = speed_mps[i - 1] + speed_mps[i]
            step_m = distance_m(lat[i - 1], lon[i - 1], lat[i], lon[i])
            if both_mps >= 0 and step_m > MOVING_MPS * (time_s[i] - time_s[i - 1]):
                reported_m += step_m
                steps += both_mps == 0
                at_zero_m += step_m * (both_mps == 0)
        if steps >= 2 and at_zero_m > max(LEAST_M, reported_m / 2):
            false[low:high] = speed_mps[low:high] == 0
    return false
