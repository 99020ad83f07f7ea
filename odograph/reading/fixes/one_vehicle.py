"""Notice that a sheet which names no vehicles holds several."""

import numpy as np
import pyarrow as pa

from odograph.arrays import Floats
from odograph.errors import InputError
from odograph.geo import distances_m
from odograph.reading.roles.assignment import quoted
from odograph.reading.values.speeds import FASTEST_MPS

_FEWEST_STEPS, _LEAST_SHARE = 20, 0.4  # impossible ones; bad GPS stays far below this share
_ERROR_M = 100.0
_KEPT_FIXES = 10_000
_PERIOD_S = 600.0


class Whereabouts:
    """A bounded sample of a sheet's fixes: all those of some periods, spread over its time."""

    def __init__(self) -> None:
        self._fixes = np.zeros((3, 0))
        self._last_rank = np.inf

    def add(self, fixes: pa.Table) -> None:
        columns = [np.asarray(fixes[name]) for name in ("time_s", "lat", "lon")]
        kept = _ranks(columns[0]) <= self._last_rank
        self._fixes = np.hstack([self._fixes, [column[kept] for column in columns]])
        if self._fixes.shape[1] > 2 * _KEPT_FIXES:
            ranks = _ranks(self._fixes[0])
            first = np.argsort(ranks, kind="stable")[:_KEPT_FIXES]
            self._fixes, self._last_rank = self._fixes[:, first], ranks[first[-1]]

    def require_one_vehicle(self, source: str, unused: list[str]) -> None:
        time_s, lat, lon = self._fixes[:, np.argsort(self._fixes[0], kind="stable")]
        step_s, step_m = np.diff(time_s), distances_m(lat[:-1], lon[:-1], lat[1:], lon[1:])
        rounding_s = 1.0 if (time_s % 60).any() else 60.0
        impossible = np.count_nonzero(step_m > _ERROR_M + FASTEST_MPS * (step_s + rounding_s))
        share = impossible / max(int(np.count_nonzero(step_s + step_m)), 1)
        if impossible >= _FEWEST_STEPS and share > _LEAST_SHARE:
            raise InputError(
                "ambiguous_vehicles",
                f"{source} has no column known as the vehicle, but its fixes are in several places "
                f"at once: no one vehicle could drive {share:.0%} of the steps between them. "
                f"Columns not used: {quoted(unused)}. Pass the one that tells vehicles apart in "
                '`columns`, as in {"vehicle_id": "..."}, or send a file for each vehicle.',
            )


def _ranks(time_s: Floats) -> Floats:
    turns = np.floor(time_s / _PERIOD_S) * 0.6180339887498949  # the golden ratio spreads evenly
    return turns - np.floor(turns)
