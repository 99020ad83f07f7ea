"""The loop of a live worker. Those that are connected share the vehicles out among themselves."""

import logging
import os
import time
from collections.abc import Callable

from sqlalchemy import Connection, insert, select, text

from app.db.engine import engine, transaction
from app.db.tables.fleets import fleets
from app.db.tables.live import live_arrivals
from app.services import caches
from app.services.errors import TRANSIENT, disk_full
from app.services.live import closing, following, handover
from app.services.live.ingest import SHARDS
from app.services.live.states import recent_fixes
from app.services.notifications import job_notices
from app.services.times import Window

ROUND_S = 0.25  # at least: a step costs much the same for one vehicle as for a hundred
TIDY_S = 1.0
STEP_FIXES = 50_000

log = logging.getLogger(__name__)

# A session's lock says that a worker is there. A shard's lock keeps two from overlapping while
# they disagree about who is.
_JOIN = text("SELECT pg_advisory_lock_shared(1, 1)")
_RANK = text("""
    SELECT count(*) FILTER (WHERE pid < pg_backend_pid()), count(*) FROM pg_locks
    WHERE locktype = 'advisory' AND (classid, objid, objsubid) = (1, 1, 2)
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
""")
_WAITING = text("SELECT DISTINCT fleet_id FROM live_arrivals WHERE shard = ANY(:shards)")
_HOLD = text("""
    SELECT shard FROM unnest(CAST(:shards AS int[])) shard WHERE pg_try_advisory_xact_lock(2, shard)
""")
_TAKE = text(f"""
    DELETE FROM live_arrivals WHERE batch_id = ANY(ARRAY(
        SELECT batch_id FROM (
            SELECT batch_id, sum(size) OVER (ORDER BY batch_id) - size AS before FROM live_arrivals
            WHERE fleet_id = :fleet_id AND shard = ANY(:shards)
            ORDER BY batch_id LIMIT {STEP_FIXES}
        ) waiting WHERE before < {STEP_FIXES}
    )) RETURNING *
""")


def run(wanted: Callable[[], bool]) -> None:
    log.info("The live feed has started", extra={"fields": {"pid": os.getpid()}})
    while wanted():
        try:
            with engine().connect() as db:
                db.detach()  # its lock must end with it
                _work(db, wanted)
        except Exception as error:
            if isinstance(error, TRANSIENT) or disk_full(error):
                log.warning("The live feed waits for the database: %s", type(error).__name__)
            else:
                log.exception("The live feed failed, and starts again")
            time.sleep(ROUND_S)


def _work(db: Connection, wanted: Callable[[], bool]) -> None:
    with transaction(db):
        db.execute(_JOIN)
    tidied, shards = 0.0, []
    while wanted():
        began = time.monotonic()
        if began > tidied + TIDY_S:
            tidied, shards = began, _tidy(db)
        with transaction(db):
            waiting = db.scalars(_WAITING, {"shards": shards}).all()
            job_notices.announce(db)
        for fleet_id in waiting:
            _step(db, fleet_id, shards)
        time.sleep(max(began + ROUND_S - time.monotonic(), 0))


def _tidy(db: Connection) -> list[int]:
    """Do what the clock asks for, and give this worker's shards."""
    recent_fixes.held.expire()
    with transaction(db):
        for fleet_id, erasures in db.execute(select(fleets.c.id, fleets.c.erasures)):
            caches.heed(fleet_id, erasures)
        rank, workers = db.execute(_RANK).one()
        if rank == 0:
            handover.hand_over_silent(db)
            closing.submit_waiting(db)
    return list(range(rank, SHARDS, workers))


def _step(db: Connection, fleet_id: int, shards: list[int]) -> None:
    with transaction(db):
        held = db.scalars(_HOLD, {"shards": shards}).all()
        rows = db.execute(_TAKE, {"fleet_id": fleet_id, "shards": held}).all()
        taken = {row.batch_id: row.speed_unit for row in rows}
        try:
            with db.begin_nested():
                waiting = set(following.step(db, fleet_id, taken))
                if again := [row._asdict() for row in rows if row.batch_id in waiting]:
                    db.execute(insert(live_arrivals), again)
        except TRANSIENT:
            raise
        except Exception:
            # Trying again would block the fleet's feed for good. The batch path still gets them.
            log.exception("Fixes were not followed", extra={"fields": {"fleet_id": fleet_id}})
            sent = following.arrivals(db, list(taken))
            late = [Window.through(a.vehicle_id, a.start_s, a.end_s) for a in sent]
            handover.add(db, fleet_id, late)
