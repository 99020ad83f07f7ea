"""Vehicles, their types and their other ids."""

from typing import Any
from uuid import UUID

from sqlalchemy import Connection, Row, delete, select, update
from sqlalchemy.dialects.postgresql import insert

from app.db.engine import transaction
from app.db.queries import Cursor, dicts, page
from app.db.tables.live import live_faults, live_stretches, live_vehicles
from app.db.tables.notifications import deliveries, notifications
from app.db.tables.scoring import dismissals
from app.db.tables.trajectories import trajectories
from app.db.tables.uploads import fix_batches, roster, vehicles
from app.services import jobs
from app.services.errors import Conflict, not_found
from app.services.intake import batches, windows
from app.services.jobs import Json
from app.services.trips import changes

_v, _r, _t = vehicles.c, roster.c, trajectories.c


def listing(fleet_id: int, after: Cursor, limit: int) -> list[Json]:
    query = select(vehicles).filter_by(fleet_id=fleet_id)
    return dicts(page(query, [_v.vehicle_id], after, limit))


def set_type(fleet_id: int, vehicle_id: str, kind: str | None) -> UUID:
    """A type may be set before the vehicle's first fix arrives."""
    with transaction() as db:
        vehicle_id = batches.merged_ids(db, fleet_id).get(vehicle_id, vehicle_id)
        row = insert(vehicles).values(fleet_id=fleet_id, vehicle_id=vehicle_id, type=kind)
        db.execute(row.on_conflict_do_update(vehicles.primary_key, set_={"type": kind}))
        outdated = changes.invalidate(db, fleet_id, _t.vehicle_id == vehicle_id)
        return jobs.submit(db, fleet_id, "reprocess", outdated)


def merge(fleet_id: int, vehicle_id: str, other_id: str) -> UUID:
    """Make `other_id` a second name of `vehicle_id`, for past and future fixes."""
    with transaction() as db:
        batches.hold_vehicles(db, fleet_id, [vehicle_id, other_id])
        kept, other = (_vehicle(db, fleet_id, name) for name in (vehicle_id, other_id))
        if vehicle_id == other_id or kept.merged_into or other.merged_into:
            detail = "Name two different vehicles, neither of which is merged into another."
            raise Conflict("cannot_merge", detail)
        fleet = update(vehicles).filter_by(fleet_id=fleet_id)
        aliases = (_v.vehicle_id == other_id) | (_v.merged_into == other_id)
        db.execute(fleet.where(aliases).values(merged_into=vehicle_id, type=None))
        db.execute(fleet.filter_by(vehicle_id=vehicle_id).values(type=kept.type or other.type))
        taken = select(_r.start).filter_by(fleet_id=fleet_id, vehicle_id=vehicle_id)
        theirs = {"fleet_id": fleet_id, "vehicle_id": other_id}
        db.execute(delete(roster).filter_by(**theirs).where(_r.start.in_(taken)))
        for table in (live_vehicles, live_faults):
            db.execute(delete(table).filter_by(**theirs))
        told = notifications, deliveries
        for table in (roster, fix_batches, trajectories, dismissals, live_stretches, *told):
            db.execute(update(table).filter_by(**theirs).values(vehicle_id=vehicle_id))
        params = changes.invalidate(db, fleet_id, _t.vehicle_id == vehicle_id)
        params["cuts"] = windows.plan(db, fleet_id, fix_batches.c.vehicle_id == vehicle_id)
        return jobs.submit(db, fleet_id, "reprocess", params)


def _vehicle(db: Connection, fleet_id: int, vehicle_id: str) -> Row[Any]:
    row = db.execute(select(vehicles).filter_by(fleet_id=fleet_id, vehicle_id=vehicle_id)).first()
    if row is None:
        raise not_found("vehicle", vehicle_id)
    return row
