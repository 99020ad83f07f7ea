"""One fix per instant, whatever the order in which copies arrived."""

import numpy as np

from odograph.arrays import Array, Bools, Ints, offsets_of
from odograph.ragged import Ragged

# Fixes of one instant that differ by more than this disagree. Either angle is about 100 m.
_TOLERANCES = {"lat": 1e-3, "lon": 2e-3, "speed_mps": 3.0, "driver": 0}


def merge(stream: Ints, streams: int, columns: dict[str, Array]) -> Ragged:
    """Group fixes by stream, in time order, and settle those at one instant by their content.

    The most accurate wins, then the lowest position. What it does not know it takes from the
    others. The column `origin` keeps the lowest value among them. If there is a column `disputed`,
    it becomes the highest `origin` wherever they plainly disagree.
    """
    time_s = columns["time_s"]
    step = np.diff(stream)
    if np.any((step < 0) | ((step == 0) & (np.diff(time_s) < 0))):
        order = np.lexsort((time_s, stream))
        stream, columns = stream[order], {name: c[order] for name, c in columns.items()}
    first = np.ones(len(stream), bool)
    first[1:] = (np.diff(stream) != 0) | (np.diff(columns["time_s"]) != 0)
    if not first.all():
        stream, columns = stream[first], _settle(first, columns)
    return Ragged(offsets_of(np.bincount(stream, minlength=streams)), columns)


def _settle(first: Bools, columns: dict[str, Array]) -> dict[str, Array]:
    """A row for each instant, from sorted rows of which `first` marks each instant's first."""
    instant = np.cumsum(first) - 1
    rivals = np.flatnonzero(np.bincount(instant)[instant] > 1)
    leading = [name for name in ("accuracy_m", "lat", "lon") if name in columns]
    content = leading + sorted(set(columns) - {*leading, "time_s", "origin", "disputed"})
    rivals = rivals[np.lexsort([*(columns[n][rivals] for n in content[::-1]), instant[rivals]])]
    starts = np.flatnonzero(np.diff(instant[rivals], prepend=-1))
    contested = instant[rivals[starts]]

    settled = {name: column[first] for name, column in columns.items()}
    settled["origin"][contested] = np.minimum.reduceat(columns["origin"][rivals], starts)
    if "disputed" in columns:
        disagree = np.zeros(len(starts), bool)
        for name in _TOLERANCES.keys() & columns.keys():
            values = columns[name][rivals]
            spread = np.fmax.reduceat(values, starts) - np.fmin.reduceat(values, starts)
            disagree |= spread > _TOLERANCES[name]
        latest = np.maximum.reduceat(columns["origin"][rivals], starts)
        earlier = np.maximum.reduceat(columns["disputed"][rivals], starts)
        settled["disputed"][contested] = np.where(disagree, latest, earlier)
    for name in content:
        values = np.append(columns[name][rivals], np.nan)
        known = np.where(np.isnan(values[:-1]), len(rivals), np.arange(len(rivals)))
        settled[name][contested] = values[np.minimum.reduceat(known, starts)]
    return settled
