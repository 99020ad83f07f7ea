"""Whether an id is among what a caller who is limited to a team or a driver may see."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from sqlalchemy import BigInteger, ColumnElement, Table, exists, false, literal, select

from app.db.engine import transaction
from app.db.queries import among
from app.db.tables.coaching import confirmations, disputes, talks
from app.db.tables.jobs import jobs
from app.db.tables.scoring import dismissals, trip_events
from app.db.tables.trajectories import trajectories
from app.db.tables.uploads import vehicles
from app.services.access import Caller

Check = Callable[[Caller, str], ColumnElement[bool]]
_t = trajectories.c


def sees(caller: Caller, name: str, value: str) -> bool:
    """`name` is one of `CHECKS`. What does not exist is not seen either."""
    try:
        check = CHECKS[name](caller, value)
    except ValueError:
        return False
    with transaction() as db:
        return bool(db.scalar(select(check)))


def _row_id(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) < 2**63):
        raise ValueError(text)
    return int(text)


def _by_driver(table: Table, column: str = "id", parse: Callable[[str], Any] = _row_id) -> Check:
    return lambda caller, value: exists().where(
        table.c.fleet_id == caller.fleet_id,
        table.c[column] == parse(value),
        among(table.c.driver_id, caller.drivers or ()),
    )


def _vehicle(caller: Caller, name: str) -> ColumnElement[bool]:
    v = vehicles.c
    teams = exists().where(
        v.fleet_id == caller.fleet_id, v.vehicle_id == name, v.team == caller.team
    )
    return _by_driver(trajectories, "vehicle_id", str)(caller, name) | (
        teams if caller.team else false()
    )


def _dismissal(caller: Caller, dismissal_id: Any) -> ColumnElement[bool]:
    """One that falls within a trip of theirs."""
    d = dismissals.c
    this = d.fleet_id == caller.fleet_id, d.id == dismissal_id
    trip = (
        _t.fleet_id == d.fleet_id,
        _t.vehicle_id == d.vehicle_id,
        _t.start < d.end,
        _t.end > d.start,
    )
    return exists().where(*this, *trip, among(_t.driver_id, caller.drivers or ()))


def _job(caller: Caller, job_id: str) -> ColumnElement[bool]:
    """The only jobs that a limited caller can start are those of dismissals."""
    j = jobs.c
    this = j.fleet_id == caller.fleet_id, j.id == UUID(job_id)
    of_dismissal = j.params["decision"].astext == "dismissal"
    theirs = _dismissal(caller, j.params["decision_id"].astext.cast(BigInteger))
    return exists().where(*this, of_dismissal, theirs)


# By the name of the parameter that carries the id.
CHECKS: dict[str, Check] = {
    "driver_id": lambda caller, name: literal(name in (caller.drivers or ())),
    "team": lambda caller, name: literal(name == caller.team),
    "vehicle_id": _vehicle,
    "trip_id": _by_driver(trajectories, "trip_id", str),
    "trajectory_id": _by_driver(trajectories),
    "event_id": _by_driver(trip_events),
    "talk_id": _by_driver(talks),
    "dispute_id": _by_driver(disputes),
    "confirmation_id": _by_driver(confirmations),
    "dismissal_id": lambda caller, text: _dismissal(caller, _row_id(text)),
    "job_id": _job,
    "upload_id": lambda caller, text: false(),  # a file may hold anyone's driving
}
