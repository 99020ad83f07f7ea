"""Each fleet's log of notices: writing it, with the webhooks' outbox, and reading it in order."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

import orjson
from sqlalchemy import Connection, delete, func, select

from app.db.bulk import copy
from app.db.engine import lock, transaction
from app.db.queries import among
from app.db.tables.notifications import deliveries, notifications, webhooks
from app.services.access import Caller

HookType = Literal[
    "job.finished", "trip.opened", "trip.closed", "driving.abnormal", "event", "report.weekly"
]
Type = Literal[HookType, "slice", "prediction", "job.progress"]
KEPT = timedelta(hours=1)

_n = notifications.c


class Notice(NamedTuple):
    type: Type
    body: str  # JSON, on one line
    vehicle_id: str | None = None
    driver_id: str | None = None
    start: datetime | None = None
    end: datetime | None = None


def as_json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_UTC_Z).decode()


def about_trip(kind: Type, trip: dict[str, Any]) -> Notice:
    """`trip` is the body, and has a vehicle, a driver, a start and an end."""
    return Notice(kind, as_json(trip), *(trip[name] for name in Notice._fields[2:]))


def publish(db: Connection, fleet_id: int, notices: Sequence[Notice]) -> None:
    """Call it last in a transaction: the fleet's other publishers wait for the commit."""
    if not notices:
        return
    hooks = select(webhooks.c.id, webhooks.c.types).filter_by(fleet_id=fleet_id, enabled=True)
    for hook_id, types in db.execute(hooks.with_for_update(read=True, key_share=True)).all():
        if wanted := [notice for notice in notices if notice.type in types]:
            columns = _columns(wanted) | {"webhook_id": [hook_id] * len(wanted)}
            copy(db, deliveries, fleet_id, columns)
    lock(db, fleet_id, "notifications")
    copy(db, notifications, fleet_id, _columns(notices))


def _columns(notices: Sequence[Notice]) -> dict[str, Sequence[Any]]:
    return dict(zip(Notice._fields, zip(*notices, strict=True), strict=True))


class Span(NamedTuple):
    """The ids of a fleet's notices. Both are 0 if it has none."""

    oldest: int
    newest: int


def span(fleet_id: int) -> Span:
    query = select(func.min(_n.id), func.max(_n.id)).where(_n.fleet_id == fleet_id)
    with transaction() as db:
        return Span(*(id or 0 for id in db.execute(query).one()))


class Wanted(NamedTuple):
    types: Sequence[str] = ()  # none: all
    vehicle_id: str | None = None
    driver_id: str | None = None


def read(caller: Caller, ids: range, wanted: Wanted, limit: int) -> Sequence[Any]:
    """The first of these notices that the caller may see, as (id, type, body)."""
    query = select(_n.id, _n.type, _n.body).filter_by(fleet_id=caller.fleet_id)
    if caller.drivers is not None:
        query = query.where(among(_n.driver_id, caller.drivers))
    if caller.driver_id is not None:  # a prediction may draw on where others' trips end
        query = query.where(_n.type != "prediction")
    query = query.where(_n.id >= ids.start, _n.id < ids.stop).order_by(_n.id).limit(limit)
    if wanted.types:
        query = query.where(among(_n.type, wanted.types))
    for name in ("vehicle_id", "driver_id"):
        if (value := getattr(wanted, name)) is not None:
            query = query.where(_n[name] == value)
    with transaction() as db:
        return db.execute(query).all()


def drop_old_notices(db: Connection) -> None:
    db.execute(delete(notifications).where(_n.created_at < func.now() - KEPT))
