"""The store of fixes as they were sent."""

from collections.abc import Iterable
from typing import NamedTuple
from uuid import UUID

import pandas as pd
from sqlalchemy import Connection, delete, exists, select, text, update
from sqlalchemy.dialects.postgresql import insert

from app.db.bulk import copy, fetch
from app.db.queries import among
from app.db.tables.trajectories import trajectories
from app.db.tables.uploads import fix_batches, uploads, vehicles
from app.services.jobs import Json
from app.services.trips.changes import invalidate
from app.services.trips.stored import pack_fixes
from odograph.cutting import Batches
from odograph.ragged import Ragged
from odograph.units import DAY_S


class Window(NamedTuple):
    """A stretch of one vehicle's time, its end excluded."""

    vehicle_id: str
    start_s: float
    end_s: float


WINDOWS = """unnest(CAST(:vehicles AS text[]), CAST(:starts AS float8[]), CAST(:ends AS float8[]))
             WITH ORDINALITY AS w (vehicle_id, start_s, end_s, number)"""

# A given trip that reaches into a window is needed whole. The next fix after a window tells
# whether the last trip in it ended at a destination.
_NEAR = text(f"""
    WITH wide AS (
        SELECT vehicle_id, least(w.start_s, t.start_s) AS start_s,
               greatest(w.end_s, t.end_s) AS end_s
        FROM {WINDOWS}, LATERAL (
            SELECT min(start_s) AS start_s, max(end_s) AS end_s FROM (
                SELECT min(start_s) AS start_s, max(end_s) AS end_s FROM fix_batches
                WHERE fleet_id = :fleet_id AND vehicle_id = w.vehicle_id AND trip_id IS NOT NULL
                GROUP BY trip_id
            ) trips WHERE start_s <= w.end_s AND end_s >= w.start_s
        ) t
    )
    SELECT DISTINCT id FROM wide w, LATERAL (
        SELECT id FROM fix_batches
        WHERE fleet_id = :fleet_id AND vehicle_id = w.vehicle_id
          AND start_s BETWEEN w.start_s - {DAY_S} AND w.end_s AND end_s >= w.start_s
        UNION ALL (
            SELECT id FROM fix_batches
            WHERE fleet_id = :fleet_id AND vehicle_id = w.vehicle_id
              AND start_s > w.end_s AND trip_id IS NULL
            ORDER BY start_s FETCH FIRST ROW WITH TIES
        )
    ) near
""")


def bound(fleet_id: int, windows: list[Window]) -> Json:
    """The parameters of a query over `WINDOWS`."""
    names, starts, ends = ([window[k] for window in windows] for k in range(3))
    return {"fleet_id": fleet_id, "vehicles": names, "starts": starts, "ends": ends}


def append(db: Connection, fleet_id: int, upload_id: UUID | None, batches: Batches) -> None:
    """Store batches under their vehicles' present ids. `enrol` must follow."""
    labels = batches.labels.astype(object).where(batches.labels.notna(), None)
    merged = merged_ids(db, fleet_id)
    columns = {
        "upload_id": [upload_id] * len(labels),
        "vehicle_id": [merged.get(name, name) for name in labels["vehicle_id"]],
        "trip_id": labels["trip_id"].tolist(),
        "driver_id": labels["driver_id"].tolist(),
    }
    copy(db, fix_batches, fleet_id, columns | described(batches.fixes))


def described(fixes: Ragged) -> Json:
    """The columns of `fix_batches` that follow from each group of fixes."""
    return {
        "start_s": fixes.first("time_s").tolist(),
        "end_s": fixes.last("time_s").tolist(),
        "lat": fixes.first("lat").tolist(),
        "lon": fixes.first("lon").tolist(),
        "end_lat": fixes.last("lat").tolist(),
        "end_lon": fixes.last("lon").tolist(),
        "count": fixes.lengths.tolist(),
        "fixes": pack_fixes(fixes),
    }


def any_before(db: Connection, fleet_id: int, time_s: float) -> bool:
    b, v = fix_batches.c, vehicles.c
    old = exists().where(b.fleet_id == fleet_id, b.vehicle_id == v.vehicle_id, b.start_s < time_s)
    return bool(db.scalar(select(exists().where(v.fleet_id == fleet_id, old))))


def enrol(db: Connection, fleet_id: int, types: dict[str, str | None]) -> Json:
    """Record vehicles, and the type of any that has none yet. Returns what that outdates."""
    merged = merged_ids(db, fleet_id)
    rows = [
        {"fleet_id": fleet_id, "vehicle_id": merged.get(name, name), "type": kind}
        for name, kind in sorted(types.items())
    ]
    db.execute(insert(vehicles).on_conflict_do_nothing(), [row | {"type": None} for row in rows])
    typed: list[str] = []
    for kind in sorted({kind for kind in types.values() if kind}):
        names = [row["vehicle_id"] for row in rows if row["type"] == kind]
        untyped = update(vehicles).filter_by(fleet_id=fleet_id, type=None).values(type=kind)
        untyped = untyped.where(among(vehicles.c.vehicle_id, names))
        typed += db.scalars(untyped.returning(vehicles.c.vehicle_id)).all()
    return invalidate(db, fleet_id, among(trajectories.c.vehicle_id, typed)) if typed else {}


def hold_vehicles(db: Connection, fleet_id: int, names: Iterable[str]) -> None:
    """Whoever changes a vehicle's trajectories holds it first, until the transaction ends."""
    rows = select(vehicles.c.vehicle_id).filter_by(fleet_id=fleet_id)
    rows = rows.where(among(vehicles.c.vehicle_id, names)).order_by(vehicles.c.vehicle_id)
    db.execute(rows.with_for_update(key_share=True))


def forget_unused(db: Connection, fleet_id: int, names: Iterable[str]) -> None:
    """Drop those of these vehicles that have no fixes left, and of which nothing else was said."""
    b, v = fix_batches.c, vehicles.c
    has_fixes = exists().where(b.fleet_id == fleet_id, b.vehicle_id == v.vehicle_id)
    plain = delete(vehicles).filter_by(fleet_id=fleet_id, type=None, merged_into=None)
    db.execute(plain.where(among(v.vehicle_id, names), ~has_fixes))


def near(db: Connection, fleet_id: int, windows: list[Window]) -> tuple[Batches, list[int]]:
    """All that bears on these windows, and the serial number of each batch's upload (or 0)."""
    ids = db.scalars(_NEAR, bound(fleet_id, windows)).all()
    b = fix_batches.c
    query = select(b.vehicle_id, b.trip_id, b.driver_id, uploads.c.serial, b.fixes)
    rows = fetch(db, query.select_from(fix_batches.outerjoin(uploads)).where(among(b.id, ids)))
    labels = pd.DataFrame([row[:3] for row in rows], columns=["vehicle_id", "trip_id", "driver_id"])
    fixes = Ragged.unpack(row[4] for row in rows)
    return Batches(labels.assign(vehicle_type=None), fixes), [row[3] or 0 for row in rows]


def merged_ids(db: Connection, fleet_id: int) -> dict[str, str]:
    aliases = select(vehicles.c.vehicle_id, vehicles.c.merged_into).filter_by(fleet_id=fleet_id)
    return dict(db.execute(aliases.where(vehicles.c.merged_into.is_not(None))).all())
