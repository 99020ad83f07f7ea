"""The comparison baselines that belong to each behaviour model, so that a pin holds scores too."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from uuid import UUID

import numpy as np
from sqlalchemy import Connection, exists, func, insert, select

from app.db.bulk import fetch
from app.db.engine import lock, transaction
from app.db.queries import seconds
from app.db.tables.scoring import score_models
from app.db.tables.trajectories import analyses, trajectories
from app.services.jobs import batched
from app.services.trips import stored
from odograph.matching.matched import Matched
from odograph.ragged import Ragged
from odograph.scoring import ScoreModel, ScoreParams

# A fit reads a tenth of the fleet's stretches of 15 s, within these bounds.
FEWEST_STRETCHES, MOST_STRETCHES = 150_000, 2_000_000
_t, _m = trajectories.c, score_models.c


def load_routes(
    db: Connection, fleet_id: int, ids: Iterable[int], *, paths: bool = True
) -> Matched:
    """Without edges, which scoring does not use. Check its length before use.

    Paths are most of the bytes, and only speeding needs them. Without, the fixes stand in.
    """
    packed = ("matched_fixes", "path") if paths else ("matched_fixes",)
    trips, tables = stored.load(db, fleet_id, ids, *packed)
    return Matched(trips, tables[0], tables[-1], Ragged(np.zeros(len(trips) + 1), {}))


def fitted(db: Connection, model_id: UUID) -> bool:
    return bool(db.scalar(select(exists().where(_m.model_id == model_id))))


def ensure(db: Connection, fleet_id: int, model_id: UUID, params: ScoreParams) -> ScoreModel:
    """This model's baselines. Whoever needs them first fits them, and the others wait."""
    if not fitted(db, model_id):
        lock(db, fleet_id, "score model")
        if not fitted(db, model_id):
            model = ScoreModel.fit(_sample(db, fleet_id), params)
            row = {"fleet_id": fleet_id, "model_id": model_id, "content": model.to_bytes()}
            db.execute(insert(score_models).values(row))
            return model
    return load(model_id)


@lru_cache(maxsize=8)
def load(model_id: UUID) -> ScoreModel:
    with transaction() as db:
        ((content,),) = fetch(db, select(_m.content).where(_m.model_id == model_id))
    return ScoreModel.from_bytes(content)


def _sample(db: Connection, fleet_id: int) -> Iterator[Matched]:
    """Their digests pick the trips, so the order of arrival does not."""
    size = func.least(_t.fix_count, seconds(_t.end - _t.start) / 15 + 1)
    order = _t.digest, _t.driver_id, _t.id
    rows = select(
        _t.id,
        _t.fix_count,
        (func.sum(size).over(order_by=order) - size).label("before"),
        func.sum(size).over().label("total"),
    )
    c = rows.join(analyses).where(_t.fleet_id == fleet_id).subquery().c
    wanted = func.least(func.greatest(c.total / 10, FEWEST_STRETCHES), MOST_STRETCHES)
    chosen = select(c.id, c.fix_count).where(c.before < wanted).order_by(c.before)
    for ids in batched(db.execute(chosen).all()):
        if len(matched := load_routes(db, fleet_id, ids, paths=False)):
            yield matched
