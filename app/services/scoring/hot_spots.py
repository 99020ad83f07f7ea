"""Where events gather."""

from dataclasses import replace

from sqlalchemy import Connection, Row, case, func, select

from app.db.engine import transaction
from app.db.tables.scoring import trip_events
from app.services import caches
from app.services.intake import uploads
from app.services.jobs import Json
from app.services.scoring import periods
from app.services.scoring.events import WITH_TRIPS, Choice, road_name
from odograph.events import KINDS
from odograph.geo import METRES_PER_DEGREE

_e = trip_events.c
_pages: caches.Recent[list[Json]] = caches.Recent(16)


def listing(fleet_id: int, choice: Choice, size_m: float, rows: slice) -> list[Json]:
    """Squares of the map, by the summed severity of the events in them that stand."""
    with transaction() as db:
        # Events change only with their trips' scores. The trips of an upload change with its job.
        stamp = periods.stamp(db, fleet_id, periods.Period())
        if stamp and choice.trips.upload_id and not uploads.is_done(db, choice.trips.upload_id):
            stamp = None
        key = fleet_id, choice, size_m, rows.start, rows.stop
        return _pages.get(key, stamp, lambda: _gathered(db, fleet_id, choice, size_m, rows))


def _gathered(
    db: Connection, fleet_id: int, choice: Choice, size_m: float, rows: slice
) -> list[Json]:
    step_deg = size_m / METRES_PER_DEGREE
    row = func.floor(_e.lat / step_deg)
    column = func.floor(_e.lon * func.cosd((row + 0.5) * step_deg) / step_deg)
    placed = select(trip_events, row.label("row"), column.label("col")).select_from(WITH_TRIPS)
    e = placed.where(*replace(choice, dismissed=False).conditions(db, fleet_id)).subquery().c
    way_id, severity = func.mode().within_group(e.way_id), func.sum(e.severity)
    spots = select(
        func.avg(e.lat).label("lat"),
        func.avg(e.lon).label("lon"),
        func.count().label("events"),
        func.count(e.driver_id.distinct()).label("drivers"),
        severity.label("severity"),
        way_id.label("way_id"),
        func.max(case((e.way_id.is_not(None), e.trajectory_id))).label("trajectory_id"),
        *(func.count().filter(e.kind == kind).label(kind) for kind in KINDS),
        *(func.min(e[name]).label(side) for name, side in (("lon", "west"), ("lat", "south"))),
        *(func.max(e[name]).label(side) for name, side in (("lon", "east"), ("lat", "north"))),
    )
    spots = spots.group_by(e.row, e.col).order_by(severity.desc(), e.row, e.col)
    shown = spots.slice(rows.start, rows.stop).subquery().c
    query = select(*shown, road_name(shown)).order_by(shown.severity.desc(), shown.lat, shown.lon)
    return [
        spot
        | {name: round(spot[name], 6) for name in ("lat", "lon", "severity")}
        | {"kinds": {kind: spot[kind] for kind in KINDS if spot[kind]}}
        | {"bbox": [spot[side] for side in ("west", "south", "east", "north")]}
        for spot in map(Row._asdict, db.execute(query))
    ]
