"""Road networks: read from OpenStreetMap or OSMnx, and joined into a graph for matching.

1. `sources` hands the input to `osm` or `osmnx_graphs`, which give tagged lines.
2. `assembly` makes `ways` of them. `tags` says who may drive each, and `maxspeed` and `conditions`
   fill in its `limits`.
3. `legal_limits` holds those against the `laws` of the country, and adds `ceilings`, which go by
   each way's `surroundings`.
4. `graph` builds `Roads` in the records of `layout`: `edges`, their `turns`, and a `grid`.
"""

from os import PathLike
from typing import TYPE_CHECKING

from odograph.errors import InputError
from odograph.roads.maxspeed import ImplicitLimits
from odograph.roads.sources import Source, path_kind, read_ways

if TYPE_CHECKING:
    from odograph.roads.graph import Roads

__all__ = ["read_roads", "read_ways"]


def read_roads(source: Source, *, implicit_limits: ImplicitLimits = None) -> "Roads":
    """Roads from an OpenStreetMap extract, OSMnx GraphML, an OSMnx graph or `Roads.save`.

    A list of extracts, such as those of neighbouring regions, gives one network.
    `implicit_limits` adds to the table of codes such as `RO:urban`: a mapping from code to limit,
    or a CSV file with the columns `code` and `maxspeed`.
    """
    from odograph.roads.graph import Roads

    if isinstance(source, str | PathLike) and path_kind(source) == "saved":
        if implicit_limits:
            detail = "Saved roads keep the limits that they had. Give implicit_limits an extract."
            raise InputError("bad_parameter", detail)
        return Roads.load(source)
    return Roads.build(read_ways(source, implicit_limits))
