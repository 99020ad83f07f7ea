"""How the whole service is doing, over all fleets."""

from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import func, select

from app import queue
from app.db.engine import transaction
from app.db.queries import seconds
from app.db.tables.jobs import jobs, steps
from app.db.tables.live import live_arrivals
from app.services.errors import TRANSIENT

MEANINGS = {
    "unfinished_jobs": "Jobs queued or running.",
    "waiting_steps": "Steps that no worker has finished.",
    "oldest_job_seconds": "The age of the oldest unfinished job.",
    "recently_succeeded_jobs": "In the last hour.",
    "recently_failed_jobs": "In the last hour.",
    "waiting_live_fixes": "Live fixes that no worker has followed.",
    "database_bytes": "The size of the database.",
}


class Status(NamedTuple):
    unfinished_jobs: int
    waiting_steps: int
    oldest_job_seconds: float
    recently_succeeded_jobs: int
    recently_failed_jobs: int
    waiting_live_fixes: int
    database_bytes: int


def read() -> Status:
    unfinished = jobs.c.finished_at.is_(None)
    recent = select(func.count()).where(jobs.c.finished_at > func.now() - timedelta(hours=1))
    oldest = select(seconds(func.now() - func.min(jobs.c.created_at)))
    figures = (
        select(func.count()).where(unfinished),
        select(func.count()).where(steps.c.due_at.is_not(None)),
        oldest.where(unfinished),
        recent.where(jobs.c.state == "succeeded"),
        recent.where(jobs.c.state == "failed"),
        select(func.sum(live_arrivals.c.size)),
        select(func.pg_database_size(func.current_database())),
    )
    with transaction() as db:
        return Status(*(db.scalar(figure) or 0 for figure in figures))


def health() -> dict[str, bool]:
    try:
        with transaction() as db:
            database = db.scalar(select(1)) == 1
    except TRANSIENT:
        database = False
    return {"database": database, **queue.health()}
