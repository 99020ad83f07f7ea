"""Who drove what and when. A trip goes to whoever had the vehicle at its start."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import IO, Any
from uuid import UUID
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, delete, select
from sqlalchemy.dialects.postgresql import insert

from app.db.engine import transaction
from app.db.queries import Cursor, among, dicts, looked_up, page
from app.db.tables.trajectories import trajectories
from app.db.tables.uploads import roster
from app.services import fleet_settings, jobs
from app.services.errors import again_after_deadlock, not_found
from app.services.intake import assignment, vehicles
from app.services.jobs import Json
from app.services.trips.staleness import Reprocess
from odograph.errors import InputError
from odograph.reading import read_roster

_r, _t = roster.c, trajectories.c


def listing(fleet_id: int, after: Cursor, limit: int) -> list[Json]:
    has_trips = looked_up(_t.fleet_id == fleet_id, _t.vehicle_id == _r.vehicle_id)
    query = select(roster, has_trips.label("has_trips")).filter_by(fleet_id=fleet_id)
    return dicts(page(query, (_r.vehicle_id, _r.start), after, limit))


def read_entries(
    fleet_id: int, name: str, file: IO[bytes], timezone: str | None, date_order: str | None
) -> list[Json]:
    zone = fleet_settings.get(fleet_id).timezone
    return read_roster(
        file, name=name, timezone=timezone, default_timezone=zone, date_order=date_order
    )


@again_after_deadlock
def assign(fleet_id: int, entries: Sequence[Json], replace: bool) -> UUID:
    """Add entries. One for the same vehicle and start corrects the earlier; `replace` drops all."""
    with transaction() as db:
        ids = vehicles.ids_of(db, fleet_id, (entry["vehicle_id"] for entry in entries))
        zone = fleet_settings.settings_of(db, fleet_id).zone
        rows: dict[tuple[str, Any], Json] = {}
        for entry in entries:
            name = ids[entry["vehicle_id"]]
            row, when = entry | {"fleet_id": fleet_id, "vehicle_id": name}, entry["start"]
            if entry["end"] is not None and entry["end"] <= when:
                detail = f"The entry for {name} from {_local(when, zone)} ends before it starts."
                raise InputError("bad_roster", detail)
            if rows.setdefault((name, when), row) != row:
                detail = f"Two different entries for {name} start at {_local(when, zone)}."
                raise InputError("bad_roster", detail)
        names = {name for name, _ in rows}
        if replace:
            dropped = delete(roster).filter_by(fleet_id=fleet_id).returning(_r.vehicle_id)
            names.update(db.scalars(dropped))
        if rows:
            add = insert(roster)
            corrected = {"driver_id": add.excluded.driver_id, "end": add.excluded.end}
            key = [_r.fleet_id, _r.vehicle_id, _r.start]
            add = add.on_conflict_do_update(index_elements=key, set_=corrected)
            db.execute(add, list(rows.values()))
        return _reassign(db, fleet_id, names)


@again_after_deadlock
def unassign(fleet_id: int, entry_id: int) -> UUID:
    with transaction() as db:
        entry = delete(roster).filter_by(fleet_id=fleet_id, id=entry_id).returning(_r.vehicle_id)
        if not (names := set(db.scalars(entry))):
            raise not_found("roster_entry", entry_id)
        return _reassign(db, fleet_id, names)


def _local(when: datetime, zone: ZoneInfo) -> str:
    with suppress(OverflowError):  # at the very ends of the calendar
        when = when.astimezone(zone)
    return f"{when:%Y-%m-%d %H:%M} ({when.tzinfo})"


def _reassign(db: Connection, fleet_id: int, vehicle_ids: set[str]) -> UUID:
    vehicles.hold(db, fleet_id, vehicle_ids)
    assignment.assign(db, fleet_id, among(_t.vehicle_id, vehicle_ids))
    vehicles.forget_unused(db, fleet_id, vehicle_ids)
    return jobs.submit(db, fleet_id, Reprocess())
