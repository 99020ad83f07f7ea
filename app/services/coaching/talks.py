"""Talks with drivers, and what has changed since each."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from sqlalchemy import Connection, delete, exists, insert, select

from app.db.engine import transaction
from app.db.queries import Cursor, Query, among, page
from app.db.tables.coaching import confirmations, talks
from app.db.tables.scoring import trip_events
from app.db.tables.trajectories import trajectories
from app.services.access import Caller
from app.services.coaching import changes
from app.services.coaching.confirmations import is_about, record
from app.services.errors import not_found
from app.services.fleet_settings import settings_of
from app.services.jobs import Json
from app.services.scoring import events
from app.services.teams import Drivers
from odograph.errors import InputError

_DAY = timedelta(days=1)
_k, _c, _t = talks.c, confirmations.c, trajectories.c


def add(caller: Caller, driver_id: str, talk: Json, event_ids: Sequence[int]) -> Json:
    """Its events count as reviewed. Without a `date`, it was today."""
    fleet_id = caller.fleet_id
    with transaction() as db:
        if not db.scalar(
            select(exists().where(_t.fleet_id == fleet_id, _t.driver_id == driver_id))
        ):
            raise not_found("driver", driver_id)
        today = datetime.now(settings_of(db, fleet_id).zone).date()
        talk = talk | {"date": talk["date"] or today, "created_by": caller.name}
        if talk["date"] > today + _DAY:  # the caller's own day may be ahead of the fleet's
            raise InputError("invalid_request", "Record a talk once it has taken place.")
        added = insert(talks).values(fleet_id=fleet_id, driver_id=driver_id, **talk)
        talk_id = db.execute(added.returning(_k.id)).scalar_one()
        found = events.by_id(db, fleet_id, event_ids)
        for event_id in dict.fromkeys(event_ids):
            if found.get(event_id, {}).get("driver_id") != driver_id:
                raise not_found("event", event_id)
            record(db, caller, confirmations, found[event_id], talk_id=talk_id)
        return _described(db, fleet_id, select(talks).filter_by(id=talk_id))[0]


def get(fleet_id: int, talk_id: int) -> Json:
    with transaction() as db:
        found = _described(db, fleet_id, select(talks).filter_by(fleet_id=fleet_id, id=talk_id))
    if not found:
        raise not_found("talk", talk_id)
    return found[0]


def listing(fleet_id: int, drivers: Drivers, after: Cursor, limit: int) -> list[Json]:
    """The latest first."""
    query = select(talks).filter_by(fleet_id=fleet_id)
    if drivers is not None:
        query = query.where(among(_k.driver_id, drivers))
    with transaction() as db:
        return _described(
            db, fleet_id, page(query, (_k.date, _k.id), after, limit, descending=True)
        )


def remove(fleet_id: int, talk_id: int) -> None:
    with transaction() as db:
        if not db.execute(delete(talks).filter_by(fleet_id=fleet_id, id=talk_id)).rowcount:
            raise not_found("talk", talk_id)


def _described(db: Connection, fleet_id: int, query: Query) -> list[Json]:
    rows = db.execute(query).all()
    about = select(_c.talk_id, trip_events.c.id).select_from(events.WITH_TRIPS).where(*is_about(_c))
    about = about.where(among(_c.talk_id, [row.id for row in rows]))
    pairs = db.execute(about.order_by(trip_events.c.start)).all()
    found = events.by_id(db, fleet_id, [id for _, id in pairs])
    discussed: dict[int, dict[int, Json]] = defaultdict(dict)
    for talk_id, event_id in pairs:
        if event_id in found:
            discussed[talk_id][event_id] = found[event_id]
    since = {day: _since(db, fleet_id, day) for day in {row.date for row in rows}}
    return [
        row._asdict()
        | {
            "events": list(discussed[row.id].values()),
            "change": since[row.date].get(row.driver_id) or changes.described({}),
        }
        for row in rows
    ]


def _since(db: Connection, fleet_id: int, day: date) -> dict[str, Json]:
    """The day itself is neither before the talk nor after it."""
    before, after = (day - changes.SPAN, day), (day + _DAY, day + _DAY + changes.SPAN)
    return changes.between(db, fleet_id, before, after)
