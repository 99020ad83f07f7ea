"""A driver's objections to events. A dispute's state follows from what became of its event."""

from typing import Literal

from sqlalchemy import Connection, case, delete, func, select, true

from app.db.engine import lock, transaction
from app.db.queries import Cursor, Query, among, page
from app.db.tables.coaching import confirmations, disputes
from app.db.tables.scoring import dismissals, trip_events
from app.services.access import Caller
from app.services.coaching.confirmations import NAMING, is_about, record
from app.services.errors import Conflict, Forbidden, not_found
from app.services.jobs import Json
from app.services.scoring import events
from app.services.teams import Drivers

State = Literal["waiting", "accepted", "rejected", "lapsed"]
_d, _c, _e = disputes.c, confirmations.c, trip_events.c


def open_dispute(caller: Caller, event_id: int, note: str) -> Json:
    if caller.driver_id is None:
        raise Forbidden("drivers_only", "Only its driver can dispute an event. Dismiss it instead.")
    with transaction() as db:
        lock(db, caller.fleet_id, "disputes", [caller.driver_id])
        event = events.find(db, caller.fleet_id, event_id)
        theirs = _rows(caller.fleet_id, frozenset([caller.driver_id]))
        if db.execute(theirs.where(theirs.selected_columns.event_id == event_id)).first():
            raise Conflict("already_disputed", "You have disputed this event already.")
        added = record(db, caller, disputes, event, note=note)
        return _with_events(db, caller.fleet_id, theirs.where(_d.id == added))[0]


def listing(
    fleet_id: int, drivers: Drivers, state: State | None, after: Cursor, limit: int
) -> list[Json]:
    """Newest first."""
    query = page(_rows(fleet_id, drivers, state), [_d.id], after, limit, descending=True)
    with transaction() as db:
        return _with_events(db, fleet_id, query)


def count_waiting(db: Connection, fleet_id: int, drivers: Drivers) -> int:
    waiting = _rows(fleet_id, drivers, "waiting").subquery()
    return db.execute(select(func.count()).select_from(waiting)).scalar_one()


def withdraw(caller: Caller, dispute_id: int) -> None:
    if caller.driver_id is None:
        raise Forbidden("drivers_only", "Only its driver can withdraw a dispute.")
    with transaction() as db:
        row = db.execute(_rows(caller.fleet_id, None).where(_d.id == dispute_id)).first()
        if row is None:
            raise not_found("dispute", dispute_id)
        if row.state != "waiting":
            raise Conflict("dispute_settled", "This dispute is no longer waiting.")
        db.execute(delete(disputes).filter_by(id=dispute_id))


def _rows(fleet_id: int, drivers: Drivers, wanted: State | None = None) -> Query:
    its = select(_e.id, _e.dismissal_id).select_from(events.WITH_TRIPS).where(*is_about(_d))
    event = its.order_by(_e.start).limit(1).lateral()
    same = (_c[name] == _d[name] for name in ("fleet_id", *NAMING[:3]))
    since = _c.start < _d.end, _c.end > _d.start, _c.created_at > _d.created_at
    answer = select(confirmations).where(*same, *since).order_by(_c.id.desc()).limit(1).lateral()
    dismissal = dismissals.alias()
    state = case(
        (event.c.id.is_(None), "lapsed"),
        (event.c.dismissal_id.is_not(None), "accepted"),
        (answer.c.id.is_not(None), "rejected"),
        else_="waiting",
    )
    answered = (
        case((dismissal.c.id.is_(None), answer.c[name]), else_=dismissal.c[name]).label(label)
        for name, label in (("note", "answer"), ("created_by", "answered_by"))
    )
    query = select(disputes, state.label("state"), event.c.id.label("event_id"), *answered)
    query = query.select_from(
        disputes.outerjoin(event, true())
        .outerjoin(answer, true())
        .outerjoin(dismissal, dismissal.c.id == event.c.dismissal_id)
    ).where(_d.fleet_id == fleet_id)
    if drivers is not None:
        query = query.where(among(_d.driver_id, drivers))
    return query.where(state == wanted) if wanted else query


def _with_events(db: Connection, fleet_id: int, query: Query) -> list[Json]:
    rows = db.execute(query).all()
    found = events.by_id(db, fleet_id, [row.event_id for row in rows if row.event_id is not None])
    return [row._asdict() | {"event": found.get(row.event_id)} for row in rows]
