"""Squares of the map, each with a direction through it, in which drivers are compared."""

import math

from odograph.geo import METRES_PER_DEGREE, wrap_deg
from odograph.jit import kernel

SIDE_M = 100.0
_SECTOR_BITS, _COLUMN_BITS = 3, 19
_SECTORS = 1 << _SECTOR_BITS
_BAND_ROWS = 256


@kernel
def square_code(lat: float, lon: float, heading_deg: float) -> int:
    """A number of 41 bits for a square and a sector of the compass; -1 without a heading."""
    if math.isnan(heading_deg):
        return -1
    row = int((min(max(lat, -90.0), 90.0) + 90.0) * METRES_PER_DEGREE / SIDE_M)
    # Bands of rows share a width, so that a road running north stays in one column.
    band_deg = (row // _BAND_ROWS * _BAND_ROWS + _BAND_ROWS // 2) * SIDE_M / METRES_PER_DEGREE
    width_m = METRES_PER_DEGREE * abs(math.sin(math.radians(band_deg)))
    column = int((wrap_deg(lon) + 180.0) * width_m / SIDE_M)
    sector = math.floor(heading_deg * _SECTORS / 360.0 + 0.5) % _SECTORS
    return (row << _COLUMN_BITS | column) << _SECTOR_BITS | sector
