"""Collect the blocks that the kernel writes into whole tables, with no second copy in memory."""

from collections.abc import Iterable
from itertools import chain, islice

import numpy as np

from odograph.arrays import Array, Ints
from odograph.matching.records import EDGE_COLUMNS, FIX_COLUMNS, PATH_COLUMNS, Block
from odograph.ragged import Ragged

Tables = list[Ragged]  # fixes, path, edges, and the graph's numbers of those edges

# The columns of each, and which of a block's rows hold them.
_TABLES = ((FIX_COLUMNS, 0), (PATH_COLUMNS, 1), (EDGE_COLUMNS, 2), ({"edge": "i4"}, 2))
_SPARE_ROOM = 1.25  # reserved beyond the forecast. Pages that stay empty take no memory.
_MOST_GROWTH = 256  # at one time, since the first blocks may be unlike the rest


def _tables_of(block: Block) -> Tables:
    """One block's rows, copied out of the workspace."""
    return [
        Ragged(block.ends[at], {name: block.rows[at][name].copy() for name in columns})
        for columns, at in _TABLES
    ]


def collect(blocks: Iterable[Block], offsets: Ints) -> Tables:
    """The tables of the trips whose fixes have these offsets, from their blocks in order."""
    trips, done = len(offsets) - 1, 0
    blocks = iter(blocks)
    first = list(islice(blocks, 1))
    if first and first[0].trips == trips:
        return _tables_of(first[0])
    tables = [_GrowingTable(columns, trips) for columns, _ in _TABLES]
    for block in chain(first, blocks):
        done += block.trips
        growth = min(_SPARE_ROOM * offsets[-1] / offsets[done], _MOST_GROWTH)
        for table, (_, at) in zip(tables, _TABLES, strict=True):
            table.append(block.rows[at], block.ends[at], growth)
    return [table.finished() for table in tables]


class _GrowingTable:
    def __init__(self, columns: dict[str, str], groups: int) -> None:
        self._offsets, self._groups = np.zeros(groups + 1, np.int64), 0
        self._columns = {name: np.empty(0, kind) for name, kind in columns.items()}

    def append(self, rows: Array, offsets: Ints, growth: float) -> None:
        """Add groups of records. If room runs out, reserve `growth` times the rows so far."""
        start = self._offsets[self._groups]
        stop = start + len(rows)
        for name, column in self._columns.items():
            if stop > len(column):
                self._columns[name] = np.empty(int(stop * growth), column.dtype)
                self._columns[name][:start] = column[:start]
            self._columns[name][start:stop] = rows[name]
        self._offsets[self._groups : self._groups + len(offsets)] = start + offsets
        self._groups += len(offsets) - 1

    def finished(self) -> Ragged:
        rows = self._offsets[-1]
        return Ragged(self._offsets, {name: c[:rows] for name, c in self._columns.items()})
