"""Geometry on the sphere, for scalars inside kernels. Positions are WGS 84 degrees."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from odograph.arrays import Floats, readonly
from odograph.jit import kernel

EARTH_RADIUS_M = 6_371_008.8
METRES_PER_DEGREE = EARTH_RADIUS_M * math.pi / 180


@kernel
def wrap_deg(angle_deg: float) -> float:
    """The same angle, or difference of longitudes, in [-180, 180)."""
    return angle_deg - 360.0 * math.floor((angle_deg + 180.0) / 360.0)


def wrapped_deg(angles_deg: Any) -> Any:
    """`wrap_deg` of an array or a column."""
    return (angles_deg + 180) % 360 - 180


@kernel
def offset_m(lat0: float, lon0: float, lat: float, lon: float) -> tuple[float, float]:
    """East and north from one position to a nearby one."""
    east = wrap_deg(lon - lon0) * math.cos(math.radians(0.5 * (lat0 + lat)))
    return east * METRES_PER_DEGREE, (lat - lat0) * METRES_PER_DEGREE


@kernel
def distance_m(lat0: float, lon0: float, lat: float, lon: float) -> float:
    """Great-circle distance. Within a few kilometres the plane agrees to a millimetre."""
    if abs(lat - lat0) + abs(lon - lon0) < 0.05:
        east, north = offset_m(lat0, lon0, lat, lon)
        return math.sqrt(east * east + north * north)
    across = math.sin(math.radians(lon - lon0) / 2) ** 2
    haversine = math.sin(math.radians(lat - lat0) / 2) ** 2 + across * math.cos(
        math.radians(lat0)
    ) * math.cos(math.radians(lat))
    return 2 * EARTH_RADIUS_M * math.asin(min(1.0, math.sqrt(haversine)))


@kernel
def bearing_deg(lat0: float, lon0: float, lat: float, lon: float) -> float:
    """Heading towards a nearby position, clockwise from north, in [0, 360)."""
    east, north = offset_m(lat0, lon0, lat, lon)
    return (math.degrees(math.atan2(east, north)) + 360.0) % 360.0


def distances_m(lat0: ArrayLike, lon0: ArrayLike, lat: ArrayLike, lon: ArrayLike) -> Floats:
    """`distance_m` over arrays that broadcast together."""
    arrays = np.broadcast_arrays(lat0, lon0, lat, lon)
    flat = (readonly(array.ravel(), np.float64) for array in arrays)
    return _distances_m(*flat).reshape(arrays[0].shape)


@kernel
def _distances_m(lat0: Floats, lon0: Floats, lat: Floats, lon: Floats) -> Floats:
    out = np.empty(lat.size)
    for i in range(lat.size):
        out[i] = distance_m(lat0[i], lon0[i], lat[i], lon[i])
    return out
