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

from odograph.reading.containers.archives import Member
from odograph.reading.limits import MB
from odograph.reading.options import ReadOptions
from odograph.reading.tables.headers import TOP_ROWS, distinct_names, find_header
from odograph.reading.tables.sheets import Batch, Record, Sheet, batch_of
from odograph.reading.values.cells import Cells
from odograph.reading.values.unit_names import plain

_SEPARATORS = "\t;|, "
_FREE_TEXT = {"address", "location", "place", "comment", "comments", "note", "notes", "description"}
_PIECE_CHARACTERS = MB // 8
_MOST_LINES_IN_A_ROW = 20


def read_delimited(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    top = [line[:40_000] for line in member.head_text.split("\n")[:TOP_ROWS]]
    readings = []
    for separator in _SEPARATORS:
        rows = [_cells(line, separator) for line in top]
        header = find_header(rows, options)
        spread = sum(len(row) > 2 for row in rows) > len(list(filter(None, top))) / 2
        score = (header.recognised if header.recognised >= 2 else 0, spread, separator == ",")
        readings.append(((*score[:2], score[2] and not spread), separator, header, rows))
        if header.recognised >= 3:
            break
    _, separator, header, rows = max(readings, key=lambda reading: reading[0])
    surplus = [row[len(header.names) :] for row in rows[header.first_data_row : -1]]
    if surplus and all(cells == [""] for cells in surplus):
        header = replace(header, names=distinct_names([*header.names, ""]))
    wanted: dict[str, pa.DataType] = {}
    table = _Table(member, separator, header.names, header.first_data_row, wanted)
    yield header.describe(Sheet(member.source, "csv", table.batches, wanted=wanted))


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
    _line: int = 0  # the next to be read

    def batches(self) -> Iterator[Batch]:
        """Once the survey has settled what is `wanted`, each is parsed while the last is in use."""
        parsed = self._parsed()
        for first in parsed:
            yield first
            if self.wanted:
                break
        with ThreadPoolExecutor(1) as ahead:
            coming = ahead.submit(next, parsed, None)
            while (batch := coming.result()) is not None:
                coming = ahead.submit(next, parsed, None)
                yield batch

    def _parsed(self) -> Iterator[Batch]:
        self._line, skip = self.skipped_lines + 1, self.skipped_lines
        for block in self._blocks():
            block, skip = "".join(block.split("\n", skip)[skip:]), 0
            if block and self.names:
                yield self._regular(block, self.wanted) or self._in_pieces(block)

    def _blocks(self) -> Iterator[str]:
        held = ""
        for block in self.member.blocks(MB // 4, 4 * MB):
            block = held + block
            end = _row_end(block, len(block))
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
        as_text = dict.fromkeys(self.wanted or self.names, pa.string())
        pieces, start = [], 0
        while start < len(block):
            end = block.find("\n", start + _PIECE_CHARACTERS) + 1 or len(block)
            text = block[start:end]
            text = text[: _row_end(text, len(text))] if end < len(block) else text
            pieces.append(self._regular(text, as_text) or self._irregular(text, list(as_text)))
            start += len(text)

        def lines() -> Cells:
            return pa.chunked_array([piece.lines() for piece in pieces if piece.lines])

        faults = [piece.faults or pa.nulls(len(piece), pa.string()) for piece in pieces]
        cells = pa.concat_tables(piece.cells for piece in pieces)
        rows = np.concatenate([piece.rows for piece in pieces])
        return Batch(cells, rows, lines, pa.chunked_array(faults))

    def _irregular(self, text: str, wanted: list[str]) -> Batch:
        lines, width = text.removesuffix("\n").split("\n"), len(self.names)
        free_text = next((i for i, n in enumerate(self.names) if plain(n) in _FREE_TEXT), None)
        records, at = [], 0
        while at < len(lines):
            cells, count = self._row(lines, at)
            surplus, fault = len(cells) - width, None
            if surplus > 0 and free_text is not None:  # Traccar never quotes an address
                cells[free_text : free_text + surplus + 1] = [cells[free_text]]
            elif surplus > 0 and any(map(str.strip, cells[width:])):
                fault = "cell_count"
            elif surplus < 0 and at + count == len(lines) and not text.endswith("\n"):
                fault = "cell_count"  # the file was cut off within this row
            given = "\n".join(lines[at : at + count])
            named = dict(zip(self.names, cells, strict=False))
            records.append(Record(self._line + at, named, given, fault))
            at += count
        self._line += len(lines)
        return batch_of(records, self.member.source, wanted)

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


def _row_end(text: str, end: int) -> int:
    """`end`, or the start of a late line if the text stops inside quotes that opened there."""
    if '"' in text and text.count('"') % 2:
        start = end
        for _ in range(_MOST_LINES_IN_A_ROW):
            start = text.rfind("\n", 0, max(start - 1, 0)) + 1
            if start and text.count('"', start) % 2:
                return start
    return end
