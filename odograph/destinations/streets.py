"""What mapped roads add to a driver's model: the street at a position, and routes along streets."""

import math

import numpy as np

from odograph.arrays import Array, Bools, Floats, Ints, readonly
from odograph.geo import distances_m, offset_m, wrap_deg
from odograph.jit import kernel
from odograph.matching.batch import match_block
from odograph.matching.matched import trace_of
from odograph.matching.params import MatchParams, model_of
from odograph.ragged import Ragged
from odograph.roads.graph import Roads
from odograph.roads.grid import pieces_near
from odograph.roads.layout import AGAINST

_ROAD_REACH_M, _PLACE_REACH_M = 50.0, 150.0
_METRES_PER_DEGREE = 0.8  # what a difference of heading adds to the distance from a road
_MOST_PIECES = 4096

# A route's points are centres of states: rough, but never a vehicle that has left the road.
_GUIDE_STEP_M, _GUIDE_SPEED_MPS = 200.0, 5.0
_GUIDED = model_of(
    MatchParams(
        noise_m=25.0, min_noise_m=25.0, off_road_cost=30.0, leave_cost=30.0, u_turn_cost=8.0
    )
)
_CAR = readonly(np.zeros(1, np.int8))


def streets_at(roads: Roads, positions: Floats) -> tuple[Ints, list[str | None]]:
    """The way's id (-1 if none is near) and name at rows of lat, lon and heading.

    A row with no heading is a place. It takes the nearest way that has a name.
    """
    graph, is_named = roads.graph, roads.ways.name_text.lengths > 0
    rows = np.ascontiguousarray(positions, np.float64)
    entries = _nearest_entries(graph.edges, graph.points, graph.cells, is_named, rows)
    names = roads.ways.names(np.maximum(entries, 0))
    found = zip(entries.tolist(), names, strict=True)
    way_ids = np.where(entries >= 0, roads.ways.way_id[entries], -1)
    return way_ids, [name if entry >= 0 else None for entry, name in found]


def way_lines(roads: Roads, way_id: int) -> list[Floats]:
    """Rows of lat and lon for each piece of a way. There are none if the roads lack it."""
    nodes = roads.ways.nodes.take(np.flatnonzero(roads.ways.way_id == way_id))
    points = np.column_stack([nodes["lat"], nodes["lon"]])
    return np.split(points, nodes.offsets[1:-1]) if len(nodes) else []


def along_roads(roads: Roads, line: Floats) -> Floats | None:
    """The route on the roads that keeps nearest to rows of lat and lon, which may be just two.

    Where the line leaves the map, so does the route. None if no part of it is on a road.
    """
    driven_m = np.concatenate([[0], distances_m(*line[:-1].T, *line[1:].T).cumsum()])
    steps = driven_m // _GUIDE_STEP_M
    kept = np.concatenate([[True], steps[1:-1] > steps[:-2], [True]])[: len(line)]
    time_s = driven_m[kept] / _GUIDE_SPEED_MPS + np.arange(np.count_nonzero(kept))
    fixes = Ragged([0, time_s.size], {"time_s": time_s, "lat": line[kept, 0], "lon": line[kept, 1]})
    _, path, edges = match_block(roads, _GUIDED, trace_of(fixes), fixes.offsets, _CAR).rows
    return np.column_stack([path["lat"], path["lon"]]) if edges.size else None


@kernel
def _nearest_entries(
    edges: Array, points: Array, cells: Ints, is_named: Bools, positions: Floats
) -> Ints:
    entries, pieces = np.full(len(positions), -1), np.empty(_MOST_PIECES, np.int64)
    for row in range(len(positions)):
        lat, lon, heading = positions[row, 0], positions[row, 1], positions[row, 2]
        is_place, least_m = math.isnan(heading), math.inf
        reach_m = _PLACE_REACH_M if is_place else _ROAD_REACH_M
        for piece in pieces[: pieces_near(cells, lat, lon, reach_m, pieces)]:
            edge = edges[2 * piece]
            if is_place and not is_named[edge.entry]:
                continue
            for i in range(edge.first, edge.last):
                east, north = offset_m(lat, lon, points[i].lat, points[i].lon)
                d_east, d_north = offset_m(
                    points[i].lat, points[i].lon, points[i + 1].lat, points[i + 1].lon
                )
                share = -(east * d_east + north * d_north) / (1e-9 + d_east**2 + d_north**2)
                share = min(1.0, max(0.0, share))
                apart_m, turn = math.hypot(east + share * d_east, north + share * d_north), 0.0
                if not is_place:
                    turn = abs(wrap_deg(math.degrees(math.atan2(d_east, d_north)) - heading))
                    is_against = edges[2 * piece + (turn > 90)].access == AGAINST
                    turn = min(turn, 180 - turn) + 45 * is_against
                cost_m = math.hypot(apart_m, turn * _METRES_PER_DEGREE)
                if apart_m <= reach_m and cost_m < least_m:
                    entries[row], least_m = edge.entry, cost_m
    return entries
