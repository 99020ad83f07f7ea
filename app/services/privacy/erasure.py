"""Erasing a driver, a vehicle or a period: on request, or when its retention ends.

The fixes and people's records go in the transaction that accepts the erasure. The usual stages then
redo all that came of them. Any job that does a whole fleet's work finishes what is left.
"""

import time
from datetime import UTC, datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, delete, exists, func, insert, select, update

from app.db.engine import transaction
from app.db.tables.erasures import erasures
from app.db.tables.fleets import fleets
from app.services import jobs
from app.services.errors import again_after_deadlock, not_found
from app.services.intake import batches, vehicles
from app.services.intake.uploads import wait_until_read
from app.services.jobs import FollowUp, Job, Request, Stage, pruning
from app.services.privacy import fixes, records, uploads
from app.services.privacy.subjects import Erased, Subject
from app.services.privacy.uploads import Discarded
from app.services.scoring import fitting
from odograph.errors import InputError
from odograph.units import DAY_S

_e = erasures.c
_INCOMPLETE = _e.subject.is_not(None)


class ErasureRequest(Request):
    kind = "erasure"
    erasure_id: int


class Begun(BaseModel):
    """An erasure whose fixes were gone before this job cut the trips and relearned the drivers."""

    erasure_id: int


class ErasureResult(BaseModel):
    kind: Literal["erasure"] = "erasure"
    fixes: int = Field(description="Erased. One that two uploads sent counts twice.")
    discarded_uploads: int = Field(description="How many are in `discarded`.")
    discarded: list[Discarded] = Field(
        [], description="Previewed and failed uploads that held the subject, or could not be read."
    )
    follow_ups: list[FollowUp]


@again_after_deadlock
def erase(fleet_id: int, subject: Subject, *, must_exist: bool = False) -> UUID:
    if subject == Subject():
        raise InputError("invalid_request", "Name a driver_id, a vehicle_id, or a period.")
    if subject.since_s >= subject.until_s:
        raise InputError("invalid_request", "`from` must be before `to`.")
    wait_until_read(fleet_id)
    with transaction() as db:
        if subject.vehicle_id is not None:
            subject.vehicle_id = vehicles.present_name(db, fleet_id, subject.vehicle_id)
        same = exists().where(_e.fleet_id == fleet_id, _e.subject == subject.model_dump())
        under_way = db.scalar(select(same))
        erasure_id = _accept(db, fleet_id, subject)
        known = under_way or (
            subject.is_a_driver and records.knows_driver(db, fleet_id, *subject.names)
        )
        erased = _erase_facts(db, fleet_id, erasure_id, subject)
        if must_exist and not (erased.known or known):  # a slip must not look like success
            raise not_found("driver" if subject.driver_id else "vehicle", *subject.names)
        return jobs.submit(db, fleet_id, ErasureRequest(erasure_id=erasure_id))


def enforce_retention(db: Connection) -> None:
    """Whole UTC days go at once, so that driver models are refitted once a day at most."""
    days = fleets.c.settings["retention_days"].as_integer()
    busy = exists().where(_e.fleet_id == fleets.c.id, _INCOMPLETE)
    for fleet_id, retention_days in db.execute(
        select(fleets.c.id, days).where(days > 0, ~busy)
    ).all():
        until_s = (time.time() // DAY_S - retention_days) * DAY_S
        until = datetime.fromtimestamp(until_s, UTC)
        if batches.any_before(db, fleet_id, until_s) or uploads.unread(db, fleet_id, until):
            erasure_id = _accept(db, fleet_id, Subject(until_s=until_s, expired=True))
            jobs.submit(db, fleet_id, ErasureRequest(erasure_id=erasure_id))


def drop_old_erasures(db: Connection) -> None:
    db.execute(delete(erasures).where(~_INCOMPLETE, _e.created_at < func.now() - pruning.KEPT))


def _accept(db: Connection, fleet_id: int, subject: Subject) -> int:
    added = insert(erasures).values(fleet_id=fleet_id, subject=subject.model_dump())
    return db.execute(added.returning(_e.id)).scalar_one()


def _erase_facts(db: Connection, fleet_id: int, erasure_id: int, subject: Subject) -> Erased:
    if subject.expired:
        fitting.freeze_before(db, fleet_id, subject.until_s)
    erased, count = fixes.erase(db, fleet_id, subject)
    records.drop_facts(db, fleet_id, subject, erased.spans)
    done = update(erasures).filter_by(id=erasure_id)
    db.execute(done.values(erased=erased.model_dump(mode="json"), fixes=count))
    return erased


def _held(db: Connection, erasure_id: int) -> Row[Any] | None:
    """None if another job has completed it."""
    row = select(erasures).where(_e.id == erasure_id, _INCOMPLETE)
    return db.execute(row.with_for_update()).first()


def _plan(db: Connection, job: Job) -> list[int]:
    waiting = select(_e.id).where(_e.fleet_id == job.fleet_id, _INCOMPLETE)
    return list(db.scalars(waiting.order_by(_e.id)))


def _erase(db: Connection, job: Job, erasure_id: int) -> Begun:
    if (row := _held(db, erasure_id)) and row.discarded is None:
        fleet_id, subject = job.fleet_id, Subject(**row.subject)
        erased = Erased(**row.erased) if row.erased else _erase_facts(db, fleet_id, row.id, subject)
        before = datetime.fromtimestamp(subject.until_s, UTC) if subject.expired else row.created_at
        discarded = uploads.discard(db, fleet_id, subject, erased, before)
        uploads.redact(db, fleet_id, subject, erased.senders)
        listed = [upload.model_dump(mode="json") for upload in discarded]
        db.execute(update(erasures).filter_by(id=erasure_id).values(discarded=listed))
    return Begun(erasure_id=erasure_id)


def _plan_sweep(db: Connection, job: Job) -> list[int]:
    return sorted({begun.erasure_id for begun in job.results(db, Begun)} & set(_plan(db, job)))


def _sweep(db: Connection, job: Job, erasure_id: int) -> None:
    if row := _held(db, erasure_id):
        records.sweep(db, job.fleet_id, Subject(**row.subject), Erased(**row.erased))
        db.execute(update(erasures).filter_by(id=erasure_id).values(subject=None, erased=None))
        counted = update(fleets).filter_by(id=job.fleet_id).values(erasures=fleets.c.erasures + 1)
        db.execute(counted)


def summarise(db: Connection, job: Job) -> ErasureResult:
    row = db.execute(select(erasures).filter_by(id=job.request(ErasureRequest).erasure_id)).one()
    return ErasureResult(
        fixes=row.fixes,
        discarded_uploads=len(row.discarded),
        discarded=row.discarded,
        follow_ups=job.follow_ups(db),
    )


ERASE = Stage("erase", _erase, _plan)
SWEEP = Stage("sweep", _sweep, _plan_sweep, weight=0.1)
