"""Where each vehicle is and how it is being driven, and what was wrong with its fixes."""

from typing import Any

import orjson
from sqlalchemy import Row, Select, func, select

from app.db.engine import transaction
from app.db.queries import Cursor, among, dicts, page
from app.db.tables.live import live_faults, live_vehicles
from app.services.errors import NotFound
from app.services.intake.batches import merged_ids
from app.services.jobs import Json
from app.services.live.protocols import ROLLED_OVER
from app.services.teams import Drivers
from odograph.reading.fixes.rules import REASONS
from odograph.units import KMH_PER_MPS

_v, _f = live_vehicles.c, live_faults.c
_DETAILS = REASONS | {
    "bad_time": "The time is missing, or is neither Unix time nor ISO 8601 with an offset.",
    "bad_encoding": "The driver's id holds a NUL character.",
    ROLLED_OVER: "The date was 1,024 weeks old, as from a GPS week rollover, and was corrected.",
}


def listing(fleet_id: int, wanted: Json, after: Cursor, limit: int, drivers: Drivers) -> list[Json]:
    """By id. `wanted` gives columns their values, or None for any."""
    query = _states(fleet_id, drivers).filter_by(
        **{n: v for n, v in wanted.items() if v is not None}
    )
    with transaction() as db:
        return [_described(row) for row in db.execute(page(query, [_v.vehicle_id], after, limit))]


def get(fleet_id: int, vehicle_id: str, drivers: Drivers) -> Json:
    with transaction() as db:
        name = merged_ids(db, fleet_id).get(vehicle_id, vehicle_id)
        row = db.execute(_states(fleet_id, drivers).filter_by(vehicle_id=name)).first()
    if row is None:
        detail = f"No usable live fix has come from '{vehicle_id}'. See /v1/live/faults."
        raise NotFound("vehicle_not_found", detail)
    return _described(row)


def faults(fleet_id: int, after: Cursor, limit: int) -> list[Json]:
    query = select(live_faults).filter_by(fleet_id=fleet_id)
    rows = dicts(page(query, (_f.vehicle_id, _f.reason), after, limit))
    return [row | {"detail": _DETAILS[row["reason"]]} for row in rows]


def _states(fleet_id: int, drivers: Drivers) -> Select[Any]:
    counts = select(func.json_object_agg(_f.reason, _f.fixes))
    counts = counts.where(_f.fleet_id == _v.fleet_id, _f.vehicle_id == _v.vehicle_id)
    columns = (column for column in _v if column.name != "progress")
    query = select(*columns, counts.scalar_subquery().label("faults")).filter_by(fleet_id=fleet_id)
    return query if drivers is None else query.where(among(_v.driver_id, drivers))


def _described(row: Row[Any]) -> Json:
    counts = sorted((row.faults or {}).items())
    warnings = [f"{_DETAILS[why]} ({count:,} so far)" for why, count in counts]
    state = {name: getattr(row, name) for name in ("vehicle_id", "driver_id", "lat", "lon")} | {
        "time": row.end,
        "heard_at": row.heard_s,
        "speed_kmh": None if row.speed_mps is None else round(KMH_PER_MPS * row.speed_mps, 1),
        "heading": None if row.heading_deg is None else round(row.heading_deg, 1),
        "driving": row.driving,
        "warnings": [row.speed_warning, *warnings] if row.speed_warning else warnings,
    }
    if row.driving:
        state |= {"trajectory_id": row.trajectory_id, "trip_start": row.trip_start}
        state |= orjson.loads(row.verdict or "{}")
        state["destinations"] = orjson.loads(row.destinations or "[]")
        state["estimate"] = orjson.loads(row.estimate or "null")
    return state
