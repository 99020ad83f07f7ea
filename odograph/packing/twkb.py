"""Groups of points as Tiny Well-known Binary, which PostGIS reads with `ST_GeomFromTWKB`."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from odograph.arrays import Array, Floats, Ints, offsets_of, readonly
from odograph.jit import kernel
from odograph.packing.varints import MOST_BYTES, get, get_unsigned, put, put_unsigned
from odograph.ragged import Ragged

PLACES = 7  # of a degree, which is about a centimetre
_LINE, _POINTS = 2, 4
_PRECISION = 2 * PLACES << 4  # the upper half of the first byte, with its sign in the lowest bit
_HAS_MORE_AXES, _HAS_Z_AND_M = 8, 3
_TIME_PLACES = 3


def lines(paths: Ragged) -> list[bytes]:
    """Each group's `lon` and `lat` as a LineString. A lone point is written twice."""
    rows = np.repeat(np.arange(paths.rows), 1 + (paths.lengths == 1)[paths.group])
    points = np.array([paths[name][rows] * 10.0**PLACES for name in ("lon", "lat")])
    headers = np.tile([_LINE | _PRECISION, 0], (len(paths), 1))
    return _blobs(headers, points, offsets_of(paths.lengths + (paths.lengths == 1)))


def read_lines(blobs: Sequence[bytes], offsets: Ints) -> Ragged:
    """The inverse of `lines`, given the offsets of its table."""
    starts = readonly(offsets_of([len(blob) for blob in blobs]))
    lon, lat = _read_lines(np.frombuffer(b"".join(blobs), np.uint8), starts, readonly(offsets))
    return Ragged(offsets, {"lat": lat, "lon": lon})


def timed_points(table: Ragged) -> list[bytes]:
    """Each group as a MultiPoint, with `start_s` as Z and `end_s` as M, to the millisecond."""
    in_parts = table.sums((table["start_s"] % 1 > 0) | (table["end_s"] % 1 > 0)) > 0
    places = _TIME_PLACES * in_parts
    points = [table[name] * 10.0**PLACES for name in ("lon", "lat")]
    points += [table[name] * 10.0 ** places[table.group] for name in ("start_s", "end_s")]
    headers = np.tile([_POINTS | _PRECISION, _HAS_MORE_AXES, _HAS_Z_AND_M], (len(table), 1))
    headers[:, 2] |= places << 2 | places << 5
    return _blobs(headers, np.array(points), table.offsets)


def _blobs(headers: Ints, points: Floats, offsets: Ints) -> list[bytes]:
    data, ends = _write(
        headers.astype(np.uint8), np.rint(points).astype(np.int64), readonly(offsets)
    )
    return [data[start:end].tobytes() for start, end in pairwise(ends.tolist())]


@kernel
def _write(headers: Array, points: Ints, offsets: Ints) -> tuple[Array, Ints]:
    """`points` has a row for each axis."""
    data = np.empty(headers.size + MOST_BYTES * (len(headers) + points.size), np.uint8)
    ends, at = np.zeros(offsets.size, np.int64), 0
    for group in range(len(headers)):
        first, stop = offsets[group], offsets[group + 1]
        data[at : at + headers.shape[1]] = headers[group]
        at = put_unsigned(data, at + headers.shape[1], stop - first)
        for row in range(first, stop):
            for axis in range(len(points)):
                at = put(
                    data, at, points[axis, row] - (points[axis, row - 1] if row > first else 0)
                )
        ends[group + 1] = at
    return data, ends


@kernel
def _read_lines(data: Array, starts: Ints, offsets: Ints) -> Floats:
    points = np.empty((2, offsets[-1]))
    for group in range(offsets.size - 1):
        x, y, at = 0, 0, get_unsigned(data, starts[group] + 2)[1]
        for row in range(offsets[group], offsets[group + 1]):
            east, at = get(data, at)
            north, at = get(data, at)
            x, y = x + east, y + north
            points[0, row], points[1, row] = x / 10.0**PLACES, y / 10.0**PLACES
    return points
