"""The kernel that Python calls: search a trip, and write out what was chosen."""

import math

from odograph.arrays import Array, Ints
from odograph.jit import bare_helper, bare_kernel
from odograph.matching.filters import filter_fixes, smooth_corners
from odograph.matching.placing import project_fixes, snap_fixes
from odograph.matching.records import OFF_ROAD, Lattice, Output, Search, Trace
from odograph.matching.route import clear_road, draw_legs, list_legs
from odograph.matching.timing import drop_unsound_speeds, mark_silences, time_edges
from odograph.matching.viterbi import begin, choose, forward
from odograph.off_road import make_monotone, own_path
from odograph.roads.layout import Graph, Record, WayTable


@bare_kernel
def match_trips(
    graph: Graph,
    table: WayTable,
    models: Array,
    trace: Trace,
    offsets: Ints,
    vehicles: Array,
    visits: Array,
    steps: Array,
    search: Search,
    lattice: Lattice,
    out: Output,
    ends: Ints,
) -> int:
    """Match consecutive trips until the output is full, and say how many were.

    `ends[table, trip + 1]` receives where the trip's fixes, path and edges end. `visits` is
    empty, unless there is one trip and it begins with those of an earlier match.
    """
    model, step = models[0], steps[0]
    step.points = step.rows = 0
    step.full = False
    for trip in range(offsets.size - 1):
        start, stop = offsets[trip], offsets[trip + 1]
        if stop - offsets[0] + 2 > out.fixes.size:
            return trip
        own = _slice(trace, start, stop)
        begin(model, lattice)
        forward(graph, model, own, visits, step, search, lattice)
        if step.full:
            return trip
        choose(step, lattice)
        fixes = out.fixes[start - offsets[0] :]
        _write_trip(graph, table, model, own, step, lattice, out, fixes, vehicles[trip])
        if step.full:
            return trip
        ends[0, trip + 1] = stop - offsets[0]
        ends[1, trip + 1], ends[2, trip + 1] = step.points, step.rows
    return offsets.size - 1


@bare_helper
def _slice(trace: Trace, start: int, stop: int) -> Trace:
    return Trace(
        trace.time_s[start:stop],
        trace.lat[start:stop],
        trace.lon[start:stop],
        trace.speed_mps[start:stop],
        trace.heading_deg[start:stop],
        trace.accuracy_m[start:stop],
    )


@bare_helper
def _write_trip(
    graph: Graph,
    table: WayTable,
    model: Record,
    trace: Trace,
    step: Record,
    lattice: Lattice,
    out: Output,
    fixes: Array,
    vehicle: int,
) -> None:
    """Write each run of keys on roads as a part, and the fixes' own path in between."""
    keys, states = lattice.keys, lattice.states
    first, part, done = 1, 0, -1  # the next key and part, and the last fix written
    while first < step.keys and not step.full:
        while first < step.keys and states[keys[first].chosen].edge == OFF_ROAD:
            first += 1
        along_m, joins = 0.0, first < step.keys
        if keys[min(first, step.keys - 1)].fix > max(done, 0) or not joins:
            stop = keys[min(first, step.keys - 1)].fix + 1
            along_m = _write_off_road(trace, step, out, fixes, done, stop, joins)
        if not joins or step.full:
            return
        last = first
        while last + 1 < step.keys and not states[keys[last + 1].chosen].joined:
            last += 1
        first_point, first_row = step.points, step.rows
        list_legs(graph, step, lattice, out.legs, first, last, along_m)
        if not step.full:
            draw_legs(graph, table, step, out, vehicle, part)
        if step.full:
            return
        path, start, done = out.path[first_point : step.points], keys[first].fix, keys[last].fix
        project_fixes(model, trace, lattice, first, last, path, fixes, out.along_m)
        own, rows = _slice(trace, start, done + 1), fixes[start : done + 1]
        along = out.along_m[start : done + 1]
        filter_fixes(model, own, rows, along, path[0].east_m)
        if model.smoothing_s:
            smooth_corners(model, own, rows, along, path[0].east_m)
        make_monotone(out.along_m, start, done + 1, out.blocks)
        snap_fixes(own, path, rows, along)
        mark_silences(trace.time_s, out.along_m, start, done, path, out.edges)
        edges = out.edges[first_row : step.rows]
        time_edges(own.time_s, along, edges)
        drop_unsound_speeds(model, own.time_s, rows, edges)
        first, part = last + 1, part + 1


@bare_helper
def _write_off_road(
    trace: Trace, step: Record, out: Output, fixes: Array, done: int, stop: int, joins: bool
) -> float:
    """Write the fixes after `done`, but not the last if it `joins` a road. Gives its distance.

    Distances are those between the raw fixes, so stepping on and off the road adds no speed.
    """
    start, base_m = max(done, 0), 0.0
    if step.points + stop - start > out.path.size:
        step.full = True
        return 0.0
    if done >= 0:
        point = out.path[step.points - 1]
        clear_road(point)
        base_m, point.part = point.distance_m, -1
    own = _slice(trace, start, stop)
    own_path(own.lat, own.lon, own.speed_mps, out.along_m, out.corner, out.blocks)
    for i in range(done + 1, stop - joins):
        fix = fixes[i]
        fix.lat, fix.lon, fix.distance_m = (
            trace.lat[i],
            trace.lon[i],
            base_m + out.along_m[i - start],
        )
        fix.road_distance_m = fix.offset_m = fix.confidence = math.nan
        clear_road(fix)
        if out.corner[i - start]:
            point = out.path[step.points]
            point.lat, point.lon, point.distance_m = fix.lat, fix.lon, fix.distance_m
            clear_road(point)
            point.part = -1
            step.points += 1
    return base_m + out.along_m[stop - 1 - start]
