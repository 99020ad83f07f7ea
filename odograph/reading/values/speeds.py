"""Settle a speed column's unit, and check it against the distance that the positions cover."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from odograph.arrays import Array, Floats
from odograph.geo import distances_m
from odograph.reading.values.cells import Cells, each_distinct, numbers_and_units
from odograph.reading.values.unit_names import UNIT_WORDS, speed_unit_named
from odograph.units import MPS_PER_UNIT

_STRETCH_S = 12.0  # long enough that noise and late positions hardly count
_LONGEST_STEP_S = 200.0
_MOVING_MPS = 4.0
FASTEST_MPS = 90.0  # a faster step between two fixes was not driven
_FEWEST_STRETCHES = 2
_AGREES = 0.22  # a log ratio: speedometers and corners explain this much
_SEND_AGAIN = "In the service, delete this upload before you send it again with the right unit."


@dataclass(frozen=True)
class Evidence:
    """What positions say about reported speeds."""

    mps_per_unit: float  # travelled over reported; inf where moving vehicles report 0
    uncertainty: float  # of its logarithm

    def misfit(self, unit: str) -> float:
        return abs(math.log(self.mps_per_unit / MPS_PER_UNIT[unit]))

    def unit(self) -> str | None:
        """The one unit that fits. Miles and knots are only 15 % apart."""
        best, second = sorted(MPS_PER_UNIT, key=self.misfit)[:2]
        clear = self.misfit(second) - self.misfit(best) > max(0.04, 2 * self.uncertainty)
        return best if clear and self.misfit(best) < _AGREES else None


def weigh_speeds(
    vehicle: Array, time_s: Floats, lat: Floats, lon: Floats, speed: Floats
) -> Evidence | None:
    """Compare, over short stretches of driving. None if there are too few."""
    known = np.flatnonzero(np.isfinite(time_s + lat + lon + speed) & (speed >= 0) & (speed < 1e6))
    order = known[np.lexsort((time_s[known], vehicle[known]))]
    vehicle, time_s, lat, lon, speed = (a[order] for a in (vehicle, time_s, lat, lon, speed))
    if len(order) <= _FEWEST_STRETCHES:
        return None
    step_s = np.diff(time_s)
    broken = (np.diff(vehicle) != 0) | (step_s > _LONGEST_STEP_S)
    run = np.concatenate([[0], np.cumsum(broken)])
    reported = np.concatenate([[0], np.cumsum(step_s * (speed[1:] + speed[:-1]) / 2 * ~broken)])
    stretch_s = min(_STRETCH_S, step_s[~broken].sum() / 4) or _STRETCH_S
    ends = np.flatnonzero(np.diff(time_s // stretch_s + run * 1e10, prepend=np.inf))
    start, end = ends[:-1], ends[1:]
    travelled_m = distances_m(lat[start], lon[start], lat[end], lon[end])
    elapsed_s = time_s[end] - time_s[start]
    moving = (run[start] == run[end]) & (travelled_m > _MOVING_MPS * elapsed_s)
    moving &= travelled_m < FASTEST_MPS * elapsed_s
    if moving.sum() < _FEWEST_STRETCHES:
        return None
    claimed = (reported[end] - reported[start])[moving]
    if not speed.any():
        return Evidence(math.inf, 0.0) if moving.mean() > 0.1 else None
    if (claimed > 0).sum() < _FEWEST_STRETCHES:
        return None
    ratios = np.log(travelled_m[moving][claimed > 0] / claimed[claimed > 0])
    # A straight line is shorter than a road with corners, so the truth lies above the median.
    low, middle, high = np.quantile(ratios, [0.25, 0.6, 0.75])
    return Evidence(math.exp(middle), (high - low) / math.sqrt(len(ratios)))


def doubt_about(unit: str, evidence: Evidence | None) -> str | None:
    """A warning, if speeds in this unit disagree with the positions."""
    if evidence is None:
        return None
    if math.isinf(evidence.mps_per_unit):
        return "Reported speed is always 0, although the positions move."
    better = evidence.unit()
    sure = (
        better not in (None, unit) and evidence.misfit(better or unit) + evidence.uncertainty < 0.03
    )
    if not sure and evidence.misfit(unit) < _AGREES + 2 * evidence.uncertainty:
        return None
    ratio = MPS_PER_UNIT[unit] / evidence.mps_per_unit
    share = "half" if 0.45 < ratio < 0.55 else f"{ratio:.2g} times"
    warning = f"Read as {UNIT_WORDS[unit]}, reported speed is about {share} the travelled speed."
    if better in (None, unit):
        return warning
    return f"{warning} It looks like {UNIT_WORDS[better]}: set `speed_unit` to {better}."


def settle_unit(
    unit: str | None, findings: Iterable[Evidence | None]
) -> tuple[str | None, str | None]:
    """The unit to use (None: leave the speeds out), and a note.

    A `unit` from the user or the source stands unless the positions plainly show another.
    Without one, the positions decide.
    """
    evidence = None
    for found in findings:
        evidence = found or evidence
        if found and math.isfinite(found.mps_per_unit) and (unit or found.unit()):
            break
    instead = "Speeds were taken from the positions instead."
    if evidence and math.isinf(evidence.mps_per_unit):
        return None, f"{doubt_about('mps', evidence)} {instead}"
    seen = evidence.unit() if evidence else None
    if unit:
        doubt = doubt_about(unit, evidence)
        if doubt and evidence and seen and evidence.misfit(unit) > _AGREES:
            return None, f"{doubt} {instead} {_SEND_AGAIN}"
        return unit, doubt and f"{doubt} {_SEND_AGAIN}"
    if seen:
        return seen, f"Speed has no unit. The positions show it to be {UNIT_WORDS[seen]}."
    doubt = "Speed has no unit, and the positions do not show one: pass `speed_unit`."
    return None, f"{doubt} {instead} {_SEND_AGAIN}"


def speeds_and_units(cells: Cells) -> tuple[Floats, Floats | None]:
    """The numbers, and the m/s of the unit that each cell names (NaN: none), if any does."""
    numbers, units = numbers_and_units(cells)
    if units is None:
        return numbers, None
    return numbers, each_distinct(
        units, lambda u: MPS_PER_UNIT.get(speed_unit_named(u) or "", np.nan)
    )
