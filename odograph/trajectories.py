"""Trips as cleaned, time-ordered fixes: the input of every later stage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from odograph.arrays import Array, Ints, chosen, offsets_of
from odograph.localtime import timestamps
from odograph.ragged import Ragged

KEYS = ["trip_id", "vehicle_id", "driver_id"]


@dataclass(frozen=True)
class Trajectories:
    """Any number of trips. Frames from all stages join on `trajectory`, a row number of `trips`.

    `trips` has the text columns `KEYS` and `vehicle_type` (missing if unknown), and `arrived`:
    whether the last fix is a destination, rather than the place where recording broke off.

    `fixes` has one non-empty group per trip: `time_s` (Unix, strictly increasing), `lat` and `lon`
    as float64, and any of the float32 channels and signals of `odograph.fixes`.
    """

    trips: pd.DataFrame
    fixes: Ragged

    @staticmethod
    def from_arrays(
        time_s: ArrayLike,
        lat: ArrayLike,
        lon: ArrayLike,
        *,
        lengths: ArrayLike | None = None,
        trips: Mapping[str, Any] | None = None,
        **channels: ArrayLike,
    ) -> "Trajectories":
        """Wrap fixes that are already clean: one trip, or consecutive trips of these lengths."""
        offsets = offsets_of([np.size(time_s)] if lengths is None else lengths)
        columns: dict[str, Array] = {
            "time_s": np.asarray(time_s, np.float64),
            "lat": np.asarray(lat, np.float64),
            "lon": np.asarray(lon, np.float64),
            **{name: np.asarray(values, np.float32) for name, values in channels.items()},
        }
        given = dict(trips or {})
        vehicle_id = given.get("vehicle_id", "vehicle")
        defaults = {
            "trip_id": [str(number) for number in range(len(offsets) - 1)],
            "vehicle_id": vehicle_id,
            "driver_id": vehicle_id,
            "vehicle_type": None,
            "arrived": True,
        }
        frame = pd.DataFrame(defaults | given, index=pd.RangeIndex(len(offsets) - 1))
        return Trajectories(frame, Ragged(offsets, columns))

    def __len__(self) -> int:
        return len(self.fixes)

    def __repr__(self) -> str:
        return f"<{len(self):,} trajectories of {self.fixes.rows:,} fixes>"

    def take(self, trips: ArrayLike | slice) -> "Trajectories":
        """The given trips (row numbers, a mask or a slice), numbered afresh."""
        rows = trips if isinstance(trips, slice) else chosen(trips, len(self))
        return Trajectories(self.trips.iloc[rows].reset_index(drop=True), self.fixes.take(rows))

    @staticmethod
    def concat(parts: Sequence["Trajectories"]) -> "Trajectories":
        trips = pd.concat([part.trips for part in parts], ignore_index=True)
        return Trajectories(trips, Ragged.concat([part.fixes for part in parts]))

    def keyed(
        self, trajectory: Ints, columns: Mapping[str, Any], *, copy: bool = True
    ) -> pd.DataFrame:
        """A stage's result as a frame that starts with the keys of each row's trajectory.

        Arrays that are writable, and that nothing else holds, need no `copy`.
        """
        keys = {key: self.trips[key].array.take(trajectory) for key in KEYS}
        return pd.DataFrame({"trajectory": trajectory, **keys, **columns}, copy=copy)

    def frame(self) -> pd.DataFrame:
        """One row per fix."""
        columns = dict(self.fixes.columns)
        return self.keyed(self.fixes.group, {"time": timestamps(columns.pop("time_s")), **columns})


def checked(given: object) -> Trajectories:
    if not isinstance(given, Trajectories):
        kind = type(given).__name__
        raise TypeError(f"Expected trajectories, not {kind}. Use odograph.read_trajectories first.")
    return given
