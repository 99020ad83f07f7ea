"""The result of matching: self-contained, so later stages need no roads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntFlag

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from odograph.arrays import Floats, Ints, offsets_of, ranges, readonly
from odograph.blocks import in_blocks
from odograph.localtime import timestamps
from odograph.matching.off_road import own_paths
from odograph.matching.records import (
    EDGE_COLUMNS,
    FIX_COLUMNS,
    INFERRED,
    OUTLIER,
    PATH_COLUMNS,
    Trace,
)
from odograph.ragged import Ragged
from odograph.roads.layout import BACKWARD, FERRY, TUNNEL, WRONG_WAY
from odograph.trajectories import Trajectories, checked


class MatchFlag(IntFlag):
    """The `flags` of fixes, path segments and edges."""

    BACKWARD = BACKWARD  # against the way's nodes; with `way_id`, the key of a speed limit
    WRONG_WAY = WRONG_WAY  # against a one-way street
    INFERRED = INFERRED  # the fixes were silent here, as in a tunnel
    FERRY = FERRY
    TUNNEL = TUNNEL
    OUTLIER = OUTLIER  # a fix that was not believed, or an edge whose speed is not


_OFF_ROAD = {"way_id": -1, "road_class": -1, "part": -1, "limit_source": 0, "flags": 0}  # else NaN
_ABSENT = readonly([], np.float32)


@dataclass(frozen=True)
class Matched:
    """Trajectories on their roads. Each table has one group per trajectory.

    All three describe the road by `way_id` (-1 off the road), `limit_mps` (NaN: unknown, inf:
    none), `limit_source`, `road_class` (-1) and `flags` (`MatchFlag`). The limit is that of the
    trip's type of vehicle. Where its source is `inferred`, it is only a ceiling.

    `fixes`, row for row with `trajectories.fixes`: `lat` and `lon` (snapped; raw where unmatched),
    `distance_m` along `path` (never decreasing), `road_distance_m` from the raw to the snapped
    position, `offset_m` along the way from its first node, and `confidence`, the probability that
    the road and the direction are right.

    `path`, the driven polyline from the first fix to the last, on roads where matched and through
    the fixes elsewhere: `lat`, `lon`, `distance_m` (from 0), and of the segment that starts at each
    point its road and `part`, the number of the unbroken matched stretch (-1 off the road). The
    last point repeats the values of the one before it.

    `edges`, the stretches between junctions, as far as they were driven: `part`, `entry_s`,
    `distance_m` at entry, `length_m` and mean `speed_mps` (NaN if flagged `OUTLIER`).
    """

    trajectories: Trajectories
    fixes: Ragged
    path: Ragged
    edges: Ragged

    def __len__(self) -> int:
        return len(self.fixes)

    def __repr__(self) -> str:
        share = np.count_nonzero(self.fixes["way_id"] >= 0) / max(self.fixes.rows, 1)
        return f"<{len(self):,} trajectories of {self.fixes.rows:,} fixes, {share:.1%} matched>"

    @property
    def distance_m(self) -> Floats:
        """The length of each trip."""
        return self.fixes.last("distance_m") - self.fixes.first("distance_m")

    @property
    def matched_share(self) -> Floats:
        """The share of each trip's fixes that are on a road."""
        return self.fixes.sums(self.fixes["way_id"] >= 0) / self.fixes.lengths

    def take(self, trips: ArrayLike | slice) -> "Matched":
        """The given trips (row numbers, a mask or a slice), numbered afresh."""
        tables = (table.take(trips) for table in (self.fixes, self.path, self.edges))
        return Matched(self.trajectories.take(trips), *tables)

    @staticmethod
    def concat(parts: Sequence["Matched"]) -> "Matched":
        return Matched(
            Trajectories.concat([part.trajectories for part in parts]),
            Ragged.concat([part.fixes for part in parts]),
            Ragged.concat([part.path for part in parts]),
            Ragged.concat([part.edges for part in parts]),
        )

    def routes(self) -> pd.DataFrame:
        """The geometry of the matched parts: the keys, `part`, `seq`, `lat` and `lon`.

        `part` runs on across the pieces of a trip id that was split.
        """
        starts = self.path["part"]
        ends = np.roll(starts, 1)
        ends[self.path.offsets[:-1]] = -1
        # A segment off the road lies between any two parts, so no point belongs to both.
        part = np.maximum(starts, ends)
        on_road = part >= 0
        lengths = np.diff(offsets_of(on_road)[self.path.offsets])
        columns = {
            "part": part[on_road] + np.repeat(self._first_parts(), lengths),
            "seq": ranges(np.zeros_like(lengths), lengths),
            **{name: self.path[name][on_road] for name in ("lat", "lon")},
        }
        trajectory = np.repeat(np.arange(len(self)), lengths)
        return self.trajectories.keyed(trajectory, columns, copy=False)

    def _first_parts(self) -> Ints:
        """For each trajectory, how many parts the earlier ones of its vehicle and trip id have."""
        counts = pd.Series(np.maximum.reduceat(self.path["part"], self.path.offsets[:-1]) + 1)
        ids = [self.trajectories.trips[key].to_numpy() for key in ("vehicle_id", "trip_id")]
        return (counts.groupby(ids, sort=False, dropna=False).cumsum() - counts).to_numpy()

    def frame(self) -> pd.DataFrame:
        """One row per fix."""
        time = timestamps(self.trajectories.fixes["time_s"])
        return self.trajectories.keyed(self.fixes.group, {"time": time, **self.fixes.columns})

    def edge_frame(self) -> pd.DataFrame:
        """One row per edge driven."""
        columns = dict(self.edges.columns)
        entry = timestamps(columns.pop("entry_s"))
        columns["part"] = columns["part"] + self._first_parts()[self.edges.group]
        return self.trajectories.keyed(self.edges.group, {"entry": entry, **columns})


def as_matched(source: Matched | Trajectories) -> Matched:
    """Pass a match through; give trajectories without one their own fixes as the path."""
    if isinstance(source, Matched):
        return source
    checked(source)
    raw, trace = source.fixes, trace_of(source.fixes)
    distance_m, corner = own_paths(raw.offsets, trace.lat, trace.lon, trace.speed_mps)
    points = raw.select(["lat", "lon"]).assign(distance_m=distance_m)
    return Matched(
        source,
        _off_road(points, FIX_COLUMNS),
        _off_road(points.where(corner), PATH_COLUMNS),
        _off_road(Ragged(np.zeros(len(raw) + 1), {}), EDGE_COLUMNS),
    )


def matched_blocks(source: Matched | Trajectories) -> Iterator[Matched]:
    """`as_matched`, a block of trips at a time. There is always one."""
    fixes = (source if isinstance(source, Matched) else checked(source)).fixes
    return (as_matched(block) for block, _ in in_blocks(source, fixes))


def trace_of(fixes: Ragged) -> Trace:
    """The fixes as kernels take them."""
    column = fixes.columns.get
    return Trace(
        fixes["time_s"],
        fixes["lat"],
        fixes["lon"],
        column("speed_mps", _ABSENT),
        column("heading_deg", _ABSENT),
        column("accuracy_m", _ABSENT),
    )


def _off_road(table: Ragged, columns: dict[str, str]) -> Ragged:
    missing = {name: kind for name, kind in columns.items() if name not in table}
    values = {n: np.full(table.rows, _OFF_ROAD.get(n, np.nan), kind) for n, kind in missing.items()}
    return table.assign(**values)
