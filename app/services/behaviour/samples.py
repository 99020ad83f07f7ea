"""Stored slices as a model reads them, and bounded samples of a fleet's."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from app.db.bulk import fetch
from app.db.queries import with_ids
from app.db.tables.trajectories import analyses, trajectories
from app.services.errors import Conflict
from app.services.fleet_settings import settings_of
from app.services.jobs import batched
from app.services.scoring import corrections
from app.services.trips.stored import load_matched, with_analysis
from odograph.behaviour.observations import KEPT_FEATURES
from odograph.feature_extraction import FEATURE_NAMES
from odograph.ragged import Ragged
from odograph.slicing import Slices, slices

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


def load_observed(
    db: Connection, fleet_id: int, ids: Iterable[int], features: Iterable[str]
) -> tuple[list[int], Ragged]:
    """Those of the trajectories that are analysed, and their observations with these features."""
    further = [name for name in features if name not in KEPT_FEATURES]
    packed = ["observations", "features"] if further else ["observations"]
    query = with_analysis(select(_t.id), packed)
    rows = fetch(db, query.where(with_ids(trajectories, fleet_id, ids)))
    observed = Ragged.unpack(row[1] for row in rows)
    if further and rows:
        values = Ragged.unpack(row[2] for row in rows)["values"]
        observed = observed.assign(**{n: values[:, FEATURE_NAMES.index(n)] for n in further})
    return [row[0] for row in rows], observed


def sampled_observations(
    db: Connection, fleet_id: int, most: int, features: Iterable[str]
) -> Iterator[Ragged]:
    for ids in _sample(db, fleet_id, most):
        found, observed = load_observed(db, fleet_id, ids, features)
        if found:
            yield observed


def sampled_slices(db: Connection, fleet_id: int) -> Slices:
    """Sliced afresh, since their series are not stored."""
    require_slices(db, fleet_id)
    params = settings_of(db, fleet_id).slicing
    batches = _sample(db, fleet_id, STUDIED_SLICES)
    held = (corrections.applied(db, fleet_id, load_matched(db, fleet_id, ids)) for ids in batches)
    return Slices.concat([slices(matched, params) for matched in held])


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
