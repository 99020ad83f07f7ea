"""The store of fixes as they were sent."""

from collections import defaultdict
from uuid import UUID

import pandas as pd
from sqlalchemy import ColumnElement, Connection, Subquery, and_, exists, func, select, text, true

from app.db.bulk import copy, fetch
from app.db.packed import pack_fixes, unpack_fixes
from app.db.queries import among
from app.db.tables.uploads import fix_batches, uploads, vehicles
from app.services.jobs import Json
from app.services.times import EVER_S, WINDOWS, Window, bound, on_grid
from odograph.cutting import Batches, CutParams
from odograph.cutting.breaks import SLOWEST_REPORTS_S
from odograph.ragged import Ragged
from odograph.units import DAY_S

# The next fix after a window tells whether the last trip in it ended at a destination.
_NEAR = text(f"""
    SELECT DISTINCT id FROM {WINDOWS}, LATERAL (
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


def stints(fleet_id: int, params: CutParams, *chosen: ColumnElement[bool]) -> Subquery:
    """The stints that hold the chosen batches: `vehicle_id`, `trip_id`, `start_s` and `end_s`.

    A stint is the fixes of one trip id between silences so long that no rule looks across them. It
    is cut whole. `fixes` counts all of its fixes, and `chosen` those of the chosen batches.
    """
    b = fix_batches.c
    given = select(b.vehicle_id, b.trip_id).where(b.fleet_id == fleet_id, b.trip_id.is_not(None))
    ids = given.where(*chosen).distinct().subquery()
    own = (
        select(b.start_s, b.end_s, b["count"], and_(true(), *chosen).label("chosen"))
        .filter_by(fleet_id=fleet_id, vehicle_id=ids.c.vehicle_id, trip_id=ids.c.trip_id)
        .offset(0)
        .lateral()
    )
    heard_s = func.max(own.c.end_s).over(
        partition_by=list(ids.c), order_by=own.c.start_s, groups=(None, -1)
    )
    silence_s = SLOWEST_REPORTS_S if params.split_trip_ids else EVER_S
    begins = (own.c.start_s - heard_s > silence_s).label("begins")
    r = select(*ids.c, *own.c, begins).select_from(ids.join(own, true())).subquery().c
    number = (
        func.count()
        .filter(r.begins)
        .over(partition_by=(r.vehicle_id, r.trip_id), order_by=r.start_s)
    )
    n = select(*r, number.label("number")).subquery().c
    found = select(
        n.vehicle_id,
        n.trip_id,
        func.min(n.start_s).label("start_s"),
        func.max(n.end_s).label("end_s"),
        func.sum(n["count"]).label("fixes"),
        func.sum(n["count"]).filter(n.chosen).label("chosen"),
    )
    return (
        found.group_by(n.vehicle_id, n.trip_id, n.number).having(func.bool_or(n.chosen)).subquery()
    )


def _with_whole_stints(
    db: Connection, fleet_id: int, params: CutParams, windows: list[Window]
) -> set[int]:
    """The ids of the batches in these windows, which last hours, and in their stints."""
    b, ids = fix_batches.c, set(db.scalars(_NEAR, bound(fleet_id, windows)))
    by_vehicle = defaultdict(list)
    for window in windows:
        by_vehicle[window.vehicle_id].append(window)
    # An id that is not split may fall silent for the whole of a window.
    chosen = among(b.id, ids) if params.split_trip_ids else among(b.vehicle_id, by_vehicle)
    s = stints(fleet_id, params, chosen).c
    beyond = [
        Window(name, start_s, end_s)
        for name, start_s, end_s in db.execute(select(s.vehicle_id, s.start_s, s.end_s))
        if any(
            start_s <= w.end_s and end_s >= w.start_s and (start_s < w.start_s or end_s > w.end_s)
            for w in by_vehicle[name]
        )
    ]
    return ids.union(db.scalars(_NEAR, bound(fleet_id, beyond))) if beyond else ids


def near(
    db: Connection, fleet_id: int, params: CutParams, windows: list[Window]
) -> tuple[Batches, list[int]]:
    """All that bears on these windows, and the serial number of each batch's upload (or 0)."""
    b, ids = fix_batches.c, _with_whole_stints(db, fleet_id, params, windows)
    query = select(b.vehicle_id, b.trip_id, b.driver_id, uploads.c.serial, b.fixes)
    rows = fetch(db, query.select_from(fix_batches.outerjoin(uploads)).where(among(b.id, ids)))
    labels = pd.DataFrame([row[:3] for row in rows], columns=["vehicle_id", "trip_id", "driver_id"])
    fixes = unpack_fixes(row[4] for row in rows)
    if rows:
        fixes = fixes.assign(time_s=on_grid(fixes["time_s"]))
    return Batches(labels.assign(vehicle_type=None), fixes), [row[3] or 0 for row in rows]


def merged_ids(db: Connection, fleet_id: int) -> dict[str, str]:
    aliases = select(vehicles.c.vehicle_id, vehicles.c.merged_into).filter_by(fleet_id=fleet_id)
    return dict(db.execute(aliases.where(vehicles.c.merged_into.is_not(None))).all())
