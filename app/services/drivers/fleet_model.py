"""The model of what a fleet's drivers share, counted afresh from the tracks of their trips.

It stores a digest of the tracks that it was counted from, and is stale once they differ.
"""

from threading import Lock
from typing import Any, Literal

from cachetools import LRUCache
from pydantic import BaseModel
from sqlalchemy import Connection, Select, Text, func, select
from sqlalchemy.dialects.postgresql import insert

from app.db.bulk import fetch
from app.db.engine import lock, transaction
from app.db.tables.drivers import driver_models, fleet_models
from app.services import caches, jobs
from app.services.drivers import tracks
from app.services.jobs import Job, Request, Stage
from app.services.trips import staleness
from odograph.destinations.fleet_model import NO_FLEET, FleetModel

CACHE_BYTES = 256 << 20
# An upload waits for the model if that has up to so many trips, and so many more for each of its
# own. Otherwise a follow-up job counts it, so that a day's upload to a large fleet stays quick.
QUICK_TRIPS, QUICK_PER_NEW_TRIP = 5000, 20

_m, _f = driver_models.c, fleet_models.c


class Recount(Request):
    kind = "fleet_destinations"


class RecountResult(BaseModel):
    kind: Literal["fleet_destinations"] = "fleet_destinations"


def _inputs(fleet_id: int) -> Select[Any]:
    each = func.hashtextextended(_m.driver_id, _m.tracks_digest + _m.settings)
    return select(func.sum(each).cast(Text)).where(_m.fleet_id == fleet_id)


def is_outdated(db: Connection, fleet_id: int) -> bool:
    then = select(_f.inputs).filter_by(fleet_id=fleet_id).scalar_subquery()
    return bool(db.scalar(select(then.is_distinct_from(_inputs(fleet_id).scalar_subquery()))))


def knows_trips(db: Connection, fleet_id: int) -> bool:
    return _trips_counted(db, fleet_id) > 0


def _trips_counted(db: Connection, fleet_id: int) -> int:
    return db.scalar(select(_f.trip_count).filter_by(fleet_id=fleet_id)) or 0


def _plan(db: Connection, job: Job) -> list[None]:
    if staleness.only_adds_fixes(job):
        added = len(staleness.changes(db, job).trajectories)
        if _trips_counted(db, job.fleet_id) > QUICK_TRIPS + QUICK_PER_NEW_TRIP * added:
            return []
    # An erasure also waits for any count under way, which may have read what it erased.
    return [None] if job.kind == "erasure" or is_outdated(db, job.fleet_id) else []


def _count(db: Connection, job: Job, _: None) -> None:
    lock(db, job.fleet_id, "fleet model")
    if not is_outdated(db, job.fleet_id):
        return
    inputs = db.scalar(_inputs(job.fleet_id))  # first, so that it is no newer than the tracks
    model = FleetModel().learn(tracks.latest(db, job.fleet_id))
    row = {"inputs": inputs, "trip_count": model.trips_seen, "content": model.to_bytes()}
    upsert = insert(fleet_models).values(fleet_id=job.fleet_id, **row)
    again = {name: upsert.excluded[name] for name in row} | {"revision": _f.revision + 1}
    db.execute(upsert.on_conflict_do_update(index_elements=[_f.fleet_id], set_=again))


def follow_up(db: Connection, job: Job) -> None:
    """In a large fleet, live trips end too often to count after each. They wait for the chore."""
    if job.kind != "live" and is_outdated(db, job.fleet_id):
        jobs.submit_once(db, job.fleet_id, Recount(), job)


def recount_large_fleets(db: Connection) -> None:
    for fleet_id in db.scalars(select(_f.fleet_id).where(_f.trip_count > QUICK_TRIPS)).all():
        if is_outdated(db, fleet_id):
            jobs.submit_once(db, fleet_id, Recount())


def summarise(db: Connection, job: Job) -> RecountResult:
    return RecountResult()


COUNT = Stage("fleet destinations", _count, _plan, weight=0.3)

_cache: LRUCache[int, tuple[int, FleetModel, int]] = LRUCache(
    CACHE_BYTES, getsizeof=lambda held: min(held[2], CACHE_BYTES)
)
_cache_lock = Lock()


@caches.register
def _clear() -> None:
    with _cache_lock:
        _cache.clear()


def current(fleet_id: int, revision: int | None) -> FleetModel:
    """The model of this revision, or of a later one."""
    if revision is None:
        return NO_FLEET
    with _cache_lock:
        held = _cache.get(fleet_id)
    if held is None or held[0] != revision:
        with transaction() as db:
            rows = fetch(db, select(_f.revision, _f.content).filter_by(fleet_id=fleet_id))
        if not rows:  # the fleet has just been deleted
            return NO_FLEET
        ((revision, content),) = rows
        held = revision, FleetModel.from_bytes(content), len(content)
        with _cache_lock:
            _cache[fleet_id] = held
    return held[1]
