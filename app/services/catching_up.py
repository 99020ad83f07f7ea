"""Picking up stale work without being asked, and what the jobs that do a whole fleet's report."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, Literal
from uuid import uuid4

from pydantic import BaseModel, Field
from sqlalchemy import Connection, exists, func, select, update

from app.db.tables.fleets import fleets
from app.db.tables.jobs import jobs as job_table
from app.services import jobs, versions
from app.services.behaviour import labels
from app.services.drivers import learning
from app.services.jobs import FollowUp, Job, Stage
from app.services.scoring import assessing, fitting
from app.services.slices import analysis
from app.services.trips import open_trips, staleness
from app.services.trips.staleness import CatchUp

PAUSE_AFTER_FAILURE = timedelta(minutes=10)
_j = job_table.c


class ReprocessResult(BaseModel):
    kind: Literal["reprocess"] = "reprocess"
    trajectories: int = Field(description="How many were looked at again.")
    follow_ups: list[FollowUp]


class CatchUpResult(BaseModel):
    """Of a job that the service starts by itself, for results that no other job is making."""

    kind: Literal["catch_up"] = "catch_up"
    trajectories: int = Field(description="How many were looked at again.")
    follow_ups: list[FollowUp]


def summarise_reprocess(db: Connection, job: Job) -> ReprocessResult:
    count = staleness.count_redone(db, job)
    return ReprocessResult(trajectories=count, follow_ups=job.follow_ups(db))


def summarise(db: Connection, job: Job) -> CatchUpResult:
    """The fleet's results are now those of this release."""
    behind = update(fleets).where(fleets.c.id == job.fleet_id, fleets.c.version != versions.ALL)
    db.execute(behind.values(version=versions.ALL))
    count = staleness.count_redone(db, job)
    return CatchUpResult(trajectories=count, follow_ups=job.follow_ups(db))


def follow_up(db: Connection, job: Job) -> None:
    """A new model or standard bears on trips that the job did not wait for."""
    stages = analysis, labels, assessing, learning
    if any(stage.any_outdated(db, job.fleet_id) for stage in stages) or _settles_standard(db, job):
        jobs.submit_once(db, job.fleet_id, CatchUp(), job)


def _settles_standard(db: Connection, job: Job) -> bool:
    """Whether a standard that the job left lagging is to be fitted again now."""
    if job.kind == "live" and open_trips.any_open(db, job.fleet_id):
        return False  # more trips will end soon. The standard is settled after the last, or hourly.
    return staleness.only_adds_fixes(job) and fitting.any_lagging(db, job.fleet_id)


def after_halt(db: Connection, job: Job) -> None:
    """If it was itself a catch-up that failed, `take_up_waiting` tries again after a pause."""
    failed = db.scalar(select(_j.state).filter_by(id=job.id)) == "failed"
    if not (failed and job.kind == CatchUp.kind):
        jobs.submit_once(db, job.fleet_id, CatchUp())


def take_up_waiting(db: Connection) -> None:
    """For fleets that an earlier release derived, or whose month has ended or last try failed."""
    theirs = _j.fleet_id == fleets.c.id, _j.kind == CatchUp.kind
    latest = select(_j.state).where(*theirs).order_by(_j.created_at.desc()).limit(1)
    due = (
        (fleets.c.version != versions.ALL)
        | fleets.c.id.in_(fitting.fleets_to_settle(db))
        | (latest.scalar_subquery() == "failed")
    )
    lately = (_j.state == "failed") & (_j.finished_at > func.now() - PAUSE_AFTER_FAILURE)
    busy = exists().where(*theirs, _j.finished_at.is_(None) | lately)
    for fleet_id in db.scalars(select(fleets.c.id).where(due, ~busy)).all():
        jobs.submit_once(db, fleet_id, CatchUp())


def looking_for_leftovers(stages: Sequence[Stage[Any]]) -> Callable[[Connection], None]:
    """A chore that asks these stages whether any idle fleet has work for them after all."""

    def look_for_leftovers(db: Connection) -> None:
        busy = exists().where(
            _j.fleet_id == fleets.c.id, _j.finished_at.is_(None), _j.kind != "live"
        )
        for fleet_id in db.scalars(select(fleets.c.id).where(~busy)).all():
            with db.begin_nested() as trial:  # which lets go of the plans' locks
                imagined = Job(uuid4(), fleet_id, CatchUp.kind, {})
                found = any(stage.planned(db, imagined) for stage in stages)
                trial.rollback()
            if found:
                jobs.submit_once(db, fleet_id, CatchUp())

    return look_for_leftovers
