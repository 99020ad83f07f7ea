"""The job that takes live fixes through the batch path, for many vehicles at once."""

from datetime import timedelta
from itertools import groupby
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, exists, func, select, text

from app.db.bulk import fetch
from app.db.engine import try_lock
from app.db.packed import unpack_fixes
from app.db.queries import among
from app.db.tables.jobs import jobs as job_table
from app.db.tables.live import live_windows
from app.db.tables.uploads import fix_batches
from app.services import jobs
from app.services.intake import batches, cutting, vehicles, windows
from app.services.intake.windows import Stale
from app.services.jobs import FollowUp, Job, Request, Stage, batched
from app.services.notifications.notices import about_trip, publish
from app.services.times import WINDOWS, Window, bound
from app.services.trips import open_trips, trajectories
from app.services.trips.staleness import Changes
from odograph.cutting import CONTEXT_S, Batches
from odograph.units import DAY_S, HOUR_S

LOOSE_FIXES = 256  # smaller batches are joined
JOBS_KEPT = timedelta(hours=1)
PAUSE_AFTER_FAILURE = timedelta(minutes=1)

_b, _j, _w = fix_batches.c, job_table.c, live_windows.c
_ANNOUNCED = ("trip_id", "vehicle_id", "driver_id", "start", "end", "arrived", "fixes", "slices")
_WITHIN = text(f"""
    SELECT DISTINCT w.number - 1 AS window_number, b.id, b.count < {LOOSE_FIXES} AND NOT EXISTS (
        SELECT FROM live_arrivals WHERE batch_id = b.id
    ) AS loose
    FROM {WINDOWS}, LATERAL (
        SELECT id, count FROM fix_batches
        WHERE fleet_id = :fleet_id AND vehicle_id = w.vehicle_id AND upload_id IS NULL
          AND start_s >= floor(w.start_s / {DAY_S}) * {DAY_S} AND start_s < w.end_s
          AND end_s >= w.start_s OFFSET 0
    ) b
""")


class LiveRequest(Request):
    kind = "live"


class Compacted(BaseModel):
    live_window_ids: list[int]
    stale: list[Stale]


class Closed(BaseModel):
    trips: int


class LiveResult(BaseModel):
    kind: Literal["live"] = "live"
    closed: int = Field(description="How many trips ended.")
    follow_ups: list[FollowUp]


def submit_waiting(db: Connection) -> None:
    """A fleet has one such job at a time, so the busier its workers, the more each takes on."""
    if not try_lock(db, "live"):
        return
    lately = func.now() - PAUSE_AFTER_FAILURE
    theirs = exists().where(_j.fleet_id == _w.fleet_id, _j.kind == LiveRequest.kind)
    busy = theirs.where(_j.finished_at.is_(None))
    failing = theirs.where(_j.state == "failed", _j.finished_at > lately)
    for fleet_id in db.scalars(select(_w.fleet_id).distinct().where(~busy, ~failing)).all():
        jobs.submit_once(db, fleet_id, LiveRequest(), background=False)


def drop_old_live_jobs(db: Connection) -> None:
    done = select(_j.id).filter_by(state="succeeded").where(_j.finished_at < func.now() - JOBS_KEPT)
    live = select(_j.id).filter_by(kind="live").correlate(None)
    old = done.where((_j.kind == "live") | _j.parent_id.in_(live)).correlate(None)
    db.execute(delete(job_table).where(_j.id.in_(old)))


def _plan_compaction(db: Connection, job: Job) -> list[list[int]]:
    # A fix a second is the most that is usual.
    sizes = select(_w.vehicle_id, _w.id, func.least(_w.end_s - _w.start_s, HOUR_S))
    rows = db.execute(sizes.filter_by(fleet_id=job.fleet_id).order_by(_w.vehicle_id))
    by_vehicle = (list(own) for _, own in groupby(rows, lambda row: row[0]))
    steps = batched(((own, int(sum(row[2] for row in own))) for own in by_vehicle), 400_000)
    return [[row.id for own in step for row in own] for step in steps]


def _compact(db: Connection, job: Job, ids: list[int]) -> Compacted:
    fleet_id = job.fleet_id
    rows = db.execute(select(_w.vehicle_id, _w.start_s, _w.end_s).where(among(_w.id, ids))).all()
    names = vehicles.hold(db, fleet_id, {row.vehicle_id for row in rows})
    spans = [Window(names[name], *times) for name, *times in rows]
    found = db.execute(_WITHIN, bound(fleet_id, spans)).all()
    sized = windows.covering(db, fleet_id, among(_b.id, {row.id for row in found}))
    filled = {row.window_number for row in found}
    sized += [
        (Window(name, start_s - CONTEXT_S, end_s + CONTEXT_S), 0)
        for k, (name, start_s, end_s) in enumerate(spans)
        if k not in filled  # its fixes were erased, or repeated others
    ]
    if loose := {row.id for row in found if row.loose}:
        _join(db, fleet_id, loose)
    return Compacted(live_window_ids=ids, stale=windows.mark(db, fleet_id, sorted(sized)))


def _join(db: Connection, fleet_id: int, ids: set[int]) -> None:
    """Store these batches again, as one for each vehicle, driver and day."""
    gone = delete(fix_batches).where(among(_b.id, ids))
    rows = fetch(db, gone.returning(_b.vehicle_id, _b.driver_id, _b.fixes))
    if not rows:
        return
    rows.sort(key=lambda row: row[2].partition(b"\n")[0])
    vehicle_ids, driver_ids, blobs = zip(*rows, strict=True)
    fixes, none = unpack_fixes(blobs), [None] * len(rows)
    labels = {
        "vehicle_id": vehicle_ids,
        "trip_id": none,
        "driver_id": driver_ids,
        "vehicle_type": none,
    }
    columns = {name: pa.array(v, pa.string()).take(fixes.group) for name, v in labels.items()}
    table = pa.table(columns | {name: np.asarray(c) for name, c in fixes.columns.items()})
    batches.append(db, fleet_id, None, Batches.from_table(table))


def _plan_cuts(db: Connection, job: Job) -> list[list[Stale]]:
    return [step for part in job.results(db, Compacted) for step in windows.in_steps(part.stale)]


def _cut(db: Connection, job: Job, stale: list[Stale]) -> Changes:
    """A trip that only the batch path finds, as in late fixes, is announced like any other."""
    changes, added, _ = cutting.cut(db, job.fleet_id, stale)
    open_trips.add(db, added)
    return changes


def _announce(db: Connection, job: Job, _: None) -> Closed:
    done = [id for part in job.results(db, Compacted) for id in part.live_window_ids]
    db.execute(delete(live_windows).where(among(_w.id, done)))
    notices = []
    for trip in trajectories.summaries_of(
        db, job.fleet_id, open_trips.close_ended(db, job.fleet_id)
    ):
        shown = {name: trip[name] for name in (*_ANNOUNCED, "distance_m")}
        body = {"trajectory_id": trip["id"], **shown, "url": f"/v1/trajectories/{trip['id']}"}
        notices.append(about_trip("trip.closed", body))
    publish(db, job.fleet_id, notices)
    return Closed(trips=len(notices))


def summarise(db: Connection, job: Job) -> LiveResult:
    closed = sum(result.trips for result in job.results(db, Closed))
    return LiveResult(closed=closed, follow_ups=job.follow_ups(db))


COMPACT = Stage("compact", _compact, _plan_compaction)
CUT = Stage("cut", _cut, _plan_cuts)
ANNOUNCE = Stage("announce", _announce, weight=0.1)
