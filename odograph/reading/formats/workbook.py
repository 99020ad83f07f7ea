"""XLSX workbooks: every sheet is a table."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

from odograph.errors import InputError
from odograph.reading import limits
from odograph.reading.containers.member import Member, damaged
from odograph.reading.formats.xml_tracks import refuse_entities
from odograph.reading.options import ReadOptions
from odograph.reading.tables.headers import TOP_ROWS, Header, find_header
from odograph.reading.tables.records import Record, batches_of
from odograph.reading.tables.sheets import Batch, Sheet

_EXCEL_ROWS = 1_048_576
_UNNAMED = re.compile(r"(?i)(sheet|tabelle|feuil|hoja|planilha|foglio|blad|лист) ?\d*( ?\(\d+\))?")


def read_workbook(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    import openpyxl

    with _reading(member.source):
        _check_parts(member)
        book = openpyxl.load_workbook(member.file, read_only=True, data_only=True, keep_links=False)
    pages = [
        (page, find_header(list(islice(_rows(page, member.source), TOP_ROWS)), options))
        for page in book.worksheets
    ]
    several = sum(header.recognised >= 3 for _, header in pages) > 1
    for page, header in pages:
        source = f"{member.source}/{page.title}"
        name = page.title if several and not _UNNAMED.fullmatch(page.title) else ""
        yield header.describe(
            Sheet(source, "xlsx", partial(_read, page, header, source), name=name)
        )


@contextmanager
def _reading(source: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:  # openpyxl raises whatever a damaged part happens to cause
        raise damaged(source, error) from error


def _check_parts(member: Member) -> None:
    archive = zipfile.ZipFile(member.file)
    for entry in archive.infolist():
        streamed = entry.filename.startswith("xl/worksheets/sheet")
        if not streamed and entry.file_size > limits.MAX_WORKBOOK_TEXT_BYTES:
            raise limits.too_large(member.source, f"{entry.file_size:,} bytes in {entry.filename}")
        with archive.open(entry) as part:
            refuse_entities(part.read(65_536).decode("latin-1"), member.source)


def _rows(page: Any, source: str) -> Iterator[list[str]]:
    page.reset_dimensions()  # some writers state them wrongly
    rows = islice(page.iter_rows(values_only=True), _EXCEL_ROWS)
    while True:
        with _reading(source):
            some = list(islice(rows, TOP_ROWS))
        if not some:
            return
        yield from ([_text(value) for value in row[: limits.MAX_COLUMNS + 1]] for row in some)


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime | datetime.time):
        return value.isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _read(page: Any, header: Header, source: str) -> Iterator[Batch]:
    rows = islice(enumerate(_rows(page, source), 1), header.first_data_row, None)
    records = (
        Record(number, dict(zip(header.names, cells, strict=False)), ",".join(cells))
        for number, cells in rows
        if any(cells)
    )
    return batches_of(records, source)
