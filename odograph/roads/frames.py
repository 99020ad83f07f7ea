"""The edges of a network as users see them: from one junction to the next, in one direction.

The graph cuts these into shorter pieces, and copies some for turn restrictions. An `edge_id` is the
graph's number for the piece that comes first in the order of the way's nodes.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from odograph.arrays import Array, Ints, offsets_of, ranges
from odograph.geometry import lines, points_between, with_shapes
from odograph.ragged import Ragged
from odograph.roads.layout import Graph
from odograph.roads.limits import LIMIT_SOURCES
from odograph.roads.ways import ROAD_CLASSES, WayFlag, Ways

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

DIRECTIONS = ("forward", "backward")


def network_frame(ways: Ways, graph: Graph) -> "GeoDataFrame":
    """Every edge that may be driven."""
    forward = graph.edges[::2]
    original = forward["twin"] == 2 * np.arange(len(forward)) + 1
    firsts = 2 * np.flatnonzero(original & forward["from_junction"])
    edge_id = np.column_stack([firsts, firsts + 1]).ravel()
    allowed = np.column_stack([ways.has(WayFlag.FORWARD), ways.has(WayFlag.BACKWARD)])
    edge_id = edge_id[allowed[graph.edges["entry"][edge_id], edge_id & 1]]
    entry, backward = graph.edges["entry"][edge_id], edge_id & 1
    limit_mps, source = ways.limits.at(entry, backward)
    columns = {
        "way_id": ways.way_id[entry],
        "direction": pd.Categorical.from_codes(backward, DIRECTIONS),
        **edge_columns(ways, graph, edge_id),
        "road_class": pd.Categorical.from_codes(ways.road_class[entry], ROAD_CLASSES),
        "limit_mps": limit_mps,
        "limit_source": pd.Categorical.from_codes(source, LIMIT_SOURCES),
    }
    return with_shapes(pd.DataFrame(columns), edge_lines(ways, graph, edge_id))


def edge_ids(graph: Graph, numbers: Array) -> Ints:
    """The edge that each of these directed pieces, or copies of one, belongs to."""
    own = graph.edges["twin"][numbers].astype(np.int64) ^ 1
    return _walk_to_junction(graph, own & ~1, -2) | own & 1


def edge_columns(ways: Ways, graph: Graph, edge_id: Ints) -> dict[str, Any]:
    """Each edge's id, name, and the OpenStreetMap nodes at its ends."""
    first, last = _ends(graph, edge_id)
    return {
        "edge_id": edge_id,
        "name": pd.array(ways.names(graph.edges["entry"][edge_id]), "str"),
        "from_node": ways.nodes["node_id"][first],
        "to_node": ways.nodes["node_id"][last],
    }


def edge_lines(ways: Ways, graph: Graph, edge_id: Ints) -> Array:
    """Each edge, drawn in its direction."""
    return lines(points_between(ways.nodes, *_ends(graph, edge_id)))


def named_ways(ways: Ways, way_id: Ints, backward: Array) -> tuple[list[str | None], Array]:
    """The name of each way, and all of it drawn in that direction. None if it is not here."""
    entries = np.flatnonzero(np.isin(ways.way_id, way_id))
    entries = entries[np.argsort(ways.way_id[entries], kind="stable")]
    start, stop = (ways.way_id[entries].searchsorted(way_id, side) for side in ("left", "right"))
    entry, owner = entries[ranges(start, stop - start)], Ragged(offsets_of(stop - start), {}).group
    ends = np.stack([ways.nodes.offsets[entry], ways.nodes.offsets[entry + 1] - 1])
    points = points_between(ways.nodes, *np.where(backward[owner], ends[::-1], ends))
    names = np.full(len(way_id), None)
    names[stop > start] = ways.names(entries[start[stop > start]])
    return names.tolist(), lines(points, owner, len(way_id))


def _ends(graph: Graph, edge_id: Ints) -> tuple[Ints, Ints]:
    """The rows of `Ways.nodes` at which each edge begins and ends."""
    begins = graph.edges["first"][edge_id & ~1].astype(np.int64)
    ends = graph.edges["first"][_walk_to_junction(graph, edge_id | 1, 2)].astype(np.int64)
    return np.where(edge_id & 1, ends, begins), np.where(edge_id & 1, begins, ends)


def _walk_to_junction(graph: Graph, numbers: Ints, step: int) -> Ints:
    """From each directed piece, go back along its way to one that starts at a junction."""
    numbers, pending = numbers.copy(), np.arange(len(numbers))
    while len(pending := pending[~graph.edges["from_junction"][numbers[pending]]]):
        numbers[pending] += step
    return numbers
