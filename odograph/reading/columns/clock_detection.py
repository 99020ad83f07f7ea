"""Work out how a column gives times: their spelling, unit, date order and zone."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from odograph.arrays import Bools, Floats
from odograph.errors import InputError
from odograph.reading.columns.clock import Clock, unix_unit
from odograph.reading.options import ReadOptions
from odograph.reading.tables.sheets import Batch, Sheet
from odograph.reading.values.cells import (
    Cells,
    as_text,
    each_distinct,
    is_number,
    is_text,
    mostly,
    parse_numbers,
)
from odograph.reading.values.column_names import Column, in_utc
from odograph.reading.values.dates import CLOCK_ONLY, HHMMSS, day_and_offset, iso_type, split_clock
from odograph.reading.values.unit_names import TIME_UNITS, plain
from odograph.reading.values.zones import zone_named
from odograph.units import DAY_S

_DATE_AND_TIME = (
    r"^((19|20)\d{12}|[0-3]\d[0-3]\d\d\d([01]\d|2[0-3])[0-5]\d[0-5]\d)$"  # 20240514120237
)
_LONGEST_USUAL_STEP_S = 100
_SAMPLE_ROWS = 2_000
_STRAY_SHARE = 0.1  # of rows that may differ from the rest without changing how all are read
_NOT_FIXES = "table"  # the format of rosters and weather, whose times may be dates, or repeat


def parse_times(
    table: Batch, name: str, options: ReadOptions, source: str, days: Bools | None = None
) -> Floats:
    """A column of a table other than fixes, as Unix seconds. NaN is what is not a time.

    A repeated hour is taken at its first pass. Rows marked in `days` give their day's end.
    """
    sheet = Sheet(source, _NOT_FIXES, lambda: iter([table]))
    clock = find_clock([table], {"time": Column(name)}, sheet, options)
    early, late = clock.read(table, 0.0 if days is None else days * float(DAY_S))
    return np.where(early > late, np.nan, early)


def find_clock(
    batches: Iterable[Batch],
    columns: dict[str, Column],
    sheet: Sheet,
    options: ReadOptions,
    likely_zone: Callable[[], str | None] = lambda: None,
) -> Clock:
    """Settle how times are given, from as many batches as that takes, or say what to pass."""
    clock = Clock(columns.get("time") or columns["date"])
    sample = _sample(batches, clock.column.name, sheet)
    clock = _with_spelling(clock, sample, columns, sheet, options)
    if not clock.unit and not clock.kind and not pa.types.is_timestamp(clock.cells(sample).type):
        clock = replace(clock, date_order=_date_order(batches, clock, sheet, options))
    seconds, local = clock.shown(clock.cells(sample))
    known = np.isfinite(seconds)
    if not known.any():
        raise InputError(
            "bad_times",
            f"{_example(clock, sample, sheet)} is not a date and time. Write times like "
            "2024-05-14T12:02:37Z, or correct `date_order` or `columns`.",
        )
    midnights = known.sum() > 2 and not (seconds[known] % DAY_S).any() and local[known].all()
    if midnights and sheet.format != _NOT_FIXES:
        detail = f"{_example(clock, sample, sheet)} has no time of day. Map `time` in `columns`."
        raise InputError("bad_times", detail)
    has_offsets = bool(local[known].mean() < _STRAY_SHARE)
    zones = columns.get("timezone")
    if zones and local.any() and not _zone_in_header(clock):
        named = as_text(sample.column(zones.name))
        if named.null_count < len(named):
            clock = replace(clock, zone_column=zones.name, has_offsets=has_offsets)
            return _with_zones(clock, sample, local & known, sheet, options)
    timezone = _timezone(clock, sheet, options, has_offsets)
    if not timezone and not has_offsets:
        zone = likely_zone()
        raise InputError(
            "timezone_needed",
            f"{_example(clock, sample, sheet, np.argmax(local & known))} has no time zone. Pass "
            f"`timezone`: UTC, or {f'{zone} for the clock at its position' if zone else 'a name'}.",
        )
    return replace(clock, timezone=timezone, has_offsets=has_offsets)


def _sample(batches: Iterable[Batch], name: str, sheet: Sheet) -> Batch:
    """Rows that have a time, spread over the first batch that has any."""
    for batch in batches:
        cells = batch.column(name)
        filled = np.flatnonzero(as_text(cells).is_valid() if is_text(cells) else cells.is_valid())
        if len(filled):
            return batch.take(filled[:: len(filled) // _SAMPLE_ROWS + 1])
    detail = f"{sheet.source} has positions but no times. Export it with a time for each point."
    raise InputError("no_times", detail)


def _with_zones(
    clock: Clock, sample: Batch, local: Bools, sheet: Sheet, options: ReadOptions
) -> Clock:
    """Rows that name no known zone take one that is stated for all, but never a default."""
    clock = replace(clock, timezone=sheet.timezone or options.timezone)
    zoneless = local & np.isnan(clock.read(sample)[0])
    if zoneless.mean() > _STRAY_SHARE:
        at = int(np.argmax(zoneless))
        value = as_text(sample.column(clock.zone_column or ""))[at].as_py() or ""
        raise InputError(
            "timezone_needed",
            f"{sheet.place(sample.rows[at])}: {value[:60]!r} in {clock.zone_column!r} is not a "
            "time zone with one meaning. Pass `timezone` for such rows, as in Europe/Berlin.",
        )
    sheet.note(f"Times were read in the zone that {clock.zone_column!r} names, where it names one.")
    return clock


def _example(clock: Clock, batch: Batch, sheet: Sheet, at: int | np.integer = 0) -> str:
    value = as_text(clock.cells(batch))[int(at)].as_py() or ""
    return f"{sheet.place(batch.rows[at])}: {value[:60]!r}"


def _with_spelling(
    clock: Clock, sample: Batch, columns: dict[str, Column], sheet: Sheet, options: ReadOptions
) -> Clock:
    cells = clock.cells(sample)
    if pa.types.is_timestamp(cells.type):
        return clock
    from_start = options.start_time or (sheet.start_time and mostly(cells[:1], "^0?0:00:"))
    if from_start and mostly(cells, CLOCK_ONLY):
        return _from_start(replace(clock, unit="s", stopwatch=True), sheet, options)
    counted = bool(options.start_time) or plain(clock.column.unit) in TIME_UNITS
    counted |= bool(options.time_unit) and "date" not in columns
    compact = not counted and "time" in columns and mostly(cells, HHMMSS, 0.99)
    if mostly(cells, CLOCK_ONLY) or (compact and ("date" in columns or options.date)):
        if "date" in columns and "time" in columns:
            return replace(clock, date_column=columns["date"].name, compact=compact)
        if options.date:
            return replace(clock, date=options.date, compact=compact)
        _refuse_unless_of_fixes(clock, sample, sheet)
        detail = (
            f"{_example(clock, sample, sheet)} has no date. Pass `date`, or map one in `columns`."
        )
        raise InputError("date_needed", detail)
    if compact and not sheet.start_time and sheet.format != _NOT_FIXES:
        detail = (
            f"{_example(clock, sample, sheet)} has no date. Pass `date` if it is hours, minutes "
            "and seconds, or `start_time` if it counts seconds."
        )
        raise InputError("date_needed", detail)
    if mostly(cells, _DATE_AND_TIME, 0.9) and not options.time_unit:
        return clock
    if not is_number(cells) and not mostly(cells, r"^-?\d+([.,]\d*)?([eE]\+?\d+)?$"):
        return replace(clock, kind=iso_type(cells) if is_text(cells) else None)
    return _counting(replace(clock, kind=pa.float64()), sample, columns, sheet, options)


def _counting(
    clock: Clock, sample: Batch, columns: dict[str, Column], sheet: Sheet, options: ReadOptions
) -> Clock:
    """For times that are numbers: their unit, and whether they count from 1970 or from a start."""
    cells = clock.cells(sample)
    numbers = parse_numbers(cells)
    rounded = all(float(f"{n:.5e}") == n for n in np.unique(numbers[numbers > 1e8]))
    if rounded and (numbers > 1e8).mean() > 0.5 and (len(cells) > 10 or mostly(cells, "[eE]")):
        _refuse_repeats(clock, sample, numbers, columns, sheet)
    if not options.start_time and (unix := unix_unit(numbers)):
        return replace(clock, unit=options.time_unit or unix)
    unit = options.time_unit or TIME_UNITS.get(plain(clock.column.unit))
    distinct = np.unique(numbers[np.isfinite(numbers)])
    step = np.median(np.diff(distinct)) if len(distinct) > 1 else np.inf
    if unit == "excel" or (not unit and step < 0.005 and 30_000 < np.median(distinct) < 60_000):
        sheet.note("Times were read as a spreadsheet's day numbers.")
        return replace(clock, unit="excel")
    _refuse_unless_of_fixes(clock, sample, sheet)
    example, start = _example(clock, sample, sheet), options.start_time or sheet.start_time
    if not start and options.time_unit and not columns.keys() >= {"date", "time"}:
        return replace(clock, unit=unit)  # a simulated clock
    if not start:
        other = "2001-01-01T00:00Z on Apple's devices; or `time_unit` as s for 1970"
        if not (numbers > 1e8).any():
            other = "2024-05-14T10:00+02:00"
            other += "; or `time_unit` as excel for day numbers" * bool((numbers > 3e4).all())
        detail = (
            f"{example} is not a date or a recent Unix time. Pass `start_time`, the moment that it "
            f"counts from, as in {other}."
        )
        raise InputError("start_time_needed", detail)
    if not unit and step >= _LONGEST_USUAL_STEP_S:
        detail = f"{example} could count seconds or milliseconds. Pass `time_unit`: s or ms."
        raise InputError("time_unit_needed", detail)
    return _from_start(replace(clock, unit=unit or "s"), sheet, options)


def _from_start(clock: Clock, sheet: Sheet, options: ReadOptions) -> Clock:
    start = options.start_time or sheet.start_time
    given = Batch(pa.table({"start": [start]}), np.ones(1, np.int64))
    of_start = replace(sheet, format=_NOT_FIXES, start_time=None)
    options = replace(options, start_time=None)
    start_s = find_clock([given], {"time": Column("start")}, of_start, options).read(given)[0][0]
    sheet.note(f"{clock.column.name!r} was read as {clock.unit} since {start}.")
    return replace(clock, start_s=float(start_s))


def _refuse_unless_of_fixes(clock: Clock, sample: Batch, sheet: Sheet) -> None:
    """Rosters and weather have no options `date` and `time_unit`, so their file must change."""
    if sheet.format == _NOT_FIXES:
        raise InputError(
            "bad_times",
            f"{_example(clock, sample, sheet)} is not a date. Write times like 2024-05-14 12:00, "
            "in one cell; in a spreadsheet, format the column as dates.",
        )


def _refuse_repeats(
    clock: Clock, sample: Batch, numbers: Floats, columns: dict[str, Column], sheet: Sheet
) -> None:
    """Times of only six digits are round by chance, unless a vehicle keeps repeating them."""
    vehicles = as_text(sample.column(columns.get("vehicle_id", Column("")).name))
    repeats = pd.DataFrame({"vehicle": vehicles.to_pandas(), "time": numbers}).duplicated()
    if sheet.format != _NOT_FIXES and repeats.mean() >= 0.5:
        raise InputError(
            "bad_times",
            f"{_example(clock, sample, sheet)} has lost its last digits: a spreadsheet rounded the "
            "times when it saved this file. Send the original export, without opening it first.",
        )


def _zone_in_header(clock: Clock) -> str | None:
    name, unit = clock.column
    if unit and zone_named(unit):
        return unit
    by_date = in_utc(clock.date_column or "") and "local" not in name.lower()
    return "UTC" if by_date or in_utc(name) else None


def _timezone(clock: Clock, sheet: Sheet, options: ReadOptions, has_offsets: bool) -> str | None:
    stated = _zone_in_header(clock) or sheet.timezone
    if stated and options.timezone and not has_offsets:
        if zone_named(stated) != zone_named(options.timezone):
            sheet.note(f"This source gives its times in {stated}, so `timezone` was not applied.")
    elif sheet.usual_timezone and not (stated or options.timezone or has_offsets):
        sheet.note(
            f"Times have no zone and were read as {sheet.usual_timezone}, as is usual for this "
            "format. Pass `timezone` if they are not."
        )
    stated = stated and (stated.upper() if len(stated) == 3 else stated)
    return stated or options.timezone or sheet.usual_timezone or options.default_timezone


def _date_order(
    batches: Iterable[Batch], clock: Clock, sheet: Sheet, options: ReadOptions
) -> str | None:
    """Read on until a date such as 25/03 shows which of day and month comes first."""
    if options.date_order:
        return options.date_order
    spelled = re.search(r"(?i)(dd\Wmm)|mm\Wdd\Wyy", clock.column.unit)
    if spelled and not clock.column.unit.lower().startswith("y"):
        return "dmy" if spelled[1] else "mdy"
    doubt = None
    for batch in batches:
        around = split_clock(as_text(clock.cells(batch)))[1]
        if mostly(around, r"^\d{5,6}\b"):
            return _order_of_six_digits(around, _example(clock, batch, sheet), sheet)
        votes: Counter[str] = Counter()
        for value, count in zip(
            *(f.to_pylist() for f in pc.value_counts(around).flatten()), strict=True
        ):
            day_first, month_first = (day_and_offset(value, order)[0] for order in ("dmy", "mdy"))
            if np.isnan(day_first) != np.isnan(month_first):
                votes["dmy" if np.isnan(month_first) else "mdy"] += count
            elif np.isfinite(day_first) and np.isfinite(day_and_offset(value, None)[0]):
                votes["plain"] += count
            elif np.isfinite(day_first) and re.search(r"\d\. ?\d\d?\. ?\d", value):
                votes["dotted"] += count
            elif np.isfinite(day_first) and day_first != month_first:
                doubt = doubt or _example(clock, batch, sheet, pc.index(around, value).as_py())
        if votes["dmy"] or votes["mdy"]:
            order, other = sorted(("dmy", "mdy"), key=lambda order: -votes[order])
            if votes[other] > _STRAY_SHARE * votes[order]:
                detail = f"{sheet.source} has dates with the day first and with the month first"
                raise InputError("date_order_needed", f"{detail}. Pass `date_order`: dmy or mdy.")
            sheet.note(f"Dates were read with the {'day' if order == 'dmy' else 'month'} first.")
            return order
        if votes["dotted"]:
            sheet.note("Dates with points were read with the day first.")
            return "dmy"
        if votes["plain"] > len(batch) / 2:
            return None
    if doubt:
        detail = f"{doubt} could have the day or the month first. Pass `date_order`: dmy or mdy."
        raise InputError("date_order_needed", detail)
    return "dmy"  # every date reads the same both ways


def _order_of_six_digits(around: Cells, example: str, sheet: Sheet) -> str:
    """The one order in which dates such as 240514 are real days, and not in the future."""
    readings = {}
    for order in ("ymd", "dmy", "mdy"):
        days_s = each_distinct(around.drop_null(), partial(day_and_offset, order=order))[:, 0]
        past_s = days_s[days_s < time.time() + DAY_S]
        if len(past_s) > (1 - _STRAY_SHARE) * len(days_s):
            readings[order] = f"{order} for {pd.Timestamp(past_s[0], unit='s'):%d %B %Y}"
    choices = " or ".join(readings.values())
    if len(readings) > 1:
        detail = f"{example} can be read in several ways. Pass `date_order`: {choices}."
        raise InputError("date_order_needed", detail)
    sheet.note(f"Dates were read in the order {choices}.")
    return next(iter(readings), "ymd")
