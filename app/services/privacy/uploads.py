"""What an erasure does to uploads: their kept files, rejected rows, names and results."""

import io
import re
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, delete, exists, func, literal, select, update
from sqlalchemy.dialects.postgresql import JSONB

from app.db.engine import transaction
from app.db.queries import among
from app.db.tables.jobs import jobs as job_table
from app.db.tables.jobs import steps
from app.db.tables.uploads import fix_batches, rejected_rows, uploads
from app.services import jobs
from app.services.intake import reading
from app.services.intake.reading import PreviewRequest, RowsRead
from app.services.intake.uploads import drop
from app.services.privacy.subjects import Erased, Subject
from app.services.times import on_grid, within
from odograph.errors import InputError
from odograph.reading import Chunk

Reason = Literal["holds_subject", "unreadable", "expired"]
_u, _j = uploads.c, job_table.c


class Discarded(BaseModel):
    id: UUID
    name: str | None = Field(description="Null if it names what was erased.", examples=["may.csv"])
    reason: Reason


def unread(db: Connection, fleet_id: int, before: datetime) -> list[Row[Any]]:
    """Previewed, failed and cancelled uploads, whose bytes are kept for a retry."""
    waiting = _j.finished_at.is_not(None) | (_j.kind == PreviewRequest.kind)
    query = (
        select(uploads).join(job_table, _j.id == _u.job_id).where(waiting, _u.fleet_id == fleet_id)
    )
    return list(db.execute(query.where(_u.file_id.is_not(None), _u.created_at < before)))


def discard(
    db: Connection, fleet_id: int, subject: Subject, erased: Erased, before: datetime
) -> list[Discarded]:
    """Those unread uploads from `before` then that hold the subject, or cannot be read."""
    found = []
    for upload in unread(db, fleet_id, before):
        if reason := "expired" if subject.expired else _examine(db, upload, subject, erased):
            name = None if _mentions(subject, [upload.name], whole_word=False) else upload.name
            found.append(Discarded(id=upload.id, name=name, reason=reason))
            with transaction() as apart:  # a preview under way then lets go of it
                jobs.halt(apart, upload.job_id, "cancelled")
    drop(db, fleet_id, [upload.id for upload in found])
    return found


def _examine(db: Connection, upload: Row[Any], subject: Subject, erased: Erased) -> Reason | None:
    usable = 0
    try:
        for chunk in reading.chunks(db, upload):
            if _holds(chunk, subject, erased):
                return "holds_subject"
            usable += len(chunk.fixes)
    except InputError:
        return "unreadable"
    return None if usable else "unreadable"


def _holds(chunk: Chunk, subject: Subject, erased: Erased) -> bool:
    if _mentions(subject, chunk.rejected["text"]):
        return True
    if not len(chunk.fixes):
        return False
    fixes = chunk.fixes.select(["vehicle_id", "driver_id"]).to_pandas().astype(object)
    vehicle = fixes["vehicle_id"].map(lambda name: erased.aliases.get(name, name))
    time_s = on_grid(chunk.fixes["time_s"].to_numpy())
    theirs = (time_s >= subject.since_s) & (time_s < subject.until_s)
    if subject.vehicle_id is not None:
        theirs &= vehicle == subject.vehicle_id
    if subject.driver_id is not None:
        stands_in = fixes["driver_id"].isna() & vehicle.isin([*erased.stood_in])
        driven = within(erased.driven, vehicle.to_numpy(), time_s)
        theirs &= (fixes["driver_id"] == subject.driver_id) | stands_in | driven
    return bool(np.any(theirs))


def _mentions(subject: Subject, texts: Any, *, whole_word: bool = True) -> bool:
    """A whole word is no part of a longer name, number or time."""
    edge = r"[^\w.:+-]" if whole_word else r"[\W_]"
    texts = pa.array(texts, pa.string())
    patterns = (f"(^|{edge}){re.escape(name)}($|{edge})" for name in subject.names)
    return any(pc.any(pc.match_substring_regex(texts, each)).as_py() for each in patterns)


def redact(db: Connection, fleet_id: int, subject: Subject, senders: list[UUID]) -> None:
    """A rejected row is not understood, so it goes if its upload held the subject or names them."""
    emptied = select(_u.id).where(among(_u.id, senders))
    emptied = emptied.where(~exists().where(fix_batches.c.upload_id == _u.id))
    drop(db, fleet_id, list(db.scalars(emptied)))

    suspects = set(senders)
    parts = select(rejected_rows.c.upload_id, rejected_rows.c.rows).filter_by(fleet_id=fleet_id)
    for upload_id, data in (
        db.execute(parts.execution_options(yield_per=4)) if subject.names else ()
    ):
        if _mentions(subject, pq.read_table(io.BytesIO(data))["text"]):
            suspects.add(upload_id)
    db.execute(delete(rejected_rows).where(among(rejected_rows.c.upload_id, suspects)))
    found = db.execute(select(uploads).where(among(_u.id, suspects))).all()
    latest = [upload.job_id for upload in found]
    earlier = among(_j.params["upload_id"].astext, map(str, suspects)), ~among(_j.id, latest)
    db.execute(delete(job_table).filter_by(fleet_id=fleet_id).where(*earlier))

    # The job's row first: a job that is ending makes its result of its steps' under that lock.
    blank = literal({"rejected_examples": [], "rejected_url": None, "sources": []}, JSONB)
    db.execute(update(job_table).where(among(_j.id, latest)).values(result=_j.result + blank))
    read = steps.c.result[RowsRead.__name__]
    blanked = steps.c.result + func.jsonb_build_object(RowsRead.__name__, read.concat(blank))
    db.execute(
        update(steps).where(among(steps.c.job_id, latest), read.is_not(None)).values(result=blanked)
    )
    named = [
        upload.id
        for upload in found
        if _mentions(subject, [upload.name, *map(str, upload.options.values())], whole_word=False)
    ]
    db.execute(update(uploads).where(among(_u.id, named)).values(name="erased", options={}))
