"""Time as the services count it: Unix seconds, on a grid of whole microseconds.

PostgreSQL's timestamps and Python's datetimes have the same grid. A time on it passes between the
three forms unchanged, so times are compared exactly, with no allowance for rounding.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from app.db.queries import array_of
from odograph.arrays import Array, Bools
from odograph.localtime import timestamps

EVER_S = 1e11  # beyond any fix, and within PostgreSQL's times
_TICKS_PER_S = 1_000_000


class Window(NamedTuple):
    """A period of one vehicle's time. It includes its start and excludes its end."""

    vehicle_id: str
    start_s: float
    end_s: float

    @staticmethod
    def through(vehicle_id: str, first_s: float, last_s: float) -> "Window":
        """The shortest window that holds both instants."""
        return Window(vehicle_id, first_s, just_after(last_s))


# Windows as the table `w` of a query. `bound` gives its parameters.
WINDOWS = """unnest(CAST(:vehicles AS text[]), CAST(:starts AS float8[]), CAST(:ends AS float8[]))
             WITH ORDINALITY AS w (vehicle_id, start_s, end_s, number)"""
# No trip that reaches into a window began before this, which spares reading the vehicle's past.
EARLIEST_START = """
    to_timestamp(w.start_s)
    - (SELECT max("end" - start) FROM trajectories WHERE fleet_id = :fleet_id)
"""


def bound(fleet_id: int, windows: Sequence[Window]) -> dict[str, Any]:
    return {
        "fleet_id": fleet_id,
        "vehicles": [window.vehicle_id for window in windows],
        "starts": array_of(window.start_s for window in windows),
        "ends": array_of(window.end_s for window in windows),
    }


def on_grid(time_s: Array) -> Array:
    return np.round(time_s * _TICKS_PER_S) / _TICKS_PER_S


def just_after(time_s: float) -> float:
    """The next instant on the grid."""
    return (round(time_s * _TICKS_PER_S) + 1) / _TICKS_PER_S


def datetimes(time_s: ArrayLike) -> list[datetime]:
    return timestamps(time_s).to_pydatetime().tolist()


def within(windows: Sequence[Window], vehicle_id: Any, time_s: Array) -> Bools:
    """Which of these vehicles' instants lie in any of the windows."""
    inside = np.zeros(len(time_s), bool)
    rows_of = pd.Series(time_s).groupby(vehicle_id, observed=True).indices
    for name, start_s, end_s in windows:
        if (rows := rows_of.get(name)) is not None:
            times = time_s[rows]
            inside[rows[(times >= start_s) & (times < end_s)]] = True
    return inside
