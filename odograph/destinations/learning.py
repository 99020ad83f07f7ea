"""Hard EM. A fit is an update of the empty model, so both are written once."""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from odograph.arrays import Array, Bools, Floats, Ints, Ints32
from odograph.destinations.observations import KEY, KEY_OFF, LAT, LON, TIME, Observations
from odograph.destinations.params import DriverParams
from odograph.destinations.states import (
    COUNT,
    STATE_COLUMNS,
    candidates,
    dp_means_pass,
    estimate,
    log_emissions,
)
from odograph.destinations.viterbi import decode
from odograph.destinations.walks import Walks, collapse, link

Nodes = TypeVar("Nodes", int, Array)

TRIP_COLUMNS = 6
START_S, START_LAT, START_LON, END_S, END_LAT, END_LON = range(TRIP_COLUMNS)
_OF_EACH_END = np.array([TIME, LAT, LON])


class Learned(NamedTuple):
    """All that is known of a driver. A place's row serves its source and its destination.

    See `odograph.destinations.walks` for how nodes are numbered.
    """

    roads: Floats
    places: Floats
    trips: Floats
    walks: Walks

    @property
    def nodes(self) -> int:
        return len(self.roads) + 2 * len(self.places)

    def place_of(self, nodes: Nodes) -> Nodes:
        """The place of each source or destination; negative for a road state."""
        return (nodes - len(self.roads)) // 2

    def is_destination(self, nodes: Array | int) -> Any:
        return (nodes >= len(self.roads)) & ((nodes - len(self.roads)) % 2 == 1)

    def ends(self) -> tuple[Ints32, Ints32]:
        """The place where each trip began, and where it arrived (-1 if it did not)."""
        offsets, node = self.walks.offsets, self.walks.node
        first, last = node[offsets[:-1]], node[offsets[1:] - 1]
        return self.place_of(first), np.where(self.is_destination(last), self.place_of(last), -1)


_NO_WALKS = Walks(np.zeros(1, np.int64), *(np.empty(0, kind) for kind in ("i4", "i4", "f4")))
_NO_STATES = np.empty((0, STATE_COLUMNS))
NOTHING_LEARNED = Learned(_NO_STATES, _NO_STATES, np.empty((0, TRIP_COLUMNS)), _NO_WALKS)


def learn(known: Learned, seen: Observations, params: DriverParams) -> tuple[Learned, bool]:
    """Add later trips, and say whether EM converged. Known states keep their numbers."""
    keyed, ends, is_key_off = _trip_ends(seen)
    places, place = _learn_places(known.places, ends, params)
    place_node = 2 * place + is_key_off

    radius_m, turn = params.road_radius_m, params.metres_per_degree
    roads, path = _start(known.roads, seen.rows, radius_m, turn, params.road_slack, params)
    path[keyed] = len(roads) + place_node
    earlier = _renumbered(known.walks, len(known.roads), len(roads))
    nodes = len(roads) + 2 * len(places)
    choices = candidates(roads, seen.rows, path, radius_m, turn)
    walks, converged = earlier, False
    for iteration in range(params.iterations):
        before, path = path, _decode(roads, nodes, seen, choices, walks, params)
        roads = estimate(known.roads, roads, seen.rows, path, float(params.dead_reckoning_factor))
        # The first E step knows no transitions of these trips, so it cannot be the last.
        changed = np.count_nonzero(path != before)
        converged = bool(iteration > 0 and changed <= params.tolerance * path.size)
        if converged:
            break
        walks = earlier.followed_by(Walks(*collapse(*seen, path)))

    roads, path = _drop_unused(roads, path, nodes)
    earlier = _renumbered(known.walks, len(known.roads), len(roads))
    first, last = seen.rows[seen.offsets[:-1]], seen.rows[seen.offsets[1:] - 1]
    trips = np.concatenate([first.take(_OF_EACH_END, 1), last.take(_OF_EACH_END, 1)], axis=1)
    walks = earlier.followed_by(Walks(*collapse(*seen, path)))
    return Learned(roads, places, np.concatenate([known.trips, trips]), walks), converged


def likeliest_nodes(known: Learned, seen: Observations, params: DriverParams) -> Ints32:
    """The node of each observation of any trips; -1 away from every known road and place."""
    keyed, ends, is_key_off = _trip_ends(seen)
    unknown = np.full(len(ends), -1, np.int32)
    offsets, found = candidates(known.places, ends, unknown, params.place_radius_m, 0.0)
    near = np.diff(offsets) > 0
    path = np.full(len(seen.rows), -1, np.int32)
    path[keyed[near]] = len(known.roads) + 2 * found[offsets[:-1][near]] + is_key_off[near]
    radius_m, turn = params.road_radius_m, params.metres_per_degree
    choices = candidates(known.roads, seen.rows, path, radius_m, turn)
    return _decode(known.roads, known.nodes, seen, choices, known.walks, params)


def _trip_ends(seen: Observations) -> tuple[Ints, Floats, Bools]:
    """Where the keyed rows are, those rows as plain observations, and which are key-offs.

    Their heading is 0: a vehicle leaves a place facing another way than it came.
    """
    keyed = seen.rows[:, KEY].nonzero()[0]
    ends = seen.rows[keyed]
    is_key_off = ends[:, KEY] == KEY_OFF
    ends[:, KEY] = 0
    return keyed, ends, is_key_off


def _start(
    known: Floats, rows: Floats, radius_m: float, turn: float, slack: float, params: DriverParams
) -> tuple[Floats, Ints32]:
    """DP-means, with each cluster's parameters estimated from its rows."""
    states, path = known, None
    for _ in range(params.start_passes):
        before = path
        states, path = dp_means_pass(
            states, rows, radius_m, turn, online=before is None, slack=slack
        )
        states = estimate(known, states, rows, path, float(params.dead_reckoning_factor))
        if before is not None and np.array_equal(path, before):
            break
    assert path is not None
    return states, path


def _learn_places(known: Floats, ends: Floats, params: DriverParams) -> tuple[Floats, Ints32]:
    """The places, and the place of each of `ends`."""
    places, place = _start(known, ends, params.place_radius_m, turn=0.0, slack=1.0, params=params)
    if params.reassign_places:
        each_alone = Observations(np.arange(len(ends) + 1), ends)
        choices = candidates(places, ends, place, params.place_radius_m, 0.0)
        for _ in range(params.iterations):
            place = _decode(places, len(places), each_alone, choices, _NO_WALKS, params)
            places = estimate(known, places, ends, place, float(params.dead_reckoning_factor))
    return _drop_unused(places, place, len(places))


def _decode(
    states: Floats,
    nodes: int,
    seen: Observations,
    choices: tuple[Ints, Ints32],
    walks: Walks,
    params: DriverParams,
) -> Ints32:
    log_emission = log_emissions(
        states,
        seen.rows,
        *choices,
        float(params.position_floor_m),
        float(params.heading_floor_deg),
        float(params.dead_reckoning_factor),
    )
    graph = link(walks.offsets, walks.node, nodes)
    tuning = (float(params.concentration), float(params.backoff), 2.0 * params.road_radius_m)
    return decode(states, nodes, seen.offsets, *choices, log_emission, walks[:3], graph, tuning)


def _drop_unused(states: Floats, path: Ints32, nodes: int) -> tuple[Floats, Ints32]:
    """The states that kept an observation, and the path renumbered to match."""
    unused = (states[:, COUNT] == 0).nonzero()[0]
    if not unused.size:
        return states, path
    kept = np.ones(nodes, np.int32)
    kept[unused] = 0
    return states[states[:, COUNT] > 0], (kept.cumsum(dtype=np.int32) - 1)[path]


def _renumbered(walks: Walks, roads_before: int, roads: int) -> Walks:
    """Places' nodes follow the road states, so they move when those grow in number."""
    if not walks.node.size:
        return walks
    moved = walks.node + np.int32(roads - roads_before)
    return walks._replace(node=np.where(walks.node < roads_before, walks.node, moved))
