"""Work out how a column gives times: their spelling, unit, date order and zone."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from odograph.arrays import Bools, Floats
from odograph.errors import InputError
from odograph.reading.options import ReadOptions
from odograph.reading.roles.names import Column, in_utc
from odograph.reading.tables.sheets import Batch, Sheet
from odograph.reading.values.cells import (
    Cells,
    as_text,
    is_number,
    is_text,
    parse_numbers,
)
from odograph.reading.values.clock import PER_SECOND, Clock
from odograph.reading.values.dates import CLOCK_ONLY, day_and_offset, iso_type, split_clock
from odograph.reading.values.unit_names import TIME_UNITS, plain
from odograph.reading.values.zones import zone_named
from odograph.units import DAY_S

_PLAUSIBLE_S = (3e8, 5e9)  # 1979 to 2128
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


def _mostly(cells: Cells, pattern: str) -> bool:
    return (pc.mean(pc.match_substring_regex(as_text(cells), pattern)).as_py() or 0) >= 0.5


def _with_spelling(
    clock: Clock, sample: Batch, columns: dict[str, Column], sheet: Sheet, options: ReadOptions
) -> Clock:
    cells = clock.cells(sample)
    if pa.types.is_timestamp(cells.type):
        return clock
    if _mostly(cells, CLOCK_ONLY):
        if "date" in columns and "time" in columns:
            return replace(clock, date_column=columns["date"].name)
        if options.date:
            return replace(clock, date=options.date)
        _refuse_unless_of_fixes(clock, sample, sheet)
        detail = (
            f"{_example(clock, sample, sheet)} has no date. Pass `date`, or map one in `columns`."
        )
        raise InputError("date_needed", detail)
    if _mostly(cells, r"^(19|20)\d{12}$") and not options.time_unit:  # 20240514120237
        return clock
    if not is_number(cells) and not _mostly(cells, r"^-?\d+([.,]\d*)?([eE]\+?\d+)?$"):
        return replace(clock, kind=iso_type(cells) if is_text(cells) else None)
    return replace(clock, unit=_unit(clock, sample, columns, sheet, options), kind=pa.float64())


def _unit(
    clock: Clock, sample: Batch, columns: dict[str, Column], sheet: Sheet, options: ReadOptions
) -> str:
    """The unit of times that are numbers: as given, else as their size or their header shows."""
    cells = clock.cells(sample)
    numbers = parse_numbers(cells)
    rounded = all(float(f"{n:.5e}") == n for n in np.unique(numbers[numbers > 1e8]))
    if rounded and (numbers > 1e8).mean() > 0.5 and (len(cells) > 10 or _mostly(cells, "[eE]")):
        _refuse_repeats(clock, sample, numbers, columns, sheet)
    usual = np.median(numbers[np.isfinite(numbers)]) if np.isfinite(numbers).any() else 0.0
    fitting = [u for u, n in PER_SECOND.items() if _PLAUSIBLE_S[0] < usual / n < _PLAUSIBLE_S[1]]
    stated = TIME_UNITS.get(plain(clock.column.unit))
    unit = options.time_unit or next(iter(fitting), stated)
    if not unit:
        _refuse_unless_of_fixes(clock, sample, sheet)
        raise InputError(
            "time_unit_needed",
            f"{_example(clock, sample, sheet)} is not a Unix time. Pass `time_unit`: excel for a "
            "spreadsheet's day numbers, or s, ms, us or ns since 1970.",
        )
    return unit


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
