"""Take the next step of any job and run it.

A step is held by an advisory lock, which dies with its worker's connection. So a lost step is
free again, and any number of wake-ups, repeated or late, is harmless.
"""

import logging
import time
from contextvars import ContextVar
from typing import Any

from sqlalchemy import Connection, Row, exists, func, select, text, update

from app import queue
from app.db.engine import engine, transaction
from app.db.tables.jobs import jobs, steps
from app.services.errors import TRANSIENT, deadlock, disk_full
from app.services.jobs.model import Job, kind_named
from app.services.jobs.scheduling import advance, halt, note_change
from odograph.errors import InputError

MAX_ATTEMPTS = 10

log = logging.getLogger(__name__)
_running: ContextVar[int] = ContextVar("step")

# The inner query is kept apart by OFFSET, so that only the row returned is locked.
_CLAIM = text("""
    SELECT id, more FROM (
        SELECT id, lead(id) OVER (ORDER BY due_at, id) IS NOT NULL AS more
        FROM steps WHERE due_at IS NOT NULL ORDER BY due_at, id OFFSET 0
    ) due WHERE pg_try_advisory_lock(id) LIMIT 1
""")


class _Withdrawn(Exception):
    """The step's job was cancelled or failed while it ran."""


def run_next() -> bool:
    """Run one step, and say whether there may be more."""
    try:
        with engine().connect() as db:
            with transaction(db):
                claimed = db.execute(_CLAIM).first()
            if claimed is None:
                return False
            try:
                if claimed.more:
                    queue.wake()
                _attempt(db, claimed.id)
            except BaseException:
                db.invalidate()  # closing the connection frees the step
                raise
            with transaction(db):
                db.execute(select(func.pg_advisory_unlock_all()))
    except (*TRANSIENT, OSError) as error:
        log.warning("A step will be tried again: %s", type(getattr(error, "orig", error)).__name__)
        return False
    return True


def report_progress(share: float) -> None:
    """Say how far the running step is, from 0 to 1. Ends the step if its job was cancelled."""
    with transaction() as db:
        noted = _still_due(_running.get()).values(progress=share).returning(steps.c.job_id)
        if not (job_id := db.scalar(noted)):
            raise _Withdrawn
        note_change(db, job_id)


def _attempt(db: Connection, step_id: int) -> None:
    with transaction(db):
        counted = _still_due(step_id).values(attempts=steps.c.attempts + 1)
        step = db.execute(counted.returning(steps)).first()
    if step is None:
        return
    with transaction(db):
        row = db.execute(select(jobs).where(jobs.c.id == step.job_id)).first()
        if row is None:
            return
        db.execute(update(jobs).filter_by(id=row.id, state="queued").values(state="running"))
    job = Job(row.id, row.fleet_id, row.kind, row.params, row.parent_id)
    try:
        if step.attempts > MAX_ATTEMPTS:
            detail = f"Stage '{step.stage}' was cut short {MAX_ATTEMPTS} times, perhaps for memory."
            raise InputError("too_many_attempts", detail)
        _run(db, job, step)
        return
    except _Withdrawn:
        return
    except InputError as error:
        code, detail = error.code, error.detail
    except Exception as error:
        if deadlock(error) or disk_full(error):  # no fault of the step's, so not an attempt
            with transaction(db):
                db.execute(_still_due(step_id).values(attempts=step.attempts - 1))
        if deadlock(error):
            return
        if isinstance(error, TRANSIENT) or disk_full(error):
            raise
        log.exception("Job failed", extra=_about(job, step))
        code, detail = "internal_error", "A fault in odograph. The worker's log has its trace."
    with transaction(db):
        halt(db, job.id, "failed", {"code": code, "detail": detail})


def _run(db: Connection, job: Job, step: Row[Any]) -> None:
    stage = next(stage for stage in kind_named(job.kind).stages if stage.name == step.stage)
    began = time.monotonic()
    _running.set(step.id)
    with transaction(db):
        # Foreign keys and triggers keep plans, which may be from when their tables were empty.
        db.execute(text("DISCARD PLANS"))
        result = stage.run(db, job, step.payload) or {}
        # The job's row orders the steps that end together, so exactly one sees that it is last.
        db.execute(select(jobs.c.id).filter_by(id=job.id).with_for_update(key_share=True))
        done = _still_due(step.id).values(result=result, due_at=None, progress=1)
        if not db.execute(done).rowcount:
            raise _Withdrawn
        if not db.scalar(
            select(exists().where(steps.c.job_id == job.id, steps.c.result.is_(None)))
        ):
            advance(db, job, stage.name)
        else:
            note_change(db, job.id)
    log.info("Step done", extra=_about(job, step, seconds=round(time.monotonic() - began, 3)))


def _about(job: Job, step: Row[Any], **more: object) -> dict[str, object]:
    about = {"job_id": job.id, "fleet_id": job.fleet_id, "kind": job.kind, "stage": step.stage}
    return {"fields": about | more}


def _still_due(step_id: int) -> Any:
    return update(steps).where(steps.c.id == step_id, steps.c.due_at.is_not(None))
