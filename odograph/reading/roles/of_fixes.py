"""Choose the columns of a sheet of fixes: by name, and by their cells where names mislead."""

import pandas as pd
import pyarrow.compute as pc

from odograph.errors import InputError
from odograph.reading.options import ReadOptions
from odograph.reading.roles.assignment import listed, recognise
from odograph.reading.roles.names import Column
from odograph.reading.tables.replay import Replay
from odograph.reading.tables.sheets import Batch, Sheet
from odograph.reading.values.cells import as_text, parse_numbers
from odograph.reading.values.unit_names import FACTORS, plain, speed_unit_named

_WAYS_TO_A_POSITION = (("lat", "lon"), ("geometry",), ("lat_lon",), ("lon_lat",))


def choose_columns(sheet: Sheet, batches: Replay, options: ReadOptions) -> dict[str, Column]:
    """Each role's column. Raises `InputError` unless they give a time and a position."""
    first = batches.first
    if first is None:
        return _by_name(sheet, options)
    if sheet.headerless and not options.columns:
        _recognise_t_drive(sheet, first)
    columns = _by_name(sheet, options)
    if _holds_units(columns.get("vehicle_id"), first):
        del columns["vehicle_id"]
    _add_vehicle_column(columns, first, sheet, options)
    if sheet.names_are_ours:
        _drop_empty(columns, batches)
    return columns


def _by_name(sheet: Sheet, options: ReadOptions) -> dict[str, Column]:
    names = sheet.names or []
    columns = recognise(names, options.columns, sheet.columns, sheet.source)
    mapped = {plain(str(theirs)) for theirs in options.columns.values()}
    ways = [way for way in _WAYS_TO_A_POSITION if columns.keys() >= set(way)]
    ways.sort(
        key=lambda way: (plain(columns[way[0]].name) not in mapped, way[0] not in sheet.columns)
    )
    missing = [] if "time" in columns or "date" in columns else ["time"]
    missing += [] if ways else [axis for axis in ("lat", "lon") if axis not in columns]
    if missing:
        example = ", ".join(f'"{role}": "..."' for role in missing)
        raise InputError(
            "missing_columns",
            f"{sheet.source} has no {'header, so no ' if sheet.headerless else ''}column known as "
            f"{' or '.join(missing)}. {listed(names)} Pass `columns`, as in {{{example}}}.",
        )
    unused = {role for way in _WAYS_TO_A_POSITION if way != ways[0] for role in way}
    if ways[0][0] not in sheet.columns:
        sheet.crs = None
    return {role: column for role, column in columns.items() if role not in unused}


def _recognise_t_drive(sheet: Sheet, batch: Batch) -> None:
    """Id, time, longitude, latitude: known only where the third cannot be a latitude."""
    if len(sheet.names or ()) == 4:
        east, north = (pd.Series(parse_numbers(batch.column(name))).median() for name in "34")
        if 90 < abs(east) <= 180 and abs(north) <= 90:
            sheet.columns = {"vehicle_id": "1", "time": "2", "lon": "3", "lat": "4"}
            if 115 < east < 118 and 39 < north < 42:
                sheet.format, sheet.usual_timezone = f"{sheet.format} (T-Drive)", "Asia/Shanghai"


def _drop_empty(columns: dict[str, Column], batches: Replay) -> None:
    empty = columns.keys() - {"time", "lat", "lon"}
    for batch in batches:
        empty = {r for r in empty if batch.column(columns[r].name).null_count == len(batch)}
        if not empty:
            break
    for role in empty:
        del columns[role]


def _holds_units(column: Column | None, batch: Batch) -> bool:
    """Whether a column called "Unit" is the unit of a measurement, and so no vehicle."""
    if not column or not plain(column.name).endswith(("unit", "units")):
        return False
    words = pc.unique(as_text(batch.column(column.name))).drop_null().to_pylist()
    others = {*FACTORS, "m", "km", "mi", "deg", "metric", "imperial"}
    return all(speed_unit_named(word) or word in others for word in words)


def _add_vehicle_column(
    columns: dict[str, Column], batch: Batch, sheet: Sheet, options: ReadOptions
) -> None:
    """A bare "id" or "name" is the vehicle's if its values repeat."""
    if "vehicle_id" in {*columns, *options.columns} or options.vehicle_id or sheet.vehicle_id:
        return
    for name in sheet.names or ():
        if plain(name) in ("id", "name") and all(name != c.name for c in columns.values()):
            cells = as_text(batch.column(name))
            if 0 < 2 * pc.count_distinct(cells).as_py() <= len(batch) - 2 * cells.null_count:
                columns["vehicle_id"] = Column(name)
                sheet.note(f"{name!r} was taken as the vehicle. Map `vehicle_id` if it is not.")
                return
