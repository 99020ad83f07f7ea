"""Tables as few bytes, a group at a time.

`columns` stores any columns without loss, and `twkb` stores points in a form that PostGIS reads.
Both write each value as its step from the one before, in the whole numbers of `varints`.
`edges` leaves out of a match's edges what its path already says.
"""

import numpy as np

from odograph.packing import edges, twkb
from odograph.packing.columns import Layout, pack, unpack
from odograph.ragged import Ragged

__all__ = ["Layout", "edges", "pack", "twkb", "unpack", "warm_up"]


def warm_up() -> None:
    """Compile or load this package's kernels."""
    table = Ragged([0, 2], {"lat": np.zeros(2), "lon": np.zeros(2)})
    layout = dict.fromkeys(table.columns, "f8")
    unpack(pack(table, layout), layout)
    twkb.read_lines(twkb.lines(table), table.offsets)
