"""What is particular to the tables that well-known tools export."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from odograph.arrays import offsets_of
from odograph.reading.tables.sheets import Batch, Sheet
from odograph.reading.values.cells import as_text, parse_flags, parse_numbers
from odograph.reading.values.column_names import meaning
from odograph.reading.values.unit_names import plain

_TRACCAR_LIMIT = 50_000
_TRACCAR_ATTRIBUTES = ("ignition", "driverUniqueId", "sat")
_TIME_PARTS = ("year", "month", "day", "hour", "minute", "second")
_PORTO_INTERVAL_S = 15.0

Names = dict[str, str]  # the `plain` form of each column's name, to the name


def apply_conventions(sheet: Sheet, names: list[str]) -> bool:
    """Tell the export by its columns, and add what it leaves unsaid. True if its rows changed."""
    known = {plain(name): name for name in names}
    read = sheet.read
    for export, marks, conventions in _EXPORTS:
        if known.keys() >= set(marks.split()):
            sheet.format = f"{sheet.format} ({export})"
            conventions(sheet, known)
            break
    return sheet.read is not read


def _map(sheet: Sheet, known: Names, **columns: str) -> None:
    sheet.columns |= {ours: known[key] for ours, key in columns.items() if key in known}


def _reshape(sheet: Sheet, reshape: Callable[[Batch], Batch]) -> None:
    read = sheet.read
    sheet.read = lambda: map(reshape, read())
    sheet.wanted = {}  # no longer the reader's, which must go on giving all columns as text


def _traccar_positions(sheet: Sheet, known: Names) -> None:
    sheet.speed_unit, sheet.row_limit = "knots", _TRACCAR_LIMIT


def _traccar_report(sheet: Sheet, known: Names) -> None:
    sheet.row_limit = _TRACCAR_LIMIT
    added = [key for key in _TRACCAR_ATTRIBUTES if plain(key) not in known]
    sheet.names = [*known.values(), *added]
    sheet.consumed += (known["attributes"], *added)

    def reshape(batch: Batch) -> Batch:
        cells = {name: batch.column(name) for name in known.values()}
        for key in added:
            pattern = rf"(?:^|  ){key}=(?P<value>.*?)(?:  |$)"
            found = pc.extract_regex(as_text(cells[known["attributes"]]), pattern)
            cells[key] = pc.struct_field(found, "value")
        cells[known["time"]] = _mend_week_years(as_text(cells[known["time"]]), sheet)
        return replace(batch, cells=pa.table(cells))

    _reshape(sheet, reshape)


def _mend_week_years(times: pa.Array, sheet: Sheet) -> pa.Array:
    """Traccar's template prints the year of the week, which at New Year may be the neighbour."""
    near_new_year = pc.match_substring_regex(times, r"^\d{4}-(12-(2[6-9]|3)|01-0[1-3])")
    suspect = np.asarray(near_new_year.fill_null(False))
    if not suspect.any():
        return times
    text = times.to_pandas()
    days = pd.to_datetime(text.str[:10], format="%Y-%m-%d", errors="coerce")
    if days[~suspect].isna().all():
        sheet.note("Traccar can print the wrong year for days around New Year. Check the dates.")
        return times
    years_off = ((days - days[~suspect].median()).dt.days / 365).where(suspect, 0)
    wrong = (years_off.abs() - 1).abs() < 0.15
    if wrong.any():
        years = (days.dt.year - years_off.round())[wrong].astype(int)
        text[wrong] = years.astype(str) + text[wrong].str[4:]
        sheet.note("Traccar printed the neighbouring year around New Year. It was corrected.")
    return pa.array(text, pa.string())


def _geotab(sheet: Sheet, known: Names) -> None:
    sheet.timezone, sheet.speed_unit = "UTC", "kmh"


def _samsara(sheet: Sheet, known: Names) -> None:
    _map(sheet, known, vehicle_id="name" if "name" in known else "id")


def _wialon(sheet: Sheet, known: Names) -> None:
    _map(sheet, known, speed="poss", heading="posc", satellites="possc")
    sheet.speed_unit = "kmh"


def _flespi(sheet: Sheet, known: Names) -> None:
    _map(sheet, known, vehicle_id="ident")
    sheet.speed_unit = "kmh"


def _gpslogger(sheet: Sheet, known: Names) -> None:
    sheet.speed_unit = "mps"


def _owntracks(sheet: Sheet, known: Names) -> None:
    _map(sheet, known, time="tst", accuracy="acc")
    sheet.speed_unit = "kmh"


def _teslamate(sheet: Sheet, known: Names) -> None:
    sheet.usual_timezone, sheet.speed_unit = "UTC", "kmh"


def _time_in_parts(sheet: Sheet, known: Names) -> None:
    parts = [known[part] for part in _TIME_PARTS if part in known]
    name = "+".join(parts)
    sheet.names = [*(other for other in known.values() if other not in parts), name]
    if not any(getattr(meaning(other), "role", "") == "time" for other in sheet.names):
        sheet.columns["time"] = name

    def reshape(batch: Batch) -> Batch:
        texts = [as_text(batch.column(part)) for part in parts]
        padded = [pc.replace_substring_regex(text, r"^(\d([.,]|$))", r"0\1") for text in texts]
        day, clock = (
            pc.binary_join_element_wise(*some, mark)
            for some, mark in ((padded[:3], "-"), (padded[3:], ":"))
        )
        time = pc.binary_join_element_wise(day, clock, " ")
        return replace(batch, cells=batch.cells.append_column(name, time))

    _reshape(sheet, reshape)


def _porto(sheet: Sheet, known: Names) -> None:
    """One row per trip becomes one per point. A trip without points stays a row."""
    kept = [name for key, name in known.items() if key not in ("polyline", "lat", "lon")]
    sheet.names = [*kept, "lat", "lon"]
    sheet.consumed += (known.get("missingdata", ""),)

    def reshape(batch: Batch) -> Batch:
        line = pc.replace_substring(as_text(batch.column(known["polyline"])).fill_null(""), " ", "")
        points = pc.split_pattern(pc.utf8_trim(line, "[]"), "],[")
        counts = np.asarray(pc.list_value_length(points))
        trip = np.repeat(np.arange(len(batch)), counts)
        pairs = pc.extract_regex(pc.list_flatten(points), "^(?P<lon>[^,]*),(?P<lat>[^,]*)$")
        cells = {name: batch.column(name).take(trip) for name in kept}
        cells |= {axis: pc.struct_field(pairs, axis) for axis in ("lat", "lon")}
        elapsed_s = (np.arange(len(trip)) - offsets_of(counts)[trip]) * _PORTO_INTERVAL_S
        start_s = parse_numbers(batch.column(known["timestamp"]))
        cells[known["timestamp"]] = pa.array(start_s[trip] + elapsed_s, from_pandas=True)
        gaps = parse_flags(batch.column(known.get("missingdata", ""))) == 1
        faults = pc.if_else(gaps, "unreliable_time", pa.scalar(None, pa.string()))
        faults = faults if batch.faults is None else pc.coalesce(batch.faults, faults)
        return Batch(pa.table(cells), batch.rows[trip], faults=faults.take(trip))

    _reshape(sheet, reshape)


_EXPORTS: tuple[tuple[str, str, Callable[[Sheet, Names], None]], ...] = (
    ("Traccar positions", "deviceid protocol fixtime latitude longitude", _traccar_positions),
    ("Traccar positions", "positionfixtime positionlatitude deviceuniqueid", _traccar_positions),
    ("Traccar report", "valid time latitude longitude speed address attributes", _traccar_report),
    ("Geotab", "sdate dlongitude dlatitude", _geotab),
    ("Samsara", "id time latitude longitude speedmilesperhour", _samsara),
    ("Samsara", "id time latitude longitude headingdegrees", _samsara),
    ("Wialon", "t posy posx", _wialon),
    ("flespi", "timestamp positionlatitude positionlongitude ident", _flespi),
    ("GPSLogger", "time lat lon elevation accuracy bearing speed satellites provider", _gpslogger),
    ("OwnTracks", "type tst lat lon", _owntracks),
    ("TeslaMate", "date latitude longitude carid driveid", _teslamate),
    ("Porto taxi", "timestamp polyline", _porto),
    ("time in parts", "year month day hour minute", _time_in_parts),
)
