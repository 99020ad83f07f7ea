"""Read the roads of an OpenStreetMap extract.

Visiting each way and node from Python would take most of the time. So osmium filters the ways,
gives them their positions and writes them as OPL text, all in C++, and Arrow splits that text.
"""

import re
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import osmium
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import shapely

from odograph.arrays import offsets_of
from odograph.errors import InputError
from odograph.ragged import Ragged
from odograph.roads import tags
from odograph.roads.assembly import Lines, Restriction
from odograph.roads.ways import text_table

_ROADS = [(key, value) for key, values in tags.ROAD_TAGS.items() for value in values]
_KEPT_TAG = f"^({'|'.join(tags.KEYS)})="
_ESCAPE = re.compile("%([0-9a-f]+)%")
_BLOCK_BYTES = 8 << 20


def read_extract(
    path: Path, kind: str, within: shapely.Geometry | None = None
) -> tuple[Lines, list[Restriction]]:
    """The roads and turn restrictions in a file of osmium's format `kind`, such as `osm.gz`."""
    # An absolute path, because osmium would download a name that looks like an address.
    file = osmium.io.File(str(path.resolve()), kind)
    with tempfile.TemporaryDirectory(prefix="odograph-") as folder:
        try:
            restrictions = list(_read_restrictions(file))
            lines = _read_opl(_write_opl(file, Path(folder)), within)
            return lines._replace(nodes=_locate_new_nodes(file, lines.nodes)), restrictions
        except InputError:
            raise
        except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
            detail = f"This OpenStreetMap file cannot be read ({error}). Download it again."
            raise InputError("bad_roads", detail) from error


def _write_opl(file: osmium.io.File, folder: Path) -> Path:
    # The positions of all nodes, buildings' too, are kept on disk: a country has 400 million.
    index = osmium.index.create_map(f"sparse_file_array,{folder / 'positions'}")
    positions = osmium.NodeLocationsForWays(index)
    positions.ignore_errors()
    # Two passes, since Overpass may list ways before their nodes.
    with osmium.io.Reader(file, osmium.osm.NODE) as reader:
        osmium.apply(reader, positions)
    target = osmium.io.File(str(folder / "ways"), "opl,add_metadata=false,locations_on_ways=true")
    with osmium.io.Reader(file, osmium.osm.WAY) as reader, osmium.SimpleWriter(target) as writer:
        osmium.apply(reader, osmium.filter.TagFilter(*_ROADS), positions, writer)
    return folder / "ways"


def _read_opl(path: Path, within: shapely.Geometry | None) -> Lines:
    """Parse lines of the form `w7 Thighway=primary,name=A Nn1x24.9y60.1,n2xy`."""
    if not path.stat().st_size:
        raise InputError("no_roads", "This file has no roads. Use an extract with highway tags.")
    columns = ["way", "tags", "nodes"]
    blocks = pyarrow.csv.open_csv(
        path,
        pyarrow.csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=columns),
        pyarrow.csv.ParseOptions(delimiter=" ", quote_char=False),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string())),
    )
    way_ids, nodes, names, kept_tags = [], [], [], []
    for block in blocks:
        block = block.filter(pc.not_equal(block["nodes"], "N"))
        if within is not None:
            found = _nodes(pc.utf8_slice_codeunits(block["nodes"], 1))
            block = block.filter(
                found.sums(shapely.contains_xy(within, found["lon"], found["lat"])) > 0
            )
        way, own_tags, own_nodes = (pc.utf8_slice_codeunits(block[name], 1) for name in columns)
        pairs = pc.split_pattern(own_tags, ",")
        way_ids.append(way.cast(pa.int64()).to_numpy())
        nodes.append(_nodes(own_nodes))
        names.append(_names(pairs))
        kept_tags.append(_join_matching(pairs, _KEPT_TAG))
    distinct = pa.concat_arrays(kept_tags).dictionary_encode()
    tag_sets = [_tags(text) for text in distinct.dictionary.to_pylist()]
    tag_set, way_id = distinct.indices.to_numpy(), np.concatenate(way_ids)
    return Lines(Ragged.concat(nodes), way_id, Ragged.concat(names), tag_set, tag_sets)


def _nodes(text: pa.Array) -> Ragged:
    """Parse each way's `n1x24.9y60.1,n2xy`, in which the second node has no position."""
    for old, new in (("n", ""), ("xy", ",NaN,NaN"), ("x", ","), ("y", ",")):
        text = pc.replace_substring(text, old, new)
    numbers = pc.split_pattern(text, ",")
    node_id, lon, lat = numbers.values.cast(pa.float64()).to_numpy().reshape(-1, 3).T
    columns = {"node_id": node_id.astype(np.int64), "lat": lat, "lon": lon}
    return Ragged(numbers.offsets.to_numpy() // 3, columns)


def _join_matching(pairs: pa.ListArray, pattern: str) -> pa.Array:
    """Each way's `key=value` pairs that match, as one text."""
    distinct = pairs.values.dictionary_encode()
    keep = pc.match_substring_regex(distinct.dictionary, pattern).take(distinct.indices)
    offsets = offsets_of(keep.to_numpy(zero_copy_only=False))[pairs.offsets.to_numpy()]
    return pc.binary_join(pa.ListArray.from_arrays(offsets, pairs.values.filter(keep)), ",")


def _names(pairs: pa.ListArray) -> Ragged:
    distinct = _join_matching(pairs, f"^({'|'.join(tags.NAME_KEYS)})=").dictionary_encode()
    names = [tags.name_of(_tags(text)) for text in distinct.dictionary.to_pylist()]
    return text_table(names).take(distinct.indices.to_numpy())


def _tags(text: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in text.split(",") if pair)
    return {key: _ESCAPE.sub(lambda code: chr(int(code[1], 16)), value) for key, _, value in pairs}


def _locate_new_nodes(file: osmium.io.File, nodes: Ragged) -> Ragged:
    """Editors and converters give new nodes negative ids, which osmium's index leaves out."""
    rows = np.flatnonzero(nodes["node_id"] < 0)
    if not len(rows):
        return nodes
    found = {
        node.id: (node.location.lat, node.location.lon)
        for node in osmium.FileProcessor(file, osmium.osm.NODE)
        if isinstance(node, osmium.osm.Node) and node.id < 0 and node.location.valid()
    }
    lat, lon = nodes["lat"].copy(), nodes["lon"].copy()
    wanted = nodes["node_id"][rows].tolist()
    lat[rows], lon[rows] = np.array([found.get(node, (np.nan, np.nan)) for node in wanted]).T
    return nodes.assign(lat=lat, lon=lon)


def _read_restrictions(file: osmium.io.File) -> Iterator[Restriction]:
    """The turn restrictions that bind cars at all times."""
    wanted = osmium.filter.TagFilter(*product(["type"], tags.RESTRICTION_TYPES))
    for relation in osmium.FileProcessor(file, osmium.osm.RELATION).with_filter(wanted):
        kind = tags.restriction_kind(dict(relation.tags))
        if kind and isinstance(relation, osmium.osm.Relation):
            members: dict[tuple[str, str], list[int]] = {}
            for member in relation.members:
                members.setdefault((member.role, member.type), []).append(member.ref)
            via_node, via_ways = members.get(("via", "n"), [None])[0], members.get(("via", "w"), [])
            for start, end in product(members.get(("from", "w"), []), members.get(("to", "w"), [])):
                yield Restriction(start, end, via_node, tuple(via_ways), kind == "only")
