"""The limit in force: the map's, with a reviewer's corrections and the vehicle's cap."""

from dataclasses import replace

import numpy as np
import pandas as pd

from odograph.arrays import Array, Floats32
from odograph.events.params import EventParams
from odograph.events.review import Review
from odograph.matching.matched import Matched, MatchFlag, as_matched
from odograph.matching.words import EVENT_LIMIT_SOURCES
from odograph.ragged import Ragged
from odograph.roads.laws import laws, regions_at
from odograph.roads.limits import CEILING, LEGAL_DEFAULT, vehicle_codes
from odograph.slicing.route import at_most
from odograph.trajectories import Trajectories
from odograph.units import KMH_PER_MPS

CORRECTED, VEHICLE_CAP = map(EVENT_LIMIT_SOURCES.index, ("corrected", "vehicle_cap"))


def limits_in_force(
    source: Matched | Trajectories, params: EventParams | None = None, review: Review | None = None
) -> Matched:
    """The same trips, with the limits that their drivers are held to.

    `limit_source` is then an index into `EVENT_LIMIT_SOURCES`. The new column `at_most` marks
    where the true limit may be lower: under an inferred one, or a cap on a road with none known.
    """
    matched, params = as_matched(source), params or EventParams()
    cap_kmh = params.rules(matched.trajectories.trips["vehicle_type"])["cap_kmh"]
    cap_mps = (cap_kmh / KMH_PER_MPS).astype(np.float32)
    fixes, path, edges = (
        _in_force(matched, table, cap_mps, params.inferred_limits, review or Review())
        for table in (matched.fixes, matched.path, matched.edges)
    )
    return replace(matched, fixes=fixes, path=path, edges=edges)


def _in_force(
    matched: Matched, table: Ragged, cap_mps: Floats32, inferred: bool, review: Review
) -> Ragged:
    if not table.columns:  # edges that were not loaded
        return table
    limit_mps, source = table["limit_mps"].copy(), table["limit_source"].copy()
    if not inferred:
        limit_mps[source == CEILING] = np.nan
        source[source == CEILING] = 0
    unsure = at_most(table) | np.isnan(limit_mps)
    if review.corrections:
        true_mps = {2 * c.way_id + c.backward: c.limit_mps for c in review.corrections}
        keys = 2 * table["way_id"] + (table["flags"] & MatchFlag.BACKWARD > 0)
        row = pd.Index(true_mps).get_indexer(keys)
        at = np.flatnonzero(row >= 0)
        road_mps = np.array(list(true_mps.values()), np.float32)[row[at]]
        own_mps, own_source = _vehicles_own(matched, table.where(row >= 0))
        limit_mps[at], unsure[at] = np.minimum(own_mps, road_mps), False
        source[at] = np.where(own_mps < road_mps, own_source, CORRECTED)
    if not np.isnan(cap_mps).all():
        cap_mps = cap_mps[table.group]
        capped = ~(limit_mps <= cap_mps) & (cap_mps > 0)
        limit_mps[capped], source[capped] = cap_mps[capped], VEHICLE_CAP
    return table.assign(limit_mps=limit_mps, limit_source=source, at_most=unsure)


def _vehicles_own(matched: Matched, rows: Ragged) -> tuple[Floats32, Array]:
    """The limit that binds the vehicle whatever the road's is (inf: none), and its source.

    Where the map's limit for all traffic hid it, it is the highest that the law allows that type
    of vehicle on any road.
    """
    vehicle = vehicle_codes(matched.trajectories.trips["vehicle_type"].tolist())[rows.group]
    flagged = rows["flags"] & MatchFlag.VEHICLE_LIMIT > 0
    own_mps = np.where(flagged, rows["limit_mps"], np.float32(np.inf))
    hidden = (vehicle > 0) & ~flagged
    if hidden.any():
        region = _regions(matched.path, rows["way_id"][hidden])
        law_mps = laws().vehicle_mps.max(axis=1)[region, vehicle[hidden]]
        own_mps[hidden] = np.fmax(law_mps, rows["limit_mps"][hidden])  # a tag overrides the law
    mapped = flagged & (rows["limit_source"] != CEILING)
    return own_mps, np.where(mapped, rows["limit_source"], LEGAL_DEFAULT)


def _regions(path: Ragged, way_ids: Array) -> Array:
    """The row of `laws()` for each way, by a point of the path. -1 if the path has none on it."""
    on = np.flatnonzero(np.isin(path["way_id"], way_ids))
    ways, first = np.unique(path["way_id"][on], return_index=True)
    found = regions_at(path["lat"][on[first]], path["lon"][on[first]])
    return np.append(found, -1)[pd.Index(ways).get_indexer(way_ids)]
