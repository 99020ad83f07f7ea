"""Find a driver's road state by position and heading, or by OSM way."""

import numpy as np

from odograph.arguments import strict
from odograph.destinations.hmm import HiddenMarkovModel
from odograph.destinations.observations import HEADING, INFERRED, LAT, LON
from odograph.destinations.streets import streets_at, way_lines
from odograph.errors import require
from odograph.geo import METRES_PER_DEGREE, bearing_deg, distances_m, wrapped_deg
from odograph.roads.graph import Roads

NEAR_M, FARTHEST_M = 150.0, 5000.0  # from a position to its state: by default, and at most
SAME_WAY_DEG = 60.0


@strict
def road_state_at(
    model: HiddenMarkovModel,
    lat: float,
    lon: float,
    heading_deg: float | None = None,
    within_m: float = NEAR_M,
) -> tuple[int, float] | None:
    """The road state at a position, and its distance in metres. None if none is `within_m`.

    With a heading, the state must face within 60 degrees of it.
    """
    rules = {
        "lat must be -90 to 90, and lon -180 to 180": abs(lat) <= 90 and abs(lon) <= 180,
        f"within_m must be 1 to {FARTHEST_M:,g}": 1 <= within_m <= FARTHEST_M,
        "heading_deg must be -360 to 360": abs(heading_deg or 0) <= 360,
    }
    require("Finding a state", rules)
    roads = model.known.roads
    band = np.flatnonzero(np.abs(roads[:, LAT] - lat) <= within_m / METRES_PER_DEGREE)
    apart_m = distances_m(lat, lon, roads[band, LAT], roads[band, LON])
    turn_deg = 0 * apart_m
    if heading_deg is not None:
        turn_deg = np.abs(wrapped_deg(roads[band, HEADING] - heading_deg))
    near = np.flatnonzero((apart_m <= within_m) & (turn_deg <= SAME_WAY_DEG))
    if not near.size:
        return None
    best = near[np.hypot(apart_m, turn_deg * model.params.metres_per_degree)[near].argmin()]
    return int(band[best]), float(apart_m[best])


@strict
def road_state_on(
    model: HiddenMarkovModel,
    roads: Roads,
    way_id: int,
    heading_deg: float | None = None,
    within_m: float = NEAR_M,
) -> tuple[int, float] | None:
    """As `road_state_at`, for an OSM way: the most visited state on it, at a distance of 0.

    A short way may have none. Then it is the nearest to the way's middle that faces along it.
    """
    known, lines = model.known.roads, way_lines(roads, way_id)
    if not lines:
        return None
    points, margin = np.concatenate(lines), NEAR_M / METRES_PER_DEGREE
    band = (known[:, LAT] >= points[:, LAT].min() - margin) & (
        known[:, LAT] <= points[:, LAT].max() + margin
    )
    if heading_deg is not None:
        band &= np.abs(wrapped_deg(known[:, HEADING] - heading_deg)) <= SAME_WAY_DEG
    states = np.flatnonzero(band)
    states = states[streets_at(roads, known[states, :INFERRED])[0] == way_id]
    if states.size:
        return int(states[model.node_visits[states].argmax()]), 0.0
    line = max(lines, key=len)
    before, after = line[len(line) // 2 - 1], line[len(line) // 2]
    lat, lon = before + wrapped_deg(after - before) / 2
    along_deg = bearing_deg(*before, *after)
    ways = [
        h
        for h in (along_deg, along_deg - 180)
        if heading_deg is None or abs(wrapped_deg(h - heading_deg)) < 90
    ]
    found = [road_state_at(model, lat, float(wrapped_deg(lon)), h, within_m) for h in ways]
    return min(filter(None, found), key=lambda pair: pair[1], default=None)
