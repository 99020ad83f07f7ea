"""Catching a team or a driver that was typed with the wrong case or spaces."""

import unicodedata
from collections.abc import Iterable

from sqlalchemy import Connection, select, union

from app.db.queries import distinct_values
from app.db.tables.fleets import api_keys
from app.db.tables.people import driver_teams, people
from app.db.tables.trajectories import trajectories
from app.db.tables.uploads import roster, vehicles
from odograph.errors import InputError


def loosely(name: str) -> str:
    """Without case or spaces."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def check(db: Connection, fleet_id: int, team: str | None, driver_id: str | None = None) -> None:
    """A name that is known passes, and so does one that is like none."""
    if team:
        tables = driver_teams, vehicles, people
        teams = (select(table.c.team).filter_by(fleet_id=fleet_id) for table in tables)
        of_keys = select(api_keys.c.team).filter_by(fleet_id=fleet_id, expires_at=None)
        _refuse_near_miss("team", team, db.scalars(union(*teams, of_keys)))
    if driver_id:
        driven = distinct_values(db, trajectories.c.driver_id, fleet_id)
        drivers = (
            select(table.c.driver_id).filter_by(fleet_id=fleet_id)
            for table in (roster, driver_teams)
        )
        _refuse_near_miss("driver", driver_id, [*driven, *db.scalars(union(*drivers))])


def _refuse_near_miss(what: str, name: str, known: Iterable[str | None]) -> None:
    alike = [one for one in known if one and loosely(one) == loosely(name)]
    if alike and name not in alike:
        detail = f"There is no {what} '{name}', but there is '{min(alike)}'. Spell it that way."
        raise InputError("misspelt_name", detail)
