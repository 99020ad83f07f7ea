"""The driver model of Straub, Zheng and Fisher, and destination prediction built on it.

Trips become `observations`. `learning` fits `states` to them and decodes them (`viterbi`) into
`walks`, which `hmm` keeps. `chains` and `queries` solve the walks' Markov chains, `prediction`
compares a trip under way with them and backs off to the `fleet`, and `model` and `fleet_model` give
the answers. `replay` goes through past trips for `evaluation`, and for `training` the weights.
"""

import numpy as np

from odograph.destinations.evaluation import Evaluation, evaluate, judge
from odograph.destinations.fleet_model import FleetModel
from odograph.destinations.learning import END_S
from odograph.destinations.locating import road_state_at, road_state_on
from odograph.destinations.model import DriverModel, Route
from odograph.destinations.params import DriverParams
from odograph.destinations.prediction.examples import Case, Examples
from odograph.destinations.prediction.forecast import Destination, Estimate, Prediction
from odograph.destinations.prediction.weights import PredictionWeights
from odograph.destinations.underway import Underway
from odograph.geo import bearing_deg, distance_m
from odograph.roads.assembly import ways_from_lines
from odograph.roads.graph import Roads
from odograph.trajectories import Trajectories

__all__ = [
    "Destination",
    "DriverModel",
    "DriverParams",
    "Estimate",
    "Evaluation",
    "FleetModel",
    "Prediction",
    "PredictionWeights",
    "Route",
    "evaluate",
    "road_state_at",
    "road_state_on",
    "warm_up",
]


def warm_up() -> None:
    """Compile or load this package's kernels."""
    steps = np.arange(5.0)
    trip = Trajectories.from_arrays(10 * steps, 0.001 * steps, 0 * steps)
    model = DriverModel(timezone="UTC").fit(trip)
    model.assign(trip)
    drivers = {"driver_id": ["a", "b", "c"]}
    fixes = (np.tile(column, 3) for column in (10 * steps, 0.001 * steps, 0 * steps))
    fleet = FleetModel().fit(Trajectories.from_arrays(*fixes, lengths=[5] * 3, trips=drivers))
    roads = Roads.build(ways_from_lines([([(0.0, 0.0), (0.004, 0.0)], {})]))
    model.predict(trip, fleet=fleet, roads=roads)
    fleet.predict(trip)
    underway = Underway.of(trip.fixes, model.params, "UTC")
    past = [Case(model.memory, 1, fleet.view, underway, model.known.trips[0, END_S:])]
    Examples.of(past)
    judge([past], PredictionWeights.default())
    model.states(roads)
    model.route(0, 1)
    road_state_at(model, 0.0, 0.0, 0.0)
    for called_from_python in (distance_m, bearing_deg):
        called_from_python(0.0, 0.0, 0.0, 0.0)
