"""From the probability of each place to answers: points that a trip will end near."""

import math

import numpy as np

from odograph.arrays import Bools, Floats, Ints
from odograph.destinations.observations import LAT, LON
from odograph.geo import distance_m, wrap_deg
from odograph.jit import kernel

RADIUS_M = 300.0  # by default, a trip that ends this near a point has gone there: a short walk
_EDGE_M = 45.0  # trips end scattered about a place, which blurs the edge of an answer's circle
_WORTH_MOVING = 0.98  # a point between two places must cover a little more than either
_WORTH_OF_NAME = 0.02  # of two points that cover the same, that of the likelier place wins
_BETWEEN = (0.3, 0.5)  # shares of the way from a place to a less likely neighbour


@kernel
def best_answers(
    centres: Floats, probability: Floats, radius_m: float, most: int
) -> tuple[Ints, Floats, Floats]:
    """Greedily, the points with the most probability within `radius_m`, counting none twice.

    Gives each one's row of `centres`, position and probability. Two entrances of one site are one
    answer, which stands between them and is named after the likelier.
    """
    owner, moved, points = _options(centres, probability, radius_m)
    covers = _covers(points, centres, radius_m)
    n = len(centres)
    most = min(most, n)
    rows, positions, masses = np.empty(most, np.int64), np.empty((most, 2)), np.empty(most)
    covered, named = np.zeros(n), np.zeros(n, np.bool_)
    count = 0
    while count < most:
        best, best_worth, best_mass = -1, 0.0, 0.0
        for k in range(owner.size):
            if named[owner[k]] or covered[owner[k]] > 0.5:
                continue
            mass = 0.0
            for place in range(n):
                mass += probability[place] * max(0.0, covers[k, place] - covered[place])
            worth = mass + _WORTH_OF_NAME * probability[owner[k]]
            worth *= _WORTH_MOVING if moved[k] else 1.0
            if worth > best_worth:
                best, best_worth, best_mass = k, worth, mass
        if best < 0:
            break
        named[owner[best]] = True
        for place in range(n):
            covered[place] = max(covered[place], covers[best, place])
        at, count = count, count + 1
        while at > 0 and masses[at - 1] < best_mass:  # the likeliest stay first
            rows[at], masses[at] = rows[at - 1], masses[at - 1]
            positions[at, LAT], positions[at, LON] = positions[at - 1, LAT], positions[at - 1, LON]
            at -= 1
        rows[at], masses[at] = owner[best], best_mass
        positions[at, LAT], positions[at, LON] = points[best, LAT], points[best, LON]
    return rows[:count], positions[:count], masses[:count]


@kernel
def _options(centres: Floats, probability: Floats, radius_m: float) -> tuple[Ints, Bools, Floats]:
    """Points that could be answers: each one's place, whether it lies off it, and its position."""
    n = len(centres)
    owner, moved = np.empty(n * n, np.int64), np.empty(n * n, np.bool_)
    points, count = np.empty((n * n, 2)), 0
    for a in range(n):
        for b in range(n):
            apart_m = distance_m(centres[a, LAT], centres[a, LON], centres[b, LAT], centres[b, LON])
            if a == b or (probability[b] < probability[a] and apart_m < 2 * radius_m):
                for share in _BETWEEN:
                    d_lon = wrap_deg(centres[b, LON] - centres[a, LON])
                    points[count, LAT] = (1 - share) * centres[a, LAT] + share * centres[b, LAT]
                    points[count, LON] = wrap_deg(centres[a, LON] + share * d_lon)
                    owner[count], moved[count] = a, a != b
                    count += 1
                    if a == b:
                        break
    return owner[:count], moved[:count], points[:count]


@kernel
def _covers(points: Floats, centres: Floats, radius_m: float) -> Floats:
    """(points, places): the share of a place's trips that end within the radius of a point."""
    covers = np.zeros((len(points), len(centres)))
    for k in range(len(points)):
        for b in range(len(centres)):
            apart_m = distance_m(points[k, LAT], points[k, LON], centres[b, LAT], centres[b, LON])
            if apart_m < radius_m + 6 * _EDGE_M:
                covers[k, b] = 1 / (1 + math.exp((apart_m - radius_m) / _EDGE_M))
    return covers
