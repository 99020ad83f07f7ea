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

LEAST_BYTES = 4 * 2**20  # a smaller table is left as it is
SAMPLED_PAGES = 1000
PAGE_BYTES, ROW_HEADER_BYTES = 8192, 32
MOST_WAIT_S = 60  # for a long reader, such as a backup.
POLL_S = 0.05
SLACK = 1.3  # rows do not fill a page exactly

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
    stored, heap = _file_bytes(db, table)
    if stored < LEAST_BYTES:
        return False
    share = min(SAMPLED_PAGES * PAGE_BYTES / max(heap, 1), 1)
    sample = f"SELECT sum({_row_bytes(table)}) FROM {table.name} TABLESAMPLE SYSTEM ({100 * share})"
    return bool((db.scalar(text(sample)) or 0) / share < stored / 2)


def pages_to_move(db: Connection, table: Table) -> tuple[list[tuple[int, int]], int]:
    """Their numbers and bytes, the last first, and how many pages the table needs."""
    query = f"SELECT {_page('ctid')}, sum({_row_bytes(table)}) FROM {table.name}"
    pages = [(n, size) for n, size in db.execute(text(f"{query} GROUP BY 1 ORDER BY 1 DESC"))]
    stored, heap = _file_bytes(db, table)
    needed = int(SLACK * sum(size for _, size in pages) * heap / stored / PAGE_BYTES) + 1
    # A long value is stored apart, in a file in which it may lie anywhere.
    return [(n, size) for n, size in pages if n >= needed or _packed(table)], needed


def move(db: Connection, table: Table, first: int, last: int, needed: int) -> None:
    """Write the rows of these pages again, but for any that someone holds.

    An updated row stays in its page while that has room, so it is updated until it leaves.
    """
    held = f"SELECT ctid FROM {table.name} WHERE ctid >= '({first},0)' AND ctid < '({last + 1},0)'"
    rows = list(db.scalars(text(f"{held} FOR NO KEY UPDATE SKIP LOCKED")))
    copies = "".join(f", {name} = {name} || ''" for name in _packed(table))
    while rows:
        update = text(f"""
            UPDATE {table.name} SET fleet_id = fleet_id{copies}
            FROM unnest(CAST(:rows AS tid[])) was
            WHERE ctid = was AND ctid = ANY(CAST(:rows AS tid[]))
            RETURNING ctid, {_page("ctid")}, {_page("was")}
        """)
        moves = db.execute(update, {"rows": rows})
        rows, copies = [row for row, now, was in moves if now == was >= needed], ""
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


def _file_bytes(db: Connection, table: Table) -> tuple[int, int]:
    """With and without the values that are stored apart."""
    sizes = f"SELECT pg_table_size('{table.name}'), pg_relation_size('{table.name}')"
    stored, heap = db.execute(text(sizes)).one()
    return stored, heap


def _page(row: str) -> str:
    return f"CAST((CAST(CAST({row} AS text) AS point))[0] AS integer)"


def _packed(table: Table) -> list[str]:
    return [f'"{column.name}"' for column in table.c if isinstance(column.type, LargeBinary)]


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
