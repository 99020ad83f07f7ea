"""Reading reviewers' decisions, with the driver or the street that each is about."""

from collections.abc import Collection
from itertools import compress
from typing import Literal

import numpy as np
from sqlalchemy import ARRAY, BigInteger, Connection, func, literal, select, true

from app.db.engine import transaction
from app.db.queries import Cursor, Query, among, page
from app.db.tables.scoring import WAY_KEY, dismissals, limit_corrections, trip_events, trip_scores
from app.db.tables.trajectories import trajectories
from app.db.tables.uploads import vehicles
from app.services.errors import not_found
from app.services.jobs import Json
from app.services.scoring import corrections, events
from app.services.scoring.periods import Period

Decision = Literal["dismissal", "limit_correction"]
Drivers = Collection[str] | None  # None is all of them
TABLES = {"dismissal": dismissals, "limit_correction": limit_corrections}
_d, _c, _e, _t = dismissals.c, limit_corrections.c, trip_events.c, trajectories.c


def get(fleet_id: int, decision: Decision, decision_id: int) -> Json:
    with transaction() as db:
        return find(db, fleet_id, decision, decision_id)


def find(db: Connection, fleet_id: int, decision: Decision, decision_id: int) -> Json:
    query = _ROWS[decision](db, fleet_id, None, Period())
    if not (rows := _described(db, query.where(TABLES[decision].c.id == decision_id))):
        raise not_found(decision, decision_id)
    return rows[0]


def extent(fleet_id: int, correction_id: int) -> Json:
    with transaction() as db:
        correction = find(db, fleet_id, "limit_correction", correction_id)
        return corrections.with_lines(db, fleet_id, correction)


def listing(
    fleet_id: int,
    decision: Decision,
    drivers: Drivers,
    period: Period,
    after: Cursor,
    limit: int,
) -> list[Json]:
    """Newest first, the undone too. Drivers or a period keep those that bear on their trips."""
    with transaction() as db:
        query = _ROWS[decision](db, fleet_id, drivers, period)
        return _described(db, page(query, [TABLES[decision].c.id], after, limit, descending=True))


def _described(db: Connection, query: Query) -> list[Json]:
    rows = [row._asdict() for row in db.execute(query)]
    return [row | {"way_ids": corrections.way_ids(row)} if "way_id" in row else row for row in rows]


def _dismissals(db: Connection, fleet_id: int, drivers: Drivers, period: Period) -> Query:
    """A dismissal names only a vehicle and a time, so its trip and event are looked up."""
    v = vehicles.c
    named = dismissals.outerjoin(
        vehicles, (v.fleet_id == fleet_id) & (v.vehicle_id == _d.vehicle_id)
    )
    trip = (
        select(_t.id, _t.driver_id, _t.start)
        .where(
            _t.fleet_id == fleet_id, _t.vehicle_id == func.coalesce(v.merged_into, _d.vehicle_id)
        )
        .where(_t.start < _d.end, _t.end > _d.start)
        .order_by(_t.start.desc())
        .limit(1)
        .lateral()
    )
    event = (
        select(_e.id, events.road_name(_e))
        .where(_e.trajectory_id == trip.c.id, _e.kind == _d.kind)
        .where(_e.start < _d.end, _e.end > _d.start)
        .order_by(_e.severity.desc())
        .limit(1)
        .lateral()
    )
    ids = trip.c.id.label("trajectory_id"), event.c.id.label("event_id")
    query = select(dismissals, *ids, trip.c.driver_id, event.c.road_name)
    query = query.select_from(named.outerjoin(trip, true()).outerjoin(event, true()))
    if drivers is not None:
        query = query.where(among(trip.c.driver_id, drivers))
    if any(period):
        since, until = period.bounds
        query = query.where(trip.c.start >= since, trip.c.start < until)
    return query.where(_d.fleet_id == fleet_id)


def _corrections(db: Connection, fleet_id: int, drivers: Drivers, period: Period) -> Query:
    query = select(limit_corrections).filter_by(fleet_id=fleet_id)
    if drivers is None and not any(period):
        return query
    trips = select(trip_scores.c.ways).where(*period.conditions(fleet_id))
    if drivers is not None:
        trips = trips.where(among(trip_scores.c.driver_id, drivers))
    corrected = [way for row in db.execute(query).mappings() for way in corrections.way_ids(row)]
    keys = np.array(corrected, np.int64).astype(WAY_KEY)
    driven: set[int] = set()
    for some in (
        db.scalars(trips.execution_options(yield_per=1000)).partitions() if corrected else ()
    ):
        driven.update(compress(corrected, np.isin(keys, np.frombuffer(b"".join(some), WAY_KEY))))
    ways = _c.forward_way_ids + _c.backward_way_ids
    return query.where(ways.op("&&")(literal(list(driven), ARRAY(BigInteger))))


_ROWS = {"dismissal": _dismissals, "limit_correction": _corrections}
