"""From the probability of each place to answers: points that a trip will end near."""

import math

import numpy as np

from odograph.arrays import Floats, Ints
from odograph.destinations.fleet.options import EAST, NORTH
from odograph.jit import kernel

RADIUS_M = 300.0  # by default, a trip that ends this near a point has gone there: a short walk
WIDEST_RADIUS_M, MOST_ANSWERS = 100_000.0, 24
_EDGE_M = 45.0  # trips end scattered about a place, which blurs the edge of an answer's circle
_EDGES = 5  # this many times as far from the circle, a place is wholly in or out
_WORTH_MOVING = 0.98  # a point between two places must cover a little more than either
_WORTH_OF_NAME = 0.02  # of two points that cover the same, that of the likelier place wins
_BETWEEN = (0.3, 0.5)  # shares of the way from a place to a less likely neighbour
_MOST_NEIGHBOURS = 3
_SAME_PLACE_M = 200.0


@kernel
def best_answers(
    places: Floats, probability: Floats, own: int, radius_m: float, most: int
) -> tuple[Ints, Floats, Floats]:
    """Greedily, the points with the most probability within `radius_m`, counting none twice.

    `places` are in metres, and the first `own` are the driver's. Gives the row of the place that
    each answer is named after, its position and its probability. Two entrances of one site are one
    answer, which stands between them and is named after the likelier.
    """
    owner, moved, points = _options(places, probability, radius_m)
    offsets, within, covers = _covers(points, places, radius_m)
    rows, positions, masses = np.empty(most, np.int64), np.empty((most, 2)), np.empty(most)
    covered, named = np.zeros(len(places)), np.zeros(len(places), np.bool_)
    count = 0
    while count < most:
        best, best_worth, best_mass = -1, 0.0, 0.0
        for k in range(owner.size):
            if named[owner[k]] or covered[owner[k]] > 0.5:
                continue
            mass = 0.0
            for i in range(offsets[k], offsets[k + 1]):
                mass += probability[within[i]] * max(0.0, covers[i] - covered[within[i]])
            worth = mass + _WORTH_OF_NAME * probability[owner[k]]
            worth *= _WORTH_MOVING if moved[k] else 1.0
            if worth > best_worth:
                best, best_worth, best_mass = k, worth, mass
        if best < 0:
            break
        name = owner[best]
        for place in range(own if name >= own else 0):  # the driver's own name for a shared place
            is_same = not named[place] and _apart_m(places, place, owner[best]) < _SAME_PLACE_M
            if is_same and (name >= own or probability[place] > probability[name]):
                name = place
        named[name] = named[owner[best]] = True
        for i in range(offsets[best], offsets[best + 1]):
            covered[within[i]] = max(covered[within[i]], covers[i])
        at, count = count, count + 1
        while at > 0 and masses[at - 1] < best_mass:  # the likeliest stay first
            rows[at], masses[at] = rows[at - 1], masses[at - 1]
            for axis in (EAST, NORTH):
                positions[at, axis] = positions[at - 1, axis]
            at -= 1
        rows[at], masses[at] = name, best_mass
        positions[at, EAST], positions[at, NORTH] = points[best, EAST], points[best, NORTH]
    return rows[:count], positions[:count], masses[:count]


@kernel
def _apart_m(points: Floats, a: int, b: int) -> float:
    east, north = points[a, EAST] - points[b, EAST], points[a, NORTH] - points[b, NORTH]
    return math.sqrt(east * east + north * north)


@kernel
def _options(places: Floats, probability: Floats, radius_m: float) -> tuple[Ints, Ints, Floats]:
    """Points that could be answers: each one's place, whether it lies off it, and its position."""
    likely, rest = np.empty(min(MOST_ANSWERS + 8, len(places)), np.int64), probability.copy()
    for k in range(likely.size):
        likely[k] = rest.argmax()
        rest[likely[k]] = -1.0
    room = likely.size * (1 + _MOST_NEIGHBOURS * len(_BETWEEN))
    owner, moved = np.empty(room, np.int64), np.empty(room, np.int64)
    points, count = np.empty((room, 2)), 0
    for rank, a in enumerate(likely):
        neighbours = 0
        for b in likely[rank:]:
            apart_m = _apart_m(places, int(a), int(b))
            if a == b or (radius_m / 3 < apart_m < 2 * radius_m and neighbours < _MOST_NEIGHBOURS):
                neighbours += a != b
                for share in _BETWEEN:
                    for xy in (EAST, NORTH):
                        points[count, xy] = (1 - share) * places[a, xy] + share * places[b, xy]
                    owner[count], moved[count] = a, a != b
                    count += 1
                    if a == b:
                        break
    return owner[:count], moved[:count], points[:count]


@kernel
def _covers(points: Floats, places: Floats, radius_m: float) -> tuple[Ints, Ints, Floats]:
    """For each point, as offsets: the places near it, and the share of their ends in its circle."""
    offsets = np.zeros(len(points) + 1, np.int64)
    within = np.empty(len(points) * len(places), np.int64)
    covers, count, reach_m = np.empty(within.size), 0, radius_m + _EDGES * _EDGE_M
    for k in range(len(points)):
        for b in range(len(places)):
            east, north = points[k, EAST] - places[b, EAST], points[k, NORTH] - places[b, NORTH]
            if east * east + north * north < reach_m * reach_m:
                beyond = (math.sqrt(east * east + north * north) - radius_m) / _EDGE_M
                within[count], covers[count] = b, 1 / (1 + math.exp(beyond))
                count += 1
        offsets[k + 1] = count
    return offsets, within, covers
