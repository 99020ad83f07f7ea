"""The list of a fleet's drivers."""

import unicodedata
from typing import Any

from sqlalchemy import ColumnElement, Label, func, select

from app.db.queries import Cursor, among, dicts, looked_up
from app.db.tables.drivers import driver_models
from app.db.tables.staleness import stale_drivers
from app.db.tables.trajectories import trajectories
from app.services import teams
from app.services.errors import not_found
from app.services.jobs import Json
from app.services.teams import Drivers
from app.services.trips.filters import longest_trip
from app.services.trips.open_trips import just_begun

_t = trajectories.c
_STROKED = str.maketrans("øłđħı", "oldhi")  # Unicode does not take these letters apart


def listing(
    fleet_id: int, after: Cursor, limit: int, contains: str, drivers: Drivers
) -> list[Json]:
    """By name. It steps through the index from each name to the next, skipping their trips."""
    least = select(func.min(_t.driver_id).label("name")).where(_t.fleet_id == fleet_id)
    names = (least.where(_t.driver_id > after[0]) if after else least).cte(recursive=True)
    following = least.where(_t.driver_id > names.c.name).scalar_subquery()
    names = names.union_all(select(following).where(names.c.name.is_not(None)))
    shown = select(names).where(names.c.name.is_not(None))
    if drivers is not None:
        shown = shown.where(among(names.c.name, drivers))
    if wanted := _plain(contains):
        # Not in SQL, where case depends on the database's locale, and accents need an extension.
        found = [row["name"] for row in dicts(shown) if wanted in _plain(row["name"])]
        shown = shown.where(among(names.c.name, found[:limit]))
    name = shown.limit(limit).subquery()
    members = teams.members(fleet_id).c
    team = select(members.team).where(members.driver_id == name.c.name).limit(1).label("team")
    query = select(name.c.name.label("driver_id"), *_totals(fleet_id, name.c.name), team)
    return dicts(query.order_by(name.c.name))


def _totals(fleet_id: int, name: ColumnElement[str]) -> list[Label[Any]]:
    """From the ends of an index and the count that their model keeps, not from all their trips."""
    m, s, other = driver_models.c, stale_drivers.c, trajectories.alias().c

    def of_trips(c: Any, value: Any, *conditions: ColumnElement[bool]) -> Any:
        found = select(value).where(c.fleet_id == fleet_id, c.driver_id == name, *conditions)
        return found.correlate_except(c.id.table).scalar_subquery()

    # A trip that a tracker has just begun is not in the model yet.
    begun = just_begun(fleet_id, func.count()).where(_t.driver_id == m.driver_id)
    kept = select(m.trip_count + begun.correlate(driver_models).scalar_subquery())
    kept = kept.where(m.fleet_id == fleet_id, m.driver_id == name).correlate_except(driver_models)
    kept = kept.where(~looked_up(s.fleet_id == fleet_id, s.driver_id == m.driver_id))
    lately = _t.start >= of_trips(other, func.max(other.start)) - longest_trip(fleet_id)
    return [
        func.coalesce(kept.scalar_subquery(), of_trips(_t, func.count())).label("trajectories"),
        of_trips(_t, func.min(_t.start)).label("first_start"),
        of_trips(_t, func.max(_t.end), lately).label("last_end"),
    ]


def get(fleet_id: int, driver_id: str) -> Json:
    if not (found := listing(fleet_id, None, 1, "", frozenset([driver_id]))):
        raise not_found("driver", driver_id)
    return found[0]


def _plain(text: str) -> str:
    """Without case, accents, spaces or hyphens."""
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_STROKED)
    return "".join(c for c in letters if not (unicodedata.combining(c) or c.isspace() or c == "-"))
