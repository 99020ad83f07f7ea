"""Dismissing events and correcting limits. A decision is undone, never deleted."""

from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field
from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Table,
    exists,
    func,
    insert,
    literal,
    or_,
    select,
    update,
)

from app.db.engine import lock, transaction
from app.db.queries import Cursor, dicts, page
from app.db.tables.fleets import api_keys
from app.db.tables.networks import networks, road_ways
from app.db.tables.scoring import dismissals, limit_corrections, trip_scores
from app.db.tables.trajectories import trajectories
from app.services import jobs
from app.services.access import Caller
from app.services.errors import not_found
from app.services.intake.vehicles import present_name
from app.services.jobs import Job, Json, Request, Stage
from app.services.scoring import assessing, events
from app.services.trips import staleness

Decision = Literal["dismissal", "limit_correction"]
_TABLES: dict[str, Table] = {"dismissal": dismissals, "limit_correction": limit_corrections}
_s, _t = trip_scores.c, trajectories.c


class ReviewRequest(Request):
    kind = "review"
    decision: Decision
    decision_id: int


class ReviewResult(BaseModel):
    kind: Literal["review"] = "review"
    decision: Decision
    decision_id: int
    url: str = Field(description="DELETE it to undo the decision.")
    trajectories: int = Field(description="How many were scored again.")


def dismiss(caller: Caller, event_id: int, note: str | None) -> UUID:
    """Dismissing an event twice records it once."""
    with transaction() as db:
        lock(db, caller.fleet_id, "dismissals")
        event = events.find(db, caller.fleet_id, event_id)
        key = {name: event[name] for name in ("vehicle_id", "kind", "start", "end")}
        standing = select(dismissals.c.id).filter_by(fleet_id=caller.fleet_id, undone_at=None)
        known = db.scalar(standing.filter_by(**key))
        known = known or db.scalar(standing.filter_by(id=event["dismissal_id"]))
        decision_id = known or _record(db, caller, dismissals, key | {"note": note})
        return _apply(db, caller.fleet_id, "dismissal", decision_id)


def correct_limit(caller: Caller, correction: Json) -> UUID:
    own = select(networks.c.id).filter_by(fleet_id=caller.fleet_id)
    way = road_ways.c.network_id.in_(own), road_ways.c.way_id == correction["way_id"]
    with transaction() as db:
        if not db.scalar(select(exists().where(*way))):
            raise not_found("way", correction["way_id"])
        decision_id = _record(db, caller, limit_corrections, correction)
        return _apply(db, caller.fleet_id, "limit_correction", decision_id)


def undo(caller: Caller, decision: Decision, decision_id: int) -> UUID:
    table = _TABLES[decision]
    with transaction() as db:
        _find(db, caller.fleet_id, decision, decision_id)
        standing = update(table).filter_by(id=decision_id, undone_at=None)
        db.execute(standing.values(undone_at=func.now(), undone_by=_name(caller), applied=False))
        return _apply(db, caller.fleet_id, decision, decision_id)


def get(fleet_id: int, decision: Decision, decision_id: int) -> Json:
    with transaction() as db:
        return _find(db, fleet_id, decision, decision_id)


def listing(fleet_id: int, decision: Decision, after: Cursor, limit: int) -> list[Json]:
    """Newest first, the undone too."""
    table = _TABLES[decision]
    query = select(table).filter_by(fleet_id=fleet_id)
    return dicts(page(query, [table.c.id], after, limit, descending=True))


def _find(db: Connection, fleet_id: int, decision: str, decision_id: int) -> Json:
    query = select(_TABLES[decision]).filter_by(fleet_id=fleet_id, id=decision_id)
    if (row := db.execute(query).first()) is None:
        raise not_found(decision, decision_id)
    return row._asdict()


def _name(caller: Caller) -> Any:
    name = select(api_keys.c.name).filter_by(id=caller.key_id).scalar_subquery()
    return func.coalesce(name, f"key {caller.key_id}")


def _record(db: Connection, caller: Caller, table: Table, row: Json) -> int:
    added = insert(table).values(fleet_id=caller.fleet_id, created_by=_name(caller), **row)
    return db.execute(added.returning(table.c.id)).scalar_one()


def _apply(db: Connection, fleet_id: int, decision: Decision, decision_id: int) -> UUID:
    return jobs.submit(db, fleet_id, ReviewRequest(decision=decision, decision_id=decision_id))


def _plan(db: Connection, job: Job) -> list[None]:
    waiting = (exists().where(t.c.fleet_id == job.fleet_id, ~t.c.applied) for t in _TABLES.values())
    return [None] if db.scalar(select(or_(*waiting))) else []


def _outdate(db: Connection, job: Job, _: None) -> None:
    """Mark the trips that new decisions bear on, once the steps that did not know them are over."""
    lock(db, job.fleet_id, assessing.REVIEWS_LOCK)
    for table in _TABLES.values():
        waiting = update(table).filter_by(fleet_id=job.fleet_id, applied=False).values(applied=True)
        for row in db.execute(waiting.returning(table)).all():
            concerned = _during(db, row) if table is dismissals else _along(row)
            ids = db.scalars(select(_s.trajectory_id).where(_s.fleet_id == job.fleet_id, concerned))
            staleness.outdate_scores(db, staleness.hold(db, ids))


def _during(db: Connection, dismissal: Row[Any]) -> ColumnElement[bool]:
    name = present_name(db, dismissal.fleet_id, dismissal.vehicle_id)
    trips = select(_t.id).filter_by(fleet_id=dismissal.fleet_id, vehicle_id=name)
    return _s.trajectory_id.in_(trips.where(_t.start <= dismissal.end, _t.end >= dismissal.start))


def _along(correction: Row[Any]) -> ColumnElement[bool]:
    way = literal(correction.way_id.to_bytes(8, "little", signed=True))
    return func.pg_catalog.position(_s.ways, way) > 0


def summarise(db: Connection, job: Job) -> ReviewResult:
    asked = job.request(ReviewRequest)
    url = f"/v1/{asked.decision.replace('_', '-')}s/{asked.decision_id}"
    return ReviewResult(**asked.model_dump(), url=url, trajectories=staleness.count_redone(db, job))


OUTDATE = Stage("review", _outdate, _plan, weight=0.1)
