"""Events that a reviewer has looked at and let stand, and the inbox of those that nobody has."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, delete, exists, insert, select

from app.db.engine import transaction
from app.db.queries import Cursor, among, dicts, page
from app.db.tables.coaching import confirmations
from app.db.tables.scoring import trip_events
from app.db.tables.trajectories import trajectories
from app.services.access import Caller
from app.services.errors import Conflict, not_found
from app.services.jobs import Json
from app.services.scoring import events
from app.services.teams import Drivers

NAMING = ("driver_id", "vehicle_id", "kind", "start", "end")  # what a record keeps of its event
_c, _e = confirmations.c, trip_events.c


def is_about(record: Any) -> list[ColumnElement[bool]]:
    """Whether a record, by its columns, is about a row of `trip_events` joined to its trip."""
    same = [record[name] == _e[name] for name in ("fleet_id", "driver_id", "kind")]
    during = record.start < _e.end, record.end > _e.start
    return [*same, *during, record.vehicle_id == trajectories.c.vehicle_id]


UNCONFIRMED = ~exists().where(*is_about(_c))


def record(db: Connection, caller: Caller, table: Table, event: Json, **more: Any) -> int:
    if event["dismissal_id"] is not None:
        raise Conflict("event_dismissed", f"Event {event['id']} is dismissed, and does not count.")
    row = {name: event[name] for name in NAMING} | more
    added = insert(table).values(fleet_id=caller.fleet_id, created_by=caller.name, **row)
    return db.execute(added.returning(table.c.id)).scalar_one()


def confirm(caller: Caller, event_id: int, note: str | None) -> Json:
    with transaction() as db:
        event = events.find(db, caller.fleet_id, event_id)
        added = record(db, caller, confirmations, event, note=note)
        return db.execute(select(confirmations).filter_by(id=added)).one()._asdict()


def listing(fleet_id: int, drivers: Drivers, after: Cursor, limit: int) -> list[Json]:
    """Newest first."""
    query = select(confirmations).filter_by(fleet_id=fleet_id)
    if drivers is not None:
        query = query.where(among(_c.driver_id, drivers))
    return dicts(page(query, [_c.id], after, limit, descending=True))


def undo(fleet_id: int, confirmation_id: int) -> None:
    this = delete(confirmations).filter_by(fleet_id=fleet_id, id=confirmation_id)
    with transaction() as db:
        if not db.execute(this).rowcount:
            raise not_found("confirmation", confirmation_id)
