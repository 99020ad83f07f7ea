"""Read people's files and frames as they are, into checked tables of fixes.

`sources` takes a source through these packages, in this order:

    containers  a file, through gzip and ZIP, to its members
    formats     a member to tables of cells
    tables      what those are, their headers, and the habits of known exports
    columns     which column holds what, and how its times and positions are given
    fixes       one plan for each table, carried out into chunks of fixes and rejected rows

`values` serves them all: it turns cells into numbers, ids, dates and speeds, and names into roles.
"""

import io

from odograph.reading.columns.clock_detection import parse_times
from odograph.reading.fixes.chunk import REJECTED_SCHEMA, Chunk, Layout
from odograph.reading.fixes.rules import REASONS, check_fix, plausible_value
from odograph.reading.formats import json_alike
from odograph.reading.options import ReadOptions
from odograph.reading.roster import read_roster
from odograph.reading.sources import read_fixes, read_table
from odograph.reading.values.cells import parse_numbers
from odograph.reading.values.ids import clean_driver

__all__ = [
    "REASONS",
    "REJECTED_SCHEMA",
    "Chunk",
    "Layout",
    "ReadOptions",
    "check_fix",
    "clean_driver",
    "parse_numbers",
    "parse_times",
    "plausible_value",
    "read_fixes",
    "read_roster",
    "read_table",
    "warm_up",
]


def warm_up() -> None:
    """Compile the kernels that read JSON."""
    json_alike.warm_up()
    list(read_fixes(io.BytesIO(b'[{"time": 1715688157, "lat": 1, "lon": 1}]')))
