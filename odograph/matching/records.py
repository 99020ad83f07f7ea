"""What the matcher's kernels read, and the scratch space they work in."""

from enum import IntFlag
from typing import Any, NamedTuple

import numpy as np

from odograph.arrays import Array, Floats, Floats32, Ints
from odograph.roads.layout import BACKWARD, FERRY, TUNNEL, WRONG_WAY, record

widen: Any = np.int64  # gives an index one type, so that a kernel taking it compiles once
unsigned: Any = np.uint64  # spares numba the test for a negative index

OFF_ROAD = -1  # the edge of the state that is on no road
# In place of a parent label: the route stays on its edge, turns round on it, or comes from no road.
STAYED, TURNED, JOINED = -1, -2, -3
MAX_LABELS = 1 << 17  # edges that one step may search
MAX_NEARBY = 4096  # pieces of road that one look in the spatial index may find
MAX_STATES = 96  # hypotheses kept for one fix

# The flags that the matcher adds to those of edges.
INFERRED, OUTLIER, VEHICLE_LIMIT = 4, 32, 64


class MatchFlag(IntFlag):
    """The `flags` of fixes, path segments and edges."""

    BACKWARD = BACKWARD  # against the way's nodes; with `way_id`, the key of a speed limit
    WRONG_WAY = WRONG_WAY  # against a one-way street
    INFERRED = INFERRED  # the fixes were silent here, as in a tunnel
    FERRY = FERRY
    TUNNEL = TUNNEL
    OUTLIER = OUTLIER  # a fix that was not believed, or an edge whose speed is not
    VEHICLE_LIMIT = VEHICLE_LIMIT  # the limit is this type of vehicle's own, below a car's


class Trace(NamedTuple):
    """Fixes. A channel that was not recorded is empty."""

    time_s: Floats
    lat: Floats
    lon: Floats
    speed_mps: Floats32
    heading_deg: Floats32
    accuracy_m: Floats32


# The point of an edge that is nearest to a fix.
_NEAREST = {
    "offset_m": "f8",
    "distance_m": "f8",
    "side_m": "f8",  # the part of that distance that is across the road, with its sign
    "east": "f8",  # the direction of the road
    "north": "f8",
}
# A fix that the search visits, with what was believed of the receiver once it had.
_VISIT = {
    "fix": "i8",
    "noise_m": "f8",
    "evidence": "f8",  # how many fixes the noise rests on
    "heading_trust": "f8",
}
VISIT = record(**_VISIT)
KEY = record(
    **_VISIT,
    start="i8",  # its states: off the road first, then the best on a road
    stop="i8",
    chosen="i8",
    lost="?",  # whether off the road was the best state
    margin="f8",  # by which the chosen road beat any other
    along_m="f8",
)
STATE = record(
    edge="i8",
    road="i8",  # the same for all edges of one way and direction
    **_NEAREST,
    cost="f8",
    fix="i8",  # the last fix that this hypothesis believed
    speed_mps="f8",
    skipped="i8",  # key fixes since then
    parent="i8",
    links_start="i8",  # the edges entered since the parent, last first
    links_stop="i8",
    turned="?",
    joined="?",  # no road leads from the parent to here
    overshot="?",  # the fix lies past the end of the edge
    rival="i8",  # the best state on another road that lost to the parent on the way here
    margin="f8",
    straight_m="f8",  # from its fix to the next key fix
    reach_m="f8",  # the longest route to that fix that time allows
)
# An edge that the search has touched, and its nearest point to the fix.
LABEL = record(
    edge="u4",
    closed="?",
    projected="?",
    end_m="f8",  # from its end to the fix
    ahead="f8",  # the least that the rest of a route can cost
    dubious="f8",  # what counts against going on, for each unit of doubt
    misfit="f8",
    **_NEAREST,
)
# The best way found to a label's nearest point, or to its end.
ARRIVAL = record(cost="f8", route_m="f8", parent="i8", source="i8", rival="i8", margin="f8")
QUEUED = record(priority="f8", label="u4")
# The fix being searched for, and how much of the scratch space is in use.
STEP = record(
    fix="i8",
    lat="f8",
    lon="f8",
    east_m="f8",  # per degree of longitude
    noise_m="f8",
    radius_m="f8",
    straight_m="f8",  # from the last key fix
    weight="f8",  # how much the fix counts: less if it is close to the last
    rate="f8",  # the cost of a metre
    speed_mps="f8",
    u_turn_cost="f8",
    forbidden_cost="f8",
    outlier_cost="f8",
    heading_east="f8",
    heading_north="f8",
    heading_weight="f8",
    odometer_m="f8",  # NaN if unknown
    odometer_noise_m="f8",
    beam="f8",
    doubt="f8",  # of minor roads: none until some route to the fix beats leaving the roads
    most_doubt="f8",
    bound="f8",  # the best cost so far, plus the beam
    horizon="f8",  # the cost past which a route is not followed any further
    limit="f8",  # the greater of those two
    least="f8",  # the cost of the last key's best state
    persistence="f8",  # the share of its error that the last key fix hands on
    per_stride="f8",  # the share of this stride that one metre is
    stride_weight="f8",  # 0 if the stride is all noise, 1 if its length and direction are real
    interval_s="f8",
    relief="f8",  # the share of a long detour's cost that is let off
    labels="u4",
    queued="u4",
    taken="?",  # the top of the queue is spent
    **dict.fromkeys(("keys", "states", "links", "legs", "points", "rows"), "i8"),
    full="?",  # the trip does not fit in the workspace
)
LEG = record(edge="i8", from_m="f8", to_m="f8", along_m="f8")

_ROAD = {"way_id": "i8", "limit_mps": "f4", "limit_source": "i1", "road_class": "i1", "flags": "u1"}
NO_ROAD = {"way_id": -1, "limit_mps": np.nan, "limit_source": 0, "road_class": -1, "flags": 0}
_PLACE = {"lat": "f8", "lon": "f8", "distance_m": "f8"}
# The columns of `Matched`.
FIX_COLUMNS = _PLACE | _ROAD | {"road_distance_m": "f4", "offset_m": "f4", "confidence": "f4"}
PATH_COLUMNS = _PLACE | _ROAD | {"part": "i4"}
EDGE_COLUMNS = _ROAD | {
    "part": "i4",
    "entry_s": "f8",
    "distance_m": "f8",
    "length_m": "f4",
    "speed_mps": "f4",
}
FIX = record(
    **FIX_COLUMNS,
    entry="i4",
    east="f4",  # the direction of the road
    north="f4",
    noise_m="f4",
    shift_m="f4",  # what snapping added to the step before it
    caught_up="?",  # moved ahead, to spread a jump
    leapt="?",  # an outlier that is not placed by its time
)
PATH_POINT = record(
    **PATH_COLUMNS,
    entry="i4",
    row="i4",  # of the edges driven
    east="f4",  # the direction of the segment
    north="f4",
    east_m="f8",
    offset_m="f8",
)
EDGE_ROW = record(**EDGE_COLUMNS, entry="i4", edge="i4")


class Search(NamedTuple):
    """Scratch space for one step. `slots[edge]` is its label, if that label names the edge."""

    slots: Array
    labels: Array
    stops: Array  # each label's best arrival at its nearest point to the fix
    ends: Array  # and at its end
    queue: Array
    nearby: Ints


class Lattice(NamedTuple):
    """The hypotheses of one trip."""

    keys: Array
    states: Array
    links: Ints


class Output(NamedTuple):
    """Rows for as many trips as fit."""

    fixes: Array
    path: Array
    edges: Array
    legs: Array
    along_m: Floats  # of each fix
    corner: Array
    blocks: Ints


class Block(NamedTuple):
    """What one call of the kernel wrote. Its rows are views of `Output`, until the next call."""

    rows: tuple[Array, ...]  # of fixes, path and edges
    ends: Ints  # (3, trips + 1): the offsets of the trips in each
    keys: Array  # of the last trip, if all the trips fitted

    @property
    def trips(self) -> int:
        return self.ends.shape[1] - 1


class Workspace:
    """All the memory that matching needs. Pages that a job does not reach are never touched."""

    def __init__(self, edges: int, fixes: int) -> None:
        self.edges, self.fixes = edges, fixes
        self.step = np.zeros(1, STEP)
        self.search = Search(
            np.zeros(edges, np.uint32),
            np.empty(MAX_LABELS, LABEL),
            np.empty(MAX_LABELS, ARRIVAL),
            np.empty(MAX_LABELS, ARRIVAL),
            np.empty(MAX_LABELS, QUEUED),
            np.empty(MAX_NEARBY, np.int64),
        )
        self.lattice = Lattice(
            np.empty(fixes, KEY), np.empty(4 * fixes, STATE), np.empty(8 * fixes, np.int64)
        )
        self.output = Output(
            np.empty(fixes, FIX),
            np.empty(2 * fixes, PATH_POINT),
            np.empty(fixes, EDGE_ROW),
            np.empty(fixes, LEG),
            np.empty(fixes),
            np.empty(fixes, np.bool_),
            np.empty(fixes, np.int64),
        )
