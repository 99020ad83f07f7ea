"""Collect the blocks that the kernel writes into whole tables, with no second copy in memory."""

from collections.abc import Iterable

import numpy as np

from odograph.arrays import Array, Ints
from odograph.matching.records import EDGE_COLUMNS, FIX_COLUMNS, PATH_COLUMNS, Block
from odograph.ragged import Ragged

Tables = tuple[Ragged, Ragged, Ragged]  # fixes, path and edges

_COLUMNS = (FIX_COLUMNS, PATH_COLUMNS, EDGE_COLUMNS | {"edge": "i4"})
_SPARE_ROOM = 1.25  # reserved beyond the forecast. Pages that stay empty take no memory.
_MOST_GROWTH = 256  # at one time, since the first blocks may be unlike the rest


def _tables_of(block: Block) -> Tables:
    """One block's rows, copied out of the workspace."""
    fixes, path, edges = (
        Ragged(ends, {name: rows[name].copy() for name in columns})
        for rows, ends, columns in zip(block.rows, block.ends, _COLUMNS, strict=True)
    )
    return fixes, path, edges


def collect(blocks: Iterable[Block], offsets: Ints) -> Tables:
    """The tables of the trips whose fixes have these offsets, from their blocks in order."""
    trips, done = len(offsets) - 1, 0
    tables = [_GrowingTable(columns, trips) for columns in _COLUMNS]
    for block in blocks:
        if block.trips == trips:
            return _tables_of(block)
        done += block.trips
        growth = min(_SPARE_ROOM * offsets[-1] / offsets[done], _MOST_GROWTH)
        for table, rows, ends in zip(tables, block.rows, block.ends, strict=True):
            table.append(rows, ends, growth)
    fixes, path, edges = (table.finished() for table in tables)
    return fixes, path, edges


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
