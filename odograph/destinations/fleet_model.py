"""What a fleet's drivers have in common: the model for a driver with no past of their own."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd

from odograph.archive import Contents, Stored
from odograph.arguments import strict
from odograph.arrays import readonly
from odograph.destinations.fleet.outlook import FleetView
from odograph.destinations.fleet.tallies import DRIVERS, TRIPS, Tallies, tally
from odograph.destinations.fleet.tracks import tracks_of
from odograph.destinations.fleet.weights import FleetWeights
from odograph.destinations.hmm import by_driver
from odograph.destinations.params import DriverParams
from odograph.destinations.prediction.answers import RADIUS_M
from odograph.destinations.prediction.forecast import Prediction, forecast
from odograph.destinations.underway import Underway, one_trip
from odograph.errors import InputError
from odograph.ragged import Ragged
from odograph.roads.graph import Roads
from odograph.trajectories import Trajectories

_PARAMS = DriverParams()


@strict
class FleetModel(Stored):
    """Shared places, and counts of the trips to them. Each comes from three or more drivers.

    Pass it to `DriverModel.predict`, or ask it directly about a driver who has no model.
    """

    KIND = "fleet model"

    def __init__(self, weights: FleetWeights | None = None) -> None:
        """`weights` replace those that ship, and are not saved with the model."""
        self._tallies: Tallies | None = None
        self._weights = weights

    def fit(self, trajectories: Trajectories) -> Self:
        """Learn from all the drivers' trips, in any order."""
        return self.learn([tracks_of(trips) for trips in by_driver(trajectories)])

    def learn(self, tracks: Sequence[Ragged]) -> Self:
        """`fit`, for a caller that has kept each driver's tracks."""
        self._tallies = tally(tracks)
        return self

    @property
    def tallies(self) -> Tallies:
        if self._tallies is None:
            raise InputError("not_fitted", "Call fit(trajectories) on this fleet model first.")
        return self._tallies

    @property
    def drivers(self) -> int:
        """Whose trips count. It is 0 if they are fewer than three."""
        return int(self.tallies.overall[DRIVERS])

    @property
    def trips_seen(self) -> int:
        return int(self.tallies.overall[TRIPS])

    @property
    def view(self) -> FleetView:
        return FleetView(self.tallies, self._weights or FleetWeights.default())

    def places(self) -> pd.DataFrame:
        """The shared places, and the `share` of trips that end at each, highest first."""
        places, arrivals = self.tallies.places, self.tallies.arrivals
        share = arrivals[arrivals.size - len(places) :] / arrivals[0]
        order = np.argsort(-share, kind="stable")
        return pd.DataFrame(
            {"lat": places[order, 0], "lon": places[order, 1], "share": share[order]}
        )

    def predict(
        self,
        trip: Trajectories | Ragged,
        *,
        radius_m: float = RADIUS_M,
        most: int = 5,
        roads: Roads | None = None,
    ) -> Prediction:
        """As `DriverModel.predict`, from the fleet's trips alone."""
        underway = Underway.of(one_trip(trip), _PARAMS, None)
        return forecast(None, self.view, underway, radius_m, most, roads)

    def contents(self) -> Contents:
        return Contents({}, self.tallies._asdict())

    @classmethod
    def restore(cls, contents: Contents) -> Self:
        model = cls()
        model._tallies = Tallies(*(readonly(contents.arrays[name]) for name in Tallies._fields))
        return model


NO_FLEET = FleetModel().learn([])
