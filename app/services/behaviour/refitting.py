"""The stage that fits a model without being asked.

A fleet gets its first with its first trips. It gets another when its slices have doubled or
halved, its roads or settings have changed, or an upload that the model was fitted on is deleted,
unless its model is pinned.
"""

from typing import Any

from sqlalchemy import Connection, Row, Update, update

from app.db.queries import among
from app.db.tables.behaviour import active_behaviour_models
from app.db.tables.trajectories import analyses
from app.services.behaviour import models
from app.services.behaviour.samples import Size, digest_of_sample, sampled_observations, size_of
from app.services.jobs import Job, Json, Stage
from app.services.trips import staleness
from app.services.trips.staleness import Redone
from odograph.behaviour import BehaviourModel, BehaviourParams

_a, _active = analyses.c, active_behaviour_models.c


def fit(db: Connection, fleet_id: int, params: BehaviourParams, seed: int) -> BehaviourModel:
    sample = sampled_observations(db, fleet_id, params)
    return BehaviourModel(params, seed=seed).fit_observed(sample)


def _plan(db: Connection, job: Job) -> list[None]:
    """An upload that is far from doubling the fleet, as most are, needs no count of it all."""
    if not staleness.only_adds_fixes(job):
        current = models.active(db, job.fleet_id)
        return [None] if _is_due(job, current, *_as_it_stands(db, job, current)) else []
    touched = among(_a.trajectory_id, staleness.changes(db, job).trajectories)
    added = size_of(db, job.fleet_id, touched)
    if not added.driving:
        return []
    state = db.execute(_recount(job, added).returning(active_behaviour_models)).first()
    if state is None:
        return [None]
    bound = Size(state.slices_at_most, state.driving_at_most)
    return [None] if _resized(state, bound) and not state.pinned else []


def _as_it_stands(db: Connection, job: Job, current: Row[Any] | None) -> tuple[Size, Json]:
    now = models.circumstances(db, job.fleet_id)
    if current and staleness.only_adds_fixes(job):
        # New roads may be only half matched. The job that brought them refits when it is done.
        now["ground"] = current.ground
    return size_of(db, job.fleet_id), now


def _is_due(job: Job, current: Row[Any] | None, size: Size, now: Json) -> bool:
    if current is None:
        return size.driving > 0
    return not current.pinned and (_is_unfit(job, current, now) or _resized(current, size))


def _is_unfit(job: Job, current: Row[Any], now: Json) -> bool:
    withdrawn = current.withdrawn and not staleness.only_adds_fixes(job)
    return withdrawn or any(getattr(current, name) != value for name, value in now.items())


def _refit(db: Connection, job: Job, _: None) -> None:
    current = models.lock_choice(db, job.fleet_id)
    size, now = _as_it_stands(db, job, current)
    if not _is_due(job, current, size, now):
        if current:
            error = size.slices - current.slices_at_most, size.driving - current.driving_at_most
            db.execute(_recount(job, Size(*error)))
        return

    params, seed = BehaviourParams(**now["settings"]), 0
    if current and current.settings == now["settings"]:
        earlier = models.describe(db, job.fleet_id, current.model_id)
        params, seed = BehaviourParams(**earlier["params"]), earlier["seed"]
    sample = digest_of_sample(db, job.fleet_id, params)
    if current and current.sample == sample and not _is_unfit(job, current, now):
        model_id = current.model_id
    else:
        model = fit(db, job.fleet_id, params, seed)
        model_id = models.store(db, job.fleet_id, model, automatic=True)
    models.make_active(db, job.fleet_id, model_id, sample=sample, **now)


def _plan_first(db: Connection, job: Job) -> list[None]:
    return [None] if job.results(db, Redone) and not models.active_id(db, job.fleet_id) else []


def _fit_first(db: Connection, job: Job, _: None) -> None:
    """On the trips that were matched ahead. It counts none, so `REFIT` checks its sample."""
    if not models.lock_choice(db, job.fleet_id):
        _refit(db, job, None)
        fitted = update(active_behaviour_models).filter_by(fleet_id=job.fleet_id)
        db.execute(fitted.values(slices_then=0, driving_then=0))


def _resized(current: Row[Any], size: Size) -> bool:
    pairs = zip((current.slices_then, current.driving_then), size, strict=True)
    return any(now != then and not then / 2 < now < 2 * then for then, now in pairs)


def _recount(job: Job, change: Size) -> Update:
    bounds = {
        "slices_at_most": _active.slices_at_most + change.slices,
        "driving_at_most": _active.driving_at_most + change.driving,
    }
    return update(active_behaviour_models).where(_active.fleet_id == job.fleet_id).values(bounds)


FIRST_FIT = Stage("first fit", _fit_first, _plan_first, weight=0.2)
REFIT = Stage("fit", _refit, _plan, weight=0.2)
