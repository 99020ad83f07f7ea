"""A driver's past trips, indexed so that a trip under way can be compared with each of them."""

from typing import NamedTuple

import numpy as np

from odograph.arrays import Floats, Floats32, Ints, Ints32, offsets_of
from odograph.destinations.grid import index_states
from odograph.destinations.learning import START_S, Learned
from odograph.destinations.observations import HEADING
from odograph.destinations.params import DriverParams
from odograph.destinations.prediction.record import marks_of
from odograph.destinations.walks import link
from odograph.localtime import local_seconds

_NEAR = 1.2  # a state is near a position within this many DP-means radii


class Memory(NamedTuple):
    """What is learned of a driver, as the flat arrays that kernels take."""

    roads: Floats  # lat, lon and heading
    heads: Ints32  # these three are the grid of `roads`
    links: Ints32
    reach_m: float
    turn: float  # metres per degree of heading
    trips: Floats
    local_s: Floats  # each trip's start on the local clock
    source: Ints32  # each trip's places; -1 if it did not arrive
    destination: Ints32
    places: int
    offsets: Ints  # these three are the walks,
    node: Ints32
    elapsed_s: Floats32
    sibling: Ints32  # and these their graph
    target: Ints32
    taken: Ints32
    trip_of: Ints32  # each visit's
    first_visit: Ints  # node `i` has the `visits[first_visit[i]:first_visit[i + 1]]`, oldest first
    visits: Ints32
    marks: Floats  # each trip's, in the driver's record


def remember(known: Learned, params: DriverParams, zone: str) -> Memory:
    offsets, node, _, elapsed_s = known.walks
    reach_m = _NEAR * params.road_radius_m
    heads, links = index_states(known.roads, reach_m)
    source, destination = known.ends()
    sibling, target, taken = link(offsets, node, known.nodes)
    local_s = local_seconds(known.trips[:, START_S], zone)
    return Memory(
        roads=known.roads[:, : HEADING + 1].copy(),
        heads=heads,
        links=links,
        reach_m=reach_m,
        turn=float(params.metres_per_degree),
        trips=known.trips,
        local_s=local_s,
        source=source,
        destination=destination,
        places=len(known.places),
        offsets=offsets,
        node=node,
        elapsed_s=elapsed_s,
        sibling=sibling.copy(),  # without the room that they were made in
        target=target.copy(),
        taken=taken,
        trip_of=np.repeat(np.arange(len(known.trips), dtype=np.int32), np.diff(offsets)),
        first_visit=offsets_of(np.bincount(node, minlength=known.nodes)),
        visits=np.argsort(node, kind="stable").astype(np.int32),
        marks=marks_of(known.trips, local_s, source, destination, offsets, node),
    )
