"""Connections, transactions and locks."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import orjson
from sqlalchemy import (
    Connection,
    Engine,
    create_engine,
    event,
    func,
    make_url,
    select,
    text,
)

from app.settings import settings


@cache
def engine() -> Engine:
    url = make_url(settings().database_url or "").set(drivername="postgresql+psycopg")
    made = create_engine(
        url,
        pool_size=10,
        max_overflow=30,
        hide_parameters=True,  # positions must not reach a log through an error's text
        json_serializer=lambda value: orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY),
        json_deserializer=orjson.loads,
        connect_args={
            "connect_timeout": 10,
            # A prepared statement's plan ignores its parameters, which may be one id or thousands.
            "prepare_threshold": None,
        },
    )
    event.listen(made, "connect", _set_up_session, insert=True)
    os.register_at_fork(after_in_child=lambda: made.dispose(close=False))
    return made


def _set_up_session(connection: Any, _: object) -> None:
    """By statements, since PgBouncer refuses a connection that brings `options`."""
    connection.execute("SET timezone = 'UTC'; SET jit = off")
    connection.commit()


@contextmanager
def transaction(db: Connection | None = None) -> Iterator[Connection]:
    """Commit on leaving, then run what `on_commit` was given. Takes a connection if given none."""
    if db is None:
        with engine().connect() as db, transaction(db):
            yield db
        return
    callbacks: dict[Callable[[], None], None] = {}
    db.info["on_commit"] = callbacks
    with db.begin():
        yield db
    for callback in callbacks:
        callback()


@contextmanager
def snapshot() -> Iterator[Connection]:
    """A connection of its own that only reads, and sees the database as it was at one instant."""
    with transaction() as db:
        db.execute(text("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"))
        yield db


def on_commit(db: Connection, callback: Callable[[], None]) -> None:
    db.info["on_commit"][callback] = None


def lock(
    db: Connection, fleet_id: int, kind: str, names: Iterable[str] = ("",), *, shared: bool = False
) -> None:
    """Wait for these named things, and hold them until the transaction ends.

    Names share 256 locks of each kind, since PostgreSQL has room for only some thousands in all. To
    hold many things without holding up others, lock their rows.
    """
    db.execute(
        text(f"""
            SELECT pg_advisory_xact_lock{"_shared" * shared}(hashtext(:kind), slot) FROM (
                SELECT DISTINCT hashtext(name) & 255 AS slot
                FROM unnest(CAST(:names AS text[])) name ORDER BY 1
            ) slots
        """),
        {"kind": f"{fleet_id}:{kind}", "names": list(names)},
    )


def is_free(db: Connection, fleet_id: int, kind: str) -> bool:
    """Whether no other transaction holds a `lock` of this kind that has no names."""
    query = text("SELECT pg_try_advisory_xact_lock(hashtext(:kind), hashtext('') & 255)")
    with db.begin_nested() as trial:
        free = db.scalar(query, {"kind": f"{fleet_id}:{kind}"})
        trial.rollback()
    return bool(free)


def try_lock(db: Connection, name: str) -> bool:
    """Take a lock that all fleets share until the transaction ends, unless another holds it."""
    return bool(db.scalar(select(func.pg_try_advisory_xact_lock(0, func.hashtext(name)))))
