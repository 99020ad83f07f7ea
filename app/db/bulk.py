"""Writing and reading many rows, in PostgreSQL's binary form."""

from collections.abc import Mapping, Sequence
from typing import Any

from geoalchemy2 import Geometry
from psycopg.types.string import BytesBinaryDumper
from sqlalchemy import Column, Connection, Table, func, select

from app.db.engine import engine

_COPY_TYPES = {"float": "float8", "varchar": "text", "timestamp with time zone": "timestamptz"}


def copy(db: Connection, table: Table, fleet_id: int, columns: Mapping[str, Sequence[Any]]) -> None:
    """Insert a fleet's rows by binary COPY. Values are Python's own; geometry is EWKB."""
    names = ", ".join(f'"{name}"' for name in columns)
    statement = f"COPY {table.name} (fleet_id, {names}) FROM STDIN (FORMAT BINARY)"
    cursor: Any = db.connection.cursor()
    cursor.adapters.register_dumper(None, BytesBinaryDumper)  # the usual one is not compiled
    with cursor, cursor.copy(statement) as stream:
        stream.set_types(["int4", *(_copy_type(table.c[name]) for name in columns)])
        for row in zip(*columns.values(), strict=True):
            stream.write_row((fleet_id, *row))


def new_ids(db: Connection, table: Table, count: int) -> list[int]:
    """For rows that `copy` is about to add."""
    numbers = select(func.nextval(f"{table.name}_id_seq"))
    return list(db.scalars(numbers.select_from(func.generate_series(1, count))).all())


def fetch(db: Connection, query: Any) -> list[tuple[Any, ...]]:
    """The rows of a query in PostgreSQL's binary form, which spares `bytea` its hex coding."""
    compiled = query.compile(db)
    with db.connection.cursor(binary=True) as cursor:  # type: ignore[attr-defined]
        return cursor.execute(str(compiled), compiled.params).fetchall()


def _copy_type(column: Column[Any]) -> str:
    if isinstance(column.type, Geometry):
        return "bytea"
    name = column.type.compile(engine().dialect).lower()
    element = name.removesuffix("[]")
    return _COPY_TYPES.get(element, element) + name[len(element) :]
