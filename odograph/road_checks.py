"""The streets whose speed limit most needs a look, judged by how a fleet drives them."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csgraph

from odograph.arrays import Bools, Ints
from odograph.errors import InputError
from odograph.events.review import Correction
from odograph.matching.matched import MatchFlag
from odograph.ragged import Ragged
from odograph.roads.limits import CEILING, UNKNOWN
from odograph.roads.ways import Ways

Reason = Literal["mostly_speeding", "no_limit"]

LEAST_SPEEDING_DRIVERS = 2  # one driver's habit says nothing of the map
LEAST_SPEEDING_PASSES = 3
LEAST_PASS_M = 100.0  # on a shorter street, the speed is that of the one before


def way_labels(networks: Sequence[Ways], way_ids: Ints) -> pd.DataFrame:
    """The `name` of each way and a point of it, by id, from the first network that has it."""
    wanted = np.unique(way_ids)
    name, place = np.full(len(wanted), None), np.full((2, len(wanted)), np.nan)
    for ways in reversed(networks):
        entry = ways.way_id.searchsorted(wanted).clip(max=len(ways) - 1)
        has = ways.way_id[entry] == wanted
        middle = ways.nodes.offsets[entry[has]] + ways.nodes.offsets[entry[has] + 1] - 1
        name[has] = ways.names(entry[has])
        place[:, has] = ways.nodes["lat"][middle // 2], ways.nodes["lon"][middle // 2]
    columns = {"name": pd.array(name, "str"), "lat": place[0], "lon": place[1]}
    return pd.DataFrame(columns, index=wanted).dropna(subset="lat")


def streets_to_check(
    driven: Ragged,
    drivers: Sequence[str],
    speeding: pd.DataFrame,
    labels: pd.DataFrame,
    reason: Reason,
    corrections: Sequence[Correction] = (),
) -> pd.DataFrame:
    """A row for each street that needs a look, the most pressing first.

    `driven` is the `edges` of a match, and `drivers` has each trip's driver. `speeding` has the
    `trajectory` (a trip's number), `start_s` and `end_s` of each speeding event, and `labels` is
    from `way_labels`. A pass is one trip's driving on a street. A corrected way has had its look.

    With `mostly_speeding`, over half of a street's drivers sped on at least half of their passes,
    so its limit may be wrong. With `no_limit` it has no limit or only a ceiling, and the most
    driven come first. `way_id`, `backward` and the position are of the street's part where most
    was sped, or else driven.
    """
    if reason not in get_args(Reason):
        raise InputError("bad_parameter", f"The reasons are {' and '.join(get_args(Reason))}.")
    edges = _edges(driven, drivers, speeding).join(labels, on="way_id", how="inner")
    corrected = [2 * one.way_id + one.backward for one in corrections]
    edges = edges[~(2 * edges["way_id"] + edges["backward"]).isin(corrected)]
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
    most &= streets["distance_m"] >= LEAST_PASS_M * streets["passes"]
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


def _edges(edges: Ragged, drivers: Sequence[str], speeding: pd.DataFrame) -> pd.DataFrame:
    """Each edge driven, but for ferries, with its driver and whether they sped on it."""
    shown = ("way_id", "road_class", "limit_mps", "limit_source", "length_m", "speed_mps")
    frame = pd.DataFrame({name: edges[name] for name in shown}).assign(
        backward=edges["flags"] & MatchFlag.BACKWARD > 0,
        trip=edges.group,
        driver=pd.factorize(pd.Series(drivers))[0][edges.group],
        sped=_overlaps(edges, speeding),
    )
    return frame[edges["flags"] & MatchFlag.FERRY == 0]


def _overlaps(edges: Ragged, speeding: pd.DataFrame) -> Bools:
    """Whether each edge was driven during one of its trip's events."""
    entry_s = edges["entry_s"]
    exit_s = entry_s + edges["length_m"] / np.where(
        edges["speed_mps"] > 0, edges["speed_mps"], np.inf
    )
    sped = np.zeros(edges.rows, bool)
    spans = speeding[["trajectory", "start_s", "end_s"]]
    for trip, start_s, end_s in spans.itertuples(index=False):
        own = slice(*edges.offsets[trip : trip + 2])
        sped[own] |= (start_s < exit_s[own]) & (entry_s[own] < end_s)
    return sped
