"""Dismissing events and correcting limits. A decision is undone, never deleted."""

from typing import Any, Literal
from uuid import UUID

import numpy as np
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
from app.db.queries import looked_up
from app.db.tables.scoring import WAY_KEY, dismissals, trip_scores
from app.db.tables.trajectories import trajectories
from app.services import jobs, versions
from app.services.access import Caller
from app.services.intake.vehicles import present_name
from app.services.jobs import Job, Json, Request, Stage
from app.services.scoring import assessing, corrections, events, review_log
from app.services.scoring.review_log import TABLES, Decision
from app.services.trips import staleness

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
    """Dismissing an event twice records it once, with both notes."""
    with transaction() as db:
        lock(db, caller.fleet_id, "dismissals")
        event = events.find(db, caller.fleet_id, event_id)
        key = {name: event[name] for name in ("vehicle_id", "kind", "start", "end")}
        standing = select(dismissals.c.id).filter_by(fleet_id=caller.fleet_id, undone_at=None)
        known = db.scalar(standing.filter_by(**key))
        known = known or db.scalar(standing.filter_by(id=event["dismissal_id"]))
        return _decide(db, caller, "dismissal", known, key | {"note": note})


def correct_limit(caller: Caller, asked: Json) -> UUID:
    """A correction that is already in force is recorded once, with both notes."""
    with transaction() as db:
        lock(db, caller.fleet_id, "limit corrections")
        where = (asked[name] for name in ("way_id", "direction", "extent"))
        row = asked | corrections.proposed(db, caller.fleet_id, *where)
        known = corrections.same_in_force(db, caller.fleet_id, row)
        return _decide(db, caller, "limit_correction", known, row)


def undo(caller: Caller, decision: Decision, decision_id: int) -> UUID:
    with transaction() as db:
        review_log.find(db, caller.fleet_id, decision, decision_id)
        standing = update(TABLES[decision]).filter_by(id=decision_id, undone_at=None)
        db.execute(standing.values(undone_at=func.now(), undone_by=caller.name, applied=False))
        return _apply(db, caller.fleet_id, decision, decision_id)


def _decide(
    db: Connection, caller: Caller, decision: Decision, known_id: int | None, row: Json
) -> UUID:
    table = TABLES[decision]
    if known_id is None:
        added = insert(table).values(fleet_id=caller.fleet_id, created_by=caller.name, **row)
        known_id = db.execute(added.returning(table.c.id)).scalar_one()
    elif row["note"]:
        _add_note(db, caller, table, known_id, row["note"])
    return _apply(db, caller.fleet_id, decision, known_id)


def _add_note(db: Connection, caller: Caller, table: Table, decision_id: int, note: str) -> None:
    """On a line of its own after its writer's name, unless it is only being sent again.

    A first note by the one who decided needs no name.
    """
    this = table.c.id == decision_id
    notes, first_writer = db.execute(select(table.c.note, table.c.created_by).where(this)).one()
    signed = f"{caller.name}: {note}"
    if not notes:
        notes = note if caller.name == first_writer else signed
    elif not any(f"\n{signed}\n" in f"\n{text}\n" for text in (notes, f"{first_writer}: {notes}")):
        notes += f"\n{signed}"
    db.execute(update(table).where(this).values(note=notes))


def _apply(db: Connection, fleet_id: int, decision: Decision, decision_id: int) -> UUID:
    return jobs.submit(db, fleet_id, ReviewRequest(decision=decision, decision_id=decision_id))


def _plan(db: Connection, job: Job) -> list[None]:
    waiting = (exists().where(t.c.fleet_id == job.fleet_id, ~t.c.applied) for t in TABLES.values())
    return [None] if db.scalar(select(or_(*waiting))) else []


def _outdate(db: Connection, job: Job, _: None) -> None:
    """Mark the trips that new decisions bear on, once the steps that did not know them are over."""
    lock(db, job.fleet_id, assessing.REVIEWS_LOCK)
    for table in TABLES.values():
        waiting = update(table).filter_by(fleet_id=job.fleet_id, applied=False).values(applied=True)
        for row in db.execute(waiting.returning(table)).all():
            if table is dismissals:
                scored = select(_s.trajectory_id).where(_s.fleet_id == job.fleet_id)
                ids = db.scalars(scored.where(_during(db, row)))
                staleness.outdate_scores(db, staleness.hold(db, ids))
            else:  # slices read limits too, and the ways of a trip are known once it is scored
                known = _s.trajectory_id == _t.id, _s.version != versions.OUTDATED
                elsewhere = looked_up(*known, ~_along(row))
                staleness.outdate_analyses(db, job.fleet_id, staleness.HAS_ANALYSIS, ~elsewhere)


def _during(db: Connection, dismissal: Row[Any]) -> ColumnElement[bool]:
    name = present_name(db, dismissal.fleet_id, dismissal.vehicle_id)
    trips = select(_t.id).filter_by(fleet_id=dismissal.fleet_id, vehicle_id=name)
    return _s.trajectory_id.in_(trips.where(_t.start <= dismissal.end, _t.end >= dismissal.start))


def _along(correction: Row[Any]) -> ColumnElement[bool]:
    keys = np.array(corrections.way_ids(correction._mapping)).astype(WAY_KEY)
    return or_(*(func.pg_catalog.position(_s.ways, literal(key.tobytes())) > 0 for key in keys))


def summarise(db: Connection, job: Job) -> ReviewResult:
    asked = job.request(ReviewRequest)
    url = f"/v1/{asked.decision.replace('_', '-')}s/{asked.decision_id}"
    return ReviewResult(**asked.model_dump(), url=url, trajectories=staleness.count_redone(db, job))


OUTDATE = Stage("review", _outdate, _plan, weight=0.1)
