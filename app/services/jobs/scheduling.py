"""Starting a job, queueing its steps stage by stage, and ending it."""

from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import Connection, delete, func, insert, select, update

from app import queue
from app.db.engine import on_commit, transaction
from app.db.tables.jobs import jobs, steps
from app.db.tables.notifications import job_changes
from app.services.errors import Conflict, TooMany, again_after_deadlock
from app.services.jobs.model import START, UNFINISHED, Job, Json, Kind, Kinds, Request
from app.services.jobs.progress import row_of
from app.settings import settings

# A step is due this much later for each step of its job, and each job of its fleet, ahead of it. So
# a small job overtakes a huge one, and a quiet fleet a busy one, yet none starves.
STEP_SPACING = timedelta(seconds=30)
BACKGROUND_DELAY = timedelta(minutes=30)


def submit(db: Connection, fleet_id: int, request: Request, parent: Job | None = None) -> UUID:
    """Add a job to the caller's transaction. One with a parent is a follow-up, and waits longer."""
    job = _new(fleet_id, request, parent)
    if not parent and _unfinished_before(db, job) >= settings().max_waiting_jobs:
        raise TooMany("too_many_jobs", "This fleet has too many jobs waiting. Let some finish.")
    return _begin(db, job, background=bool(parent))


def submit_once(
    db: Connection,
    fleet_id: int,
    request: Request,
    parent: Job | None = None,
    *,
    background: bool = True,
) -> UUID:
    """For work of the service's own, of which a fleet needs only one job at a time.

    If one is under way, it goes through its stages again before it ends, and so sees all that the
    caller's transaction wrote.
    """
    same = update(jobs).filter_by(fleet_id=fleet_id, kind=request.kind, finished_at=None)
    begun = (jobs.c.state != "queued") | (jobs.c.stage != START)
    if under_way := db.scalar(same.values(again=begun).returning(jobs.c.id)):
        return under_way
    return _begin(db, _new(fleet_id, request, parent), background=background)


def advance(db: Connection, job: Job, kind: Kind, finished_stage: str | None) -> None:
    """Queue the next stages that have any steps, or finish the job."""
    weights = [stage.weight for stage in kind.stages]
    for stages in kind.after(finished_stage):
        if planned := [(stage.name, one) for stage in stages for one in stage.planned(db, job)]:
            before = sum(weights[: kind.stages.index(stages[0])])
            own = sum(stage.weight for stage in stages)
            _queue(db, job, planned, before / sum(weights), own / sum(weights))
            return
    if db.execute(update(jobs).filter_by(id=job.id, again=True).values(again=False)).rowcount:
        _queue(db, job, [(START, None)])
        return
    finished = {"state": "succeeded", "stage": "done", "finished_at": func.clock_timestamp()}
    db.execute(update(jobs).filter_by(id=job.id).values(finished))
    for follow_up in kind.follow_ups:
        follow_up(db, job)
    result = kind.result_of(db, job).model_dump(mode="json")
    db.execute(update(jobs).filter_by(id=job.id).values(result=result))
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


@again_after_deadlock
def cancel(kinds: Kinds, fleet_id: int, job_id: UUID) -> None:
    with transaction() as db:
        row = row_of(db, fleet_id, job_id)
        if halt(db, job_id, "cancelled"):
            kinds[row.kind].after_halt(db, Job.of(row))
        elif row.state != "cancelled":
            raise Conflict("job_finished", "This job has already finished.")


@again_after_deadlock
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


def _new(fleet_id: int, request: Request, parent: Job | None) -> Job:
    params = request.model_dump(mode="json")
    return Job(uuid4(), fleet_id, request.kind, params, parent.id if parent else None)


def _begin(db: Connection, job: Job, *, background: bool) -> UUID:
    """A worker plans the job, so that the plan sees all that was committed with it."""
    db.execute(insert(jobs).values(state="queued", background=background, **vars(job)))
    _queue(db, job, [(START, None)])
    return job.id


def _queue(
    db: Connection, job: Job, planned: list[tuple[str, Any]], before: float = 0, share: float = 0
) -> None:
    """Each step is a stage's name and a payload. The job's progress follows the last stage."""
    shown = {"stage": planned[-1][0], "share_before": before, "stage_share": share}
    now_at = update(jobs).filter_by(id=job.id).values(shown)
    background, now = db.execute(now_at.returning(jobs.c.background, func.now())).one()
    first = now + (BACKGROUND_DELAY if background else _unfinished_before(db, job) * STEP_SPACING)
    rows = [
        {"stage": stage, "payload": payload, "due_at": first + rank * STEP_SPACING}
        for rank, (stage, payload) in enumerate(planned)
    ]
    db.execute(insert(steps).values(fleet_id=job.fleet_id, job_id=job.id), rows)
    note_change(db, job.id)
    on_commit(db, queue.wake)


def _unfinished_before(db: Connection, job: Job) -> int:
    """How many of the jobs that its fleet is waiting for are ahead of it."""
    made = select(jobs.c.created_at).filter_by(id=job.id).scalar_subquery()
    ahead = select(func.count()).where(jobs.c.fleet_id == job.fleet_id, ~jobs.c.background)
    ahead = ahead.where(jobs.c.finished_at.is_(None))
    return db.execute(ahead.where(jobs.c.created_at < func.coalesce(made, func.now()))).scalar_one()
