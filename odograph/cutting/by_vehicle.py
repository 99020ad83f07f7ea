"""Hold the fixes of a source of any size and order, and assemble them a few vehicles at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from odograph.arrays import Ints, offsets_of
from odograph.blocks import blocks_by
from odograph.cutting.assembly import Assembly, assemble
from odograph.cutting.batches import Batches
from odograph.cutting.notes import cutting_notes, fix_counts
from odograph.cutting.params import CutParams
from odograph.ragged import Ragged

_ROWS_TOGETHER = 50_000


class Held(Protocol):
    """Batches of fixes: a `Ragged`, or something that keeps one out of memory."""

    def take(self, groups: Ints, /) -> Ragged: ...


class ByVehicle:
    """No trip depends on another vehicle's fixes, so the blocks make up one whole assembly."""

    def __init__(
        self, tables: Iterable[pa.Table], hold: Callable[[Ragged], Held] = lambda fixes: fixes
    ) -> None:
        self._labels: list[pd.DataFrame] = []
        self._lengths: list[Ints] = []
        self._held: list[Held] = []
        self._columns: dict[str, None] = {}  # of any table
        self._counts: Counter[str] = Counter()
        for batches in map(Batches.from_table, _gathered(tables)):
            self._labels.append(batches.labels)
            self._lengths.append(batches.fixes.lengths)
            self._held.append(hold(batches.fixes))
            self._columns |= dict.fromkeys(batches.fixes.columns)

    def assemblies(self, params: CutParams) -> Iterator[Assembly]:
        """In order of vehicle. There must be some fixes."""
        labels = pd.concat(self._labels, ignore_index=True)
        vehicle, _ = pd.factorize(labels["vehicle_id"], sort=True)
        blocks = blocks_by(vehicle, np.concatenate(self._lengths))
        for numbers in blocks:
            own = labels if len(blocks) == 1 else labels.take(numbers)
            assembly = assemble(Batches(own, self._fixes(numbers)), params)
            disputed = int((assembly.distinct["disputed"] >= 0).sum())
            self._counts.update(fix_counts(assembly.trajectories), disputed=disputed)
            yield assembly

    def named_drivers(self) -> set[str]:
        return {name for labels in self._labels for name in labels["driver_id"].dropna()}

    def notes(self) -> list[str]:
        """Ask once all the assemblies have been made."""
        return cutting_notes(**self._counts)

    def _fixes(self, numbers: Ints) -> Ragged:
        """Of these batches, which are numbered through all the tables and ascend."""
        starts = offsets_of(list(map(len, self._lengths)))
        cuts = numbers.searchsorted(starts)
        parts = [
            self._held[table].take(numbers[cuts[table] : cuts[table + 1]] - starts[table])
            for table in np.flatnonzero(np.diff(cuts))
        ]
        fixes = Ragged.concat(parts)
        return Ragged(fixes.offsets, {name: fixes.optional(name) for name in self._columns})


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
