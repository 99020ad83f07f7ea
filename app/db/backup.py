"""The whole database as one ZIP: each table in COPY's text form, from one snapshot.

It needs no client programs, and moves between PostgreSQL's major versions.
"""

import json
import zipfile
from typing import IO, Any

from psycopg import sql
from sqlalchemy import text

from app.db import schema
from app.db.engine import snapshot, transaction
from app.db.tables.all_tables import metadata
from odograph.errors import InputError

MANIFEST = "odograph.json"

_COUNTERS = text("""
    SELECT table_name, column_name FROM information_schema.columns
    WHERE table_schema = current_schema() AND is_identity = 'YES'
""")


def write(target: IO[bytes]) -> None:
    with (
        snapshot() as db,
        zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        tables = {
            table.name: [column.name for column in table.c if column.computed is None]
            for table in metadata.sorted_tables
            if not table.info.get("rebuilt")
        }
        archive.writestr(MANIFEST, json.dumps({"revision": schema.revision(db), "tables": tables}))
        cursor: Any = db.connection.cursor()
        for name, columns in tables.items():
            with (
                archive.open(name, "w", force_zip64=True) as member,
                cursor.copy(_copy(name, columns, "TO STDOUT")) as rows,
            ):
                for block in rows:
                    member.write(block)


def restore(source: IO[bytes]) -> None:
    """Into a database with no data, all or nothing. An older backup is migrated."""
    try:
        with zipfile.ZipFile(source) as archive, transaction() as db:
            manifest = json.loads(archive.read(MANIFEST))
            if schema.revision(db):
                _clear(db)
            schema.upgrade(db, manifest["revision"])
            cursor: Any = db.connection.cursor()
            for name, columns in manifest["tables"].items():
                with (
                    archive.open(name) as member,
                    cursor.copy(_copy(name, columns, "FROM STDIN")) as rows,
                ):
                    while block := member.read(2**20):
                        rows.write(block)
            for table, column in db.execute(_COUNTERS).all():
                advance = sql.SQL("SELECT setval(pg_get_serial_sequence(%s, %s), max({})) FROM {}")
                names = sql.Identifier(column), sql.Identifier(table)
                cursor.execute(advance.format(*names), (table, column))
            schema.upgrade(db)
            db.execute(text("ANALYZE"))
    except (zipfile.BadZipFile, KeyError) as error:
        raise InputError("bad_backup", f"This is not a whole odograph backup: {error}") from None


def _clear(db: Any) -> None:
    """A service that was only started has a first fleet and key, and nothing else."""
    schema.upgrade(db)
    for table in metadata.sorted_tables:
        spared = table.name in ("fleets", "api_keys") or table.info.get("rebuilt")
        if not spared and db.execute(table.select().limit(1)).first():
            raise InputError("not_empty", "This install holds data. Restore into an empty one.")
    names = ", ".join(["alembic_version", *metadata.tables])
    db.execute(text(f"DROP TABLE {names} CASCADE"))


def _copy(table: str, columns: list[str], direction: str) -> sql.Composed:
    names = sql.SQL(", ").join(map(sql.Identifier, columns))
    return sql.SQL("COPY {} ({}) {}").format(sql.Identifier(table), names, sql.SQL(direction))
