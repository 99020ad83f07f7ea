"""Read a table of weather observations."""

from os import PathLike

import numpy as np
import pandas as pd

from odograph.errors import InputError
from odograph.geo import wrapped_deg
from odograph.reading import ReadOptions, parse_numbers, parse_times, read_table
from odograph.reading.values.unit_names import SPEED_UNITS, plain
from odograph.units import MPS_PER_UNIT
from odograph.weather.observations import VARIABLES, Weather

MAX_ROWS = 2_000_000
PLACE_DECIMALS = 2  # about a kilometre; it bounds the number of places near any one point

# Each column's `plain` names, then the units that may follow them, with their (scale, shift).
_SAME = (1.0, 0.0)
_SPELLINGS = {
    "time": (("time", "timestamp", "datetime", "date"), {"": _SAME}),
    "lat": (("lat", "latitude"), {"": _SAME}),
    "lon": (("lon", "lng", "long", "longitude"), {"": _SAME}),
    "precipitation_mm": (
        ("precipitation", "precip", "prcp", "rain"),
        {"mm": _SAME, "in": (25.4, 0.0), "inch": (25.4, 0.0)},
    ),
    "temperature_c": (
        ("temperature", "temperature2m", "temp"),
        {"c": _SAME, "f": (5 / 9, -160 / 9), "k": (1.0, -273.15)},
    ),
    "wind_speed_mps": (
        ("windspeed", "windspeed10m", "wspd", "wind"),
        {word: (MPS_PER_UNIT[unit], 0.0) for word, unit in SPEED_UNITS.items() if word.isascii()},
    ),
    "wind_direction_deg": (
        ("winddirection", "winddirection10m", "winddir", "wdir"),
        {"deg": _SAME, "": _SAME},
    ),
}
# Anything else is a code for "missing", such as 999.9.
_RANGES = {
    "lat": (-90, 90),
    "lon": (-180, 360),
    "precipitation_mm": (0, 500),
    "temperature_c": (-90, 60),
    "wind_speed_mps": (0, 120),
    "wind_direction_deg": (0, 360),
}
_LATEST_S = 2**32


def read_weather(
    source: str | PathLike[str] | pd.DataFrame,
    *,
    timezone: str | None = None,
    date_order: str | None = None,
) -> Weather:
    """Read a table file or a frame: `time`, `lat`, `lon` and any of `VARIABLES`.

    Other units are converted if the header names them, as in `Wind speed (km/h)`. Times are
    spelled as for fixes; `timezone` is for those without an offset, and `date_order` for dates
    such as 01/02/2024. Of several rows for one place and time, the last value of each variable
    holds.
    """
    table = read_table(source, max_rows=MAX_ROWS)
    names = table.cells.schema.names
    found = _find_columns(names)
    time_s, options = np.zeros(0), ReadOptions(timezone=timezone, date_order=date_order)
    if len(table):
        time_s = parse_times(table, names[found["time"][0]], options, "The weather table")
    columns = {"time_s": time_s.round()}
    for name, (low, high) in _RANGES.items():
        values = np.full(len(table), np.nan)
        if name in found:
            number, (scale, shift) = found[name]
            values = parse_numbers(table.cells[number]) * scale + shift
        columns[name] = np.where((low <= values) & (values <= high), values, np.nan)
    rows = pd.DataFrame(columns)
    rows["lon"] = wrapped_deg(rows["lon"])
    rows[["lat", "lon"]] = rows[["lat", "lon"]].round(PLACE_DECIMALS)

    faults = {
        "bad_time": ~rows["time_s"].between(0, _LATEST_S),
        "bad_position": rows[["lat", "lon"]].isna().any(axis=1),
        "no_values": rows[list(VARIABLES)].isna().all(axis=1),
    }
    reason = pd.Series(np.select(list(faults.values()), list(faults), ""))
    good = rows[reason == ""]
    observations = good.groupby(["time_s", "lat", "lon"], as_index=False).last()
    rejected = {str(why): count for why, count in reason[reason != ""].value_counts().items()}
    return Weather(observations, rejected, len(good) - len(observations))


def _find_columns(names: list[str]) -> dict[str, tuple[int, tuple[float, float]]]:
    """Our name for each useful column, with its number and its conversion."""
    keys = [plain(name) for name in names]
    found = {}
    for ours, (stems, units) in _SPELLINGS.items():
        spelt = {stem + unit: conversion for stem in stems for unit, conversion in units.items()}
        if name := next((name for name in spelt if name in keys), None):
            found[ours] = keys.index(name), spelt[name]
        elif bare := next((stem for stem in stems if stem in keys), None):
            theirs = names[keys.index(bare)]
            detail = f"Add a unit to the header '{theirs}', as in {ours}: {', '.join(units)}."
            raise InputError("unit_needed", detail)
    if not (found.keys() >= {"time", "lat", "lon"} and found.keys() & set(VARIABLES)):
        detail = f"Weather needs the columns time, lat, lon and any of {', '.join(VARIABLES)}."
        raise InputError("columns_missing", detail)
    return found
