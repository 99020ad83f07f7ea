"""The follow-up job that fits topics.

It takes whichever drivers are due when it runs, so a burst of uploads costs one fit. No driver's
model is locked while topics are being fitted.
"""

from dataclasses import asdict
from typing import Any, Literal
from uuid import uuid4

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, Select, case, delete, func, select
from sqlalchemy.dialects.postgresql import insert

from app.db.engine import lock
from app.db.queries import among
from app.db.tables.drivers import driver_models
from app.db.tables.topics import driver_topics, fleet_topics
from app.services import jobs
from app.services.fleet_settings import settings_of
from app.services.jobs import Job, Json, Stage
from app.services.topics import fitting
from app.services.trips import changes
from odograph.topics import FleetTopics, TopicParams

FLEET_SAMPLE_DRIVERS = 200
FLEET_SAMPLE_FIXES = 300_000
# A driver with a long history is fitted again only when it has grown by this share, or changed.
LONG_HISTORY_FIXES = 50_000
GROWTH = 0.05

_m, _d, _f = driver_models.c, driver_topics.c, fleet_topics.c
DRIVERS = driver_models.outerjoin(driver_topics).outerjoin(fleet_topics, _f.fleet_id == _m.fleet_id)
_ENOUGH = case((_m.fix_count > LONG_HISTORY_FIXES, _d.fix_count * (1 + GROWTH)), else_=_d.fix_count)
DUE = _d.fix_count.is_(None) | (_m.fix_count > _ENOUGH) | _d.fleet_topics_id.is_distinct_from(_f.id)


class TopicsResult(BaseModel):
    kind: Literal["topics"] = "topics"
    drivers: int = Field(description="How many were fitted. An overlapping job may take some.")
    fleet_topics_fitted: bool


def follow_up(db: Connection, job: Job) -> None:
    shared = _shared(db, job)
    if (
        changes.touched(db, job).drivers
        or (shared and _params(shared) != settings_of(db, job.fleet_id).topics)
        or db.scalar(select(_due(job).exists()))
    ):
        jobs.submit(db, job.fleet_id, "topics", {}, parent=job)


def _fit_fleet(db: Connection, job: Job, payload: Json) -> Json:
    """Fit the shared topics if the settings have changed, or the fleet has doubled or halved."""
    lock(db, job.fleet_id, "fleet_topics")
    params, old = settings_of(db, job.fleet_id).topics, _shared(db, job)
    ours = _m.fleet_id == job.fleet_id
    drivers, fixes = db.execute(select(func.count(), func.sum(_m.fix_count)).where(ours)).one()
    if not drivers:
        db.execute(delete(fleet_topics).filter_by(fleet_id=job.fleet_id))
        return {"fitted": False}
    same_settings = old is not None and _params(old) == params
    if old and same_settings and old.model:
        growth = drivers / old.driver_count, fixes / old.fix_count
        if all(0.5 < ratio < 2 for ratio in growth):
            return {"fitted": False}

    sample = select(_m.driver_id).where(ours).order_by(func.md5(_m.driver_id))
    names = db.scalars(sample.limit(FLEET_SAMPLE_DRIVERS)).all()
    driving = fitting.load(
        db, job.fleet_id, names, params, FLEET_SAMPLE_FIXES // min(drivers, FLEET_SAMPLE_DRIVERS)
    )
    model = fitting.fit_shared(driving, params)
    if model is None and old and same_settings:
        return {"fitted": False}
    row = {"id": uuid4(), "params": asdict(params), "driver_count": drivers, "fix_count": fixes}
    row |= {"model": model, "fitted_at": func.now()}
    store = insert(fleet_topics).values(fleet_id=job.fleet_id, **row)
    db.execute(store.on_conflict_do_update(fleet_topics.primary_key, set_=row))
    return {"fitted": model is not None}


def _plan_drivers(db: Connection, job: Job) -> list[Json]:
    sizes = [(row.id, row.fix_count) for row in db.execute(_due(job))]
    return [{"ids": batch} for batch in jobs.batched(sizes, 100_000)]


def _fit_drivers(db: Connection, job: Job, payload: Json) -> Json:
    shared, due = _shared(db, job), db.execute(_due(job).where(among(_m.id, payload["ids"]))).all()
    if shared is None or not due:
        return {"fitted": 0}
    params, fleet = _params(shared), FleetTopics.from_bytes(shared.model) if shared.model else None
    driving = fitting.load(db, job.fleet_id, [row.driver_id for row in due], params)
    fits = fitting.fit_each(driving, params, fleet)

    # A model that is being replaced or erased is left to the job that does so.
    held = select(_m.id).where(among(_m.id, fits))
    kept = set(db.scalars(held.with_for_update(read=True, key_share=True, skip_locked=True)))
    rows = [
        {"driver_model_id": row.id, "fix_count": row.fix_count, **fits[row.id]}
        for row in due
        if row.id in kept
    ]
    if rows:
        common = {"fleet_id": job.fleet_id, "fleet_topics_id": shared.id, "fitted_at": func.now()}
        store = insert(driver_topics).values(common)
        newer = store.excluded.fitted_at > _d.fitted_at
        key = driver_topics.primary_key
        db.execute(store.on_conflict_do_update(key, set_=dict(store.excluded), where=newer), rows)
    return {"fitted": len(rows)}


def _due(job: Job) -> Select[Any]:
    drivers = select(_m.id, _m.driver_id, _m.fix_count).select_from(DRIVERS)
    return drivers.where(_m.fleet_id == job.fleet_id, DUE).order_by(_m.id)


def _shared(db: Connection, job: Job) -> Row[Any] | None:
    return db.execute(select(fleet_topics).where(_f.fleet_id == job.fleet_id)).first()


def _params(shared: Row[Any]) -> TopicParams:
    return TopicParams.from_json(shared.params)


def summarise(db: Connection, job: Job) -> TopicsResult:
    return TopicsResult(
        drivers=sum(step["fitted"] for step in job.results(db, "driver topics")),
        fleet_topics_fitted=any(step["fitted"] for step in job.results(db, "fleet topics")),
    )


FIT_FLEET = Stage("fleet topics", _fit_fleet)
FIT_DRIVERS = Stage("driver topics", _fit_drivers, _plan_drivers, weight=4)
