"""Bring stored trajectories into line with the stored fixes."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, delete, func, select, text, update

from app.db.bulk import copy
from app.db.queries import among
from app.db.tables.base import SLACK_S
from app.db.tables.scoring import trip_scores
from app.db.tables.trajectories import analyses, trajectories
from app.services import shapes
from app.services.fleet_settings import settings_of
from app.services.intake import windows
from app.services.intake.batches import WINDOWS, Window, bound, forget_unused, hold_vehicles
from app.services.intake.roster import apply_roster
from app.services.jobs import Job, Json
from app.services.trips import changes
from app.services.trips.stored import pack_fixes
from odograph.cutting import CONTEXT_S
from odograph.localtime import timestamps
from odograph.trajectories import Trajectories

_NOT_COMPARED = ("driver_id", "fixes", "extent")

# The trip before a window may run on into it, or learn there whether it ended at a destination.
_PREVIOUS = text(f"""
    SELECT w.vehicle_id, w.start_s, extract(epoch FROM t.start)::float8,
           extract(epoch FROM t."end")::float8
    FROM {WINDOWS}, LATERAL (
        (SELECT start, "end" FROM trajectories
         WHERE fleet_id = :fleet_id AND vehicle_id = w.vehicle_id AND NOT given
           AND start < to_timestamp(w.start_s) ORDER BY start DESC LIMIT 1)
        UNION ALL
        SELECT start, "end" FROM trajectories
        WHERE fleet_id = :fleet_id AND vehicle_id = w.vehicle_id AND given
          AND start < to_timestamp(w.start_s) AND "end" >= to_timestamp(w.start_s)
    ) t
""")
_STORED = text(f"""
    SELECT DISTINCT id FROM {WINDOWS} JOIN trajectories t
      ON t.fleet_id = :fleet_id AND t.vehicle_id = w.vehicle_id
     AND t.start < to_timestamp(w.end_s) AND t."end" >= to_timestamp(w.start_s)
""")


def cut(db: Connection, job: Job, payload: Json) -> Json:
    """Derive a payload's windows. A trajectory that has not changed is left as it is."""
    fleet_id, planned = job.fleet_id, [Window(*window) for window in payload["windows"]]
    names = {window.vehicle_id for window in planned}
    hold_vehicles(db, fleet_id, names)
    owned = list(planned)
    for name, window_s, start_s, end_s in db.execute(_PREVIOUS, bound(fleet_id, planned)):
        until_s = window_s if end_s >= window_s - CONTEXT_S else start_s + SLACK_S
        owned.append(Window(name, start_s - CONTEXT_S, until_s))
    params = settings_of(db, fleet_id).cutting
    found, accepted, disputed = windows.derive(
        db, fleet_id, params, owned, planned, job.params.get("serial")
    )
    rows = _rows(found) if found else []
    result = _replace(db, fleet_id, owned, rows)
    forget_unused(db, fleet_id, names - {row["vehicle_id"] for row in rows})
    return {**result, "accepted": accepted, "disputed": disputed}


def add(db: Connection, fleet_id: int, found: Trajectories) -> list[int]:
    """Store trips that overlap none of their vehicles', which the caller holds."""
    ids = _insert(db, fleet_id, _rows(found))
    apply_roster(db, fleet_id, among(trajectories.c.id, ids))
    return ids


def _rows(found: Trajectories) -> list[Json]:
    trips, fixes = found.trips, found.fixes
    blobs = pack_fixes(fixes)
    copied = ("vehicle_id", "trip_id", "given", "driver_id", "arrived", "set_aside")
    columns = {name: trips[name].tolist() for name in copied} | {
        "sent_driver_id": trips["driver_id"].tolist(),
        "start": timestamps(fixes.first("time_s")).to_pydatetime().tolist(),
        "end": timestamps(fixes.last("time_s")).to_pydatetime().tolist(),
        "start_lat": fixes.first("lat").tolist(),
        "start_lon": fixes.first("lon").tolist(),
        "end_lat": fixes.last("lat").tolist(),
        "end_lon": fixes.last("lon").tolist(),
        "fix_count": fixes.lengths.tolist(),
        "extent": shapes.ewkb(shapes.extents(shapes.lines(fixes))),
        "digest": [hashlib.sha256(blob).digest()[:16] for blob in blobs],
        "fixes": blobs,
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _replace(db: Connection, fleet_id: int, owned: list[Window], rows: list[Json]) -> Json:
    """Make `rows` the trajectories of these windows. Each takes the id of one that it continues."""
    spans = [
        Window(row["vehicle_id"], row["start"].timestamp(), row["end"].timestamp() + SLACK_S)
        for row in rows
    ]
    ids = changes.hold(db, db.scalars(_STORED, bound(fleet_id, _hulls(owned + spans))))
    compared = [c for c in trajectories.c if c.name not in _NOT_COMPARED]
    query = select(*compared, trajectories.c.driver_id).where(among(trajectories.c.id, ids))
    stored = db.execute(query.order_by(trajectories.c.start, trajectories.c.id)).all()

    start_s = np.array([old.start.timestamp() for old in stored])
    mine = windows.within(owned, np.array([old.vehicle_id for old in stored], object), start_s)
    outdated = {old.id: old for old, is_mine in zip(stored, mine, strict=True) if is_mine}
    kept: dict[int, Any] = {}
    fresh, changed = [], []
    for row, rivals in zip(rows, _rivals(rows, stored), strict=True):
        outdated |= {old.id: old for old in rivals}
        old = next((old for old in rivals if old.id not in kept), None)
        if old is None:
            fresh.append(row)
            continue
        kept[old.id] = old
        if any(row[name] != getattr(old, name) for name in row if name not in _NOT_COMPARED):
            changed.append((old, row))

    db.execute(delete(trajectories).where(among(trajectories.c.id, outdated.keys() - kept.keys())))
    _update(db, changed)
    ids = [*kept, *_insert(db, fleet_id, fresh)]
    drivers = {old.driver_id for old in outdated.values()}
    if ids:
        apply_roster(db, fleet_id, among(trajectories.c.id, ids))
        present = select(trajectories.c.driver_id).where(among(trajectories.c.id, ids))
        drivers.update(db.scalars(present.distinct()))
    return {"trajectories": ids, "drivers": sorted(drivers), "added": len(fresh)}


def _hulls(spans: list[Window]) -> list[Window]:
    hulls: dict[str, Window] = {}
    for span in spans:
        name, start_s, end_s = hulls.get(span.vehicle_id, span)
        hulls[name] = Window(name, min(start_s, span.start_s), max(end_s, span.end_s))
    return list(hulls.values())


def _rivals(rows: list[Json], stored: Sequence[Any]) -> list[list[Any]]:
    """For each row, the stored ones that it overlaps, and that have its given trip id or none."""
    peers = defaultdict(list)
    for old in stored:
        peers[old.vehicle_id, old.trip_id if old.given else None].append(old)
    return [
        [
            old
            for old in peers[row["vehicle_id"], row["trip_id"] if row["given"] else None]
            if old.start <= row["end"] and old.end >= row["start"]
        ]
        for row in rows
    ]


def _update(db: Connection, changed: list[tuple[Any, Json]]) -> None:
    if not changed:
        return
    refixed = [old.id for old, row in changed if old.digest != row["digest"]]
    for results in (analyses, trip_scores):
        db.execute(delete(results).where(among(results.c.trajectory_id, refixed)))
    statement = update(trajectories).where(trajectories.c.id == bindparam("old_id"))
    statement = statement.values(extent=func.ST_GeomFromEWKB(bindparam("ewkb")))
    values = [
        {name: value for name, value in row.items() if name != "extent"}
        | {"old_id": old.id, "ewkb": row["extent"]}
        for old, row in changed
    ]
    db.execute(statement, values)


def _insert(db: Connection, fleet_id: int, rows: list[Json]) -> list[int]:
    if not rows:
        return []
    numbers = select(func.nextval("trajectories_id_seq"))
    ids = list(db.scalars(numbers.select_from(func.generate_series(1, len(rows)))).all())
    copy(db, trajectories, fleet_id, {"id": ids} | {n: [row[n] for row in rows] for n in rows[0]})
    return ids
