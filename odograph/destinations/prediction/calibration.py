"""How far to trust the weights about one driver, by how they fared on that driver's latest trips.

Each of those is predicted at its departure, from the trips before it alone. The logits are then
sharpened or flattened by the factor that best fits how often the first answer was right.
"""

import numpy as np

from odograph.arrays import Bools, Floats32
from odograph.destinations.fleet.outlook import FleetView
from odograph.destinations.fleet.tallies import NOTHING_SHARED
from odograph.destinations.fleet.weights import FleetWeights
from odograph.destinations.learning import END_LAT, START_LAT, START_LON, START_S
from odograph.destinations.network import softmax
from odograph.destinations.observations import LAT, LON, OBSERVATION_COLUMNS, TIME
from odograph.destinations.prediction.answers import RADIUS_M
from odograph.destinations.prediction.evidence import gather
from odograph.destinations.prediction.memory import Memory
from odograph.destinations.prediction.shortlist import CANDIDATES
from odograph.destinations.prediction.weights import PredictionWeights
from odograph.destinations.underway import Underway
from odograph.geo import offset_m

REPLAYED_TRIPS = 60
_FIRST_REPLAYED = 10  # a driver's earliest trips say little about the rest
_PRIOR_SPREAD = 0.3  # of the factor's logarithm, round 0
_LOG_FACTORS = np.linspace(-0.8, 0.8, 17)
_SLIP = 0.01  # the chance that a trip is right or wrong whatever was said, so that none decides


def sharpness(memory: Memory, trips_known: int, weights: PredictionWeights) -> float:
    """The factor for the logits. It is 1 until there are trips to judge by."""
    trips = np.arange(max(_FIRST_REPLAYED, trips_known - REPLAYED_TRIPS), trips_known)
    trips = trips[memory.destination[trips] >= 0]
    if not trips.size:
        return 1.0
    logits = np.full((trips.size, CANDIDATES + 1), -np.inf, np.float32)
    in_answer, right = np.zeros(logits.shape, np.bool_), np.empty(trips.size, np.bool_)
    # The fleet's tallies hold these very trips. Without them, all departures have one outlook.
    alone = FleetView(NOTHING_SHARED, FleetWeights.default()).outlook(_departure(memory, 0))
    for k, trip in enumerate(trips.tolist()):
        underway = _departure(memory, trip)
        found = gather(memory, trip, underway, alone)
        count = found.places.size
        logits[k, : count + 1] = weights.ranker(found.features)[:, 0]
        first = found.points[logits[k, :count].argmax()]
        in_answer[k, :count] = np.hypot(*(found.points - first).T) <= RADIUS_M
        ended = offset_m(*underway.now[:2], *memory.trips[trip, END_LAT:])
        right[k] = np.hypot(*(first - ended)) <= RADIUS_M
    return likely_factor(logits, in_answer, right)


def likely_factor(logits: Floats32, in_answer: Bools, right: Bools) -> float:
    """The posterior mean, in the logarithm, from whether each row's answer came true."""
    stated = (softmax(np.exp(_LOG_FACTORS)[:, None, None] * logits) * in_answer).sum(-1)
    fit = np.log(_SLIP + np.where(right, stated, 1 - stated)).sum(1)
    return float(np.exp(softmax(fit - 0.5 * (_LOG_FACTORS / _PRIOR_SPREAD) ** 2) @ _LOG_FACTORS))


def _departure(memory: Memory, trip: int) -> Underway:
    now = np.zeros(OBSERVATION_COLUMNS)
    now[[LAT, LON, TIME]] = memory.trips[trip, [START_LAT, START_LON, START_S]]
    return Underway(now[None], now, float(memory.local_s[trip]))
