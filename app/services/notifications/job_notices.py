"""Notices of jobs. They hold no result, which may name a driver or a place."""

from collections import defaultdict

from sqlalchemy import Connection, delete, select

from app.db.queries import among
from app.db.tables.jobs import jobs as job_table
from app.db.tables.notifications import job_changes
from app.services import jobs
from app.services.jobs.progress import described
from app.services.notifications.notices import Notice, as_json, publish

_SHOWN = ("id", "kind", "state", "stage", "progress", "url", "created_at", "finished_at")


def announce(db: Connection) -> None:
    """The live feed's own jobs, and their follow-ups, are too many to be news."""
    changes = db.execute(delete(job_changes).returning(job_changes)).all()
    if not changes:
        return
    ended = {change.job_id for change in changes if change.ended}
    parent = job_table.alias()
    query = select(job_table).outerjoin(parent, parent.c.id == job_table.c.parent_id)
    query = query.where(among(job_table.c.id, {change.job_id for change in changes}))
    query = query.where(job_table.c.kind != "live", parent.c.kind.is_distinct_from("live"))
    news = defaultdict(list)
    for row in db.execute(query.order_by(job_table.c.created_at)).all():
        job = described(db, row)
        body = as_json({name: job[name] for name in _SHOWN})
        if row.state in jobs.UNFINISHED:
            news[row.fleet_id].append(Notice("job.progress", body))
        elif row.id in ended:
            news[row.fleet_id].append(Notice("job.finished", body))
    for fleet_id in sorted(news):
        publish(db, fleet_id, news[fleet_id])
