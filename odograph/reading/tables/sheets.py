"""What every format is read into: a table of cells under the source's own column names."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from odograph.arrays import Ints
from odograph.reading import limits
from odograph.reading.values.cells import Cells, as_text, text_array

RECORDS_PER_BATCH = 20_000
_CELLS_PER_BATCH = 2_000_000


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a sheet."""

    cells: pa.Table
    rows: Ints  # the line or row numbers that a user would look at
    lines: Callable[[], Cells] | None = None  # the rows as given, where they were lines of text
    faults: Cells | None = None  # for each row null, or why the format itself rejects it

    def __len__(self) -> int:
        return len(self.rows)

    def column(self, name: str) -> Cells:
        """A column's cells; all null if no row here has it."""
        if name in self.cells.schema.names:
            return self.cells[name]
        return pa.nulls(len(self), pa.string())

    def text(self, positions: Ints) -> Cells:
        """Some rows as given, or as JSON objects where they were not lines."""
        if self.lines:
            return self.lines().take(positions)
        names = self.cells.schema.names
        columns = [as_text(self.cells[name].take(positions)).to_pylist() for name in names]
        rows = zip(*columns, strict=True) if names else [()] * len(positions)
        filled = (
            {name: cell for name, cell in zip(names, row, strict=True) if cell} for row in rows
        )
        return text_array([json.dumps(row, ensure_ascii=False) for row in filled])


@dataclass
class Sheet:
    """One table of a source, and what its format says about it."""

    source: str
    format: str
    read: Callable[[], Iterator[Batch]]  # from the start, each time it is called
    names: list[str] | None = None  # None: any row may bring new ones
    columns: dict[str, str] = field(default_factory=dict)  # our name to theirs, by the format
    name: str = ""  # stands in for a vehicle id
    vehicle_id: str | None = None  # where the source names one for all rows
    timezone: str | None = None  # stated by the source
    usual_timezone: str | None = None  # the format's habit, which users can overrule
    speed_unit: str | None = None
    crs: str | None = None
    consumed: tuple[str, ...] = ()  # columns that the format itself makes use of
    headerless: bool = False
    row_limit: int | None = None  # at which the exporting tool cuts a vehicle's rows off
    notes: list[str] = field(default_factory=list)
    # Once filled, `read` may leave out other columns, and parse these straight to their types.
    wanted: dict[str, pa.DataType] = field(default_factory=dict)

    def note(self, sentence: str) -> None:
        sentence = sentence.replace("\0", "")
        if sentence not in self.notes:
            self.notes.append(sentence)

    def place(self, row: int) -> str:
        return f"{self.source}, row {row}"


class Record(NamedTuple):
    """One row of a format that is read row by row."""

    row: int
    cells: Mapping[str, str | None]
    line: str | None = None
    fault: str | None = None


def batch_of(records: list[Record], source: str, names: Iterable[str] | None = None) -> Batch:
    rows, cells, lines, faults = zip(*records, strict=True)
    names = list(names or dict.fromkeys(name for row in cells for name in row))
    if len(names) > limits.MAX_COLUMNS:
        raise limits.too_large(source, f"more than {limits.MAX_COLUMNS:,} columns")
    columns = [text_array([row.get(name) for row in cells]) for name in names]
    return Batch(
        pa.table(columns, text_array([*names]).to_pylist()),
        np.array(rows, np.int64),
        (lambda: text_array(list(lines))) if lines[0] is not None else None,
        pa.array(faults, pa.string()) if any(faults) else None,
    )


def batches_of(records: Iterable[Record], source: str) -> Iterator[Batch]:
    """Gather records into batches of bounded size."""
    held: list[Record] = []
    cells = 0
    for record in records:
        held.append(record)
        cells += len(record.cells)
        if len(held) == RECORDS_PER_BATCH or cells > _CELLS_PER_BATCH:
            yield batch_of(held, source)
            held, cells = [], 0
    if held:
        yield batch_of(held, source)


class Replay:
    """A sheet's batches, which can be gone through several times, though not by two at once.

    Looking only at the first costs no second reading.
    """

    def __init__(self, sheet: Sheet) -> None:
        self._read = sheet.read
        self._rest: Iterator[Batch] | None = sheet.read()
        self._has_more = True
        self.first = next(self._rest, None)

    def __iter__(self) -> Iterator[Batch]:
        if self.first is not None:
            yield self.first
        if self._has_more:
            rest, self._rest = self._rest or islice(self._read(), 1, None), None
            second = next(rest, None)
            self._has_more = second is not None
            if second is not None:
                yield second
                del second
                yield from rest
