"""Jobs that judge predictions on a fleet's own later trips, and refit the weights to the fleet."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal
from uuid import UUID

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select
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
from odograph.destinations import Evaluation, PredictionWeights, replay
from odograph.destinations.evaluation import judge
from odograph.destinations.replay import FEWEST_TRIPS, LATER_SHARE, Period
from odograph.errors import InputError
from odograph.trajectories import Trajectories

# Weights are fitted on drivers with this many trips each. They replace the default only if later
# trips' log loss falls by the margin.
HABITUAL_TRIPS, MARGIN = 5, 0.01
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


@dataclass
class _Sample:
    """Drivers' latest trips, read a driver at a time whenever they are gone through."""

    db: Connection
    fleet_id: int
    counts: dict[str, int]
    passes: int  # that the job will make, for its progress
    read: int = 0

    def __iter__(self) -> Iterator[Trajectories]:
        for name, count in self.counts.items():
            report_progress(0.9 * self.read / self.passes / len(self.counts))
            self.read += 1
            latest = select(_t.id).filter_by(fleet_id=self.fleet_id, driver_id=name)
            ids = self.db.scalars(latest.order_by(_t.start.desc()).limit(count))
            yield load_trajectories(self.db, self.fleet_id, ids)


def _chosen(
    db: Connection, job: Job, fewest_trips: int, first: str | None = None
) -> dict[str, int]:
    """Drivers in an order that only their names decide, with how many trips to take of each."""
    listed = select(_m.driver_id, func.least(_m.trip_count, MOST_TRIPS_EACH))
    listed = listed.where(_m.fleet_id == job.fleet_id, _m.trip_count >= fewest_trips)
    listed = listed.order_by(_m.driver_id.is_distinct_from(first), func.md5(_m.driver_id))
    counts: dict[str, int] = {}
    for name, trips in db.execute(listed.limit(MOST_DRIVERS)):
        if sum(counts.values()) < MOST_TRIPS:
            counts[name] = trips
    return counts if first is None or first in counts else {}


def _evaluate(db: Connection, job: Job, _: None) -> EvaluationResult:
    """One driver is judged with the others' trips too, since predictions back off to them."""
    asked = job.request(EvaluationRequest)
    counts = _chosen(db, job, FEWEST_TRIPS, asked.driver_id)
    judged = list(counts.values())[: None if asked.driver_id is None else 1]
    later = Period(1 - LATER_SHARE, 1, min(20, MOMENTS / max(1, LATER_SHARE * sum(judged))))
    drivers, params = _Sample(db, job.fleet_id, counts, 2), settings_of(db, job.fleet_id).drivers
    cases = replay.cases(drivers, [later], np.random.default_rng(0), params)
    weights = weights_of(db, job.fleet_id)
    return EvaluationResult(
        drivers=len(judged),
        trips=sum(judged),
        weights="default" if weights is PredictionWeights.default() else "fleet",
        evaluation=judge(islice(cases, max(1, len(judged))), weights, asked.radius_m),
    )


def _refit(db: Connection, job: Job, _: None) -> WeightsResult:
    drivers = _Sample(db, job.fleet_id, _chosen(db, job, HABITUAL_TRIPS), 4)
    trips, params = sum(drivers.counts.values()), settings_of(db, job.fleet_id).drivers
    default, content, per_trip = PredictionWeights.default(), None, min(5, MOMENTS / max(1, trips))
    try:
        rng, until = np.random.default_rng(0), 1 - LATER_SHARE
        earlier = replay.examples(drivers, replay.growing(per_trip, until), rng, params)
        later = replay.examples(drivers, [Period(until, 1, 2 * per_trip)], rng, params)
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
    row = {"content": content, "report": report.model_dump()}
    upsert = insert(prediction_weights).values(fleet_id=job.fleet_id, **row)
    again = row | {"revision": _w.revision + 1}
    db.execute(upsert.on_conflict_do_update(index_elements=[_w.fleet_id], set_=again))
    return report


EVALUATE = Stage("evaluate", _evaluate)
FIT_WEIGHTS = Stage("fit", _refit)
