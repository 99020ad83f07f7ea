"""Go through a sheet several times while planning, without parsing it again each time."""

from collections.abc import Iterator
from itertools import islice

from odograph.reading.limits import MB
from odograph.reading.tables.sheets import Batch, Sheet

_KEPT_BYTES = 64 * MB


class Replay:
    """A sheet's batches, which can be gone through several times, though not by two at once.

    The first `_KEPT_BYTES` of cells are kept. Only a pass that goes beyond them reads again.
    """

    def __init__(self, sheet: Sheet) -> None:
        self._read = sheet.read
        self._kept: list[Batch] = []
        self._room_bytes = _KEPT_BYTES
        self._after_kept: Iterator[Batch] | None = sheet.read()
        self.first = next(iter(self), None)

    def __iter__(self) -> Iterator[Batch]:
        yield from self._kept
        while self._after_kept and (batch := next(self._after_kept, None)) is not None:
            if self._room_bytes <= 0:
                rest, self._after_kept = self._after_kept, None
                yield batch
                yield from rest
                return
            self._kept.append(batch)
            self._room_bytes -= batch.cells.nbytes + batch.rows.nbytes
            yield batch
        if self._after_kept is None:
            yield from islice(self._read(), len(self._kept), None)

    def last_pass(self) -> Iterator[Batch]:
        """All the batches, keeping no more of them."""
        self._room_bytes = 0
        return iter(self)
