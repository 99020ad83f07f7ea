"""The car signals that words are made of: one value for each fix, NaN where unknown."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from odograph.arrays import Floats, Ints, readonly
from odograph.errors import InputError
from odograph.fixes import SIGNAL_PREFIX
from odograph.geo import bearing_deg, distance_m, wrap_deg
from odograph.jit import kernel
from odograph.localtime import local_seconds, local_seconds_at
from odograph.slicing import fix_speeds
from odograph.trajectories import Trajectories
from odograph.units import DAY_S, HOUR_S, KMH_PER_MPS

SPEED, TIME_OF_DAY = "speed_kmh", "time_of_day_h"
SIGNALS = (SPEED, TIME_OF_DAY, "acceleration_mps2", "turn_rate_dps")

_LONGEST_STEP_S = 32.0  # as for slices: a longer one says nothing of acceleration or turning
_MOVING_MPS = 1.0  # below this, a change of heading is jitter


def check_signal(name: str) -> None:
    if name not in SIGNALS and not re.fullmatch(f"{SIGNAL_PREFIX}[a-z0-9_]+", name):
        choices = f"{', '.join(SIGNALS)} or a column named {SIGNAL_PREFIX}*"
        raise InputError("unknown_signal", f"There is no signal {name!r}. Use {choices}.")


def measure(
    trajectories: Trajectories, signals: Sequence[str], timezone: str | None = None
) -> Floats:
    """(fixes, signals). Without a `timezone`, each trip takes that of the place it starts in."""
    meter, fixes = _Meter(trajectories, timezone), trajectories.fixes
    values = np.empty((fixes.rows, len(signals)))
    for column, name in enumerate(signals):
        values[:, column] = getattr(meter, name) if name in SIGNALS else fixes.optional(name)
    return values


class _Meter:
    """Has a property for each of `SIGNALS`."""

    def __init__(self, trajectories: Trajectories, timezone: str | None) -> None:
        self.trajectories, self.fixes, self.timezone = trajectories, trajectories.fixes, timezone

    @cached_property
    def speed_kmh(self) -> Floats:
        return KMH_PER_MPS * fix_speeds(self.trajectories)["speed_mps"].astype(np.float64)

    @property
    def time_of_day_h(self) -> Floats:
        fixes, start_s = self.fixes, self.fixes.first("time_s")
        if self.timezone:
            shift_s = local_seconds(start_s, self.timezone) - start_s
        else:
            shift_s = local_seconds_at(start_s, fixes.first("lat"), fixes.first("lon")) - start_s
        return (fixes["time_s"] + shift_s[fixes.group]) % DAY_S / HOUR_S

    @property
    def acceleration_mps2(self) -> Floats:
        speed_mps = readonly(self.speed_kmh / KMH_PER_MPS, np.float64)
        derived = _slopes(self.fixes.offsets, self.fixes["time_s"], speed_mps)
        measured = self.fixes.optional("acceleration_mps2")
        return np.where(np.isnan(measured), derived, measured)

    @property
    def turn_rate_dps(self) -> Floats:
        """Positive to the right."""
        fixes = self.fixes
        return _turn_rates(fixes.offsets, fixes["time_s"], fixes["lat"], fixes["lon"])


@kernel
def _neighbours(time_s: Floats, i: int, start: int, end: int) -> tuple[int, int]:
    """The fixes before and after `i` in its trip, or `i` itself where there is none near enough."""
    before = i - 1 if i > start and time_s[i] - time_s[i - 1] <= _LONGEST_STEP_S else i
    after = i + 1 if i + 1 < end and time_s[i + 1] - time_s[i] <= _LONGEST_STEP_S else i
    return before, after


@kernel
def _turn_rates(offsets: Ints, time_s: Floats, lat: Floats, lon: Floats) -> Floats:
    rates_dps = np.empty(lat.size)
    for trip in range(offsets.size - 1):
        for i in range(offsets[trip], offsets[trip + 1]):
            a, b = _neighbours(time_s, i, offsets[trip], offsets[trip + 1])
            come, go = (lat[a], lon[a], lat[i], lon[i]), (lat[i], lon[i], lat[b], lon[b])
            come_s, go_s = time_s[i] - time_s[a], time_s[b] - time_s[i]
            if a == i or b == i:
                rates_dps[i] = np.nan
            elif min(distance_m(*come) / come_s, distance_m(*go) / go_s) < _MOVING_MPS:
                rates_dps[i] = 0.0
            else:
                rates_dps[i] = 2 * wrap_deg(bearing_deg(*go) - bearing_deg(*come)) / (come_s + go_s)
    return rates_dps


@kernel
def _slopes(offsets: Ints, time_s: Floats, values: Floats) -> Floats:
    slopes = np.empty(values.size)
    for trip in range(offsets.size - 1):
        for i in range(offsets[trip], offsets[trip + 1]):
            a, b = _neighbours(time_s, i, offsets[trip], offsets[trip + 1])
            slopes[i] = (values[b] - values[a]) / (time_s[b] - time_s[a])  # 0 / 0 for a lone fix
    return slopes
