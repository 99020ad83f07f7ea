"""The follow-up job that shrinks the tables that a deletion has left mostly empty.

Less than that is not worth moving rows for, since new rows soon fill it. Tables hold every fleet's
rows, so the job is its fleet's only in that this fleet's deletion set it off.
"""

from typing import Literal, NamedTuple

from pydantic import BaseModel
from sqlalchemy import Connection

from app.db import compaction
from app.db.engine import try_lock
from app.db.tables.all_tables import metadata
from app.db.tables.jobs import jobs as job_table
from app.db.tables.jobs import steps
from app.services import jobs
from app.services.jobs import Job, Request, Stage
from app.services.jobs.runner import Later

STEP_BYTES = 16 * 2**20  # an upload may have to wait for one step's rows

_TABLES = {
    table.name: table
    for table in metadata.sorted_tables
    if "fleet_id" in table.c and table not in (job_table, steps)
}


class Compaction(Request):
    kind = "compaction"


class CompactionResult(BaseModel):
    """Of a job that gives the space of deleted rows back to the operating system."""

    kind: Literal["compaction"] = "compaction"


class Vacuumed(BaseModel):
    table: str


class Pages(NamedTuple):
    table: str
    first: int
    last: int
    needed: int


def follow_up(db: Connection, job: Job) -> None:
    if job.kind in ("erasure", "reprocess") and _mostly_empty(db, job):
        jobs.submit_once(db, job.fleet_id, Compaction(), job)


def _mostly_empty(db: Connection, job: Job) -> list[str]:
    return [name for name, table in _TABLES.items() if compaction.is_mostly_empty(db, table)]


def _vacuum(db: Connection, job: Job, name: str) -> Vacuumed:
    compaction.vacuum(db, _TABLES[name])
    return Vacuumed(table=name)


def _vacuumed(db: Connection, job: Job) -> list[str]:
    return sorted({done.table for done in job.results(db, Vacuumed)})


def _plan_moves(db: Connection, job: Job) -> list[Pages]:
    moves = []
    for name in _vacuumed(db, job):
        if compaction.is_mostly_empty(db, _TABLES[name]):  # unless it was the end that emptied
            sizes, needed = compaction.pages_to_move(db, _TABLES[name])
            runs = jobs.filled(sizes, STEP_BYTES)
            moves += [Pages(name, run[-1], run[0], needed) for run, _ in runs]
    return moves


def _move(db: Connection, job: Job, pages: Pages) -> None:
    compaction.move(db, _TABLES[pages.table], *pages[1:])


def _shrink(db: Connection, job: Job, name: str) -> None:
    if not try_lock(db, "compaction"):  # two rebuilds would wait for each other
        raise Later
    compaction.vacuum(db, _TABLES[name])
    compaction.rebuild_indexes(db, _TABLES[name])


def summarise(db: Connection, job: Job) -> CompactionResult:
    return CompactionResult()


STAGES = (
    Stage("vacuum", _vacuum, _mostly_empty),
    Stage("move rows", _move, _plan_moves),
    Stage("shrink", _shrink, _vacuumed),
)
