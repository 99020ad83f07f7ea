"""How many slices a fleet has, and bounded samples of them."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, func, select

from app.db.queries import seconds
from app.db.tables.trajectories import analyses, trajectories
from app.services.behaviour import slicing
from app.services.errors import Conflict
from app.services.fleet_settings import FleetSettings
from app.services.jobs import batched
from odograph.behaviour import BehaviourParams, observe
from odograph.ragged import Ragged
from odograph.slicing import Slices

STUDIED_SLICES = 20_000  # for a report, a comparison or a choice of features
_TO_SPARE = 2  # a trip may have fewer slices than its fixes and duration allow
_t, _a = trajectories.c, analyses.c


class Size(NamedTuple):
    slices: int
    driving: int  # slices, and the fixes of trips too sparse for any, which scorecards still use


def size_of(db: Connection, fleet_id: int, *conditions: ColumnElement[bool]) -> Size:
    amounts = _a.slice_count, func.coalesce(func.nullif(_a.slice_count, 0), _t.fix_count)
    query = select(*(func.coalesce(func.sum(amount), 0) for amount in amounts))
    query = query.select_from(trajectories.join(analyses))
    return Size(*db.execute(query.where(_t.fleet_id == fleet_id, *conditions)).one())


def require_slices(db: Connection, fleet_id: int) -> None:
    if not db.scalar(
        select(_a.slice_count).where(_a.fleet_id == fleet_id, _a.slice_count > 0).limit(1)
    ):
        raise Conflict("no_slices", "This fleet has no slices. Upload trajectories first.")


def sampled_observations(
    db: Connection, fleet_id: int, params: BehaviourParams
) -> Iterator[Ragged]:
    for ids in _in_batches(_sample(db, fleet_id, _drawn_slices(params))):
        yield observe(slicing.of_stored(db, fleet_id, ids), None, params.features)


def digest_of_sample(db: Connection, fleet_id: int, params: BehaviourParams) -> bytes:
    """Tells whether `sampled_observations` would draw on the same trips as before."""
    rows = sorted(map(tuple, _sample(db, fleet_id, _drawn_slices(params))))
    return hashlib.sha256(repr(rows).encode()).digest()


def likely_drawn(
    db: Connection, settings: FleetSettings, *conditions: ColumnElement[bool]
) -> list[list[int]]:
    """Batches of these trips that should hold all that a fit draws on; none if that is most."""
    most_slices = func.least(_t.fix_count, seconds(_t.end - _t.start) / settings.slicing.stride_s)
    wanted = _TO_SPARE * _drawn_slices(settings.behaviour)
    query = select(_t.id, _t.fix_count, most_slices).where(*conditions)
    rows = db.execute(query.order_by(_t.digest, _t.driver_id)).all()
    running = np.cumsum([row[2] for row in rows])
    if not rows or running[-1] < 2 * wanted:
        return []
    return list(_in_batches(rows[: int(running.searchsorted(wanted)) + 1]))


def _drawn_slices(params: BehaviourParams) -> int:
    """Twice as many as are clustered, so that those come from many trips."""
    return min(params.max_slices, 2 * params.max_clustered)


def _in_batches(trips: Sequence[Any]) -> Iterator[list[int]]:
    return batched((trip.id, trip.fix_count) for trip in trips)


def sampled_slices(db: Connection, fleet_id: int) -> Slices:
    require_slices(db, fleet_id)
    batches = _in_batches(_sample(db, fleet_id, STUDIED_SLICES))
    return Slices.concat([slicing.of_stored(db, fleet_id, ids) for ids in batches])


def _sample(db: Connection, fleet_id: int, most: int) -> Sequence[Any]:
    """Trips with about `most` slices in all. Their digests pick them, not their ids."""
    first = select(_t.id, _t.digest, _t.driver_id, _t.fix_count, _a.slice_count)
    first = first.select_from(trajectories.join(analyses))
    first = first.where(_t.fleet_id == fleet_id, _a.slice_count > 0)
    trips = first.order_by(_t.digest, _t.driver_id).limit(most).subquery().c
    running = func.sum(trips.slice_count).over(order_by=(trips.digest, trips.driver_id, trips.id))
    rows = select(*trips, (running - trips.slice_count).label("before")).subquery().c
    return db.execute(select(*rows).where(rows.before < most)).all()
