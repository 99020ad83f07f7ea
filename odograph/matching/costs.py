"""The hidden Markov model: what a fix says of a place on a road, and of the route to it."""

import math

from odograph.jit import bare_helper
from odograph.roads.layout import FERRY, RIGHT_ANGLE, Record

STRIDE_SDS = 1.7  # the error of a distance between two fixes
SPARSE_S = 8.0  # over shorter intervals, a change of speed is mostly noise
SPEED_CHANGE_MPS = 12.0  # a greater change costs no more
FERRY_SDS = 4  # how far a boat may stray from its drawn route
SPEEDING_RATIO = 1.4  # to the limit: any faster suggests another road
# A channel may be wrong, so the cost of its error levels off. Here it has risen halfway:
HEADING_HALF = 0.4  # 1 - cosine of the error
ODOMETRY_HALF = 6.0  # squared SDs
PERSISTENCE_GAIN = 0.75  # how far an inherited error is trusted to narrow the variance


@bare_helper
def surprise(squared_sds: float) -> float:
    """The cost of an error under Student's t with 5 degrees of freedom."""
    return 3.0 * math.log(1.0 + 0.2 * squared_sds)


@bare_helper
def radius_of(step: Record, model: Record, edge: Record) -> float:
    """How far from the fix the edge may lie."""
    return FERRY_SDS * model.ferry_noise_m if edge.flags & FERRY else step.radius_m


@bare_helper
def reach_of(step: Record, model: Record, edge: Record, source: Record, slack: float) -> float:
    """How far from the fix the edge may lie, if its `emission` is to cost less than `slack`."""
    if edge.flags & FERRY:
        return FERRY_SDS * model.ferry_noise_m
    cost = slack / step.weight
    sds = 0.9 + cost * (0.55 + 0.06 * cost)  # just above the inverse of `surprise`, up to 14 SDs
    return min(sds * step.noise_m + step.persistence * abs(source.side_m), step.radius_m)


@bare_helper
def relieved(step: Record, model: Record, summed: float) -> float:
    """The cost of a detour, less what a long one is let off."""
    return summed - step.relief * max(summed - model.long_detour_cost, 0.0)


@bare_helper
def misfit(step: Record, model: Record, edge: Record, label: Record) -> float:
    """What being at a label's nearest point costs, apart from its distance to the fix."""
    if edge.flags & FERRY:
        return step.weight * math.log(max(model.ferry_noise_m / step.noise_m, 1.0))
    cost = 0.0
    if step.heading_weight:
        turned = 1.0 - label.east * step.heading_east - label.north * step.heading_north
        cost += step.heading_weight * turned / (turned + HEADING_HALF) * (1 + HEADING_HALF / 2)
    if step.speed_mps > SPEEDING_RATIO * edge.limit_mps:
        excess = step.speed_mps / edge.limit_mps - SPEEDING_RATIO
        cost += model.speeding_cost * min(2.0 * excess, 1.0)
    return step.weight * cost


@bare_helper
def emission(step: Record, model: Record, edge: Record, label: Record, source: Record) -> float:
    """The cost of the fix, given a label's nearest point and the state before.

    Errors persist, the map's as well as the receiver's. So a fix that lies to the same side of the
    road as the last one did is less surprising, and a long offset is not counted over and over.
    """
    squared = label.distance_m * label.distance_m
    if edge.flags & FERRY:
        return label.misfit + step.weight * surprise(squared / model.ferry_noise_m**2)
    kept = step.persistence * (label.east * source.east + label.north * source.north)
    expected_m = kept * source.side_m
    squared += expected_m * (expected_m - 2.0 * label.side_m)
    variance = step.noise_m * step.noise_m * (1.0 - PERSISTENCE_GAIN * kept * kept)
    return label.misfit + step.weight * surprise(squared / variance)


@bare_helper
def metre_cost(step: Record, model: Record, edge: Record) -> float:
    """The cost of driving one metre of an edge, by its class and access."""
    cost = step.rate * model.class_weights[edge.road_class] * model.access_weights[edge.access]
    return cost + step.per_stride * model.access_stride_costs[edge.access]


@bare_helper
def turn_cost(step: Record, model: Record, turn: Record) -> float:
    """The cost of going on to the next edge: its bend, its access, and any ban."""
    cost = turn.bend * (model.turn_cost * (1 / RIGHT_ANGLE)) + (turn.bend > 0) * model.junction_cost
    return cost + model.access_entry_costs[turn.enters] + turn.forbidden * step.forbidden_cost


@bare_helper
def transition(
    step: Record, model: Record, source: Record, summed: float, route_m: float, back_m: float
) -> float:
    """The cost of a route, from the sum over its metres and turns, less the straight line's.

    `back_m` is how far the fix has fallen behind the last one on the same edge.
    """
    cost = relieved(step, model, summed)
    short_m = source.straight_m - route_m
    if short_m > 0:
        cost += step.rate * short_m + step.stride_weight * surprise(
            (short_m / (STRIDE_SDS * step.noise_m)) ** 2
        )
    if back_m > 0:
        cost += step.stride_weight * (
            step.rate * back_m + surprise((back_m / (STRIDE_SDS * step.noise_m)) ** 2)
        )
    if source.skipped:
        return cost
    if step.odometer_m >= 0:
        error = ((route_m - step.odometer_m) / step.odometer_noise_m) ** 2
        cost += model.odometry_cost * error / (error + ODOMETRY_HALF)
    if step.interval_s > SPARSE_S and source.speed_mps >= 0:
        change_mps = abs(route_m / step.interval_s - source.speed_mps)
        cost += model.speed_change_cost * min(change_mps / SPEED_CHANGE_MPS, 1.0)
    return cost
