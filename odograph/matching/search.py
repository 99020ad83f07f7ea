"""One Viterbi step: a single A* search from all live states towards the next key fix.

The edges that the search passes near the fix become its candidates, so the spatial index is only
needed to join the roads. A route's cost is a sum over its edges, which lets all sources share one
search: each edge keeps the best arrival at its nearest point to the fix, and the best at its end.
"""

import math

from odograph.arrays import Array
from odograph.jit import bare_helper
from odograph.matching.costs import (
    FERRY_SDS,
    emission,
    metre_cost,
    misfit,
    radius_of,
    reach_of,
    relieved,
    transition,
    turn_cost,
)
from odograph.matching.heap import push, release, take
from odograph.matching.observation import offset_of
from odograph.matching.prefetching import prefetch
from odograph.matching.records import JOINED, MAX_LABELS, STAYED, TURNED, Search, unsigned, widen
from odograph.roads.grid import pieces_near
from odograph.roads.layout import FERRY, Graph, Record

# Routes are followed within a slack of the best. It is `route_beam` if the best stride has the
# usual cost, and changes with that cost at this gain times the relief, down to this share.
USUAL_COST, SLACK_GAIN, LEAST_SLACK = 4.5, 1.2, 0.3
MOST_DOUBT = 0.7  # the share of the slack that doubts about a route may take from it
DOUBT_OF_ANY = 0.03  # a class weight that every road has in those doubts, since none is straight


@bare_helper
def search_step(
    graph: Graph, model: Record, step: Record, search: Search, states: Array, last: Record
) -> None:
    """Label every edge that a state of the last key can reach within `step.bound`."""
    step.doubt = step.most_doubt = 0.0
    step.horizon, step.limit = step.bound - max(step.beam - model.route_beam, 0.0), step.bound
    # U-turns wait until the search has come to their cost. By then the bound rules out most.
    for turned in range(2):
        until = math.inf
        for source in range(last.start + 1, last.stop):
            state = states[source]
            _set_off(graph, model, step, search, states, source, turned)
            if not turned:
                until = min(until, state.cost + step.u_turn_cost - step.rate * state.distance_m)
        while step.queued and search.queue[0].priority < min(step.horizon, until):
            _go_on(graph, model, step, search, states, take(search.queue, step))
            release(search.queue, step)


@bare_helper
def _set_off(
    graph: Graph,
    model: Record,
    step: Record,
    search: Search,
    states: Array,
    source: int,
    turned: int,
) -> None:
    """Drive the rest of a state's edge, or turn round and drive back along it."""
    state = states[source]
    edge, cost = graph.edges[state.edge], state.cost
    twin = graph.edges[edge.twin]
    if turned:
        cost += step.u_turn_cost
        cost += model.access_entry_costs[twin.access] * (twin.access > edge.access)
    if cost < step.bound and step.labels < MAX_LABELS:
        _drive(
            graph, model, step, search, states, widen(edge.twin) if turned else state.edge,
            edge.length_m - state.offset_m if turned else state.offset_m,
            _end_m(step, edge if turned else twin), cost - step.rate * state.straight_m, 0.0,
            TURNED if turned else STAYED, source,
        )  # fmt: skip


@bare_helper
def _go_on(
    graph: Graph, model: Record, step: Record, search: Search, states: Array, parent: int
) -> None:
    """Take each turn at the end of a label's edge."""
    label, end = search.labels[parent], search.ends[parent]
    edge = graph.edges[label.edge]
    if label.closed or not _is_promising(step, end.cost + label.ahead, label.dubious):
        return
    label.closed = True
    for turn in range(edge.turns_start, edge.turns_stop):
        cost = end.cost + turn_cost(step, model, graph.turns[turn])
        if cost + label.ahead < step.limit and step.labels < MAX_LABELS:
            _drive(
                graph, model, step, search, states, widen(graph.turns[turn].edge),
                0.0, label.end_m, cost, end.route_m, parent, end.source,
            )  # fmt: skip


@bare_helper
def join_roads(
    graph: Graph,
    model: Record,
    step: Record,
    search: Search,
    states: Array,
    source: int,
    base: float,
) -> None:
    """Offer every road near the fix to a state that gets there by no road, at a base cost."""
    for i in range(pieces_near(graph.cells, step.lat, step.lon, step.radius_m, search.nearby)):
        piece = 2 * search.nearby[i]
        edge = graph.edges[piece]
        ends_m = _end_m(step, edge), _end_m(step, graph.edges[piece + 1])
        nearest_m = 0.5 * (ends_m[0] + ends_m[1] - edge.length_m)
        reach_m = reach_of(step, model, edge, states[source], step.bound - base)
        if nearest_m >= reach_m:
            continue
        for backward in range(2):
            if step.labels < MAX_LABELS:
                number = _label(step, search, piece + backward, ends_m[backward])
                label, stop = search.labels[number], search.stops[number]
                edge = graph.edges[label.edge]
                if not label.projected:
                    _project(graph.points, model, step, edge, label)
                if label.distance_m >= reach_m:
                    break  # nor is the other direction any nearer
                cost = base + emission(step, model, edge, label, states[source])
                cost += model.access_entry_costs[edge.access]
                if cost < min(stop.cost, step.bound):
                    stop.cost, stop.parent, stop.source, stop.rival = cost, JOINED, source, -1
                    step.bound = min(step.bound, cost + step.beam)


@bare_helper
def _narrow(model: Record, step: Record, best: float) -> None:
    """Search less widely, now that some route gets to the fix at this cost.

    Routes are followed at their full cost, though a long detour is let off in the end. So the worse
    the best one explains the fix, the longer a detour can still beat it.
    """
    excess = best - step.least - USUAL_COST
    slack = min(model.route_beam, step.beam)
    slack = max(slack + SLACK_GAIN * step.relief * excess, LEAST_SLACK * slack)
    step.bound, step.horizon = best + step.beam, min(step.horizon, best + slack)
    step.limit = max(step.bound, step.horizon)
    step.doubt, step.most_doubt = model.minor_road_doubt, MOST_DOUBT * slack


@bare_helper
def _is_promising(step: Record, priority: float, dubious: float) -> bool:
    """Whether to go on from the end of an edge, by the least that a route through it can cost."""
    return priority + min(step.doubt * dubious, step.most_doubt) < step.horizon


@bare_helper
def _end_m(step: Record, edge: Record) -> float:
    """From the end of an edge to the fix."""
    east, north = offset_of(step, edge.end_lat, edge.end_lon)
    return math.sqrt(east * east + north * north)


@bare_helper
def _label(step: Record, search: Search, edge: int, end_m: float) -> int:
    """The number of the edge's label, which is made if this step has not met the edge."""
    number = widen(search.slots[unsigned(edge)])
    if number >= step.labels or search.labels[number].edge != edge:
        number = search.slots[unsigned(edge)] = widen(step.labels)
        step.labels += 1
        label, stop, end = search.labels[number], search.stops[number], search.ends[number]
        label.edge, label.end_m = edge, end_m
        label.closed = label.projected = False
        stop.cost = stop.margin = end.cost = end.margin = math.inf
        stop.source = stop.rival = end.source = end.rival = -1
    return number


@bare_helper
def _drive(
    graph: Graph,
    model: Record,
    step: Record,
    search: Search,
    states: Array,
    onto: int,
    from_m: float,
    start_m: float,
    cost: float,
    route_m: float,
    parent: int,
    source: int,
) -> None:
    """Drive an edge from an offset to its two arrivals. It starts `start_m` from the fix."""
    edge, state = graph.edges[unsigned(onto)], states[unsigned(source)]
    per_metre, end_m = metre_cost(step, model, edge), _end_m(step, edge)
    end_cost = cost + per_metre * (edge.length_m - from_m)
    end_route_m = route_m + edge.length_m - from_m
    ahead = _cost_ahead(model, step, edge, end_m)
    in_time = end_route_m + max(end_m - radius_of(step, model, edge), 0.0) <= state.reach_m
    has_turns = edge.turns_start < edge.turns_stop
    dubious = (model.class_weights[edge.road_class] - (1.0 - DOUBT_OF_ANY)) * ahead
    leads_on = has_turns & in_time & _is_promising(step, end_cost + ahead, dubious)
    nearest_m = 0.5 * (start_m + end_m - edge.length_m)
    reach_m = radius_of(step, model, edge)
    if nearest_m < reach_m:
        least = cost + step.rate * max(start_m - from_m - reach_m, 0.0)
        slack = step.bound - state.cost - max(relieved(step, model, least - state.cost), 0.0)
        reach_m = reach_of(step, model, edge, state, slack)
    near = nearest_m < reach_m
    if not (near | leads_on):  # most edges of a long stride, which then need no label
        return
    number = _label(step, search, onto, end_m)
    label = search.labels[number]
    if near and not label.projected:
        _project(graph.points, model, step, edge, label)

    # An edge that is nearest at its very start says no more than the one that led to it.
    if near and label.distance_m <= reach_m and (label.offset_m > from_m or parent == STAYED):
        driven_m = max(label.offset_m - from_m, 0.0)
        summed, stop = cost + per_metre * driven_m, search.stops[number]
        if summed + label.misfit < step.limit and route_m + driven_m <= state.reach_m:
            total = state.cost + emission(step, model, edge, label, state)
            if total < step.bound:
                back_m = from_m - label.offset_m
                total += transition(
                    step, model, state, summed - state.cost, route_m + driven_m, back_m
                )
                if _offer(stop, states, total, parent, source):
                    stop.route_m = route_m + driven_m
                    if total + step.beam < step.bound:
                        _narrow(model, step, total)

    if leads_on:
        prefetch(graph.edges, graph.turns[edge.turns_start].edge)
        prefetch(graph.edges, graph.turns[unsigned(edge.turns_stop - 1)].edge)
        end = search.ends[number]
        if label.closed:
            end_cost = max(end_cost, end.cost)  # its successors have built on it already
        if _offer(end, states, end_cost, parent, source) and step.queued < MAX_LABELS:
            end.route_m, label.ahead, label.dubious = end_route_m, ahead, dubious
            push(search.queue, step, end_cost + ahead, number)


@bare_helper
def _cost_ahead(model: Record, step: Record, edge: Record, end_m: float) -> float:
    """The A* estimate from the end of an edge."""
    slack_m = FERRY_SDS * model.ferry_noise_m if edge.flags & FERRY else 0.0
    return step.rate * max(end_m - slack_m, 0.0)


@bare_helper
def _offer(arrival: Record, states: Array, cost: float, parent: int, source: int) -> bool:
    """Keep the cheaper way to arrive, and note the loser if it was on another road."""
    better = cost < arrival.cost
    if arrival.source >= 0:
        margin = abs(arrival.cost - cost)
        loser = arrival.source if better else source
        if better:
            arrival.margin += margin
        distinct = states[unsigned(source)].road != states[unsigned(arrival.source)].road
        if margin < arrival.margin and distinct and not states[loser].overshot:
            arrival.rival, arrival.margin = loser, margin
    if better:
        arrival.cost, arrival.parent, arrival.source = cost, parent, source
    return better


@bare_helper
def _project(points: Array, model: Record, step: Record, edge: Record, label: Record) -> None:
    """Find the edge's nearest point to the fix, and what it would cost to be there."""
    stride = 1 if edge.last > edge.first else -1
    i, origin = widen(edge.first), points[unsigned(edge.first)]
    x, y = offset_of(step, origin.lat, origin.lon)
    least, at = math.inf, i
    while i != edge.last:
        b = points[unsigned(i + stride)]
        next_x, next_y = offset_of(step, b.lat, b.lon)
        squared = _foot(x, y, next_x - x, next_y - y)[1]
        at, least = i if squared < least else at, min(least, squared)
        i, x, y = i + stride, next_x, next_y
    label.projected, label.distance_m, label.misfit = True, math.sqrt(least), math.inf
    label.offset_m = label.east = label.north = label.side_m = 0.0
    if label.distance_m <= radius_of(step, model, edge):
        a, b = points[unsigned(at)], points[unsigned(at + stride)]
        x, y = offset_of(step, a.lat, a.lon)
        next_x, next_y = offset_of(step, b.lat, b.lon)
        span_m, share = abs(b.along_m - a.along_m), _foot(x, y, next_x - x, next_y - y)[0]
        label.offset_m = abs(a.along_m - origin.along_m) + share * span_m
        label.east, label.north = (next_x - x) / (span_m + 1e-9), (next_y - y) / (span_m + 1e-9)
        label.side_m = x * label.north - y * label.east
        label.misfit = misfit(step, model, edge, label)


@bare_helper
def _foot(x: float, y: float, east: float, north: float) -> tuple[float, float]:
    """Where along a segment the origin is nearest, as a share, and its squared distance there."""
    share = min(max(-(x * east + y * north) / (east * east + north * north + 1e-12), 0.0), 1.0)
    return share, (x + share * east) ** 2 + (y + share * north) ** 2
