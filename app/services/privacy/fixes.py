"""Take a subject's fixes out of the store. All that came of them is then stale."""

from itertools import islice
from typing import Any

import numpy as np
from sqlalchemy import Connection, delete, select, text, update

from app.db.bulk import fetch
from app.db.packed import unpack_fixes
from app.db.queries import among, seconds
from app.db.tables.staleness import stale_windows
from app.db.tables.trajectories import trajectories
from app.db.tables.uploads import fix_batches
from app.services.intake import assignment, batches, cutting, vehicles, windows
from app.services.live import handover
from app.services.privacy import subjects
from app.services.privacy.subjects import Erased, Subject
from app.services.times import WINDOWS, Window, bound, on_grid, within
from odograph.units import DAY_S

_TRIMMED_AT_ONCE = 200
_b, _t = fix_batches.c, trajectories.c
_MET = text(f"""
    SELECT b.id, b.upload_id, b.vehicle_id, b.count AS size,
           bool_or(b.start_s >= w.start_s AND b.end_s < w.end_s) AS whole
    FROM {WINDOWS} JOIN fix_batches b ON b.fleet_id = :fleet_id AND b.vehicle_id = w.vehicle_id
     AND b.start_s >= w.start_s - {DAY_S} AND b.start_s < w.end_s AND b.end_s >= w.start_s
    GROUP BY b.id
""")
_DRIVERS = text(f"""
    SELECT DISTINCT driver_id FROM {WINDOWS} JOIN trajectories t
      ON t.fleet_id = :fleet_id AND t.vehicle_id = w.vehicle_id
     AND t.start < to_timestamp(w.end_s) AND t."end" >= to_timestamp(w.start_s)
""")


def erase(db: Connection, fleet_id: int, subject: Subject) -> tuple[Erased, int]:
    """What was erased, and how many fixes."""
    names = subjects.vehicles_of(db, fleet_id, subject)
    vehicles.hold(db, fleet_id, names)
    # Fixes that arrive from here on are not known to be the subject's, and are left alone.
    theirs = _b.fleet_id == fleet_id, among(_b.vehicle_id, names), _b.start_s < subject.until_s
    known = set(db.scalars(select(_b.id).where(*theirs, _b.end_s >= subject.since_s)))
    windows.outdate(db, fleet_id, among(_b.id, handover.not_yet_cut(db, fleet_id, names)))
    if subject.driver_id is not None:
        _settle_trips(db, fleet_id, names, subject.driver_id)
    erased = subjects.find(db, fleet_id, subject, names)
    erased.drivers = list(db.scalars(_DRIVERS, bound(fleet_id, erased.spans)))

    met = [row for row in db.execute(_MET, bound(fleet_id, erased.spans)) if row.id in known]
    whole = [row for row in met if row.whole]
    spans = subjects.by_vehicle(erased.spans)
    parts = [(row, spans[row.vehicle_id]) for row in met if not row.whole]
    parts += _in_given_trips(db, fleet_id, subject, known - {row.id for row in whole})
    renamed = _b.driver_id == subject.driver_id if subject.is_a_driver else False
    changed = [*whole, *(row for row, _ in parts)]
    windows.outdate(db, fleet_id, among(_b.id, {row.id for row in changed}) | renamed)

    db.execute(delete(fix_batches).where(among(_b.id, [row.id for row in whole])))
    count, left = sum(row.size for row in whole), iter(parts)
    while some := list(islice(left, _TRIMMED_AT_ONCE)):
        count += _trim(db, some)
    if subject.is_a_driver:
        # What is left under this name, the roster gives to someone else.
        named = update(fix_batches).filter_by(fleet_id=fleet_id, driver_id=subject.driver_id)
        db.execute(named.values(driver_id=None))
    erased.senders = sorted({row.upload_id for row in changed if row.upload_id})
    return erased, count


def _settle_trips(db: Connection, fleet_id: int, names: list[str], driver_id: str) -> None:
    """Cut whatever is stale now, since the trips tell whose each fix is."""
    stale = windows.marked(db, fleet_id, among(stale_windows.c.vehicle_id, names))
    for step in windows.in_steps(stale):
        cutting.cut_marked(db, fleet_id, step)
    assignment.rename_stand_ins(db, fleet_id, [driver_id])


def _in_given_trips(
    db: Connection, fleet_id: int, subject: Subject, among_ids: set[int]
) -> list[tuple[Any, list[Window]]]:
    """The batches of a driver's given trips, which may overlap another driver's in time."""
    if subject.driver_id is None:
        return []
    first_s, last_s = seconds(_t.start), seconds(_t.end)
    same_trip = _b.fleet_id == fleet_id, _b.vehicle_id == _t.vehicle_id, _b.trip_id == _t.trip_id
    query = select(_b.id, _b.upload_id, _b.vehicle_id, first_s, last_s)
    query = query.where(*same_trip, _b.start_s <= last_s, _b.end_s >= first_s)
    rows = db.execute(query.where(_t.fleet_id == fleet_id, _t.driver_id == subject.driver_id))
    return [
        (row, subject.clipped([Window.through(*row[2:])])) for row in rows if row.id in among_ids
    ]


def _trim(db: Connection, parts: list[tuple[Any, list[Window]]]) -> int:
    """Take the fixes in its spans out of each batch, and count them."""
    spans: dict[int, list[Window]] = {}
    for row, own in parts:
        spans.setdefault(row.id, []).extend(own)
    count = 0
    query = select(_b.id, _b.vehicle_id, _b.fixes).where(among(_b.id, spans))
    for batch_id, name, packed in fetch(db, query):
        sent = unpack_fixes([packed])
        time_s = on_grid(sent["time_s"])
        left = sent.where(~within(spans[batch_id], np.full(sent.rows, name, object), time_s))
        count += sent.rows - left.rows
        if not left.rows:
            db.execute(delete(fix_batches).filter_by(id=batch_id))
        elif left.rows < sent.rows:
            values = {name: column[0] for name, column in batches.described(left).items()}
            db.execute(update(fix_batches).filter_by(id=batch_id).values(values))
    return count
