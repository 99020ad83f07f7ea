"""What every format is read into: a table of cells under the source's own column names."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

import pyarrow as pa

from odograph.arrays import Ints
from odograph.reading.values.cells import Cells, as_text, text_array

# The columns that formats with tracks add: a track's name, and a name that is its alone.
TRACK, TRACK_NUMBER = "track", "track number"


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a sheet."""

    cells: pa.Table
    rows: Ints  # the line or row numbers that a user would look at
    lines: Callable[[], Cells] | None = None  # the rows as given, where they were lines of text
    faults: Cells | None = None  # for each row null, or why the format itself rejects it

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def names(self) -> list[str]:
        return self.cells.schema.names

    def column(self, name: str) -> Cells:
        """A column's cells; all null if no row here has it."""
        if name in self.names:
            return self.cells[name]
        return pa.nulls(len(self), pa.string())

    def slice(self, start: int, count: int) -> "Batch":
        """The cells of a run of rows."""
        return Batch(self.cells.slice(start, count), self.rows[start : start + count])

    def take(self, positions: Ints) -> "Batch":
        """Some of the rows, in this order."""
        lines = partial(self.text, positions) if self.lines else None
        faults = None if self.faults is None else self.faults.take(positions)
        return Batch(self.cells.take(positions), self.rows[positions], lines, faults)

    def text(self, positions: Ints) -> Cells:
        """Some rows as given, or as JSON objects where they were not lines."""
        if self.lines:
            return self.lines().take(positions)
        names = self.names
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
    start_time: str | None = None  # stated by the source, for times that count from it
    speed_unit: str | None = None
    crs: str | None = None
    consumed: tuple[str, ...] = ()  # columns that the format itself makes use of
    headerless: bool = False
    names_are_ours: bool = False  # `names` lists all that the format can hold, not what is there
    numbered: bool = False  # whether its fixes say which row they are
    row_limit: int | None = None  # at which the exporting tool cuts a vehicle's rows off
    notes: list[str] = field(default_factory=list)
    # Once filled, `read` may leave out other columns, and parse these straight to their types.
    wanted: dict[str, pa.DataType] = field(default_factory=dict)

    def note(self, sentence: str) -> None:
        sentence = sentence.replace("\0", "")
        if sentence not in self.notes:
            self.notes.append(sentence)

    def track_cells(self, name: str | None, number: int) -> dict[str, str | None]:
        return {TRACK: name, TRACK_NUMBER: f"{name or self.name} {number}"}

    def place(self, row: int) -> str:
        return f"{self.source}, row {row}"
