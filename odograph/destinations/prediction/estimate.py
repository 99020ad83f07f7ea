"""One point and one time that sum up where and when a trip will end."""

import math

import numpy as np

from odograph.arrays import Floats
from odograph.destinations.fleet.options import EAST, NORTH
from odograph.destinations.network import QUANTILES
from odograph.destinations.underway import SOON_S
from odograph.jit import kernel

HELD = 0.8  # the probability within an estimate's radius
_STEPS, _HALVINGS = 40, 14
_NEGLIGIBLE = 1e-3
_ODDS_AT_A_TENTH = math.log(9)


@kernel
def central_point(points: Floats, probability: Floats, scatter_m: Floats) -> tuple[float, float]:
    """The point with the least expected distance to the end, by Weiszfeld's iteration."""
    east, north = points[probability.argmax(), EAST], points[probability.argmax(), NORTH]
    for _ in range(_STEPS):
        pull, pull_east, pull_north = 0.0, 0.0, 0.0
        for k in range(probability.size):
            d_east, d_north = points[k, EAST] - east, points[k, NORTH] - north
            weight = probability[k] / math.sqrt(d_east**2 + d_north**2 + scatter_m[k] ** 2)
            pull += weight
            pull_east += weight * d_east
            pull_north += weight * d_north
        # The plain step is short, and any up to twice as long still converges.
        east, north = east + 1.7 * pull_east / pull, north + 1.7 * pull_north / pull
        if pull_east**2 + pull_north**2 < pull**2:  # a step of under a metre
            break
    return east, north


@kernel
def radius_holding(
    points: Floats, probability: Floats, scatter_m: Floats, east: float, north: float
) -> float:
    """The radius round a point that holds the end with the probability `HELD`."""
    away_m = np.empty(probability.size)
    for k in range(probability.size):
        apart2 = (points[k, EAST] - east) ** 2 + (points[k, NORTH] - north) ** 2
        away_m[k] = math.sqrt(apart2 + scatter_m[k] ** 2)
    low_m, high_m = 10.0, 2e7
    for _ in range(_HALVINGS):
        middle_m, held = math.sqrt(low_m * high_m), 0.0
        for k in range(probability.size):
            held += probability[k] * min(
                1.0, max(0.0, 0.5 + (middle_m - away_m[k]) / 3 / scatter_m[k])
            )
        low_m, high_m = (middle_m, high_m) if held < HELD else (low_m, middle_m)
    return high_m


@kernel
def mixed_quantiles(times_s: Floats, probability: Floats) -> Floats:
    """The `QUANTILES` of a mixture, from those of its parts: a row of `times_s` for each.

    A part's logarithm is taken as logistic, with one width below its median and one above.
    """
    logs, found = np.log(SOON_S + times_s), np.empty(QUANTILES.size)
    for q in range(QUANTILES.size):
        low, high = math.log(SOON_S), logs.max() + 1
        for _ in range(_HALVINGS):
            middle, below, total = (low + high) / 2, 0.0, 0.0
            for k in range(probability.size):
                if probability[k] > _NEGLIGIBLE:
                    side = 0 if middle < logs[k, 1] else 2
                    odds = (middle - logs[k, 1]) / (0.01 + abs(logs[k, side] - logs[k, 1]))
                    below += probability[k] / (1 + math.exp(-_ODDS_AT_A_TENTH * odds))
                    total += probability[k]
            low, high = (middle, high) if below < QUANTILES[q] * total else (low, middle)
        found[q] = math.exp(high) - SOON_S
    return found
