"""The spatial index: one sorted integer for each cell of the globe that a piece passes through."""

import math

import numpy as np

from odograph.arrays import Array, Bools, Floats, Ints
from odograph.errors import InputError
from odograph.geo import METRES_PER_DEGREE, wrap_deg
from odograph.jit import kernel

CELLS_PER_DEGREE = 1024
COLUMNS = 360 * CELLS_PER_DEGREE
PIECE_BITS = 26
SAMPLE_M = 40.0  # pieces are filed under points at most this far apart


def index_pieces(edges: Array, points: Array) -> Ints:
    """The sorted entries: a cell's number in the high bits, and a piece's in `PIECE_BITS`."""
    if len(edges) // 2 > 1 << PIECE_BITS:
        raise InputError(
            "network_too_large",
            f"A network holds at most {1 << PIECE_BITS:,} stretches of road. Use smaller extracts.",
        )
    cells = np.empty(_sample(edges, points, np.empty(0, np.int64)), np.int64)
    _sample(edges, points, cells)
    cells.sort()
    return cells


def cell_centres(cells: Ints) -> tuple[Floats, Floats]:
    """The latitude and longitude of each cell that has a road."""
    cell = cells >> PIECE_BITS
    row, column = np.divmod(cell[np.diff(cell, prepend=-1) > 0], COLUMNS)
    return (row + 0.5) / CELLS_PER_DEGREE - 90, (column + 0.5) / CELLS_PER_DEGREE - 180


@kernel
def _row(lat: float) -> int:
    return math.floor((lat + 90.0) * CELLS_PER_DEGREE)


@kernel
def _column(lon: float) -> int:
    return math.floor((lon + 180.0) * CELLS_PER_DEGREE) % COLUMNS


@kernel
def _sample(edges: Array, points: Array, cells: Ints) -> int:
    """Count the entries, and write them if there is room."""
    count, previous = 0, -1
    for piece in range(edges.size // 2):
        for i in range(edges[2 * piece].first, edges[2 * piece].last):
            a, b = points[i], points[i + 1]
            steps = int((b.along_m - a.along_m) / SAMPLE_M) + 1
            north, east = (b.lat - a.lat) / steps, wrap_deg(b.lon - a.lon) / steps
            for step in range(steps + 1):
                cell = _row(a.lat + step * north) * COLUMNS + _column(a.lon + step * east)
                entry = cell << PIECE_BITS | piece
                if entry != previous:
                    if cells.size:
                        cells[count] = entry
                    count, previous = count + 1, entry
    return count


@kernel
def pieces_near(cells: Ints, lat: float, lon: float, radius_m: float, found: Ints) -> int:
    """Fill `found` with the pieces within the radius, and some beyond it, some more than once."""
    reach = (radius_m + SAMPLE_M / 2) / METRES_PER_DEGREE
    across = min(reach / math.cos(math.radians(min(abs(lat) + reach, 90.0))), 179.999)
    west, east = _column(lon - across), _column(lon + across)
    count = 0
    for row in range(_row(lat - reach), _row(lat + reach) + 1):
        for side in range(1 + (west > east)):  # two runs of columns at the antimeridian
            start = (row * COLUMNS + (0 if side else west)) << PIECE_BITS
            stop = (row * COLUMNS + (east + 1 if side or west <= east else COLUMNS)) << PIECE_BITS
            low, high = 0, cells.size
            while low < high:
                middle = (low + high) >> 1
                low, high = (middle + 1, high) if cells[middle] < start else (low, middle)
            while low < cells.size and cells[low] < stop and count < found.size:
                found[count] = cells[low] & ((1 << PIECE_BITS) - 1)
                low, count = low + 1, count + 1
    return count


@kernel
def any_near(cells: Ints, lat: Floats, lon: Floats, radius_m: float) -> Bools:
    near, found = np.empty(lat.size, np.bool_), np.empty(1, np.int64)
    for i in range(lat.size):
        known = math.isfinite(lat[i] + lon[i])
        near[i] = known and pieces_near(cells, lat[i], lon[i], radius_m, found) > 0
    return near
