"""What lies around each way: how much road, with what limits, and which ways it leads on to."""

from typing import NamedTuple

import numpy as np

from odograph.arrays import Array, Bools, Floats, Floats32, Ints, Ints32, ranges
from odograph.geo import METRES_PER_DEGREE, distances_m, wrapped_deg
from odograph.ragged import Ragged

_SAMPLE_M = 80.0
_SIDE = 1 << 20  # more rows and columns than any grid here has


class Samples(NamedTuple):
    """Points along the ways, in order of way, close enough together to stand for them."""

    lat: Floats32
    lon: Floats32
    length_m: Floats32  # of the road that each stands for
    way: Ints32

    @staticmethod
    def along(nodes: Ragged) -> "Samples":
        start = np.flatnonzero(np.diff(nodes.group) == 0)
        lat, lon = nodes["lat"][start], nodes["lon"][start]
        north, east = nodes["lat"][start + 1] - lat, wrapped_deg(nodes["lon"][start + 1] - lon)
        length_m = METRES_PER_DEGREE * np.hypot(north, east * np.cos(np.radians(lat)))
        counts = (length_m // _SAMPLE_M).astype(np.int64) + 1
        share = (ranges(np.zeros_like(counts), counts) + 0.5).astype(np.float32)

        def repeated(values: Array) -> Floats32:
            return np.repeat(values.astype(np.float32), counts)

        return Samples(
            repeated(lat) + share * repeated(north / counts),
            repeated(lon) + share * repeated(east / counts),
            repeated(length_m / counts),
            np.repeat(nodes.group[start].astype(np.int32), counts),
        )

    def way_lengths_m(self) -> Array:
        return np.bincount(self.way, self.length_m)


class Squares:
    """A square round each sample: its cell of a grid, and `reach` more cells on each side.

    If `layer` gives each way a number, a square holds only the ways with the same number.
    """

    def __init__(
        self, samples: Samples, cell_m: float, reach: int, layer: Ints | None = None
    ) -> None:
        self._samples, cell_deg = samples, cell_m / METRES_PER_DEGREE
        self._first = np.flatnonzero(np.diff(samples.way, prepend=-1))
        key = ((samples.lat + 90) / cell_deg).astype(np.int64) * _SIDE
        key += ((samples.lon + 180) / cell_deg).astype(np.int64)
        if layer is not None:
            key += (layer * _SIDE**2)[samples.way]
        self._cells, self._cell = np.unique(key, return_inverse=True)
        # Cells narrow towards the poles, so more of them make the same width.
        lat = self._cells // _SIDE % _SIDE * cell_deg - 90
        narrowing = np.cos(np.radians(lat.clip(-85, 85)))
        self._rows, self._across = range(-reach, reach + 1), np.rint(reach / narrowing).astype(int)
        self._area_km2 = len(self._rows) * (2 * self._across + 1) * narrowing * (cell_m / 1e3) ** 2

    def least_density(self, counted: Bools) -> Floats:
        """For each way, the km of `counted` ways per km², where there are fewest along it."""
        length_m = np.bincount(self._cell, self._samples.length_m * counted[self._samples.way])
        density = self._over_squares(np.add, length_m) / 1e3 / self._area_km2
        return np.minimum.reduceat(density[self._cell], self._first)

    def highest(self, values: Array) -> Floats:
        """For each way, the highest value of any way near any part of it. NaN counts as 0."""
        in_cell = np.zeros(len(self._cells))
        np.maximum.at(in_cell, self._cell, np.fmax(values, 0, dtype=float)[self._samples.way])
        return np.maximum.reduceat(self._over_squares(np.maximum, in_cell)[self._cell], self._first)

    def _over_squares(self, combine: np.ufunc, in_cell: Array) -> Floats:
        result, padded = np.zeros(len(in_cell)), np.append(in_cell, 0)
        for row in self._rows:
            middle = self._cells + row * _SIDE
            start = self._cells.searchsorted(middle - self._across)
            stop = self._cells.searchsorted(middle + self._across, "right")
            in_row = combine.reduceat(padded, np.column_stack([start, stop]).ravel())[::2]
            combine(result, in_row, out=result, where=start < stop)
        return result


def side_streets(nodes: Ragged, is_street: Bools) -> tuple[Ints, Floats]:
    """For each way, at how many nodes it meets a street, and the longest it runs between them."""
    meets = np.isin(nodes["node_id"], nodes["node_id"][is_street[nodes.group]])
    lat, lon, first = nodes["lat"], nodes["lon"], nodes.offsets[:-1]
    step_m = distances_m(np.roll(lat, 1), np.roll(lon, 1), lat, lon)
    step_m[first] = 0
    begins = np.roll(meets, 1)
    begins[first] = True
    run_m = np.add.reduceat(step_m, np.flatnonzero(begins))
    return nodes.sums(meets), np.maximum.reduceat(run_m, np.cumsum(begins)[first] - 1)


def end_to_end(nodes: Ragged) -> tuple[Ints, Ints, Bools]:
    """Each pair of ways that share an end, in both orders, and whether it is the first's last."""
    ends = np.concatenate([nodes.first("node_id"), nodes.last("node_id")])
    order = np.argsort(ends, kind="stable")
    ends = ends[order]
    first = ends.searchsorted(ends)
    counts = ends.searchsorted(ends, "right") - first
    last, one = np.divmod(np.repeat(order, counts), len(nodes))
    other = order[ranges(first, counts)] % len(nodes)
    return one[one != other], other[one != other], last[one != other] > 0
