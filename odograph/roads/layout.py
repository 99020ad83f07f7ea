"""The records of a road graph, as kernels read them.

Ways are cut into pieces, and piece `p` gives the directed edges `2p` (in the order of the way's
nodes) and `2p + 1`. Both always exist, since vehicles do drive the wrong way. Later edges are
copies that remember how they were reached, for turn restrictions with via ways.
"""

from typing import Any, NamedTuple

import numpy as np

from odograph.arrays import Array, Floats32, Ints, Ints32

Record = Any  # one row of a structured array, inside a kernel


def record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


# Who may drive an edge, from least to most surprising.
OPEN, RESTRICTED, CLOSED, AGAINST = range(4)

# The bits of an edge's `flags`.
BACKWARD, WRONG_WAY, FERRY, TUNNEL = 1, 2, 8, 16

RIGHT_ANGLE = 150.0  # on the scale of a turn's `bend`

# Indices that the search follows are unsigned, which spares numba the test for a negative one.
POINT = record(lat="f8", lon="f8", along_m="f8")  # along its way
EDGE = record(
    end_lat="f8",
    end_lon="f8",
    length_m="f8",
    first="i4",  # its points, both inclusive, in driving order
    last="i4",
    twin="u4",  # the same piece the other way
    entry="i4",  # the row of `Ways`
    turns_start="u4",
    turns_stop="u4",
    limit_mps="f4",  # for a car. NaN if unknown or only inferred, so ceilings steer no match
    road_class="u1",
    access="u1",
    flags="u1",
    from_junction="?",  # rather than from a cut that only keeps pieces short and straight
)
TURN = record(
    edge="u4",
    bend="u1",  # 0 where there is no choice; else from 1 straight on to 1 + RIGHT_ANGLE and past
    forbidden="?",
    enters="u1",  # the next edge's access, if that is worse than this one's
)


class Graph(NamedTuple):
    edges: Array
    points: Array
    turns: Array
    cells: Ints  # the spatial index of `odograph.roads.grid`


class WayTable(NamedTuple):
    """What results say of each way: `Ways.way_id`, and the arrays of `SpeedLimits`."""

    way_id: Ints
    profile: Ints32
    limit_mps: Floats32
    limit_source: Array
