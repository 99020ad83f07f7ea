"""The stage that brings drivers' models up to date with their trips.

If a model holds exactly a driver's earliest trips, the rest are appended. Otherwise a trip came
late, changed or went, and the model is fitted afresh.
"""

from dataclasses import dataclass
from hashlib import blake2b
from itertools import groupby
from typing import Any

import numpy as np
from sqlalchemy import (
    ARRAY,
    Connection,
    Text,
    bindparam,
    delete,
    func,
    literal,
    or_,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from app.db.bulk import copy, fetch
from app.db.queries import among, distinct_values
from app.db.tables.drivers import driver_models, place_names
from app.db.tables.staleness import stale_drivers
from app.db.tables.trajectories import trajectories
from app.services import versions
from app.services.drivers import fleet_model
from app.services.fleet_settings import settings_of
from app.services.jobs import Job, Stage, batched
from app.services.trips import staleness
from app.services.trips.open_trips import IS_JUST_BEGUN
from app.services.trips.stored import load_trajectories
from odograph.destinations import DriverModel, DriverParams

FIXES_AT_ONCE = 1_500_000  # of one driver; a longer history is learned in parts, to bound memory

_m, _t = driver_models.c, trajectories.c


@dataclass
class _Work:
    driver_id: str
    model: DriverModel
    row_id: int
    afresh: bool
    parts: list[list[int]]  # the trajectories still to learn
    columns: dict[str, Any]


def _plan(db: Connection, job: Job) -> list[list[str]]:
    stale = select(stale_drivers.c.driver_id).filter_by(fleet_id=job.fleet_id)
    if staleness.only_adds_fixes(job):
        wanted = stale.where(among(stale_drivers.c.driver_id, staleness.changes(db, job).drivers))
        names = set(db.scalars(wanted))
    else:
        now = _version(settings_of(db, job.fleet_id).drivers)
        outdated = select(_m.driver_id).filter_by(fleet_id=job.fleet_id)
        names = set(
            db.scalars(stale.union(outdated.where(or_(_m.settings < now, _m.settings > now))))
        )
    sizes = dict.fromkeys(sorted(names), 0)
    fixes = select(_t.driver_id, func.sum(_t.fix_count)).filter_by(fleet_id=job.fleet_id)
    for name, count in db.execute(fixes.where(among(_t.driver_id, sizes)).group_by(_t.driver_id)):
        sizes[name] = count
    return list(batched(sizes.items()))


def _run(db: Connection, job: Job, names: list[str]) -> None:
    fleet_id = job.fleet_id
    _hold(db, fleet_id, names)
    marks = delete(stale_drivers).filter_by(fleet_id=fleet_id)
    db.execute(marks.where(among(stale_drivers.c.driver_id, names)))
    params = settings_of(db, fleet_id).drivers
    works, without_trips = _outstanding(db, fleet_id, names, params)
    refitted = [work for work in works if work.afresh]
    gone = [*without_trips, *(work.driver_id for work in refitted)]
    fleet_model.drop_tracks(db, fleet_id, gone)
    for part in range(max((len(work.parts) for work in works), default=0)):
        _learn(db, fleet_id, [work for work in works if part < len(work.parts)], part)

    db.execute(delete(driver_models).filter_by(fleet_id=fleet_id).where(among(_m.driver_id, gone)))
    if without_trips:
        theirs = among(place_names.c.driver_id, without_trips)
        db.execute(delete(place_names).filter_by(fleet_id=fleet_id).where(theirs))
    if rows := [_row(work) for work in refitted if work.model.trips_seen]:
        copy(db, driver_models, fleet_id, {name: [row[name] for row in rows] for name in rows[0]})
    if rows := [_row(work) | {"row_id": work.row_id} for work in works if not work.afresh]:
        its_own = update(driver_models).where(_m.id == bindparam("row_id"))
        db.execute(its_own.values(revision=_m.revision + 1), rows)


def _hold(db: Connection, fleet_id: int, names: list[str]) -> None:
    """Lock each driver's row. A new driver gets an empty one, which the step replaces."""
    wanted = select(literal(fleet_id), func.unnest(literal(sorted(names), ARRAY(Text))))
    upsert = insert(driver_models).from_select(["fleet_id", "driver_id"], wanted)
    key = [_m.fleet_id, _m.driver_id]
    db.execute(upsert.on_conflict_do_update(index_elements=key, set_={"revision": _m.revision}))


def _outstanding(
    db: Connection, fleet_id: int, names: list[str], params: DriverParams
) -> tuple[list[_Work], list[str]]:
    """What there is to learn, and the drivers who have no trips left."""
    held = select(_m.driver_id, _m.id, _m.trip_count, _m.digest, _m.settings, _m.content)
    held = held.where(_m.fleet_id == fleet_id, among(_m.driver_id, names))
    stored = {row[0]: row[1:] for row in fetch(db, held)}
    listed = select(_t.driver_id, _t.id, _t.fix_count, _t.digest, _t.arrived)
    listed = listed.where(_t.fleet_id == fleet_id, among(_t.driver_id, names))
    listed = listed.where(~IS_JUST_BEGUN)
    listed = listed.order_by(_t.driver_id, _t.start, _t.end, _t.digest)
    works, settings = [], _version(params)
    for driver_id, group in groupby(fetch(db, listed), lambda row: row[0]):
        _, ids, sizes, digests, arrived = zip(*group, strict=True)
        marks = [digest + bytes([flag]) for digest, flag in zip(digests, arrived, strict=True)]
        row_id, count, digest, settings_then, content = stored.pop(driver_id)
        afresh = settings_then != settings or digest != _digest(marks[:count])
        if not afresh and count == len(ids):
            continue
        model = DriverModel.from_bytes(content) if content else DriverModel(params)
        model.params = params
        parts: list[list[int]] = []
        filled = FIXES_AT_ONCE
        for k in range(0 if afresh else count, len(ids)):
            if filled >= FIXES_AT_ONCE:
                parts.append([])
                filled = 0
            parts[-1].append(ids[k])
            filled += sizes[k]
        columns = {"trip_count": len(ids), "fix_count": sum(sizes), "digest": _digest(marks)}
        works.append(
            _Work(driver_id, model, row_id, afresh, parts, columns | {"settings": settings})
        )
    return works, list(stored)


def _learn(db: Connection, fleet_id: int, works: list[_Work], part: int) -> None:
    """A trip that has just been deleted is left out. The job that deleted it will refit."""
    trips = load_trajectories(db, fleet_id, [id for work in works for id in work.parts[part]])
    if not len(trips):
        return
    row_of = {id: row for row, id in enumerate(trips.trips["id"].tolist())}
    rows = [[row_of[id] for id in work.parts[part] if id in row_of] for work in works]
    trips = trips.take(np.array([row for own in rows for row in own]))
    drivers = [work.driver_id for work, own in zip(works, rows, strict=True) for _ in own]
    fleet_model.add_tracks(db, fleet_id, trips, drivers)
    seen, first = works[0].model.observe(trips), 0
    for work, own in zip(works, rows, strict=True):
        work.model.learn(seen.span(first, first + len(own)), afresh=work.afresh and not part)
        first += len(own)


def _row(work: _Work) -> dict[str, Any]:
    return {"driver_id": work.driver_id, **work.columns, "content": work.model.to_bytes()}


def _digest(marks: list[bytes]) -> bytes:
    return blake2b(b"".join(marks), digest_size=16).digest()


def any_outdated(db: Connection, fleet_id: int) -> bool:
    now = _version(settings_of(db, fleet_id).drivers)
    return bool(set(distinct_values(db, _m.settings, fleet_id)) - {now})


def _version(params: DriverParams) -> int:
    return versions.version_of(versions.DRIVERS, [*map(float, vars(params).values())])


LEARN = Stage("drivers", _run, _plan, weight=2)
