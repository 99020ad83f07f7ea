"""Turn tagged lines, from whatever source, into `Ways`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from odograph.arrays import Array, Ints, offsets_of
from odograph.errors import InputError
from odograph.geo import METRES_PER_DEGREE
from odograph.ragged import Ragged
from odograph.roads.legal_limits import with_legal_limits
from odograph.roads.maxspeed import ImplicitLimits, Tags, speed_limits
from odograph.roads.tags import NAME_KEYS, classify, hints_of, name_of
from odograph.roads.ways import Ways, text_table

Position = tuple[float, float]  # lat, lon

MAX_LENGTH_KM = 5_000_000  # the spatial index grows with length, however few the nodes


class Lines(NamedTuple):
    """Ways as a source has them. A node that a clipped extract lacks has a NaN position."""

    nodes: Ragged  # node_id, lat, lon
    way_id: Ints
    name_text: Ragged
    tag_set: Array  # index into tag_sets, so that tags which repeat are read once
    tag_sets: Sequence[Tags]


class Restriction(NamedTuple):
    """A forbidden turn, or the only one allowed, at a node or along via ways. All are ids."""

    from_way: int
    to_way: int
    via_node: int | None = None
    via_ways: Sequence[int] = ()
    only: bool = False


def assemble(
    lines: Lines, restrictions: Iterable[Restriction] = (), implicit_limits: ImplicitLimits = None
) -> Ways:
    """Keep the roads, in order of id, with each unbroken piece as an entry of its own."""
    road_class, flags = np.array(list(map(classify, lines.tag_sets)), np.int16).reshape(-1, 2).T
    nodes, line = _unbroken_pieces(lines.nodes, road_class[lines.tag_set] >= 0)
    if not len(line):
        detail = "There are no roads in this. Use an OpenStreetMap extract with highway tags."
        raise InputError("no_roads", detail)
    if _length_km(nodes) > MAX_LENGTH_KM:
        detail = f"These roads are over {MAX_LENGTH_KM:,} km long in all. Use a smaller extract."
        raise InputError("network_too_large", detail)
    if np.any(np.diff(lines.way_id[line]) < 0):
        order = np.argsort(lines.way_id[line], kind="stable")
        nodes, line = nodes.take(order), line[order]
    way_id, tag_set = lines.way_id[line], lines.tag_set[line]
    turns = [turn for rule in restrictions for turn in _locate(rule, way_id, nodes)]
    entries = np.array([entry for path, _, _ in turns for entry in path], np.int64)
    ways = Ways(
        nodes=nodes,
        way_id=way_id,
        road_class=road_class[tag_set].astype(np.int8),
        flags=flags[tag_set].astype(np.uint8),
        restrictions=Ragged(offsets_of([len(path) for path, _, _ in turns]), {"way": entries}),
        restriction_node=np.array([node for _, node, _ in turns], np.int64),
        restriction_only=np.array([only for _, _, only in turns], bool),
        limits=speed_limits(
            lines.tag_sets, tag_set, nodes.first("lat"), nodes.first("lon"), implicit_limits
        ),
        name_text=lines.name_text.take(line),
    )
    hints = np.array(list(map(hints_of, lines.tag_sets)), np.uint8)
    return with_legal_limits(ways, hints[tag_set])


def _length_km(nodes: Ragged) -> float:
    """Roughly, and with degrees of longitude at their widest."""
    east, north = (np.abs(np.diff(nodes[name])) for name in ("lon", "lat"))
    steps_deg = np.maximum(np.minimum(east, 360 - east), north)
    steps_deg[nodes.offsets[1:-1] - 1] = 0
    return float(steps_deg.sum()) * METRES_PER_DEGREE / 1000


def merge_lines(parts: Sequence[Lines]) -> Lines:
    """Several extracts as one. Of a way that is there twice, the more complete copy is kept."""
    way_id = np.concatenate([part.way_id for part in parts])
    if len(parts) == 1 and np.all(np.diff(way_id) > 0):
        return parts[0]
    nodes = Ragged.concat([part.nodes for part in parts])
    order = np.lexsort((-nodes.sums(~np.isnan(nodes["lat"])), way_id))
    kept = order[np.unique(way_id[order], return_index=True)[1]]
    starts = offsets_of([len(part.tag_sets) for part in parts])
    tag_set = np.concatenate([part.tag_set + starts[k] for k, part in enumerate(parts)])
    names = Ragged.concat([part.name_text for part in parts])
    tag_sets = [tags for part in parts for tags in part.tag_sets]
    return Lines(nodes.take(kept), way_id[kept], names.take(kept), tag_set[kept], tag_sets)


def _unbroken_pieces(nodes: Ragged, wanted: Array) -> tuple[Ragged, Ints]:
    """The runs of two or more located nodes in the wanted lines, and the line of each."""
    first = np.zeros(nodes.rows + 1, bool)
    first[nodes.offsets] = True
    first = first[:-1]
    located = (np.abs(nodes["lat"]) <= 90) & (np.abs(nodes["lon"]) <= 180)
    located &= np.repeat(wanted, nodes.lengths)
    follows = located & np.roll(located, 1) & ~first
    keep = located & ~(follows & (nodes["node_id"] == np.roll(nodes["node_id"], 1)))
    starts = np.flatnonzero(located & ~follows)
    lengths = np.diff(offsets_of(keep)[np.append(starts, nodes.rows)])
    keep[starts[lengths < 2]] = False
    starts, lengths = starts[lengths >= 2], lengths[lengths >= 2]
    columns = {name: column[keep] for name, column in nodes.columns.items()}
    return Ragged(offsets_of(lengths), columns), np.searchsorted(nodes.offsets, starts, "right") - 1


def _locate(
    rule: Restriction, way_id: Ints, nodes: Ragged
) -> Iterator[tuple[list[int], int, bool]]:
    """The entries that a restriction runs along, its node and its kind; nothing if it is broken."""

    def entries(way: int) -> range:
        return range(way_id.searchsorted(way), way_id.searchsorted(way, "right"))

    def node_ids(entry: int) -> list[int]:
        return nodes["node_id"][nodes.offsets[entry] : nodes.offsets[entry + 1]].tolist()

    def ends(entry: int) -> set[int]:
        ids = node_ids(entry)
        return {ids[0], ids[-1]}

    if rule.via_node is not None:
        touching = [
            [entry for entry in entries(way) if rule.via_node in node_ids(entry)]
            for way in (rule.from_way, rule.to_way)
        ]
        if all(touching):
            yield [touching[0][0], touching[1][0]], rule.via_node, rule.only
        return
    if not rule.via_ways or any(len(entries(way)) != 1 for way in rule.via_ways):
        return
    for start in entries(rule.from_way):
        path, pending = [start], [entries(way)[0] for way in rule.via_ways]
        # A relation need not list its via ways in driving order.
        while joined := [entry for entry in pending if ends(entry) & ends(path[-1])]:
            path.append(joined[0])
            pending.remove(joined[0])
        path += [entry for entry in entries(rule.to_way) if ends(entry) & ends(path[-1])][:1]
        if len(path) == len(rule.via_ways) + 2 and all(
            ends(a) & ends(b) for a, b in pairwise(path)
        ):
            yield path, min(ends(path[0]) & ends(path[1])), rule.only


def tagged_lines(nodes: Ragged, way_id: Sequence[int], tags: Sequence[Tags]) -> Lines:
    """`Lines` from each way's own tags."""
    numbers: dict[frozenset[tuple[str, str]], int] = {}
    shared = (frozenset(pair for pair in own.items() if pair[0] not in NAME_KEYS) for own in tags)
    tag_set = np.array([numbers.setdefault(pairs, len(numbers)) for pairs in shared], np.int32)
    names = text_table([name_of(own) for own in tags])
    return Lines(nodes, np.array(way_id, np.int64), names, tag_set, list(map(dict, numbers)))


def ways_from_lines(
    lines: Sequence[tuple[Sequence[Position], Tags]],
    restrictions: Iterable[tuple[int, Position | Sequence[int], int, str]] = (),
    implicit_limits: ImplicitLimits = None,
) -> Ways:
    """A network drawn by hand: each way's positions and its OpenStreetMap tags.

    Ways are numbered from 1, are `unclassified` unless tagged, and meet where they share a
    position. A restriction is `(from way, via, to way, "no" or "only")`, where via is a
    `(lat, lon)` tuple or a list of ways.
    """
    ids: dict[Position, int] = {}
    points = [(float(lat), float(lon)) for positions, _ in lines for lat, lon in positions]
    node_id = np.array([ids.setdefault(point, len(ids) + 1) for point in points], np.int64)
    lat, lon = np.array(points).reshape(-1, 2).T
    offsets = offsets_of([len(positions) for positions, _ in lines])
    nodes = Ragged(offsets, {"node_id": node_id, "lat": lat, "lon": lon})
    rules = [
        Restriction(start, end, via_node=ids[via], only=kind == "only")
        if isinstance(via, tuple)
        else Restriction(start, end, via_ways=via, only=kind == "only")
        for start, via, end, kind in restrictions
    ]
    tags = [{"highway": "unclassified", **own} for _, own in lines]
    return assemble(tagged_lines(nodes, range(1, len(lines) + 1), tags), rules, implicit_limits)
