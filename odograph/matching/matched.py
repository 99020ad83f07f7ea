"""The result of matching, from which later stages need no roads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from odograph.arrays import Array, Floats, Ints, offsets_of, ranges, readonly
from odograph.blocks import in_blocks
from odograph.geometry import geo_frame, lines, points_along, with_shapes
from odograph.localtime import timestamps
from odograph.matching.records import (
    EDGE_COLUMNS,
    FIX_COLUMNS,
    NO_ROAD,
    PATH_COLUMNS,
    Trace,
)
from odograph.matching.records import MatchFlag as MatchFlag
from odograph.matching.words import road_columns
from odograph.moving_pandas import collection_of
from odograph.off_road import own_paths
from odograph.ragged import Ragged
from odograph.roads.frames import edge_columns, edge_ids
from odograph.roads.graph import Roads
from odograph.trajectories import Trajectories, checked

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

_OFF_ROAD = NO_ROAD | {"part": -1}  # else NaN
_ABSENT = readonly([], np.float32)


class Network(NamedTuple):
    """The roads of a match, and the graph's number for each row of its `edges`, as `edge`."""

    roads: Roads
    rows: Ragged

    def edge_ids(self) -> Ints:
        return edge_ids(self.roads.graph, self.rows["edge"])


@dataclass(frozen=True)
class Matched:
    """Trajectories on their roads. Each table has one group per trajectory.

    All three describe the road by `way_id` (-1 off the road), `limit_mps` (NaN: unknown, inf:
    none), `limit_source`, `road_class` (-1) and `flags` (`MatchFlag`). The limit is that of the
    trip's type of vehicle. Where its source is `inferred`, it is only a ceiling.

    Positions on roads and paths are rounded to 7 decimals, and distances along them to 1 cm.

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

    `network` gives the edges their ids and names. It is None unless one network matched all trips.
    """

    trajectories: Trajectories
    fixes: Ragged
    path: Ragged
    edges: Ragged
    network: Network | None = None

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
        fixes, path, edges = (table.take(trips) for table in (self.fixes, self.path, self.edges))
        network = self.network and Network(self.network.roads, self.network.rows.take(trips))
        return Matched(self.trajectories.take(trips), fixes, path, edges, network)

    @staticmethod
    def concat(parts: Sequence["Matched"]) -> "Matched":
        return Matched(
            Trajectories.concat([part.trajectories for part in parts]),
            Ragged.concat([part.fixes for part in parts]),
            Ragged.concat([part.path for part in parts]),
            Ragged.concat([part.edges for part in parts]),
            shared_network([part.network for part in parts]),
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

    def trip_frame(self) -> pd.DataFrame:
        """One row per trip, with its distance along the roads."""
        frame = self.trajectories.trip_frame(self.distance_m)
        return frame.assign(matched_share=self.matched_share)

    def frame(self) -> pd.DataFrame:
        """One row per fix: where it was matched, then what was recorded."""
        raw = {f"raw_{name}": self.trajectories.fixes[name] for name in ("lat", "lon")}
        place = {name: self.fixes[name] for name in ("lat", "lon", "distance_m")}
        fit = {name: self.fixes[name] for name in ("road_distance_m", "offset_m", "confidence")}
        return self.trajectories.fix_frame(place | road_columns(self.fixes) | fit | raw)

    def edge_frame(self) -> pd.DataFrame:
        """One row per edge driven. `from_node` and `to_node` are those of the whole edge."""
        edges = self.edges
        identity = dict.fromkeys(("edge_id", "name", "from_node", "to_node"))
        if network := self.network:
            identity = edge_columns(network.roads.ways, network.roads.graph, network.edge_ids())
        columns = {
            "entry": timestamps(edges["entry_s"]),
            **identity,
            **road_columns(edges),
            "part": edges["part"] + self._first_parts()[edges.group],
            **{name: edges[name] for name in ("distance_m", "length_m", "speed_mps")},
        }
        return self.trajectories.keyed(edges.group, columns)

    def geo_frame(self) -> "GeoDataFrame":
        """`frame`, with a point where each fix was matched."""
        return geo_frame(self.frame())

    def geo_routes(self) -> "GeoDataFrame":
        """`trip_frame`, with `route_lines`."""
        return with_shapes(self.trip_frame(), self.route_lines())

    def geo_edges(self) -> "GeoDataFrame":
        """`edge_frame`, with `edge_lines`."""
        return with_shapes(self.edge_frame(), self.edge_lines())

    def route_lines(self) -> Array:
        """For each trip its parts on roads, as a MultiLineString, or None if it has none."""
        points = self.routes()
        trip, part = points["trajectory"].to_numpy(), points["part"].to_numpy()
        starts = np.flatnonzero(np.diff([trip, part], prepend=-1).any(axis=0))
        parts = Ragged(np.append(starts, len(points)), {n: points[n] for n in ("lat", "lon")})
        return lines(parts, trip[starts], len(self))

    def edge_lines(self) -> Array:
        """For each edge as much of it as was driven, as a MultiLineString."""
        from_m = self.edges["distance_m"]
        to_m = from_m + self.edges["length_m"]
        return lines(points_along(self.path, self.edges.group, from_m, to_m))

    def to_movingpandas(self) -> Any:
        """A `TrajectoryCollection` of `geo_frame`. It leaves out trips of a single fix."""
        return collection_of(self.geo_frame())


def shared_network(networks: Sequence[Network | None]) -> Network | None:
    """All their rows in turn, if they have the same roads."""
    known = [network for network in networks if network]
    if len(known) < len(networks) or len({id(network.roads) for network in known}) != 1:
        return None
    return Network(known[0].roads, Ragged.concat([network.rows for network in known]))


def as_matched(source: Matched | Trajectories) -> Matched:
    """Pass a match through; give trajectories without one their own fixes as the path."""
    if isinstance(source, Matched):
        return source
    checked(source)
    raw, trace = source.fixes, trace_of(source.fixes)
    distance_m, corner = own_paths(raw.offsets, trace.lat, trace.lon, trace.speed_mps)
    points = raw.select(["lat", "lon"]).assign(distance_m=distance_m.round(2))
    path = points.where(corner)
    path = path.assign(lat=path["lat"].round(7), lon=path["lon"].round(7))
    return Matched(
        source,
        _off_road(points, FIX_COLUMNS),
        _off_road(path, PATH_COLUMNS),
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
