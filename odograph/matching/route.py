"""Draw the chosen route: the points of the path, and a row for each edge driven."""

import math

from odograph.arrays import Array
from odograph.geo import METRES_PER_DEGREE
from odograph.jit import bare_helper
from odograph.matching.observation import wrapped
from odograph.matching.records import Lattice, Output, widen
from odograph.roads.layout import BACKWARD, Graph, Record, WayTable

SLIVER_M = 1e-3  # a shorter leg is not drawn


@bare_helper
def road_of(edge: Record) -> int:
    """A number that the edges of one way and direction share. It is odd if they run backward."""
    return 2 * edge.entry + (edge.flags & BACKWARD)


@bare_helper
def list_legs(
    graph: Graph, step: Record, lattice: Lattice, legs: Array, first: int, last: int, along_m: float
) -> None:
    """List the stretch driven of each edge between two keys, and give each key its distance."""
    state = lattice.states[lattice.keys[first].chosen]
    leg, step.legs = legs[0], 1
    leg.edge, leg.from_m, leg.to_m = state.edge, state.offset_m, state.offset_m
    leg.along_m = lattice.keys[first].along_m = along_m
    for k in range(first + 1, last + 1):
        state = lattice.states[lattice.keys[k].chosen]
        if step.legs + state.links_stop - state.links_start + 1 > legs.size:
            step.full = True
            return
        if state.turned:
            edge = graph.edges[leg.edge]
            leg = _next_leg(step, legs, widen(edge.twin), max(edge.length_m - leg.to_m, 0.0))
        for link in range(state.links_stop - 1, state.links_start - 1, -1):
            leg.to_m = graph.edges[leg.edge].length_m
            leg = _next_leg(step, legs, lattice.links[link], 0.0)
        leg.to_m = max(leg.to_m, state.offset_m)
        lattice.keys[k].along_m = leg.along_m + state.offset_m - leg.from_m


@bare_helper
def _next_leg(step: Record, legs: Array, edge: int, from_m: float) -> Record:
    before, leg = legs[step.legs - 1], legs[step.legs]
    leg.edge, leg.from_m, leg.to_m = edge, from_m, from_m
    leg.along_m = before.along_m + before.to_m - before.from_m
    step.legs += 1
    return leg


@bare_helper
def draw_legs(
    graph: Graph, table: WayTable, step: Record, out: Output, vehicle: int, part: int
) -> None:
    """Append the legs as one part of the path, which has at least two points."""
    first_point, final, previous = step.points, step.legs - 1, -1
    while final and out.legs[final].to_m - out.legs[final].from_m < SLIVER_M:
        final -= 1
    for number in range(final + 1):
        leg = out.legs[number]
        edge = graph.edges[leg.edge]
        if leg.to_m - leg.from_m < SLIVER_M and number < final:
            continue
        if step.points + abs(edge.last - edge.first) + 1 > out.path.size or (
            step.rows == out.edges.size
        ):
            step.full = True
            return
        road = road_of(edge)
        if road != previous or edge.from_junction:
            row, profile, backward = out.edges[step.rows], table.profile[edge.entry], road & 1
            row.way_id, row.entry, row.part = table.way_id[edge.entry], edge.entry, part
            row.limit_mps = table.limit_mps[profile, backward, vehicle]
            row.limit_source = table.limit_source[profile, backward, vehicle]
            row.road_class, row.flags, row.distance_m = edge.road_class, edge.flags, leg.along_m
            row.edge = leg.edge
            step.rows += 1
        row, previous = out.edges[step.rows - 1], road
        row.length_m = leg.along_m + leg.to_m - leg.from_m - row.distance_m
        _draw_leg(graph.points, step, out.path, edge, leg, row)
        step.points -= number < final  # the next leg begins there
    out.path[first_point].distance_m = out.legs[0].along_m


@bare_helper
def _draw_leg(
    points: Array, step: Record, path: Array, edge: Record, leg: Record, row: Record
) -> None:
    """Append the leg's two ends, and the edge's points between them."""
    stride = 1 if edge.last > edge.first else -1
    origin_m = points[edge.first].along_m
    east_m = METRES_PER_DEGREE * math.cos(math.radians(edge.end_lat))
    i, at_m, drawn = widen(edge.first), leg.from_m, False
    while True:
        while i + stride != edge.last and abs(points[i + stride].along_m - origin_m) <= at_m:
            i += stride
        a, b = points[i], points[i + stride]
        start_m, stop_m = abs(a.along_m - origin_m), abs(b.along_m - origin_m)
        scale = 1.0 / max(stop_m - start_m, 1e-9)
        east, north = wrapped(b.lon - a.lon) * scale, (b.lat - a.lat) * scale
        point = path[step.points]
        step.points += 1
        point.lat, point.lon = a.lat + north * (at_m - start_m), a.lon + east * (at_m - start_m)
        point.lon = wrapped(point.lon)
        point.distance_m = leg.along_m + at_m - leg.from_m
        point.east, point.north, point.east_m = east * east_m, north * METRES_PER_DEGREE, east_m
        point.offset_m, point.row, point.part = origin_m + stride * at_m, step.rows - 1, row.part
        copy_road(row, point)
        if drawn:
            return
        drawn = stop_m >= leg.to_m - SLIVER_M or i + stride == edge.last
        at_m = leg.to_m if drawn else stop_m


@bare_helper
def copy_road(source: Record, row: Record) -> None:
    row.way_id, row.entry, row.flags = source.way_id, source.entry, source.flags
    row.limit_mps, row.limit_source = source.limit_mps, source.limit_source
    row.road_class = source.road_class


@bare_helper
def clear_road(row: Record) -> None:
    row.way_id, row.entry, row.road_class = -1, -1, -1
    row.limit_mps, row.limit_source, row.flags = math.nan, 0, 0
