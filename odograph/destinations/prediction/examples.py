"""Past moments of drivers' trips, each with the evidence that there was then and what followed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from odograph.arrays import Bools, Floats, Floats32, Ints
from odograph.destinations.learning import END_LAT, END_LON, END_S, START_S
from odograph.destinations.observations import KEY, LAT, LON, TIME, Observations
from odograph.destinations.prediction.evidence import Underway, gather
from odograph.destinations.prediction.features import FEATURES
from odograph.destinations.prediction.memory import Memory
from odograph.destinations.prediction.shortlist import CANDIDATES
from odograph.geo import distances_m
from odograph.ragged import Ragged

_AT_DEPARTURE = 0.12  # the share of examples that show one fix
_UP_TO_DATE = 0.4  # the share that know every earlier trip; the rest lack up to a quarter
_SCATTER_M = 80.0  # of trips' ends about their place
_ELSEWHERE_BEYOND_M = 3 * _SCATTER_M


class Moments(NamedTuple):
    trip: Ints
    shown: Ints  # fixes
    trips_known: Ints


class Examples(NamedTuple):
    """Rows are padded to `CANDIDATES` places, followed by the row for elsewhere."""

    features: Floats32
    centres: Floats  # NaN in the padding
    end: Floats  # lat, lon
    remaining_s: Floats
    share_driven: Floats

    @staticmethod
    def concat(parts: Sequence["Examples"]) -> "Examples":
        return Examples._make(map(np.concatenate, zip(*parts, strict=True)))

    def present(self) -> Bools:
        """Which rows are not padding."""
        return np.pad(~np.isnan(self.centres[..., LAT]), ((0, 0), (0, 1)), constant_values=True)

    def misses_m(self) -> Floats:
        """From each place to where the trip ended; infinite in the padding."""
        lat, lon = self.centres[..., LAT], self.centres[..., LON]
        miss_m = distances_m(lat, lon, self.end[:, [LAT]], self.end[:, [LON]])
        return np.where(np.isnan(lat), np.inf, miss_m)

    def labels(self) -> Floats:
        """Where each trip ended, shared out among the rows by how near they are."""
        miss_m = np.pad(self.misses_m(), ((0, 0), (0, 1)), constant_values=_ELSEWHERE_BEYOND_M)
        nearness = np.exp(-0.5 * (miss_m / _SCATTER_M) ** 2)
        return nearness / nearness.sum(1, keepdims=True)


def random_moments(
    memory: Memory, fixes: Ragged, trips: range, per_trip: float, rng: np.random.Generator
) -> Moments:
    """Moments spread evenly over those of the trips that arrived, and at random within each."""
    arrived = trips.start + np.flatnonzero(memory.destination[trips.start : trips.stop] >= 0)
    trip = np.sort(np.resize(rng.permutation(arrived), math.ceil(per_trip * arrived.size)))
    share = rng.random(trip.size) * (rng.random(trip.size) > _AT_DEPARTURE)
    lacking = rng.random(trip.size) * (rng.random(trip.size) > _UP_TO_DATE) * trip / 4
    return Moments(
        trip, 1 + (share * (fixes.lengths[trip] - 1)).astype(int), trip - lacking.astype(int)
    )


def examples_at(memory: Memory, fixes: Ragged, seen: Observations, moments: Moments) -> Examples:
    """`fixes` and `seen` are those of the trips in `memory`."""
    count = moments.trip.size
    features = np.zeros((count, CANDIDATES + 1, len(FEATURES)), np.float32)
    centres = np.full((count, CANDIDATES, 2), np.nan)
    latest = fixes.offsets[moments.trip] + moments.shown - 1
    now = np.zeros((count, seen.rows.shape[1]))
    now[:, LAT], now[:, LON], now[:, TIME] = (fixes[n][latest] for n in ("lat", "lon", "time_s"))
    for k, (trip, trips_known) in enumerate(zip(moments.trip, moments.trips_known, strict=True)):
        rows = seen.rows[seen.offsets[trip] : seen.offsets[trip + 1]]
        so_far = 1 + np.count_nonzero((rows[:, TIME] <= now[k, TIME]) & (rows[:, KEY] == 0))
        found = gather(memory, trips_known, Underway(rows[:so_far], now[k], memory.local_s[trip]))
        features[k] = found.features[-1]
        features[k, : found.places.size] = found.features[:-1]
        centres[k, : found.places.size] = found.centres
    past = memory.trips[moments.trip]
    remaining_s = past[:, END_S] - now[:, TIME]
    share_driven = (now[:, TIME] - past[:, START_S]) / np.maximum(
        past[:, END_S] - past[:, START_S], 1
    )
    return Examples(features, centres, past[:, [END_LAT, END_LON]], remaining_s, share_driven)
