"""From times on a local clock to instants, across changes of daylight saving."""

import datetime
import re
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from odograph.arrays import Bools, Floats
from odograph.units import HOUR_S

OFFSET = r"(?:UTC|GMT)? ?([-+−])(\d\d?)(?::?(\d\d))?"
# Only abbreviations with one usual meaning: CST and IST each have several.
ABBREVIATION_HOURS = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "MEZ": 1, "CEST": 2},
    **{"MESZ": 2, "EET": 2, "EEST": 3, "SAST": 2, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10},
    **{"AEDT": 11, "NZST": 12, "NZDT": 13, "EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7},
    **{"PDT": -7, "PST": -8},
}
MAX_OFFSET_S = 60_000  # more than any zone has
NEIGHBOUR_S = 600.0  # rows this close in time belong to one run
_STEP_S = 900  # clocks change on the quarter hour
_EPOCH = datetime.datetime.fromisoformat("1970-01-01")


def offset_s(sign: str, hours: str, minutes: str | None) -> int:
    """The groups of `OFFSET`, as seconds ahead of UTC."""
    return (1 if sign == "+" else -1) * (int(hours) * HOUR_S + int(minutes or 0) * 60)


def zone_named(name: str) -> datetime.tzinfo | None:
    """The zone of an IANA name in any letter case, or of an offset such as "UTC+2"."""
    name = name.strip()
    if name.upper() in ("UTC", "GMT", "Z"):
        return datetime.UTC
    if found := re.fullmatch(OFFSET, name, re.IGNORECASE):
        seconds = offset_s(*found.groups())
        return (
            datetime.timezone(datetime.timedelta(seconds=seconds))
            if abs(seconds) < MAX_OFFSET_S
            else None
        )
    known = _zone_names().get(name.casefold())
    return ZoneInfo(known) if known else None


def zone_in_cell(text: str) -> datetime.tzinfo | None:
    """As `zone_named`, or of an abbreviation or a number of hours. Minutes have no agreed sign."""
    if re.fullmatch(r"[-+]?\d\d?([.,](0+|50?|75))?", text):
        hours = float(text.replace(",", "."))
    elif re.fullmatch(r"[-+]?\d{3}", text):
        return None
    elif zone := zone_named(text):
        return zone
    else:
        hours = ABBREVIATION_HOURS.get(text.upper(), np.inf)
    return datetime.timezone(datetime.timedelta(hours=hours)) if abs(hours) <= 14 else None


@cache
def _zone_names() -> dict[str, str]:
    return {name.casefold(): name for name in available_timezones() - {"localtime"}}


def instants(clock_s: Floats, zone: datetime.tzinfo) -> tuple[Floats, Floats]:
    """The Unix times of local clock times, before and after any change of the clocks.

    The first is smaller in an hour that is repeated, and greater in one that is skipped.
    """
    if (fixed := zone.utcoffset(None)) is not None:
        return (clock_s - fixed.total_seconds(),) * 2
    index, steps = pd.factorize(np.floor(clock_s / _STEP_S))
    offsets = np.zeros((2, len(steps) + 1))  # the last column is for unknown times
    for i, step in enumerate(steps):
        clock = _EPOCH + datetime.timedelta(seconds=step * _STEP_S)
        for fold in (0, 1):
            offset = zone.utcoffset(clock.replace(fold=fold))
            offsets[fold, i] = offset.total_seconds() if offset else 0.0
    return clock_s - offsets[0][index], clock_s - offsets[1][index]


def passes(clock_s: Floats, repeated: Bools) -> np.ndarray:
    """Which pass of a repeated hour each row is in: 0, 1, or -1 where row order cannot tell.

    Takes one vehicle's rows in and next to that hour, in the order given, oldest or newest first.
    """
    steps_s = np.diff(clock_s)
    if (steps_s < 0).sum() > (steps_s > 0).sum():
        return passes(clock_s[::-1], repeated[::-1])[::-1]
    before = ~repeated & (clock_s < clock_s[repeated].min())
    after = ~repeated & ~before
    set_back = np.flatnonzero(steps_s < -NEIGHBOUR_S / 2)
    if len(set_back):
        second = np.arange(len(clock_s)) > set_back[0]
        orderly = len(set_back) == 1 and not (before & second).any() and not (after & ~second).any()
        return second.astype(int) if orderly else np.full(len(clock_s), -1)
    run = np.concatenate([[0], np.cumsum(steps_s > NEIGHBOUR_S)])
    first, second = np.isin(run, run[before]), np.isin(run, run[after])
    return np.where(first == second, -1, second)
