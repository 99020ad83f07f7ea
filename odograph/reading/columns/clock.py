"""Read a sheet's times as Unix seconds, once it is known how they are given."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odograph.arrays import Array, Bools, Floats
from odograph.reading.tables.sheets import Batch
from odograph.reading.values.cells import Cells, as_text, each_distinct, parse_numbers
from odograph.reading.values.column_names import Column
from odograph.reading.values.dates import day_and_offset, iso_type, split_clock
from odograph.reading.values.zones import instants, zone_in_cell, zone_named
from odograph.units import DAY_S

PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_EXCEL_EPOCH_DAYS = 25_569
_PLAUSIBLE_S = (9e8, 5e9)  # 1998 to 2128; Apple's seconds since 2001 would fall before that
_LARGEST_NUMBER = 1e19  # beyond any time in nanoseconds
_LATEST_CLOCK_S = 1e10  # zones are not looked up beyond the year 2286


@dataclass(frozen=True)
class Clock:
    """How one sheet gives its times."""

    column: Column
    date_column: str | None = None  # where `column` has only the time of day
    date: str | None = None  # the same, for all rows
    unit: str | None = None  # where times are numbers
    start_s: float = 0.0  # from which those count
    stopwatch: bool = False  # whether those are written as 00:01:30
    compact: bool = False  # whether the time of day is a number, as 80510 for 08:05:10
    date_order: str | None = None
    timezone: str | None = None  # for times without an offset
    zone_column: str | None = None  # where each row names its own, which comes first
    has_offsets: bool = True  # as a rule
    kind: pa.DataType | None = None  # to which a reader can parse the column by itself

    def cells(self, batch: Batch) -> Cells:
        cells = batch.column(self.column.name)
        if not (self.date_column or self.date):
            return cells
        dates = as_text(batch.column(self.date_column)) if self.date_column else self.date
        dates = pc.replace_substring_regex(dates, r"[T ]00:00(:00(\.0+)?)?Z?$", "")
        clocks = pc.replace_substring_regex(as_text(cells), r"^(1899|1900)-\d\d-\d\d[T ]", "")
        if self.compact:
            padded = pc.binary_join_element_wise("00000", clocks, "")
            clocks = pc.replace_substring_regex(padded, r"^0*(\d\d)(\d\d)(\d\d\b)", r"\1:\2:\3")
        return pc.binary_join_element_wise(dates, clocks, " ")

    def shown(self, cells: Cells) -> tuple[Floats, Bools]:
        """Seconds since 1970 (NaN: not a time), and which of them are on a local clock."""
        if self.unit:
            numbers = split_clock(as_text(cells))[0] if self.stopwatch else parse_numbers(cells)
            numbers = np.where(np.abs(numbers) < _LARGEST_NUMBER, numbers, np.nan)
            if self.unit == "excel":
                seconds = np.round((numbers - _EXCEL_EPOCH_DAYS) * DAY_S, 3)
            else:
                seconds = np.round(self.start_s + numbers / PER_SECOND[self.unit], 6)
            return seconds, np.full(len(cells), self.unit == "excel")
        if not pa.types.is_timestamp(cells.type):
            cells = as_text(cells)
            with suppress(pa.ArrowInvalid):
                cells = cells.cast(self.kind or iso_type(cells) or pa.string())
        if pa.types.is_timestamp(cells.type):
            return _seconds(cells), np.full(len(cells), cells.type.tz is None)
        of_day_s, around = split_clock(cells)
        day_s, offset_s = each_distinct(around, lambda a: day_and_offset(a, self.date_order)).T
        return np.round(day_s + of_day_s - np.nan_to_num(offset_s), 6), np.isnan(offset_s)

    def read(self, batch: Batch, later_s: Array | float = 0.0) -> tuple[Floats, Floats]:
        """Unix times (NaN: none), twice. The two differ as those of `zones.instants` do."""
        seconds, local = self.shown(self.cells(batch))
        return self.resolve(batch, seconds + later_s, local)

    def resolve(self, batch: Batch, seconds: Floats, local: Bools) -> tuple[Floats, Floats]:
        """`read`, from what `shown` gave."""
        if not local.any():
            return seconds, seconds
        clock_s = np.where(local & (np.abs(seconds) < _LATEST_CLOCK_S), seconds, np.nan)
        early, late = self._instants(batch, clock_s)
        return np.where(local, early, seconds), np.where(local, late, seconds)

    def _instants(self, batch: Batch, clock_s: Floats) -> tuple[Floats, Floats]:
        """`zones.instants`, with each row in its own zone. NaN for a row without one."""
        usual = zone_named(self.timezone) if self.timezone else None
        if usual and not self.zone_column:
            return instants(clock_s, usual)
        early, late = np.full((2, len(clock_s)), np.nan)
        names = as_text(batch.column(self.zone_column or "")).fill_null("").to_pandas()
        for name, rows in names.groupby(names).indices.items():
            if zone := zone_in_cell(name) or usual:
                early[rows], late[rows] = instants(clock_s[rows], zone)
        return early, late


def unix_unit(numbers: Floats) -> str | None:
    """The unit in which these are Unix times of our era, if there is one."""
    usual = np.median(numbers[np.isfinite(numbers)]) if np.isfinite(numbers).any() else 0.0
    return next(
        (u for u, n in PER_SECOND.items() if _PLAUSIBLE_S[0] < usual / n < _PLAUSIBLE_S[1]), None
    )


def _seconds(timestamps: Cells) -> Floats:
    ticks = np.asarray(timestamps.cast(pa.int64()).fill_null(0))
    unit = timestamps.type.unit
    seconds = (ticks + 500) // 1000 / 1e6 if unit == "ns" else ticks / PER_SECOND[unit]
    if timestamps.null_count:
        seconds[np.asarray(timestamps.is_null())] = np.nan
    return seconds
