"""Uploads: taking one in, its job, retrying it, and deleting it with all that came of it."""

import io
import time
from collections.abc import Iterator
from itertools import count
from typing import IO, Any
from uuid import UUID, uuid4

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, Row, delete, exists, func, insert, select, update

from app.db.engine import transaction
from app.db.queries import Cursor, among, page
from app.db.tables.behaviour import active_behaviour_models, behaviour_models
from app.db.tables.erasures import erasures
from app.db.tables.jobs import jobs as job_table
from app.db.tables.trajectories import analyses, trajectories
from app.db.tables.uploads import fix_batches, rejected_rows, uploads
from app.services import files, jobs
from app.services.errors import Conflict, again_after_deadlock, not_found
from app.services.intake import counting, cutting, reading, results, twins, vehicles, windows
from app.services.intake.counting import Counts
from app.services.intake.reading import PreviewRequest, RowsRead, UploadRequest
from app.services.intake.results import UploadResult
from app.services.intake.windows import Stale
from app.services.jobs import Job, Json, Stage
from app.services.trips import staleness
from app.services.trips.filters import from_upload
from app.services.trips.staleness import CatchUp, Changes, Reprocess
from odograph.cutting.notes import cutting_notes
from odograph.errors import InputError
from odograph.reading import ReadOptions

MOST_WAIT_S, POLL_S = 50.0, 0.05  # proxies commonly give up on a request after 60 s


class Stored(BaseModel):
    last_trajectory_id: int  # of any fleet, before the upload was cut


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


@again_after_deadlock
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


@again_after_deadlock
def remove(fleet_id: int, upload_id: UUID) -> UUID:
    """Its fixes go at once. The job redoes what they were part of from what others sent."""
    with transaction() as db:
        jobs.halt(db, _row(db, fleet_id, upload_id).job_id, "cancelled")
    with transaction() as db:
        upload = _row(db, fleet_id, upload_id, hold=True)
        _withdraw_fixes(db, upload)
        drop(db, fleet_id, [upload_id])
        return jobs.submit(db, fleet_id, Reprocess())


def _withdraw_fixes(db: Connection, upload: Row[Any]) -> None:
    """A behaviour model that may have been fitted on them is due to be fitted again."""
    own, fleet_id = fix_batches.c.upload_id == upload.id, upload.fleet_id
    # Fixes that are being erased, or merged into another vehicle's, are waited for.
    vehicles.hold(db, fleet_id, db.scalars(select(fix_batches.c.vehicle_id).where(own).distinct()))
    if windows.outdate(db, fleet_id, own):
        db.execute(delete(fix_batches).where(own))
        active, model = active_behaviour_models.c, behaviour_models.c
        later = exists().where(model.id == active.model_id, model.created_at > upload.created_at)
        fitted = update(active_behaviour_models).where(active.fleet_id == fleet_id, later)
        db.execute(fitted.values(withdrawn=True))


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


def wait_until_read(fleet_id: int) -> None:
    """For a request that must see the fixes of every upload that was accepted before it."""
    u, j = uploads.c, job_table.c
    under_way = j.fleet_id == fleet_id, j.kind == UploadRequest.kind, j.finished_at.is_(None)
    unread = select(j.id).join(uploads, u.job_id == j.id).where(*under_way, u.file_id.is_not(None))
    deadline, query = time.monotonic() + MOST_WAIT_S, unread
    while True:
        with transaction() as db:
            waiting = db.scalars(query).all()
        if not waiting:
            return
        if time.monotonic() > deadline:
            detail = (
                "Nothing was done, since an earlier upload is still being read. Ask again once "
                f"{jobs.url_of(waiting[0])} is past the stage `read`, or cancel that job."
            )
            raise Conflict("upload_busy", detail)
        query = unread.where(among(j.id, waiting))
        time.sleep(POLL_S)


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
    request = (PreviewRequest if dry_run else UploadRequest)(upload_id=upload.id)
    job_id = jobs.submit(db, upload.fleet_id, request)
    db.execute(update(uploads).filter_by(id=upload.id).values(job_id=job_id))
    return job_id


def _read(db: Connection, job: Job, _: None) -> tuple[RowsRead, Stored]:
    upload = reading.upload_of(db, job)
    read, rejected = reading.read(db, upload)
    reading.keep_rejected(db, upload, rejected)
    files.discard(db, upload.file_id)
    names = select(fix_batches.c.vehicle_id).filter_by(upload_id=upload.id).distinct()
    vehicles.enrol(db, job.fleet_id, db.scalars(names))
    return read, Stored(last_trajectory_id=db.scalar(select(func.max(trajectories.c.id))) or 0)


def _outdate_windows(db: Connection, job: Job) -> list[list[Stale]]:
    """This plan is made in the transaction that stores the fixes."""
    own = fix_batches.c.upload_id == job.request(UploadRequest).upload_id
    return windows.in_steps(windows.outdate(db, job.fleet_id, own))


def _cut(db: Connection, job: Job, stale: list[Stale]) -> tuple[Changes, Counts]:
    """Also where another job has cut them already, since the rows must be counted."""
    changes, _, counts = cutting.cut(db, job.fleet_id, stale, reading.upload_of(db, job).serial)
    return changes, counts


def after_halt(db: Connection, job: Job) -> None:
    """Fixes that were stored get their results all the same, unless they were refused."""
    if not job.results(db, RowsRead):
        return
    if db.scalar(select(job_table.c.error["code"].astext).filter_by(id=job.id)) == windows.TOO_LONG:
        _withdraw_fixes(db, reading.upload_of(db, job))
        jobs.abandon(db, job.id)
    jobs.submit_once(db, job.fleet_id, CatchUp())


def summarise(db: Connection, job: Job) -> UploadResult:
    upload_id, (read,) = job.request(UploadRequest).upload_id, job.results(db, RowsRead)
    touched = select(trajectories.c.id).where(staleness.in_scope(db, job))
    own = among(trajectories.c.id, db.scalars(touched.where(from_upload(upload_id))))
    counts, totals = counting.total(job.results(db, Counts)), _totals(db, job, own)
    notes = cutting_notes(kept=totals.kept, set_aside=totals.set_aside, disputed=counts.disputed)
    gone = read.rows - sum(read.rejected.values()) - counts.accepted - counts.duplicates
    if gone and _met_an_erasure(db, job):
        notes.append(f"{gone:,} rows are in no count, since they were erased while this job ran.")
    return UploadResult(
        **reading.account(upload_id, read, counts),
        trajectories=totals.trips,
        new_trajectories=totals.new_trips if counts.accepted else 0,
        trajectories_url=f"/v1/trajectories?upload_id={upload_id}",
        slices=totals.slices,
        distance_m=round(totals.distance_m, 1),
        missing=results.missing(totals),
        notes=notes,
        same_vehicles=twins.offers(twins.of_stored(db, job.fleet_id, own)),
        follow_ups=job.follow_ups(db),
    )


def _met_an_erasure(db: Connection, job: Job) -> bool:
    began = select(job_table.c.created_at).filter_by(id=job.id).scalar_subquery()
    later = exists().where(erasures.c.fleet_id == job.fleet_id, erasures.c.created_at > began)
    return bool(db.scalar(select(later)))


def _totals(db: Connection, job: Job, own: ColumnElement[bool]) -> results.Totals:
    a, t, count = analyses.c, trajectories.c, func.count()
    summed = {
        "slices": a.slice_count,
        "distance_m": a.distance_m,
        "kept": t.fix_count,
        "set_aside": t.set_aside,
    }
    columns = {name: func.coalesce(func.sum(column), 0) for name, column in summed.items()} | {
        "trips": count,
        "new_trips": count.filter(t.id > job.results(db, Stored)[0].last_trajectory_id),
        "off_road": count.filter(a.matched_share == 0),
        "without_limits": count.filter(a.matched_share > 0, ~a.has_limits),
        "unsliced": count.filter(a.slice_count == 0),
    }
    query = select(*(columns[name] for name in results.Totals._fields))
    query = query.select_from(trajectories.join(analyses)).where(own)
    return results.Totals(*db.execute(query).one())


READ = Stage("read", _read)
CUT = Stage("cut", _cut, _outdate_windows)
