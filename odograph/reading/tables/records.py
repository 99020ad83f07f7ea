"""Gather the rows of formats that are read row by row into batches."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from odograph.reading import limits
from odograph.reading.tables.sheets import Batch
from odograph.reading.values.cells import text_array

_RECORDS_PER_BATCH = 20_000
_CELLS_PER_BATCH = 2_000_000


class Record(NamedTuple):
    """One row of a format that is read row by row."""

    row: int
    cells: Mapping[str, str | None]
    line: str | None = None  # as given
    fault: str | None = None  # why the format itself rejects it


def batch_of(records: list[Record], source: str, names: Iterable[str] | None = None) -> Batch:
    """The records as one batch, of these columns or else of all that they have."""
    rows, cells, lines, faults = zip(*records, strict=True)
    names = list(names or dict.fromkeys(chain.from_iterable(cells)))
    if len(names) > limits.MAX_COLUMNS:
        raise limits.too_large(source, f"more than {limits.MAX_COLUMNS:,} columns")
    columns = [text_array([row.get(name) for row in cells]) for name in names]
    return Batch(
        pa.table(columns, text_array([*names]).to_pylist()),
        np.array(rows, np.int64),
        (lambda: text_array(list(lines))) if lines[0] is not None else None,
        pa.array(faults, pa.string()) if any(faults) else None,
    )


def batches_of(records: Iterable[Record | Batch], source: str) -> Iterator[Batch]:
    """Gather records into batches of bounded size. A batch among them is passed on."""
    held: list[Record] = []
    cells = 0
    for record in records:
        if isinstance(record, Batch):
            yield from [batch_of(held, source), record] if held else [record]
            held, cells = [], 0
            continue
        held.append(record)
        cells += len(record.cells)
        if len(held) == _RECORDS_PER_BATCH or cells > _CELLS_PER_BATCH:
            yield batch_of(held, source)
            held, cells = [], 0
    if held:
        yield batch_of(held, source)
