"""The step that reads an upload's file into batches of fixes."""

import io
import os
from collections.abc import Callable
from dataclasses import asdict
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
from sqlalchemy import Connection, Row, delete, insert, select

from app.db.tables.uploads import rejected_rows, uploads
from app.services import files
from app.services.fleet_settings import settings_of
from app.services.intake import batches
from app.services.jobs import Job, Json
from app.services.jobs.runner import report_progress
from odograph.cutting import Batches
from odograph.cutting.from_files import Tally
from odograph.reading import Chunk, ReadOptions, read_fixes


def upload_of(db: Connection, job: Job) -> Row[Any]:
    return db.execute(select(uploads).filter_by(id=UUID(job.params["upload_id"]))).one()


def read(
    db: Connection,
    job: Job,
    upload: Row[Any],
    on_chunk: Callable[[Chunk], None] = lambda chunk: None,
) -> tuple[Json, list[bytes]]:
    """Store the upload's fixes. Returns an account of its rows, and the rejected ones."""
    zone = settings_of(db, job.fleet_id).timezone
    options = ReadOptions(**upload.options, default_timezone=zone)
    tally, rejected = Tally(), []
    types: dict[str, str | None] = {}
    with files.on_disk(db, upload.file_id) as path, path.open("rb") as file:
        for number, chunk in enumerate(read_fixes(file, options, name=upload.name)):
            if number:
                position = os.lseek(file.fileno(), 0, os.SEEK_CUR)
                report_progress(min(position / upload.size_bytes, 0.95))
            tally.add(chunk)
            on_chunk(chunk)
            if len(chunk.rejected):
                rejected.append(_parquet(chunk.rejected))
            if len(chunk.fixes):
                sent = Batches.from_table(chunk.fixes)
                batches.append(db, job.fleet_id, upload.id, sent)
                for name, kind in sent.labels[["vehicle_id", "vehicle_type"]].fillna("").to_numpy():
                    types[name] = kind or types.get(name)
    tally.require_fixes()
    account = {
        "rows": tally.rows,
        "rejected": dict(tally.rejected),
        "rejected_examples": tally.examples,
        "sources": [asdict(layout) for layout in tally.layouts.values()],
    }
    return {"account": account, **batches.enrol(db, job.fleet_id, types)}, rejected


def keep_rejected(db: Connection, upload: Row[Any], parts: list[bytes]) -> None:
    db.execute(delete(rejected_rows).filter_by(upload_id=upload.id))
    for seq, rows in enumerate(parts):
        row = {"upload_id": upload.id, "seq": seq, "fleet_id": upload.fleet_id, "rows": rows}
        db.execute(insert(rejected_rows), row)


def read_step(db: Connection, job: Job, payload: Json) -> Json:
    upload = upload_of(db, job)
    result, rejected = read(db, job, upload)
    keep_rejected(db, upload, rejected)
    files.discard(db, upload.file_id)
    return result


def _parquet(table: pa.Table) -> bytes:
    buffer = io.BytesIO()
    pq.write_table(table, buffer, compression="zstd")
    return buffer.getvalue()
