"""The places where several drivers' trips end, grouped into zones and those into regions."""

from typing import NamedTuple

import numpy as np

from odograph.arrays import Floats, Ints
from odograph.destinations.observations import LAT, LON, OBSERVATION_COLUMNS
from odograph.destinations.states import STATE_COLUMNS, dp_means_pass
from odograph.geo import wrapped_deg

FEWEST_DRIVERS = 3  # nothing is kept that fewer have in common
ANYWHERE, UNSHARED = 0, 1  # the first two nodes: the root, and its child for ends at no place
_PLACE_M, _ZONE_M, _REGION_M = 150.0, 500.0, 1500.0
_DISTRICT_DEG = 0.25


class Tree(NamedTuple):
    """Nodes are the root, `UNSHARED`, regions, zones and places. Parents precede children."""

    parent: Ints
    places: Floats  # lat and lon of the last nodes
    node: Ints  # of each end


def shared_places(ends: Floats, driver: Ints) -> Tree:
    """From rows of lat and lon. Drivers count alike in a position, however often each went."""
    centres, place = _clusters(ends, _PLACE_M)
    shift = wrapped_deg(ends - centres[place])
    _, first, pair, trips = np.unique(
        place << 32 | driver, return_index=True, return_inverse=True, return_counts=True
    )
    drivers = np.bincount(place[first], minlength=len(centres))
    for axis in (LAT, LON):
        centres[:, axis] += np.bincount(place, shift[:, axis] / trips[pair]) / drivers
    shared = np.flatnonzero(drivers >= FEWEST_DRIVERS)
    shared = shared[np.argsort(-drivers[shared], kind="stable")]
    zones, zone = _clusters(centres[shared], _ZONE_M)
    regions, region = _clusters(zones, _REGION_M)

    order = np.lexsort((zone, region[zone]))  # neighbours stay together
    first_zone = 2 + len(regions)
    parent = np.concatenate([np.zeros(first_zone, int), 2 + region, first_zone + zone[order]])
    node = np.full(len(centres), UNSHARED)
    node[shared[order]] = first_zone + len(zones) + np.arange(shared.size)
    return Tree(parent, wrapped_deg(centres[shared[order]]), node[place])


def shared_districts(ends: Floats, driver: Ints) -> Floats:
    """The middles of the squares of a fixed, coarse grid in which enough drivers' trips end."""
    row, column = np.floor((ends + 180) / _DISTRICT_DEG).astype(np.int64).T
    squares, drivers = np.unique(
        np.unique(row << 48 | column << 32 | driver) >> 32, return_counts=True
    )
    shared = np.column_stack(np.divmod(squares[drivers >= FEWEST_DRIVERS], 1 << 16))
    return (shared + 0.5) * _DISTRICT_DEG - 180


def _clusters(points: Floats, radius_m: float) -> tuple[Floats, Ints]:
    rows = np.zeros((len(points), OBSERVATION_COLUMNS))
    rows[:, :2] = points
    none = np.empty((0, STATE_COLUMNS))
    states, cluster = dp_means_pass(none, rows, radius_m, 0.0, online=True)
    return states[:, :2].copy(), cluster.astype(np.int64)
