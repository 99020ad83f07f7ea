"""What each kind of tracker sends, as fixes. A bad value spoils its own fix, and no other."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, tzinfo
from typing import Any, NamedTuple

from odograph.errors import InputError
from odograph.fixes import CHANNELS
from odograph.reading import clean_driver
from odograph.reading.fixes.rules import check_fix, plausible_value
from odograph.reading.limits import MAX_ID_CHARACTERS
from odograph.units import MPS_PER_UNIT

MOST_FIXES = 10_000  # in one request
ROLLED_OVER = "week_rollover"

_MILLISECONDS_FROM = 2**31 - 1
_FLAGS = {"true": 1.0, "on": 1.0, "false": 0.0, "off": 0.0}
_UNESCAPED_PLUS = re.compile(r"(?<=\d) (?=\d\d:?\d\d$)")


class Report(NamedTuple):
    vehicle_id: str
    driver_id: str | None
    speed_unit: str  # as it was sent
    values: tuple[float, ...]  # time_s, lat, lon and then `CHANNELS`
    fault: str | None  # a key of `REASONS`, or `ROLLED_OVER`

    @property
    def usable(self) -> bool:
        return self.fault in (None, ROLLED_OVER)


def osmand_query(fields: Mapping[str, str], speed_unit: str, zone: tzinfo) -> Report:
    get = fields.get
    lat, _, lon = get("location", "").partition(",")
    stamp = get("timestamp")
    return _report(
        _vehicle(get("id") or get("deviceid"), "id"),
        get("driverUniqueId"),
        (_time(stamp, zone) if stamp else time.time(), get("lat", lat), get("lon", lon)),
        speed_unit,
        get("valid"),
        speed_mps=get("speed"),
        heading_deg=get("bearing") or get("heading"),
        accuracy_m=get("accuracy"),
        satellites=get("sat"),
        ignition=get("ignition"),
    )


def osmand_json(body: Any) -> Iterator[Report]:
    vehicle_id, locations = (
        _vehicle(_part(body).get("device_id"), "device_id"),
        body.get("location"),
    )
    for location in _bounded(locations if isinstance(locations, list) else [locations]):
        coords = _part(location, "coords").get
        yield _report(
            vehicle_id,
            _part(location, "extras").get("driverUniqueId"),
            (_time(_part(location).get("timestamp")), coords("latitude"), coords("longitude")),
            "mps",
            speed_mps=coords("speed"),
            heading_deg=coords("heading"),
            accuracy_m=coords("accuracy"),
        )


def traccar(body: Any) -> Report:
    """A number that the device did not report arrives as 0."""
    get, attribute = _part(body, "position").get, _part(body, "position", "attributes").get
    return _report(
        _vehicle(_part(body, "device").get("uniqueId"), "device.uniqueId"),
        attribute("driverUniqueId"),
        (_time(get("fixTime")), get("latitude"), get("longitude")),
        "knots",
        get("valid"),
        speed_mps=get("speed"),
        heading_deg=get("course") or None,
        accuracy_m=get("accuracy"),
        satellites=attribute("sat"),
        ignition=attribute("ignition"),
    )


def own(body: Any) -> Iterator[Report]:
    if not isinstance(fixes := _part(body).get("fixes"), list):
        raise InputError("invalid_request", 'Send {"vehicle_id": ..., "fixes": [...]}.')
    for fix in _bounded(fixes):
        get = _part(fix).get
        yield _report(
            _vehicle(get("vehicle_id", body.get("vehicle_id")), "vehicle_id"),
            get("driver_id", body.get("driver_id")),
            (_time(get("time"), None), get("lat"), get("lon")),
            "kmh",
            speed_mps=get("speed_kmh"),
            heading_deg=get("heading"),
            **{name: get(name) for name in CHANNELS[2:]},
        )


def _report(
    vehicle_id: str,
    driver: Any,
    position: tuple[float, Any, Any],
    speed_unit: str,
    valid: Any = None,
    **sent: Any,
) -> Report:
    """The speed is in `speed_unit`, whatever its name."""
    lat, lon = _number(position[1]), _number(position[2])
    time_s, fault = check_fix(position[0], lat, lon, now_s=time.time(), valid=_number(valid) != 0)
    if not fault and time_s != position[0]:
        fault = ROLLED_OVER
    driver_id = _text(driver)
    if driver_id and not _storable(driver_id):
        fault = "long_id" if len(driver_id) > MAX_ID_CHARACTERS else "bad_encoding"
    known = {name: _number(value) for name, value in sent.items() if value is not None}
    known["speed_mps"] = known.get("speed_mps", math.nan) * MPS_PER_UNIT[speed_unit]
    channels = [plausible_value(n, known[n]) if n in known else math.nan for n in CHANNELS]
    driver_id = clean_driver(driver_id)
    return Report(vehicle_id, driver_id, speed_unit, (round(time_s, 6), lat, lon, *channels), fault)


def _part(value: Any, *path: str) -> dict[str, Any]:
    """The JSON object at this path, or an empty one."""
    for key in path:
        value = _part(value).get(key)
    return value if isinstance(value, dict) else {}


def _bounded(fixes: list[Any]) -> list[Any]:
    if len(fixes) > MOST_FIXES:
        detail = f"Send at most {MOST_FIXES:,} fixes at once, or POST them to /v1/trajectories."
        raise InputError("too_many_fixes", detail)
    return fixes


def _vehicle(value: Any, field: str) -> str:
    """Without a vehicle the sender is set up wrongly, and must be told."""
    if (name := _text(value)) and _storable(name):
        return name
    detail = f"Name the vehicle in `{field}`, in at most {MAX_ID_CHARACTERS} characters."
    raise InputError("missing_vehicle", detail)


def _text(value: Any) -> str | None:
    return (str(value).strip() or None) if isinstance(value, str | int) else None


def _storable(name: str) -> bool:
    return len(name) <= MAX_ID_CHARACTERS and "\0" not in name


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return _FLAGS.get(value.lower(), math.nan) if isinstance(value, str) else math.nan


def _time(value: Any, zone: tzinfo | None = UTC) -> float:
    """Unix seconds or milliseconds, or ISO 8601, in `zone` if it has no offset. Else NaN."""
    if not math.isnan(number := _number(value)):
        return number / 1e3 if number >= _MILLISECONDS_FROM else number
    try:
        when = datetime.fromisoformat(_UNESCAPED_PLUS.sub("+", value) if "T" in value else value)
        if when.tzinfo or zone:
            return when.replace(tzinfo=when.tzinfo or zone).timestamp()
    except (TypeError, ValueError, OverflowError):
        pass
    return math.nan
