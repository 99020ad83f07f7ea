"""The limit in force: the map's, with a reviewer's corrections and the vehicle's cap."""

from dataclasses import replace

import numpy as np
import pandas as pd

from odograph.arrays import Floats32
from odograph.events.params import EventParams
from odograph.events.review import Review
from odograph.matching.matched import Matched, MatchFlag, as_matched
from odograph.matching.words import EVENT_LIMIT_SOURCES
from odograph.ragged import Ragged
from odograph.roads.limits import CEILING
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
        _in_force(table, cap_mps, params.inferred_limits, review or Review())
        for table in (matched.fixes, matched.path, matched.edges)
    )
    return replace(matched, fixes=fixes, path=path, edges=edges)


def _in_force(table: Ragged, cap_mps: Floats32, inferred: bool, review: Review) -> Ragged:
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
        limit_mps[row >= 0] = np.array(list(true_mps.values()))[row[row >= 0]]
        source[row >= 0], unsure[row >= 0] = CORRECTED, False
    if not np.isnan(cap_mps).all():
        cap_mps = cap_mps[table.group]
        capped = ~(limit_mps <= cap_mps) & (cap_mps > 0)
        limit_mps[capped], source[capped] = cap_mps[capped], VEHICLE_CAP
    return table.assign(limit_mps=limit_mps, limit_source=source, at_most=unsure)
