"""What a slice's series show of risky driving, and where on the map they show it."""

import math
from typing import NamedTuple

import numpy as np

from odograph.arrays import Floats, Floats32, Ints
from odograph.geo import METRES_PER_DEGREE
from odograph.jit import kernel
from odograph.squares import square_code

MEASURES = ("over_limit", "speed", "acceleration", "braking", "cornering")
OVER_LIMIT, SPEED, ACCELERATION, BRAKING, CORNERING = range(5)
# The columns of the worst spell over the limit: its mean excess, its duration, and that limit.
SPELL_COLUMNS = 3
SPELL_EXCESS_MPS, SPELL_S, SPELL_LIMIT_MPS = range(SPELL_COLUMNS)

# Speed is compared with others' at three places, this far apart around the slice's middle.
PROBES = 3
PROBE_STEP_S = 5.0
CORNERING_HOLD_S = 3.0
_FAR_UNDER_MPS = -99.0  # stands in for -inf on a road without a limit: that means unknown


class Windows(NamedTuple):
    """A row per slice. The first four are its series, of `samples` values `step_s` apart."""

    speed_mps: Floats32
    acceleration_mps2: Floats32
    turn_rate_dps: Floats32
    limit_mps: Floats32
    samples: Ints
    step_s: Floats
    hold_s: Floats  # how long a speed must last to be believed
    harsh_hold_s: Floats  # and an acceleration
    lat: Floats
    lon: Floats
    heading_deg: Floats


class Measured(NamedTuple):
    """A row per slice."""

    values: Floats32  # the most of each of `MEASURES` that was held; NaN: no limit to be over
    spell: Floats32
    places: Ints  # of each probe; -1 without a heading
    probe_mps: Floats32


@kernel
def _held(x: Floats, n: int, length: int) -> tuple[float, int]:
    """The highest level that `length` successive samples all reach, and the first of them."""
    best, first, i = -np.inf, 0, 0
    while i + length <= n:
        lowest = i + length - 1
        for k in range(lowest - 1, i - 1, -1):
            if x[lowest] <= best:
                break
            lowest = k if x[k] < x[lowest] else lowest
        if x[lowest] > best:
            best, first = x[lowest], i
        i = lowest + 1  # no window that holds this sample can do better
    return best, first


@kernel
def measure(w: Windows, out: Measured) -> None:
    x = np.empty(w.speed_mps.shape[1])
    _measure_excess(w, x, out)
    _measure_harshness(w, x, out)
    _probe_speeds(w, out)


@kernel
def _measure_excess(w: Windows, x: Floats, out: Measured) -> None:
    for row in range(w.samples.size):
        n, step_s = w.samples[row], w.step_s[row]
        for i in range(n):
            over_mps = max(w.speed_mps[row, i] - w.limit_mps[row, i], _FAR_UNDER_MPS)
            x[i] = over_mps if w.limit_mps[row, i] > 0 else -np.inf
        excess_mps, start = _held(x, n, min(int(w.hold_s[row] / step_s + 1), n))
        out.values[row, OVER_LIMIT] = max(excess_mps, 0.0) if excess_mps > -np.inf else np.nan
        out.spell[row, SPELL_LIMIT_MPS] = w.limit_mps[row, start]
        if excess_mps > 0:
            while start > 0 and x[start - 1] > 0:
                start -= 1
            end, total = start, 0.0
            while end < n and x[end] > 0:
                end, total = end + 1, total + x[end]
            out.spell[row, SPELL_EXCESS_MPS] = total / (end - start)
            out.spell[row, SPELL_S] = (end - start) * step_s


@kernel
def _measure_harshness(w: Windows, x: Floats, out: Measured) -> None:
    for row in range(w.samples.size):
        n = w.samples[row]
        for which in (ACCELERATION, BRAKING, CORNERING):
            for i in range(n):
                if which == CORNERING:
                    x[i] = w.speed_mps[row, i] * math.radians(abs(w.turn_rate_dps[row, i]))
                else:
                    x[i] = w.acceleration_mps2[row, i] * (1.0 if which == ACCELERATION else -1.0)
            hold_s = max(w.harsh_hold_s[row], CORNERING_HOLD_S if which == CORNERING else 0.0)
            length = min(max(int(hold_s / w.step_s[row] + 0.5), 1), n)
            out.values[row, which] = max(_held(x, n, length)[0], 0.0)


@kernel
def _probe_speeds(w: Windows, out: Measured) -> None:
    """The speed at each probe, whose position is reckoned from the slice's middle."""
    for row in range(w.samples.size):
        n, step_s = w.samples[row], w.step_s[row]
        out.values[row, SPEED] = np.inf
        for probe in range(PROBES):
            middle, toward = n // 2, probe - PROBES // 2
            at = min(max(middle + toward * int(PROBE_STEP_S / step_s + 0.5), 0), n - 1)
            along_m = turned_deg = 0.0
            for i in range(min(at, middle), max(at, middle)):
                along_m += w.speed_mps[row, i] * step_s * toward
                turned_deg += w.turn_rate_dps[row, i] * step_s * toward
            chord_rad = math.radians(w.heading_deg[row] + 0.5 * turned_deg)
            along_deg = along_m / METRES_PER_DEGREE
            lat = w.lat[row] + along_deg * math.cos(chord_rad)
            lon = w.lon[row] + along_deg * math.sin(chord_rad) / math.cos(math.radians(lat))
            out.places[row, probe] = square_code(lat, lon, w.heading_deg[row] + turned_deg)
            out.probe_mps[row, probe] = w.speed_mps[row, at]
            out.values[row, SPEED] = min(out.values[row, SPEED], w.speed_mps[row, at])
