"""From JSON text to values, and from nested objects to cells under dotted names."""

import json
from typing import Any

Flat = dict[str, str | None]
Lists = dict[str, list]

# Numbers stay as they were written, so an id keeps all its digits. NaN and Infinity are null.
decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None).decode

_CELL_TYPES = frozenset({str, type(None)})


def flatten(item: dict) -> tuple[Flat, Lists]:
    """An object's single values, and its arrays. The cells may be the object itself."""
    if _CELL_TYPES.issuperset(map(type, item.values())):
        return item, {}
    cells: Flat = {}
    lists: Lists = {}
    _gather(item, "", cells, lists)
    return cells, lists


def _gather(item: dict, prefix: str, cells: Flat, lists: Lists) -> None:
    for key, value in item.items():
        if isinstance(value, str):
            cells[prefix + key] = value
        elif isinstance(value, dict) and value.get("type") == "Point":
            cells |= position(value.get("coordinates"))
        elif isinstance(value, dict) and value.keys() == {"value", "unit"} and cell(value["value"]):
            cells[f"{prefix}{key}.value"] = f"{value['value']} {value['unit'] or ''}"
        elif isinstance(value, dict):
            _gather(value, f"{prefix}{key}.", cells, lists)
        elif isinstance(value, list):
            lists[prefix + key] = value
            if len(value) in (2, 3):  # perhaps a position
                cells |= {f"{prefix}{key}.{i}": cell(part) for i, part in enumerate(value)}
        else:
            cells[prefix + key] = cell(value)


def cell(value: object) -> str | None:
    """A single value as text; None for null, objects and arrays."""
    if isinstance(value, str):
        return value
    return str(value) if isinstance(value, bool) else None


def position(coordinates: Any) -> Flat:
    """The cells of a GeoJSON position."""
    if isinstance(coordinates, list) and len(coordinates) > 1:
        return {"lon": cell(coordinates[0]), "lat": cell(coordinates[1])}
    return {"lon": None, "lat": None}
