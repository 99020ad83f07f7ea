"""JSON, JSON Lines and GeoJSON. A record is a fix, or holds an array of them."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any

from odograph.reading import limits
from odograph.reading.containers.member import Member
from odograph.reading.formats.geojson import fixes_of_feature
from odograph.reading.formats.json_cells import Flat, Lists, cell, decode, flatten
from odograph.reading.formats.json_outline import Outline, outline_of, records_of
from odograph.reading.options import ReadOptions
from odograph.reading.roles.names import meaning
from odograph.reading.tables.records import Record, batches_of
from odograph.reading.tables.sheets import Sheet

_POSITION_ROLES = ("lat", "lat_lon", "lon_lat", "geometry")
_VEHICLE_WITHOUT_FIXES = {"id", "name", "externalIds"}  # as Samsara lists one that stood still
_TOP_LINES = 6  # that tell JSON Lines from one document
_TOP_ITEMS = 20  # that tell whether an array holds fixes
_TO_THE_SECOND = len("2024-05-14T12:02:37")


def read_json(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    outline = None if _is_json_lines(member) else outline_of(member)

    def records() -> Iterator[Record]:
        return _in_document(member, outline, sheet) if outline else _in_lines(member, sheet)

    sheet = Sheet(
        member.source,
        "json" if outline else "jsonl",
        lambda: batches_of(records(), member.source),
        consumed=("track",),  # our own name for a GeoJSON line
    )
    outer = outline.outer if outline else {}
    if outer.get("type") in ("FeatureCollection", "Feature"):
        sheet.format, sheet.crs = "geojson", outer.get("crs.properties.name")
    if outer.get("pagination.hasNextPage") == "True":
        sheet.note("This is one page of a longer export (`hasNextPage`). Send the others too.")
    yield sheet


def _is_json_lines(member: Member) -> bool:
    text = member.open_text()
    top = [
        text.readline(limits.MAX_LINE_CHARACTERS).strip("\ufeff \t\n") for _ in range(_TOP_LINES)
    ]
    top = [line for line in top if line]
    whole = sum(line.startswith("{") and line.endswith("}") for line in top)
    return (
        len(top) > 1
        and not top[0].endswith(("{", "[", "},"))
        and top[0][0] != "["
        and 2 * whole >= len(top)
    )


def _in_document(member: Member, outline: Outline, sheet: Sheet) -> Iterator[Record]:
    outer = {} if outline.array is None or sheet.format.startswith("geojson") else outline.outer
    rows = count(1)
    for number, item in enumerate(records_of(member, outline), 1):
        for cells, fault in _fixes(item, outer, sheet, number):
            yield Record(next(rows), cells, None, fault)


def _in_lines(member: Member, sheet: Sheet) -> Iterator[Record]:
    for number, line in member.lines():
        try:
            fixes = list(_fixes(decode(line), {}, sheet, number))
        except (ValueError, RecursionError):
            fixes = [({}, "malformed")]
        shown = line[: limits.MAX_SHOWN_CHARACTERS]
        for cells, fault in fixes:
            yield Record(number, cells, shown, fault)


def _fixes(item: Any, outer: Flat, sheet: Sheet, number: int) -> Iterator[tuple[Flat, str | None]]:
    """The cells and fault of each fix in a record, with the values of the records around it."""
    if not isinstance(item, dict):
        yield {"value": cell(item)}, "malformed"
        return
    if item.get("type") == "Feature":
        yield from fixes_of_feature(item, sheet, number)
        return
    cells, lists = flatten(item)
    if outer:
        cells = outer | cells
    children = _array_of_fixes(lists)
    if children is None:
        if lists or not item.keys() <= _VEHICLE_WITHOUT_FIXES:
            yield cells, None
        return
    cells = {name: value for name, value in cells.items() if value is not None}
    states = [state for state in lists.get("engineStates", ()) if isinstance(state, dict)]
    states.sort(key=lambda state: str(state.get("time")), reverse=True)
    for child in children:
        # Samsara lists changes of the engine's state apart from the fixes.
        while states and isinstance(child, dict) and _second(states[-1]) <= _second(child):
            cells["engineState"] = cell(states.pop().get("value"))
        yield from _fixes(child, cells, sheet, number)


def _second(item: dict) -> str:
    return str(item.get("time"))[:_TO_THE_SECOND]


def _array_of_fixes(lists: Lists) -> list | None:
    for name, items in lists.items():
        if name in ("fixes", "gps") or any(map(_has_position, islice(items, _TOP_ITEMS))):
            return items
    return None


def _has_position(item: object) -> bool:
    if not isinstance(item, dict):
        return False
    cells, lists = flatten(item)
    if any(sense and sense.role in _POSITION_ROLES for sense in map(meaning, cells)):
        return True
    return _array_of_fixes(lists) is not None
