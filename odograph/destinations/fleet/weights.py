"""The fitted part of the fleet's model. It holds no position, and serves every fleet."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from odograph.archive import Contents, Stored
from odograph.arrays import Floats, Floats32
from odograph.destinations.fleet.options import OF_OPTION, OF_TRIP, USUAL_PACE
from odograph.destinations.network import Network, arrays_of, networks_in
from odograph.destinations.underway import SOON_S
from odograph.errors import InputError

DEFAULT_FILE = Path(__file__).with_name("default.weights")
_FEATURES = (*OF_OPTION, *OF_TRIP)


@dataclass(frozen=True, eq=False)
class FleetWeights(Stored):
    KIND = "set of fleet weights"

    ranker: Network  # gives each option's logit
    timer: Network  # and the quantiles of the time left

    @staticmethod
    @cache
    def default() -> "FleetWeights":
        """Those that ship with odograph."""
        return FleetWeights.load(DEFAULT_FILE)

    def remaining_s(self, trip_features: Floats32, distances: Floats) -> Floats:
        """The quantiles of the time still to drive, for each row of `distances`."""
        features, usual = timer_features(trip_features, distances)
        return np.maximum(np.exp(np.sort(self.timer(features)) + usual[:, None]) - SOON_S, 0)

    def contents(self) -> Contents:
        return Contents({"features": _FEATURES}, arrays_of(ranker=self.ranker, timer=self.timer))

    @classmethod
    def restore(cls, contents: Contents) -> Self:
        if tuple(contents.meta["features"]) != _FEATURES:
            raise InputError("other_features", "Another release fitted these weights. Refit them.")
        return cls(*networks_in(contents.arrays, "ranker", "timer"))


def timer_features(trip_features: Floats32, distances: Floats) -> tuple[Floats32, Floats]:
    """The timer's input, and the logarithm of the time that its output is measured from.

    A row of `distances` has the logarithms of the quartiles of the distance to the end. They are
    all alike for the time to a given place.
    """
    features = np.empty((len(distances), len(OF_TRIP) + 3), np.float32)
    features[:, :-3] = trip_features
    features[:, -3:] = distances - distances[:, 1:2]
    features[:, -2] = distances[:, 1]
    return features, distances[:, 1] + trip_features[..., USUAL_PACE]
