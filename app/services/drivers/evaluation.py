"""Jobs that judge predictions on a fleet's own later trips, and refit the weights to the fleet."""

from collections.abc import Iterator
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select, update
from sqlalchemy.dialects.postgresql import insert

from app.db.engine import transaction
from app.db.tables.drivers import driver_models, prediction_weights
from app.db.tables.trajectories import trajectories
from app.services import jobs
from app.services.drivers.models import weights_of
from app.services.errors import not_found
from app.services.fleet_settings import settings_of
from app.services.jobs import Job, Json, Request, Stage
from app.services.jobs.runner import report_progress
from app.services.trips.stored import load_trajectories
from odograph.destinations import Evaluation, PredictionWeights
from odograph.destinations.evaluation import FEWEST_TRIPS, LATER_SHARE, judge, replay
from odograph.errors import InputError
from odograph.trajectories import Trajectories

# Weights are refitted once drivers with this many trips each have so many in all, and again
# whenever that doubles. They replace the default only if later trips' log loss falls by the margin.
HABITUAL_TRIPS, TRIPS_TO_REFIT, MARGIN = 5, 2000, 0.01
MOST_DRIVERS, MOST_TRIPS_EACH, MOST_TRIPS, MOMENTS = 300, 1000, 10_000, 10_000

_m, _t, _w = driver_models.c, trajectories.c, prediction_weights.c


class EvaluationRequest(Request):
    kind = "prediction_evaluation"
    radius_m: float
    driver_id: str | None = None


class WeightsRequest(Request):
    kind = "prediction_weights"


class EvaluationResult(BaseModel):
    kind: Literal["prediction_evaluation"] = "prediction_evaluation"
    drivers: int = Field(description="A sample, in a large fleet.")
    trips: int = Field(description="Of which the last fifth of each driver's were predicted.")
    weights: Literal["default", "fleet"]
    evaluation: Evaluation


class WeightsResult(BaseModel):
    kind: Literal["prediction_weights"] = "prediction_weights"
    adopted: bool = Field(description="Whether they beat the default on the fleet's later trips.")
    trips: int
    default_log_loss: float | None = None
    fitted_log_loss: float | None = None
    note: str | None = None


def start_evaluation(fleet_id: int, driver_id: str | None, radius_m: float) -> UUID:
    with transaction() as db:
        modelled = select(_m.id).filter_by(fleet_id=fleet_id, driver_id=driver_id)
        if driver_id is not None and not db.scalar(modelled):
            raise not_found("driver", driver_id)
        return jobs.submit(db, fleet_id, EvaluationRequest(radius_m=radius_m, driver_id=driver_id))


def start_refit(fleet_id: int) -> UUID:
    with transaction() as db:
        return jobs.submit(db, fleet_id, WeightsRequest())


def describe_weights(fleet_id: int) -> Json:
    with transaction() as db:
        fitted = select(_w.content.is_not(None), _w.report).filter_by(fleet_id=fleet_id)
        adopted, report = db.execute(fitted).first() or (False, None)
    return {"weights": "fleet" if adopted else "default", "last_fit": report}


def _sample(db: Connection, job: Job, fewest_trips: int, only: str | None = None) -> dict[str, int]:
    """Drivers in an order that only their names decide, with how many trips to take of each."""
    chosen = select(_m.driver_id, func.least(_m.trip_count, MOST_TRIPS_EACH))
    chosen = chosen.where(_m.fleet_id == job.fleet_id, _m.trip_count >= fewest_trips)
    if only is not None:
        chosen = chosen.where(_m.driver_id == only)
    sample: dict[str, int] = {}
    for name, trips in db.execute(chosen.order_by(func.md5(_m.driver_id)).limit(MOST_DRIVERS)):
        if sum(sample.values()) < MOST_TRIPS:
            sample[name] = trips
    return sample


def _trips_of(db: Connection, fleet_id: int, sample: dict[str, int]) -> Iterator[Trajectories]:
    for done, (name, count) in enumerate(sample.items()):
        report_progress(0.9 * done / len(sample))
        latest = select(_t.id).filter_by(fleet_id=fleet_id, driver_id=name)
        yield load_trajectories(
            db, fleet_id, db.scalars(latest.order_by(_t.start.desc()).limit(count))
        )


def _evaluate(db: Connection, job: Job, _: None) -> EvaluationResult:
    asked = job.request(EvaluationRequest)
    sample = _sample(db, job, FEWEST_TRIPS, asked.driver_id)
    trips, params = sum(sample.values()), settings_of(db, job.fleet_id).drivers
    per_trip = min(20, MOMENTS / max(1, LATER_SHARE * trips))
    later = replay(_trips_of(db, job.fleet_id, sample), params=params, later_per_trip=per_trip)[1]
    weights = weights_of(db, job.fleet_id)
    return EvaluationResult(
        drivers=len(sample),
        trips=trips,
        weights="default" if weights is PredictionWeights.default() else "fleet",
        evaluation=judge(later, weights, asked.radius_m),
    )


def _refit(db: Connection, job: Job, _: None) -> WeightsResult:
    sample = _sample(db, job, HABITUAL_TRIPS)
    trips, params = sum(sample.values()), settings_of(db, job.fleet_id).drivers
    default, content, per_trip = PredictionWeights.default(), None, min(5, MOMENTS / max(1, trips))
    try:
        drivers = _trips_of(db, job.fleet_id, sample)
        earlier, later = replay(
            drivers, params=params, earlier_per_trip=per_trip, later_per_trip=2 * per_trip
        )
        fitted = PredictionWeights.fit(earlier, start=default)
        before, after = default.log_loss(later), fitted.log_loss(later)
        content = fitted.to_bytes() if after < before - MARGIN else None
        report = WeightsResult(
            adopted=bool(content), trips=trips, default_log_loss=before, fitted_log_loss=after
        )
    except InputError:
        note = (
            f"This needs drivers with {HABITUAL_TRIPS} trips, who return to some of their places."
        )
        report = WeightsResult(adopted=False, trips=trips, note=note)
    db.execute(
        insert(prediction_weights)
        .values(fleet_id=job.fleet_id, trips_then=0)
        .on_conflict_do_nothing()
    )
    its_row = update(prediction_weights).filter_by(fleet_id=job.fleet_id)
    db.execute(
        its_row.values(content=content, report=report.model_dump(), revision=_w.revision + 1)
    )
    return report


def follow_up(db: Connection, job: Job) -> None:
    """Refit the weights if the fleet has enough trips, and twice those of the last fit."""
    habitual = select(func.sum(_m.trip_count)).where(_m.trip_count >= HABITUAL_TRIPS)
    trips = db.scalar(habitual.where(_m.fleet_id == job.fleet_id)) or 0
    then = db.scalar(select(_w.trips_then).filter_by(fleet_id=job.fleet_id)) or 0
    if trips >= max(TRIPS_TO_REFIT, 2 * then):
        claim = insert(prediction_weights).values(fleet_id=job.fleet_id, trips_then=trips)
        claim = claim.on_conflict_do_update(
            index_elements=[_w.fleet_id], set_={"trips_then": trips}, where=_w.trips_then == then
        )
        if db.scalar(claim.returning(_w.fleet_id)):
            jobs.submit(db, job.fleet_id, WeightsRequest(), parent=job)


EVALUATE = Stage("evaluate", _evaluate)
FIT_WEIGHTS = Stage("fit", _refit)
