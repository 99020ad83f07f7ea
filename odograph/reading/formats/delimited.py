"""CSV and its relatives. Arrow reads regular blocks, and Python the lines around damage."""

import csv
import io
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from odograph.reading.containers.member import Member
from odograph.reading.formats.unquoted import Unquoted
from odograph.reading.limits import MB
from odograph.reading.options import ReadOptions
from odograph.reading.tables.headers import TOP_ROWS, Header, distinct_names, find_header
from odograph.reading.tables.records import Record, batch_of
from odograph.reading.tables.sheets import Batch, Sheet
from odograph.reading.values.cells import Cells, text_array

_SEPARATORS = "\t;|, "
_PIECE_CHARACTERS = MB // 8
_MOST_LINES_IN_A_ROW = 20
_LONGEST_TOP_LINE = 40_000  # characters that are looked at to find the header


def read_delimited(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    top = [line[:_LONGEST_TOP_LINE] for line in member.head_text.split("\n")[:TOP_ROWS]]
    separator, header, rows = _best_split(top, options)
    # A separator at the end of each row but the header makes one more column, without a name.
    data = rows[header.first_data_row : -1]
    unquoted = Unquoted(header.names, data)
    if data and not unquoted.free and all(row[len(header.names) :] == [""] for row in data):
        header = replace(header, names=distinct_names([*header.names, ""]))
    wanted: dict[str, pa.DataType] = {}
    table = _Table(member, separator, header.names, header.first_data_row, wanted, unquoted)
    yield header.describe(Sheet(member.source, "csv", table.batches, wanted=wanted))


def _best_split(top: list[str], options: ReadOptions) -> tuple[str, Header, list[list[str]]]:
    """The separator that shows most known columns, or else splits most lines, or else a comma."""
    splits = []
    for separator in _SEPARATORS:
        if separator != "," and not any(separator in line for line in top):
            continue
        rows = [_cells(line, separator) for line in top]
        header = find_header(rows, options)
        splits_most = sum(len(row) > 2 for row in rows) > sum(map(bool, top)) / 2
        splits_most |= separator != " " and {len(row) for row in rows if any(row)} == {2}
        known = header.recognised if header.recognised >= 2 else 0
        score = (known, splits_most, separator == "," and not splits_most)
        splits.append((score, (separator, header, rows)))
        if known >= 3:
            break
    return max(splits, key=lambda split: split[0])[1]


def _cells(line: str, separator: str) -> list[str]:
    if '"' in line or separator == " ":
        with suppress(csv.Error):
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return line.split(separator)


@dataclass
class _Table:
    member: Member
    separator: str
    names: list[str]
    skipped_lines: int
    wanted: dict[str, pa.DataType]
    unquoted: Unquoted
    _line: int = 0  # the next to be read

    def batches(self) -> Iterator[Batch]:
        """Once the plan has settled what is `wanted`, each is parsed while the last is in use."""
        parsed = self._parsed()
        for first in parsed:
            yield first
            if self.wanted:
                break
        batch = next(parsed, None)
        with ThreadPoolExecutor(1) as ahead:
            while batch is not None:
                coming = ahead.submit(next, parsed, None)
                yield batch
                batch = coming.result()

    def _parsed(self) -> Iterator[Batch]:
        self._line, skip = self.skipped_lines + 1, self.skipped_lines
        for block in self._blocks():
            block, skip = "".join(block.split("\n", skip)[skip:]), 0
            if block and self.names:
                yield self._regular(block, self.wanted) or self._in_pieces(block)

    def _blocks(self) -> Iterator[str]:
        held = ""
        for block in self.member.blocks(MB // 4, 8 * MB):
            block = held + block
            end = _row_end(block)
            held = block[end:]
            yield block[:end]
        yield held

    def _regular(self, text: str, types: dict[str, pa.DataType]) -> Batch | None:
        """The rows, if each is one line with the right number of cells of the right types."""
        quoted = '"' in text
        if self.separator == " " or (quoted and f'{self.separator} "' in text):
            return None
        data = text.encode(errors="replace")
        types = types or dict.fromkeys(self.names, pa.string())
        try:
            cells = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(column_names=self.names, use_threads=len(data) > MB),
                arrow_csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(
                    column_types=types, include_columns=list(types), check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return None
        if quoted and len(cells) != data.count(b"\n") + (not data.endswith(b"\n")):
            return None
        self._line += len(cells)
        rows = np.arange(self._line - len(cells), self._line)
        return Batch(
            cells, rows, lambda: pc.split_pattern(pa.array([text]), "\n").values[: len(rows)]
        )

    def _in_pieces(self, block: str) -> Batch:
        """A block that is not regular as a whole. Most of its pieces usually are, as text."""
        as_text = dict.fromkeys(self.wanted or self.names, pa.string())
        pieces, start = [], 0
        while start < len(block):
            end = block.find("\n", start + _PIECE_CHARACTERS) + 1 or len(block)
            text = block[start:end]
            text = text[: _row_end(text)] if end < len(block) else text
            pieces.append(self._regular(text, as_text) or self._irregular(text, list(as_text)))
            start += len(text)
        return _joined(pieces)

    def _irregular(self, text: str, wanted: list[str]) -> Batch:
        lines, width = text.removesuffix("\n").split("\n"), len(self.names)
        records, simple, at = [], [], 0
        while at < len(lines):
            line = lines[at]
            if (
                self.separator != " "
                and line.count(self.separator) == width - 1
                and '"' not in line
            ):
                simple.append(at)
                at += 1
                continue
            cells, count = self._row(lines, at)
            cut_off = at + count == len(lines) and not text.endswith("\n")
            fault = self._fit(cells, cut_off)
            given = "\n".join(lines[at : at + count])
            named = dict(zip(self.names, cells, strict=False))
            records.append(Record(self._line + at, named, given, fault))
            at += count
        parts = [batch_of(records, self.member.source, wanted)] if records else []
        if simple:
            texts = text_array([lines[at] for at in simple])
            split = pc.split_pattern(texts, self.separator)
            columns = {name: pc.list_element(split, self.names.index(name)) for name in wanted}
            parts.append(Batch(pa.table(columns), self._line + np.array(simple), lambda: texts))
        self._line += len(lines)
        both = _joined(parts)
        return both.take(np.argsort(both.rows))

    def _fit(self, cells: list[str], cut_off: bool) -> str | None:
        """Mend a row with too many cells, if it can be. Returns its fault otherwise."""
        surplus = len(cells) - len(self.names)
        if surplus > 0 and self.unquoted.mend(cells, self.separator):
            return None
        too_many = any(map(str.strip, cells[len(self.names) :]))
        return "cell_count" if too_many or (surplus < 0 and cut_off) else None

    def _row(self, lines: list[str], at: int) -> tuple[list[str], int]:
        """A row's cells and how many lines it takes. A stray quote costs only its own line."""
        if lines[at].count('"') % 2:
            text = io.StringIO("\n".join(lines[at : at + _MOST_LINES_IN_A_ROW]))
            reader = csv.reader(text, delimiter=self.separator, skipinitialspace=True, strict=True)
            with suppress(csv.Error):
                cells = next(reader)
                if len(cells) == len(self.names):
                    return cells, reader.line_num
        return _cells(lines[at], self.separator), 1


def _joined(parts: list[Batch]) -> Batch:
    def lines() -> Cells:
        return pa.chunked_array([part.lines() for part in parts if part.lines]).combine_chunks()

    faults = [part.faults or pa.nulls(len(part), pa.string()) for part in parts]
    cells = pa.concat_tables(part.cells for part in parts)
    rows = np.concatenate([part.rows for part in parts])
    return Batch(cells, rows, lines, pa.concat_arrays(faults))


def _row_end(text: str) -> int:
    """The text's length, or the start of a late line if it stops inside quotes opened there."""
    if '"' in text and text.count('"') % 2:
        start = len(text)
        for _ in range(_MOST_LINES_IN_A_ROW):
            start = text.rfind("\n", 0, max(start - 1, 0)) + 1
            if start and text.count('"', start) % 2:
                return start
    return len(text)
