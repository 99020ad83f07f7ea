"""Read people's files and frames as they are, into checked tables of fixes.

Bytes go through `containers` and a reader in `formats` into sheets of cells. `survey` settles how
a sheet is understood, and `conversion` applies that, with the rules in `checks`.
"""

from odograph.reading.fixes.chunk import REJECTED_SCHEMA, Chunk, Layout
from odograph.reading.fixes.rules import REASONS, check_fix, plausible_value
from odograph.reading.options import ReadOptions
from odograph.reading.roster import read_roster
from odograph.reading.sources import read_fixes, read_table
from odograph.reading.values.cells import clean_driver, parse_numbers
from odograph.reading.values.times import parse_times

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
]
