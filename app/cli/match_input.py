"""What `odograph match` reads: a file of any size and order, a few vehicles at a time."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from odograph.cutting import Batches, CutParams, assemble
from odograph.cutting.doubts import doubts, signs_in
from odograph.cutting.from_files import Tally
from odograph.reading import ReadOptions, read_fixes
from odograph.trajectories import Trajectories

PART_FIXES = 100_000  # and the rest of the last vehicle's


class SortedTraces:
    """Reads the file into `scratch`, each chunk sorted by vehicle, and gives it back in parts.

    No trip depends on another vehicle's fixes, so the parts make up what `read_trajectories` gives.
    """

    def __init__(self, file: Path, options: dict[str, Any], scratch: Path) -> None:
        self._tally = Tally()
        self._signs: Counter[str] = Counter()
        self._counts: dict[Path, pd.Series] = {}  # of each stored chunk's fixes, by vehicle
        for number, chunk in enumerate(read_fixes(file, ReadOptions(**options))):
            self._tally.add(chunk)
            if len(chunk.fixes):
                self._store(chunk.fixes, scratch / f"{number}.arrow")
        self._tally.require_fixes()

    def parts(self) -> Iterator[Trajectories]:
        """In order of vehicle."""
        for pieces in self._plan():
            tables = [_stored_rows(*piece) for piece in pieces]
            fixes = pa.concat_tables(tables, promote_options="default")
            assembly = assemble(Batches.from_table(fixes), CutParams())
            disputed = int((assembly.distinct["disputed"] >= 0).sum())
            self._signs.update(signs_in(assembly.trajectories), disputed=disputed)
            yield assembly.trajectories

    def notes(self) -> list[str]:
        """What was rejected, inferred or is in doubt. Ask once all the parts have been read."""
        tally, notes = self._tally, []
        if rejected := tally.rejected.total():
            notes.append(f"{rejected:,} of {tally.rows:,} rows were rejected. {tally.causes()}")
        notes += dict.fromkeys(note for layout in tally.layouts.values() for note in layout.notes)
        return notes + doubts(**self._signs)

    def _store(self, fixes: pa.Table, path: Path) -> None:
        fixes = fixes.sort_by("vehicle_id")
        with pa.ipc.new_file(str(path), fixes.schema) as writer:
            writer.write_table(fixes)
        vehicles, counts = pc.value_counts(fixes["vehicle_id"]).flatten()
        self._counts[path] = pd.Series(counts.to_numpy(), vehicles.to_pandas())

    def _plan(self) -> list[list[tuple[Path, int, int]]]:
        """For each part, its pieces: a stored chunk, the first row and the number of rows."""
        totals = pd.concat(self._counts.values()).groupby(level=0).sum()
        part_of = (totals.cumsum() - totals) // PART_FIXES
        pieces: dict[int, list[tuple[Path, int, int]]] = {part: [] for part in part_of}
        for path, counts in self._counts.items():
            rows = counts.groupby(part_of[counts.index]).sum()
            for part, first, count in zip(rows.index, rows.cumsum() - rows, rows, strict=True):
                pieces[part].append((path, first, count))
        return list(pieces.values())


def _stored_rows(path: Path, first: int, count: int) -> pa.Table:
    """A copy of these rows. The file is mapped, so the others are not read."""
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).read_all().take(np.arange(first, first + count))
