"""Work on whole trips a block at a time, so that scratch memory does not grow with their number."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import Protocol, Self, TypeVar

import numpy as np

from odograph.arrays import Ints, offsets_of
from odograph.ragged import Ragged

BLOCK_FIXES = 100_000  # and the rest of the last trip. A stage needs up to 300 bytes for each.


class _Trips(Protocol):
    def take(self, trips: slice, /) -> Self: ...


Trips = TypeVar("Trips", bound=_Trips)


def spans(offsets: Ints, rows: int) -> list[tuple[int, int]]:
    """Runs of consecutive groups, with a new run after every so many rows."""
    cuts = offsets.searchsorted(np.arange(rows, offsets[-1], rows)).tolist()
    return list(pairwise(sorted({0, *cuts, len(offsets) - 1})))


def in_blocks(source: Trips, table: Ragged, row_fixes: int = 1) -> Iterator[tuple[Trips, slice]]:
    """Views of consecutive trips, and the rows of `table` that each covers. There is always one.

    `table` has a group per trip. One of its rows takes as much memory as `row_fixes` fixes.
    """
    rows = max(BLOCK_FIXES // row_fixes, 1)
    if table.rows <= rows:
        yield source, slice(None)
        return
    for first, stop in spans(table.offsets, rows):
        yield source.take(slice(first, stop)), slice(table.offsets[first], table.offsets[stop])


def blocks_by(owner: Ints, lengths: Ints) -> list[Ints]:
    """The numbers of groups of fixes, in blocks that keep each owner's together. Never empty.

    `owner` numbers each group's vehicle or driver. Blocks ascend by owner, and each one by number.
    """
    if lengths.sum() <= BLOCK_FIXES:
        return [np.arange(len(owner))]
    order = np.argsort(owner)
    starts = np.append(np.unique(owner[order], return_index=True)[1], len(owner))
    runs = spans(offsets_of(lengths[order])[starts], BLOCK_FIXES)
    return [np.sort(order[starts[first] : starts[stop]]) for first, stop in runs]


def collect(parts: Iterable[Ragged], most_rows: int) -> Ragged:
    """`Ragged.concat` for one or more parts of the same columns, without holding them all.

    Room is reserved for `most_rows`. What stays empty takes no memory.
    """
    parts = iter(parts)
    first, second = next(parts), next(parts, None)
    if second is None:
        return first
    columns = {n: np.empty((most_rows, *c.shape[1:]), c.dtype) for n, c in first.columns.items()}
    lengths, filled = [], 0
    for part in chain([first, second], parts):
        for name, column in columns.items():
            column[filled : filled + part.rows] = part[name]
        lengths.append(part.lengths)
        filled += part.rows
    offsets = offsets_of(np.concatenate(lengths))
    return Ragged(offsets, {name: column[:filled] for name, column in columns.items()})
