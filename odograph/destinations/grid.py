"""A spatial hash of states that can grow, and works anywhere on the globe.

A state is filed in the four cells nearest to it, each twice `reach_m` wide, so one cell holds all
states within reach of a position. Entry `e` belongs to state `e >> 2`. To search:

    entry = heads[bucket_at(heads.size, lat, lon, reach_m)]
    while entry >= 0: ...; entry = links[entry]
"""

import math

import numpy as np

from odograph.arrays import Floats, Ints32
from odograph.destinations.observations import LAT, LON
from odograph.geo import METRES_PER_DEGREE
from odograph.jit import kernel

HASH_FACTOR = 2_654_435_761  # of multiplicative hashing: a prime near 2**32 over the golden ratio


@kernel
def _bucket(buckets: int, row: int, lon: float, shift: float, cell_deg: float) -> int:
    """The hash of the cell in `row` that lies `shift` cells east of a longitude."""
    poleward_deg = (abs(row + 0.5) + 0.5) * cell_deg
    columns = max(1, int(360.0 * math.cos(math.radians(poleward_deg)) / cell_deg))
    column = math.floor((lon + 180.0) / 360.0 * columns + shift)
    column += columns if column < 0 else -columns if column >= columns else 0
    return ((row * 1_000_003 + column) * HASH_FACTOR >> 12) & (buckets - 1)


@kernel
def bucket_at(buckets: int, lat: float, lon: float, reach_m: float) -> int:
    """The bucket that holds every state within reach of a position, and perhaps others."""
    cell_deg = 2 * reach_m / METRES_PER_DEGREE
    return _bucket(buckets, math.floor(lat / cell_deg), lon, 0.0, cell_deg)


@kernel
def insert(
    heads: Ints32, links: Ints32, state: int, lat: float, lon: float, reach_m: float
) -> None:
    cell_deg = 2 * reach_m / METRES_PER_DEGREE
    row = math.floor(lat / cell_deg - 0.5)
    for corner in range(4):
        bucket = _bucket(heads.size, row + (corner >> 1), lon, (corner & 1) - 0.5, cell_deg)
        if heads[bucket] >> 2 != state:
            links[4 * state + corner] = heads[bucket]
            heads[bucket] = 4 * state + corner


@kernel
def _fill(heads: Ints32, links: Ints32, states: Floats, reach_m: float) -> None:
    for state in range(len(states)):
        insert(heads, links, state, states[state, LAT], states[state, LON], reach_m)


def index_states(states: Floats, reach_m: float, spare: int = 0) -> tuple[Ints32, Ints32]:
    """The `heads` and `links` of these states, with room to insert `spare` more."""
    heads = np.full(1 << (4 * len(states) + spare).bit_length(), -1, np.int32)
    links = np.empty(4 * (len(states) + spare), np.int32)
    _fill(heads, links, states, float(reach_m))
    return heads, links
