"""Whether a sheet's fixes can be one vehicle's, or one vehicle's for each value of a column."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odograph.arrays import Array, Floats
from odograph.errors import InputError
from odograph.geo import distances_m
from odograph.reading.columns.assignment import quoted
from odograph.reading.values.speeds import FASTEST_MPS

_FEWEST_STEPS, _LEAST_SHARE = 20, 0.4  # impossible ones; bad GPS stays far below this share
_ERROR_M = 100.0
_LONG_STEP_M = 30.0
_FAR_M = 3_000.0  # more than a position from a mast is usually off
_FEWEST_TURNS = 8  # scatter can keep to one direction for fewer
_KEPT_FIXES = 10_000
_PERIOD_S = 600.0


class Steps(NamedTuple):
    """From each fix to the next in time."""

    total: int
    impossible: int
    far: int  # of those, by more than a coarse fix explains
    length_m: float
    turns: int  # between two long steps
    reversals: int  # of those, by more than a right angle
    moving: int  # groups with at least a tenth as many turns as any
    driving: int  # groups, besides the one with most fixes, that keep on and seldom turn back


class Whereabouts:
    """A bounded sample of a sheet's fixes: all those of some periods, spread over its time."""

    def __init__(self) -> None:
        self._parts: list[pa.Table] = []
        self._last_rank = np.inf

    def add(self, fixes: pa.Table) -> None:
        """They have `time_s`, `lat`, `lon`, perhaps `accuracy_m` and `trip`, and any others."""
        self._parts.append(fixes.filter(_ranks(np.asarray(fixes["time_s"])) <= self._last_rank))
        if sum(map(len, self._parts)) > 2 * _KEPT_FIXES:
            held = pa.concat_tables(self._parts)
            ranks = _ranks(np.asarray(held["time_s"]))
            first = np.argsort(ranks, kind="stable")[:_KEPT_FIXES]
            self._parts, self._last_rank = [held.take(first)], ranks[first[-1]]

    def distinct(self, name: str) -> int:
        return len(pc.unique(pa.concat_tables(self._parts)[name]))

    def changes(self, name: str) -> int:
        """How often a column differs from one fix of a trip to the next."""
        fixes = pa.concat_tables(self._parts)
        trip = _codes(fixes, "trip")
        order = np.lexsort((np.asarray(fixes["time_s"]), trip))
        changed = np.diff(_codes(fixes, name)[order]) != 0
        return int((changed & (np.diff(trip[order]) == 0)).sum())

    def steps(self, by: str | None = None) -> Steps:
        """Within each trip, and each value of a column if one is given."""
        fixes = pa.concat_tables(self._parts)
        group, trip = _codes(fixes, by), _codes(fixes, "trip")
        order = np.lexsort((np.asarray(fixes["time_s"]), trip, group))
        group, trip = group[order], trip[order]
        time_s, lat, lon = (np.asarray(fixes[name])[order] for name in ("time_s", "lat", "lon"))
        error_m = np.full(len(fixes), _ERROR_M / 2)
        if "accuracy_m" in fixes.schema.names:  # a cell tower's guess is not a second vehicle
            error_m += 3 * np.nan_to_num(np.asarray(fixes["accuracy_m"])[order])
        step_s, step_m = np.diff(time_s), distances_m(lat[:-1], lon[:-1], lat[1:], lon[1:])
        within = (np.diff(group) == 0) & (np.diff(trip) == 0) & (step_s + step_m > 0)
        sure_m = np.maximum(step_m - error_m[1:] - error_m[:-1], 0)[within]
        rounding_s = 1.0 if (time_s % 60).any() else 60.0
        impossible = sure_m > FASTEST_MPS * (step_s[within] + rounding_s)
        long = within & (step_m - error_m[1:] - error_m[:-1] + _ERROR_M > _LONG_STEP_M)
        turning = long[1:] & long[:-1]
        north, east = np.diff(lat), np.diff(lon) * np.cos(np.radians(lat[1:]))
        back = (north[1:] * north[:-1] + east[1:] * east[:-1] < 0)[turning]
        sizes, turned = np.bincount(group, minlength=1), group[2:][turning]
        turns, reversals = (np.bincount(g, minlength=len(sizes)) for g in (turned, turned[back]))
        driving = (turns >= _FEWEST_TURNS) & (5 * reversals < turns)
        return Steps(
            within.sum(),
            impossible.sum(),
            (sure_m[impossible] > _FAR_M).sum(),
            step_m[within].sum(),
            len(back),
            back.sum(),
            (10 * turns >= max(turns.max(), 1)).sum(),
            np.delete(driving, sizes.argmax()).sum(),
        )

    def require_one_vehicle(self, source: str, unused: list[str], has_tracks: bool) -> None:
        count, impossible, *_ = self.steps()
        if impossible < _FEWEST_STEPS or impossible <= _LEAST_SHARE * count:
            return
        advice = "Send a file for each vehicle."
        if has_tracks:
            advice = "Leave out `vehicle_id`, and each track is taken as a vehicle."
        elif unused:
            advice = (
                f"Columns not used: {quoted(unused)}. If one tells vehicles apart, pass it in "
                '`columns`, as in {"vehicle_id": "..."}. Else send a file for each vehicle.'
            )
        raise InputError(
            "ambiguous_vehicles",
            f"{source} is in several places at once: no one vehicle could drive "
            f"{impossible / count:.0%} of the steps between its fixes. {advice} If it is one "
            'tracker with many wild fixes, pass `columns` as {"vehicle_id": null}.',
        )


def _codes(fixes: pa.Table, name: str | None) -> Array:
    """A number for each value of a column, and all 0 if there is no such column."""
    if name not in fixes.schema.names:
        return np.zeros(len(fixes), np.int32)
    return np.asarray(pc.index_in(fixes[name], pc.unique(fixes[name])), np.int32)


def _ranks(time_s: Floats) -> Floats:
    turns = np.floor(time_s / _PERIOD_S) * 0.6180339887498949  # the golden ratio spreads evenly
    return turns - np.floor(turns)
