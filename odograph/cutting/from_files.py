"""Files and frames to trajectories, in one call."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import pyarrow as pa

from odograph.cutting.assembly import Assembly, assemble
from odograph.cutting.batches import Batches
from odograph.cutting.doubts import doubts, signs_in
from odograph.cutting.stops import stops
from odograph.cutting.stream import CutParams
from odograph.errors import InputError
from odograph.reading import Chunk, Layout, ReadOptions, read_fixes
from odograph.trajectories import Trajectories

_ROWS_TOGETHER = 50_000


@dataclass
class Tally:
    """What became of the rows of a source, kept as its chunks go by."""

    rows: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    examples: list[dict[str, Any]] = field(default_factory=list)  # the first row of each reason
    layouts: dict[str, Layout] = field(default_factory=dict)

    def add(self, chunk: Chunk) -> None:
        self.rows += chunk.rows
        self.layouts[chunk.layout.source] = chunk.layout
        if len(chunk.rejected):
            rejected = chunk.rejected.to_pandas()
            new = rejected[~rejected["reason"].isin(self.rejected)].drop_duplicates("reason")
            self.examples += new.to_dict("records")
            self.rejected.update(rejected["reason"])

    @property
    def usable(self) -> int:
        return self.rows - self.rejected.total()

    def causes(self) -> str:
        """The first rejected row of each kind, with what to change."""
        return " ".join(f"Row {row['row']}: {row['detail'].rstrip('.')}." for row in self.examples)

    def require_fixes(self) -> None:
        if not self.rows:
            raise InputError("no_fixes", "There are no rows of fixes in this file.")
        if not self.usable:
            raise InputError("no_fixes", f"None of {self.rows:,} rows is usable. {self.causes()}")


@dataclass(frozen=True, repr=False)
class ReadTrajectories(Trajectories):
    """Trajectories, with an account of every row that they were read from."""

    rows: int
    duplicates: int
    rejected: pd.DataFrame  # source, row, reason, detail, text
    layouts: list[Layout]
    notes: list[str]  # what was inferred or is in doubt
    assembly: Assembly

    def stops(self) -> pd.DataFrame:
        return stops(self.assembly)


def read_trajectories(
    source: Any, *, cutting: CutParams | None = None, **options: Any
) -> ReadTrajectories:
    """Read a path, binary file or data frame (or a list of them), clean it and cut it into trips.

    `options` are those of `ReadOptions`, such as `columns=` and `timezone=`. Rows that cannot be
    used cause one warning, and are listed in `rejected`.
    """
    sources = source if isinstance(source, list | tuple) else [source]
    read_options, tally, rejected = ReadOptions(**options), Tally(), []

    def tables() -> Iterator[pa.Table]:
        for one in sources:
            for chunk in read_fixes(one, read_options):
                tally.add(chunk)
                rejected.append(chunk.rejected)
                yield chunk.fixes

    batches = [Batches.from_table(table) for table in _gathered(tables())]
    tally.require_fixes()
    if tally.rejected:
        message = f"{tally.rejected.total():,} of {tally.rows:,} rows were rejected."
        warnings.warn(f"{message} {tally.causes()}", stacklevel=2)
    assembly = assemble(Batches.concat(batches), cutting or CutParams())
    found, disputed = assembly.trajectories, int((assembly.distinct["disputed"] >= 0).sum())
    inferred = dict.fromkeys(note for layout in tally.layouts.values() for note in layout.notes)
    return ReadTrajectories(
        found.trips,
        found.fixes,
        rows=tally.rows,
        duplicates=max(0, tally.usable - assembly.distinct.rows),
        rejected=pa.concat_tables(rejected).to_pandas(use_threads=False),
        layouts=list(tally.layouts.values()),
        notes=[*inferred, *doubts(disputed=disputed, **signs_in(found))],
        assembly=assembly,
    )


def _gathered(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Small tables joined, so that many short files cost no more to group than one long one."""
    held, rows = [], 0
    for table in filter(len, tables):
        held.append(table)
        rows += len(table)
        if rows >= _ROWS_TOGETHER:
            yield pa.concat_tables(held, promote_options="default")
            held, rows = [], 0
    if held:
        yield pa.concat_tables(held, promote_options="default")
