"""The stages that follow a change of networks: their ways are stored, and nearby trips outdated."""

from collections.abc import Iterator
from typing import NamedTuple
from uuid import UUID

import numpy as np
from sqlalchemy import Connection, delete, exists, func, select

from app.db.engine import lock
from app.db.queries import among
from app.db.tables.networks import networks, road_ways, stale_areas
from app.db.tables.trajectories import trajectories
from app.services.jobs import Job, Stage
from app.services.networks import catalogue, graphs
from app.services.trips import changes, staleness

_WAYS_PER_STEP = 50_000
_a = stale_areas.c


class Entries(NamedTuple):
    network_id: UUID
    first: int
    stop: int


def _are_stored(db: Connection, entries: Entries) -> bool:
    first = road_ways.c.network_id == entries.network_id, road_ways.c.entry == entries.first
    return bool(db.scalar(select(exists().where(*first))))


def _plan_ways(db: Connection, job: Job) -> Iterator[Entries]:
    sizes = select(networks.c.id, networks.c.ways).filter_by(fleet_id=job.fleet_id)
    for network_id, count in db.execute(sizes).all():
        for first in range(0, count, _WAYS_PER_STEP):
            entries = Entries(network_id, first, min(first + _WAYS_PER_STEP, count))
            if not _are_stored(db, entries):
                yield entries


def _store_ways(db: Connection, job: Job, entries: Entries) -> None:
    lock(db, job.fleet_id, "ways", [str(entries)])
    still_there = select(networks.c.id).filter_by(id=entries.network_id)
    network_id = db.scalar(still_there.with_for_update(read=True, key_share=True))
    if network_id and not _are_stored(db, entries) and (roads := graphs.opened(db, network_id)):
        numbers = np.arange(entries.first, entries.stop)
        catalogue.store_ways(db, job.fleet_id, network_id, roads.ways, numbers)
        changes.note_matched_to(db, network_id)


def _plan_areas(db: Connection, job: Job) -> list[list[int]]:
    ids = list(db.scalars(select(_a.id).filter_by(fleet_id=job.fleet_id)))
    return [ids] if ids else []


def _outdate_trips(db: Connection, job: Job, area_ids: list[int]) -> None:
    """This comes after the change is committed, so that it waits for matches begun without it."""
    chosen = select(_a.id).where(among(_a.id, area_ids)).order_by(_a.id)
    held = among(_a.id, db.scalars(chosen.with_for_update()).all())
    met = exists().where(held, func.ST_Intersects(trajectories.c.extent, _a.area))
    staleness.outdate_analyses(db, job.fleet_id, met)
    db.execute(delete(stale_areas).where(among(_a.id, area_ids)))


STORE_WAYS = Stage("store roads", _store_ways, _plan_ways, weight=2)
FIND_TRIPS = Stage("find trajectories", _outdate_trips, _plan_areas, weight=0.1)
