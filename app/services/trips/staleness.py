"""Which trips and drivers have results that are out of date, and which of them a job waits for.

That is written in the data, in the transaction that changes a fact, and each stage finds its work
by query. So jobs that overlap share their work, and a job that stops short loses none.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, select, update

from app.db.bulk import copy
from app.db.queries import among, looked_up
from app.db.tables.scoring import trip_scores
from app.db.tables.staleness import stale_drivers
from app.db.tables.trajectories import analyses, trajectories
from app.services import versions
from app.services.fleet_settings import FleetSettings
from app.services.jobs import Job, Request, batched
from odograph.fixes import VEHICLE_TYPES

_t, _a = trajectories.c, analyses.c
_ONLY_ADD_FIXES = ("upload", "live")

HAS_ANALYSIS = looked_up(_a.trajectory_id == _t.id)


class Reprocess(Request):
    """Follows a correction, such as a deleted upload, a roster or a setting."""

    kind = "reprocess"


class CatchUp(Request):
    """Does in the background whatever is stale and no other job is waiting for."""

    kind = "catch_up"


class Changes(BaseModel):
    """The trips that a step cut or reassigned."""

    trajectories: list[int] = []  # some may have been deleted since
    drivers: list[str] = []  # those who lost a trip too
    starts_s: list[float] = []  # the earliest and the latest, of deleted trips too


class Redone(BaseModel):
    """The trips whose results a step made."""

    trajectories: list[int]


def only_adds_fixes(job: Job) -> bool:
    """Such a job waits only for the trips that hold its fixes. Any other does the whole fleet's."""
    return job.kind in _ONLY_ADD_FIXES


def changes(db: Connection, job: Job) -> Changes:
    found = job.results(db, Changes)
    return Changes(
        trajectories=sorted({id for part in found for id in part.trajectories}),
        drivers=sorted({name for part in found for name in part.drivers}),
        starts_s=[start_s for part in found for start_s in part.starts_s],
    )


def count_redone(db: Connection, job: Job) -> int:
    redone = (id for part in job.results(db, Redone) for id in part.trajectories)
    return len({*changes(db, job).trajectories, *redone})


def in_scope(db: Connection, job: Job) -> ColumnElement[bool]:
    """The trajectories that a job waits for."""
    if only_adds_fixes(job):
        return among(_t.id, changes(db, job).trajectories)
    return _t.fleet_id == job.fleet_id


def in_batches(db: Connection, *conditions: ColumnElement[bool]) -> list[list[int]]:
    """The ids of the trajectories that meet the conditions, a step's worth at a time.

    The last steps of many are halved, so that the workers finish together.
    """
    sizes = select(_t.id, _t.fix_count).where(*conditions).order_by(_t.id)
    steps = list(batched(db.execute(sizes).all()))
    if len(steps) > 4:
        halves = ((ids[: len(ids) // 2], ids[len(ids) // 2 :]) for ids in steps[-2:])
        steps[-2:] = filter(None, chain(*halves))
    return steps


def hold(db: Connection, ids: Iterable[int], *conditions: Any) -> list[int]:
    """Lock these trajectories until the step ends; give those left that meet the conditions."""
    chosen = select(_t.id).where(among(_t.id, ids))
    held = db.scalars(chosen.order_by(_t.id).with_for_update(key_share=True)).all()
    # A second query, since the first one's view of other tables is from before it waited.
    return sorted(db.scalars(chosen.where(*conditions)).all()) if conditions else list(held)


def analysis_version(settings: FleetSettings) -> int:
    """Covers every setting that a trip's match, slices and features depend on."""
    scoring = settings.scoring
    caps = scoring.rules([None, *VEHICLE_TYPES])["cap_kmh"].tolist()
    return versions.version_of(versions.ANALYSIS, settings.slicing, caps, scoring.inferred_limits)


def outdate_analyses(db: Connection, fleet_id: int, *conditions: ColumnElement[bool]) -> list[int]:
    """Mark these trajectories to be matched, labelled and scored again. Gives their ids."""
    held = hold(db, db.scalars(select(_t.id).where(_t.fleet_id == fleet_id, *conditions)))
    marked = update(analyses).where(among(_a.trajectory_id, held))
    db.execute(marked.values(version=versions.OUTDATED))
    return held


def outdate_scores(db: Connection, held: Iterable[int]) -> None:
    """They stand until they are replaced, so that no scorecard has a gap meanwhile."""
    marked = update(trip_scores).where(among(trip_scores.c.trajectory_id, held))
    db.execute(marked.values(version=versions.OUTDATED))


def outdate_drivers(db: Connection, fleet_id: int, trips: Iterable[tuple[str, float]]) -> None:
    """`trips` are the driver and start of each that came, changed or went."""
    in_order = sorted(trips)
    if in_order:
        last_s, first_s = dict(in_order), dict(reversed(in_order))
        spans = {"since_s": [first_s[name] for name in last_s], "until_s": [*last_s.values()]}
        copy(db, stale_drivers, fleet_id, {"driver_id": [*last_s], **spans})
