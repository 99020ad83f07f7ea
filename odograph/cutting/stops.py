"""The time between a vehicle's trips."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from odograph.arrays import Array
from odograph.cutting.assembly import Assembly
from odograph.geo import distances_m
from odograph.localtime import timestamps
from odograph.ragged import Ragged
from odograph.trajectories import Trajectories

SAME_PLACE_M = 1000.0  # a receiver may need this far to find itself again


class Sightings(NamedTuple):
    """All that stops need of the fixes outside trips: where each stream begins and ends."""

    vehicle_id: Array
    ends: dict[str, Array]

    @staticmethod
    def of(assembly: Assembly) -> "Sightings":
        distinct = assembly.distinct
        filled = Ragged(np.unique(distinct.offsets), distinct.columns)
        vehicle_id = assembly.streams["vehicle_id"].to_numpy()[distinct.lengths > 0]
        return Sightings(vehicle_id, _ends(filled))


def stops(trajectories: Trajectories, sightings: Sequence[Sightings]) -> pd.DataFrame:
    """One row per spell between a vehicle's first and last fix that no trip covers.

    `kind` is `parked`, or `silent` where the vehicle is next seen somewhere else.
    """
    trips = trajectories.trips[["vehicle_id"]].assign(**_ends(trajectories.fixes))
    seen = pd.concat(pd.DataFrame({"vehicle_id": ids, **ends}) for ids, ends in sightings)
    return stops_between(trips, seen)


def stops_between(trips: pd.DataFrame, seen: pd.DataFrame) -> pd.DataFrame:
    """The same from ends alone: of each trip, and of any spans that hold all a vehicle's fixes.

    Both have `vehicle_id`, `start` and `end` in seconds, `start_lat`, `start_lon`, `lat` and `lon`.
    """
    # A vehicle's first and last fix act as trips that end at once.
    first = seen.sort_values("start").drop_duplicates("vehicle_id")
    first = first.assign(end=first["start"], lat=first["start_lat"], lon=first["start_lon"])
    last = seen.sort_values("end").drop_duplicates("vehicle_id", keep="last")
    last = last.assign(start=last["end"], start_lat=last["lat"], start_lon=last["lon"])
    rows = pd.concat([first, trips, last], ignore_index=True)
    rows = rows.sort_values(["vehicle_id", "start", "end"], ignore_index=True)
    by_vehicle = rows.groupby("vehicle_id")
    start_s, after = (
        by_vehicle["end"].cummax(),
        by_vehicle[["start", "start_lat", "start_lon"]].shift(-1),
    )
    moved_m = distances_m(rows["lat"], rows["lon"], after["start_lat"], after["start_lon"])
    found = rows[["vehicle_id", "lat", "lon"]].assign(
        kind=np.where(moved_m <= SAME_PLACE_M, "parked", "silent"),
        start=timestamps(start_s),
        end=timestamps(after["start"]),
    )
    return found[after["start"] > start_s].reset_index(drop=True)


def _ends(fixes: Ragged) -> dict[str, Array]:
    first = {"start": "time_s", "start_lat": "lat", "start_lon": "lon"}
    last = {"end": "time_s", "lat": "lat", "lon": "lon"}
    return {n: fixes.first(c) for n, c in first.items()} | {
        n: fixes.last(c) for n, c in last.items()
    }
