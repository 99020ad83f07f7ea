"""The stage that fits a model without being asked.

A fleet gets its first with its first trips. It gets another when its slices have doubled or
halved, or its roads or settings have changed, unless its model is pinned.
"""

from typing import Any

from sqlalchemy import Connection, Row, Update, exists, select, update

from app.db.queries import among, looked_up
from app.db.tables.behaviour import active_behaviour_models, slice_labels
from app.db.tables.trajectories import analyses
from app.services import jobs
from app.services.behaviour import models
from app.services.behaviour.samples import Size, sampled_evidence, size_of
from app.services.jobs import Job, Json, Stage
from app.services.trips import changes
from odograph.behaviour import BehaviourModel, BehaviourParams

_a, _l, _active = analyses.c, slice_labels.c, active_behaviour_models.c


def fit(db: Connection, fleet_id: int, params: BehaviourParams, seed: int) -> BehaviourModel:
    sample = sampled_evidence(db, fleet_id, params.max_slices, params.features)
    return BehaviourModel(params, seed=seed).fit_evidence(sample)


def _plan(db: Connection, job: Job) -> list[Json]:
    """An upload that is far from doubling the fleet, as most are, needs no step."""
    if not job.adds_fixes:
        return [{}]
    touched = among(_a.trajectory_id, changes.touched(db, job).trajectories)
    unlabelled = ~looked_up(_l.trajectory_id == _a.trajectory_id)
    added = size_of(db, job.fleet_id, touched, unlabelled)
    if not added.driving:
        return []
    state = db.execute(_recount(job, added).returning(active_behaviour_models)).first()
    if state is None:
        return [{}]
    bound = Size(state.slices_at_most, state.driving_at_most)
    return [{}] if _resized(state, bound) and not state.pinned else []


def _refit(db: Connection, job: Job, payload: Json) -> None:
    current = models.lock_choice(db, job.fleet_id)
    if current and current.pinned:
        return
    size, now = size_of(db, job.fleet_id), models.standing(db, job.fleet_id)
    if current is None and not size.driving:
        return
    if current and job.adds_fixes:
        # New roads may be only half matched. The job that brought them refits when it is done.
        now["ground"] = current.ground
    if current and not _resized(current, size) and all(getattr(current, n) == now[n] for n in now):
        error = size.slices - current.slices_at_most, size.driving - current.driving_at_most
        db.execute(_recount(job, Size(*error)))
        return

    params, seed = BehaviourParams(**now["settings"]), 0
    if current and current.settings == now["settings"]:
        earlier = models.describe(db, job.fleet_id, current.model_id)
        params, seed = BehaviourParams(**earlier["params"]), earlier["seed"]
    model_id = models.store(db, job.fleet_id, fit(db, job.fleet_id, params, seed), automatic=True)
    models.make_active(db, job.fleet_id, model_id, **now)
    older = ~among(_l.trajectory_id, changes.touched(db, job).trajectories)
    if db.scalar(select(exists().where(_l.fleet_id == job.fleet_id, older))):
        jobs.submit(db, job.fleet_id, "relabel", {}, parent=job)


def _resized(current: Row[Any], size: Size) -> bool:
    pairs = zip((current.slices_then, current.driving_then), size, strict=True)
    return any(now != then and not then / 2 < now < 2 * then for then, now in pairs)


def _recount(job: Job, change: Size) -> Update:
    bounds = {
        "slices_at_most": _active.slices_at_most + change.slices,
        "driving_at_most": _active.driving_at_most + change.driving,
    }
    return update(active_behaviour_models).where(_active.fleet_id == job.fleet_id).values(bounds)


REFIT = Stage("fit", _refit, _plan)
