"""One driver's roads, places and habits, and all that can be asked of them."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from odograph.arguments import strict
from odograph.arrays import Floats, Ints
from odograph.destinations.fleet_model import NO_FLEET, FleetModel
from odograph.destinations.hmm import FIRST_PLACE, HiddenMarkovModel
from odograph.destinations.learning import END_S, START_LAT, START_LON, likeliest_nodes
from odograph.destinations.observations import HEADING, INFERRED, LAT, LON, TIME
from odograph.destinations.prediction.answers import RADIUS_M
from odograph.destinations.prediction.calibration import sharpness
from odograph.destinations.prediction.forecast import History, Prediction, forecast
from odograph.destinations.prediction.memory import Memory, remember
from odograph.destinations.prediction.weights import PredictionWeights
from odograph.destinations.queries import Variant
from odograph.destinations.states import COUNT
from odograph.destinations.streets import along_roads, streets_at
from odograph.destinations.underway import Underway, one_trip
from odograph.errors import require
from odograph.localtime import timestamps, zone_at
from odograph.ragged import Ragged
from odograph.roads.graph import Roads
from odograph.trajectories import Trajectories


class Route(NamedTuple):
    states: Ints  # none if no route is known
    lat: Floats
    lon: Floats
    log_probability: float
    chain: Variant  # the one that answered

    @property
    def probability(self) -> float:
        return float(np.exp(self.log_probability))

    def along(self, roads: Roads) -> "Route":
        """With a line that follows the roads, where there are any."""
        line = along_roads(roads, np.c_[self.lat, self.lon]) if self.lat.size > 1 else None
        return self if line is None else self._replace(lat=line[:, LAT], lon=line[:, LON])


@strict
class DriverModel(HiddenMarkovModel):
    """Frames join on `state`, and on `place_id`. A `source` is a state of that kind."""

    def states(self, roads: Roads | None = None) -> pd.DataFrame:
        """Road states, then sources and destinations. Places have no heading.

        With `roads`, each has its `way_id` (-1 if none is near) and `street`.
        """
        nodes = self.node_visits.nonzero()[0]
        rows, place = self.node_rows[nodes], self.known.place_of(nodes)
        place_id = pd.array(self.place_ids[np.maximum(place, 0)], "Int64")
        place_id[place < 0] = pd.NA
        columns = {
            "state": self.states_of(nodes),
            "kind": self.kinds_of(nodes),
            "lat": rows[:, LAT],
            "lon": rows[:, LON],
            "heading_deg": np.where(place < 0, rows[:, HEADING] % 360, np.nan),
            "visits": self.node_visits[nodes],
            "observations": rows[:, COUNT].astype(np.int64),
            "dead_reckoning_share": rows[:, INFERRED],
            "place_id": place_id,
        }
        if roads:
            positions = np.column_stack([rows[:, :HEADING], columns["heading_deg"]])
            columns["way_id"], columns["street"] = streets_at(roads, positions)
        return pd.DataFrame(columns)

    def road_states(self) -> pd.DataFrame:
        """The road states alone. Each one's `state` is its row number."""
        return self.states().iloc[: len(self.known.roads)].drop(columns=["kind", "place_id"])

    def places(self) -> pd.DataFrame:
        """Where trips began or arrived, those with most arrivals first."""
        known, (_, destination) = self.known, self.known.ends()
        departures, arrivals = self.node_visits[len(known.roads) :].reshape(-1, 2).T
        latest_s = np.full(len(known.places), np.nan)
        np.fmax.at(latest_s, destination[destination >= 0], known.trips[destination >= 0, END_S])
        source = pd.Series(FIRST_PLACE + 2 * np.arange(len(known.places)), dtype="Int64")
        columns = {
            "place_id": self.place_ids,
            "lat": known.places[:, LAT],
            "lon": known.places[:, LON],
            "arrivals": arrivals,
            "departures": departures,
            "last_arrival": timestamps(latest_s),
            "source": source.where(departures > 0),
            "destination": (source + 1).where(arrivals > 0),
        }
        order = np.lexsort((self.place_ids, -departures, -arrivals))
        return pd.DataFrame(columns).iloc[order].reset_index(drop=True)

    def absorption(
        self, state: int, source: int | None = None, chain: Variant = "augmented"
    ) -> pd.DataFrame:
        """The probability of each destination, highest first, and the `chain` that answered."""
        found = self.chains.absorption(self.node_of(state), self.source_of(source), chain)
        columns = {"probability": found.probability, "chain": found.chain}
        return pd.DataFrame(self.destination_columns(found.places) | columns)

    def destination_columns(self, places: Ints) -> dict[str, Any]:
        """The state, permanent id and position of these places as destinations."""
        return {
            "destination": FIRST_PLACE + 2 * places + 1,
            "place_id": self.place_ids[places],
            "lat": self.known.places[places, LAT],
            "lon": self.known.places[places, LON],
        }

    def route(
        self,
        from_state: int,
        to_state: int,
        source: int | None = None,
        chain: Variant = "augmented",
        roads: Roads | None = None,
    ) -> Route:
        """The likeliest states from one to another. Its line joins them, or follows `roads`."""
        start, goal = self.node_of(from_state), self.node_of(to_state)
        nodes, log_probability, chain = self.chains.route(
            start, goal, self.source_of(source), chain
        )
        lat, lon = self.node_rows[nodes, :HEADING].T
        found = Route(self.states_of(nodes), lat, lon, log_probability, chain)
        return found.along(roads) if roads else found

    def transitions(self, source: int | None = None) -> pd.DataFrame:
        """The plain chain's moves between states, or the augmented chain's under a source."""
        origin, target, times, probability = self.chains.of(self.source_of(source)).transitions()
        columns = {"from_state": self.states_of(origin), "to_state": self.states_of(target)}
        for end, nodes in (("from", origin), ("to", target)):
            columns[f"{end}_lat"], columns[f"{end}_lon"] = self.node_rows[nodes, :2].T
        return pd.DataFrame(columns | {"trips": times, "probability": probability})

    def network(self, source: int | None = None) -> dict[str, Any]:
        """`transitions` as a GeoJSON FeatureCollection of lines."""
        moves = self.transitions(source)
        # A line across the antimeridian runs past 180 degrees, not round the world.
        moves["to_lon"] -= 360 * np.round((moves["to_lon"] - moves["from_lon"]) / 360)
        lines = moves[["from_lon", "from_lat", "to_lon", "to_lat"]].to_numpy().reshape(-1, 2, 2)
        properties = moves[["from_state", "to_state", "trips", "probability"]].to_dict("records")
        features = [
            {
                "type": "Feature",
                "geometry": {"type": "LineString", "coordinates": line},
                "properties": about,
            }
            for line, about in zip(lines.round(7).tolist(), properties, strict=True)
        ]
        return {"type": "FeatureCollection", "features": features}

    def likeliest_destinations(
        self, source: int | None = None, chain: Variant = "augmented"
    ) -> pd.DataFrame:
        """Figure 6: the likeliest destination of each road state that the chain reaches."""
        places, probability = self.chains.likeliest_places(self.source_of(source), chain)
        states = np.flatnonzero(places[: len(self.known.roads)] >= 0)
        columns = self.destination_columns(places[states])
        columns["lat"], columns["lon"] = self.known.roads[states, :2].T
        return pd.DataFrame({"state": states, **columns, "probability": probability[states]})

    def absorption_along(
        self, trajectory: Trajectories, chain: Variant = "augmented", most: int = 5
    ) -> pd.DataFrame:
        """Figure 3: absorption at each known state that one trip enters, under its own source.

        Each `step` has a row for the `most` destinations that are likeliest over the whole trip.
        """
        one_trip(trajectory)
        require("Absorption along a trip", {"most must be 1 to 1,000": 1 <= most <= 1000})
        seen = self.observe(trajectory)
        nodes = likeliest_nodes(self.known, seen, self.params)
        source = self.known.place_of(int(nodes[0])) if nodes[0] >= 0 else None
        entered = np.flatnonzero((np.diff(nodes, prepend=-1) != 0) & (nodes >= 0))
        asked: Variant = "plain" if source is None and chain == "augmented" else chain
        # A long trip may enter one state many times.
        distinct, which = np.unique(nodes[entered], return_inverse=True)
        found = [self.chains.absorption(node, source, asked) for node in distinct.tolist()]
        table = np.zeros((distinct.size, len(self.known.places)))
        for row, answer in zip(table, found, strict=True):
            row[answer.places] = answer.probability
        overall = np.bincount(which, minlength=distinct.size) @ table
        places = (-overall).argsort(kind="stable")[: min(most, np.count_nonzero(overall))]
        step = np.repeat(np.arange(entered.size), places.size)
        columns = self.destination_columns(np.tile(places, entered.size))
        columns["lat"], columns["lon"] = seen.rows[entered[step], :2].T
        first = {
            "step": step,
            "time": timestamps(seen.rows[entered[step], TIME]),
            "state": self.states_of(nodes[entered[step]]),
            "chain": np.array([answer.chain for answer in found], object)[which[step]],
        }
        return pd.DataFrame(first | columns | {"probability": table[:, places][which].ravel()})

    def predict(
        self,
        trip: Trajectories | Ragged,
        *,
        radius_m: float = RADIUS_M,
        most: int = 5,
        weights: PredictionWeights | None = None,
        fleet: FleetModel | None = None,
        roads: Roads | None = None,
    ) -> Prediction:
        """Where a trip will end, given its fixes so far: at most `most` points, likeliest first.

        Each probability is that of ending within `radius_m` of the point and of no likelier one.
        With a `fleet`, its shared places count too, the more so the less the driver's past says.
        With `roads`, the route follows them.
        """
        fleet = fleet or NO_FLEET
        if not self.trips_seen:
            return fleet.predict(trip, radius_m=radius_m, most=most, roads=roads)
        history = self._history(weights or PredictionWeights.default())
        underway = Underway.of(one_trip(trip), self.params, self.zone)
        return forecast(history, fleet.view, underway, radius_m, most, roads)

    def _history(self, weights: PredictionWeights) -> History:
        if (found := self._histories.get(weights)) is None:
            factor = sharpness(self.memory, self.trips_seen, weights)
            found = History(self.memory, self.trips_seen, self.place_ids, weights, factor)
            self._histories.clear()
            self._histories[weights] = found
        return found

    @cached_property
    def _histories(self) -> dict[PredictionWeights, History]:
        """For the weights last used."""
        return {}

    @cached_property
    def zone(self) -> str:
        """The time zone of the driver's clock."""
        latest = self._arrays["trips"][-1]
        return self.timezone or zone_at(latest[START_LAT], latest[START_LON])

    @cached_property
    def memory(self) -> Memory:
        return remember(self._unpacked(), self.params, self.zone)  # which keeps less than `known`

    @property
    def nbytes(self) -> int:
        """Roughly the memory held, which grows with what is asked."""
        made = vars(self)
        parts = [*self._arrays.values(), *made.get("memory", ())]
        parts += [made.get(name) for name in ("chains", "node_rows", "node_visits")]
        if known := made.get("known"):
            parts += [*known, *known.walks]
        return sum(getattr(part, "nbytes", 0) for part in parts)
