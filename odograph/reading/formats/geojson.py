"""The fixes of a GeoJSON feature: a point, or a line with a time for each of its points."""

import re
from collections.abc import Iterator
from itertools import islice, zip_longest

from odograph.reading.formats.json_cells import Flat, Lists, cell, flatten, position
from odograph.reading.formats.pairing import pairing_faults
from odograph.reading.tables.sheets import Sheet
from odograph.reading.values.column_names import meaning

_ROLES_OF_A_POINT = ("time", "date", "speed", "heading")  # a line's own value is not theirs
_SERIES = ("coordTimes", "times", "timestamps", "speeds")
_AROUND_A_SERIES_NAME = re.compile(r"^coordinateProperties\.|^coord(?=Times)|s$")


def fixes_of_feature(feature: dict, sheet: Sheet, number: int) -> Iterator[tuple[Flat, str | None]]:
    """The cells of each fix, and its fault if any. `number` names a line that has no name."""
    geometry = _object(feature.get("geometry"))
    cells, lists = flatten(_object(feature.get("properties")))
    kind, coordinates = geometry.get("type"), geometry.get("coordinates")
    if kind not in ("LineString", "MultiLineString") or not isinstance(coordinates, list):
        yield cells | position(coordinates if kind == "Point" else None), None
        return
    shared: Flat = {name: value for name, value in cells.items() if value and _is_shared(name)}
    shared |= sheet.track_cells(shared.get("name"), number)
    series = {
        _AROUND_A_SERIES_NAME.sub("", name).lower(): values
        for name, values in lists.items()
        if name in _SERIES or name.startswith("coordinateProperties.")
    }
    if kind == "LineString":
        yield from _line(coordinates, series, shared, sheet)
        return
    for part, points in enumerate(coordinates):
        own = {
            name: values[part]
            for name, values in series.items()
            if part < len(values) and isinstance(values[part], list)
        }
        yield from _line(points if isinstance(points, list) else [], own, shared, sheet)


def _object(value: object) -> dict:
    return value if isinstance(value, dict) else {}


def _is_shared(name: str) -> bool:
    sense = meaning(name)
    return sense is None or sense.role not in _ROLES_OF_A_POINT


def _line(
    points: list, series: Lists, shared: Flat, sheet: Sheet
) -> Iterator[tuple[Flat, str | None]]:
    times = series.get("time") or series.get("timestamp") or ()
    faults = pairing_faults(len(points), len(times), sheet)
    rows = zip_longest(faults, points, *(map(cell, values) for values in series.values()))
    for fault, point, *values in islice(rows, len(points)):
        cells = shared.copy()
        cells.update(zip(series, values, strict=False))
        cells.update(position(point))
        yield cells, fault
