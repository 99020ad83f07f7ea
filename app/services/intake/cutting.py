"""The stages that bring stored trajectories into line with the stored fixes."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, bindparam, delete, func, select, text, update

from app.db.bulk import copy, new_ids
from app.db.packed import pack_fixes
from app.db.queries import among
from app.db.tables.fleets import fleets
from app.db.tables.scoring import trip_scores
from app.db.tables.trajectories import analyses, trajectories
from app.services import shapes, versions
from app.services.fleet_settings import settings_of
from app.services.frames import cells
from app.services.intake import assignment, vehicles, windows
from app.services.intake.counting import Counts
from app.services.intake.windows import Stale
from app.services.jobs import Job, Json, Stage
from app.services.times import EARLIEST_START, WINDOWS, Window, bound, datetimes, just_after, within
from app.services.trips import idling, staleness, stops
from app.services.trips.staleness import Changes
from odograph.cutting import CONTEXT_S
from odograph.trajectories import Trajectories

_NOT_COMPARED = ("driver_id", "fixes", "extent")

# The trip before a window may run on into it, or learn there whether it ended at a destination.
_PREVIOUS = text(f"""
    SELECT w.vehicle_id, w.start_s, date_part('epoch', t.start), date_part('epoch', t."end")
    FROM {WINDOWS}, LATERAL (
        (SELECT start, "end" FROM trajectories
         WHERE fleet_id = :fleet_id AND vehicle_id = w.vehicle_id AND NOT given
           AND start < to_timestamp(w.start_s) ORDER BY start DESC LIMIT 1)
        UNION ALL
        SELECT start, "end" FROM trajectories
        WHERE fleet_id = :fleet_id AND vehicle_id = w.vehicle_id AND given
          AND start >= {EARLIEST_START}
          AND start < to_timestamp(w.start_s) AND "end" >= to_timestamp(w.start_s)
    ) t
""")
_STORED = text(f"""
    SELECT DISTINCT id FROM {WINDOWS}, LATERAL (
        SELECT id FROM trajectories
        WHERE fleet_id = :fleet_id AND vehicle_id = w.vehicle_id AND start >= {EARLIEST_START}
          AND start < to_timestamp(w.end_s) AND "end" >= to_timestamp(w.start_s)
        OFFSET 0
    ) t
""")


class Cut(NamedTuple):
    changes: Changes
    added: list[int]  # those of its trajectories that are new
    counts: Counts


def cut(db: Connection, fleet_id: int, stale: Sequence[Stale], serial: int | None = None) -> Cut:
    """Derive these windows, and count upload `serial`'s rows in them.

    A trajectory that has not changed is left as it is.
    """
    names = vehicles.hold(db, fleet_id, {one.window.vehicle_id for one in stale})
    windows.unmark(db, stale)
    planned = [one.window._replace(vehicle_id=names[one.window.vehicle_id]) for one in stale]
    owned = list(planned)
    for name, window_s, start_s, end_s in db.execute(_PREVIOUS, bound(fleet_id, planned)):
        until_s = window_s if end_s >= window_s - CONTEXT_S else just_after(start_s)
        owned.append(Window(name, start_s - CONTEXT_S, until_s))
    params = settings_of(db, fleet_id).cutting
    found, counts, spells = windows.derive(db, fleet_id, params, owned, planned, serial)
    idling.replace(db, fleet_id, owned, spells)
    retyped = vehicles.refresh_types(db, fleet_id, names.values())
    changes, added = _replace(db, fleet_id, owned, _rows(found) if found else [])
    vehicles.forget_unused(db, fleet_id, names.values())
    changes.trajectories += retyped
    return Cut(changes, added, counts)


def cut_marked(db: Connection, fleet_id: int, stale: Sequence[Stale]) -> Changes:
    """Derive those of these windows that nobody else has derived meanwhile."""
    vehicles.hold(db, fleet_id, {one.window.vehicle_id for one in stale})
    ids = windows.unmark(db, stale)
    left = [one for one in stale if one.id in ids]
    return cut(db, fleet_id, left).changes if left else Changes()


def add(db: Connection, fleet_id: int, found: Trajectories) -> list[int]:
    """Store trips that overlap none of their vehicles', which the caller holds."""
    rows = _rows(found)
    ids = _insert(db, fleet_id, rows)
    assignment.assign(db, fleet_id, among(trajectories.c.id, ids))
    stops.refresh(db, fleet_id, _hulls([_span(row) for row in rows]))
    return ids


def _rows(found: Trajectories) -> list[Json]:
    trips, fixes = found.trips, found.fixes
    blobs = pack_fixes(fixes)
    copied = ("vehicle_id", "trip_id", "given", "driver_id", "arrived", "set_aside")
    columns = {name: trips[name].tolist() for name in copied} | {
        "sent_driver_id": cells(trips["driver_id"].where(trips["named"])),
        "start": datetimes(fixes.first("time_s")),
        "end": datetimes(fixes.last("time_s")),
        "start_lat": fixes.first("lat").tolist(),
        "start_lon": fixes.first("lon").tolist(),
        "end_lat": fixes.last("lat").tolist(),
        "end_lon": fixes.last("lon").tolist(),
        "has_ignition": (fixes.sums(fixes.optional("ignition") > 0) > 0).tolist(),
        "fix_count": fixes.lengths.tolist(),
        "extent": shapes.ewkb(shapes.extents(fixes)),
        "digest": [hashlib.sha256(blob).digest()[:16] for blob in blobs],
        "fixes": blobs,
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _span(row: Json) -> Window:
    return Window.through(row["vehicle_id"], row["start"].timestamp(), row["end"].timestamp())


def _replace(
    db: Connection, fleet_id: int, owned: list[Window], rows: list[Json]
) -> tuple[Changes, list[int]]:
    """Make `rows` the trajectories of these windows. Each takes the id of one that it continues."""
    spans = _hulls([*owned, *map(_span, rows)])
    ids = staleness.hold(db, db.scalars(_STORED, bound(fleet_id, spans)))
    compared = [c for c in trajectories.c if c.name not in _NOT_COMPARED]
    query = select(*compared, trajectories.c.driver_id).where(among(trajectories.c.id, ids))
    stored = db.execute(query.order_by(trajectories.c.start, trajectories.c.id)).all()

    start_s = np.array([old.start.timestamp() for old in stored])
    mine = within(owned, np.array([old.vehicle_id for old in stored], object), start_s)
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
    added = _insert(db, fleet_id, fresh)
    ids, before = [*kept, *added], [old._asdict() for old in outdated.values()]
    moved = assignment.assign(db, fleet_id, among(trajectories.c.id, ids))
    stops.refresh(db, fleet_id, _hulls([*spans, *map(_span, before)]))

    met = [*rows, *before]
    whose = ("driver_id", "sent_driver_id")
    driven = {
        (row[n], row["start"].timestamp()) for row in met for n in whose if row[n] is not None
    }
    staleness.outdate_drivers(db, fleet_id, driven)
    drivers = {name for name, _ in driven}
    starts_s = sorted(row["start"].timestamp() for row in met)
    changes = Changes(
        trajectories=ids,
        drivers=sorted({*drivers, *moved.drivers}),
        starts_s=starts_s[:1] + starts_s[-1:],
    )
    return changes, added


def _hulls(spans: list[Window]) -> list[Window]:
    """One window for each vehicle."""
    ends_s: dict[str, list[float]] = defaultdict(list)
    for name, start_s, end_s in spans:
        ends_s[name] += start_s, end_s
    return [Window(name, min(own), max(own)) for name, own in ends_s.items()]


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
    staleness.outdate_scores(db, [old.id for old, _ in changed])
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
    ids = new_ids(db, trajectories, len(rows))
    copy(db, trajectories, fleet_id, {"id": ids} | {n: [row[n] for row in rows] for n in rows[0]})
    return ids


def _plan_recut(db: Connection, job: Job) -> list[None]:
    present = db.scalar(select(fleets.c.cut_version).filter_by(id=job.fleet_id))
    return [] if present == versions.CUTTING else [None]


def _outdate_all(db: Connection, job: Job, _: None) -> None:
    """The algorithm or its settings have changed."""
    behind = update(fleets).where(
        fleets.c.id == job.fleet_id, fleets.c.cut_version != versions.CUTTING
    )
    if db.execute(behind.values(cut_version=versions.CUTTING)).rowcount:
        windows.outdate(db, job.fleet_id)


def _plan_stale(db: Connection, job: Job) -> list[list[Stale]]:
    return windows.in_steps(windows.marked(db, job.fleet_id))


def _cut_stale(db: Connection, job: Job, stale: list[Stale]) -> Changes:
    return cut_marked(db, job.fleet_id, stale)


FIND_WINDOWS = Stage("find fixes", _outdate_all, _plan_recut, weight=0.1)
CUT = Stage("cut", _cut_stale, _plan_stale)
