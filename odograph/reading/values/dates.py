"""Dates and times as people and programs spell them."""

import datetime
import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odograph.arrays import Floats
from odograph.reading.values.cells import Cells, each_distinct, floats
from odograph.reading.values.unit_names import plain
from odograph.reading.values.zones import ABBREVIATION_HOURS, MAX_OFFSET_S, OFFSET, offset_s
from odograph.units import DAY_S, HOUR_S

CLOCK_ONLY = r"(?i)^\d\d?:\d\d(:\d\d([.,]\d+)?)?\s*([ap]\.?m\.?|z|[-+][\d:]+)?$"
HHMMSS = r"^([01]?\d|2[0-3])[0-5]\d[0-5]\d(\.\d{1,3})?$"
_CLOCK = (
    r"(?i)^(?P<before>(?:.*?[^\d:])??)(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d(?:[.,]\d+)?))?"
    r"\s*(?:(?P<half>[ap])\.?\s?m\b\.?)?(?P<after>(?:[^\d:].*)?)$"
)
_RESPELLINGS = (
    (r"^(\d{8}|\d{6})[T _-]?(\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4"),
    (r"([ T_])(\d\d?)[.-](\d\d)[.-](\d\d(?:[.,]\d+)?Z?)$", r"\1\2:\3:\4"),
    (r"^([^:]*)$", r"\1 00:00"),
)
_ZONE = re.compile(
    rf"\|.*?(?:{OFFSET}(?![\d/-])|\b({'|'.join(ABBREVIATION_HOURS)})\b)", re.IGNORECASE
)
_MONTHS = (
    "jan ene gen",
    "feb fev",
    "mar mrz mrt maa",
    "apr avr abr",
    "may mai mei mag",
    "jun juin giu",
    "jul juil lug",
    "aug aou ago",
    "sep set",
    "oct okt out ott",
    "nov",
    "dec dez dic",
)
_MONTH_NUMBERS = {start: n for n, starts in enumerate(_MONTHS, 1) for start in starts.split()}
_EPOCH_DAY = datetime.date(1970, 1, 1).toordinal()


def split_clock(text: Cells) -> tuple[Floats, Cells]:
    """The seconds of the day in each cell, and what stands around them, as "before|after"."""
    text = pc.replace_substring_regex(text, r"[\x{a0}\x{202f}]", " ")
    if not pc.all(pc.match_substring(text, ":")).as_py():
        for spelling, usual in _RESPELLINGS:
            text = pc.replace_substring_regex(text, spelling, usual)
    parts = pc.extract_regex(text, _CLOCK)
    before, hour, minute, second, half, after = (pc.struct_field(parts, [i]) for i in range(6))
    second = pc.replace_substring(pc.utf8_lpad(second, 1, "0"), ",", ".")
    hours, minutes, seconds = floats(hour), floats(minute), floats(second)
    added = each_distinct(pc.utf8_lower(half), lambda letter: {"a": 0, "p": 12}.get(letter, np.nan))
    hours = np.where(np.isnan(added) | (hours > 12), hours, hours % 12 + added)
    of_day_s = hours * HOUR_S + minutes * 60 + seconds
    possible = (minutes < 60) & (seconds < 61) & (of_day_s < DAY_S + 1)  # with a leap second
    return np.where(possible, of_day_s, np.nan), pc.binary_join_element_wise(before, after, "|")


def day_and_offset(around: str | None, order: str | None) -> tuple[float, float]:
    """Of what `split_clock` left: the Unix time of that day in UTC, and the offset. NaN if none."""
    around, offset = around or "", np.nan
    if len(around) > 100:
        return np.nan, np.nan
    if zone := _ZONE.search(around):
        offset = ABBREVIATION_HOURS[zone[4].upper()] * HOUR_S if zone[4] else np.nan
        if spelled := re.compile(OFFSET).search(
            around, zone.start(4) if zone[4] else zone.start(1)
        ):
            offset = offset_s(*spelled.groups())
            around = around[: spelled.start()] + around[spelled.end() :]
    if re.search("[上下午]|오전|오후", around) or abs(offset) > MAX_OFFSET_S:
        return np.nan, np.nan
    with suppress(ValueError, OverflowError):
        day = datetime.date(*_year_month_day(around, order))
        if 1900 <= day.year <= 2200:
            return float((day.toordinal() - _EPOCH_DAY) * DAY_S), offset
    return np.nan, np.nan


def _year_month_day(text: str, order: str | None) -> tuple[int, int, int]:
    digits = re.findall("[0-9]+", text)
    if len(digits) == 1 and 5 <= len(digits[0]) <= 8:  # a spreadsheet drops the leading zero
        run = digits[0].zfill(6 if len(digits[0]) < 7 else 8)
        year_first = re.fullmatch(r"(19|20)\d\d[01]\d\d\d", run) and run[4:6] < "13"
        digits = [run[:4], run[4:6], run[6:]] if year_first else [run[:2], run[2:4], run[4:]]
    if len(digits) == 2:
        words = map(plain, re.findall(r"[^\W\d]+", text))
        months = [_MONTH_NUMBERS.get(word[:4]) or _MONTH_NUMBERS.get(word[:3]) for word in words]
        month = next(filter(None, reversed(months)), 0)  # "mar" is also a Tuesday
        digits, order = [digits[0], str(month), digits[1]], "ymd" if order == "ymd" else "dmy"
    if len(digits) != 3:
        raise ValueError(text)
    if len(digits[0]) == 4:
        order = "ymd"
    elif order == "ymd" and len(digits[2]) == 4:
        raise ValueError(text)
    year, month, day = (int(digits[(order or "").index(letter)]) for letter in "ymd")
    return year + (0 if year > 99 else 2000 if year < 80 else 1900), month, day


def iso_type(text: Cells) -> pa.DataType | None:
    """The timestamp type that Arrow can parse all of these cells to, if there is one."""
    for kind in (pa.timestamp("ns", "UTC"), pa.timestamp("ns")):
        with suppress(pa.ArrowInvalid):
            text.slice(0, 8).cast(kind)  # failing on a whole column is slow
            text.cast(kind)
            return kind
    return None
