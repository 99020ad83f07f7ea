"""Forget old jobs, and the files that they kept for a retry."""

from datetime import timedelta

from sqlalchemy import Column, Connection, Text, delete, exists, func

from app.db.tables.all_tables import metadata
from app.db.tables.jobs import jobs, steps
from app.db.tables.uploads import files

KEPT = timedelta(days=30)


def drop_old_jobs(db: Connection) -> None:
    """A job stays for as long as another table refers to it, but can no longer be retried."""
    old = jobs.c.finished_at < func.now() - KEPT
    db.execute(delete(steps).where(steps.c.job_id == jobs.c.id, old))
    kept_by = [c for c in _references_to(jobs.c.id) if c.table not in (jobs, steps)]
    db.execute(delete(jobs).where(old, *(~exists().where(c == jobs.c.id) for c in kept_by)))

    owners = [c for c in _references_to(files.c.id) if not c.primary_key]
    unowned = (~exists().where(c == files.c.id) for c in owners)
    awaited = exists().where(jobs.c.params["file_id"].astext == files.c.id.cast(Text))
    db.execute(delete(files).where(files.c.created_at < func.now() - KEPT, *unowned, ~awaited))


def _references_to(key: Column[object]) -> list[Column[object]]:
    return [c for table in metadata.sorted_tables for c in table.c if c.references(key)]
