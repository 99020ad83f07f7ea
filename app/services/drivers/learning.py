"""The stage that tells drivers' models of their trips, and stores their tracks.

If a model's row counts exactly a driver's earliest trips, the rest are added to it. Otherwise a
trip came late, changed or went, and the row is replaced. `fitting` says when models are fitted.
"""

from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple

from sqlalchemy import ARRAY, Connection, Text, delete, func, literal, or_, select, update
from sqlalchemy.dialects.postgresql import insert

from app.db.bulk import copy, fetch
from app.db.queries import among, distinct_values
from app.db.tables.drivers import driver_models, place_names
from app.db.tables.staleness import stale_drivers
from app.db.tables.trajectories import trajectories
from app.services import versions
from app.services.drivers import fitting, tracks
from app.services.drivers.fitting import Lesson, Trip, digest_of
from app.services.fleet_settings import settings_of
from app.services.jobs import Job, Stage, batched
from app.services.trips import staleness
from odograph.destinations import DriverModel, DriverParams
from odograph.units import DAY_S

MOST_UNLEARNED_FIXES = 250_000  # more would keep a reader waiting, so the job learns them

_m, _s, _t = driver_models.c, stale_drivers.c, trajectories.c


class _Row(NamedTuple):
    """Of `driver_models`, without the content."""

    driver_id: str
    revision: int = 0
    settings: int = 0
    trip_count: int = 0
    fix_count: int = 0
    latest_s: float = -inf
    digest: bytes = b""
    learned_fixes: int = 0
    tracks_digest: int = 0

    def followed_by(self, trips: Sequence[Trip]) -> "_Row":
        if not trips:
            return self
        return self._replace(
            revision=self.revision + 1,
            trip_count=self.trip_count + len(trips),
            fix_count=self.fix_count + sum(trip.fix_count for trip in trips),
            latest_s=trips[-1].start_s,
            digest=digest_of(trips, self.digest),
        )


def _plan(db: Connection, job: Job) -> list[list[str]]:
    marks = select(_s.driver_id, func.min(_s.since_s)).filter_by(fleet_id=job.fleet_id)
    outdated = {}
    if staleness.only_adds_fixes(job):
        marks = marks.where(among(_s.driver_id, staleness.changes(db, job).drivers))
    else:
        now = _version(settings_of(db, job.fleet_id).drivers)
        held = select(_m.driver_id).filter_by(fleet_id=job.fleet_id)
        names = db.scalars(held.where(or_(_m.settings < now, _m.settings > now)))
        outdated = dict.fromkeys(names, -inf)
    since_s = dict(db.execute(marks.group_by(_s.driver_id)).all()) | outdated
    sizes = dict.fromkeys(sorted(since_s), 0)
    fixes = select(_t.driver_id, func.sum(_t.fix_count)).filter_by(fleet_id=job.fleet_id)
    lately = _t.start >= func.to_timestamp(min(since_s.values(), default=inf))
    fixes = fixes.where(among(_t.driver_id, sizes), lately).group_by(_t.driver_id)
    sizes |= dict(db.execute(fixes).all())
    return list(batched(sizes.items()))


def _run(db: Connection, job: Job, names: list[str]) -> None:
    fleet_id, rows = job.fleet_id, _hold(db, job.fleet_id, names)
    changed = _unmark(db, fleet_id, names)
    params = settings_of(db, fleet_id).drivers
    settings = _version(params)
    changed |= {name: (-inf, inf) for name, row in rows.items() if row.settings != settings}
    days = {name: (tracks.day_of(a), tracks.day_of(b)) for name, (a, b) in changed.items()}
    # Where only later trips have changed, the driver's past need not be listed.
    grown = {name for name, (since_s, _) in changed.items() if since_s > rows[name].latest_s + 1}
    listed = fitting.trips_since(
        db, fleet_id, {name: days[name][0] * DAY_S if name in grown else -inf for name in changed}
    )
    moved = tracks.replace(db, fleet_id, days, (t for trips in listed.values() for t in trips))

    extended, replaced, gone = [], [], []
    for name, trips in listed.items():
        row = rows[name]._replace(tracks_digest=rows[name].tracks_digest + moved[name])
        fresh = _Row(name, settings=settings, tracks_digest=row.tracks_digest)
        if name in grown:
            extended.append(row.followed_by([t for t in trips if t.start_s > row.latest_s]))
        elif not trips:
            gone.append(name)
        elif not row.trip_count:
            extended.append(fresh.followed_by(trips))
        elif (row.settings, row.digest) == (settings, digest_of(trips[: row.trip_count])):
            extended.append(row.followed_by(trips[row.trip_count :]))
        else:
            replaced.append(fresh.followed_by(trips))

    # A stored model may hold what was erased, and has ids of places to hand down.
    models = _stored(db, fleet_id, [row.driver_id for row in replaced])
    for model in models.values():
        model.params = params
    fitting.learn(db, fleet_id, [Lesson(m, listed[name], True) for name, m in models.items()])
    _update(db, fleet_id, [row for row in extended if row != rows[row.driver_id]])
    _replace(db, fleet_id, replaced, models, gone)
    long = [
        row.driver_id
        for row in (*extended, *replaced)
        if row.fix_count - row.learned_fixes > MOST_UNLEARNED_FIXES
    ]
    fitting.store_models(db, fleet_id, long)


def _hold(db: Connection, fleet_id: int, names: list[str]) -> dict[str, _Row]:
    """Lock each driver's row. A new driver gets an empty one."""
    wanted = select(literal(fleet_id), func.unnest(literal(sorted(names), ARRAY(Text))))
    upsert = insert(driver_models).from_select(["fleet_id", "driver_id"], wanted)
    key = [_m.fleet_id, _m.driver_id]
    held = upsert.on_conflict_do_update(index_elements=key, set_={"revision": _m.revision})
    return {row[0]: _Row(*row) for row in db.execute(held.returning(*_m[_Row._fields]))}


def _unmark(db: Connection, fleet_id: int, names: list[str]) -> dict[str, tuple[float, float]]:
    """For each driver who was marked, the first and last start of the trips that changed."""
    marks = delete(stale_drivers).filter_by(fleet_id=fleet_id).where(among(_s.driver_id, names))
    c = marks.returning(_s.driver_id, _s.since_s, _s.until_s).cte().c
    spans = select(c.driver_id, func.min(c.since_s), func.max(c.until_s)).group_by(c.driver_id)
    return {name: (since_s, until_s) for name, since_s, until_s in db.execute(spans)}


def _stored(db: Connection, fleet_id: int, names: list[str]) -> dict[str, DriverModel]:
    held = select(_m.driver_id, _m.content).filter_by(fleet_id=fleet_id)
    rows = fetch(db, held.where(among(_m.driver_id, names))) if names else []
    return {name: DriverModel.from_bytes(content) for name, content in rows if content}


def _update(db: Connection, fleet_id: int, rows: list[_Row]) -> None:
    if rows:
        arrays = (literal(values, ARRAY(_m[name].type)) for name, values in _columns(rows).items())
        new = func.unnest(*arrays).table_valued(*_Row._fields).render_derived().c
        theirs = update(driver_models).where(_m.fleet_id == fleet_id, _m.driver_id == new.driver_id)
        db.execute(theirs.values({name: new[name] for name in _Row._fields[1:]}))


def _replace(
    db: Connection, fleet_id: int, rows: list[_Row], models: dict[str, DriverModel], gone: list[str]
) -> None:
    names = [row.driver_id for row in rows]
    if gone:
        theirs = among(place_names.c.driver_id, gone)
        db.execute(delete(place_names).filter_by(fleet_id=fleet_id).where(theirs))
    if names or gone:
        theirs = among(_m.driver_id, names + gone)
        db.execute(delete(driver_models).filter_by(fleet_id=fleet_id).where(theirs))
    if rows:
        learned: dict[str, list[Any]] = {
            "learned_fixes": [row.fix_count * (row.driver_id in models) for row in rows],
            "content": [models[name].to_bytes() if name in models else b"" for name in names],
        }
        copy(db, driver_models, fleet_id, _columns(rows) | learned)


def _columns(rows: list[_Row]) -> dict[str, list[Any]]:
    return dict(zip(_Row._fields, map(list, zip(*rows, strict=True)), strict=True))


def any_outdated(db: Connection, fleet_id: int) -> bool:
    now = _version(settings_of(db, fleet_id).drivers)
    return bool(set(distinct_values(db, _m.settings, fleet_id)) - {now})


def _version(params: DriverParams) -> int:
    return versions.version_of(versions.DRIVERS, [*map(float, vars(params).values())])


LEARN = Stage("drivers", _run, _plan, weight=2)
