"""Carry the hypotheses along a trip, and choose among them."""

import math

from odograph.arrays import Array
from odograph.geo import distance_m
from odograph.jit import bare_helper
from odograph.matching.keys import before_spike, next_key
from odograph.matching.observation import noise_of, observe
from odograph.matching.records import (
    JOINED,
    MAX_STATES,
    OFF_ROAD,
    TURNED,
    Lattice,
    Search,
    Trace,
    unsigned,
    widen,
)
from odograph.matching.route import road_of
from odograph.matching.search import join_roads, search_step
from odograph.roads.layout import FERRY, Graph, Record

MAX_SKIPPED = 2  # key fixes in a row that may be outliers
NOISE_MEMORY = 30.0  # key fixes
RIVAL_MEMORY = 64  # key fixes whose confidence one losing hypothesis can lower
FIRST_EVIDENCE = 2.0  # the key fixes that the model's own noise counts as
FIRST_HEADING_TRUST = 0.7
REACH_RATIO = 1.3  # a route this much longer than the straight line is never too fast
BEAM_STEP = 0.25  # by which the beam narrows until it holds few enough states


@bare_helper
def begin(model: Record, lattice: Lattice) -> None:
    """Make key 0 the moment before a trip's first fix: nowhere yet, and free to join any road."""
    key, state = lattice.keys[0], lattice.states[0]
    key.fix, key.start, key.stop, key.lost = 0, 0, 1, True
    key.noise_m, key.evidence = model.noise_m, FIRST_EVIDENCE
    key.heading_trust = FIRST_HEADING_TRUST
    _leave_roads(state, 0.0, key.fix, key.start)


@bare_helper
def forward(
    graph: Graph,
    model: Record,
    trace: Trace,
    visits: Array,
    step: Record,
    search: Search,
    lattice: Lattice,
) -> None:
    """Add the keys after key 0, up to the last fix. The first repeat an earlier match's visits."""
    keys, states = lattice.keys, lattice.states
    step.keys, step.states, step.links = 1, keys[0].stop, 0
    if visits.size:
        _recall(keys[0], visits[0])
    while not step.full:
        last, key = keys[step.keys - 1], keys[step.keys]
        opening, repeated = step.keys == 1, step.keys <= visits.size
        if repeated:
            key.fix = visits[step.keys - 1].fix
        else:
            key.fix = last.fix if opening else next_key(model, trace, last)
        if key.fix < 0:
            return
        if step.states + 2 * MAX_STATES + 1 > states.size:
            step.full = True
            return
        key.start = step.states
        step.least = states[last.start if last.lost else last.start + 1].cost
        while True:
            observe(step, model, trace, last, key)
            _search(graph, model, trace, step, search, states, last, opening)
            # Where the roads explain a stride badly, take it in smaller steps.
            surprising = step.bound - step.beam - step.least > model.refine_cost and not last.lost
            divisible = key.fix > last.fix + 1 and step.straight_m > 4 * step.noise_m
            if repeated or not (surprising and divisible):
                break
            key.fix = before_spike(model, trace, last, (last.fix + key.fix) // 2, step.east_m)
        step.states += 1
        _keep_candidates(graph, step, search, lattice)
        _learn_noise(graph, model, step, states, last, key)
        if repeated:
            _recall(key, visits[step.keys - 1])
        _keep_skipping(model, step, states, last)
        key.stop = step.states
        step.keys += 1


@bare_helper
def _recall(key: Record, visit: Record) -> None:
    key.noise_m, key.evidence = visit.noise_m, visit.evidence
    key.heading_trust = visit.heading_trust


@bare_helper
def _search(
    graph: Graph,
    model: Record,
    trace: Trace,
    step: Record,
    search: Search,
    states: Array,
    last: Record,
    opening: bool,
) -> None:
    """Label the roads near the step's fix, and write its off-road state."""
    off_road, leaver, left = last.start, last.start, math.inf
    for number in range(last.start + 1, last.stop):
        state = states[number]
        if not state.skipped and state.cost + model.leave_cost < left:
            leaver, left = number, state.cost + model.leave_cost
        state.straight_m = step.straight_m
        if state.skipped:
            lat, lon = trace.lat[state.fix], trace.lon[state.fix]
            state.straight_m = distance_m(lat, lon, step.lat, step.lon)
        allowed_m = model.max_speed_mps * (trace.time_s[step.fix] - trace.time_s[state.fix])
        state.reach_m = max(allowed_m, REACH_RATIO * state.straight_m) + step.radius_m

    stayed = states[off_road].cost
    cost = min(left, stayed) + step.weight * model.off_road_cost
    _leave_roads(states[step.states], cost, step.fix, leaver if left < stayed else off_road)
    step.bound = cost + step.beam
    step.labels = step.queued = 0
    if step.straight_m <= model.max_gap_m:
        search_step(graph, model, step, search, states, last)

    # A gap in the map can also be crossed between two fixes that are both on roads.
    hopped = left + model.gap_cost
    cost = min(hopped, stayed) + (0.0 if opening else model.leave_cost)
    if cost < step.bound:
        join_roads(
            graph, model, step, search, states, leaver if hopped < stayed else off_road, cost
        )


@bare_helper
def _leave_roads(state: Record, cost: float, fix: int, parent: int) -> None:
    state.edge = state.road = OFF_ROAD
    state.east = state.north = state.side_m = 0.0
    state.cost, state.fix, state.parent = cost, fix, parent
    state.skipped, state.rival, state.overshot, state.joined = 0, -1, False, True


@bare_helper
def _keep_candidates(graph: Graph, step: Record, search: Search, lattice: Lattice) -> None:
    """Turn the labels within the beam into states, each with its route, and the best first."""
    states, first = lattice.states, step.states
    count = widen(step.labels)
    while count > MAX_STATES:
        count = 0
        for number in range(step.labels):
            count += search.stops[number].cost < step.bound
        if count > MAX_STATES:
            step.bound -= BEAM_STEP
    for number in range(step.labels):
        label, arrival = search.labels[number], search.stops[number]
        if not arrival.cost < step.bound:
            continue
        state, edge = states[step.states], graph.edges[label.edge]
        if step.states > first and arrival.cost < states[first].cost:
            states[step.states] = states[first]
            state = states[first]
        step.states += 1
        state.edge, state.road = label.edge, road_of(edge)
        state.offset_m, state.distance_m = label.offset_m, label.distance_m
        state.east, state.north = label.east, label.north
        state.side_m = min(max(label.side_m, -3 * step.noise_m), 3 * step.noise_m)
        state.overshot = label.offset_m > edge.length_m - 1e-6
        state.cost, state.fix, state.skipped = arrival.cost, step.fix, 0
        state.speed_mps = -1.0 if arrival.parent == JOINED else arrival.route_m / step.interval_s
        state.parent, state.links_start = arrival.source, step.links
        state.rival, state.margin = arrival.rival, arrival.margin
        while arrival.parent >= 0:
            if step.links == lattice.links.size:
                step.full = True
                return
            lattice.links[step.links] = label.edge
            step.links += 1
            parent = unsigned(arrival.parent)
            label, arrival = search.labels[parent], search.ends[parent]
            if arrival.margin < state.margin:
                state.rival, state.margin = arrival.rival, arrival.margin
        state.turned, state.joined = arrival.parent == TURNED, arrival.parent == JOINED
        state.links_stop = step.links


@bare_helper
def _keep_skipping(model: Record, step: Record, states: Array, last: Record) -> None:
    """Let states wait for the next key fix, in case this one is an outlier."""
    room = step.states + MAX_STATES
    bound = step.bound - step.beam + model.beam  # they do recover, so theirs is never narrowed
    for number in range(last.start + 1, last.stop):
        cost = states[number].cost + step.outlier_cost
        if cost < bound and states[number].skipped < MAX_SKIPPED and step.states < room:
            states[step.states] = states[number]
            state = states[step.states]
            state.cost, state.parent, state.skipped = cost, number, state.skipped + 1
            state.turned = state.joined = False
            state.links_stop, state.rival = state.links_start, -1
            step.states += 1


@bare_helper
def _learn_noise(
    graph: Graph, model: Record, step: Record, states: Array, last: Record, key: Record
) -> None:
    """Follow the distance from the best road."""
    key.noise_m, key.evidence, key.lost = last.noise_m, last.evidence, True
    if step.states > key.start + 1:
        best, noise_m = states[key.start + 1], noise_of(model, last)
        key.lost = states[key.start].cost < best.cost
        # Being off the map or afloat says nothing of the receiver, nor does a fix it disowns.
        if not (key.lost or graph.edges[best.edge].flags & FERRY or step.noise_m > 2 * noise_m):
            key.evidence = min(last.evidence + step.weight, NOISE_MEMORY)
            seen_m = math.sqrt(math.pi / 2) * min(best.distance_m, 3 * noise_m)
            key.noise_m += (seen_m - last.noise_m) * step.weight / key.evidence


@bare_helper
def choose(step: Record, lattice: Lattice) -> None:
    """Follow the best last state back, noting for each key how close another road came."""
    keys, states = lattice.keys, lattice.states
    last = keys[step.keys - 1]
    best = last.start
    for number in range(last.start + 1, last.stop):
        if states[number].cost < states[best].cost and not states[number].skipped:
            best = number
    number = best
    for k in range(step.keys - 1, -1, -1):
        keys[k].chosen, keys[k].margin = number, math.inf
        number = states[number].parent
    for number in range(last.start + 1, last.stop):
        margin = abs(states[number].cost - states[best].cost)
        _doubt(lattice, step.keys - 1, number, margin)
    for k in range(1, step.keys):
        state = states[keys[k].chosen]
        if state.rival >= 0:
            _doubt(lattice, k - 1, state.rival, state.margin)


@bare_helper
def _doubt(lattice: Lattice, last: int, rival: int, margin: float) -> None:
    """Soft-output Viterbi: a loser limits the margin of each key at which it was elsewhere."""
    for k in range(last, max(last - RIVAL_MEMORY, -1), -1):
        key, state = lattice.keys[k], lattice.states[rival]
        if rival == key.chosen:
            return
        if state.road != lattice.states[key.chosen].road and not state.overshot:
            key.margin = min(key.margin, margin)
        rival = state.parent
