"""The circumstances by which trips are counted: where they are, their heading, start and hour.

A context is one square, sector and band of hours of one of the `TABLES`, hashed to a key. A past
trip counts in the context that it falls in. A trip under way reads the neighbouring ones too.
"""

import math

import numpy as np

from odograph.arrays import Floats, Ints
from odograph.destinations.observations import east_scale
from odograph.destinations.underway import SATURDAY, weekday
from odograph.geo import METRES_PER_DEGREE
from odograph.jit import kernel
from odograph.units import DAY_S, HOUR_S

# The side of the square where the trip is, sectors of its heading, the side of the square where it
# began, and bands of a day. With 0, the table takes no account of that.
TABLES = {
    "road": (250, 8, 0, 0),
    "area": (800, 8, 0, 0),
    "area_and_hour": (1600, 8, 0, 6),
    "area_and_start": (700, 0, 1000, 0),
    "start": (0, 0, 200, 0),
    "start_area": (0, 0, 800, 0),
    "start_and_hour": (0, 0, 2000, 8),
    "hour": (0, 0, 0, 12),
}
SHAPES = np.array([*TABLES.values()])
HERE_M, SECTORS, START_M, BANDS = range(4)
NEIGHBOURS = 16
_NIGHT_S = 4 * HOUR_S  # the small hours belong to the day before
_MIXER = 0x2545F4914F6CDD1D


@kernel
def _mix(key: int, value: int) -> int:
    key = (key ^ value) * _MIXER
    return key ^ (key >> 29)


@kernel
def _step(value: float, side: int) -> tuple[int, float]:
    """With `side` -1, the whole number below. With 0 and 1, the two nearest, and their weights."""
    if side < 0:
        return math.floor(value), 1.0
    lower = math.floor(value - 0.5)
    return lower + side, 1 - abs(value - 0.5 - lower - side)


@kernel
def _square(key: int, lat: float, lon: float, side_m: float, corner: int) -> tuple[int, float]:
    row, north = _step(lat * METRES_PER_DEGREE / side_m, corner >> 1)
    scale = east_scale((row + 0.5) * side_m / METRES_PER_DEGREE)
    column, east = _step(lon * scale / side_m, corner & 1 if corner >= 0 else -1)
    return _mix(_mix(key, row), column), north * east


@kernel
def context(
    table: int, here: tuple[float, float, float], start: tuple[float, float, float], neighbour: int
) -> tuple[int, float]:
    """The key and weight of one of the `NEIGHBOURS`, or with -1 of the trip's own context.

    `here` is lat, lon and heading, and `start` is lat, lon and local time.
    """
    here_m, sectors = SHAPES[table, HERE_M], SHAPES[table, SECTORS]
    start_m, bands = SHAPES[table, START_M], SHAPES[table, BANDS]
    own = int(np.int64(-1))  # as a literal, it would have the callees compiled twice
    corner, turn, later = own, own, own
    if neighbour >= 0:
        corner, turn, later = neighbour & 3, neighbour >> 2 & 1, neighbour >> 3
    if (corner > 0 and not here_m + start_m) or (turn > 0 and not sectors) or later > bands:
        return 0, 0.0
    key, weight = _mix(table, own), 1.0
    if here_m:
        key, weight = _square(key, here[0], here[1], here_m, corner)
    if start_m:
        key, share = _square(key, start[0], start[1], start_m, own if here_m else corner)
        weight *= share
    if sectors:
        sector, share = _step(here[2] * sectors / 360 + 0.5, turn)
        key, weight = _mix(key, sector % sectors), weight * share
    if bands:
        band, share = _step((start[2] - _NIGHT_S) / DAY_S * bands, later)
        weekend = weekday((band + 0.5) * DAY_S / bands) >= SATURDAY
        key, weight = _mix(key, 2 * (band % bands) + weekend), weight * share
    return key, weight


@kernel
def passages(table: int, offsets: Ints, points: Floats) -> tuple[Ints, Ints]:
    """Each time that a track entered a context of a table: its key, and the track's point.

    `points` are rows of lat, lon, heading and local time.
    """
    keys, entered, count = np.empty(len(points), np.int64), np.empty(len(points), np.int64), 0
    own = int(np.int64(-1))  # as a literal, it would have the callees compiled twice
    for trip in range(offsets.size - 1):
        first, before = offsets[trip], 0
        start = (points[first, 0], points[first, 1], points[first, 3])
        stop = offsets[trip + 1] - 1
        for i in range(first + 1, stop) if SHAPES[table, HERE_M] else range(first, first + 1):
            key, _ = context(table, (points[i, 0], points[i, 1], points[i, 2]), start, own)
            if key != before:
                keys[count], entered[count], before = key, i, key
                count += 1
    return keys[:count], entered[:count]
