"""Tell what kind of road data a source is, by its content, and read it."""

import bz2
import gzip
import zlib
from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import IO, Any

import shapely

from odograph.errors import InputError, existing_file, expect
from odograph.roads.assembly import Lines, Restriction, assemble, merge_lines
from odograph.roads.maxspeed import ImplicitLimits
from odograph.roads.osm import read_extract
from odograph.roads.osmnx_graphs import graph_lines, read_graphml
from odograph.roads.ways import Ways

Source = str | PathLike[str] | Sequence[str | PathLike[str]] | Any  # Any: a networkx graph

_HEAD_BYTES = 4096


def read_ways(
    source: Source,
    implicit_limits: ImplicitLimits = None,
    *,
    within: shapely.Geometry | None = None,
) -> Ways:
    """The ways of an extract or a list of extracts, an OSMnx GraphML file or an OSMnx graph.

    Of extracts, only the ways that have a node `within` an area are kept, if one is given.
    """
    if isinstance(source, str | PathLike):
        if path_kind(source) == "graphml":
            return assemble(read_graphml(Path(source)), (), implicit_limits)
        source = [source]
    if isinstance(source, list | tuple) and source:
        source = [expect(path, str | PathLike, "the path of an extract") for path in source]
        extracts = [_read_extract(Path(path), within) for path in source]
        restrictions = dict.fromkeys(rule for _, rules in extracts for rule in rules)
        lines = merge_lines([lines for lines, _ in extracts])
        return assemble(lines, restrictions, implicit_limits)
    if not hasattr(source, "edges"):
        detail = f"Roads come from a file or an OSMnx graph, not a {type(source).__name__}."
        raise InputError("unknown_road_format", detail)
    return assemble(graph_lines(source), (), implicit_limits)


def _read_extract(path: Path, within: shapely.Geometry | None) -> tuple[Lines, list[Restriction]]:
    if (kind := path_kind(path)) in ("saved", "graphml"):
        raise InputError("unknown_road_format", f"{path.name} is not an OpenStreetMap extract.")
    return read_extract(path, kind, within)


def path_kind(path: str | PathLike[str]) -> str:
    """As `file_kind`, or `saved` for a file that `Roads.save` wrote."""
    with existing_file(path).open("rb") as file:
        return "saved" if file.read(8) == b"odograph" else file_kind(file)


def file_kind(file: IO[bytes]) -> str:
    """`pbf`, `osm`, `osm.gz`, `osm.bz2` or `graphml`."""
    file.seek(0)
    head = file.read(_HEAD_BYTES)
    if b"OSMHeader" in head[:32]:
        return "pbf"
    if b"<graphml" in head:
        return "graphml"
    suffix = ""
    for magic, own_suffix, opener in ((b"\x1f\x8b", ".gz", gzip.open), (b"BZh", ".bz2", bz2.open)):
        if head.startswith(magic):
            file.seek(0)
            with suppress(OSError, EOFError, zlib.error), opener(file) as unpacked:
                head, suffix = unpacked.read(_HEAD_BYTES), own_suffix
    if b"<osm" in head:
        return f"osm{suffix}"
    raise InputError(
        "unknown_road_format",
        "This is not a road network. Use an OpenStreetMap extract (.osm.pbf, .osm, .osm.gz or "
        ".osm.bz2) or OSMnx GraphML.",
    )
