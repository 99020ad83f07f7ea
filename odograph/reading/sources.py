"""Read a whole source: each member of its containers, and each table in them."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from odograph.errors import InputError, existing_file
from odograph.fixes import SCHEMA
from odograph.reading.containers.archives import members
from odograph.reading.containers.member import Member, damaged
from odograph.reading.fixes.chunk import Chunk, Layout, rejections
from odograph.reading.fixes.conversion import chunks_of
from odograph.reading.formats.columnar import read_frame
from odograph.reading.formats.detection import reader_for
from odograph.reading.limits import MAX_ID_CHARACTERS, MAX_TABLE_BYTES, too_large
from odograph.reading.options import ReadOptions
from odograph.reading.tables.sheets import Batch, Sheet
from odograph.reading.values.cells import is_blank
from odograph.reading.values.ids import clean_id

_NO_OPTIONS = ReadOptions()
# These cost an archive or workbook only that part. Any other error needs the user, and stops all.
_NOT_DATA = ("unknown_format", "missing_columns", "empty_file")
_UNREADABLE = ("damaged_file", "bad_json", "bad_xml", "no_times", "bad_times")


def read_fixes(
    source: Any,
    options: ReadOptions = _NO_OPTIONS,
    *,
    name: str | None = None,
    numbered: bool = False,
) -> Iterator[Chunk]:
    """Read a path, a seekable binary file or a data frame, in bounded chunks.

    Raises `InputError` if nothing in it can be read, or if something is ambiguous. If `numbered`,
    the fixes have the column `USER_ROW`.
    """
    failures: list[tuple[str, InputError]] = []
    any_read = False
    for sheet, member in _sheets(source, options, name, failures):
        last, sheet.numbered = None, numbered
        try:
            for last in chunks_of(sheet, options):
                any_read = any_read or last.rows > 0 or bool(sheet.names)
                yield last
        except InputError as error:
            if last or error.code not in _NOT_DATA + _UNREADABLE:
                raise
            failures.append((sheet.source, error))
        if last and member and member.cut_short:
            any_read = True
            note = "The file ends early. What came before was read."
            layout = replace(last.layout, notes=(*last.layout.notes, note))
            yield Chunk(
                last.fixes.slice(0, 0), _whole_file(sheet.source, "truncated", note), layout
            )
    if failures and not any_read:
        raise min((error for _, error in failures), key=lambda error: error.code in _NOT_DATA)
    for part, failure in failures:
        lost = failure.code in _UNREADABLE
        rejected = (
            _whole_file(part, "unreadable_member", failure.detail) if lost else rejections(part)
        )
        layout = Layout(part, "skipped", {}, None, None, (f"Left out. {failure.detail}",))
        yield Chunk(SCHEMA.empty_table(), rejected, layout)


def read_table(source: Any, *, max_rows: int, name: str | None = None) -> Batch:
    """The first table of a source, whole, for data other than fixes.

    Blank rows are left out, and a row with too many cells has only nulls.
    """
    failures: list[tuple[str, InputError]] = []
    for sheet, member in _sheets(source, _NO_OPTIONS, name, failures):
        tables = [pa.table(dict.fromkeys(sheet.names or (), pa.nulls(0)))]
        rows, count, size = [np.zeros(0, np.int64)], 0, 0
        for batch in sheet.read():
            count, size = count + len(batch), size + batch.cells.nbytes
            if count > max_rows or size > MAX_TABLE_BYTES:
                raise too_large(
                    sheet.source, f"over {max_rows:,} rows or {MAX_TABLE_BYTES >> 20} MB"
                )
            at = np.arange(len(batch))
            at = at[~np.asarray(is_blank(batch.text(at)))] if batch.lines else at
            broken = None if batch.faults is None else np.asarray(batch.faults.is_valid())[at]
            tables.append(batch.cells.take(pa.array(at, mask=broken)))
            rows.append(batch.rows[at])
        if member and member.cut_short:
            raise damaged(sheet.source, "it ends early")
        return Batch(pa.concat_tables(tables, promote_options="default"), np.concatenate(rows))
    raise failures[0][1] if failures else InputError("empty_file", "The file holds no table.")


def _whole_file(source: str, reason: str, text: str) -> pa.Table:
    return rejections(source, [0], pa.array([reason]), pa.array([text]))


def _sheets(
    source: Any, options: ReadOptions, name: str | None, failures: list[tuple[str, InputError]]
) -> Iterator[tuple[Sheet, Member | None]]:
    """Each table of a source. A member that has none, or is unreadable, goes into `failures`."""
    if isinstance(source, pd.DataFrame):
        yield read_frame(source, name or "frame"), None
        return
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            name = name or Path(source).name
            source = stack.enter_context(existing_file(source).open("rb"))
        elif isinstance(source, io.TextIOBase) or not hasattr(source, "seek"):
            detail = f"Expected a path, a binary file or a data frame, not {type(source).__name__}."
            raise InputError("wrong_type", detail)
        name = clean_id((name or "").encode(errors="replace").decode()) or "upload"
        found = False
        for member in members(source, name, options.encoding):
            found = True
            try:
                if isinstance(member, InputError):
                    raise member
                for sheet in reader_for(member)(member, options):
                    sheet.name = (clean_id(sheet.name or member.name) or name)[-MAX_ID_CHARACTERS:]
                    if sheet.format in ("csv", "json", "jsonl") and not options.encoding:
                        _note_encoding(sheet, member.text_encoding)
                    yield sheet, member
            except InputError as error:
                if error.code not in _NOT_DATA + _UNREADABLE:
                    raise
                failures.append((getattr(member, "source", name), error))
        if not found:
            raise InputError("empty_file", f"{name} holds no files. Export it again.")


def _note_encoding(sheet: Sheet, encoding: str) -> None:
    if not encoding.startswith("utf"):
        sheet.note(f"Text was read as {encoding}. Pass `encoding` if names look wrong.")
