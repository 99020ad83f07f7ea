"""Excel workbooks, new and old: every sheet is a table."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odograph.errors import InputError
from odograph.reading import limits
from odograph.reading.containers.member import Member, damaged
from odograph.reading.formats.xml_tracks import refuse_entities
from odograph.reading.options import ReadOptions
from odograph.reading.tables.headers import TOP_ROWS, Header, find_header
from odograph.reading.tables.sheets import Batch, Sheet
from odograph.reading.values.cells import Cells, text_array

_CELLS_PER_BATCH = 400_000
_UNNAMED = re.compile(r"(?i)(sheet|tabelle|feuil|hoja|planilha|foglio|blad|лист) ?\d*( ?\(\d+\))?")

Page = Callable[[], Iterator[Any]]  # gives the values of each row


def read_xlsx(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    @lru_cache(2)
    def load(title: str) -> Any:
        return book.get_sheet_by_name(title, load_merged_cells=False)

    def values(title: str) -> Iterator[Any]:
        page = load(title)
        if not page.start:
            return iter(())
        margin = [""] * page.start[1]
        return (margin + row for row in page.iter_rows()) if margin else page.iter_rows()

    with _reading(member.source):
        _check_parts(member)
        book = CalamineWorkbook.from_filelike(member.open())
    titles = [page.name for page in book.sheets_metadata if page.typ == SheetTypeEnum.WorkSheet]
    return _sheets(member, options, "xlsx", {title: partial(values, title) for title in titles})


def read_xls(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    import xlrd

    def value(cell: Any) -> object:
        if cell.ctype != xlrd.XL_CELL_DATE:
            return "" if cell.ctype == xlrd.XL_CELL_ERROR else cell.value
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
    @cache
    def header(title: str) -> Header:
        with _reading(member.source):
            top = [row[: limits.MAX_COLUMNS + 1] for row in islice(pages[title](), TOP_ROWS)]
        return find_header([list(map(_text, row)) for row in top], options)

    of_fixes = (title for title in pages if header(title).recognised >= 3)
    several = len(list(islice(of_fixes, 2))) > 1
    for title, page in pages.items():
        source = f"{member.source}/{title}"
        name = title if several and not _UNNAMED.fullmatch(title) else ""
        read = partial(_read, page, header(title), source)
        yield header(title).describe(Sheet(source, format, read, name=name))


@contextmanager
def _reading(source: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:  # either library raises whatever a damaged part happens to cause
        if "Cell limit" in str(error):
            raise limits.too_large(source, "a sheet that spans over 100 million cells") from error
        raise damaged(source, error) from error


def _check_parts(member: Member) -> None:
    archive = zipfile.ZipFile(member.file)
    for entry in archive.infolist():
        streamed = entry.filename.startswith("xl/worksheets/sheet")
        if not streamed and entry.file_size > limits.MAX_WORKBOOK_TEXT_BYTES:
            raise limits.too_large(member.source, f"{entry.file_size:,} bytes in {entry.filename}")
        with archive.open(entry) as part:
            refuse_entities(part.read(65_536).decode("latin-1"), member.source)


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.date):
        return f"{value}T00:00:00"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def _column(values: list) -> Cells:
    kinds = set(map(type, values))
    if kinds == {str}:
        return text_array(values)
    if kinds == {datetime.datetime}:
        text = pa.array(values, pa.timestamp("us")).cast(pa.string())
        return pc.replace_substring(pc.replace_substring(text, " ", "T"), ".000000", "")
    if kinds == {float}:
        numbers = np.array(values)
        if (np.abs(numbers) < 1e10).all():  # Arrow writes larger ones with an exponent
            return pa.array(numbers).cast(pa.string())
    return text_array(list(map(_text, values)))


def _read(page: Page, header: Header, source: str) -> Iterator[Batch]:
    names, width = header.names, len(header.names)
    rows = islice(enumerate(page(), 1), header.first_data_row, None)
    while names:
        # One flat list, since a list for each row keeps the garbage collector busy.
        values: list = []
        numbers = []
        with _reading(source):
            for number, row in rows:
                if any(row) or row.count("") < len(row):
                    numbers.append(number)
                    values += row if len(row) == width else (row + [""] * width)[:width]
                    if len(values) >= _CELLS_PER_BATCH:
                        break
        if not numbers:
            return
        cells = pa.table([_column(values[place::width]) for place in range(width)], names)
        lines = partial(pc.binary_join_element_wise, *cells.columns, ",")
        yield Batch(cells, np.array(numbers), lines)
