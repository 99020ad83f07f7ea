"""What reading yields: checked fixes, the rows set aside, and how the source was understood."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from odograph.reading.fixes.rules import REASONS
from odograph.reading.limits import MAX_SHOWN_CHARACTERS

REJECTED_SCHEMA = pa.schema(
    [
        ("source", pa.string()),  # the file, archive member or sheet
        ("row", pa.int64()),  # the line or row that a user would look at, from 1
        ("reason", pa.string()),  # a stable code
        ("detail", pa.string()),
        ("text", pa.string()),  # the row as given
    ]
)


@dataclass(frozen=True)
class Layout:
    """How one source was understood. Later chunks differ only in having more `notes`."""

    source: str
    format: str
    columns: Mapping[str, str]  # our name to theirs
    timezone: str | None  # given to times without an offset; None where all have one
    speed_unit: str | None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Chunk:
    """A bounded run of one source's rows, each either a fix or rejected."""

    fixes: pa.Table  # `odograph.fixes.SCHEMA`, then the source's channels and signals
    rejected: pa.Table  # `REJECTED_SCHEMA`
    layout: Layout

    @property
    def rows(self) -> int:
        return len(self.fixes) + len(self.rejected)


def rejections(source: str, rows: Any = (), reasons: Any = (), texts: Any = ()) -> pa.Table:
    """A table of `REJECTED_SCHEMA`, from keys of `REASONS`."""
    if not len(rows):
        return REJECTED_SCHEMA.empty_table()
    details = pa.array(list(REASONS.values())).take(pc.index_in(reasons, pa.array(list(REASONS))))
    texts = pc.replace_substring(pc.utf8_slice_codeunits(texts, 0, MAX_SHOWN_CHARACTERS), "\0", "")
    return pa.table(
        [pa.repeat(source, len(rows)), rows, reasons, details, texts], schema=REJECTED_SCHEMA
    )
