"""More for a list of trips: where from and to, events, and the stop after."""

from typing import Any

from sqlalchemy import ColumnElement, func, select

from app.db.queries import dicts, seconds, with_ids
from app.db.tables.drivers import place_names
from app.db.tables.networks import road_ways
from app.db.tables.scoring import trip_events, trip_scores
from app.db.tables.trajectories import trajectories
from app.services.jobs import Json
from odograph.geo import METRES_PER_DEGREE

PLACE_M, STREET_M = 150.0, 100.0
_t = trajectories.c


def added(fleet_id: int, trips: list[Json]) -> list[Json]:
    e, later = trip_events.c, trajectories.alias().c
    standing = select(func.count()).where(e.trajectory_id == _t.id, e.dismissal_id.is_(None))
    scored = select(standing.correlate(trajectories).scalar_subquery())
    resumes = select(func.min(later.start)).where(
        later.fleet_id == fleet_id,
        later.driver_id == _t.driver_id,
        later.start >= _t.end,
        later.id != _t.id,
    )
    query = select(
        _t.id,
        scored.where(trip_scores.c.trajectory_id == _t.id).scalar_subquery().label("events"),
        seconds(resumes.scalar_subquery() - _t.end).label("stop_after_s"),
        _place(fleet_id, _t.start_lat, _t.start_lon).label("origin"),
        _place(fleet_id, _t.end_lat, _t.end_lon).label("destination"),
    )
    rows = dicts(query.where(with_ids(trajectories, fleet_id, [trip["id"] for trip in trips])))
    found = {row["id"]: row for row in rows}
    return [trip | {"details": found.get(trip["id"])} for trip in trips]


def _place(fleet_id: int, lat: Any, lon: Any) -> ColumnElement[Any]:
    """With the name that the driver's place there was given, or else the nearest street's."""
    point = func.ST_Point(lon, lat, 4326)
    p, w = place_names.c, road_ways.c
    to_place = func.ST_DistanceSphere(func.ST_Point(p.lon, p.lat, 4326), point)
    place = select(p.name).where(
        p.fleet_id == fleet_id, p.driver_id == _t.driver_id, to_place <= PLACE_M
    )
    reach_deg = STREET_M / METRES_PER_DEGREE
    box = func.ST_Expand(point, reach_deg / func.greatest(func.cosd(lat), 0.01), reach_deg)
    to_street = func.ST_DistanceSphere(w.geom, point)
    street = select(w.name).where(
        w.fleet_id == fleet_id, w.geom.intersects(box), w.name.is_not(None)
    )
    name = func.coalesce(
        place.order_by(to_place, p.name).limit(1).scalar_subquery(),
        street.where(to_street <= STREET_M).order_by(to_street, w.name).limit(1).scalar_subquery(),
    )
    return func.json_build_object("lat", lat, "lon", lon, "name", name)
