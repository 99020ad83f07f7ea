"""Find the header of a table among title rows, group names and units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from odograph.reading import limits
from odograph.reading.options import ReadOptions
from odograph.reading.tables.sheets import Sheet
from odograph.reading.values.column_names import meaning
from odograph.reading.values.ids import clean_id
from odograph.reading.values.unit_names import FACTORS, SPEED_UNITS, TIME_UNITS, plain
from odograph.reading.values.zones import zone_named

TOP_ROWS = 100  # that are searched
_DATA = re.compile(r"\s*[-+−]?\d")
_UNITS = {*SPEED_UNITS, *TIME_UNITS, *FACTORS, "utc"}

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Header:
    names: list[str]  # distinct; "1", "2", ... where the table has none
    first_data_row: int  # counted from 0
    recognised: int  # how many kinds of column the names showed
    titles: dict[str, str]  # of rows such as "Device:, Van 1" above it, by `plain` key
    headerless: bool

    def describe(self, sheet: Sheet) -> Sheet:
        """Add what the top of a table says to its sheet."""
        if len(self.names) > limits.MAX_COLUMNS:
            raise limits.too_large(sheet.source, f"more than {limits.MAX_COLUMNS:,} columns")
        sheet.names, sheet.headerless = self.names, self.headerless
        sheet.vehicle_id = clean_id(self.titles.get("device") or self.titles.get("vehicle"))
        if "timezone" in self.titles and zone_named(self.titles["timezone"]):
            sheet.timezone = self.titles["timezone"]
        starts = (text for key, text in self.titles.items() if re.search("start|begin", key))
        sheet.start_time = next((text for text in starts if re.search(r"\d\d:\d\d", text)), None)
        if "geolifetrajectory" in self.titles:  # whose files lie in a folder for each person
            sheet.format, sheet.usual_timezone = f"{sheet.format} (GeoLife)", "UTC"
            sheet.name = "".join(re.findall("([^/]+)/Trajectory/[^/]+$", sheet.source))
        return sheet


def find_header(rows: Rows, options: ReadOptions) -> Header:
    """The row that names most known columns; failing that, the first as wide as most are."""
    mapped = {plain(str(theirs)): ours for ours, theirs in options.columns.items() if theirs}
    scores = [_recognised(row, mapped) for row in rows]
    best = max(scores, default=0)
    if best >= 2:
        at = scores.index(best)
    else:
        widths = [len(_filled(row)) for row in rows]
        usual = Counter(filter(None, widths)).most_common(1)
        if not usual:
            return Header([], len(rows), 0, {}, True)
        at = next(i for i, width in enumerate(widths) if width >= usual[0][0])
        if any(map(_DATA.match, rows[at])):
            length = Counter(len(row) for row in rows[at:] if _filled(row)).most_common(1)[0][0]
            at = next(i for i in range(at, len(rows)) if len(rows[i]) == length)
            return Header(distinct_names([""] * len(rows[at])), at, 0, _titles(rows[:at]), True)
    names, first_data_row = [name.strip() for name in rows[at]], at + 1
    if first_data_row < len(rows) and _holds_units(rows[first_data_row]):
        for i, unit in enumerate(rows[first_data_row][: len(names)]):
            names[i] += f" ({unit.strip(' ()[]')})" if unit.strip() else ""
        first_data_row += 1
    return Header(distinct_names(names), first_data_row, best, _titles(rows[:at]), False)


def distinct_names(names: Sequence[str]) -> list[str]:
    """Names that tell columns apart: a blank or repeated one gives way to the column's number."""
    distinct: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        name = name.replace("\0", "") or str(number)
        while name in distinct:
            name = f"{name} #{number}"
        distinct[name] = None
    return list(distinct)


def _filled(row: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _recognised(row: Sequence[str], mapped: dict[str, str]) -> int:
    """How many roles a row names, if most of its cells are words."""
    words = [cell.strip() for cell in row[: limits.MAX_COLUMNS] if not _DATA.match(cell)]
    if len(words) < 2 or 2 * len(words) <= min(len(row), limits.MAX_COLUMNS):
        return 0
    roles = {mapped.get(plain(word)) or getattr(meaning(word), "role", None) for word in words}
    return len(roles - {None})


def _holds_units(row: Sequence[str]) -> bool:
    named = any(plain(cell) in _UNITS or cell.startswith(("(", "[", "°")) for cell in _filled(row))
    return named and not any(re.search(r"\d\d|^\W*\d", cell) for cell in row)


def _titles(rows: Rows) -> dict[str, str]:
    titles = {}
    for cells in map(_filled, rows):
        pair = [*re.split("[:=]", cells[0], maxsplit=1), ""][:2] if len(cells) == 1 else cells
        if len(pair) == 2 and not meaning(pair[1].strip()):
            titles[plain(pair[0])] = pair[1].strip()
    return titles
