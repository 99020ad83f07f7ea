"""Finding trajectories, and reading their summaries and routes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from sqlalchemy import (
    Connection,
    Select,
    case,
    func,
    select,
)

from app.db.engine import transaction
from app.db.packed import unpack
from app.db.queries import Cursor, among, dicts, page
from app.db.tables.live import live_vehicles
from app.db.tables.trajectories import analyses, trajectories
from app.services.errors import Conflict, not_found
from app.services.jobs import Json
from app.services.trips.filters import Filter
from app.services.trips.open_trips import IS_OPEN
from app.services.trips.stored import load_matched
from odograph.geometry import lines
from odograph.matching import Matched
from odograph.ragged import Ragged
from odograph.slicing import DROP_REASONS, explain

_t, _a = trajectories.c, analyses.c


def listing(
    fleet_id: int,
    which: Filter,
    after: Cursor,
    limit: int,
    newest_first: bool = False,
) -> list[Json]:
    """In order of start."""
    with transaction() as db:
        query = _summaries().where(*which.conditions(db, fleet_id))
        query = page(query, (_t.start, _t.id), after, limit, descending=newest_first)
        return _described([row._asdict() for row in db.execute(query)])


def get(fleet_id: int, trajectory_id: int) -> Json:
    rows = dicts(_summaries().where(_t.fleet_id == fleet_id, _t.id == trajectory_id))
    if not rows:
        raise not_found("trajectory", trajectory_id)
    return _described(rows)[0]


def summaries_of(db: Connection, fleet_id: int, ids: Iterable[int]) -> list[Json]:
    query = _summaries().where(_t.fleet_id == fleet_id, among(_t.id, ids)).order_by(_t.start)
    return _described([row._asdict() for row in db.execute(query)])


def require_analysed(db: Connection, fleet_id: int, trajectory_id: int) -> None:
    query = select(_a.trajectory_id).select_from(trajectories.outerjoin(analyses))
    row = db.execute(query.where(_t.fleet_id == fleet_id, _t.id == trajectory_id)).first()
    if row is None:
        raise not_found("trajectory", trajectory_id)
    if row.trajectory_id is None:
        raise Conflict(
            "not_processed", "It is not processed yet. Wait for the fleet's jobs to end."
        )


def matched(db: Connection, fleet_id: int, trajectory_id: int) -> Matched:
    found = load_matched(db, fleet_id, [trajectory_id])
    if not len(found):
        require_analysed(db, fleet_id, trajectory_id)
        raise not_found("trajectory", trajectory_id)
    return found


def route_of(trip: Matched) -> Json:
    """One trip as a GeoJSON feature: a line for each stretch on, or off, the roads."""
    path = trip.path
    begins = np.flatnonzero(np.diff(path["part"][: max(path.rows - 1, 1)], prepend=-2))
    ends = np.append(begins[1:], path.rows - 1)
    coordinates, parts = [], []
    for a, b in zip(begins.tolist(), ends.tolist(), strict=True):
        stretch = Ragged([0, b + 1 - a], {n: path[n][a : b + 1] for n in ("lat", "lon")})
        for line in lines(stretch)[0].geoms:
            coordinates.append(shapely.get_coordinates(line).round(7).tolist())
            parts.append({"matched": bool(path["part"][a] >= 0)})
    properties = {
        "trip_id": trip.trajectories.trips["trip_id"].iloc[0],
        "distance_m": round(float(trip.distance_m[0]), 1),
        "matched_share": float(trip.matched_share[0]),
        "parts": parts,
    }
    geometry = {"type": "MultiLineString", "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _summaries() -> Select[Any]:
    v = live_vehicles.c
    live = select(live_vehicles).where(v.fleet_id == _t.fleet_id, v.vehicle_id == _t.vehicle_id)
    live = live.where(v.trajectory_id == _t.id)

    def so_far(now: Any, stored: Any) -> Any:
        latest = live.with_only_columns(now).scalar_subquery()
        return func.greatest(case((IS_OPEN, latest)), stored)

    return select(
        *(_t[name] for name in ("id", "trip_id", "vehicle_id", "driver_id", "start", "arrived")),
        IS_OPEN.label("provisional"),
        so_far(v.trip_end, _t.end).label("end"),
        so_far(v.trip_fixes, _t.fix_count).label("fixes"),
        _t.set_aside.label("fixes_set_aside"),
        _a.distance_m,
        _a.matched_share,
        _a.network_id,
        _a.slice_count.label("slices"),
        _a.slice_outcomes,
    ).select_from(trajectories.outerjoin(analyses))


def _described(items: list[Json]) -> list[Json]:
    analysed = [item for item in items if item["slice_outcomes"]]
    outcomes = unpack(_a.slice_outcomes, (item["slice_outcomes"] for item in analysed))
    for k, item in enumerate(analysed):
        interval_s = float(outcomes["median_interval_s"][k])
        dropped = zip(DROP_REASONS, outcomes["dropped"][k].tolist(), strict=True)
        item["distance_m"] = round(item["distance_m"], 1)
        item["median_interval_s"] = None if np.isnan(interval_s) else round(interval_s, 3)
        item["no_slices_reason"] = explain(outcomes["reason"][k], interval_s)
        item["slices_dropped"] = {reason: count for reason, count in dropped if count}
    return items
