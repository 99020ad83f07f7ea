"""Files of any size, kept in PostgreSQL so that every worker can read them."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import IO
from uuid import UUID, uuid4

from sqlalchemy import Connection, delete, insert, select

from app.db.bulk import fetch
from app.db.tables.uploads import file_chunks, files

CHUNK_BYTES = 4 * 2**20


def store(db: Connection, fleet_id: int, name: str, content: IO[bytes]) -> UUID:
    file_id = uuid4()
    db.execute(insert(files).values(id=file_id, fleet_id=fleet_id, name=name))
    for seq, data in enumerate(iter(lambda: content.read(CHUNK_BYTES), b"")):
        row = {"file_id": file_id, "seq": seq, "fleet_id": fleet_id, "data": data}
        db.execute(insert(file_chunks), row)
    return file_id


def write_to(db: Connection, file_id: UUID, target: IO[bytes]) -> None:
    for seq in count():
        chunk = select(file_chunks.c.data).filter_by(file_id=file_id, seq=seq)
        if not (rows := fetch(db, chunk)):
            return
        target.write(rows[0][0])


@contextmanager
def on_disk(db: Connection, file_id: UUID) -> Iterator[Path]:
    """A private copy, under a name of ours: the sender's name never becomes a path."""
    with tempfile.NamedTemporaryFile(prefix="odograph-") as copy:
        write_to(db, file_id, copy)
        copy.flush()
        yield Path(copy.name)


def discard(db: Connection, file_id: UUID | None) -> None:
    db.execute(delete(files).where(files.c.id == file_id))
