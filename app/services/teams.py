"""Teams. One exists while a driver or a vehicle is in it."""

from typing import Any

from sqlalchemy import Connection, Subquery, delete, exists, func, select, union_all
from sqlalchemy.dialects.postgresql import insert

from app.db.engine import transaction
from app.db.tables.people import driver_teams
from app.db.tables.uploads import vehicles
from app.services import spelling
from app.services.errors import not_found

Drivers = frozenset[str] | None  # those whom a reply may be about; None: everyone
_d, _v = driver_teams.c, vehicles.c


def members(fleet_id: int) -> Subquery:
    """Each `driver_id` with its `team`. A vehicle that stands in for a driver brings its own."""
    stand_in = func.coalesce(_v.stand_in, _v.vehicle_id)
    placed = exists().where(_d.fleet_id == fleet_id, _d.driver_id == stand_in)
    return union_all(
        select(_d.driver_id, _d.team).filter_by(fleet_id=fleet_id),
        select(stand_in, _v.team).where(_v.fleet_id == fleet_id, _v.team.is_not(None), ~placed),
    ).subquery()


def drivers_of(db: Connection, fleet_id: int, team: str) -> frozenset[str]:
    m = members(fleet_id).c
    return frozenset(db.scalars(select(m.driver_id).where(m.team == team)))


def drivers_of_known(fleet_id: int, team: str) -> frozenset[str]:
    with transaction() as db:
        found = drivers_of(db, fleet_id, team)
        if not (found or db.scalar(select(_v.team).filter_by(fleet_id=fleet_id, team=team))):
            raise not_found("team", team)
    return found


def listing(fleet_id: int, only: str | None = None) -> list[dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    with transaction() as db:
        for kind, name in (("drivers", _d.driver_id), ("vehicles", _v.vehicle_id)):
            team = name.table.c.team
            chosen = team.is_not(None) if only is None else team == only
            query = select(team, func.array_agg(name)).filter_by(fleet_id=fleet_id).where(chosen)
            for one, names in db.execute(query.group_by(team)):
                row = found.setdefault(one, {"name": one, "drivers": [], "vehicles": []})
                row[kind] = sorted(names)
    return [found[name] for name in sorted(found)]


def place_driver(fleet_id: int, driver_id: str, team: str | None) -> None:
    """A driver may join a team before their first trip."""
    this = {"fleet_id": fleet_id, "driver_id": driver_id}
    with transaction() as db:
        if team is None:
            db.execute(delete(driver_teams).filter_by(**this))
        else:
            spelling.check(db, fleet_id, team, driver_id)
            added = insert(driver_teams).values(**this, team=team)
            db.execute(added.on_conflict_do_update(driver_teams.primary_key, set_={"team": team}))
