"""JSON, JSON Lines and GeoJSON, streamed. Nested objects become dotted columns."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, islice, zip_longest
from typing import Any

import ijson

from odograph.errors import InputError
from odograph.reading import limits
from odograph.reading.containers.archives import Member
from odograph.reading.formats.xml_tracks import pairing_faults
from odograph.reading.options import ReadOptions
from odograph.reading.roles.names import meaning
from odograph.reading.tables.sheets import Record, Sheet, batches_of

Flat = dict[str, str | None]
_NOT_A_NUMBER = re.compile(r"(?<=[:,\[])\s*(?:NaN|-?Infinity)(?=\s*(?:[,}\]]|$))")
_POSITION_ROLES = ("lat", "lat_lon", "lon_lat", "geometry")


def read_json(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    if _is_json_lines(member):
        sheet = Sheet(
            member.source, "jsonl", lambda: batches_of(_lines(member, sheet), member.source)
        )
        yield sheet
        return
    with _parsing(member):
        prefix, outer = _outline(member)

    def records() -> Iterator[Record]:
        numbers = count(1)
        with _parsing(member):
            for index, item in enumerate(ijson.items(_Utf8(member), prefix), 1):
                for cells, fault in _fixes(item, outer if prefix else {}, sheet, index):
                    yield Record(next(numbers), cells, None, fault)

    geo = outer.get("type") in ("FeatureCollection", "Feature")
    sheet = Sheet(
        member.source, "geojson" if geo else "json", lambda: batches_of(records(), member.source)
    )
    if geo:
        sheet.crs, outer = outer.get("crs.properties.name"), {}
    if outer.get("pagination.hasNextPage") == "True":
        sheet.note("This is one page of a longer export (`hasNextPage`). Send the others too.")
    yield sheet


def _is_json_lines(member: Member) -> bool:
    text = member.open_text()
    top = [text.readline(limits.MAX_LINE_CHARACTERS).strip("\ufeff \t\n") for _ in range(6)]
    top = [line for line in top if line]
    whole = sum(line.startswith("{") and line.endswith("}") for line in top)
    return (
        len(top) > 1
        and not top[0].endswith(("{", "[", "},"))
        and top[0][0] != "["
        and 2 * whole >= len(top)
    )


class _Utf8:
    """The text as ijson wants it, with null for the NaN that Python writes."""

    def __init__(self, member: Member) -> None:
        self._text, self._held = member.open_text(), ""

    def read(self, size: int) -> bytes:
        if not size:
            return b""
        more = self._text.read(size)
        text = (self._held + more).lstrip("\ufeff")
        end = text.rfind(",") if more and text.rfind(",") > 0 else len(text)
        text, self._held = text[:end], text[end:]
        if "NaN" in text or "Infinity" in text:
            text = _NOT_A_NUMBER.sub("null", text)
        return text.encode(errors="replace")


@contextmanager
def _parsing(member: Member) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ijson.JSONError, ValueError, ArithmeticError, SystemError) as error:
        said = " ".join(str(error).replace("\0", "").split())[:200]
        detail = f"{member.source} is not valid JSON ({said}). Correct it or export it again."
        raise InputError("bad_json", detail) from error


def _outline(member: Member) -> tuple[str, Flat]:
    """Where the largest array of objects is, and the values that stand outside any array."""
    path: list[str] = []
    outer: Flat = {}
    sizes: Counter[str] = Counter()
    inside = size = 0  # how deep within the outermost array; values since its last object
    for event, value in ijson.basic_parse(_Utf8(member)):
        size += 1
        if event in ("start_map", "start_array"):
            if inside or event == "start_array":
                inside += 1
            else:
                path.append("")
            if inside + len(path) > limits.MAX_NESTING:
                raise limits.too_deep(member.source, "JSON", limits.MAX_NESTING)
        elif event in ("end_map", "end_array"):
            if inside == 2 and event == "end_map":
                sizes[".".join([*path, "item"])] += size
                size = 0
            if inside:
                inside -= 1
            else:
                path.pop()
        elif not inside and event == "map_key":
            path[-1] = value
        elif not inside and len(outer) < 100:
            outer[".".join(path)] = _text(value)
        if size > limits.MAX_TRACK_VALUES:
            raise limits.too_large(member.source, f"a record of over {size - 1:,} values")
    if "fixes.item" in sizes:
        return "fixes.item", outer
    return (
        "" if outer.get("type") == "Feature" else max(sizes, key=sizes.__getitem__, default="")
    ), outer


def _lines(member: Member, sheet: Sheet) -> Iterator[Record]:
    for number, line in member.lines():
        try:
            fixes = list(_fixes(json.loads(line, parse_float=str), {}, sheet, number))
        except (ValueError, RecursionError):
            fixes = [({}, "malformed")]
        yield from (Record(number, cells, line[:10_000], fault) for cells, fault in fixes)


def _text(value: object) -> str | None:
    return None if value is None or isinstance(value, dict | list) else str(value)


def _flatten(item: dict, prefix: str, cells: Flat, lists: dict[str, list]) -> Flat:
    for key, value in item.items():
        if isinstance(value, dict):
            if value.get("type") == "Point":
                cells |= _position(value.get("coordinates"))
            else:
                _flatten(value, f"{prefix}{key}.", cells, lists)
        elif isinstance(value, list):
            lists[prefix + key] = value
            if len(value) in (2, 3):
                cells |= {f"{prefix}{key}.{i}": _text(part) for i, part in enumerate(value)}
        else:
            cells[prefix + key] = _text(value)
    return cells


def _position(coordinates: Any) -> Flat:
    lon, lat = (
        coordinates[:2] if isinstance(coordinates, list) and coordinates[1:] else (None, None)
    )
    return {"lon": _text(lon), "lat": _text(lat)}


def _holds_fixes(items: list) -> bool:
    for item in islice(items, 20):
        if isinstance(item, dict):
            lists: dict[str, list] = {}
            senses = map(meaning, _flatten(item, "", {}, lists))
            if any(s and s.role in _POSITION_ROLES for s in senses):
                return True
            if any(map(_holds_fixes, lists.values())):
                return True
    return False


def _fixes(item: Any, outer: Flat, sheet: Sheet, index: int) -> Iterator[tuple[Flat, str | None]]:
    """The fixes in one record, each with the values of the records around it."""
    if not isinstance(item, dict):
        yield {"value": _text(item)}, "malformed"
        return
    if item.get("type") == "Feature":
        yield from _feature(item, sheet, index)
        return
    lists: dict[str, list] = {}
    cells = _flatten(item, "", dict(outer), lists)
    key = next((k for k, v in lists.items() if k in ("fixes", "gps") or _holds_fixes(v)), None)
    if key is None:
        if lists or not item.keys() <= {"id", "name", "externalIds"}:
            yield cells, None
        return
    states = [s for s in lists.get("engineStates", ()) if isinstance(s, dict)]  # Samsara's
    states.sort(key=lambda state: str(state.get("time")), reverse=True)
    cells = {name: cell for name, cell in cells.items() if cell is not None}
    for child in lists[key]:
        while (
            states
            and isinstance(child, dict)
            and str(states[-1].get("time"))[:19] <= str(child.get("time"))[:19]
        ):
            cells["engineState"] = _text(states.pop().get("value"))
        yield from _fixes(child, cells, sheet, index)


def _feature(feature: dict, sheet: Sheet, index: int) -> Iterator[tuple[Flat, str | None]]:
    geometry, properties = (
        part if isinstance(part := feature.get(key), dict) else {}
        for key in ("geometry", "properties")
    )
    lists: dict[str, list] = {}
    cells = _flatten(properties, "", {}, lists)
    kind, lines = geometry.get("type"), geometry.get("coordinates")
    if kind not in ("LineString", "MultiLineString") or not isinstance(lines, list):
        yield cells | _position(lines if kind == "Point" else None), None
        return
    # The line's own time or speed is not that of each point.
    cells = {
        k: v
        for k, v in cells.items()
        if v and getattr(meaning(k), "role", "") not in ("time", "date", "speed", "heading")
    }
    cells["track"] = cells.get("name") or f"{sheet.name} {index}"
    series = {
        re.sub(r"^coordinateProperties\.|^coord(?=Times)|s$", "", key).lower(): values
        for key, values in lists.items()
        if key.startswith("coordinateProperties.")
        or key in ("coordTimes", "times", "timestamps", "speeds")
    }
    nested = kind == "MultiLineString"
    for part, line in enumerate(lines if nested else [lines]):
        own = {
            name: values[part] if nested and values[part:] else values
            for name, values in series.items()
        }
        own = {name: values for name, values in own.items() if isinstance(values, list)}
        points = line if isinstance(line, list) else []
        faults = pairing_faults(
            len(points), len(own.get("time") or own.get("timestamp") or ()), sheet
        )
        for fault, point, *values in islice(
            zip_longest(faults, points, *own.values()), len(points)
        ):
            yield cells | dict(zip(own, map(_text, values), strict=True)) | _position(point), fault
