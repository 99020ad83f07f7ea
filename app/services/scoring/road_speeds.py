"""Speeds by road, from the stored edges of a fleet's trips."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from sqlalchemy import Connection, select

from app.db.engine import transaction
from app.db.tables.networks import networks
from app.db.tables.trajectories import trajectories
from app.services.frames import kmh, rounded
from app.services.networks import graphs
from app.services.scoring import corrections
from app.services.trips.filters import Box, Filter
from app.services.trips.stored import load_edges
from odograph.arrays import Array, Bools
from odograph.errors import InputError
from odograph.roads.frames import named_ways
from odograph.speeds_by_road import passes, summarise

MOST_TRIPS = 50_000
_TRIPS_AT_ONCE = 2_000
_t = trajectories.c


class Wanted(NamedTuple):
    """The passes that begin in the filter's period, on the ways that reach into its box."""

    trips: Filter
    by: Sequence[str]
    timezone: str
    way_ids: Sequence[int] = ()  # none: all
    min_passes: int = 1


def table(fleet_id: int, wanted: Wanted) -> pd.DataFrame:
    """By way, direction and `by`. `geometry` holds shapely's lines."""
    with transaction() as db:
        query = select(_t.id).where(*wanted.trips.conditions(db, fleet_id)).order_by(_t.id)
        ids = db.scalars(query.limit(MOST_TRIPS + 1)).all()
        if len(ids) > MOST_TRIPS:
            detail = f"That is over {MOST_TRIPS:,} trips. Narrow it with from and to, or bbox."
            raise InputError("too_many_trips", detail)
        starts = range(0, max(len(ids), 1), _TRIPS_AT_ONCE)
        found = [_passes(db, fleet_id, ids[at : at + _TRIPS_AT_ONCE], wanted) for at in starts]
        speeds = summarise(pd.concat(found, ignore_index=True), wanted.by)
        speeds = speeds[speeds["passes"] >= wanted.min_passes].reset_index(drop=True)
        names, lines = _described(db, fleet_id, speeds)
    columns = {
        **speeds[["way_id", "direction"]],
        "name": pd.array(names, "str"),
        **speeds[[*wanted.by, "road_class"]],
        "speed_limit_kmh": kmh(speeds["limit_mps"]),
        "speed_limit_source": speeds["limit_source"],
        **speeds[["passes", "vehicles"]],
        "distance_m": rounded(speeds["distance_m"], 1),
        **{f"{n}_kmh": kmh(speeds[f"{n}_mps"]) for n in ("mean", "p15", "median", "p85", "std")},
        "interval_s": rounded(speeds["interval_s"], 3),
        "geometry": lines,
    }
    frame = pd.DataFrame(columns)
    return frame[_reach_into(lines, wanted.trips.bbox)] if wanted.trips.bbox else frame


def _passes(db: Connection, fleet_id: int, ids: Sequence[int], wanted: Wanted) -> pd.DataFrame:
    driven = corrections.applied(db, fleet_id, load_edges(db, fleet_id, ids))
    found = passes(driven.edges, driven.trajectories.trips.assign(timezone=wanted.timezone))
    if wanted.way_ids:
        found = found[found["way_id"].isin(wanted.way_ids)]
    if since := wanted.trips.since:
        found = found[found["entry_s"] >= since.timestamp()]
    if until := wanted.trips.until:
        found = found[found["entry_s"] < until.timestamp()]
    return found


def _described(db: Connection, fleet_id: int, speeds: pd.DataFrame) -> tuple[Array, Array]:
    """Each row's name and line, from the newest network that has its way."""
    keys = np.column_stack([speeds["way_id"], speeds["direction"] == "backward"])
    roads_driven, row = np.unique(keys, axis=0, return_inverse=True)
    names, lines = np.full((2, len(roads_driven)), None)
    newest_first = select(networks.c.id).filter_by(fleet_id=fleet_id).order_by(-networks.c.serial)
    for network_id in db.scalars(newest_first).all():
        lacking = shapely.is_missing(lines)
        if lacking.any() and (roads := graphs.opened(db, network_id)):
            way_id, backward = roads_driven[lacking].T
            names[lacking], lines[lacking] = named_ways(roads.ways, way_id, backward > 0)
    return names[row], shapely.transform(lines, lambda points: points.round(7))[row]


def _reach_into(lines: Array, box: Box) -> Bools:
    west, south, east, north = box
    sides = [(west, east)] if west <= east else [(west, 180), (-180, east)]
    return np.any([shapely.intersects(lines, shapely.box(w, south, e, north)) for w, e in sides], 0)
