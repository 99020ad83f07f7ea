"""Vehicles, their types and their other ids."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ARRAY,
    Connection,
    Label,
    Row,
    Text,
    delete,
    exists,
    false,
    func,
    literal,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from app.db.engine import transaction
from app.db.queries import Cursor, Query, among, dicts, page
from app.db.tables.coaching import confirmations, disputes
from app.db.tables.idling import idle_pieces
from app.db.tables.live import live_faults, live_vehicles, live_windows
from app.db.tables.notifications import deliveries, notifications
from app.db.tables.scoring import dismissals
from app.db.tables.staleness import stale_windows
from app.db.tables.stops import vehicle_stops
from app.db.tables.trajectories import trajectories
from app.db.tables.uploads import fix_batches, roster, vehicles
from app.services import jobs, spelling
from app.services.errors import Conflict, again_after_deadlock, not_found
from app.services.intake import batches, windows
from app.services.jobs import Json
from app.services.times import EVER_S
from app.services.trips import staleness
from app.services.trips.staleness import Reprocess
from odograph.errors import InputError
from odograph.units import DAY_S

_v, _r, _t, _b = vehicles.c, roster.c, trajectories.c, fix_batches.c
_SAID = "set_type", "name", "team"  # by a person
_ITS_BATCHES = _b.fleet_id == _v.fleet_id, _b.vehicle_id == _v.vehicle_id


def listing(fleet_id: int, after: Cursor, limit: int, team: str | None) -> list[Json]:
    return dicts(page(_described(fleet_id, team), [_v.vehicle_id], after, limit))


def get(fleet_id: int, vehicle_id: str, team: str | None) -> Json:
    if not (found := dicts(_described(fleet_id, team).filter_by(vehicle_id=vehicle_id))):
        raise not_found("vehicle", vehicle_id)
    return found[0]


def _described(fleet_id: int, team: str | None) -> Query:
    query = select(vehicles, last_seen()).filter_by(fleet_id=fleet_id)
    return query.filter_by(team=team) if team else query


def last_seen(before: datetime | None = None) -> Label[Any]:
    """A column for rows of `vehicles`: the time of its latest fix, and `before` at most."""
    until_s, other = before.timestamp() if before else EVER_S, fix_batches.alias().c
    its_own = other.fleet_id == _v.fleet_id, other.vehicle_id == _v.vehicle_id
    newest = (
        select(func.max(other.start_s)).where(*its_own, other.start_s < until_s).correlate(vehicles)
    )
    recent = _b.start_s >= newest.scalar_subquery() - DAY_S, _b.start_s < until_s
    end_s = select(func.max(func.least(_b.end_s, until_s))).where(*_ITS_BATCHES, *recent)
    return func.to_timestamp(end_s.scalar_subquery()).label("last_seen")


def enrol(db: Connection, fleet_id: int, names: Iterable[str]) -> None:
    db.execute(_adding(fleet_id, names).on_conflict_do_nothing())


def hold(db: Connection, fleet_id: int, names: Iterable[str]) -> dict[str, str]:
    """Whoever changes a vehicle's trips or fixes holds it first, until the transaction ends.

    Gives the id that each name now goes by, and holds that vehicle too.
    """
    names = set(names)
    locking = _adding(fleet_id, names)  # an update that is not made still locks its row
    db.execute(
        locking.on_conflict_do_update(vehicles.primary_key, set_={"type": None}, where=false())
    )
    merged = select(_v.vehicle_id, _v.merged_into).filter_by(fleet_id=fleet_id)
    merged = merged.where(among(_v.vehicle_id, names), _v.merged_into.is_not(None))
    if aliases := dict(db.execute(merged).all()):
        hold(db, fleet_id, aliases.values())
        # Fixes that were on their way in during the merge have the old id.
        for alias, name in aliases.items():
            theirs = update(fix_batches).filter_by(fleet_id=fleet_id, vehicle_id=alias)
            db.execute(theirs.values(vehicle_id=name))
    return {name: aliases.get(name, name) for name in names}


def refresh_types(db: Connection, fleet_id: int, held: Iterable[str]) -> list[int]:
    """Give these vehicles their types, and the ids of the trips that this outdates.

    Of two types in its fixes, the later in the alphabet holds, whichever came first.
    """
    sent = select(func.max(_b.vehicle_type)).where(*_ITS_BATCHES, _b.vehicle_type.is_not(None))
    kind = func.coalesce(_v.set_type, sent.scalar_subquery())
    wrong = _v.fleet_id == fleet_id, among(_v.vehicle_id, held), _v.type.is_distinct_from(kind)
    changed = db.scalars(update(vehicles).where(*wrong).values(type=kind).returning(_v.vehicle_id))
    names = list(changed)
    return staleness.outdate_analyses(db, fleet_id, among(_t.vehicle_id, names)) if names else []


def forget_unused(db: Connection, fleet_id: int, held: Iterable[str]) -> None:
    """Drop those of these vehicles that have no fixes left, and of which nothing else was said."""
    plain = delete(vehicles).filter_by(fleet_id=fleet_id, merged_into=None, **dict.fromkeys(_SAID))
    db.execute(plain.where(among(_v.vehicle_id, held), ~exists().where(*_ITS_BATCHES)))


@again_after_deadlock
def change(fleet_id: int, vehicle_id: str, changes: Json) -> UUID:
    """Of its `type`, `name` or `team`, even before its first fix. The type outranks the fixes'."""
    with transaction() as db:
        spelling.check(db, fleet_id, changes.get("team"))
        name = hold(db, fleet_id, [vehicle_id])[vehicle_id]
        this = update(vehicles).filter_by(fleet_id=fleet_id, vehicle_id=name)
        db.execute(this.values({"set_type" if k == "type" else k: v for k, v in changes.items()}))
        refresh_types(db, fleet_id, [name])
        return jobs.submit(db, fleet_id, Reprocess())


@again_after_deadlock
def merge(fleet_id: int, vehicle_id: str, other_id: str) -> UUID:
    """Make `other_id` a second name of `vehicle_id`, for past and future fixes."""
    with transaction() as db:
        for name in (vehicle_id, other_id):
            _vehicle(db, fleet_id, name)
        hold(db, fleet_id, [vehicle_id, other_id])
        kept, other = (_vehicle(db, fleet_id, name) for name in (vehicle_id, other_id))
        if vehicle_id == other_id or kept.merged_into or other.merged_into:
            detail = "Name two different vehicles, neither of which is merged into another."
            raise Conflict("cannot_merge", detail)
        fleet = update(vehicles).filter_by(fleet_id=fleet_id)
        aliases = (_v.vehicle_id == other_id) | (_v.merged_into == other_id)
        unset = dict.fromkeys((*_SAID, "type", "stand_in"))
        db.execute(fleet.where(aliases).values(merged_into=vehicle_id, **unset))
        said = {name: getattr(kept, name) or getattr(other, name) for name in _SAID}
        db.execute(fleet.filter_by(vehicle_id=vehicle_id).values(said))
        taken = select(_r.start).filter_by(fleet_id=fleet_id, vehicle_id=vehicle_id)
        theirs = {"fleet_id": fleet_id, "vehicle_id": other_id}
        db.execute(delete(roster).filter_by(**theirs).where(_r.start.in_(taken)))
        for table in (live_vehicles, live_faults, vehicle_stops, idle_pieces):
            db.execute(delete(table).filter_by(**theirs))
        staleness.outdate_analyses(db, fleet_id, among(_t.vehicle_id, [vehicle_id, other_id]))
        waiting = live_windows, stale_windows, notifications, deliveries
        for table in (
            roster,
            fix_batches,
            trajectories,
            dismissals,
            confirmations,
            disputes,
            *waiting,
        ):
            db.execute(update(table).filter_by(**theirs).values(vehicle_id=vehicle_id))
        windows.outdate(db, fleet_id, _b.vehicle_id == vehicle_id)
        refresh_types(db, fleet_id, [vehicle_id])
        return jobs.submit(db, fleet_id, Reprocess())


def ids_of(db: Connection, fleet_id: int, typed: Iterable[str]) -> dict[str, str]:
    """The id of the vehicle that each id or name means. What is neither is taken for a new id."""
    ids, named = {}, defaultdict(list)
    for row in db.execute(select(vehicles).filter_by(fleet_id=fleet_id).order_by(_v.vehicle_id)):
        ids[row.vehicle_id] = row.merged_into or row.vehicle_id
        if row.name:
            named[spelling.loosely(row.name)].append(row.vehicle_id)
    for text in sorted(set(typed) - ids.keys()):
        ids[text], *others = named.get(spelling.loosely(text), [text])
        if others:
            detail = f"Both {ids[text]} and {others[0]} are named '{text}'. Give the vehicle's id."
            raise InputError("ambiguous_vehicle", detail)
    return ids


def present_name(db: Connection, fleet_id: int, vehicle_id: str) -> str:
    return batches.merged_ids(db, fleet_id).get(vehicle_id, vehicle_id)


def _adding(fleet_id: int, names: Iterable[str]) -> Any:
    """In order of name, so that two transactions never wait for each other."""
    rows = select(literal(fleet_id), func.unnest(literal(sorted(names), ARRAY(Text))))
    return insert(vehicles).from_select(["fleet_id", "vehicle_id"], rows)


def _vehicle(db: Connection, fleet_id: int, vehicle_id: str) -> Row[Any]:
    row = db.execute(select(vehicles).filter_by(fleet_id=fleet_id, vehicle_id=vehicle_id)).first()
    if row is None:
        raise not_found("vehicle", vehicle_id)
    return row
