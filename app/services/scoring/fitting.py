"""The stage that fits each month's standard to the trips that it should come from.

A standard records a digest of each of those trips. It is stale when they are no longer the same,
whatever changed them. A job that adds a few trips to the running month does not wait for that: it
marks the standard as lagging, and a job in the background fits it again.
"""

import hashlib
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from sqlalchemy import ColumnElement, Connection, Row, delete, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert

from app.db.bulk import fetch
from app.db.engine import is_free, lock, snapshot
from app.db.queries import among, seconds
from app.db.tables.behaviour import active_behaviour_models
from app.db.tables.scoring import standards
from app.db.tables.trajectories import trajectories
from app.services import versions
from app.services.fleet_settings import FleetSettings
from app.services.jobs import Job, Stage, batched
from app.services.scoring.standards import InForce
from app.services.trips import staleness
from app.services.trips.stored import VEHICLE_TYPE, load_routes, with_analysis
from odograph.matching import Matched
from odograph.scoring import ScoreModel
from odograph.scoring.months import MONTHS_BEFORE, fitted_on, month_start, months_of

LAG = 0.02  # the share of the running month's trips, and of its drivers, that may differ
_LOCK = "standards"
_t, _s = trajectories.c, standards.c
_RECORDED = [column for column in _s if column.name != "content"]


def months_in_scope(db: Connection, job: Job, zone: str | None) -> range:
    """Those whose standards the job's trips may bear on."""
    ends = select(seconds(func.min(_t.start)), seconds(func.max(_t.start)))
    starts_s = [*db.execute(ends.where(staleness.in_scope(db, job))).one()]
    starts_s += staleness.changes(db, job).starts_s
    months = months_of([at for at in starts_s if at is not None], zone).tolist()
    if not staleness.only_adds_fixes(job):
        months += db.scalars(select(_s.month).filter_by(fleet_id=job.fleet_id))
    return range(min(months), max(months) + MONTHS_BEFORE + 1) if months else range(0)


def freeze_before(db: Connection, fleet_id: int, until_s: float) -> None:
    """Retention is about to take the trips before then. What was fitted on them stays as it is."""
    lock(db, fleet_id, _LOCK)
    zone = InForce.of(db, fleet_id).settings.timezone
    touched = _s.month <= int(months_of(until_s - 1, zone)[0])
    leaning = (_s.reaches_back_to < func.to_timestamp(until_s)) & _s.settle_at.is_(None)
    kept = update(standards).where(_s.fleet_id == fleet_id, touched | leaning)
    db.execute(kept.values(frozen=True, settle_at=None))


def fleets_to_settle(db: Connection) -> list[int]:
    """Those with a standard that may lag, although its month has ended."""
    active = active_behaviour_models.c
    pinned = exists().where(active.fleet_id == _s.fleet_id, active.pinned)
    return list(db.scalars(select(_s.fleet_id).where(_s.settle_at <= func.now(), ~pinned)))


def _plan(db: Connection, job: Job) -> list[int]:
    in_force = InForce.of(db, job.fleet_id)
    zone = in_force.settings.timezone
    if in_force.pinned:
        return []
    if not (months := months_in_scope(db, job, zone)):
        return []
    # A fit under way may be of trips that have changed since, so its month is looked at after it.
    unsure = not is_free(db, job.fleet_id, _LOCK)
    query = select(*_RECORDED).filter_by(fleet_id=job.fleet_id)
    stored = {row.month: row for row in db.execute(query.where(among(_s.month, months)))}
    may_lag = staleness.only_adds_fixes(job)
    due = []
    if may_lag and not stored:  # these months' first trips need no listing
        due = [month for month in months if _has_trips(db, job.fleet_id, month, zone)]
    elif unsure or not _barely_moved(db, job, months, stored, in_force.settings):
        trips = _summaries(db, job.fleet_id, months, zone)
        due = [
            month
            for month in sorted({*stored, *trips["month"][trips["month"] >= months.start].tolist()})
            if unsure
            or not _is_current(stored.get(month), month, trips, in_force.settings, may_lag)
            or (stored[month].lagging and not may_lag)
        ]
    if may_lag and (left := [m for m, row in stored.items() if row.settle_at and m not in due]):
        marked = update(standards).filter_by(fleet_id=job.fleet_id, lagging=False)
        db.execute(marked.where(among(_s.month, left)).values(lagging=True))
    return due


def any_lagging(db: Connection, fleet_id: int) -> bool:
    lagging = exists().where(_s.fleet_id == fleet_id, _s.lagging)
    return bool(db.scalar(select(lagging))) and not InForce.of(db, fleet_id).pinned


def _barely_moved(
    db: Connection, job: Job, months: range, stored: dict[int, Row[Any]], settings: FleetSettings
) -> bool:
    """Whether a job only added a few trips to the running month. It spares listing the month's."""
    row = stored.get(months.start)
    if not (staleness.only_adds_fixes(job) and row and len(months) == MONTHS_BEFORE + 1):
        return False
    if not _is_running(row.month, settings) or row.version != _version(settings):
        return False
    now = db.scalar(select(func.count()).where(*_starting(job.fleet_id, months, settings.timezone)))
    changed = len(staleness.changes(db, job).trajectories) + abs(now - row.trip_count)
    return bool(changed < LAG * row.trip_count)


def _is_current(
    row: Row[Any] | None, month: int, trips: pd.DataFrame, settings: FleetSettings, may_lag: bool
) -> bool:
    if row is None or not (trips["month"] == month).any():
        return False
    if row.frozen:
        return True
    running, chosen = _is_running(month, settings), trips.iloc[fitted_on(month, trips)]
    if row.version != _version(settings) or (row.settle_at and not running):
        return False
    differing = np.setxor1d(np.frombuffer(row.inputs, "<i8"), chosen["digest"]).size
    if not (running and may_lag):
        return not differing
    newcomers = abs(chosen["driver_id"].nunique() - row.driver_count)
    return differing <= LAG * len(chosen) and newcomers <= LAG * row.driver_count


def _fit(db: Connection, job: Job, month: int) -> None:
    fleet_id = job.fleet_id
    lock(db, fleet_id, _LOCK, shared=True)
    lock(db, fleet_id, "standard", [str(month)])
    this = {"fleet_id": fleet_id, "month": month}
    with snapshot() as view:
        in_force = InForce.of(view, fleet_id)
        settings, zone = in_force.settings, in_force.settings.timezone
        row = view.execute(select(*_RECORDED).filter_by(**this)).first()
        trips = _summaries(view, fleet_id, range(month, month + 1), zone)
        if in_force.pinned or _is_current(row, month, trips, settings, may_lag=False):
            db.execute(update(standards).filter_by(**this, lagging=True).values(lagging=False))
            return
        if not (trip_count := int((trips["month"] == month).sum())):
            if not _has_trips(view, fleet_id, month, zone) or (row and not row.frozen):
                db.execute(delete(standards).filter_by(**this))
            return
        chosen = trips.iloc[fitted_on(month, trips)]
        content = ScoreModel.fit(_batches(view, fleet_id, chosen), settings.scoring).to_bytes()
    fitted = {
        "id": UUID(bytes=hashlib.sha256(content).digest()[:16]),
        "content": content,
        "version": _version(settings),
        "inputs": chosen["digest"].to_numpy("<i8").tobytes(),
        "driver_count": chosen["driver_id"].nunique(),
        "trip_count": trip_count,
        "lagging": False,
        "reaches_back_to": datetime.fromtimestamp(chosen["start_s"].min(), UTC),
        "settle_at": month_start(month + 1, zone) if _is_running(month, settings) else None,
    }
    added = insert(standards).values(this | fitted)
    db.execute(added.on_conflict_do_update(standards.primary_key, set_=fitted))


def _summaries(db: Connection, fleet_id: int, months: range, zone: str | None) -> pd.DataFrame:
    """What `fitted_on` takes for these months, of the matched trips, with `id` and `digest`."""
    times = seconds(_t.start).label("start_s"), seconds(_t.end).label("end_s")
    query = select(_t.id, _t.vehicle_id, _t.driver_id, _t.fix_count, *times)
    query = query.where(
        *_starting(fleet_id, range(months.start - MONTHS_BEFORE, months.stop), zone)
    )
    names = [*query.selected_columns.keys(), "digest"]
    query = with_analysis(query, ["version", "network_id"])
    *shown, version, network_id = query.selected_columns
    inputs = _t.digest, _t.vehicle_id, _t.driver_id, VEHICLE_TYPE, version, network_id
    digest = func.hashtextextended(func.concat_ws("/", *inputs), 0)
    trips = pd.DataFrame(fetch(db, query.with_only_columns(*shown, digest)), columns=names)
    return trips.assign(month=months_of(trips["start_s"].to_numpy(float), zone))


def _has_trips(db: Connection, fleet_id: int, month: int, zone: str | None) -> bool:
    """Whether matched or not."""
    during = _starting(fleet_id, range(month, month + 1), zone)
    return bool(db.scalar(select(exists().where(*during))))


def _starting(fleet_id: int, months: range, zone: str | None) -> list[ColumnElement[bool]]:
    since, until = month_start(months.start, zone), month_start(months.stop, zone)
    return [_t.fleet_id == fleet_id, _t.start >= since, _t.start < until]


def _batches(db: Connection, fleet_id: int, trips: pd.DataFrame) -> Iterator[Matched]:
    for ids in batched(zip(trips["id"].tolist(), trips["fix_count"].tolist(), strict=True)):
        yield load_routes(db, fleet_id, ids, paths=False)


def _version(settings: FleetSettings) -> int:
    default_type = settings.scoring.default_vehicle_type
    return versions.version_of(versions.SCORING, default_type, settings.timezone)


def _is_running(month: int, settings: FleetSettings) -> bool:
    return month_start(month + 1, settings.timezone).timestamp() > time.time()


STANDARDS = Stage("standards", _fit, _plan, weight=0.5)
