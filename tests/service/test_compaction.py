"""After retention has emptied most of the database, its files shrink, and nothing else changes."""

import io
import time

import pandas as pd
import pytest
from sqlalchemy import select, text

from app.db import compaction, schema
from app.db.engine import engine, transaction
from app.db.tables.all_tables import metadata
from app.db.tables.jobs import jobs
from app.services import access
from app.services.intake import uploads
from app.services.privacy import compacting, erasure
from app.services.settings_changes import change_settings
from tests.service import stepped, town

SIZES = """
    SELECT pg_total_relation_size(name)
    FROM unnest(ARRAY['fix_batches', 'trajectories', 'analyses']) name
"""


@pytest.fixture(scope="module", autouse=True)
def database(service):
    with stepped.idle_database():
        schema.migrate()
        yield


def run(query):
    with transaction() as db:
        result = db.execute(text(query) if isinstance(query, str) else query)
        return result.all() if result.returns_rows else None


def contents():
    tables = (t.name for t in metadata.sorted_tables if not t.name.startswith(("job", "steps")))
    return {name: run(f"SELECT md5(CAST(t AS text)) FROM {name} t ORDER BY 1") for name in tables}


def test_retention_gives_the_space_back(monkeypatch):
    fleet_id, _ = access.create_fleet("old")
    day = town.driving(4, 1).drop(columns="trip_id")
    day["time"] += pd.Timestamp(time.time() // 86400, unit="D", tz="UTC") - day.time[0].normalize()
    # In one upload, so that the rows that stay are spread among those that go.
    days = pd.concat(day.assign(time=day.time - pd.Timedelta(days=n)) for n in (2, *range(20, 40)))
    uploads.create(fleet_id, "a.parquet", io.BytesIO(days.to_parquet(index=False)), {}, False)
    stepped.drain()
    change_settings(fleet_id, {"retention_days": 10})
    with transaction() as db:
        erasure.enforce_retention(db)
    stepped.drain()
    assert ("compaction",) not in run(select(jobs.c.kind))  # too small to be worth it

    before, sizes = contents(), run(SIZES)
    monkeypatch.setattr(compaction, "LEAST_BYTES", 100_000)
    monkeypatch.setattr(compacting, "STEP_BYTES", 5_000)
    run("UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'trajectories_cut'::regclass")
    run("ALTER INDEX trajectories_cut RENAME TO trajectories_cut_ccnew")
    change_settings(fleet_id, {})
    stepped.drain()
    assert run(select(jobs.c.state).filter_by(kind="compaction")) == [("succeeded",)]
    assert contents() == before
    for (now,), (then,) in zip(run(SIZES), sizes, strict=True):
        assert now < 0.6 * then
    assert run("SELECT 1 FROM pg_index WHERE NOT indisvalid") == []


def test_rows_leave_sparse_pages_and_wait_for_nobody():
    fleet_id, _ = access.create_fleet("sparse")
    run(f"""
        INSERT INTO roster (fleet_id, vehicle_id, driver_id, start)
        SELECT {fleet_id}, n, n, now() FROM generate_series(1, 5000) n
    """)
    table = metadata.tables["roster"]
    run("DELETE FROM roster WHERE id % 20 > 0")
    with transaction() as db:
        compaction.vacuum(db, table)
    with engine().connect() as other, transaction() as db:
        held = other.scalar(text("SELECT id FROM roster WHERE id = 2000 FOR UPDATE"))
        sizes, needed = compaction.pages_to_move(db, table)
        compaction.move(db, table, sizes[-1][0], sizes[0][0], needed)
    assert run(f"SELECT id FROM roster WHERE ctid >= '({2 * needed},0)'") == [(held,)]
    assert run("SELECT count(*) FROM roster") == [(250,)]
