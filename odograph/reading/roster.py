"""Read a roster: who drove which vehicle, from when to when."""

from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odograph.errors import InputError
from odograph.reading.columns.assignment import listed, recognise
from odograph.reading.columns.clock_detection import parse_times
from odograph.reading.limits import MAX_ID_CHARACTERS
from odograph.reading.options import ReadOptions
from odograph.reading.sources import read_table
from odograph.reading.tables.sheets import Batch
from odograph.reading.values.cells import as_text
from odograph.reading.values.ids import clean_driver, parse_ids
from odograph.reading.values.unit_names import plain

MAX_ROWS = 1_000_000
_LATEST_S = 2**33  # the year 2242
_STARTS = (
    "start from starttime startdate validfrom fromdate datefrom begin since shiftstart von date"
)
_ENDS = "end to endtime enddate validto todate dateto until validuntil finish shiftend bis date"


def read_roster(
    file: Any,
    *,
    name: str | None = None,
    timezone: str | None = None,
    default_timezone: str | None = None,
    date_order: str | None = None,
) -> list[dict[str, Any]]:
    """Each row's `vehicle_id`, `driver_id`, `start` and `end` (None: still driving).

    A date without a time starts at 00:00, and as an end includes that day. A bad row raises.
    A row whose driver is a placeholder, such as "Unassigned", is left out.
    """
    options = ReadOptions(
        timezone=timezone, default_timezone=default_timezone, date_order=date_order
    )
    source = name or "The roster"
    table = read_table(file, max_rows=MAX_ROWS, name=name)
    names = table.cells.schema.names
    columns, known = recognise(names, {}, {}, source), {plain(name): name for name in names}
    start, end = (
        next((known[w] for w in words.split() if w in known), "") for words in (_STARTS, _ENDS)
    )
    if not (start and columns.keys() >= {"vehicle_id", "driver_id"}):
        detail = f"{source} needs the columns vehicle, driver, from and to. {listed(names)}"
        raise InputError("missing_columns", detail)
    if not len(table):
        return []
    starts, ends = (
        as_text(table.cells[column]).combine_chunks() if column else table.column("")
        for column in (start, end)
    )
    # A spreadsheet's dates come as midnights, and only the whole column tells them from times.
    midnights = pc.all(pc.ends_with(ends, "T00:00:00")).as_py() or False
    days = np.asarray(pc.match_substring_regex(ends, r":|^\d{9}").fill_null(True)) == midnights
    both = Batch(pa.table({"time": pa.concat_arrays([starts, ends])}), np.tile(table.rows, 2))
    times_s = parse_times(both, "time", options, source, np.r_[np.zeros_like(days), days])
    ids = (
        parse_ids(table.column(columns[role].name))[0].to_pylist()
        for role in ("vehicle_id", "driver_id")
    )
    rows = zip(table.rows, *ids, *times_s.reshape(2, -1), ends.to_pylist(), strict=True)
    shifts = (_shift(f"{source}, row {row}", *cells) for row, *cells in rows)
    return [shift for shift in shifts if clean_driver(shift["driver_id"])]


def _shift(
    place: str,
    vehicle: str | None,
    driver: str | None,
    start_s: float,
    end_s: float,
    end: str | None,
) -> dict[str, Any]:
    for wrong, remedy in (
        (not (vehicle and driver), "give it one vehicle and one driver"),
        (max(len(vehicle or ""), len(driver or "")) > MAX_ID_CHARACTERS, "shorten its ids"),
        (not 0 <= start_s < _LATEST_S, "give its start as a date or a time"),
        (end and not 0 <= end_s < _LATEST_S, "give its end as a date or a time, or leave it empty"),
        (end_s <= start_s, "put its end after its start"),
    ):
        if wrong:
            raise InputError("bad_row", f"{place}: {remedy}.")
    return {
        "vehicle_id": vehicle,
        "driver_id": driver,
        "start": datetime.fromtimestamp(start_s, UTC),
        "end": datetime.fromtimestamp(end_s, UTC) if end else None,
    }
