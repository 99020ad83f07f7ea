"""The job that fits the fleet's topics, and each driver's profile in them.

It runs when they are asked for and out of date. From then on it also runs when the service is idle.
No driver's model is locked meanwhile.
"""

import time
from dataclasses import asdict
from datetime import timedelta
from typing import Any, Literal
from uuid import uuid4

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, Select, delete, exists, func, select
from sqlalchemy.dialects.postgresql import insert

from app.db.engine import lock, transaction
from app.db.queries import among
from app.db.tables.drivers import driver_models
from app.db.tables.jobs import jobs as job_table
from app.db.tables.topics import fleet_topics, topic_profiles
from app.services import jobs
from app.services.errors import Conflict
from app.services.fleet_settings import settings_of
from app.services.jobs import Job, Request, Stage
from app.services.topics import fitting
from odograph.topics import FleetTopics, TopicParams

FLEET_SAMPLE_DRIVERS = 200
FLEET_SAMPLE_FIXES = 300_000
PROFILE_FIXES = 50_000  # of each driver: the latest
IDLE_FOR = timedelta(minutes=5)
MOST_WAIT_S, POLL_S = 50, 0.05  # of a request; proxies tend to give up after a minute

_m, _p, _f, _j = driver_models.c, topic_profiles.c, fleet_topics.c, job_table.c
DRIVERS = driver_models.outerjoin(topic_profiles).outerjoin(
    fleet_topics, _f.fleet_id == _m.fleet_id
)
_DUE = fitting.outgrown(_m.fix_count, _p.fix_count) | _p.fleet_topics_id.is_distinct_from(_f.id)


class TopicsRequest(Request):
    kind = "topics"


class Fitted(BaseModel):
    fleet: bool = False
    drivers: int = 0


class TopicsResult(BaseModel):
    kind: Literal["topics"] = "topics"
    drivers: int = Field(description="How many got a new profile.")
    fleet_topics_fitted: bool


def bring_up_to_date(fleet_id: int) -> None:
    """For a request: start the job if anything is due, and wait for it."""
    with transaction() as db:
        if not _any_due(db, fleet_id):
            return
        job_id = jobs.submit_once(db, fleet_id, TopicsRequest(), background=False)
    deadline = time.monotonic() + MOST_WAIT_S
    while (state := jobs.get(fleet_id, job_id)["state"]) != "succeeded":
        if state not in jobs.UNFINISHED or time.monotonic() > deadline:
            detail = (
                f"The job that fits them is {state}: see {jobs.url_of(job_id)}, then ask again."
            )
            raise Conflict("topics_not_ready", detail)
        time.sleep(POLL_S)


def refit_when_idle(db: Connection) -> None:
    """For the fleets that have asked. Live trips may never pause, so their jobs do not count."""
    lately = _j.finished_at.is_(None) | (_j.finished_at > func.now() - IDLE_FOR)
    if not db.scalar(select(exists().where(lately, _j.kind != "live"))):
        for fleet_id in db.scalars(select(_f.fleet_id)).all():
            if _any_due(db, fleet_id):
                jobs.submit_once(db, fleet_id, TopicsRequest())


def _any_due(db: Connection, fleet_id: int) -> bool:
    if db.scalar(select(_due(fleet_id).exists())):
        return True
    old, params = _shared(db, fleet_id), settings_of(db, fleet_id).topics
    return old is not None and not _stands(old, params, *_size(db, fleet_id))


def _size(db: Connection, fleet_id: int) -> tuple[int, int]:
    """How many drivers and fixes the fleet's models have."""
    totals = select(func.count(), func.coalesce(func.sum(_m.fix_count), 0))
    drivers, fixes = db.execute(totals.where(_m.fleet_id == fleet_id)).one()
    return drivers, int(fixes)


def _stands(old: Row[Any], params: TopicParams, drivers: int, fixes: int) -> bool:
    """The shared topics stand until the settings change, or the fleet doubles or halves."""
    growth = drivers / old.driver_count, fixes / old.fix_count
    return _params(old) == params and all(0.5 < ratio < 2 for ratio in growth)


def _fit_fleet(db: Connection, job: Job, _: None) -> Fitted:
    lock(db, job.fleet_id, "fleet_topics")
    params, old = settings_of(db, job.fleet_id).topics, _shared(db, job.fleet_id)
    ours, (drivers, fixes) = _m.fleet_id == job.fleet_id, _size(db, job.fleet_id)
    if not drivers:
        db.execute(delete(fleet_topics).filter_by(fleet_id=job.fleet_id))
        return Fitted()
    stands = old is not None and _stands(old, params, drivers, fixes)
    if old and stands and old.model:
        return Fitted()

    sample = select(_m.driver_id).where(ours).order_by(func.md5(_m.driver_id))
    names = db.scalars(sample.limit(FLEET_SAMPLE_DRIVERS)).all()
    driving = fitting.load(
        db, job.fleet_id, names, params, FLEET_SAMPLE_FIXES // min(drivers, FLEET_SAMPLE_DRIVERS)
    )
    model = fitting.fit_shared(driving, params)
    if model is None and stands:
        return Fitted()
    row = {"id": uuid4(), "params": asdict(params), "driver_count": drivers, "fix_count": fixes}
    row |= {"model": model, "fitted_at": func.now()}
    store = insert(fleet_topics).values(fleet_id=job.fleet_id, **row)
    db.execute(store.on_conflict_do_update(fleet_topics.primary_key, set_=row))
    return Fitted(fleet=model is not None)


def _plan_drivers(db: Connection, job: Job) -> list[list[int]]:
    sizes = [(row.id, row.fix_count) for row in db.execute(_due(job.fleet_id))]
    return list(jobs.batched(sizes, 100_000))


def _fit_drivers(db: Connection, job: Job, ids: list[int]) -> Fitted:
    shared, due = (
        _shared(db, job.fleet_id),
        db.execute(_due(job.fleet_id).where(among(_m.id, ids))).all(),
    )
    if shared is None or not due:
        return Fitted()
    shares = {}
    if shared.model:
        names = [row.driver_id for row in due]
        driving = fitting.load(db, job.fleet_id, names, _params(shared), PROFILE_FIXES)
        shares = fitting.profiles(driving, FleetTopics.from_bytes(shared.model))

    # A model that is being replaced or erased is left to the job that does so.
    held = select(_m.id).where(among(_m.id, ids))
    kept = set(db.scalars(held.with_for_update(read=True, key_share=True, skip_locked=True)))
    rows = [
        {"driver_model_id": row.id, "fix_count": row.fix_count, "shares": shares.get(row.id)}
        for row in due
        if row.id in kept
    ]
    if rows:
        store = insert(topic_profiles).values(fleet_id=job.fleet_id, fleet_topics_id=shared.id)
        key = topic_profiles.primary_key
        db.execute(store.on_conflict_do_update(key, set_=dict(store.excluded)), rows)
    return Fitted(drivers=len(rows))


def _due(fleet_id: int) -> Select[Any]:
    drivers = select(_m.id, _m.driver_id, _m.fix_count).select_from(DRIVERS)
    return drivers.where(_m.fleet_id == fleet_id, _DUE).order_by(_m.id)


def _shared(db: Connection, fleet_id: int) -> Row[Any] | None:
    return db.execute(select(fleet_topics).where(_f.fleet_id == fleet_id)).first()


def _params(shared: Row[Any]) -> TopicParams:
    return TopicParams.from_json(shared.params)


def summarise(db: Connection, job: Job) -> TopicsResult:
    return TopicsResult(
        drivers=sum(step.drivers for step in job.results(db, Fitted)),
        fleet_topics_fitted=any(step.fleet for step in job.results(db, Fitted)),
    )


FIT_FLEET = Stage("fleet topics", _fit_fleet)
FIT_DRIVERS = Stage("driver topics", _fit_drivers, _plan_drivers, weight=4)
