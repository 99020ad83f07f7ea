"""The fixes that are kept of each vehicle: all the latest, and fewer the older they are."""

import zlib

import numpy as np

from odograph.arrays import Array, Floats, Ints
from odograph.cleaning.merge import merge
from odograph.cutting import CutParams
from odograph.fixes import CHANNELS, POSITION
from odograph.ragged import Ragged
from odograph.units import HOUR_S

# `driver` is a `driver_code`.
FIX = np.dtype([(n, "<f8") for n in POSITION] + [(n, "<f4") for n in (*CHANNELS, "driver")])

WHOLE_S, WHOLE_FIXES = 180.0, 24  # the latest of either are all kept
CELL_S = 20.0  # before them, one in each of these, which is enough to see a stop by
TRAIL_CELL_S = 60.0  # and before that, for the sake of predictions
LONGEST_TRAIL_S = 4 * HOUR_S
MOST_FIXES = 5000
CONTEXT_MARGIN_S = 300.0  # before a stop, to show the driving that it ended


def driver_code(name: str | None) -> float:
    """A number that float32 holds exactly, and that changes when the name does."""
    return np.nan if name is None else float(zlib.crc32(name.encode()) >> 8)


def context_s(params: CutParams) -> float:
    """How far back the fixes must reach to show that a trip has ended."""
    return max(params.stop_s, params.idle_s) + CONTEXT_MARGIN_S


def add(recent: Ragged, vehicle: Ints, fixes: Array) -> tuple[Ragged, Floats]:
    """Merge in `FIX` records. Also gives each vehicle's earliest new instant, or infinity."""
    columns = {n: np.concatenate([recent[n], fixes[n]]) for n in FIX.names or ()}
    columns["origin"] = np.repeat([0, 1], [recent.rows, len(fixes)])
    merged = merge(np.concatenate([recent.group, vehicle]), len(recent), columns)
    new, earliest_s = merged["origin"] > 0, np.full(len(recent), np.inf)
    np.minimum.at(earliest_s, merged.group[new], merged["time_s"][new])
    return merged.select(FIX.names or ()), earliest_s


def thinned(recent: Ragged, progress: Array, params: CutParams) -> Ragged:
    """What later calls of `follow`, and predictions, still need. No group may be empty."""
    time_s, vehicle = recent["time_s"], recent.group
    age_s = recent.last("time_s")[vehicle] - time_s
    near = age_s <= context_s(params)
    cell = time_s // np.where(near, CELL_S, TRAIL_CELL_S)
    telling = np.diff(cell, prepend=np.nan) != 0
    # Thinning must not lengthen a silence, or move the moment when something was switched.
    telling[:-1] |= near[:-1] & (np.diff(time_s) > 3 * CELL_S)
    for name in ("ignition", "driver"):
        known = np.flatnonzero(~np.isnan(recent[name]))
        switch = np.flatnonzero(np.diff(recent[name][known]))
        telling[known[switch]] = telling[known[switch + 1]] = True
    start_s = np.where(progress["open"], progress["start_s"], np.inf)[vehicle]
    wanted = near | ((time_s >= start_s) & (age_s <= LONGEST_TRAIL_S))
    rank = recent.offsets[vehicle + 1] - np.arange(recent.rows)
    latest = (age_s <= WHOLE_S) | (rank <= WHOLE_FIXES)
    return recent.where(wanted & (latest | telling | (time_s == start_s)) & (rank <= MOST_FIXES))
