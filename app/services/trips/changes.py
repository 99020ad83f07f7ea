"""Which trajectories a job has changed, for its later stages to work on.

Each stage plans from the stored state: of what the job touched, whatever still lacks its result.
So jobs that overlap share their work, and none ends before that work is done.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, select, update

from app.db.queries import among, looked_up
from app.db.tables.trajectories import analyses, trajectories
from app.services.jobs import Job, Json, batched

ANALYSED = looked_up(analyses.c.trajectory_id == trajectories.c.id, ~analyses.c.outdated)


class Touched(NamedTuple):
    trajectories: list[int]  # some may have been deleted since
    drivers: list[str]  # those who lost a trajectory too


def touched(db: Connection, job: Job) -> Touched:
    """Everything under the keys `trajectories` and `drivers` of the job's parameters and steps."""
    found = [job.params, *job.results(db)]
    return Touched(
        sorted({id for part in found for id in part.get("trajectories", ())}),
        sorted({name for part in found for name in part.get("drivers", ())}),
    )


def in_batches(db: Connection, ids: Iterable[int], *conditions: Any) -> list[Json]:
    """Payloads `{"ids": [...]}` for those of these trajectories that meet the conditions."""
    sizes = select(trajectories.c.id, trajectories.c.fix_count)
    sizes = sizes.where(among(trajectories.c.id, ids), *conditions).order_by(trajectories.c.id)
    return [{"ids": batch} for batch in batched(db.execute(sizes).all())]


def hold(db: Connection, ids: Iterable[int], *conditions: Any) -> list[int]:
    """Lock these trajectories until the step ends; give those left that meet the conditions."""
    chosen = select(trajectories.c.id).where(among(trajectories.c.id, ids))
    held = db.scalars(chosen.order_by(trajectories.c.id).with_for_update(key_share=True)).all()
    # A second query, since the first one's view of other tables is from before it waited.
    return sorted(db.scalars(chosen.where(*conditions)).all()) if conditions else list(held)


def invalidate(db: Connection, fleet_id: int, *conditions: ColumnElement[bool]) -> Json:
    """Mark trajectories to be analysed again. Return the result from a step, to have it done."""
    ids = db.scalars(select(trajectories.c.id).filter_by(fleet_id=fleet_id).where(*conditions))
    held = hold(db, ids)
    db.execute(update(analyses).where(among(analyses.c.trajectory_id, held)).values(outdated=True))
    return {"trajectories": held}
