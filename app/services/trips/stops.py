"""The stops between a vehicle's trips."""

from sqlalchemy import column, select, table

from app.db.queries import Cursor, dicts, page
from app.services.jobs import Json
from app.services.trips.trajectories import Filter

_STOPS = table(
    "stops", *map(column, ("fleet_id", "vehicle_id", "kind", "start", "end", "lat", "lon"))
)


def listing(fleet_id: int, which: Filter, after: Cursor, limit: int) -> list[Json]:
    """By vehicle, then start."""
    s = _STOPS.c
    query = select(_STOPS).where(s.fleet_id == fleet_id)
    if which.vehicle_id is not None:
        query = query.where(s.vehicle_id == which.vehicle_id)
    if which.since:
        query = query.where(s.end >= which.since)
    if which.until:
        query = query.where(s.start < which.until)
    if after:  # the view is worked out vehicle by vehicle, so it can skip the earlier ones
        query = query.where(s.vehicle_id >= after[0])
    rows = dicts(page(query, (s.vehicle_id, s.start), after, limit))
    return [row | {"duration_s": (row["end"] - row["start"]).total_seconds()} for row in rows]
