"""The fleet's view of one trip under way: a probability for each point where it may end."""

import math
from typing import NamedTuple

import numpy as np

from odograph.arrays import Floats, Floats32, Ints
from odograph.destinations.fleet.options import EAST, NORTH, options, reach_of
from odograph.destinations.fleet.tallies import DRIVERS, NEAR_M, Tallies
from odograph.destinations.fleet.weights import FleetWeights
from odograph.destinations.network import Network, softmax
from odograph.destinations.underway import Underway, comes_within
from odograph.jit import kernel

OPTIONS = 320
_PLACE_SCATTER_M = 80.0  # of trips' ends about a place
_RING_SCATTER = 0.3  # and about a point of a ring, as a share of its radius
_BANDS_PER_NAT, _BANDS = 8, 80


class Outlook(NamedTuple):
    points: Floats  # east and north of the vehicle, in metres: the places, then the rings
    probability: Floats
    scatter_m: Floats
    places: Ints  # of the tallies, for the first points
    trip_features: Floats32


class FleetView(NamedTuple):
    """A fleet's tallies, and the weights to read them with."""

    tallies: Tallies
    weights: FleetWeights

    @property
    def knows_trips(self) -> bool:
        return bool(self.tallies.overall[DRIVERS])

    def knows_area(self, trip: Underway) -> bool:
        """Whether the trip is within reach of where the fleet works."""
        return _is_in_reach(trip, self.tallies.districts, self.tallies.overall)

    def outlook(self, trip: Underway) -> Outlook:
        return outlook(self.tallies, self.weights.ranker, trip)


def outlook(tallies: Tallies, ranker: Network, trip: Underway) -> Outlook:
    found = options(tallies, trip, OPTIONS)
    probability = softmax(ranker(found.features)[:, 0] + found.log_weight)
    places = found.option[: found.option.searchsorted(len(tallies.places))]
    scatter_m = _RING_SCATTER * np.hypot(*found.points.T)
    scatter_m[: places.size] = _PLACE_SCATTER_M
    return Outlook(found.points, probability, scatter_m, places, found.trip_features)


@kernel
def _is_in_reach(trip: Underway, districts: Floats, overall: Floats) -> bool:
    for k in range(len(districts)):
        if comes_within(trip, districts[k, 0], districts[k, 1], reach_of(overall)):
            return True
    return False


@kernel
def density(found: Outlook, east: float, north: float) -> float:
    """The probability of ending at a point, for each square metre. It is never 0."""
    total = 1e-13
    for k in range(found.probability.size):
        apart2 = (found.points[k, EAST] - east) ** 2 + (found.points[k, NORTH] - north) ** 2
        variance = found.scatter_m[k] ** 2
        if apart2 < 25 * variance:
            peak = found.probability[k] / (2 * math.pi * variance)
            total += peak * math.exp(-0.5 * apart2 / variance)
    return total


@kernel
def distance_quartiles(points: Floats, probability: Floats) -> Floats:
    """The logarithms of the quartiles of the distance from the vehicle to the end."""
    mass = np.zeros(_BANDS + 1)
    for k in range(probability.size):
        away_m = math.sqrt(points[k, EAST] ** 2 + points[k, NORTH] ** 2)
        mass[min(_BANDS, int(_BANDS_PER_NAT * math.log(1 + away_m / NEAR_M)))] += probability[k]
    quartiles, band, below = np.empty(3), 0, 0.0
    for k in range(3):
        while below + mass[band] < (k + 1) / 4:
            below, band = below + mass[band], band + 1
        within = ((k + 1) / 4 - below) / mass[band]
        quartiles[k] = math.log(NEAR_M) + (band + within) / _BANDS_PER_NAT
    return quartiles
