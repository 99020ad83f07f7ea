"""The step that reads an upload's file into batches of fixes."""

import io
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel
from sqlalchemy import Connection, Row, delete, insert, select

from app.db.tables.uploads import fix_batches, rejected_rows, uploads
from app.services import files
from app.services.fleet_settings import settings_of
from app.services.intake import batches, windows
from app.services.intake.counting import Counts
from app.services.intake.results import RejectedRow, Source
from app.services.jobs import Job, Json, Request
from app.services.jobs.runner import report_progress
from app.services.prefetch import ahead
from odograph.cutting import Batches
from odograph.cutting.from_files import Tally
from odograph.reading import Chunk, ReadOptions, read_fixes


class UploadRequest(Request):
    kind = "upload"
    upload_id: UUID


class PreviewRequest(UploadRequest):
    kind = "preview"


class RowsRead(BaseModel):
    rows: int
    rejected: dict[str, int]
    rejected_examples: list[RejectedRow]
    sources: list[Source]


def account(upload_id: UUID, read: RowsRead, counts: Counts) -> Json:
    """The fields of `Account` that say what became of the rows."""
    return read.model_dump() | {
        "upload_id": upload_id,
        "accepted": counts.accepted,
        "duplicates": counts.duplicates,
        "rejected_url": f"/v1/uploads/{upload_id}/rejected" if read.rejected_examples else None,
    }


def upload_of(db: Connection, job: Job) -> Row[Any]:
    return db.execute(select(uploads).filter_by(id=job.request(UploadRequest).upload_id)).one()


def chunks(db: Connection, upload: Row[Any]) -> Iterator[Chunk]:
    """Of an upload that still has its file. The running step's progress follows them."""
    zone = settings_of(db, upload.fleet_id).timezone
    options = ReadOptions(**upload.options, default_timezone=zone)
    with files.on_disk(db, upload.file_id) as path, path.open("rb") as file:
        for number, chunk in enumerate(ahead(read_fixes(file, options, name=upload.name))):
            if number:
                position = os.lseek(file.fileno(), 0, os.SEEK_CUR)
                report_progress(min(position / upload.size_bytes, 0.95))
            yield chunk


def read(
    db: Connection, upload: Row[Any], on_chunk: Callable[[Chunk], None] = lambda chunk: None
) -> tuple[RowsRead, list[bytes]]:
    """Store the upload's fixes. Returns an account of its rows, and the rejected ones."""
    tally, rejected = Tally(), []
    for chunk in chunks(db, upload):
        tally.add(chunk)
        on_chunk(chunk)
        if len(chunk.rejected):
            rejected.append(_parquet(chunk.rejected))
        if len(chunk.fixes):
            batches.append(db, upload.fleet_id, upload.id, Batches.from_table(chunk.fixes))
    tally.require_fixes()
    _refuse_overfull_trip_ids(db, upload)
    account = {
        "rows": tally.rows,
        "rejected": tally.rejected,
        "rejected_examples": tally.examples,
        "sources": [asdict(layout) for layout in tally.layouts.values()],
    }
    return RowsRead.model_validate(account), rejected


def _refuse_overfull_trip_ids(db: Connection, upload: Row[Any]) -> None:
    cutting, most = settings_of(db, upload.fleet_id).cutting, windows.MOST_FIXES_OF_TRIP_ID
    stint = batches.stints(upload.fleet_id, cutting, fix_batches.c.upload_id == upload.id).c
    if found := db.scalar(select(stint.trip_id).where(stint.fixes > most).limit(1)):
        raise windows.too_many_fixes(f"The trip id {found}", most)


def keep_rejected(db: Connection, upload: Row[Any], parts: list[bytes]) -> None:
    db.execute(delete(rejected_rows).filter_by(upload_id=upload.id))
    for seq, rows in enumerate(parts):
        row = {"upload_id": upload.id, "seq": seq, "fleet_id": upload.fleet_id, "rows": rows}
        db.execute(insert(rejected_rows), row)


def _parquet(table: pa.Table) -> bytes:
    buffer = io.BytesIO()
    pq.write_table(table, buffer, compression="zstd")
    return buffer.getvalue()
