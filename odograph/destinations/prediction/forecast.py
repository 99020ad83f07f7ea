"""The prediction for one trip under way."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from odograph.arrays import Floats, Ints32
from odograph.destinations.observations import TIME
from odograph.destinations.prediction.answers import best_answers
from odograph.destinations.prediction.evidence import Evidence, Underway, gather
from odograph.destinations.prediction.memory import Memory
from odograph.destinations.prediction.network import softmax
from odograph.destinations.prediction.weights import PredictionWeights
from odograph.destinations.walks import likeliest_route
from odograph.geo import distances_m
from odograph.localtime import timestamps

A_DAYS_DRIVE_M = 1e6  # further than this from every place, history says nothing
_STARTS_TRIED = 3


class Destination(NamedTuple):
    place_id: int
    lat: float
    lon: float
    probability: float
    earliest_s: float  # Unix times: the 10th, 50th and 90th percentiles of arriving, if it does
    arrival_s: float
    latest_s: float


class Prediction(NamedTuple):
    items: list[Destination]
    elsewhere: float  # the rest of the probability
    trips_seen: int
    somewhere_new: float = 1.0  # the part of it that lies away from all the likely places
    route: Floats | None = None  # rows of lat, lon to the first item; None off known roads

    def frame(self) -> pd.DataFrame:
        items = pd.DataFrame(self.items, columns=list(Destination._fields))
        for name in ("earliest", "arrival", "latest"):
            items[name] = timestamps(items.pop(f"{name}_s"))
        return items


def forecast(
    memory: Memory,
    place_ids: Ints32,
    weights: PredictionWeights,
    trip: Underway,
    radius_m: float,
    most: int,
) -> Prediction:
    """See `DriverModel.predict`. The memory must hold a trip."""
    now, found = trip.now, gather(memory, len(memory.trips), trip)
    if not (distances_m(*now[:2], *found.centres.T) < A_DAYS_DRIVE_M).any():
        return Prediction([], 1.0, len(memory.trips))
    probability = softmax(weights.ranker(found.features)[:, 0])
    chosen, points, masses = best_answers(
        found.centres, probability[:-1], float(radius_m), int(most)
    )
    times_s = now[TIME] + weights.remaining_s(found.features[chosen])
    numbers = np.concatenate([points, masses[:, None], times_s], axis=1).tolist()
    ids = place_ids[found.places[chosen]].tolist()
    items = [Destination(id, *row) for id, row in zip(ids, numbers, strict=True)]
    route = _route(memory, found, chosen[0], now) if items and found.on_known_road else None
    elsewhere = max(0.0, 1 - float(masses.sum()))
    return Prediction(
        items, elsewhere, len(memory.trips), min(float(probability[-1]), elsewhere), route
    )


def _route(memory: Memory, found: Evidence, chosen: int, now: Floats) -> Floats | None:
    """The likeliest way on, from the likeliest present state that has one."""
    goal = len(memory.roads) + 2 * int(found.places[chosen]) + 1
    starts = found.at.nonzero()[0]
    for start in starts[(-found.at[starts]).argsort()][:_STARTS_TRIED].tolist():
        graph = (memory.sibling, memory.target, found.chain)
        nodes, _ = likeliest_route(*graph, found.at.size, start, goal)
        if nodes.size:
            between = memory.roads[nodes[1:-1], :2]
            return np.concatenate([now[None, :2], between, found.centres[None, chosen]])
    return None
