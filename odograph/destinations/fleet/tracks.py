"""Trips thinned to what the fleet's model needs of them."""

import numpy as np

from odograph.arrays import Floats
from odograph.destinations.hmm import in_time_order
from odograph.destinations.observations import LAT, LON, TIME, observe
from odograph.destinations.params import DriverParams
from odograph.localtime import local_seconds_at
from odograph.ragged import Ragged
from odograph.trajectories import Trajectories

STEP_M = 250.0
_DECIMALS = 4  # about 10 m, at which a step packs into a byte
_THINNING = DriverParams(step_m=STEP_M, longest_filled_m=10_000.0)


def tracks_of(trajectories: Trajectories) -> Ragged:
    """The trips that arrived, in time order, `thinned`."""
    trips = in_time_order(trajectories)
    return thinned(trips.fixes.take(trips.trips["arrived"].to_numpy(bool)))


def thinned(fixes: Ragged) -> Ragged:
    """Each trip as its ends and a point every `STEP_M`.

    The columns are `lat`, `lon` and `local_s`: whole seconds on the clock of the trip's start.
    """
    offsets, rows = observe(fixes, np.ones(len(fixes), np.bool_), _THINNING)
    shift_s = local_starts_s(fixes) - fixes.first("time_s")
    local_s = rows[:, TIME] + np.repeat(shift_s, np.diff(offsets))
    columns = {
        "lat": rows[:, LAT].round(_DECIMALS).astype(np.float32),
        "lon": rows[:, LON].round(_DECIMALS).astype(np.float32),
        "local_s": np.clip(local_s, 0, 2**32 - 1).astype(np.uint32),
    }
    return Ragged(offsets, columns)


def local_starts_s(fixes: Ragged) -> Floats:
    """When each trip began, on the clock of the place where it did."""
    return local_seconds_at(fixes.first("time_s"), fixes.first("lat"), fixes.first("lon"))
