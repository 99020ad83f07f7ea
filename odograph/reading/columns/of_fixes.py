"""Choose the columns of a sheet of fixes: by names that their cells bear out, else by the cells."""

from collections.abc import Callable

import numpy as np

from odograph.errors import InputError
from odograph.reading.columns import unnamed
from odograph.reading.columns.assignment import listed, recognise
from odograph.reading.columns.content import Content
from odograph.reading.columns.positions import ROLES as POSITION_ROLES
from odograph.reading.options import ReadOptions
from odograph.reading.tables.replay import Replay
from odograph.reading.tables.sheets import Sheet
from odograph.reading.values.cells import as_text
from odograph.reading.values.column_names import Column, meaning
from odograph.reading.values.unit_names import plain

_WAYS_TO_A_POSITION = (("lat", "lon"), ("geometry",), ("lat_lon",), ("lon_lat",))

Columns = dict[str, Column]


def choose_columns(sheet: Sheet, batches: Replay, options: ReadOptions) -> Columns:
    """Each role's column. Raises `InputError` unless they give a time and a position."""
    if batches.first is None or sheet.names_are_ours:
        columns = _by_name(sheet, options)
        _drop_empty(columns, batches)
    else:
        columns = _by_name_and_content(sheet, Content(batches.first), options)
    missing = [] if "time" in columns or "date" in columns else ["time"]
    missing += [] if _placed(columns) else [axis for axis in ("lat", "lon") if axis not in columns]
    if missing:
        names = [name for name in sheet.names or () if name not in sheet.consumed]
        example = ", ".join(f'"{role}": "..."' for role in missing)
        raise InputError(
            "missing_columns",
            f"{sheet.source} has no column that is plainly the {' or '.join(missing)}. "
            f"{listed(names)} If it has one, pass `columns`, as in {{{example}}}.",
        )
    if not sheet.columns.keys() & columns.keys() & set(POSITION_ROLES) and sheet.columns:
        sheet.crs = None  # which was that of a geometry that is not used
    return columns


def _by_name(
    sheet: Sheet, options: ReadOptions, grade: Callable[[str, str], int] | None = None
) -> Columns:
    """With one way to the position: the user's, else the format's, else the plainest."""
    columns = recognise(sheet.names or [], options.columns, sheet.columns, sheet.source, grade)
    mapped = {plain(str(theirs)) for theirs in options.columns.values()}
    ways = [way for way in _WAYS_TO_A_POSITION if columns.keys() >= set(way)]
    ways.sort(
        key=lambda way: (plain(columns[way[0]].name) not in mapped, way[0] not in sheet.columns)
    )
    unused = {role for way in _WAYS_TO_A_POSITION if ways and way != ways[0] for role in way}
    return {role: column for role, column in columns.items() if role not in unused}


def _by_name_and_content(sheet: Sheet, content: Content, options: ReadOptions) -> Columns:
    columns = _by_name(sheet, options, content.grade)
    settled = {*sheet.columns, *(getattr(meaning(ours), "role", "") for ours in options.columns)}

    def free() -> list[str]:
        used = {*(column.name for column in columns.values()), *sheet.consumed}
        return [name for name in content.batch.names if name not in used]

    def take(found: Columns) -> None:
        if found := {role: c for role, c in found.items() if role not in {*settled, *columns}}:
            said = " and ".join(f"{column.name!r} as `{role}`" for role, column in found.items())
            sheet.note(f"Going by its cells, took {said}. If that is wrong, pass `columns`.")
            columns.update(found)

    letters = {a: columns[a] for a in columns.keys() & {"lat", "lon"} - settled}
    letters = {axis: column for axis, column in letters.items() if len(column.name) == 1}
    if letters and not (options.crs or _are_degrees(content, letters)):  # as of an accelerometer
        for axis in letters:
            del columns[axis]
    if not _placed(columns):
        others = [name for name in free() if Column(name) not in letters.values()]
        take(unnamed.position_by_content(content, others, columns, sheet))
    if not _placed(columns):
        columns.update(letters)
    take(unnamed.sides_by_content(content, columns))
    if _placed(columns):
        position = {role: columns[role] for role in POSITION_ROLES if role in columns}
        placed = as_text(content.batch.column(next(iter(position.values())).name)).is_valid()
        if 0 < len(rows := np.flatnonzero(placed)) < len(placed):  # others are not fixes
            content = Content(content.batch.take(rows))
            named = _by_name(sheet, options, content.grade)
            columns = {r: c for r, c in named.items() if r not in POSITION_ROLES} | position
        if "time" not in settled or "date" not in {*columns, *settled}:
            found = unnamed.time_by_content(content, free(), columns)
            if "time" in found and "time" not in settled:
                columns.pop("time", None)
            take(found)
        if "accuracy" not in columns:
            take(unnamed.validity_by_content(content, free()))
    elif timed := next(filter(content.holds_times, free()), None):
        take({"time": Column(timed)})  # so that the error asks only for what is missing
    # With nothing better, a column is read as its name says, and the error then names a cell.
    if not (_placed(columns) and columns.keys() & {"time", "date"}):
        needed = ("time", "date", *(() if _placed(columns) else ("lat", "lon")))
        return {r: c for r, c in _by_name(sheet, options).items() if r in needed} | columns
    return columns


def _are_degrees(content: Content, axes: Columns) -> bool:
    return len(axes) == 2 and bool(
        unnamed.as_degrees(content, (axes["lat"].name, axes["lon"].name))
    )


def _placed(columns: Columns) -> bool:
    return any(columns.keys() >= set(way) for way in _WAYS_TO_A_POSITION)


def _drop_empty(columns: Columns, batches: Replay) -> None:
    empty = columns.keys() - {"time", "date", *POSITION_ROLES}
    for batch in batches:
        empty = {r for r in empty if batch.column(columns[r].name).null_count == len(batch)}
        if not empty:
            break
    for role in empty:
        del columns[role]
