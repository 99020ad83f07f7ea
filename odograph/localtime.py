"""Clock time where the driving happened."""

from functools import cache
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
import tzfpy
from numpy.typing import ArrayLike

from odograph.arrays import Floats
from odograph.errors import InputError

_zone_names = cache(available_timezones)


def checked_zone(name: str | None) -> str | None:
    if name is not None and name not in _zone_names():
        detail = f"{name!r} is not an IANA time zone, such as Europe/Lisbon."
        raise InputError("unknown_timezone", detail)
    return name


def zone_at(lat: float, lon: float) -> str:
    """The IANA time zone of a position, from a table that ships with tzfpy."""
    return tzfpy.get_tz(lon, lat) or "UTC"


def local_seconds(time_s: ArrayLike, zone: str) -> Floats:
    """Unix times shifted to the zone's clock: `% DAY_S` is the time of day."""
    time_s = np.asarray(time_s, np.float64)
    utc_s = time_s.astype("datetime64[s]").view(np.int64)
    clock = pd.DatetimeIndex(utc_s, dtype=pd.DatetimeTZDtype("s", zone)).tz_localize(None)
    return time_s + (clock.asi8 - utc_s)


def local_seconds_at(time_s: Floats, lat: Floats, lon: Floats) -> Floats:
    """`local_seconds`, each on the clock of its own position."""
    zones, local_s = np.array([*map(zone_at, lat.tolist(), lon.tolist())]), np.empty(time_s.size)
    for zone in set(zones.tolist()):
        local_s[zones == zone] = local_seconds(time_s[zones == zone], zone)
    return local_s


def timestamps(time_s: ArrayLike) -> pd.DatetimeIndex:
    """Unix seconds as UTC timestamps, to the microsecond. NaN becomes NaT."""
    microseconds = np.round(np.asarray(time_s, np.float64) * 1e6)
    return pd.DatetimeIndex(microseconds.astype("datetime64[us]"), tz="UTC")
