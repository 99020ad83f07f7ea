"""Moments of past trips, replayed as trips under way."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from odograph.arrays import Floats, Ints
from odograph.destinations.observations import KEY, LAT, LON, TIME, Observations
from odograph.destinations.underway import Underway
from odograph.ragged import Ragged

_AT_DEPARTURE = 0.2  # the share of moments that show one fix
_THINNING_FROM = 0.7  # of a trip


class Moments(NamedTuple):
    trip: Ints
    shown: Ints  # fixes


def random_moments(
    fixes: Ragged, trips: Ints, per_trip: float, rng: np.random.Generator, *, training: bool = True
) -> Moments:
    """Moments spread evenly over these trips, and at random within each.

    For `training` they thin out towards a trip's end, where a prediction is of least use.
    """
    trip = np.sort(np.resize(rng.permutation(trips), math.ceil(per_trip * trips.size)))
    share = rng.random(trip.size) * (rng.random(trip.size) > _AT_DEPARTURE)
    if training:
        share *= rng.uniform(_THINNING_FROM, 1, trip.size)
    return Moments(trip, 1 + (share * (fixes.lengths[trip] - 1)).astype(int))


def replayed(
    fixes: Ragged, seen: Observations, local_s: Floats, moments: Moments
) -> Iterator[Underway]:
    """`seen` are the observations of `fixes`, and `local_s` is each trip's start."""
    latest = fixes.offsets[moments.trip] + moments.shown - 1
    now = np.zeros((latest.size, seen.rows.shape[1]))
    now[:, LAT], now[:, LON], now[:, TIME] = (fixes[n][latest] for n in ("lat", "lon", "time_s"))
    for trip, fix in zip(moments.trip, now, strict=True):
        rows = seen.rows[seen.offsets[trip] : seen.offsets[trip + 1]]
        so_far = 1 + np.count_nonzero((rows[:, TIME] <= fix[TIME]) & (rows[:, KEY] == 0))
        yield Underway(rows[:so_far], fix, float(local_s[trip]))
