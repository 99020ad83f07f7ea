"""A road network, ready for matching."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from odograph.archive import Contents, Stored
from odograph.arrays import Array, Bools, Floats, readonly
from odograph.roads.edges import cut_ways
from odograph.roads.frames import network_frame
from odograph.roads.grid import any_near, cell_centres, index_pieces
from odograph.roads.layout import EDGE, POINT, TURN, Graph, WayTable
from odograph.roads.legal_limits import with_legal_limits
from odograph.roads.turns import join_edges
from odograph.roads.ways import Ways

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

_TYPES = {"edges": EDGE, "points": POINT, "turns": TURN, "cells": np.dtype(np.int64)}


@dataclass(frozen=True, eq=False)
class Roads(Stored):
    """The ways as they were read, and the graph made of them. `Roads.load` maps a saved one."""

    KIND = "road network"
    FORMAT = 2

    ways: Ways
    graph: Graph

    @classmethod
    def build(cls, ways: Ways) -> Self:
        points, edges, bearings = cut_ways(ways)
        cells = index_pieces(edges, points)
        edges, turns = join_edges(ways, edges, bearings)
        return cls(ways, Graph(*map(readonly, (edges, points, turns, cells))))

    def __repr__(self) -> str:
        return f"<roads: {len(self.ways):,} ways, {len(self.graph.edges):,} directed edges>"

    def covers(self, lat: ArrayLike, lon: ArrayLike, within_m: float = 200.0) -> Bools:
        """Whether each position has a road near it. Roads up to 200 m farther off may count."""
        lat, lon = readonly(lat, np.float64), readonly(lon, np.float64)
        return any_near(self.graph.cells, lat, lon, float(within_m))

    def footprint(self) -> tuple[Floats, Floats]:
        """Latitudes and longitudes, about 100 m apart, of everywhere that has a road."""
        return cell_centres(self.graph.cells)

    def frame(self) -> "GeoDataFrame":
        """A row for each edge: a way between two junctions, in a direction that may be driven.

        `limit_mps` is a car's, apart from limits that depend on the clock: NaN if unknown, and
        infinite if there is none. Where `limit_source` is `inferred`, it is a ceiling.
        """
        return network_frame(self.ways, self.graph)

    @cached_property
    def way_table(self) -> WayTable:
        limits = self.ways.limits
        arrays: list[Array] = [self.ways.way_id, limits.profile, *limits.untimed()]
        return WayTable(*map(readonly, arrays))

    @cached_property
    def has_schedule(self) -> Bools:
        """Whether each way's limit depends on the clock, and False at -1 for no way."""
        limits = self.ways.limits
        return np.append(np.isin(limits.profile, list(limits.timed_profiles)), False)

    @cached_property
    def limits_vary_by_vehicle(self) -> bool:
        limits = self.ways.limits
        tables = limits.limit_mps, limits.source
        alike = all(np.array_equal(t[..., 1:], t[..., :-1], equal_nan=True) for t in tables)
        return bool(limits.schedules) or not alike

    def contents(self) -> Contents:
        meta, arrays = self.ways.contents()
        graph = {f"graph.{name}": a.view(np.uint8) for name, a in self.graph._asdict().items()}
        return Contents(meta, {**arrays, **graph})

    @classmethod
    def restore(cls, contents: Contents) -> Self:
        arrays = (contents.arrays[f"graph.{name}"].view(_TYPES[name]) for name in Graph._fields)
        return cls(Ways.restore(contents), Graph(*map(readonly, arrays)))

    @classmethod
    def upgrade(cls, contents: Contents, format: int) -> Self:
        """Format 1 has the mapped limits only, and none of the tags that hint at others."""
        ways = Ways.restore(contents)
        return cls.build(with_legal_limits(ways, np.zeros(len(ways), np.uint8)))
