"""What an erasure must remove besides the fixes and all that derives from them."""

import io
from typing import Any
from uuid import UUID

import pyarrow.compute as pc
import pyarrow.parquet as pq
from sqlalchemy import Connection, Text, delete, exists, func, literal, or_, select, text, update
from sqlalchemy.dialects.postgresql import JSONB, JSONPATH

from app.db.queries import among
from app.db.tables.drivers import place_names
from app.db.tables.jobs import jobs, steps
from app.db.tables.uploads import fix_batches, rejected_rows, uploads, vehicles
from app.db.tables.whole import metadata
from app.services.drivers.models import load_models, named_places
from app.services.intake.batches import WINDOWS, Window, bound
from app.services.intake.uploads import drop
from app.services.jobs import Job
from app.services.privacy.spans import Subject
from app.services.trips import changes

_DERIVED = ("fix_batches", "trajectories", "roster")
_u = uploads.c

# A vehicle that has driven on since stays in the live view, and reads its recent fixes afresh.
_SPARE_LIVE = text(f"""
    UPDATE live_vehicles v SET start = to_timestamp(w.end_s + 0.002), revision = -v.revision
    FROM {WINDOWS} WHERE v.fleet_id = :fleet_id AND v.vehicle_id = w.vehicle_id
      AND v.start < to_timestamp(w.end_s) AND v.trip_start >= to_timestamp(w.end_s)
""")


def unread(db: Connection, fleet_id: int, before_s: float) -> list[UUID]:
    """Failed and previewed uploads, whose bytes are kept for a retry."""
    idle = select(_u.id).join(jobs, jobs.c.id == _u.job_id).where(jobs.c.finished_at.is_not(None))
    old = _u.created_at < func.to_timestamp(before_s)
    return list(db.scalars(idle.where(_u.fleet_id == fleet_id, _u.file_id.is_not(None), old)))


def sweep_uploads(db: Connection, job: Job, subject: Subject, senders: set[UUID]) -> int:
    """Returns how many unread uploads were discarded, since nobody can tell whose they are."""
    names = [name for name in (subject.driver_id, subject.vehicle_id) if name is not None]
    discarded = unread(db, job.fleet_id, job.params["unread_before_s"])
    emptied = select(_u.id).where(among(_u.id, senders))
    emptied = emptied.where(~exists().where(fix_batches.c.upload_id == _u.id))
    drop(db, job.fleet_id, [*discarded, *db.scalars(emptied)])

    # A rejected row is not understood, so it goes if its upload held the subject or it names them.
    suspects = set(senders)
    parts = select(rejected_rows.c.upload_id, rejected_rows.c.rows).filter_by(fleet_id=job.fleet_id)
    for upload_id, data in db.execute(parts.execution_options(yield_per=4)) if names else ():
        texts = pq.read_table(io.BytesIO(data))["text"]
        if any(pc.any(pc.match_substring(texts, name)).as_py() for name in names):
            suspects.add(upload_id)
    db.execute(delete(rejected_rows).where(among(rejected_rows.c.upload_id, suspects)))
    latest = select(_u.job_id).where(among(_u.id, suspects))
    earlier = among(jobs.c.params["upload_id"].astext, map(str, suspects))
    db.execute(
        delete(jobs).filter_by(fleet_id=job.fleet_id).where(earlier, jobs.c.id.not_in(latest))
    )
    blank = literal({"rejected_examples": [], "rejected_url": None, "sources": []}, JSONB)
    db.execute(update(jobs).where(jobs.c.id.in_(latest)).values(result=jobs.c.result + blank))
    for name in names:
        mentions = func.strpos(_u.name + _u.options.cast(Text), name) > 0
        named = update(uploads).where(among(_u.id, suspects), mentions)
        db.execute(named.values(name="erased", options={}))
    return len(discarded)


def sweep_records(db: Connection, job: Job, subject: Subject, spans: list[Window]) -> None:
    """Rows of any table that name the subject, or one of these vehicles at one of these times."""
    fleet_id = job.fleet_id
    db.execute(_SPARE_LIVE, bound(fleet_id, spans))
    _drop_names_of_lost_places(db, job)
    for table in reversed(metadata.sorted_tables):
        if table.name not in _DERIVED and {"vehicle_id", "start", "end"} <= set(table.c.keys()):
            overlapping = text(f"""
                DELETE FROM {table.name} r USING {WINDOWS}
                WHERE r.fleet_id = :fleet_id AND r.vehicle_id = w.vehicle_id
                  AND r.start < to_timestamp(w.end_s) AND r."end" >= to_timestamp(w.start_s)
            """)
            db.execute(overlapping, bound(fleet_id, spans))

    for column, name in (("driver_id", subject.driver_id), ("vehicle_id", subject.vehicle_id)):
        if name is None or subject != Subject(**{column: name}):  # type: ignore[arg-type]
            continue
        for table in reversed(metadata.sorted_tables):
            if column in table.c and table.name not in _DERIVED[:2]:
                db.execute(delete(table).filter_by(fleet_id=fleet_id, **{column: name}))
        if column == "vehicle_id":
            db.execute(delete(vehicles).filter_by(fleet_id=fleet_id, merged_into=name))
        _drop_jobs_naming(db, job, name)


def _drop_names_of_lost_places(db: Connection, job: Job) -> None:
    """A name outlasts any model, but must not outlast the erasure of every visit to its place."""
    theirs = among(place_names.c.driver_id, changes.touched(db, job).drivers)
    named = select(place_names.c.driver_id).filter_by(fleet_id=job.fleet_id).where(theirs)
    kept = [
        row_id
        for driver_id, (_, model) in load_models(db, job.fleet_id, db.scalars(named)).items()
        for row_id, *_ in named_places(
            db, {"fleet_id": job.fleet_id, "driver_id": driver_id}, model
        )
    ]
    lost = delete(place_names).filter_by(fleet_id=job.fleet_id)
    db.execute(lost.where(theirs, ~among(place_names.c.id, kept)))


def _drop_jobs_naming(db: Connection, job: Job, name: str) -> None:
    def names(*columns: Any) -> Any:
        anywhere = literal("$.** ? (@ == $name)").cast(JSONPATH)
        given = literal({"name": name}, JSONB)
        return or_(*(func.jsonb_path_exists(column, anywhere, given) for column in columns))

    ended = select(jobs.c.id).where(
        jobs.c.fleet_id == job.fleet_id, jobs.c.finished_at.is_not(None)
    )
    left_over = select(steps.c.job_id).where(
        steps.c.job_id.in_(ended), names(steps.c.payload, steps.c.result)
    )
    db.execute(delete(steps).where(steps.c.job_id.in_(left_over)))
    plain = jobs.c.id.in_(ended) & ~exists().where(_u.job_id == jobs.c.id)
    db.execute(delete(jobs).where(plain, names(jobs.c.params, jobs.c.result)))
