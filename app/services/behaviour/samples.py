"""How many slices a fleet has, and bounded samples of them."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from app.db.tables.trajectories import analyses, trajectories
from app.services.behaviour import slicing
from app.services.errors import Conflict
from app.services.jobs import batched
from odograph.behaviour import BehaviourParams, observe
from odograph.ragged import Ragged
from odograph.slicing import Slices

STUDIED_SLICES = 20_000  # for a report, a comparison or a choice of features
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
    """Twice as many slices as are clustered, so that those come from many trips."""
    for ids in _sample(db, fleet_id, min(params.max_slices, 2 * params.max_clustered)):
        yield observe(slicing.of_stored(db, fleet_id, ids), None, params.features)


def sampled_slices(db: Connection, fleet_id: int) -> Slices:
    require_slices(db, fleet_id)
    batches = _sample(db, fleet_id, STUDIED_SLICES)
    return Slices.concat([slicing.of_stored(db, fleet_id, ids) for ids in batches])


def _sample(db: Connection, fleet_id: int, most: int) -> Iterator[list[int]]:
    """Batches of trips with about `most` slices in all. Their digests pick them, not their ids."""
    first = select(_t.id, _t.digest, _t.driver_id, _t.fix_count, _a.slice_count)
    first = first.select_from(trajectories.join(analyses))
    first = first.where(_t.fleet_id == fleet_id, _a.slice_count > 0)
    trips = first.order_by(_t.digest, _t.driver_id).limit(most).subquery().c
    running = func.sum(trips.slice_count).over(order_by=(trips.digest, trips.driver_id, trips.id))
    sized = select(trips.id, trips.fix_count, (running - trips.slice_count).label("before"))
    rows = sized.subquery().c
    return batched(db.execute(select(rows.id, rows.fix_count).where(rows.before < most)))
