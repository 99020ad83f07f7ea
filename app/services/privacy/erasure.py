"""Erasing a driver, a vehicle or a period: on request, or when its retention ends.

The fixes go first. The usual stages then redo everything that came of them.
"""

import time
from itertools import islice
from typing import Any, Literal
from uuid import UUID

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, exists, select, text, update

from app.db.bulk import fetch
from app.db.engine import transaction
from app.db.queries import among
from app.db.tables.fleets import fleets
from app.db.tables.jobs import jobs as job_table
from app.db.tables.trajectories import trajectories
from app.db.tables.uploads import fix_batches
from app.services import jobs
from app.services.errors import not_found
from app.services.intake import batches, derivation, windows
from app.services.intake.batches import WINDOWS, Window, bound
from app.services.jobs import FollowUp, Job, Json, Stage
from app.services.privacy import traces
from app.services.privacy.spans import Subject, spans_of
from odograph.errors import InputError
from odograph.ragged import Ragged
from odograph.units import DAY_S

_b, _t = fix_batches.c, trajectories.c
_MET = text(f"""
    SELECT b.id, b.upload_id, b.count AS size,
           bool_or(b.start_s >= w.start_s AND b.end_s < w.end_s) AS whole
    FROM {WINDOWS} JOIN fix_batches b ON b.fleet_id = :fleet_id AND b.vehicle_id = w.vehicle_id
     AND b.start_s >= w.start_s - {DAY_S} AND b.start_s < w.end_s AND b.end_s >= w.start_s
    GROUP BY b.id
""")


class ErasureResult(BaseModel):
    kind: Literal["erasure"] = "erasure"
    fixes: int = Field(description="Erased. One that two uploads sent counts twice.")
    discarded_uploads: int = Field(
        description="Failed and previewed ones, which could not be read."
    )
    follow_ups: list[FollowUp]


def erase(fleet_id: int, subject: Subject, *, must_exist: bool = False) -> UUID:
    if subject == Subject():
        raise InputError("invalid_request", "Name a driver_id, a vehicle_id, or a period.")
    if subject.since_s >= subject.until_s:
        raise InputError("invalid_request", "`from` must be before `to`.")
    with transaction() as db:
        if subject.vehicle_id is not None:
            name = batches.merged_ids(db, fleet_id).get(subject.vehicle_id, subject.vehicle_id)
            subject = subject._replace(vehicle_id=name)
        if must_exist and not spans_of(db, fleet_id, subject):  # a slip must not look like success
            what = "driver" if subject.driver_id else "vehicle"
            raise not_found(what, subject.driver_id or subject.vehicle_id)
        params = {"erase": subject._asdict(), "unread_before_s": time.time()}
        return jobs.submit(db, fleet_id, "erasure", params)


def enforce_retention(db: Connection) -> None:
    """Whole UTC days go at once, so that driver models are refitted once a day at most."""
    days = fleets.c.settings["retention_days"].as_integer()
    busy = exists().where(job_table.c.fleet_id == fleets.c.id, job_table.c.finished_at.is_(None))
    keeping = select(fleets.c.id, days).where(days > 0, ~busy.where(job_table.c.kind == "erasure"))
    for fleet_id, retention_days in db.execute(keeping).all():
        until_s = (time.time() // DAY_S - retention_days) * DAY_S
        if batches.any_before(db, fleet_id, until_s) or traces.unread(db, fleet_id, until_s):
            params = {"erase": Subject(until_s=until_s)._asdict(), "unread_before_s": until_s}
            jobs.submit(db, fleet_id, "erasure", params)


def _erase(db: Connection, job: Job, payload: Json) -> Json:
    fleet_id, subject = job.fleet_id, Subject(**job.params["erase"])
    batches.hold_vehicles(db, fleet_id, {s.vehicle_id for s in spans_of(db, fleet_id, subject)})
    spans = spans_of(db, fleet_id, subject)
    met = db.execute(_MET, bound(fleet_id, spans)).all()
    whole = {row.id: row for row in (*(row for row in met if row.whole), *_trips(db, job, subject))}
    partial = [row for row in met if row.id not in whole]
    renamed = _b.driver_id == subject.driver_id if _names_driver(subject) else False
    cuts = windows.plan(db, fleet_id, among(_b.id, [*whole, *(r.id for r in partial)]) | renamed)

    db.execute(delete(fix_batches).where(among(_b.id, whole)))
    fixes = sum(row.size for row in whole.values())
    ids = iter(row.id for row in partial)
    while some := list(islice(ids, 200)):
        fixes += _trim(db, some, spans)
    if _names_driver(subject):
        # What is left under this name, the roster gives to someone else.
        named = update(fix_batches).filter_by(fleet_id=fleet_id, driver_id=subject.driver_id)
        db.execute(named.values(driver_id=None))
    senders = {row.upload_id for row in (*whole.values(), *partial) if row.upload_id}
    return {
        "cuts": cuts,
        "fixes": fixes,
        "spans": [list(span) for span in spans],
        "senders": list(map(str, senders)),
        "drivers": [subject.driver_id] if subject.driver_id is not None else [],
    }


def _names_driver(subject: Subject) -> bool:
    return subject.driver_id is not None and subject == Subject(subject.driver_id)


def _trips(db: Connection, job: Job, subject: Subject) -> list[Any]:
    """The batches of a driver's given trips, which may overlap another driver's in time."""
    if not _names_driver(subject):
        return []
    same_trip = (_b.fleet_id == _t.fleet_id) & (_b.vehicle_id == _t.vehicle_id)
    query = select(_b.id, _b.upload_id, _b["count"].label("size"))
    query = query.join(trajectories, same_trip & (_b.trip_id == _t.trip_id))
    theirs = query.where(_t.fleet_id == job.fleet_id, _t.driver_id == subject.driver_id)
    return list(db.execute(theirs))


def _trim(db: Connection, ids: list[int], spans: list[Window]) -> int:
    """Take the fixes in these spans out of these batches, and count them."""
    rows = fetch(db, select(_b.id, _b.vehicle_id, _b.fixes).where(among(_b.id, ids)))
    sent = Ragged.unpack(row[2] for row in rows)
    vehicle_ids = np.array([row[1] for row in rows], object)[sent.group]
    left = sent.where(~windows.within(spans, vehicle_ids, sent["time_s"]))
    ids, filled = [row[0] for row in rows], left.lengths > 0
    db.execute(delete(fix_batches).where(among(_b.id, np.array(ids)[~filled].tolist())))
    if filled.any():
        columns = batches.described(left.take(filled))
        for k, batch_id in enumerate(np.array(ids)[filled].tolist()):
            values = {name: column[k] for name, column in columns.items()}
            db.execute(update(fix_batches).filter_by(id=batch_id).values(values))
    return sent.rows - left.rows


def _sweep(db: Connection, job: Job, payload: Json) -> Json:
    erased, subject = job.results(db, "erase")[0], Subject(**job.params["erase"])
    spans = [Window(*span) for span in erased["spans"]]
    discarded = traces.sweep_uploads(db, job, subject, set(map(UUID, erased["senders"])))
    traces.sweep_records(db, job, subject, spans)
    counted = update(fleets).filter_by(id=job.fleet_id).values(erasures=fleets.c.erasures + 1)
    db.execute(counted)
    return {"discarded_uploads": discarded}


def summarise(db: Connection, job: Job) -> ErasureResult:
    return ErasureResult(
        fixes=job.results(db, "erase")[0]["fixes"],
        discarded_uploads=job.results(db, "sweep")[0]["discarded_uploads"],
        follow_ups=job.follow_ups(db),
    )


ERASE = Stage("erase", _erase)
CUT = Stage("cut", derivation.cut, lambda db, job: job.results(db, "erase")[0]["cuts"])
SWEEP = Stage("sweep", _sweep)
