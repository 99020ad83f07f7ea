"""From a driver's stored trips to their model.

A model is quicker to fit than to store, so it waits for its first reader. From then on it is
stored, since its ids must last, and each reader adds the trips that have come since.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ARRAY, Connection, Double, Text, func, literal, select, true, update

from app.db.bulk import fetch
from app.db.engine import transaction
from app.db.queries import among, seconds
from app.db.tables.drivers import driver_models
from app.db.tables.trajectories import trajectories
from app.services.fleet_settings import settings_of
from app.services.jobs.model import filled
from app.services.trips.open_trips import IS_JUST_BEGUN
from app.services.trips.stored import load_trajectories
from odograph.destinations import DriverModel
from odograph.trajectories import Trajectories

FIXES_AT_ONCE = 1_500_000  # of one driver; a longer history is learned in parts, to bound memory

_m, _t = driver_models.c, trajectories.c
_HELD = (_m.driver_id, _m.id, _m.trip_count, _m.fix_count, _m.digest, _m.learned_fixes, _m.content)


class Trip(NamedTuple):
    driver_id: str
    start_s: float
    end_s: float
    digest: bytes
    id: int
    fix_count: int
    arrived: bool


class Lesson(NamedTuple):
    model: DriverModel
    trips: Sequence[Trip]
    afresh: bool


def trips_since(
    db: Connection, fleet_id: int, since_s: Mapping[str, float]
) -> dict[str, list[Trip]]:
    """Each of these drivers' trips that began at their time or later, in time order."""
    times = literal([*since_s.values()], ARRAY(Double))
    listed = func.unnest(literal([*since_s], ARRAY(Text)), times)
    asked = listed.table_valued("name", "since_s").render_derived()
    own = select(
        _t.driver_id, seconds(_t.start), seconds(_t.end), _t.digest, _t.id, _t.fix_count, _t.arrived
    ).where(
        _t.fleet_id == fleet_id,
        _t.driver_id == asked.c.name,
        _t.start >= func.to_timestamp(asked.c.since_s),
        ~IS_JUST_BEGUN,
    )
    found = own.offset(0).lateral()
    trips = map(Trip._make, sorted(fetch(db, select(found).select_from(asked.join(found, true())))))
    by_driver = {name: [*own] for name, own in groupby(trips, lambda trip: trip.driver_id)}
    return {name: by_driver.get(name, []) for name in since_s}


def digest_of(trips: Iterable[Trip], earlier: bytes = b"") -> bytes:
    """It is a sum, so later trips can be added without listing the `earlier` ones again."""
    total = sum(int.from_bytes(trip.digest) * (1 + 2 * trip.arrived) for trip in trips)
    return ((int.from_bytes(earlier) + total) % 2**128).to_bytes(16)


def loaded(db: Connection, fleet_id: int, trips: Sequence[Trip]) -> tuple[list[Trip], Trajectories]:
    """In the order given. One that has just been deleted is left out: its driver is stale again."""
    found = load_trajectories(db, fleet_id, [trip.id for trip in trips])
    row_of = {id: row for row, id in enumerate(found.trips["id"].tolist())}
    left = [trip for trip in trips if trip.id in row_of]
    return left, found.take(np.array([row_of[trip.id] for trip in left], np.int64))


def learn(db: Connection, fleet_id: int, lessons: Sequence[Lesson]) -> None:
    """The models must have the same parameters, since their trips are observed together."""
    parts = [
        (Lesson(model, some, afresh and not number), size)
        for model, trips, afresh in lessons
        for number, (some, size) in enumerate(
            filled(((trip, trip.fix_count) for trip in trips), FIXES_AT_ONCE)
        )
    ]
    for batch, _ in filled(parts, FIXES_AT_ONCE):
        left, found = loaded(db, fleet_id, [trip for part in batch for trip in part.trips])
        if not left:
            continue
        seen, first, ids = batch[0].model.observe(found), 0, {trip.id for trip in left}
        for model, trips, afresh in batch:
            if count := sum(trip.id in ids for trip in trips):
                model.learn(seen.span(first, first + count), afresh=afresh)
                first += count


def load_models(
    db: Connection, fleet_id: int, names: Iterable[str], kept_from_fixes: int = 0
) -> dict[str, tuple[int, DriverModel]]:
    """The id and model of each of these drivers who has trips.

    A caller that gives out no id of a state or place may leave smaller models unstored.
    """
    query = select(*_HELD).where(_m.fleet_id == fleet_id, among(_m.driver_id, names))
    rows = fetch(db, query)
    due = {name for name, _, _, fixes, _, learned, _ in rows if learned < fixes >= kept_from_fixes}
    models = _caught_up(db, fleet_id, [row for row in rows if row[0] not in due], keep=False)
    for name in due:
        with transaction() as own:  # so that the driver's row is not held for long
            models |= store_models(own, fleet_id, [name])
    return {name: models[name] for name in sorted(models)}


def store_models(
    db: Connection, fleet_id: int, names: Sequence[str]
) -> dict[str, tuple[int, DriverModel]]:
    """Bring these drivers' stored models up to date, and give them as `load_models` does."""
    if not names:
        return {}
    held = select(*_HELD).where(_m.fleet_id == fleet_id, among(_m.driver_id, names))
    held = held.with_for_update(key_share=True)
    # A refit replaces a row, which hides it from a query that waited for it.
    return _caught_up(db, fleet_id, fetch(db, held) or fetch(db, held), keep=True)


def _caught_up(
    db: Connection, fleet_id: int, rows: Sequence[tuple[Any, ...]], *, keep: bool
) -> dict[str, tuple[int, DriverModel]]:
    behind = {name: -np.inf for name, _, _, fixes, _, learned, _ in rows if learned < fixes}
    listed = trips_since(db, fleet_id, behind) if behind else {}
    params = settings_of(db, fleet_id).drivers if behind else None
    models, lessons, complete = {}, [], []
    for name, id, count, fixes, digest, _, content in rows:
        model = DriverModel.from_bytes(content) if content else DriverModel(params)
        models[name] = id, model
        if name not in listed:
            continue
        # Otherwise a job is about to refit it, and a stored model stands until then.
        is_current = digest_of(listed[name][:count]) == digest and model.params == params
        if is_current or not content:
            lessons.append(Lesson(model, listed[name][model.trips_seen : count], not content))
        if is_current and keep:
            complete.append((id, model, count, fixes))
    learn(db, fleet_id, lessons)
    for id, model, count, fixes in complete:
        if model.trips_seen == count:
            stored = {"content": model.to_bytes(), "learned_fixes": fixes}
            db.execute(update(driver_models).filter_by(id=id).values(stored))
    return {name: found for name, found in models.items() if found[1].trips_seen}
