"""The streets whose speed limit most needs a look, judged by how a fleet drives them."""

from collections.abc import Mapping
from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csgraph

from odograph.arrays import Bools, Ints
from odograph.errors import InputError
from odograph.matching.matched import Matched, MatchFlag
from odograph.roads.limits import CEILING, UNKNOWN

Reason = Literal["mostly_speeding", "no_limit"]

LEAST_SPEEDING_DRIVERS = 2  # one driver's habit says nothing of the map
LEAST_SPEEDING_PASSES = 3


def streets_to_check(
    matched: Matched, speeding: pd.DataFrame, names: Mapping[int, str | None], reason: Reason
) -> pd.DataFrame:
    """A row for each street that needs a look, the most pressing first.

    `speeding` has the `trajectory` (a row number of `matched`), `start_s` and `end_s` of each
    speeding event, and `names` the name of each way. A pass is one trip's driving on a street.

    With `mostly_speeding`, over half of a street's drivers sped on at least half of their passes,
    so its limit may be wrong. With `no_limit` it has no limit or only a ceiling, and the most
    driven come first. `way_id`, `backward` and the position are of the street's part where most
    was sped, or else driven.
    """
    if reason not in get_args(Reason):
        raise InputError("bad_parameter", f"The reasons are {' and '.join(get_args(Reason))}.")
    edges = _edges(matched, speeding, names)
    if reason == "no_limit":
        edges = edges[edges["limit_source"].isin((UNKNOWN, CEILING))]
    edges = edges.assign(street=_streets(edges), sped_m=edges["length_m"] * edges["sped"])

    passes = edges.groupby(["street", "driver", "trip"])["sped"].any()
    habitual = passes.groupby(["street", "driver"]).mean() >= 0.5
    ways = edges.groupby(["street", "way_id", "backward"])[["sped_m", "length_m"]].transform("sum")
    shown = edges.loc[ways.sort_values(["sped_m", "length_m"]).index].groupby("street").tail(1)
    columns = [
        "way_id",
        "backward",
        "name",
        "road_class",
        "lat",
        "lon",
        "limit_mps",
        "limit_source",
    ]
    streets = shown.set_index("street")[columns].assign(
        distance_m=edges.groupby("street")["length_m"].sum(),
        usual_speed_mps=edges.groupby("street")["speed_mps"].median(),
        passes=passes.groupby("street").size(),
        speeding_passes=passes.groupby("street").sum(),
        drivers=habitual.groupby("street").size(),
        speeding_drivers=habitual.groupby("street").sum(),
    )
    if reason == "no_limit":
        return streets.sort_values(["distance_m", "way_id"], ascending=False, ignore_index=True)
    most = 2 * streets["speeding_drivers"] > streets["drivers"]
    most &= streets["speeding_drivers"] >= LEAST_SPEEDING_DRIVERS
    most &= streets["speeding_passes"] >= LEAST_SPEEDING_PASSES
    order = ["speeding_passes", "distance_m", "way_id"]
    return streets[most].sort_values(order, ascending=False, ignore_index=True)


def _streets(edges: pd.DataFrame) -> Ints:
    """Number the runs of ways with one name and limit that trips drove one after the other."""
    # A ceiling differs from way to way, and that makes no other street.
    limit = edges["limit_mps"].where(edges["limit_source"] != CEILING)
    kind = edges["road_class"].where(edges["name"].isna())
    alike = edges.groupby(["name", kind, limit], dropna=False).ngroup().to_numpy()
    way = edges.groupby(["way_id", alike]).ngroup().to_numpy()
    onward = (np.diff(alike) == 0) & (np.diff(edges["trip"]) == 0) & (np.diff(edges.index) == 1)
    count = way.max(initial=0) + 1
    joins = coo_array((np.ones(onward.sum()), (way[:-1][onward], way[1:][onward])), (count, count))
    return csgraph.connected_components(joins, directed=False)[1][way]


def _edges(
    matched: Matched, speeding: pd.DataFrame, names: Mapping[int, str | None]
) -> pd.DataFrame:
    """Each edge driven, but for ferries, with its driver and a point of its way."""
    edges, path = matched.edges, matched.path
    shown = ("way_id", "road_class", "limit_mps", "limit_source", "length_m", "speed_mps")
    frame = pd.DataFrame({name: edges[name] for name in shown}).assign(
        backward=edges["flags"] & MatchFlag.BACKWARD > 0,
        trip=edges.group,
        driver=pd.factorize(matched.trajectories.trips["driver_id"])[0][edges.group],
        sped=_overlaps(matched, speeding),
    )
    way_id, first = np.unique(path["way_id"], return_index=True)
    ways = pd.DataFrame({axis: path[axis][first] for axis in ("lat", "lon")}, index=way_id)
    ways["name"] = pd.array([names.get(way) for way in way_id.tolist()], "str")
    return frame[edges["flags"] & MatchFlag.FERRY == 0].join(ways, on="way_id")


def _overlaps(matched: Matched, speeding: pd.DataFrame) -> Bools:
    """Whether each edge was driven during one of its trip's events."""
    edges = matched.edges
    entry_s = edges["entry_s"]
    exit_s = entry_s + edges["length_m"] / np.where(
        edges["speed_mps"] > 0, edges["speed_mps"], np.inf
    )
    sped = np.zeros(edges.rows, bool)
    for trip, start_s, end_s in speeding[["trajectory", "start_s", "end_s"]].itertuples(
        index=False
    ):
        own = slice(*edges.offsets[trip : trip + 2])
        sped[own] |= (start_s < exit_s[own]) & (entry_s[own] < end_s)
    return sped
