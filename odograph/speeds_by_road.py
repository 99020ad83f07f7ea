"""How fast each road is driven, by direction and time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from odograph.arguments import strict
from odograph.errors import InputError, one_of
from odograph.geometry import with_shapes
from odograph.localtime import checked_zone, local_seconds, zone_at
from odograph.matching import Matched, MatchFlag
from odograph.matching.words import road_columns
from odograph.ragged import Ragged
from odograph.roads.frames import edge_columns, edge_lines, named_ways
from odograph.units import HOUR_S

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

GROUPINGS = ("hour", "weekday", "driver_id", "vehicle_id", "vehicle_type")
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
LEAST_END_M = 100.0  # a shorter pass at either end of a trip is mostly pulling away or parking
_UNMEASURED = (MatchFlag.INFERRED | MatchFlag.OUTLIER | MatchFlag.FERRY).value
_QUANTILES = {"p15_mps": 0.15, "median_mps": 0.5, "p85_mps": 0.85}
_THURSDAY = 3  # the first day of Unix time


@strict
def road_speeds(
    matched: Matched,
    by: str | Sequence[str] | None = "hour",
    *,
    per: Literal["way", "edge"] = "way",
    timezone: str | None = None,
) -> "GeoDataFrame":
    """A row for each road, direction and value of `by`: any of `GROUPINGS`, or None.

    A road is an OpenStreetMap way, or with `per="edge"` a part of one between two junctions. Hours
    are those of `timezone`, or else of the place where each trip starts.
    """
    names = by if isinstance(by, list | tuple) else [] if by is None else [by]
    groups = list(dict.fromkeys(one_of(name, GROUPINGS, "by") for name in names))
    if matched.network is None:
        detail = "Speeds by road need trips that were all matched on the same roads."
        raise InputError("no_roads", detail)
    roads, fixes = matched.network.roads, matched.trajectories.fixes
    starts = zip(fixes.first("lat").tolist(), fixes.first("lon").tolist(), strict=True)
    gaps_s = pd.Series(fixes["time_s"]).groupby(fixes.group).diff()
    trips = matched.trajectories.trips.assign(
        timezone=checked_zone(timezone) or [zone_at(*start) for start in starts],
        interval_s=gaps_s.groupby(fixes.group).median().to_numpy(),
    )
    if per == "way":
        speeds = summarise(passes(matched.edges, trips), groups)
        backward = (speeds["direction"] == "backward").to_numpy()
        street, shapes = named_ways(roads.ways, speeds["way_id"].to_numpy(), backward)
        described = {"name": pd.array(street, "str")}
    else:
        edges = matched.edges.assign(edge_id=matched.network.edge_ids())
        speeds = summarise(passes(edges, trips), groups)
        edge_id = speeds.pop("edge_id").to_numpy()
        described = edge_columns(roads.ways, roads.graph, edge_id)
        shapes = edge_lines(roads.ways, roads.graph, edge_id)
    for position, (name, values) in enumerate(described.items(), 2):
        speeds.insert(position, name, values)
    return with_shapes(speeds, shapes)


def passes(edges: Ragged, trips: pd.DataFrame) -> pd.DataFrame:
    """A row for each time that a trip drove along a road, where its speed was measured.

    `edges` is that of a match. If it has an `edge_id`, each of those is a road. `trips` has the
    columns of `Trajectories.trips`, and each trip's `timezone` and `interval_s`.
    """
    trip, speed_mps = edges.group, edges["speed_mps"].astype(np.float64)
    road = edges["edge_id" if "edge_id" in edges else "way_id"]
    keys = np.stack([trip, edges["part"], road, edges["flags"] & MatchFlag.BACKWARD.value])
    run = np.cumsum(np.diff(keys, prepend=-1).any(axis=0)) - 1
    rows = np.flatnonzero((speed_mps > 0) & (edges["flags"] & _UNMEASURED == 0))
    runs, firsts, number = np.unique(run[rows], return_index=True, return_inverse=True)
    distance_m = np.bincount(number, edges["length_m"][rows])
    duration_s = np.bincount(number, edges["length_m"][rows] / speed_mps[rows])
    first = rows[firsts]
    at_an_end = (runs == run[edges.offsets[trip[first]]]) | (
        runs == run[edges.offsets[trip[first] + 1] - 1]
    )
    kept = ~at_an_end | (distance_m >= LEAST_END_M)
    first = first[kept]

    entered = Ragged([0, len(first)], {name: c[first] for name, c in edges.columns.items()})
    whose = trips.iloc[trip[first]]
    local_s = np.empty(len(first))
    for zone, own in whose.groupby("timezone").indices.items():
        local_s[own] = local_seconds(entered["entry_s"][own], zone)
    hours = (local_s // HOUR_S).astype(np.int64)
    columns: dict[str, Any] = {
        **{name: c for name, c in road_columns(entered).items() if name != "flags"},
        **({"edge_id": entered["edge_id"]} if "edge_id" in edges else {}),
        "entry_s": entered["entry_s"],
        "hour": hours % 24,
        "weekday": pd.Categorical.from_codes((hours // 24 + _THURSDAY) % 7, WEEKDAYS, ordered=True),
        **{n: whose[n].array for n in ("driver_id", "vehicle_id", "vehicle_type", "interval_s")},
        "distance_m": distance_m[kept],
        "duration_s": duration_s[kept],
    }
    return pd.DataFrame(columns)


def summarise(found: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """The counts and spread of `passes`, for each road, direction and value of `by`."""
    keys = ["way_id", "direction", *found.columns.intersection(["edge_id"]), *by]
    found = found.assign(speed_mps=found["distance_m"] / found["duration_s"])
    # Limits differ by vehicle and by the clock. Each row gives the highest that was in force.
    found = found.sort_values(["limit_mps", "limit_source"], ascending=False, kind="stable")
    groups = found.groupby(keys, observed=True, dropna=False)
    totals, speeds = groups[["distance_m", "duration_s"]].sum(), groups["speed_mps"]
    columns = {
        **groups[["road_class", "limit_mps", "limit_source"]].first(skipna=False),
        "passes": groups.size(),
        "vehicles": groups["vehicle_id"].nunique(),
        "distance_m": totals["distance_m"],
        "mean_mps": totals["distance_m"] / totals["duration_s"],
        **{name: speeds.quantile(share) for name, share in _QUANTILES.items()},
        "std_mps": speeds.std(),
        "interval_s": groups["interval_s"].median(),
    }
    return pd.DataFrame(columns).reset_index()
