"""Take the next step of any job and run it.

A step is held by an advisory lock, which dies with its worker's connection. So a lost step is
free again, and any number of wake-ups, repeated or late, is harmless.
"""

import logging
import time
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, exists, func, select, text, update

from app import queue
from app.db.engine import engine, transaction
from app.db.statistics import refresh_statistics
from app.db.tables.jobs import jobs, steps
from app.services.errors import TRANSIENT, deadlock, disk_full
from app.services.jobs.model import START, Job, Kind, Kinds
from app.services.jobs.scheduling import advance, halt, note_change
from app.services.jobs.watchdog import watching
from odograph.errors import InputError

MAX_ATTEMPTS = 10
PUT_OFF_FOR = timedelta(seconds=1)

Watch = AbstractContextManager[None]

log = logging.getLogger(__name__)
_running: ContextVar[int] = ContextVar("step")

# The inner query is kept apart by OFFSET, so that only the row returned is locked.
_CLAIM = text("""
    SELECT id, more, pg_backend_pid() AS backend_pid FROM (
        SELECT id, lead(id) OVER (ORDER BY due_at, id) IS NOT NULL AS more
        FROM steps WHERE due_at IS NOT NULL AND coalesce(not_before <= now(), true)
        ORDER BY due_at, id OFFSET 0
    ) due WHERE pg_try_advisory_lock(id) LIMIT 1
""")


class Later(Exception):
    """Raised by a step that must wait its turn, so that its worker can do others meanwhile."""


class _Withdrawn(Exception):
    """The step's job was cancelled or failed while it ran."""


def run_next(kinds: Kinds, *, expendable: bool = False) -> bool:
    """Run one step, and say whether there may be more.

    An `expendable` process is ended if the step's job is cancelled. Any other finishes the step.
    """
    try:
        with engine().connect() as db:
            with transaction(db):
                claimed = db.execute(_CLAIM).first()
            if claimed is None:
                return False
            try:
                if claimed.more:
                    queue.wake()
                watch = watching(claimed.id, claimed.backend_pid) if expendable else nullcontext()
                _attempt(db, kinds, claimed.id, watch)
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


def _attempt(db: Connection, kinds: Kinds, step_id: int, watch: Watch) -> None:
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
    job, kind = Job.of(row), kinds[row.kind]
    try:
        if step.attempts > MAX_ATTEMPTS:
            detail = f"Stage '{step.stage}' was cut short {MAX_ATTEMPTS} times, perhaps for memory."
            raise InputError("too_many_attempts", detail)
        _run(db, job, kind, step, watch)
        return
    except _Withdrawn:
        return
    except Later:
        with transaction(db):
            put_off = _still_due(step_id).values(not_before=func.now() + PUT_OFF_FOR)
            db.execute(put_off.values(attempts=step.attempts - 1))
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
        if halt(db, job.id, "failed", {"code": code, "detail": detail}):
            kind.after_halt(db, job)


def _run(db: Connection, job: Job, kind: Kind, step: Row[Any], watch: Watch) -> None:
    """The payload of a job's start may name a stage, after which it then begins."""
    stage = None if step.stage == START else {s.name: s for s in kind.stages}[step.stage]
    began = time.monotonic()
    _running.set(step.id)
    with transaction(db), watch:
        # Foreign keys and triggers keep plans, which may be from when their tables were empty.
        db.execute(text("DISCARD PLANS"))
        result = stage.perform(db, job, step.payload) if stage else {}
        # The job's row orders the steps that end together, so exactly one sees that it is last.
        db.execute(select(jobs.c.id).filter_by(id=job.id).with_for_update(key_share=True))
        done = _still_due(step.id).values(result=result, due_at=None, progress=1)
        if not db.execute(done).rowcount:
            raise _Withdrawn
        left = exists().where(steps.c.job_id == job.id, steps.c.result.is_(None))
        if last := not db.scalar(select(left)):
            advance(db, job, kind, stage.name if stage else step.payload)
        else:
            note_change(db, job.id)
    log.info("Step done", extra=_about(job, step, seconds=round(time.monotonic() - began, 3)))
    if last and stage:
        with transaction(db):
            refresh_statistics(db)


def _about(job: Job, step: Row[Any], **more: object) -> dict[str, object]:
    about = {"job_id": job.id, "fleet_id": job.fleet_id, "kind": job.kind, "stage": step.stage}
    return {"fields": about | more}


def _still_due(step_id: int) -> Any:
    return update(steps).where(steps.c.id == step_id, steps.c.due_at.is_not(None))
