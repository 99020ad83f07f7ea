"""Distances where there is no road to follow: along the path of the fixes, less their jitter."""

import math

import numpy as np

from odograph.arrays import Bools, Floats, Floats32, Ints
from odograph.geo import distance_m, offset_m
from odograph.jit import kernel

JITTER_M = 10.0  # a fix nearer than this to the last corner is no corner
STANDING_MPS = 0.3


@kernel
def make_monotone(values: Floats, start: int, stop: int, blocks: Ints) -> None:
    """Replace a range by the nearest never-decreasing one (pool adjacent violators)."""
    # Each pool keeps its mean in its last value, and `blocks` there holds its first index.
    for i in range(start, stop):
        first = i
        while first > start and values[first - 1] > values[i]:
            earlier = blocks[first - 1]
            values[i] += (values[first - 1] - values[i]) * (first - earlier) / (i + 1 - earlier)
            first = earlier
        blocks[i] = first
    last = stop - 1
    while last > start:
        for i in range(blocks[last], last):
            values[i] = values[last]
        last = blocks[last] - 1


@kernel
def own_path(
    lat: Floats, lon: Floats, speed_mps: Floats32, along_m: Floats, corner: Bools, blocks: Ints
) -> None:
    """Fill in each fix's distance along the fixes' own path, and whether it is a corner of it."""
    last, along_m[0], corner[0] = 0, 0.0, True
    for i in range(1, lat.size):
        chord_m = distance_m(lat[last], lon[last], lat[i], lon[i])
        standing = speed_mps.size > 0 and speed_mps[i] + speed_mps[i - 1] < 2 * STANDING_MPS
        corner[i] = chord_m >= (3 * JITTER_M if standing else JITTER_M) or i == lat.size - 1
        if not corner[i]:
            continue
        if i > last + 1:
            east, north = offset_m(lat[last], lon[last], lat[i], lon[i])
            for j in range(last + 1, i):
                x, y = offset_m(lat[last], lon[last], lat[j], lon[j])
                along_m[j] = (x * east + y * north) / (math.hypot(east, north) + 1e-9)
            make_monotone(along_m, last + 1, i, blocks)
            for j in range(last + 1, i):
                along_m[j] = along_m[last] + min(max(along_m[j], 0.0), chord_m)
        along_m[i], last = along_m[last] + chord_m, i


@kernel
def own_paths(offsets: Ints, lat: Floats, lon: Floats, speed_mps: Floats32) -> tuple[Floats, Bools]:
    """`own_path` for each trip. The speeds may be empty."""
    along_m, corner = np.empty(lat.size), np.empty(lat.size, np.bool_)
    blocks = np.empty(lat.size, np.int64)
    for trip in range(offsets.size - 1):
        a, b = offsets[trip], offsets[trip + 1]
        own_path(lat[a:b], lon[a:b], speed_mps[a:b], along_m[a:b], corner[a:b], blocks)
    return along_m, corner
