"""The prediction for one trip under way.

It is a mixture: the driver's own places have their probabilities, and the rest follows the fleet.
"""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from odograph.arrays import Floats, Ints32
from odograph.destinations.fleet.outlook import FleetView, Outlook, distance_quartiles
from odograph.destinations.fleet.tallies import NEAR_M
from odograph.destinations.network import softmax
from odograph.destinations.observations import TIME
from odograph.destinations.prediction.answers import MOST_ANSWERS, WIDEST_RADIUS_M, best_answers
from odograph.destinations.prediction.estimate import central_point, mixed_quantiles, radius_holding
from odograph.destinations.prediction.evidence import Evidence, gather, has_been_near
from odograph.destinations.prediction.memory import Memory
from odograph.destinations.prediction.weights import PredictionWeights
from odograph.destinations.streets import along_roads
from odograph.destinations.underway import A_DAYS_DRIVE_M, Underway, from_plane
from odograph.destinations.walks import likeliest_route
from odograph.errors import require
from odograph.localtime import timestamps
from odograph.roads.graph import Roads

_STARTS_TRIED = 3
_OWN_SCATTER_M = 60.0
_LEAST_DOUBT = 0.25  # in trips that went elsewhere: a few that agree do not make a certainty


class Destination(NamedTuple):
    place_id: int | None  # None for a place of the fleet's that is not among the driver's
    lat: float
    lon: float
    probability: float
    earliest_s: float  # Unix times: the 10th, 50th and 90th percentiles of arriving, if it does
    arrival_s: float
    latest_s: float


class Estimate(NamedTuple):
    """The point with the least expected distance to the trip's end, wherever that may be."""

    lat: float
    lon: float
    radius_m: float  # holds the end 80 % of the time
    earliest_s: float  # as for a `Destination`, but of the trip's end, wherever it is
    arrival_s: float
    latest_s: float


class Prediction(NamedTuple):
    items: list[Destination]
    elsewhere: float  # the rest of the probability
    trips_seen: int
    somewhere_new: float = 1.0  # the part of it that lies away from all the likely places
    route: Floats | None = None  # lat, lon to the first item; None off known and mapped roads
    estimate: Estimate | None = None  # None if neither the driver nor the fleet knows the area
    fleet_share: float = 0.0  # the weight that the fleet's trips had, against the driver's own

    @property
    def basis(self) -> Literal["driver", "fleet"] | None:
        """Whose trips had the greater weight."""
        return self.estimate and ("fleet" if self.fleet_share > 0.5 else "driver")

    def frame(self) -> pd.DataFrame:
        items = pd.DataFrame(self.items, columns=list(Destination._fields))
        for name in ("earliest", "arrival", "latest"):
            items[name] = timestamps(items.pop(f"{name}_s"))
        return items.astype({"place_id": "Int64"})


class History(NamedTuple):
    """A driver's own past, and the weights to read it with."""

    memory: Memory
    trips_known: int  # only the first so many count, and there must be one
    place_ids: Ints32
    weights: PredictionWeights
    sharpness: float  # see `calibration`


class _Own(NamedTuple):
    """The driver's places, as parts of the mixture."""

    points: Floats
    probability: Floats
    times_s: Floats  # the quantiles of the time left
    ids: list[int]
    evidence: Evidence | None


_NONE_OWN = _Own(np.empty((0, 2)), np.empty(0), np.empty((0, 3)), [], None)


def forecast(
    history: History | None,
    fleet: FleetView,
    trip: Underway,
    radius_m: float,
    most: int,
    roads: Roads | None = None,
) -> Prediction:
    """See `DriverModel.predict`."""
    rules = {
        f"radius_m must be 1 to {WIDEST_RADIUS_M:,g}": 1 <= radius_m <= WIDEST_RADIUS_M,
        f"most must be 1 to {MOST_ANSWERS}": 1 <= most <= MOST_ANSWERS,
    }
    require("A prediction", rules)
    now, outlook = trip.now, fleet.outlook(trip)
    own = _own(history, trip, outlook) if history else _NONE_OWN
    trips_seen, listed = history.trips_known if history else 0, len(own.ids)
    if not (listed or fleet.knows_area(trip)):
        return Prediction([], 1.0, trips_seen)

    left_over = max(0.0, 1 - float(own.probability.sum()))
    points = np.concatenate([own.points, outlook.points])
    probability = np.concatenate([own.probability, left_over * outlook.probability])
    places = listed + outlook.places.size
    named, answers, masses = best_answers(
        points[:places], probability[:places], listed, float(radius_m), int(most)
    )
    scatter_m = np.concatenate([np.full(listed, _OWN_SCATTER_M), outlook.scatter_m])
    centre = central_point(points, probability, scatter_m)
    positions = from_plane(now, np.concatenate([answers, [centre]])).tolist()

    # The fleet's times: to each answer, and then to wherever the fleet expects the trip to end.
    distances = np.empty((named.size + 1, 3))
    distances[:-1] = np.log(NEAR_M + np.hypot(answers[:, :1], answers[:, 1:]))
    distances[-1] = distance_quartiles(outlook.points, outlook.probability)
    fleet_times_s = fleet.weights.remaining_s(outlook.trip_features, distances)
    times_s = np.concatenate([own.times_s, fleet_times_s])
    items = []
    for k, (row, mass) in enumerate(zip(named.tolist(), masses.tolist(), strict=True)):
        is_habit = row < listed and probability[row] > mass / 4
        arrival = (now[TIME] + times_s[row if is_habit else listed + k]).tolist()
        (lat, lon), place_id = positions[k], own.ids[row] if row < listed else None
        items.append(Destination(place_id, lat, lon, mass, *arrival))
    parts = np.concatenate([own.probability, np.zeros(named.size), [left_over]])
    arrival = (now[TIME] + mixed_quantiles(times_s, parts)).tolist()
    radius = radius_holding(points, probability, scatter_m, *centre)

    route = None
    if history and own.evidence and own.evidence.on_known_road and items and named[0] < listed:
        route = _route(history.memory, own.evidence, named[0], now)
    if roads and items:
        guide = np.array([now[:2], positions[0]]) if route is None else route
        route = route if (mapped := along_roads(roads, guide)) is None else mapped
    elsewhere = max(0.0, 1 - float(masses.sum()))
    return Prediction(
        items,
        elsewhere,
        trips_seen,
        min(float(probability[places:].sum()), elsewhere),
        route,
        Estimate(positions[-1][0], positions[-1][1], radius, *arrival),
        left_over if fleet.knows_trips else 0.0,
    )


def _own(history: History, trip: Underway, outlook: Outlook) -> _Own:
    if not has_been_near(history.memory.trips[: history.trips_known], trip):
        return _NONE_OWN
    found = gather(history.memory, history.trips_known, trip, outlook)
    if not (np.hypot(*found.points.T) < A_DAYS_DRIVE_M).any():
        return _NONE_OWN
    probability = softmax(history.sharpness * history.weights.ranker(found.features)[:, 0])[:-1]
    probability /= max(1.0, probability.sum() / (1 - _LEAST_DOUBT / (1 + history.trips_known)))
    times_s = history.weights.remaining_s(found.features[:-1])
    return _Own(found.points, probability, times_s, history.place_ids[found.places].tolist(), found)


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
