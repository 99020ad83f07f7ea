"""Excel workbooks, new and old: every sheet is a table."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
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

Page = Callable[[], Iterator[Any]]  # gives the values of each row


def read_xlsx(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    import openpyxl

    def values(page: Any) -> Iterator[Any]:
        page.reset_dimensions()  # some writers state them wrongly
        return islice(page.iter_rows(values_only=True), _EXCEL_ROWS)

    with _reading(member.source):
        _check_parts(member)
        book = openpyxl.load_workbook(member.file, read_only=True, data_only=True, keep_links=False)
    pages: dict[str, Page] = {page.title: partial(values, page) for page in book.worksheets}
    return _sheets(member, options, "xlsx", pages)


def read_xls(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    import xlrd

    def value(cell: Any) -> object:
        if cell.ctype != xlrd.XL_CELL_DATE:
            return None if cell.ctype == xlrd.XL_CELL_ERROR else cell.value
        time = xlrd.xldate_as_datetime(cell.value, book.datemode)
        return time.time() if cell.value < 1 else time

    def values(page: Any) -> Iterator[Any]:
        return (list(map(value, row)) for row in page.get_rows())

    content = member.open().read(limits.MAX_WORKBOOK_TEXT_BYTES + 1)
    if len(content) > limits.MAX_WORKBOOK_TEXT_BYTES:
        raise limits.too_large(member.source, f"over {limits.MAX_WORKBOOK_TEXT_BYTES >> 20} MB")
    with _reading(member.source):
        book = xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), ragged_rows=True)
    return _sheets(member, options, "xls", {p.name: partial(values, p) for p in book.sheets()})


def _sheets(
    member: Member, options: ReadOptions, format: str, pages: dict[str, Page]
) -> Iterator[Sheet]:
    headers = {
        title: find_header(list(islice(_rows(page, member.source), TOP_ROWS)), options)
        for title, page in pages.items()
    }
    several = sum(header.recognised >= 3 for header in headers.values()) > 1
    for title, header in headers.items():
        source = f"{member.source}/{title}"
        name = title if several and not _UNNAMED.fullmatch(title) else ""
        read = partial(_read, pages[title], header, source)
        yield header.describe(Sheet(source, format, read, name=name))


@contextmanager
def _reading(source: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:  # either library raises whatever a damaged part happens to cause
        raise damaged(source, error) from error


def _check_parts(member: Member) -> None:
    archive = zipfile.ZipFile(member.file)
    for entry in archive.infolist():
        streamed = entry.filename.startswith("xl/worksheets/sheet")
        if not streamed and entry.file_size > limits.MAX_WORKBOOK_TEXT_BYTES:
            raise limits.too_large(member.source, f"{entry.file_size:,} bytes in {entry.filename}")
        with archive.open(entry) as part:
            refuse_entities(part.read(65_536).decode("latin-1"), member.source)


def _rows(page: Page, source: str) -> Iterator[list[str]]:
    rows = page()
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


def _read(page: Page, header: Header, source: str) -> Iterator[Batch]:
    rows = islice(enumerate(_rows(page, source), 1), header.first_data_row, None)
    records = (
        Record(number, dict(zip(header.names, cells, strict=False)), ",".join(cells))
        for number, cells in rows
        if any(cells)
    )
    return batches_of(records, source)
