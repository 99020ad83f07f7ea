"""Go through drivers' past trips again, each time knowing only what came before."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from odograph.destinations.fleet.outlook import FleetView
from odograph.destinations.fleet.tallies import tally
from odograph.destinations.fleet.tracks import tracks_of
from odograph.destinations.fleet.weights import FleetWeights
from odograph.destinations.hmm import in_time_order
from odograph.destinations.learning import END_S
from odograph.destinations.model import DriverModel
from odograph.destinations.moments import random_moments, replayed
from odograph.destinations.params import DriverParams
from odograph.destinations.prediction.examples import Case, Examples
from odograph.errors import InputError
from odograph.trajectories import Trajectories

LATER_SHARE = 0.2
FEWEST_TRIPS = 3
_UP_TO_DATE = 0.4  # the share of training moments that know every trip; the rest lack up to 1/4


class Period(NamedTuple):
    """Of each driver's trips, by their shares. The fleet knows those before `start`."""

    start: float
    stop: float
    moments_per_trip: float
    training: bool = False  # then a model may lack the latest trips, as when uploads lag
    alone: bool = False  # whether to do without the fleet


def cases(
    drivers: Iterable[Trajectories],
    periods: Sequence[Period],
    rng: np.random.Generator,
    params: DriverParams | None = None,
    weights: FleetWeights | None = None,
) -> Iterator[list[Case]]:
    """Random moments of the periods, a driver at a time. `drivers` is gone through twice."""
    tracks, most_trips = [], 0
    for trips in map(in_time_order, drivers):
        known = (0 if p.alone else math.floor(p.start * len(trips)) for p in periods)
        tracks.append([tracks_of(trips.take(slice(count))) for count in known])
        most_trips = max(most_trips, len(trips))
    if most_trips < FEWEST_TRIPS:
        detail = f"No driver has the {FEWEST_TRIPS} trips that this needs. Add more trips."
        raise InputError("too_few_trips", detail)
    weights = weights or FleetWeights.default()
    fleets = [FleetView(tally(known), weights) for known in zip(*tracks, strict=True)]
    for trips in (in_time_order(trips) for trips in drivers if len(trips) >= FEWEST_TRIPS):
        model, found = DriverModel(params), []
        seen = model.observe(trips)
        memory = model.learn(seen, afresh=True).memory
        for period, fleet in zip(periods, fleets, strict=True):
            first, stop = (math.floor(share * len(trips)) for share in period[:2])
            arrived = np.flatnonzero(memory.destination[:stop] >= 0)
            arrived = arrived[arrived >= max(1, first)]
            moments = random_moments(
                trips.fixes, arrived, period.moments_per_trip, rng, training=period.training
            )
            lags = period.training * (rng.random(moments.trip.size) > _UP_TO_DATE)
            lacking = (lags * rng.random(lags.size) * moments.trip / 4).astype(int)
            underway = replayed(trips.fixes, seen, memory.local_s, moments)
            for trip, lack, moment in zip(moments.trip, lacking, underway, strict=True):
                found.append(
                    Case(memory, int(trip - lack), fleet, moment, memory.trips[trip, END_S:])
                )
        yield found


def growing(per_trip: float, until: float = 1.0, since: float = 0.0) -> list[Period]:
    """Periods to fit weights on: of a fleet that grows, and of drivers who have none."""
    shares = since + (until - since) * np.array([0, 0.1, 0.3, 0.5, 0.75, 1])
    periods = [Period(a, b, 0.85 * per_trip, True) for a, b in pairwise(shares)]
    return [*periods, Period(since, until, 0.15 * per_trip, True, alone=True)]


def examples(
    drivers: Iterable[Trajectories],
    periods: Sequence[Period],
    rng: np.random.Generator,
    params: DriverParams | None = None,
    weights: FleetWeights | None = None,
) -> Examples:
    """The `cases`, as prediction weights are fitted on them."""
    return Examples.concat([*map(Examples.of, cases(drivers, periods, rng, params, weights))])
