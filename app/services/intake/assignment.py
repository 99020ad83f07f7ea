"""Whose trip each is: the roster's driver, or the one that its fixes name, or else its vehicle.

A vehicle stands in under its own id, unless a named driver has that id.
"""

from collections.abc import Iterable

from sqlalchemy import ARRAY, ColumnElement, Connection, Text, delete, func, literal, select, update

from app.db.engine import is_free, lock
from app.db.queries import among, looked_up, seconds
from app.db.tables.drivers import place_names
from app.db.tables.trajectories import trajectories
from app.db.tables.uploads import roster, vehicles
from app.services.intake.vehicles import hold
from app.services.jobs import Job, Stage
from app.services.trips import staleness
from app.services.trips.staleness import Changes
from odograph.cutting import stand_in

_r, _t, _v = roster.c, trajectories.c, vehicles.c
_LOCK = "stand-ins"
STAND_IN = func.coalesce(_v.stand_in, _v.vehicle_id)


def assign(db: Connection, fleet_id: int, *conditions: ColumnElement[bool]) -> Changes:
    """Give these trajectories their drivers. The caller holds their vehicles.

    Where a roster's entries overlap, the one that began last holds: a relief driver, within a long
    assignment.
    """
    on_duty = (
        select(_r.driver_id)
        .where(_r.fleet_id == fleet_id, _r.vehicle_id == _t.vehicle_id, _r.start <= _t.start)
        .where(_r.end.is_(None) | (_r.end > _t.start))
        .order_by(_r.start.desc())
        .limit(1)
    )
    own = select(_v.stand_in).where(_v.fleet_id == fleet_id, _v.vehicle_id == _t.vehicle_id)
    driver = func.coalesce(
        on_duty.scalar_subquery(), _t.sent_driver_id, own.scalar_subquery(), _t.vehicle_id
    )
    misplaced = select(_t.id, seconds(_t.start), _t.driver_id, driver)
    moves = db.execute(
        misplaced.where(_t.fleet_id == fleet_id, _t.driver_id != driver, *conditions)
    ).all()
    if not moves:
        return Changes()
    ids, starts_s, before, after = zip(*moves, strict=True)
    held, drivers = staleness.hold(db, ids), sorted({*before, *after})
    db.execute(update(trajectories).where(among(_t.id, held)).values(driver_id=driver))
    staleness.outdate_scores(db, held)
    staleness.outdate_drivers(db, fleet_id, zip(before + after, starts_s * 2, strict=True))
    return Changes(trajectories=held, drivers=drivers, starts_s=[min(starts_s), max(starts_s)])


def misnamed(db: Connection, fleet_id: int, drivers: Iterable[str] | None) -> dict[str, str]:
    """The vehicles that should stand in under another id, with that id.

    Only those that go or went by one of `drivers` are looked at, or all if it is None.
    """
    in_doubt = (
        _v.stand_in.is_not(None)
        | looked_up(_t.fleet_id == fleet_id, _t.sent_driver_id == _v.vehicle_id)
        | looked_up(_r.fleet_id == fleet_id, _r.driver_id == _v.vehicle_id)
    )
    query = select(_v.vehicle_id, STAND_IN).filter_by(fleet_id=fleet_id, merged_into=None)
    if drivers is not None:
        names = list(drivers)
        query = query.where(among(_v.vehicle_id, names) | among(_v.stand_in, names))
    present = dict(db.execute(query.where(in_doubt)).all())
    named: set[str] = set()
    while taken := _named(db, fleet_id, [stand_in(name, named) for name in present]):
        named |= taken
    return {name: due for name, now in present.items() if (due := stand_in(name, named)) != now}


def rename_stand_ins(db: Connection, fleet_id: int, drivers: Iterable[str] | None) -> Changes:
    """Mend what `misnamed` finds. The names of a vehicle's places go with it."""
    drivers = None if drivers is None else list(drivers)
    if not (names := list(misnamed(db, fleet_id, drivers))):
        return Changes()
    lock(db, fleet_id, _LOCK, shared=True)
    hold(db, fleet_id, names)
    for name, due in misnamed(db, fleet_id, drivers).items():
        if name not in names:  # whoever named its namesake meanwhile comes here next
            continue
        this = _v.fleet_id == fleet_id, _v.vehicle_id == name
        was = db.scalar(select(STAND_IN).where(*this))
        db.execute(update(vehicles).where(*this).values(stand_in=None if due == name else due))
        unnamed = _t.vehicle_id == name, _t.driver_id == was, _t.sent_driver_id.is_(None)
        if db.scalar(select(looked_up(_t.fleet_id == fleet_id, *unnamed))):
            db.execute(delete(place_names).filter_by(fleet_id=fleet_id, driver_id=due))
            its_places = update(place_names).filter_by(fleet_id=fleet_id, driver_id=was)
            db.execute(its_places.values(driver_id=due))
    return assign(db, fleet_id, among(_t.vehicle_id, names))


def _named(db: Connection, fleet_id: int, names: list[str]) -> set[str]:
    """Those of these ids that the roster or any trip's fixes name."""
    if not names:
        return set()
    name = func.unnest(literal(names, ARRAY(Text))).column_valued("name")
    sent = looked_up(_t.fleet_id == fleet_id, _t.sent_driver_id == name)
    rostered = looked_up(_r.fleet_id == fleet_id, _r.driver_id == name)
    return set(db.scalars(select(name).where(sent | rostered)))


def _drivers_in_scope(db: Connection, job: Job) -> list[str] | None:
    return staleness.changes(db, job).drivers if staleness.only_adds_fixes(job) else None


def _plan(db: Connection, job: Job) -> list[None]:
    """A renaming under way may be one that no longer holds, so it is looked at afterwards."""
    unsure = not is_free(db, job.fleet_id, _LOCK)
    return [None] if unsure or misnamed(db, job.fleet_id, _drivers_in_scope(db, job)) else []


def _run(db: Connection, job: Job, _: None) -> Changes:
    lock(db, job.fleet_id, _LOCK)
    return rename_stand_ins(db, job.fleet_id, _drivers_in_scope(db, job))


STAND_INS = Stage("stand-ins", _run, _plan, weight=0.1)
