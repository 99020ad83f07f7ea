"""Trips as cleaned, time-ordered fixes: the input of every later stage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from odograph.arrays import Array, Ints, chosen, offsets_of, ranges
from odograph.errors import expect
from odograph.fixes import POSITION
from odograph.geometry import geo_frame, lines, with_shapes
from odograph.localtime import timestamps
from odograph.moving_pandas import collection_of
from odograph.off_road import own_paths
from odograph.ragged import Ragged

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

KEYS = ["trip_id", "vehicle_id", "driver_id"]


@dataclass(frozen=True)
class Trajectories:
    """Any number of trips. Frames from all stages join on `trajectory`, a row number of `trips`.

    `trips` has the text columns `KEYS` and `vehicle_type` (missing if unknown), and `arrived`:
    whether the last fix is a destination, rather than the place where recording broke off.

    `fixes` has one non-empty group per trip: `time_s` (Unix, strictly increasing), `lat` and `lon`
    as float64, and any of the float32 channels and signals of `odograph.fixes`.

    `own_columns`, row for row with `fixes`, holds the other columns of a frame that was read.
    """

    trips: pd.DataFrame
    fixes: Ragged
    own_columns: pd.DataFrame | None = field(default=None, kw_only=True)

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
        own = self.own_columns
        if own is not None:
            own = own.iloc[ranges(self.fixes.offsets[:-1][rows], self.fixes.lengths[rows])]
        chosen_trips = self.trips.iloc[rows].reset_index(drop=True)
        return Trajectories(chosen_trips, self.fixes.take(rows), own_columns=own)

    @staticmethod
    def concat(parts: Sequence["Trajectories"]) -> "Trajectories":
        trips = pd.concat([part.trips for part in parts], ignore_index=True)
        own = None
        if any(part.own_columns is not None for part in parts):
            own = pd.concat([part._own() for part in parts], ignore_index=True)
        return Trajectories(trips, Ragged.concat([part.fixes for part in parts]), own_columns=own)

    def keyed(
        self, trajectory: Ints, columns: Mapping[str, Any], *, copy: bool = True
    ) -> pd.DataFrame:
        """A stage's result as a frame that starts with the keys of each row's trajectory.

        Arrays that are writable, and that nothing else holds, need no `copy`.
        """
        keys = {key: self.trips[key].array.take(trajectory) for key in KEYS}
        return pd.DataFrame({"trajectory": trajectory, **keys, **columns}, copy=copy)

    def fix_frame(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        """One row per fix: its time, these columns, the recorded channels and the user's own.

        A column of the user's whose name is taken gets `own_` in front.
        """
        channels = {name: c for name, c in self.fixes.columns.items() if name not in POSITION}
        time = timestamps(self.fixes["time_s"])
        frame = self.keyed(self.fixes.group, {"time": time, **columns, **channels})
        own = self._own().reset_index(drop=True)
        taken = own.columns.intersection([*frame.columns, "geometry"])
        return frame.join(own.rename(columns={name: f"own_{name}" for name in taken}))

    def frame(self) -> pd.DataFrame:
        """One row per fix."""
        return self.fix_frame({name: self.fixes[name] for name in ("lat", "lon")})

    def trip_frame(self, distance_m: Array | None = None) -> pd.DataFrame:
        """One row per trip. Unless given, its distance is that along its fixes, less jitter."""
        fixes = self.fixes
        if distance_m is None:
            along_m, _ = own_paths(
                fixes.offsets, fixes["lat"], fixes["lon"], fixes.optional("speed_mps")
            )
            distance_m = along_m[fixes.offsets[1:] - 1]
        columns = {
            "vehicle_type": self.trips["vehicle_type"].array,
            "start": timestamps(fixes.first("time_s")),
            "end": timestamps(fixes.last("time_s")),
            "duration_s": fixes.last("time_s") - fixes.first("time_s"),
            "distance_m": distance_m,
            "fixes": fixes.lengths,
            "arrived": self.trips["arrived"].array,
        }
        return self.keyed(np.arange(len(self)), columns)

    def geo_frame(self) -> "GeoDataFrame":
        """`frame`, with a point for each fix."""
        return geo_frame(self.frame())

    def geo_trips(self) -> "GeoDataFrame":
        """`trip_frame`, with a line through each trip's fixes."""
        return with_shapes(self.trip_frame(), lines(self.fixes))

    def to_movingpandas(self) -> Any:
        """A `TrajectoryCollection` of `geo_frame`. It leaves out trips of a single fix."""
        return collection_of(self.geo_frame())

    def _own(self) -> pd.DataFrame:
        if self.own_columns is None:
            return pd.DataFrame(index=pd.RangeIndex(self.fixes.rows))
        return self.own_columns


def checked(given: Trajectories) -> Trajectories:
    return expect(given, Trajectories, "trajectories", "Use odograph.read_trajectories first.")
