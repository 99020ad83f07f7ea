"""JSON, JSON Lines and GeoJSON. A record is a fix, or holds an array of them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odograph.errors import InputError
from odograph.reading import limits
from odograph.reading.containers.member import Member
from odograph.reading.formats.geojson import fixes_of_feature
from odograph.reading.formats.json_alike import LEAST_BYTES, Alike
from odograph.reading.formats.json_cells import Flat, Lists, cell, decode, flatten
from odograph.reading.formats.json_outline import (
    Outline,
    items_of,
    outline_of,
    runs_of,
    whole_document,
)
from odograph.reading.options import ReadOptions
from odograph.reading.tables.records import Record, batches_of
from odograph.reading.tables.sheets import TRACK, TRACK_NUMBER, Batch, Sheet
from odograph.reading.values.column_names import meaning

_POSITION_ROLES = ("lat", "lat_lon", "lon_lat", "geometry")
_VEHICLE_WITHOUT_FIXES = {"id", "name", "externalIds"}  # as Samsara lists one that stood still
_DAY = re.compile(r"\d{4}\W?\d\d\W?\d\d(T|$)|\d\d?\W\d\d?\W\d{2,4}$|\d{4}-\d\d$")
_MOST_OUTER_VALUES = 100
_TOP_LINES = 6  # that tell JSON Lines from one document
_TOP_ITEMS = 20  # that tell whether an array holds fixes
_TO_THE_SECOND = len("2024-05-14T12:02:37")

Records = Iterator[Record | Batch]


def read_json(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    """A sheet for each layout of fixes that the document's arrays have."""
    if _is_json_lines(member):
        yield _sheet(member.source, "jsonl", partial(_in_lines, member))
        return
    outline = outline_of(member)
    outer, kind = outline.outer, outline.outer.get("type")
    whole = kind == "Feature" or not outline.arrays
    if whole and kind != "Feature" and not _records_within(whole_document(member)):
        detail = "is JSON, but holds no list of fixes. Export it with one record for each fix."
        raise InputError("unknown_format", f"{member.source} {detail}")
    groups = [{}] if whole else _arrays_by_layout(member, outline)
    for group in groups:
        path = next(iter(group.values()), "")
        source = f"{member.source}/{path}" if len(groups) > 1 else member.source
        around = {} if kind == "FeatureCollection" else _values_around(group, outer)
        sheet = _sheet(source, "json", partial(_in_document, member, group, around))
        if kind in ("FeatureCollection", "Feature"):
            sheet.format, sheet.crs = "geojson", outer.get("crs.properties.name")
        if outer.get("pagination.hasNextPage") == "True":
            sheet.note("This is one page of a longer export (`hasNextPage`). Send the others too.")
        yield sheet


def _sheet(source: str, format: str, records: Callable[[Sheet], Records]) -> Sheet:
    sheet: Sheet = Sheet(source, format, lambda: batches_of(records(sheet), source))
    sheet.consumed = (TRACK, TRACK_NUMBER)
    return sheet


def _arrays_by_layout(member: Member, outline: Outline) -> list[dict[int, str]]:
    """The arrays that name a position, or else the largest, grouped by their fixes' names."""
    layouts: dict[int, frozenset[str]] = {}
    if len(outline.arrays) > 1:
        unknown = set(outline.arrays)
        for number, run in runs_of(member, unknown):
            if layout := next(filter(None, map(_layout, items_of(run, member))), None):
                layouts[number] = layout
                unknown.remove(number)
    largest = next(iter(outline.arrays))
    if not any(len(layout) > 1 for layout in layouts.values()):
        layouts.setdefault(largest, frozenset())
    groups: dict[frozenset[str], dict[int, str]] = {}
    for number, layout in layouts.items():
        groups.setdefault(layout, {})[number] = outline.arrays[number]
    return list(groups.values())


def _values_around(group: dict[int, str], outer: Flat) -> dict[int, Flat]:
    """The outer values of each array.

    Of several arrays, each is called by its own key unless that is a date. The column "object" is
    the last choice for a vehicle's id.
    """
    if len(group) == 1:
        return {number: dict(islice(outer.items(), _MOST_OUTER_VALUES)) for number in group}
    by_parent: defaultdict[str, Flat] = defaultdict(dict)
    for name, value in outer.items():
        parent, _, key = name.rpartition(".")
        if len(by_parent[parent]) < _MOST_OUTER_VALUES:
            by_parent[parent][key] = value
    shared = set.intersection(*(set(path.split(".")) for path in group.values())) if group else ()
    around = {}
    for number, path in group.items():
        own = [key for key in path.split(".") if key not in shared and not _DAY.match(key)]
        values = by_parent[""] | by_parent[path.rpartition(".")[0]]
        around[number] = {"object": ".".join(own) or None} | values
    return around


def _is_json_lines(member: Member) -> bool:
    text = member.open_text()
    lines = (text.readline(limits.MAX_LINE_CHARACTERS) for _ in range(_TOP_LINES))
    filled = filter(None, (line.strip("\ufeff \t\n") for line in lines))
    if (first := next(filled, "[")).startswith("[") or first.endswith(("{", "[", "},")):
        return False
    top = [first, *filled]
    whole = sum("{" in line and line.endswith("}") for line in top)
    return (len(top) > 1 or first[0] != "{") and 2 * whole >= len(top)


def _in_document(
    member: Member, arrays: dict[int, str], around: dict[int, Flat], sheet: Sheet
) -> Records:
    alike, row, number = Alike(), 0, 0
    for array, run in runs_of(member, arrays) if arrays else [(0, b"")]:
        outer = around.get(array, {})
        if (table := alike.cells(run, partial(_fixes, outer=outer, sheet=sheet))) is not None:
            for name in filter(outer.get, table.column_names):  # for records that lack the key
                filled = table[name].fill_null(outer[name])
                table = table.set_column(table.column_names.index(name), name, filled)
            yield Batch(table, row + 1 + np.arange(len(table)))
            row, number = row + len(table), number + len(table)
            continue
        items = items_of(run, member) if arrays else _records_within(whole_document(member))
        for item in items:
            number += 1
            for cells, fault in _fixes(item, outer, sheet, number):
                row += 1
                yield Record(row, cells, None, fault)
        if len(run) >= LEAST_BYTES:
            alike.learn(items)


def _records_within(value: Any) -> list:
    """Of an object that has no array of records: itself, its values, or its columns' rows."""
    if not isinstance(value, dict):
        return []
    if value.get("type") == "Feature":
        return [value]
    series = {name: cells for name, cells in value.items() if isinstance(cells, list | dict)}
    if len(_layout(dict.fromkeys(series))) > 1:  # as pandas writes a frame
        columns = (
            cells.values() if isinstance(cells, dict) else cells for cells in series.values()
        )
        shared = {name: one for name, one in value.items() if name not in series}
        return [shared | dict(zip(series, row, strict=True)) for row in zip_longest(*columns)]
    inner = []
    for key, records in zip(series, map(_records_within, series.values()), strict=True):
        named = len(records) > 1 and len(series) > 1 and not _DAY.match(key)
        inner += [{"object": key} | record for record in records] if named else records
    return inner if len(inner) > 1 or not _layout(value) else [value]


def _in_lines(member: Member, sheet: Sheet) -> Records:
    alike, first = Alike(), 1
    for block in filter(None, member.blocks(limits.MB // 4, 2 * limits.MB)):
        block = block.removesuffix("\n")
        numbers = first + np.arange(block.count("\n") + 1)
        first += len(numbers)
        run = block.encode(errors="replace")
        table = alike.cells(run, partial(_fixes, outer={}, sheet=sheet))
        if table is not None and len(table) == len(numbers):
            yield Batch(table, numbers, partial(_lines, block))
            continue
        items = []
        for number, line in zip(numbers.tolist(), block.split("\n"), strict=True):
            if line.strip():
                try:
                    items.append(decode(line[max(line.find("{"), 0) :].rstrip(", \t")))
                    fixes = list(_fixes(items[-1], {}, sheet, number))
                except (ValueError, RecursionError):
                    fixes = [({}, "malformed")]
                shown = line[: limits.MAX_SHOWN_CHARACTERS]
                yield from (Record(number, cells, shown, fault) for cells, fault in fixes)
        if len(run) >= LEAST_BYTES:
            alike.learn(items)


def _lines(block: str) -> pa.Array:
    return pc.split_pattern(pa.array([block]), "\n").values


def _fixes(
    item: Any, outer: Flat, sheet: Sheet, number: int = 0
) -> Iterator[tuple[Flat, str | None]]:
    """The cells and fault of each fix in a record, with the values of the records around it."""
    if isinstance(item, list) and any(map(_layout, item[:_TOP_ITEMS])):
        for child in item:
            yield from _fixes(child, outer, sheet, number)
        return
    if isinstance(item, list) and 2 < len(item) < 100:
        item = {str(place): value for place, value in enumerate(item, 1)}
    if not isinstance(item, dict):
        yield {"value": cell(item)}, "malformed"
        return
    if item.get("type") == "Feature":
        yield from fixes_of_feature(item, sheet, number)
        return
    cells, lists = flatten(item)
    arrays = _arrays_of_fixes(lists) if lists else []
    if arrays and any(getattr(meaning(name), "role", "") == "lat" for name in cells):
        arrays = list(filter(_spans_time, arrays))  # not the masts that heard one fix
    if outer:
        cells = outer | cells
    if not arrays:
        if lists or not item.keys() <= _VEHICLE_WITHOUT_FIXES:
            yield cells, None
        return
    cells = {name: value for name, value in cells.items() if value is not None}
    states = [state for state in lists.get("engineStates", ()) if isinstance(state, dict)]
    states.sort(key=lambda state: str(state.get("time")), reverse=True)
    for child in chain.from_iterable(arrays):
        # Samsara lists changes of the engine's state apart from the fixes.
        while states and isinstance(child, dict) and _second(states[-1]) <= _second(child):
            cells["engineState"] = cell(states.pop().get("value"))
        yield from _fixes(child, cells, sheet, number)


def _spans_time(items: list) -> bool:
    seconds = set()
    for item in items[:_TOP_ITEMS]:
        cells = flatten(item)[0] if isinstance(item, dict) else {}
        times = (v for name, v in cells.items() if getattr(meaning(name), "role", "") == "time")
        seconds.add(str(next(times, None)).partition(".")[0])
    return len(seconds) > 1 or len(items) > _TOP_ITEMS


def _second(item: dict) -> str:
    return str(item.get("time"))[:_TO_THE_SECOND]


def _arrays_of_fixes(lists: Lists) -> list[list]:
    """Those with times and positions, or failing that with positions, or named as holding fixes."""
    sizes = {
        name: max(map(len, map(_layout, items[:_TOP_ITEMS])), default=0)
        for name, items in lists.items()
    }
    least = 2 if any(size > 1 for size in sizes.values()) else 1
    return [
        items for name, items in lists.items() if sizes[name] >= least or name in ("fixes", "gps")
    ]


def _layout(item: object) -> frozenset[str]:
    """The names of the position and times of an item, or of its fixes. Empty with no position."""
    if not isinstance(item, dict):
        return frozenset()
    cells, lists = flatten(item)
    roles = {name: sense.role for name in cells if (sense := meaning(name))}
    if any(role in _POSITION_ROLES for role in roles.values()):
        return frozenset(
            n for n, role in roles.items() if role in (*_POSITION_ROLES, "time", "date")
        )
    inner = (_layout(child) for items in lists.values() for child in items[:_TOP_ITEMS])
    return next(filter(None, inner), frozenset())
