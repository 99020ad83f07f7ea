"""Each month has its own standard. This says which month a trip is in, and which trips set it."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.util import hash_array

from odograph.arrays import Ints, offsets_of
from odograph.hashing import row_hashes
from odograph.localtime import checked_zone, local_seconds
from odograph.trajectories import Trajectories

MONTHS_BEFORE = 2  # how far back a thin month borrows trips
# A standard is fitted on up to a tenth of its month's stretches, within these bounds.
FEWEST_STRETCHES, MOST_STRETCHES = 150_000, 2_000_000
_STRETCH_S = 15


def months_of(start_s: ArrayLike, zone: str | None = None) -> Ints:
    """The month in which each time lies on the zone's clock, counted from January 1970."""
    local_s = local_seconds(np.floor(np.atleast_1d(start_s)), checked_zone(zone) or "UTC")
    return local_s.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)


def month_start(month: int, zone: str | None = None) -> datetime:
    """When a month of `months_of` begins. It lasts until the next one does."""
    return datetime(1970 + month // 12, month % 12 + 1, 1, tzinfo=ZoneInfo(zone or "UTC"))


def summaries(trips: Trajectories, zone: str | None = None) -> pd.DataFrame:
    """The table that `fitted_on` takes."""
    start_s = trips.fixes.first("time_s")
    return trips.trips[["vehicle_id", "driver_id"]].assign(
        month=months_of(start_s, zone),
        start_s=start_s,
        end_s=trips.fixes.last("time_s"),
        fix_count=trips.fixes.lengths,
    )


def fitted_on(month: int, trips: pd.DataFrame) -> Ints:
    """The row numbers of the trips that a month's standard is fitted on, in ascending order.

    `trips` has the columns `month`, `start_s`, `end_s`, `fix_count`, `vehicle_id` and `driver_id`,
    and at least every trip of this month and of the `MONTHS_BEFORE` it. A busy month is sampled,
    and a thin one is filled up from the month before, and then from the one before that. The
    choice follows from the trips' content, and not from their order.
    """
    age = month - trips["month"].to_numpy(np.int64)
    rows = np.flatnonzero((age >= 0) & (age <= MONTHS_BEFORE))
    trips, age = trips.iloc[rows], age[rows]
    start_s, end_s, fixes = (trips[n].to_numpy(float) for n in ("start_s", "end_s", "fix_count"))
    # In whole seconds, so that a database's rounding of times changes nothing.
    start_s, end_s = np.floor(start_s), np.floor(end_s)
    stretches = np.minimum(fixes, (end_s - start_s) // _STRETCH_S + 1)
    vehicle, driver = (hash_array(trips[n].to_numpy(object)) for n in ("vehicle_id", "driver_id"))
    order = np.lexsort((driver, fixes, row_hashes([start_s], 0) ^ vehicle, age))
    # In doublings, so that most late trips leave a busy month's sample, and its scores, as it is.
    doublings = np.log2(max(stretches[age == 0].sum() / 10 / FEWEST_STRETCHES, 1))
    wanted = min(FEWEST_STRETCHES << int(doublings), MOST_STRETCHES)
    return np.sort(rows[order[offsets_of(stretches[order])[:-1] < wanted]])
