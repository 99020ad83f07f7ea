"""The stops between a vehicle's trips."""

from datetime import UTC, datetime

from sqlalchemy import text

from app.db.engine import transaction
from app.db.queries import Cursor
from app.db.tables.stops import stops_query
from app.services.jobs import Json
from app.services.trips.filters import Filter

_EARLIEST, _LATEST = (time.replace(tzinfo=UTC) for time in (datetime.min, datetime.max))  # noqa: DTZ901
_ITS_TRIPS = "FROM trajectories WHERE (fleet_id, vehicle_id) = (v.fleet_id, v.vehicle_id)"
_LONGEST = '(SELECT max("end" - start) FROM trajectories WHERE fleet_id = :fleet_id)'
_CURSOR = "CASE WHEN v.vehicle_id = :after_vehicle THEN :after_start ELSE '-infinity' END"
_FROM = f"greatest(:since, {_CURSOR})"
# A page needs only some of a vehicle's trips. They run from any that overlaps the last one before
# the page, until the period is over or a page's worth of them have begun after a stop.
_TRIPS = f"""t.start BETWEEN coalesce(
    (SELECT max(start) {_ITS_TRIPS} AND start < {_FROM}) - {_LONGEST}, '-infinity'
) AND least('infinity', (SELECT min(start) {_ITS_TRIPS} AND start >= :until), (
    SELECT start FROM (
        SELECT id, start {_ITS_TRIPS} AND start >= {_FROM} ORDER BY start
    ) begun WHERE start >= :until OR NOT EXISTS (
        SELECT {_ITS_TRIPS} AND id <> begun.id AND "end" >= begun.start - interval '1 s'
           AND start BETWEEN begun.start - {_LONGEST} - interval '1 s' AND begun.start
    ) ORDER BY start OFFSET :limit LIMIT 1
))"""
_STOPS = f's."end" >= :since AND s.start < :until AND s.start > {_CURSOR}'
_PAGE = text(f"""
    SELECT vehicle_id, kind, start, "end", lat, lon, date_part('epoch', "end" - start) AS duration_s
    FROM ({stops_query(_TRIPS, _STOPS, ":limit")}) stops
    WHERE fleet_id = :fleet_id AND vehicle_id >= :after_vehicle
      AND (CAST(:vehicle_id AS text) IS NULL OR vehicle_id = :vehicle_id)
    ORDER BY vehicle_id, start LIMIT :limit
""")


def listing(fleet_id: int, which: Filter, after: Cursor, limit: int) -> list[Json]:
    """By vehicle, then start."""
    after_vehicle, after_start = after or ("", _EARLIEST)
    given = {
        "fleet_id": fleet_id,
        "vehicle_id": which.vehicle_id,
        "since": which.since or _EARLIEST,
        "until": which.until or _LATEST,
        "after_vehicle": after_vehicle,
        "after_start": after_start,
        "limit": limit,
    }
    with transaction() as db:
        return [row._asdict() for row in db.execute(_PAGE, given)]
