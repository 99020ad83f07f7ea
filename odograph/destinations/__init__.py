"""The driver model of Straub, Zheng and Fisher, and destination prediction built on it.

Trips become `observations`. `learning` fits `states` to them and decodes them (`viterbi`) into
`walks`, which `hmm` keeps. `chains` and `queries` solve the walks' Markov chains, `prediction`
compares a trip under way with them, and `model` gives the answers as frames.
"""

import numpy as np

from odograph.destinations.evaluation import Evaluation, evaluate
from odograph.destinations.model import DriverModel, Route
from odograph.destinations.params import DriverParams
from odograph.destinations.prediction.forecast import Destination, Prediction
from odograph.destinations.prediction.weights import PredictionWeights
from odograph.trajectories import Trajectories

__all__ = [
    "Destination",
    "DriverModel",
    "DriverParams",
    "Evaluation",
    "Prediction",
    "PredictionWeights",
    "Route",
    "evaluate",
    "warm_up",
]


def warm_up() -> None:
    """Compile or load this package's kernels."""
    steps = np.arange(5.0)
    trip = Trajectories.from_arrays(10 * steps, 0.001 * steps, 0 * steps)
    model = DriverModel(timezone="UTC").fit(trip)
    model.assign(trip)
    model.predict(trip)
    model.route(0, 1)
