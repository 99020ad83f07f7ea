"""The rules that every fix must pass, whether it comes in a file or alone from a tracker.

They use only operators that work alike on floats and on arrays.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from odograph.arrays import Floats, Floats32
from odograph.reading.limits import MAX_ID_CHARACTERS
from odograph.units import DAY_S

ROLLOVER_S = 1_024 * 7.0 * DAY_S  # GPS counts weeks in ten bits
GPS_START_S = 316_137_600.0  # 8 January 1980: receivers without a fix count from 1970 or 6 January

# Why a row is set aside. The codes are stable.
REASONS = {
    "cell_count": "The row has more or fewer cells than the header. Quote text with separators.",
    "malformed": "The line is not in the format of the rest of the file.",
    "bad_checksum": "The sentence does not match its checksum.",
    "truncated": "The file ends early, here. Send it again whole to add the rest.",
    "unreadable_member": "This part of the archive could not be read.",
    "unpaired": "The track has different numbers of times and positions.",
    "unreliable_time": "The trip is marked as missing points, so their times are not known.",
    "not_driving": "The source says that this was a walk, a flight, or by train, bus or bike.",
    "not_a_fix": "The row has neither a time nor a position, as a total or a repeated header.",
    "invalid_fix": "The receiver had no valid fix: it marked this position as not measured.",
    "missing_position": "The latitude or longitude is missing or not a number.",
    "out_of_range": "Latitude must lie within ±90 and longitude within ±180.",
    "zero_position": "The position is 0,0, which trackers send when they have none.",
    "bad_time": "The time is missing, or is not spelled like the others.",
    "future_time": "The time lies in the future.",
    "unset_time": "The time is from 1980 or before, which trackers send when they have none.",
    "nonexistent_time": "The clocks skipped this local time. Check `timezone`.",
    "ambiguous_time": "The clocks showed this local time twice, and row order does not tell which "
    "is meant. Pass `repeated_hour`: first or second.",
    "missing_vehicle": "The row names no vehicle. Pass `vehicle_id` for such rows.",
    "long_id": f"An id has more than {MAX_ID_CHARACTERS} characters.",
    "bad_encoding": "An id has bytes that are not text in the file's encoding. Pass `encoding`.",
}
# A value outside these bounds is unknown, and its fix is kept.
PLAUSIBLE = {
    "speed_mps": (0.0, 120.0),
    "heading_deg": (0.0, 360.0),
    "accuracy_m": (1e-6, 1e5),  # trackers send 0 for "not reported"
    "satellites": (0.0, 99.0),
    "ignition": (0.0, 1.0),
    "dead_reckoning": (0.0, 1.0),
    "acceleration_mps2": (-30.0, 30.0),
}
_ANY_FLOAT32 = (-3e38, 3e38)


def faults(
    time_s: Any, lat: Any, lon: Any, valid: Any, earliest_s: float, latest_s: float
) -> Iterator[tuple[str, Any]]:
    """Each reason, and whether it applies. The first that does is the one to give."""
    no_time, no_position = time_s != time_s, (lat != lat) | (lon != lon)
    north, east = abs(lat), abs(lon)
    yield "invalid_fix", valid == 0
    yield "not_a_fix", no_time & no_position
    yield "missing_position", no_position
    yield "out_of_range", (north > 90) | (east > 180)
    yield "zero_position", (north < 1e-5) & (east < 1e-5)
    yield "bad_time", no_time
    yield "future_time", time_s > latest_s
    yield "unset_time", time_s < earliest_s


def rolled_over(time_s: Any, from_s: float, to_s: float) -> Any:
    """Whether a time would lie in this period, were it 1,024 weeks later."""
    return (time_s >= from_s - ROLLOVER_S) & (time_s <= to_s - ROLLOVER_S)


def plausible(channel: str, values: Floats) -> Floats32:
    """A channel's or signal's values, with NaN for those that cannot be right."""
    low, high = PLAUSIBLE.get(channel, _ANY_FLOAT32)
    kept = np.where((values >= low) & (values <= high), values, np.nan).astype(np.float32)
    return kept % 360 if channel == "heading_deg" else kept


def plausible_value(channel: str, value: float | None) -> float:
    """`plausible`, for one value."""
    low, high = PLAUSIBLE.get(channel, _ANY_FLOAT32)
    if value is None or not low <= value <= high:
        return math.nan
    return value % 360 if channel == "heading_deg" else value


def check_fix(
    time_s: float, lat: float, lon: float, *, now_s: float, valid: bool = True, lead_s: float = 600
) -> tuple[float, str | None]:
    """A live fix's time, moved on if its week has rolled over, and its key in `REASONS`, if any.

    Missing values are NaN. The tracker's clock may be `lead_s` ahead of ours.
    """
    if rolled_over(time_s, now_s - 31 * DAY_S, now_s + lead_s):
        time_s += ROLLOVER_S
    found = faults(time_s, lat, lon, valid, GPS_START_S, now_s + lead_s)
    return time_s, next((reason for reason, applies in found if applies), None)
