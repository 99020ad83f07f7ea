"""Past moments of drivers' trips, each with the evidence that there was then and what followed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from odograph.arrays import Bools, Floats, Floats32
from odograph.destinations.fleet.outlook import FleetView, density
from odograph.destinations.observations import TIME
from odograph.destinations.prediction.evidence import gather
from odograph.destinations.prediction.features import FEATURES
from odograph.destinations.prediction.memory import Memory
from odograph.destinations.prediction.shortlist import CANDIDATES
from odograph.destinations.underway import Underway
from odograph.geo import offset_m

# Of trips' ends about their place: the share of each Gaussian, and its width.
_SCATTER = ((0.85, 50.0), (0.15, 130.0))


class Case(NamedTuple):
    """A moment of a past trip: what was known then, and what followed."""

    memory: Memory
    trips_known: int
    fleet: FleetView
    trip: Underway
    end: Floats  # time, lat, lon


class Examples(NamedTuple):
    """Rows are padded to `CANDIDATES` places, followed by the row that leaves it to the fleet."""

    features: Floats32
    misses_m: Floats  # from each place to where the trip ended; infinite in the padding
    fleet_density: Floats  # there
    remaining_s: Floats

    @staticmethod
    def of(cases: Sequence[Case]) -> "Examples":
        count = len(cases)
        features = np.zeros((count, CANDIDATES + 1, len(FEATURES)), np.float32)
        misses_m = np.full((count, CANDIDATES), np.inf)
        fleet_density, remaining_s = np.empty(count), np.empty(count)
        for k, (memory, trips_known, fleet, trip, end) in enumerate(cases):
            outlook, ended = fleet.outlook(trip), offset_m(*trip.now[:2], *end[1:])
            found = gather(memory, trips_known, trip, outlook)
            features[k] = found.features[-1]
            features[k, : found.places.size] = found.features[:-1]
            misses_m[k, : found.places.size] = np.hypot(*(found.points - ended).T)
            fleet_density[k], remaining_s[k] = density(outlook, *ended), end[0] - trip.now[TIME]
        return Examples(features, misses_m, fleet_density, remaining_s)

    @staticmethod
    def concat(parts: Sequence["Examples"]) -> "Examples":
        return Examples._make(map(np.concatenate, zip(*parts, strict=True)))

    def present(self) -> Bools:
        """Which rows are not padding."""
        return np.pad(np.isfinite(self.misses_m), ((0, 0), (0, 1)), constant_values=True)

    def likelihoods(self) -> Floats:
        """For each row, the density where the trip ended, over the most that a place can give."""
        peaks = [(share / (2 * math.pi * width_m**2), width_m) for share, width_m in _SCATTER]
        own = sum(peak * np.exp(-0.5 * (self.misses_m / width_m) ** 2) for peak, width_m in peaks)
        return np.column_stack([own, self.fleet_density]) / sum(peak for peak, _ in peaks)
