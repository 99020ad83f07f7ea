"""What the first cells of a column look like, and whether they bear out its name."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odograph.arrays import Floats
from odograph.reading.columns.clock import Clock, unix_unit
from odograph.reading.columns.positions import ONE_CELL
from odograph.reading.tables.sheets import Batch
from odograph.reading.values.cells import Cells, as_text, mostly, parse_flags, parse_numbers
from odograph.reading.values.column_names import Column, meaning
from odograph.reading.values.dates import CLOCK_ONLY, HHMMSS
from odograph.reading.values.ids import vehicle_type_named
from odograph.reading.values.unit_names import FACTORS, plain, speed_unit_named

CONTRADICTED, UNPROVEN, BORNE_OUT = range(3)
FRACTION = r"^[-+−]?\d*[.,]\d*[1-9]"
METHOD = r"(?i)^(gps|gnss|fused|network|cell|gsm|lbs|wi-?fi)$"  # by which a position was found

_ROWS = 1_000
_LEAST_FILLED = 0.3
_NUMBER = r"(?i)^\W{0,2}[NSEW]? ?[.,]?\d"
_PLACEHOLDER = r"^(0|-1)([.,]0*)?$"
_PATTERNS = {
    **dict.fromkeys(("lat", "lon", "speed", "heading", "accuracy", "satellites"), _NUMBER),
    **dict.fromkeys(("lat_lon", "lon_lat", "geometry"), ONE_CELL),
    "acceleration": _NUMBER,
    "date": r"\d\W+\w+\W+\d|^\pL+\W+\d+\W+\d|\d\pL+\d|^\d{5}",
}
_UNIT_WORDS = {*FACTORS, "km", "mi", "metric", "imperial"}


class Content:
    """The first rows of a sheet."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch.slice(0, _ROWS)
        self._texts: dict[str, Cells] = {}
        self._times_s: dict[str, Floats] = {}

    def text(self, name: str) -> Cells:
        """The cells that are not blank."""
        if name not in self._texts:
            self._texts[name] = as_text(self.batch.column(name)).drop_null()
        return self._texts[name]

    def repeats(self, name: str) -> bool:
        """Whether most rows have a value, and values recur, as the id of a vehicle does."""
        text = self.text(name)
        return 2 * pc.count_distinct(text).as_py() <= 2 * len(text) - len(self.batch) > 0

    def times_s(self, name: str) -> Floats:
        """Roughly, in whatever zone. NaN for a cell that lacks a date or a time of day."""
        if name not in self._times_s:
            self._times_s[name] = self._read_times_s(name)
        return self._times_s[name]

    def _read_times_s(self, name: str) -> Floats:
        cells, clock = self.batch.column(name), Clock(Column(name), date_order="dmy")
        if not pa.types.is_timestamp(cells.type):
            some = self.text(name)[:20]
            if mostly(some, r"^\d{10,19}([.,]\d+)?$") and (unit := unix_unit(parse_numbers(some))):
                clock = Clock(clock.column, unit=unit)
            elif not mostly(some, r"\d:\d\d|^\d{8}\D?\d{6}|[ T_]\d\d?[.-]\d\d[.-]\d\d"):
                return np.full(len(cells), np.nan)
        time_s = clock.shown(cells)[0]
        if np.isnan(time_s).any() and not clock.unit:
            month_first = Clock(clock.column, date_order="mdy").shown(cells)[0]
            return max(time_s, month_first, key=lambda read_s: np.isfinite(read_s).sum())
        return time_s

    def holds_times(self, name: str) -> bool:
        return np.isfinite(self.times_s(name)).mean() > _LEAST_FILLED

    def grade(self, role: str, name: str) -> int:
        """How far a column's cells fit a role."""
        if role == "time" and self.holds_times(name):
            return BORNE_OUT
        text = self.text(name)
        if not len(text):
            return UNPROVEN
        if role == "time":
            dated = any(getattr(meaning(n), "role", "") == "date" for n in self.batch.names)
            if dated and mostly(text, f"{CLOCK_ONLY}|{HHMMSS}"):
                return BORNE_OUT
            return UNPROVEN if mostly(text, r"\d") else CONTRADICTED
        if role in ("ignition", "valid", "dead_reckoning"):
            fits = bool(np.isfinite(parse_flags(text)).any())
        elif role in ("vehicle_id", "trip_id", "driver_id"):
            if role == "vehicle_id" and all(map(vehicle_type_named, text[:20].to_pylist())):
                return UNPROVEN
            return BORNE_OUT if self._holds_ids(role, name) else CONTRADICTED
        else:
            fits = mostly(text, _PATTERNS.get(role, ""), _LEAST_FILLED)
        filled = len(text) > _LEAST_FILLED * len(self.batch)
        if role in ("lat", "lon", "speed") and mostly(text, _PLACEHOLDER, 1):
            filled = False
        return (BORNE_OUT if filled else UNPROVEN) if fits else CONTRADICTED

    def _holds_ids(self, role: str, name: str) -> bool:
        """Not measurements, as under "Trip" for its distance, nor their units, as under "Unit"."""
        text, word = self.text(name), plain(name)
        if word.endswith("id"):
            return True
        distinct = pc.unique(text)
        if word.endswith("unit"):
            return not all(speed_unit_named(u) or u in _UNIT_WORDS for u in distinct.to_pylist())
        counts = role == "trip_id" and word == "trip" and len(distinct) > 0.8 * len(text)
        return len(distinct) < 10 or not (counts or mostly(distinct, FRACTION))
