"""Fit both sets of weights from scratch, on any number of fleets."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from odograph.destinations.fleet.training import fit_weights, lessons
from odograph.destinations.fleet.weights import FleetWeights
from odograph.destinations.prediction.examples import Examples
from odograph.destinations.prediction.weights import PredictionWeights
from odograph.destinations.replay import examples, growing
from odograph.trajectories import Trajectories

Fleet = Sequence[Trajectories]  # each driver's trips

# Moments for each trip, and at most for each fleet, so that a large fleet does not drown the rest.
_FLEET_MOMENTS, _MOST_FLEET_MOMENTS = 5, 100_000
_OWN_MOMENTS, _MOST_OWN_MOMENTS = 8, 45_000
_ROUTINE_SHOWS = 0.2  # after this share of a simulated driver's trips


def fit_fleet_weights(fleets: Sequence[Fleet], seed: int = 0, share: float = 1.0) -> FleetWeights:
    """A `share` of the usual moments makes a quicker and rougher fit."""
    rng, taught = np.random.default_rng(seed), []
    for fleet in fleets:
        count = min(_MOST_FLEET_MOMENTS, _FLEET_MOMENTS * sum(map(len, fleet)))
        taught += [*lessons(fleet, round(share * count), rng)]
    return fit_weights(taught, rng)


def fit_own_weights(
    fleets: Sequence[Fleet],
    weights: FleetWeights,
    seed: int = 0,
    share: float = 1.0,
    simulated: Sequence[Fleet] = (),
) -> PredictionWeights:
    """The driver's weights, to be used beside the fleet's `weights`.

    `simulated` fleets teach only once a routine shows, so that no real driver is credited with one.
    """
    found = []
    for fleet, since in [*zip(fleets, repeat(0.0)), *zip(simulated, repeat(_ROUTINE_SHOWS))]:
        per_trip = share * min(_OWN_MOMENTS, _MOST_OWN_MOMENTS / max(1, sum(map(len, fleet))))
        periods = growing(per_trip, since=since)
        found.append(examples(fleet, periods, np.random.default_rng(seed), weights=weights))
    return PredictionWeights.fit(Examples.concat(found), seed=seed)
