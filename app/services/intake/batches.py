"""The store of fixes as they were sent."""

from uuid import UUID

import pandas as pd
from sqlalchemy import Connection, exists, select, text

from app.db.bulk import copy, fetch
from app.db.queries import among
from app.db.tables.uploads import fix_batches, uploads, vehicles
from app.services.jobs import Json
from app.services.times import WINDOWS, Window, bound, on_grid
from app.services.trips.stored import pack_fixes
from odograph.cutting import Batches
from odograph.ragged import Ragged
from odograph.units import DAY_S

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


def append(db: Connection, fleet_id: int, upload_id: UUID | None, batches: Batches) -> None:
    """Store batches under their vehicles' present ids. They must be enrolled, and marked stale."""
    labels = batches.labels.astype(object).where(batches.labels.notna(), None)
    merged = merged_ids(db, fleet_id)
    columns = {
        "upload_id": [upload_id] * len(labels),
        "vehicle_id": [merged.get(name, name) for name in labels["vehicle_id"]],
        **{name: labels[name].tolist() for name in ("trip_id", "driver_id", "vehicle_type")},
    }
    copy(db, fix_batches, fleet_id, columns | described(batches.fixes))


def described(fixes: Ragged) -> Json:
    """The columns of `fix_batches` that follow from each group of fixes."""
    fixes = fixes.assign(time_s=on_grid(fixes["time_s"]))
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


def near(db: Connection, fleet_id: int, windows: list[Window]) -> tuple[Batches, list[int]]:
    """All that bears on these windows, and the serial number of each batch's upload (or 0)."""
    ids = db.scalars(_NEAR, bound(fleet_id, windows)).all()
    b = fix_batches.c
    query = select(b.vehicle_id, b.trip_id, b.driver_id, uploads.c.serial, b.fixes)
    rows = fetch(db, query.select_from(fix_batches.outerjoin(uploads)).where(among(b.id, ids)))
    labels = pd.DataFrame([row[:3] for row in rows], columns=["vehicle_id", "trip_id", "driver_id"])
    fixes = Ragged.unpack(row[4] for row in rows)
    if rows:
        fixes = fixes.assign(time_s=on_grid(fixes["time_s"]))
    return Batches(labels.assign(vehicle_type=None), fixes), [row[3] or 0 for row in rows]


def merged_ids(db: Connection, fleet_id: int) -> dict[str, str]:
    aliases = select(vehicles.c.vehicle_id, vehicles.c.merged_into).filter_by(fleet_id=fleet_id)
    return dict(db.execute(aliases.where(vehicles.c.merged_into.is_not(None))).all())
