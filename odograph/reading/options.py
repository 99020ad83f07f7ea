"""What a user can say about a source when its content leaves something open."""

import datetime
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from odograph.errors import InputError
from odograph.fixes import VEHICLE_TYPES
from odograph.reading.limits import MAX_ID_CHARACTERS
from odograph.reading.values.unit_names import speed_unit_named
from odograph.reading.values.zones import zone_named

_LONGEST_CRS, _MOST_NAMES = 10_000, 200
_CHOICES = {
    "vehicle_type": VEHICLE_TYPES,
    "date_order": ("dmy", "mdy", "ymd"),
    "time_unit": ("s", "ms", "us", "ns", "excel"),
    "repeated_hour": ("first", "second"),
    "week_rollover": ("correct", "keep"),
}


@dataclass(frozen=True)
class ReadOptions:
    """All optional, and all plain JSON values. A wrong one raises `bad_option` at once."""

    columns: Mapping[str, str | None] = field(default_factory=dict)  # ours to theirs; None: ignore
    timezone: str | None = None  # of times without an offset, unless the source states their zone
    default_timezone: str | None = None  # the same, but yields to a format's usual zone too
    speed_unit: str | None = None  # kmh, mph, mps or knots
    vehicle_id: str | None = None  # for rows without one; else the file's or member's name
    driver_id: str | None = None  # for rows without one
    vehicle_type: str | None = None  # for rows without one
    date_order: str | None = None  # dmy, mdy or ymd
    encoding: str | None = None
    crs: str | None = None  # of the coordinates, where they are not WGS 84 degrees
    week_rollover: str | None = None  # "correct" or "keep", for dates 1,024 weeks old
    signals: Sequence[str] = ()  # further numeric columns to keep
    time_unit: str | None = None  # of times that are numbers: s, ms, us, ns or excel
    repeated_hour: str | None = None  # "first" or "second", where row order cannot tell
    date: str | None = None  # YYYY-MM-DD, for a source that has only times of day
    degrees_scale: float | None = None  # 1e6 for coordinates in millionths of a degree
    start_time: str | None = None  # ISO 8601, for a source whose times count from its start

    def __post_init__(self) -> None:
        signals = [self.signals] if isinstance(self.signals, str) else self.signals
        object.__setattr__(self, "signals", tuple(signals or ()))
        object.__setattr__(self, "columns", self.columns or {})
        self._check("columns", lambda given: isinstance(given, Mapping), "a mapping of names")
        for name, choices in _CHOICES.items():
            self._check(name, choices.__contains__, f"one of {', '.join(choices)}")
        for name in ("timezone", "default_timezone"):
            self._check(name, zone_named, "a zone such as Europe/Berlin, UTC or +02:00")
        for name in ("vehicle_id", "driver_id"):
            self._check(name, _is_id, f"text of 1 to {MAX_ID_CHARACTERS} characters")
        self._check("speed_unit", speed_unit_named, "one of kmh, mph, mps, knots")
        self._check("encoding", "a".encode, "an encoding such as utf-8 or cp1252")
        self._check("date", datetime.date.fromisoformat, "a date such as 2024-05-14")
        self._check(
            "start_time", datetime.datetime.fromisoformat, "a time such as 2024-05-14T10:00Z"
        )
        self._check(
            "crs", lambda text: len(str(text)) <= _LONGEST_CRS, "a system such as EPSG:32633"
        )
        for name in ("columns", "signals"):
            self._check(
                name, lambda given: len(given) <= _MOST_NAMES, f"at most {_MOST_NAMES} names"
            )
        self._check("degrees_scale", lambda scale: 0 < scale < 1e12, "a number such as 1000000")

    def _check(self, name: str, accepts: Callable[..., object], expected: str) -> None:
        value = getattr(self, name)
        try:
            accepted = value is None or accepts(value)
        except (ValueError, TypeError, LookupError, AttributeError):
            accepted = False
        if not accepted:
            raise InputError("bad_option", f"`{name}` must be {expected}, not {value!r:.200}.")


def _is_id(text: str) -> bool:
    return bool(text.strip().encode()) and len(text) <= MAX_ID_CHARACTERS and "\0" not in text
