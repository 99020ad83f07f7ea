"""Fit the fleet's weights, on drivers whom the tallies have not seen."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from odograph.arrays import Floats, Floats32, Ints
from odograph.destinations.fleet.options import options
from odograph.destinations.fleet.outlook import distance_quartiles, outlook
from odograph.destinations.fleet.tallies import NEAR_M, Tallies, tally
from odograph.destinations.fleet.tracks import local_starts_s, tracks_of
from odograph.destinations.fleet.weights import FleetWeights, timer_features
from odograph.destinations.moments import Moments, random_moments, replayed
from odograph.destinations.network import Schedule, fit_quantiles, initial, softmax, train
from odograph.destinations.observations import TIME, observe
from odograph.destinations.params import DriverParams
from odograph.destinations.underway import SOON_S, Underway
from odograph.geo import distance_m
from odograph.trajectories import Trajectories

_SAMPLED_OPTIONS, _HIDDEN = 30, 64
_RANKING = Schedule(epochs=6, rate=0.008, decay=0.1)
_TIMING = Schedule(epochs=12, rate=0.006, decay=0.3)
# Tallies of fleets young and old: the share of the drivers and of their trips, and of the lessons.
_FLEETS = (
    *[(0.85, 1.0, 0.16)] * 4,
    *[(0.8, 0.25, 0.05), (0.3, 1.0, 0.05), (0.5, 0.05, 0.03), (0.12, 0.4, 0.03)] * 2,
    (0.0, 0.0, 0.04),
)


class Lesson(NamedTuple):
    tallies: Tallies
    trip: Underway
    end: Floats  # lat, lon
    remaining_s: float


def lessons(
    drivers: Sequence[Trajectories], count: int, rng: np.random.Generator
) -> Iterator[Lesson]:
    """About `count` moments of one fleet, each with the tallies of some of the other drivers."""
    tracks = [tracks_of(trips) for trips in drivers]
    for share_of_drivers, share_of_trips, share in _FLEETS:
        known, unseen = np.split(
            rng.permutation(len(drivers)), [int(share_of_drivers * len(tracks))]
        )
        tallies = tally(
            [tracks[d].take(slice(math.ceil(share_of_trips * len(tracks[d])))) for d in known]
        )
        trips = Trajectories.concat([drivers[d] for d in unseen])
        arrived = np.flatnonzero(trips.trips["arrived"])
        trip, shown = random_moments(
            trips.fixes, arrived, share * count / max(1, arrived.size), rng
        )
        fixes = trips.fixes.take(trip)
        seen = observe(fixes, np.ones(trip.size, np.bool_), DriverParams())
        ends = np.stack([fixes.last("lat"), fixes.last("lon")], axis=1)
        moments = Moments(np.arange(trip.size), shown)
        underway = replayed(fixes, seen, local_starts_s(fixes), moments)
        for moment, end, end_s in zip(underway, ends, fixes.last("time_s"), strict=True):
            yield Lesson(tallies, moment, end, end_s - moment.now[TIME])


def fit_weights(taught: Sequence[Lesson], rng: np.random.Generator) -> FleetWeights:
    """By the cross-entropy of where the trips ended, and the pinball loss of when."""
    features, log_weight = _samples(taught, rng)

    def misplaced(logits: Floats32, batch: Ints) -> Floats32:
        error = softmax(logits[..., 0] + log_weight[batch]).astype(np.float32)
        error[:, 0] -= 1
        return error

    sample = features[:: 1 + len(taught) // 4000].reshape(-1, features.shape[2])
    ranker = train(initial(sample, _HIDDEN, 1, rng), features, misplaced, rng, _RANKING)

    # Each moment teaches the time to an end that is uncertain, and to one that is given.
    of_trip, distances = [], []
    for tallies, trip, end, _ in taught:
        found = outlook(tallies, ranker, trip)
        given = math.log(NEAR_M + distance_m(*trip.now[:2], *end))
        distances += [distance_quartiles(found.points, found.probability), np.full(3, given)]
        of_trip += [found.trip_features] * 2
    inputs, usual = timer_features(np.array(of_trip), np.array(distances))
    target = np.log(SOON_S + np.repeat([lesson.remaining_s for lesson in taught], 2)) - usual
    timer = initial(inputs, _HIDDEN, 3, rng)
    return FleetWeights(ranker, fit_quantiles(timer, inputs, target, rng, _TIMING))


def _samples(taught: Sequence[Lesson], rng: np.random.Generator) -> tuple[Floats32, Floats32]:
    """The features and log weights of a sample of each lesson's options, the true one first."""
    rows = _SAMPLED_OPTIONS + 2
    log_weight, features = np.full((len(taught), rows), -np.inf, np.float32), []
    for k, (tallies, trip, end, _) in enumerate(taught):
        found = options(tallies, trip, _SAMPLED_OPTIONS, rng.random(), end)
        log_weight[k, : found.option.size] = found.log_weight
        features.append(found.features[np.minimum(np.arange(rows), found.option.size - 1)])
    return np.array(features), log_weight
