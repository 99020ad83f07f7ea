"""The list of a fleet's drivers."""

from sqlalchemy import func, select

from app.db.queries import Cursor, dicts, page
from app.db.tables.trajectories import trajectories
from app.services.jobs import Json

_t = trajectories.c


def listing(fleet_id: int, after: Cursor, limit: int, contains: str = "") -> list[Json]:
    query = select(
        _t.driver_id,
        func.count().label("trajectories"),
        func.min(_t.start).label("first_start"),
        func.max(_t.end).label("last_end"),
    )
    query = query.where(_t.fleet_id == fleet_id).group_by(_t.driver_id)
    if contains:
        query = query.where(_t.driver_id.icontains(contains, autoescape=True))
    return dicts(page(query, [_t.driver_id], after, limit))
