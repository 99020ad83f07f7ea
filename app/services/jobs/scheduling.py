"""Starting a job, queueing its steps stage by stage, and ending it."""

from datetime import timedelta
from uuid import UUID, uuid4

from sqlalchemy import Connection, delete, func, insert, select, update

from app import queue
from app.db.engine import on_commit, transaction
from app.db.tables.jobs import jobs, steps
from app.db.tables.notifications import job_changes
from app.services.errors import Conflict, TooMany
from app.services.jobs.model import UNFINISHED, Job, Json, kind_named
from app.services.jobs.progress import row_of
from app.settings import settings

WORK_LISTS = ("cuts", "trajectories", "drivers", "erase")  # parameters dropped when a job succeeds

# A step is due this much later for each step of its job, and each job of its fleet, ahead of it. So
# a small job overtakes a huge one, and a quiet fleet a busy one, yet none starves.
STEP_SPACING = timedelta(seconds=30)
FOLLOW_UP_DELAY = timedelta(minutes=30)


def submit(
    db: Connection, fleet_id: int, kind: str, params: Json, parent: Job | None = None
) -> UUID:
    """Add a job to the caller's transaction. One with a parent is a follow-up, and waits longer."""
    job = Job(uuid4(), fleet_id, kind, params, parent.id if parent else None)
    asked_for = not parent and kind != "live"
    if asked_for and _unfinished_before(db, job) >= settings().max_waiting_jobs:
        raise TooMany("too_many_jobs", "This fleet has too many jobs waiting. Let some finish.")
    db.execute(insert(jobs).values(state="queued", **vars(job)))
    advance(db, job, None)
    return job.id


def advance(db: Connection, job: Job, finished_stage: str | None) -> None:
    """Queue the next stage that has any steps, or finish the job."""
    kind = kind_named(job.kind)
    stages = kind.stages
    if finished_stage:
        stages = stages[[stage.name for stage in stages].index(finished_stage) + 1 :]
    for stage in stages:
        if payloads := list(stage.plan(db, job)):
            _queue(db, job, stage.name, payloads)
            return
    for follow_up in kind.follow_ups:
        follow_up(db, job)
    result = kind.result_of(db, job).model_dump(mode="json")
    finished = {"state": "succeeded", "stage": "done", "finished_at": func.clock_timestamp()}
    params = {name: value for name, value in job.params.items() if name not in WORK_LISTS}
    db.execute(update(jobs).filter_by(id=job.id).values(result=result, params=params, **finished))
    note_change(db, job.id)
    abandon(db, job.id)


def halt(db: Connection, job_id: UUID, state: str, error: Json | None = None) -> bool:
    """End an unfinished job. Its finished steps stand, so that a retry carries on from them."""
    unfinished = update(jobs).where(jobs.c.id == job_id, jobs.c.state.in_(UNFINISHED))
    if not db.execute(unfinished.values(state=state, error=error, finished_at=func.now())).rowcount:
        return False
    db.execute(update(steps).where(steps.c.job_id == job_id).values(due_at=None))
    note_change(db, job_id)
    return True


def note_change(db: Connection, job_id: UUID) -> None:
    """Have listeners told, once this transaction commits."""
    now = select(jobs.c.fleet_id, jobs.c.id, jobs.c.finished_at.is_not(None)).filter_by(id=job_id)
    db.execute(insert(job_changes).from_select(["fleet_id", "job_id", "ended"], now))


def abandon(db: Connection, job_id: UUID) -> None:
    """Forget the steps of a job that has ended, which then cannot be retried."""
    db.execute(delete(steps).where(steps.c.job_id == job_id))


def cancel(fleet_id: int, job_id: UUID) -> None:
    with transaction() as db:
        state = row_of(db, fleet_id, job_id).state
        if not halt(db, job_id, "cancelled") and state != "cancelled":
            raise Conflict("job_finished", "This job has already finished.")


def retry(fleet_id: int, job_id: UUID) -> None:
    with transaction() as db:
        row_of(db, fleet_id, job_id)
        halted = update(jobs).where(jobs.c.id == job_id, jobs.c.state.in_(("failed", "cancelled")))
        undone = update(steps).where(steps.c.job_id == job_id, steps.c.result.is_(None))
        if not (
            db.execute(halted.values(state="queued", error=None, finished_at=None)).rowcount
            and db.execute(undone.values(due_at=func.now(), attempts=0)).rowcount
        ):
            detail = "Only a failed or cancelled job that nothing has replaced can be retried."
            raise Conflict("job_not_retryable", detail)
        on_commit(db, queue.wake)


def _queue(db: Connection, job: Job, stage: str, payloads: list[Json]) -> None:
    delay = FOLLOW_UP_DELAY if job.parent_id else _unfinished_before(db, job) * STEP_SPACING
    first = db.execute(select(func.now())).scalar_one() + delay
    rows = [
        {"payload": payload, "due_at": first + rank * STEP_SPACING}
        for rank, payload in enumerate(payloads)
    ]
    db.execute(insert(steps).values(fleet_id=job.fleet_id, job_id=job.id, stage=stage), rows)
    db.execute(update(jobs).filter_by(id=job.id).values(stage=stage))
    note_change(db, job.id)
    on_commit(db, queue.wake)


def _unfinished_before(db: Connection, job: Job) -> int:
    """How many of the jobs that its fleet asked for are ahead of it."""
    made = select(jobs.c.created_at).filter_by(id=job.id).scalar_subquery()
    ahead = select(func.count()).where(jobs.c.fleet_id == job.fleet_id, jobs.c.parent_id.is_(None))
    ahead = ahead.where(jobs.c.finished_at.is_(None))
    return db.execute(ahead.where(jobs.c.created_at < func.coalesce(made, func.now()))).scalar_one()
