"""Fit prediction weights on drivers' earlier trips, and judge them on their later ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from odograph.arguments import strict
from odograph.arrays import Bools, Floats
from odograph.destinations.hmm import in_time_order
from odograph.destinations.model import DriverModel
from odograph.destinations.observations import LAT, LON
from odograph.destinations.params import DriverParams
from odograph.destinations.prediction.answers import RADIUS_M, best_answers
from odograph.destinations.prediction.examples import Examples, examples_at, random_moments
from odograph.destinations.prediction.features import FEATURES
from odograph.destinations.prediction.weights import PredictionWeights, arrivals
from odograph.errors import InputError, require
from odograph.geo import distances_m
from odograph.trajectories import Trajectories

LATER_SHARE = 0.2
FEWEST_TRIPS = 3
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
    arrival_error_s: float | None  # mean, where the trip ended at a known place
    arrival_coverage: float | None  # of the 80 % intervals


def by_driver(trajectories: Trajectories) -> Iterator[Trajectories]:
    for rows in trajectories.trips.groupby("driver_id").indices.values():
        yield trajectories.take(rows)


def replay(
    drivers: Iterable[Trajectories],
    *,
    params: DriverParams | None = None,
    earlier_per_trip: float = 0,
    later_per_trip: float = 5,
    later_share: float = LATER_SHARE,
    seed: int = 0,
) -> tuple[Examples, Examples]:
    """Random moments of each driver's earlier and later trips, which know only trips before them.

    Later moments know every trip before them. Some earlier ones lack the latest few, as a model
    does when uploads lag.
    """
    rng = np.random.default_rng(seed)
    earlier, later = [], []
    for trips in (in_time_order(trips) for trips in drivers if len(trips) >= FEWEST_TRIPS):
        model = DriverModel(params)
        seen = model.observe(trips)
        memory = model.learn(seen, afresh=True).memory
        split = int(len(trips) * (1 - later_share))
        moments = random_moments(memory, trips.fixes, range(1, split), earlier_per_trip, rng)
        earlier.append(examples_at(memory, trips.fixes, seen, moments))
        moments = random_moments(memory, trips.fixes, range(split, len(trips)), later_per_trip, rng)
        moments = moments._replace(trips_known=moments.trip)
        later.append(examples_at(memory, trips.fixes, seen, moments))
    if not earlier:
        detail = f"No driver has the {FEWEST_TRIPS} trips that this needs. Add more trips."
        raise InputError("too_few_trips", detail)
    return Examples.concat(earlier), Examples.concat(later)


@strict
def evaluate(
    trajectories: Trajectories,
    *,
    params: DriverParams | None = None,
    weights: PredictionWeights | None = None,
    radius_m: float = RADIUS_M,
    seed: int = 0,
) -> Evaluation:
    """How well the last fifth of each driver's trips is predicted from the trips before each."""
    require("Evaluation", {"radius_m is from 1 to 100,000": 1 <= radius_m <= 100_000})
    _, later = replay(by_driver(trajectories), params=params, seed=seed)
    return judge(later, weights or PredictionWeights.default(), radius_m)


def judge(examples: Examples, weights: PredictionWeights, radius_m: float = RADIUS_M) -> Evaluation:
    """How well some weights predict the examples of `replay`."""
    count = len(examples.end)
    if not count:
        raise InputError("too_few_trips", "None of the later trips arrived anywhere. Add more.")
    points, stated = _answers(examples, weights, radius_m)
    right = _within(points, examples.end, radius_m)
    habit_right = _within(_habits(examples)[:, None], examples.end, radius_m)

    def accuracy(which: Bools) -> Accuracy:
        top3 = right[which].sum(axis=1) > 0
        return Accuracy(int(which.sum()), _mean(right[which, 0]), _mean(top3), _mean(stated[which]))

    quarter = np.minimum(examples.share_driven * _QUARTERS, _QUARTERS - 1).astype(int)
    bins = np.minimum(stated * _BINS, _BINS - 1).astype(int)
    reached, features, _ = arrivals(examples)
    early_s, median_s, late_s = weights.remaining_s(features).T
    actual_s = examples.remaining_s[reached]
    return Evaluation(
        radius_m=radius_m,
        overall=accuracy(np.ones(count, np.bool_)),
        by_quarter=[accuracy(quarter == k) for k in range(_QUARTERS)],
        by_probability=[accuracy(bins == k) for k in range(_BINS)],
        calibration_error=float(np.abs(np.bincount(bins, stated - right[:, 0])).sum() / count),
        habit_top1=float(habit_right.mean()),
        arrival_error_s=_mean(np.abs(median_s - actual_s)),
        arrival_coverage=_mean((early_s <= actual_s) & (actual_s <= late_s)),
    )


def _answers(
    examples: Examples, weights: PredictionWeights, radius_m: float
) -> tuple[Floats, Floats]:
    """Each example's `_TOP` points (NaN where it has fewer), and the probability of the first."""
    probability = weights.probabilities(examples)
    points, stated = np.full((len(probability), _TOP, 2), np.nan), np.zeros(len(probability))
    for k, listed in enumerate(examples.present()[:, :-1].sum(axis=1)):
        centres, odds = examples.centres[k, :listed], probability[k, :listed]
        _, best, masses = best_answers(centres, odds, float(radius_m), _TOP)
        points[k, : masses.size], stated[k] = best, masses.max(initial=0)
    return points, stated


def _habits(examples: Examples) -> Floats:
    """The position of the most frequent destination from each example's start."""
    shares = examples.features[:, :-1, FEATURES.index("share_same_start")]
    commonest = np.where(examples.present()[:, :-1], shares, -np.inf).argmax(axis=1)
    return examples.centres[np.arange(commonest.size), commonest]


def _within(points: Floats, end: Floats, radius_m: float) -> Bools:
    lat, lon = points[..., LAT], points[..., LON]
    return (distances_m(lat, lon, end[:, [LAT]], end[:, [LON]]) <= radius_m) & ~np.isnan(lat)


def _mean(values: Floats | Bools) -> float | None:
    return float(values.mean()) if values.size else None
