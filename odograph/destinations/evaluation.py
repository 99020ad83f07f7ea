"""Judge predictions on drivers' later trips, each from the trips before it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from odograph.arguments import strict
from odograph.destinations.hmm import by_driver
from odograph.destinations.learning import END_LAT, START_LAT, START_LON
from odograph.destinations.observations import TIME
from odograph.destinations.params import DriverParams
from odograph.destinations.prediction.answers import RADIUS_M
from odograph.destinations.prediction.calibration import sharpness
from odograph.destinations.prediction.examples import Case
from odograph.destinations.prediction.forecast import History, forecast
from odograph.destinations.prediction.weights import PredictionWeights
from odograph.destinations.replay import LATER_SHARE, Period, cases
from odograph.errors import InputError
from odograph.geo import distance_m, distances_m
from odograph.trajectories import Trajectories

_MOMENTS_PER_TRIP = 5
_BINS = 10
_QUARTERS = 4
_TOP = 3


@dataclass(frozen=True)
class Accuracy:
    predictions: int
    top1: float | None
    top3: float | None
    stated: float | None  # the mean probability given to the first answer


@dataclass(frozen=True)
class Evaluation:
    """Right means within `radius_m` of where the trip ended."""

    radius_m: float
    overall: Accuracy
    by_quarter: list[Accuracy]  # of the trip's time, driven when the prediction was made
    by_probability: list[Accuracy]  # stated, in ten equal bins
    calibration_error: float
    habit_top1: float  # of naming the most frequent destination from that start
    arrival_error_s: float | None  # mean, where the trip ended at one of the first three answers
    arrival_coverage: float | None  # of the 80 % intervals
    estimate_error_m: float | None = None  # mean
    estimate_coverage: float | None = None  # of its radius, which should hold 80 %


@strict
def evaluate(
    trajectories: Trajectories,
    *,
    params: DriverParams | None = None,
    weights: PredictionWeights | None = None,
    radius_m: float = RADIUS_M,
    seed: int = 0,
) -> Evaluation:
    """How well the last fifth of each driver's trips is predicted from the trips before each.

    The fleet's model knows the first four fifths of every driver's.
    """
    later = Period(1 - LATER_SHARE, 1, _MOMENTS_PER_TRIP)
    found = cases(list(by_driver(trajectories)), [later], np.random.default_rng(seed), params)
    return judge(found, weights or PredictionWeights.default(), radius_m)


def judge(
    drivers: Iterable[list[Case]], weights: PredictionWeights, radius_m: float = RADIUS_M
) -> Evaluation:
    """How well some weights predict the moments of `replay.cases`."""
    found = pd.DataFrame([row for own in drivers for row in _outcomes(own, weights, radius_m)])
    if found.empty:
        raise InputError("too_few_trips", "None of the later trips arrived anywhere. Add more.")

    def accuracy(part: pd.DataFrame) -> Accuracy:
        return Accuracy(len(part), *(_mean(part, name) for name in ("top1", "top3", "stated")))

    quarter = np.minimum(found["share_driven"] * _QUARTERS, _QUARTERS - 1).astype(int)
    bins = np.minimum(found["stated"] * _BINS, _BINS - 1).astype(int)
    gaps = np.bincount(bins, found["stated"] - found["top1"])
    return Evaluation(
        radius_m=radius_m,
        overall=accuracy(found),
        by_quarter=[accuracy(found[quarter == k]) for k in range(_QUARTERS)],
        by_probability=[accuracy(found[bins == k]) for k in range(_BINS)],
        calibration_error=float(np.abs(gaps).sum() / len(found)),
        habit_top1=float(found["habit_top1"].mean()),
        arrival_error_s=_mean(found, "arrival_error_s"),
        arrival_coverage=_mean(found, "arrival_coverage"),
        estimate_error_m=_mean(found, "estimate_error_m"),
        estimate_coverage=_mean(found, "estimate_coverage"),
    )


def _outcomes(own: list[Case], weights: PredictionWeights, radius_m: float) -> list[dict[str, Any]]:
    """Of one driver, who is calibrated on the trips before the first of these."""
    if not own:
        return []
    factor = sharpness(own[0].memory, min(case.trips_known for case in own), weights)
    return [_outcome(case, weights, factor, radius_m) for case in own]


def _outcome(
    case: Case, weights: PredictionWeights, factor: float, radius_m: float
) -> dict[str, Any]:
    """How one prediction fared. What cannot be judged is left out."""
    memory, trips_known, fleet, trip, (end_s, end_lat, end_lon) = case
    history = History(
        memory, trips_known, np.arange(memory.places, dtype=np.int32), weights, factor
    )
    found = forecast(history, fleet, trip, radius_m, _TOP)
    right = [i for i in found.items if distance_m(i.lat, i.lon, end_lat, end_lon) <= radius_m]
    began_s = trip.rows[0, TIME]
    outcome = {
        "top1": bool(right) and right[0] is found.items[0],
        "top3": bool(right),
        "stated": found.items[0].probability if found.items else 0.0,
        "habit_top1": distance_m(*_habit(case), end_lat, end_lon) <= radius_m,
        "share_driven": (trip.now[TIME] - began_s) / max(end_s - began_s, 1),
    }
    if right:
        outcome["arrival_error_s"] = abs(right[0].arrival_s - end_s)
        outcome["arrival_coverage"] = right[0].earliest_s <= end_s <= right[0].latest_s
    if found.estimate:
        error_m = distance_m(found.estimate.lat, found.estimate.lon, end_lat, end_lon)
        outcome |= {
            "estimate_error_m": error_m,
            "estimate_coverage": error_m <= found.estimate.radius_m,
        }
    return outcome


def _habit(case: Case) -> tuple[float, float]:
    """The most frequent destination from the trip's start, or else from anywhere."""
    trips, destination = (
        case.memory.trips[: case.trips_known],
        case.memory.destination[: case.trips_known],
    )
    lat, lon = case.trip.rows[0, :2]
    apart_m = distances_m(lat, lon, trips[:, START_LAT], trips[:, START_LON])
    votes = np.bincount(destination + 1, (destination >= 0) * (0.001 + (apart_m <= RADIUS_M)))
    lat, lon = trips[destination + 1 == votes.argmax()][-1, END_LAT:]
    return lat, lon


def _mean(outcomes: pd.DataFrame, name: str) -> float | None:
    values = outcomes[name].dropna() if name in outcomes else ()
    return float(np.mean(values)) if len(values) else None
