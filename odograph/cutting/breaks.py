"""Where a stream of fixes breaks: at silences, at the ignition and at changes of driver."""

import numpy as np

from odograph.arrays import Bools, Floats, Floats32, Ints
from odograph.cutting.params import LONGEST_WAIT_S, CutParams
from odograph.geo import distance_m
from odograph.jit import kernel
from odograph.ragged import Ragged
from odograph.units import HOUR_S

IGNITION_BLIP_S = 20.0  # a stall or a loose wire
WALKING_MPS = 2.0
DRIVING_MPS = 3.0  # faster than this, a vehicle has not parked, whatever its ignition says
SLOWEST_REPORTS_S = 2.0 * HOUR_S  # fixes of one trip id further apart have no bearing on each other


def breaks(streams: Ragged, params: CutParams) -> tuple[Bools, Bools]:
    """The fixes that begin an unbroken run, and those at which the engine was switched off."""
    track = streams.offsets, streams["time_s"], streams["lat"], streams["lon"]
    stop = float(params.stop_s), 2.0 * params.stop_radius_m
    begins = _after_silences(*track, stop, (float(params.silence_s), float(params.resume_m)))
    begins |= _new_drivers(streams.offsets, streams["time_s"], streams.optional("driver"))
    on, off = _switches(*track, streams.optional("ignition"), streams.optional("speed_mps"))
    begins[1:] |= off[:-1]
    return begins | on, off


def split_at_long_silences(trips: Ragged) -> tuple[Ragged, Ints]:
    """The stretches between silences of 30 minutes or more, and the group that each is from.

    The steps of a moving vehicle whose tracker always reports that seldom are not silences.
    """
    time_s, lat, lon = trips["time_s"], trips["lat"], trips["lon"]
    starts = _after_long_silences(trips.offsets, time_s, lat, lon)
    group = trips.offsets.searchsorted(starts, "right") - 1
    return Ragged(np.append(starts, trips.rows), trips.columns), group


@kernel
def _is_usual(time_s: Floats, i: int, low: int, high: int) -> bool:
    """Whether the interval before fix `i` is about as long as one of those beside it."""
    gap_s = time_s[i] - time_s[i - 1]
    before_s = time_s[i - 1] - time_s[i - 2] if i > low + 1 else 0.0
    after_s = time_s[i + 1] - time_s[i] if i + 1 < high else 0.0
    limit_s = min(2 * gap_s, SLOWEST_REPORTS_S)
    return gap_s / 2 <= before_s <= limit_s or gap_s / 2 <= after_s <= limit_s


@kernel
def _after_long_silences(offsets: Ints, time_s: Floats, lat: Floats, lon: Floats) -> Ints:
    begins = np.zeros(time_s.size, np.bool_)
    for g in range(offsets.size - 1):
        low, high = offsets[g], offsets[g + 1]
        for i in range(low, high):
            gap_s = time_s[i] - time_s[i - 1] if i > low else np.inf
            if gap_s >= LONGEST_WAIT_S:
                begins[i] = (
                    gap_s > SLOWEST_REPORTS_S
                    or not _is_usual(time_s, i, low, high)
                    or distance_m(lat[i - 1], lon[i - 1], lat[i], lon[i]) <= WALKING_MPS * gap_s
                )
    return np.flatnonzero(begins)


@kernel
def _after_silences(
    offsets: Ints,
    time_s: Floats,
    lat: Floats,
    lon: Floats,
    stop: tuple[float, float],
    silence: tuple[float, float],
) -> Bools:
    """`stop` and `silence` are each a time and a distance."""
    (stop_s, stop_m), (silence_s, resume_m) = stop, silence
    begins = np.zeros(time_s.size, np.bool_)
    for g in range(offsets.size - 1):
        low, high = offsets[g], offsets[g + 1]
        for i in range(low, high):
            gap_s = time_s[i] - time_s[i - 1] if i > low else np.inf
            if gap_s > LONGEST_WAIT_S:
                begins[i] = True
            elif gap_s >= min(stop_s, silence_s):
                gap_m = distance_m(lat[i - 1], lon[i - 1], lat[i], lon[i])
                # A receiver that was switched off may need `resume_m` to find itself again.
                far = gap_m > resume_m or _is_usual(time_s, i, low, high)
                drove_on = far and gap_m > WALKING_MPS * gap_s
                begins[i] = (gap_s >= silence_s and not drove_on) or gap_m < stop_m
    return begins


@kernel
def _new_drivers(offsets: Ints, time_s: Floats, driver: Floats32) -> Bools:
    begins = np.zeros(time_s.size, np.bool_)
    for g in range(offsets.size - 1):
        named = -1  # the last fix with a driver
        for i in range(offsets[g], offsets[g + 1]):
            if not np.isnan(driver[i]):
                if named >= 0 and time_s[i] - time_s[named] <= LONGEST_WAIT_S:
                    begins[i] = driver[i] != driver[named]
                named = i
    return begins


@kernel
def _switches(
    offsets: Ints, time_s: Floats, lat: Floats, lon: Floats, ignition: Floats32, speed_mps: Floats32
) -> tuple[Bools, Bools]:
    """The fixes at which the engine was really switched on, and off.

    An ignition that goes off while the vehicle drives on is not heeded for the next half hour.
    """
    on, off = np.zeros(time_s.size, np.bool_), np.zeros(time_s.size, np.bool_)
    for g in range(offsets.size - 1):
        low, high = offsets[g], offsets[g + 1]
        track = time_s[low:high], lat[low:high], lon[low:high], speed_mps[low:high]
        reported, last_off, faulty_s = -1, -1, -np.inf
        for i in range(low, high):
            if np.isnan(ignition[i]):
                continue
            before, reported = reported, i
            if before < 0 or time_s[i] - time_s[before] > LONGEST_WAIT_S:
                continue
            heeded = time_s[i] - faulty_s > LONGEST_WAIT_S
            if ignition[i] < ignition[before]:
                if _drives_through(i - low, *track):
                    faulty_s = time_s[i]
                elif heeded:
                    last_off, off[i] = i, True
            elif ignition[i] > ignition[before]:
                if last_off >= 0 and time_s[i] - time_s[last_off] < IGNITION_BLIP_S:
                    off[last_off] = False
                elif heeded:
                    on[i] = not _drives_through(before - low, *track)
    return on, off


@kernel
def _drives_through(i: int, time_s: Floats, lat: Floats, lon: Floats, speed_mps: Floats32) -> bool:
    """Whether the vehicle was moving at fix `i`, and went on moving."""
    came_mps = speed_mps[i] if not np.isnan(speed_mps[i]) else _mean_mps(i, -1, time_s, lat, lon)
    went_mps = _mean_mps(i, 1, time_s, lat, lon)
    went_mps = speed_mps[i] if np.isnan(went_mps) else went_mps
    return came_mps > DRIVING_MPS and went_mps > DRIVING_MPS


@kernel
def _mean_mps(i: int, step: int, time_s: Floats, lat: Floats, lon: Floats) -> float:
    """The speed over some 20 s after or before fix `i`. NaN if there is no fix on that side."""
    j = i
    while 0 <= j + step < time_s.size and abs(time_s[j] - time_s[i]) < IGNITION_BLIP_S:
        if abs(time_s[j + step] - time_s[i]) > LONGEST_WAIT_S:
            break
        j += step
    return distance_m(lat[i], lon[i], lat[j], lon[j]) / abs(time_s[j] - time_s[i])
