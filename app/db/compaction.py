"""Give the space of deleted rows back to the operating system, while the table stays in use.

VACUUM cuts off only the empty end of a file, and retention empties its beginning. VACUUM FULL locks
everyone out. So the rows are updated, unchanged, which has PostgreSQL write them into the first
free space. Then the end is empty.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, LargeBinary, Table, text

from app.db.engine import engine

LEAST_BYTES = 16 * 2**20  # a smaller table is left as it is
SAMPLED_PAGES = 1000
PAGE_BYTES, ROW_HEADER_BYTES = 8192, 32
INLINE_BYTES = 2000  # a longer row has its longest values stored apart, in a file of their own
MOST_WAIT_S = 60  # for a long reader, such as a backup.
POLL_S = 0.05
SLACK = 1.2  # rows do not fill a page exactly

_PAGE = "CAST((CAST(CAST(ctid AS text) AS point))[0] AS integer)"
_ANY_OLDER = text("""
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend' AND query !~ '^VACUUM'
      AND greatest(age(backend_xmin), age(backend_xid)) > age(CAST(:now AS xid))
""")
_INDEXES = text("""
    SELECT CAST(CAST(indexrelid AS regclass) AS text), NOT indisvalid FROM pg_index
    WHERE indrelid = CAST(:name AS regclass)
""")


def is_mostly_empty(db: Connection, table: Table) -> bool:
    """Whether its rows, by a sample of pages, fill under half of its files."""
    sizes = f"SELECT pg_table_size('{table.name}'), pg_relation_size('{table.name}')"
    stored, heap = db.execute(text(sizes)).one()
    if stored < LEAST_BYTES:
        return False
    share = min(SAMPLED_PAGES * PAGE_BYTES / max(heap, 1), 1)
    sample = f"SELECT sum({_row_bytes(table)}) FROM {table.name} TABLESAMPLE SYSTEM ({100 * share})"
    return bool((db.scalar(text(sample)) or 0) / share < stored / 2)


def pages_to_move(db: Connection, table: Table) -> tuple[list[tuple[int, int]], int]:
    """Their numbers and bytes, the last first, and how many pages the table needs."""
    size = _row_bytes(table)
    query = f"SELECT {_PAGE}, sum({size}), sum(least({size}, {INLINE_BYTES})) FROM {table.name}"
    pages = db.execute(text(f"{query} GROUP BY 1 ORDER BY 1 DESC")).all()
    needed = int(SLACK * sum(inline for *_, inline in pages) / PAGE_BYTES) + 1
    # A value that is stored apart may lie anywhere in its file.
    return [(n, whole) for n, whole, inline in pages if n >= needed or whole > inline], needed


def move(db: Connection, table: Table, first: int, last: int, needed: int) -> None:
    """Write the rows of these pages again, but for any that someone holds.

    An updated row stays in its page while that has room, so it is updated until it leaves.
    """
    packed = (f'"{c.name}"' for c in table.c if isinstance(c.type, LargeBinary))
    changes = "".join(f", {name} = {name} || ''" for name in packed)  # which copies the value
    chosen = f"""ARRAY(
        SELECT ctid FROM {table.name} WHERE ctid >= '({first},0)' AND ctid < '({last + 1},0)'
        FOR NO KEY UPDATE SKIP LOCKED
    )"""
    while True:
        update = f"UPDATE {table.name} SET fleet_id = fleet_id{changes} WHERE ctid = ANY({chosen})"
        rows = db.execute(text(f"{update} RETURNING ctid, {_PAGE}")).all()
        if not (left := [row for row, page in rows if max(first, needed) <= page <= last]):
            break
        changes, chosen = "", f"CAST(ARRAY{left} AS tid[])"
    # The change feed's triggers have taken these for changes.
    db.execute(text("DELETE FROM change_notes WHERE xmin = CAST(pg_current_xact_id() AS xid)"))


def vacuum(caller: Connection, table: Table) -> None:
    """It first lets the transactions end that may still see the dead rows."""
    with _beside(caller) as db:
        now = db.scalar(text("SELECT CAST(CAST(pg_current_xact_id() AS xid) AS text)"))
        deadline = time.monotonic() + MOST_WAIT_S
        while db.scalar(_ANY_OLDER, {"now": now}) and time.monotonic() < deadline:
            time.sleep(POLL_S)
        db.execute(text(f"VACUUM (INDEX_CLEANUP ON) {table.name}"))


def rebuild_indexes(caller: Connection, table: Table) -> None:
    """One that an earlier try left half built is dropped. Only one caller may be at it."""
    with _beside(caller) as db:
        for name, half_built in db.execute(_INDEXES, {"name": table.name}).all():
            db.execute(text(f"{'DROP' if half_built else 'REINDEX'} INDEX CONCURRENTLY {name}"))


def _row_bytes(table: Table) -> str:
    """As stored, and without reading the values that are stored apart."""
    sizes = (f'coalesce(pg_column_size("{column.name}"), 0)' for column in table.c)
    return " + ".join([str(ROW_HEADER_BYTES), *sizes])


@contextmanager
def _beside(caller: Connection) -> Iterator[Connection]:
    """A connection outside any transaction, which need not wait for the caller's snapshot."""
    caller.execute(text("SELECT"))  # its last query keeps one, until a statement without parameters
    with engine().connect().execution_options(isolation_level="AUTOCOMMIT") as db:
        db.detach()  # so that its setting goes with it
        db.execute(text(f"SET lock_timeout = '{MOST_WAIT_S}s'"))
        yield db
