"""The list of a fleet's drivers."""

import unicodedata

from sqlalchemy import func, select, true

from app.db.queries import Cursor, among, dicts
from app.db.tables.trajectories import trajectories
from app.services import teams
from app.services.errors import not_found
from app.services.jobs import Json
from app.services.teams import Drivers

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
    totals = select(
        func.count().label("trajectories"),
        func.min(_t.start).label("first_start"),
        func.max(_t.end).label("last_end"),
    )
    own = totals.where(_t.fleet_id == fleet_id, _t.driver_id == name.c.name).lateral()
    members = teams.members(fleet_id).c
    team = select(members.team).where(members.driver_id == name.c.name).limit(1).label("team")
    query = select(name.c.name.label("driver_id"), own, team).select_from(name.join(own, true()))
    return dicts(query.order_by(name.c.name))


def get(fleet_id: int, driver_id: str) -> Json:
    if not (found := listing(fleet_id, None, 1, "", frozenset([driver_id]))):
        raise not_found("driver", driver_id)
    return found[0]


def _plain(text: str) -> str:
    """Without case, accents, spaces or hyphens."""
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_STROKED)
    return "".join(c for c in letters if not (unicodedata.combining(c) or c.isspace() or c == "-"))
