"""Read the roads of an OSMnx graph, simplified or not, projected or not."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import numpy as np

from odograph.arrays import offsets_of
from odograph.errors import InputError
from odograph.ragged import Ragged
from odograph.roads.assembly import Lines, tagged_lines
from odograph.roads.tags import HIGHWAYS, KEYS, NAME_KEYS, implied_oneway

MAX_GRAPHML_BYTES = 512 << 20  # networkx needs about ten times a file's size in memory
_READ = frozenset(KEYS + NAME_KEYS)
_ADVICE = "Save the graph with osmnx.save_graphml, or use an .osm.pbf extract."


def read_graphml(path: Path) -> Lines:
    import networkx
    import osmnx
    import shapely.errors

    malformed = (ParseError, networkx.NetworkXError, shapely.errors.ShapelyError)
    if path.stat().st_size > MAX_GRAPHML_BYTES:
        detail = f"GraphML may be up to {MAX_GRAPHML_BYTES >> 20} MB. Use an .osm.pbf extract."
        raise InputError("network_too_large", detail)
    try:
        graph = osmnx.load_graphml(path)
    except (*malformed, ValueError, KeyError) as error:
        raise InputError(
            "bad_roads", f"This GraphML cannot be read ({error}). {_ADVICE}"
        ) from error
    return graph_lines(graph)


class _Street(NamedTuple):
    way_id: int
    tags: dict[str, str]
    start: int
    end: int
    points: list[tuple[float, float]]  # x, y


def graph_lines(graph: Any) -> Lines:
    """The ways that OSMnx cut into edges, put together again."""
    import pyproj

    if not all("x" in node and "y" in node for node in graph.nodes.values()):
        raise InputError("bad_roads", f"This graph's nodes have no x and y. {_ADVICE}")
    runs = list(_runs(_streets(graph)))
    points, node_id, lengths = [], [], []
    own_ids = count(-1, -1)  # the points along an edge are shared with no other
    for run in runs:
        points.append(run[0].points[0])
        node_id.append(run[0].start)
        for street in run:
            points += street.points[1:]
            node_id += [*islice(own_ids, len(street.points) - 2), street.end]
        lengths.append(1 + sum(len(street.points) - 1 for street in run))
    try:
        to_degrees = pyproj.Transformer.from_crs(graph.graph.get("crs", 4326), 4326, always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise InputError("bad_roads", f"This graph's crs is unknown. {_ADVICE}") from error
    lon, lat = to_degrees.transform(*np.reshape(points, (-1, 2)).T)
    columns = {"node_id": np.array(node_id, np.int64), "lat": lat, "lon": lon}
    nodes = Ragged(offsets_of(lengths), columns)
    return tagged_lines(nodes, [run[0].way_id for run in runs], [run[0].tags for run in runs])


def _streets(graph: Any) -> list[_Street]:
    """The edges, with the two of a two-way street as one."""
    has_osm_ids = all(isinstance(node, int) and 0 <= node < 2**63 for node in graph.nodes)
    number = {node: node if has_osm_ids else index for index, node in enumerate(graph.nodes)}
    streets: list[_Street] = []
    unpaired: dict[tuple[Any, ...], list[dict[str, str]]] = defaultdict(list)
    # Edges that follow their way's own direction come first, since `:forward` tags refer to it.
    for u, v, edge in sorted(graph.edges(data=True), key=lambda e: e[2].get("reversed") is True):
        if not graph.is_directed():
            u, v = edge.get("from", u), edge.get("to", v)
        points = _points(graph, u, v, edge)
        osmid = _values(edge.get("osmid", ""))[0]
        way_id = int(osmid) if osmid.isdecimal() and len(osmid) < 19 else len(streets) + 1
        if _is_as_tagged(graph, edge):
            if edge.get("oneway") in ("-1", "reverse"):  # OSMnx has turned it round
                u, v, points = v, u, points[::-1]
            streets.append(_Street(way_id, _tags(edge), number[u], number[v], points))
            continue
        if twins := unpaired.get((v, u, *points[::-1])):
            twins.pop()["oneway"] = _two_way(edge)
            continue
        tags, one_way = _tags(edge), edge.get("oneway") is True
        tags["oneway"] = "yes" if graph.is_directed() or one_way else _two_way(edge)
        if one_way:
            tags |= _either_direction(tags)
        unpaired[(u, v, *points)].append(tags)
        if edge.get("reversed") is True:
            u, v, points = v, u, points[::-1]
            if graph.is_directed() or one_way:
                tags["oneway"] = "-1"
        streets.append(_Street(way_id, tags, number[u], number[v], points))
    return streets


def _is_as_tagged(graph: Any, edge: dict[str, Any]) -> bool:
    """With `settings.all_oneway`, OSMnx adds each way once and leaves its `oneway` tag alone."""
    made_by_osmnx = "created_with" in graph.graph and edge.get("reversed") is False
    return made_by_osmnx and isinstance(edge.get("oneway", ""), str)


def _two_way(edge: dict[str, Any]) -> str:
    """The `oneway` tag of an edge that OSMnx runs both ways.

    OSMnx knows no implied one-way but the roundabout's, and keeps no trace of whether `oneway=no`
    was tagged. That is rare on a motorway, so it is taken as absent.
    """
    own = {key: edge[key] for key in ("highway", "junction") if isinstance(edge.get(key), str)}
    return implied_oneway(own) if isinstance(edge.get("reversed"), bool) else "no"


def _either_direction(tags: dict[str, str]) -> dict[str, str]:
    """The directed limits of a one-way edge, as those of the direction in which it runs.

    OSMnx turns a way with `oneway=-1` round, and keeps no trace of that. Its `:backward` limit is
    then the one that is driven, so where there are two, the higher holds.
    """
    limits: dict[str, list[str]] = defaultdict(list)
    for key, value in sorted(tags.items()):
        if ":forward" in key or ":backward" in key:
            limits[key.replace(":backward", ":forward")].append(value)
    return {key: ";".join(values) for key, values in limits.items()}


def _runs(streets: list[_Street]) -> Iterator[list[_Street]]:
    """Chains of streets that follow one another along a way."""
    alike: dict[Any, list[_Street]] = defaultdict(list)
    for street in streets:
        alike[street.way_id, frozenset(street.tags.items())].append(street)
    for group in alike.values():
        leaving: dict[int, list[_Street]] = defaultdict(list)
        for street in group:
            leaving[street.start].append(street)
        ends = {street.end for street in group}
        for node in sorted((street.start for street in group), key=ends.__contains__):
            run = []
            while leaving[node]:
                run.append(leaving[node].pop())
                node = run[-1].end
            if run:
                yield run


def _points(graph: Any, u: Any, v: Any, edge: dict[str, Any]) -> list[tuple[float, float]]:
    start, end = ((float(graph.nodes[n]["x"]), float(graph.nodes[n]["y"])) for n in (u, v))
    inner = [point[:2] for point in edge["geometry"].coords] if "geometry" in edge else [start, end]
    if inner[0] != start and inner[0] == end:
        inner.reverse()
    return [start, *inner[1:-1], end]


def _tags(edge: dict[str, Any]) -> dict[str, str]:
    """Where simplifying merged ways, a tag holds a list: of limits, all count; else the first."""
    tags = {
        key: ";".join(_values(value)) if key.startswith("maxspeed") else _values(value)[0]
        for key, value in edge.items()
        if key in _READ
        if value is not None and value == value  # a data frame leaves NaN for a missing tag
    }
    highways = _values(edge.get("highway", "unclassified"))
    tags["highway"] = next((name for name in HIGHWAYS if name in highways), highways[0])
    return tags


def _values(value: Any) -> list[str]:
    return sorted(map(str, value)) or [""] if isinstance(value, list | set) else [str(value)]
