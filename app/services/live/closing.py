"""The job that takes live fixes through the batch path, for many vehicles at once."""

from collections import defaultdict
from datetime import timedelta
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, exists, func, select, text

from app.db.bulk import fetch
from app.db.engine import try_lock
from app.db.queries import among
from app.db.tables.jobs import jobs as job_table
from app.db.tables.live import live_stretches
from app.db.tables.uploads import fix_batches
from app.services import jobs
from app.services.intake import batches, derivation, windows
from app.services.intake.batches import WINDOWS, Window, bound
from app.services.jobs import FollowUp, Job, Json, Stage, batched
from app.services.live.stretches import HAIR_S
from app.services.notifications.notices import about_trip, publish
from app.services.trips import trajectories
from odograph.cutting import CONTEXT_S, Batches
from odograph.ragged import Ragged
from odograph.units import DAY_S, HOUR_S

LOOSE_FIXES = 256  # smaller batches are joined
JOBS_KEPT = timedelta(hours=1)

_b, _j = fix_batches.c, job_table.c
_ANNOUNCED = ("trip_id", "vehicle_id", "driver_id", "start", "end", "arrived", "fixes", "slices")
_WITHIN = text(f"""
    SELECT DISTINCT w.number - 1 AS stretch, b.id, b.count < {LOOSE_FIXES} AND NOT EXISTS (
        SELECT FROM live_arrivals WHERE batch_id = b.id
    ) AS loose
    FROM {WINDOWS}, LATERAL (
        SELECT id, count FROM fix_batches
        WHERE fleet_id = :fleet_id AND vehicle_id = w.vehicle_id AND upload_id IS NULL
          AND start_s BETWEEN floor(w.start_s / {DAY_S}) * {DAY_S} AND w.end_s
          AND end_s >= w.start_s OFFSET 0
    ) b
""")
# The batch path may put a trip's ends a little apart from where they were first seen, so a stretch
# owns the trips whose middle it holds. One that has been taken up again is not over.
_ENDED = text(f"""
    WITH ended AS (
        SELECT t.id, t.start + (t."end" - t.start) / 2
                     BETWEEN to_timestamp(w.start_s) AND to_timestamp(w.end_s) AS owned
        FROM {WINDOWS} JOIN trajectories t ON t.fleet_id = :fleet_id AND t.vehicle_id = w.vehicle_id
         AND t.start <= to_timestamp(w.end_s) AND t."end" >= to_timestamp(w.start_s)
        WHERE NOT EXISTS (
            SELECT FROM live_vehicles v WHERE v.fleet_id = :fleet_id AND v.vehicle_id = t.vehicle_id
               AND v.open AND v.trip_start < t."end"
        ) AND NOT EXISTS (
            SELECT FROM live_stretches s
             WHERE s.fleet_id = :fleet_id AND s.vehicle_id = t.vehicle_id
               AND s.closing AND t.start + (t."end" - t.start) / 2 BETWEEN s.start AND s."end"
        )
    ), final AS (
        DELETE FROM open_trips WHERE trajectory_id IN (SELECT id FROM ended) RETURNING trajectory_id
    )
    SELECT id FROM ended WHERE owned UNION SELECT trajectory_id FROM final
""")


class LiveResult(BaseModel):
    kind: Literal["live"] = "live"
    closed: int = Field(description="How many trips ended.")
    follow_ups: list[FollowUp]


def submit_waiting(db: Connection) -> None:
    """A fleet has one such job at a time, so the busier its workers, the more each takes on."""
    s = live_stretches.c
    if not try_lock(db, "live"):
        return
    busy = exists().where(_j.fleet_id == s.fleet_id, _j.kind == "live", _j.finished_at.is_(None))
    for fleet_id in db.scalars(select(s.fleet_id).distinct().where(~busy)).all():
        jobs.submit(db, fleet_id, "live", {})


def drop_old_live_jobs(db: Connection) -> None:
    done = select(_j.id).filter_by(state="succeeded").where(_j.finished_at < func.now() - JOBS_KEPT)
    live = select(_j.id).filter_by(kind="live").correlate(None)
    old = done.where((_j.kind == "live") | _j.parent_id.in_(live)).correlate(None)
    db.execute(delete(job_table).where(_j.id.in_(old)))


def _take_stretches(db: Connection, job: Job) -> list[Json]:
    taken = delete(live_stretches).filter_by(fleet_id=job.fleet_id).returning(live_stretches)
    by_vehicle = defaultdict(list)
    for row in db.execute(taken):
        span = row.start.timestamp() - HAIR_S / 4, row.end.timestamp() + HAIR_S / 4
        by_vehicle[row.vehicle_id].append([row.vehicle_id, *span, row.closing])
    # A fix a second is the most that is usual.
    sized = ((own, int(sum(min(s[2] - s[1], HOUR_S) for s in own))) for own in by_vehicle.values())
    return [{"stretches": [s for own in step for s in own]} for step in batched(sized, 400_000)]


def _compact(db: Connection, job: Job, payload: Json) -> Json:
    fleet_id, merged = job.fleet_id, batches.merged_ids(db, job.fleet_id)
    spans = [Window(merged.get(name, name), a, b) for name, a, b, _ in payload["stretches"]]
    batches.hold_vehicles(db, fleet_id, {span.vehicle_id for span in spans})
    found = db.execute(_WITHIN, bound(fleet_id, spans)).all()
    cuts = windows.plan(db, fleet_id, among(_b.id, {row.id for row in found}))
    filled = {row.stretch for row in found}
    if erased := [span for k, span in enumerate(spans) if k not in filled]:
        cuts.append({"windows": [[name, a - CONTEXT_S, b + CONTEXT_S] for name, a, b in erased]})
    if loose := {row.id for row in found if row.loose}:
        _join(db, fleet_id, loose)
    closing = [
        list(span) for span, sent in zip(spans, payload["stretches"], strict=True) if sent[3]
    ]
    return {"cuts": cuts, "closing": closing}


def _join(db: Connection, fleet_id: int, ids: set[int]) -> None:
    """Store these batches again, as one for each vehicle, driver and day."""
    gone = delete(fix_batches).where(among(_b.id, ids))
    rows = fetch(db, gone.returning(_b.vehicle_id, _b.driver_id, _b.fixes))
    if not rows:
        return
    rows.sort(key=lambda row: row[2].partition(b"\n")[0])
    vehicle_ids, driver_ids, blobs = zip(*rows, strict=True)
    fixes, none = Ragged.unpack(blobs), [None] * len(rows)
    labels = {
        "vehicle_id": vehicle_ids,
        "trip_id": none,
        "driver_id": driver_ids,
        "vehicle_type": none,
    }
    columns = {name: pa.array(v, pa.string()).take(fixes.group) for name, v in labels.items()}
    table = pa.table(columns | {name: np.asarray(c) for name, c in fixes.columns.items()})
    batches.append(db, fleet_id, None, Batches.from_table(table))


def _gathered(db: Connection, job: Job, key: str) -> list[Any]:
    return [item for result in job.results(db, "compact") for item in result[key]]


def _announce(db: Connection, job: Job, payload: Json) -> Json:
    spans = [Window(*span) for span in _gathered(db, job, "closing")]
    ids = db.scalars(_ENDED, bound(job.fleet_id, spans)).all()
    notices = []
    for trip in trajectories.summaries_of(db, job.fleet_id, ids):
        shown = {name: trip[name] for name in (*_ANNOUNCED, "distance_m")}
        body = {"trajectory_id": trip["id"], **shown, "url": f"/v1/trajectories/{trip['id']}"}
        notices.append(about_trip("trip.closed", body))
    publish(db, job.fleet_id, notices)
    return {"closed": len(notices)}


def summarise(db: Connection, job: Job) -> LiveResult:
    closed = sum(result["closed"] for result in job.results(db, "announce"))
    return LiveResult(closed=closed, follow_ups=job.follow_ups(db))


COMPACT = Stage("compact", _compact, _take_stretches)
CUT = Stage("cut", derivation.cut, lambda db, job: _gathered(db, job, "cuts"))
ANNOUNCE = Stage("announce", _announce, weight=0.1)
