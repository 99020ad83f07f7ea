"""Jobs as users poll them."""

from typing import Any
from uuid import UUID

from sqlalchemy import Connection, Row, func, select

from app.db.engine import transaction
from app.db.queries import Cursor, page
from app.db.tables.jobs import jobs, steps
from app.services.errors import not_found
from app.services.jobs.model import Json, url_of


def get(fleet_id: int, job_id: UUID) -> Json:
    with transaction() as db:
        return described(db, row_of(db, fleet_id, job_id))


def listing(fleet_id: int, state: str | None, after: Cursor, limit: int) -> list[Json]:
    """Newest first."""
    query = select(jobs).where(jobs.c.fleet_id == fleet_id)
    if state:
        query = query.where(jobs.c.state == state)
    query = page(query, (jobs.c.created_at, jobs.c.id), after, limit, descending=True)
    with transaction() as db:
        return [described(db, row) for row in db.execute(query).all()]


def described(db: Connection, row: Row[Any]) -> Json:
    progress = 1.0
    if row.state != "succeeded":
        share = select(func.avg(steps.c.progress)).filter_by(job_id=row.id, stage=row.stage)
        # Steps are gone if the job finished between the two queries.
        progress = row.share_before + row.stage_share * (db.scalar(share) or 0)
    links = {"url": url_of(row.id), "upload_id": row.params.get("upload_id")}
    return {**row._asdict(), "progress": round(progress, 3), **links}


def row_of(db: Connection, fleet_id: int, job_id: UUID) -> Row[Any]:
    row = db.execute(select(jobs).filter_by(id=job_id, fleet_id=fleet_id)).first()
    if row is None:
        raise not_found("job", job_id)
    return row
