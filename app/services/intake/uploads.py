"""Uploads: taking one in, its job, retrying it, and deleting it with all that came of it."""

import io
from collections.abc import Iterator
from itertools import count
from typing import IO, Any
from uuid import UUID, uuid4

import pyarrow as pa
import pyarrow.parquet as pq
from sqlalchemy import Connection, Row, delete, func, insert, select, update

from app.db.engine import transaction
from app.db.queries import Cursor, among, page
from app.db.tables.jobs import jobs as job_table
from app.db.tables.trajectories import analyses, trajectories
from app.db.tables.uploads import fix_batches, rejected_rows, uploads
from app.services import files, jobs
from app.services.errors import Conflict, not_found
from app.services.intake import derivation, reading, results, windows
from app.services.intake.results import UploadResult
from app.services.jobs import Job, Json, Stage
from app.services.trips import changes
from app.services.trips.filters import from_upload
from odograph.cutting.notes import cutting_notes
from odograph.errors import InputError
from odograph.reading import ReadOptions


def create(fleet_id: int, name: str, content: IO[bytes], options: Json, dry_run: bool) -> UUID:
    """Commit the bytes together with the job that will read them."""
    ReadOptions(**options)
    with transaction() as db:
        file_id = files.store(db, fleet_id, name, content)
        if not (size := content.tell()):
            raise InputError("empty_file", f"{name} is empty.")
        row = {"id": uuid4(), "fleet_id": fleet_id, "name": name, "options": options}
        added = insert(uploads).values(size_bytes=size, file_id=file_id, **row)
        return _start(db, db.execute(added.returning(uploads)).one(), dry_run)


def retry(fleet_id: int, upload_id: UUID, options: Json, forget: list[str], dry_run: bool) -> UUID:
    """Read a failed or previewed upload again, with these options over its earlier ones."""
    with transaction() as db:
        upload = _row(db, fleet_id, upload_id, hold=True)
        state = db.scalar(select(job_table.c.state).filter_by(id=upload.job_id))
        if state in jobs.UNFINISHED:
            raise Conflict("upload_busy", "Its job is still running. Wait for it, or cancel it.")
        if upload.file_id is None:
            detail = "Its fixes are stored. To read it another way, delete it and send it again."
            raise Conflict("upload_already_read", detail)
        options = {name: v for name, v in upload.options.items() if name not in forget} | options
        ReadOptions(**options)
        db.execute(update(uploads).filter_by(id=upload_id).values(options=options))
        jobs.abandon(db, upload.job_id)
        return _start(db, upload, dry_run)


def remove(fleet_id: int, upload_id: UUID) -> UUID:
    """Its fixes go at once. The job redoes what they were part of from what others sent."""
    with transaction() as db:
        jobs.halt(db, _row(db, fleet_id, upload_id).job_id, "cancelled")
    with transaction() as db:
        upload = _row(db, fleet_id, upload_id, hold=True)
        cuts = windows.plan(db, fleet_id, fix_batches.c.upload_id == upload_id)
        drivers = changes.touched(db, Job(upload.job_id, fleet_id, "upload", {})).drivers
        drop(db, fleet_id, [upload_id])
        return jobs.submit(db, fleet_id, "reprocess", {"cuts": cuts, "drivers": drivers})


def drop(db: Connection, fleet_id: int, ids: list[UUID]) -> None:
    """Delete uploads with their bytes, fixes, rejected rows and jobs."""
    gone = delete(uploads).where(among(uploads.c.id, ids)).returning(uploads.c.file_id)
    for file_id in set(db.scalars(gone)):
        files.discard(db, file_id)
    their_jobs = among(job_table.c.params["upload_id"].astext, map(str, ids))
    db.execute(delete(job_table).where(job_table.c.fleet_id == fleet_id, their_jobs))


def get(fleet_id: int, upload_id: UUID) -> Json:
    with transaction() as db:
        upload = _row(db, fleet_id, upload_id)
    return _described(upload)


def is_done(db: Connection, upload_id: UUID) -> bool:
    """Whether it still exists, and its job has succeeded."""
    its_job = select(uploads.c.job_id).filter_by(id=upload_id).scalar_subquery()
    return db.scalar(select(job_table.c.state).filter_by(id=its_job)) == "succeeded"


def listing(fleet_id: int, after: Cursor, limit: int) -> list[Json]:
    """Newest first."""
    query = select(uploads).filter_by(fleet_id=fleet_id)
    with transaction() as db:
        rows = db.execute(page(query, [uploads.c.serial], after, limit, descending=True)).all()
    return [_described(row) for row in rows]


def rejected(fleet_id: int, upload_id: UUID) -> Iterator[pa.Table]:
    with transaction() as db:
        _row(db, fleet_id, upload_id)

    def parts() -> Iterator[pa.Table]:
        for seq in count():
            with transaction() as db:
                data = db.scalar(
                    select(rejected_rows.c.rows).filter_by(upload_id=upload_id, seq=seq)
                )
            if data is None:
                return
            yield pq.read_table(io.BytesIO(data))

    return parts()


def _row(db: Connection, fleet_id: int, upload_id: UUID, *, hold: bool = False) -> Row[Any]:
    query = select(uploads).filter_by(id=upload_id, fleet_id=fleet_id)
    upload = db.execute(query.with_for_update() if hold else query).first()
    if upload is None:
        raise not_found("upload", upload_id)
    return upload


def _described(upload: Row[Any]) -> Json:
    job = jobs.get(upload.fleet_id, upload.job_id)
    return {**upload._asdict(), "job": job, "retryable": upload.file_id is not None}


def _start(db: Connection, upload: Row[Any], dry_run: bool) -> UUID:
    params = {"upload_id": str(upload.id), "serial": upload.serial}
    job_id = jobs.submit(db, upload.fleet_id, "preview" if dry_run else "upload", params)
    db.execute(update(uploads).filter_by(id=upload.id).values(job_id=job_id))
    return job_id


def _plan_cuts(db: Connection, job: Job) -> list[Json]:
    return windows.plan(db, job.fleet_id, fix_batches.c.upload_id == UUID(job.params["upload_id"]))


def summarise(db: Connection, job: Job) -> UploadResult:
    upload_id, cuts = UUID(job.params["upload_id"]), job.results(db, "cut")
    totals = _totals(db, job, upload_id)
    disputed = sum(cut["disputed"] for cut in cuts)
    account = job.results(db, "read")[0]["account"]
    return UploadResult(
        **results.accounted(upload_id, account, sum(cut["accepted"] for cut in cuts)),
        trajectories=totals.trips,
        new_trajectories=sum(cut["added"] for cut in cuts),
        trajectories_url=f"/v1/trajectories?upload_id={upload_id}",
        slices=totals.slices,
        distance_m=round(totals.distance_m, 1),
        missing=results.missing(totals),
        notes=cutting_notes(kept=totals.kept, set_aside=totals.set_aside, disputed=disputed),
        follow_ups=job.follow_ups(db),
    )


def _totals(db: Connection, job: Job, upload_id: UUID) -> results.Totals:
    a, t, count = analyses.c, trajectories.c, func.count()
    summed = {
        "slices": a.slice_count,
        "distance_m": a.distance_m,
        "kept": t.fix_count,
        "set_aside": t.set_aside,
    }
    columns = {name: func.coalesce(func.sum(column), 0) for name, column in summed.items()} | {
        "trips": count,
        "off_road": count.filter(a.matched_share == 0),
        "without_limits": count.filter(a.matched_share > 0, ~a.has_limits),
        "unsliced": count.filter(a.slice_count == 0),
    }
    query = select(*(columns[name] for name in results.Totals._fields))
    touched = among(t.id, changes.touched(db, job).trajectories)
    query = query.select_from(trajectories.join(analyses)).where(touched, from_upload(upload_id))
    return results.Totals(*db.execute(query).one())


READ = Stage("read", reading.read_step)
CUT = Stage("cut", derivation.cut, _plan_cuts)
