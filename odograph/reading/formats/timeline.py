"""Google Timeline: the exports of Android and iOS, and Takeout's records, months and edits."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import accumulate, count
from typing import Any

from odograph.reading.containers.member import Member
from odograph.reading.formats.json_cells import Flat, cell
from odograph.reading.formats.json_outline import items_of, runs_of
from odograph.reading.options import ReadOptions
from odograph.reading.tables.records import Record, batches_of
from odograph.reading.tables.sheets import Sheet

MARKS = re.compile(
    r'"(semanticSegments|rawSignals|timelineObjects|timelineEdits)"\s*:\s*\['
    r'|"locations"\s*:\s*\[[\s\S]{0,2000}"latitudeE7"|"(timelinePath|topCandidate)"\s*:'
)
_ROLES = ["time", "lat", "lon", "speed", "heading", "accuracy"]
_NOT_DRIVING = re.compile(
    r"(?i)walk|foot|run|hik|(?<!motor)cycl|bus|train|rail|tram|subway|fly|ski|boat|sail|kayak|cable"
)
_LIKELY = 50  # per cent, of a phone's guess at how it is travelling
_LATEST_S = 1e10
_AROUND_S = 900.0  # of other travel, or the stays before and after it would be joined into a trip
_TAKEOUT_FILE = re.compile(r"\d{4}_[A-Z]+|Records|Timeline Edits")  # all are one person's

Span = tuple[float, float]


def read_timeline(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    def items() -> Iterator[Any]:
        return (item for _, run in runs_of(member) for item in items_of(run, member))

    def records() -> Iterator[Record]:
        spans: dict[bool, list[Span]] = {True: [], False: []}
        guessed: list[tuple[float, bool]] = []
        for item in items():
            guessed += _guesses(item)
            if (driven := _is_drive(item)) is not None:
                spans[driven].append(_span_s(item))
        drives, others, rows = _Spans(spans[True]), _Spans(spans[False], _AROUND_S), count(1)
        guessed.sort()
        for item in items():
            for time_s, point in _points(item):
                start_s = drives.start_around(time_s)
                other = start_s is None and (
                    others.start_around(time_s) is not None or _seems_undriven(guessed, time_s)
                )
                cells = _cells(time_s, point) | {"trip": _trip_id(start_s)}
                yield Record(next(rows), cells, None, "not_driving" if other else None)

    sheet = Sheet(
        member.source, "json (Google Timeline)", lambda: batches_of(records(), member.source)
    )
    sheet.names, sheet.names_are_ours = [*_ROLES, "trip", "device tag"], True
    sheet.columns, sheet.speed_unit = {role: role for role in _ROLES} | {"trip_id": "trip"}, "mps"
    sheet.name = "Timeline" if _TAKEOUT_FILE.fullmatch(member.name.rpartition("/")[2]) else ""
    yield sheet


class _Spans:
    def __init__(self, spans: list[Span], margin_s: float = 0.0) -> None:
        spans = sorted(span for span in spans if 0 < span[0] < span[1] < _LATEST_S)
        self._starts_s = [start_s - margin_s for start_s, _ in spans]
        self._ends_s = [-math.inf, *accumulate((end_s + margin_s for _, end_s in spans), max)]

    def start_around(self, time_s: float) -> float | None:
        begun = bisect_right(self._starts_s, time_s)
        return self._starts_s[begun - 1] if time_s <= self._ends_s[begun] else None


def _trip_id(start_s: float | None) -> str | None:
    return f"drive-{datetime.fromtimestamp(start_s, UTC):%Y%m%dT%H%M%SZ}" if start_s else None


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _list(value: Any, *path: str) -> list[Any]:
    return found if isinstance(found := _at(value, *path), list) else []


def _time_s(item: Any, *keys: str) -> float:
    """Under the first of these keys that it has, as ISO 8601 or, with "Ms" added, milliseconds."""
    for key in keys:
        with suppress(TypeError, ValueError, OverflowError):
            if milliseconds := _at(item, f"{key}Ms"):
                return float(milliseconds) / 1000
            if (time := datetime.fromisoformat(_at(item, key))).tzinfo:
                return time.timestamp()
    return float("nan")


def _span_s(item: Any) -> Span:
    span = _at(item, "activitySegment", "duration") or item
    return _time_s(span, "startTime", "startTimestamp"), _time_s(span, "endTime", "endTimestamp")


def _is_drive(item: Any) -> bool | None:
    """False for a walk, a flight or a ride on a train, bus or bicycle. None if unsaid."""
    kind = _at(item, "activity", "topCandidate", "type") or _at(
        item, "activitySegment", "activityType"
    )
    if not kind or "unknown" in str(kind).lower():
        return None
    return not _NOT_DRIVING.search(str(kind))


def _guesses(item: Any) -> Iterator[tuple[float, bool]]:
    """When the phone sensed that it was travelling, and whether by road. Only records have them."""
    for guess in _list(item, "activity"):
        kinds = " ".join(
            str(_at(kind, "type"))
            for kind in _list(guess, "activity")
            if (percent := str(_at(kind, "confidence"))).isdecimal() and float(percent) > _LIKELY
        )
        other, time_s = _NOT_DRIVING.search(kinds), _time_s(guess, "timestamp")
        if (other or "VEHICLE" in kinds) and 0 < time_s < _LATEST_S:
            yield time_s, not other


def _seems_undriven(guessed: list[tuple[float, bool]], time_s: float) -> bool:
    """By the nearest guess."""
    after = bisect_right(guessed, (time_s, True))
    near = [(abs(at_s - time_s), driven) for at_s, driven in guessed[max(after - 1, 0) : after + 1]]
    gap_s, driven = min(near, default=(math.inf, True))
    return gap_s <= _AROUND_S and not driven


def _points(item: Any) -> Iterator[tuple[float, Any]]:
    """An item's timed positions. Visits and the readings of other sensors have none."""
    if path := _list(item, "timelinePath"):
        start_s, last_s = _span_s(item)[0], None
        for point in path:
            time_s = _time_s(point, "time")
            with suppress(TypeError, ValueError):
                time_s = start_s + 60 * float(_at(point, "durationMinutesOffsetFromStartTime"))
            if time_s != last_s:  # times are rounded to the minute, which may have several points
                yield time_s, point
            last_s = time_s
    elif isinstance(segment := _at(item, "activitySegment") or _at(item, "activity"), dict):
        for time_s, end in zip(_span_s(item), ("start", "end"), strict=True):
            if place := _at(segment, end) or _at(segment, f"{end}Location"):
                yield time_s, {"point": place} if isinstance(place, str) else place
        for point in _list(segment, "simplifiedRawPath", "points"):
            yield _time_s(point, "timestamp"), point
    elif point := _at(item, "position") or _at(item, "rawSignal", "signal", "position"):
        if isinstance(point, dict):
            yield _time_s(point, "timestamp"), point | {"deviceTag": item.get("deviceId")}
    elif _at(item, "latitudeE7"):
        yield _time_s(item, "timestamp"), item


def _degrees(e7: str | None) -> str:
    """Some exports wrote negative coordinates as unsigned numbers of 32 bits."""
    wrapped = e7 and re.fullmatch("[0-9]{10}", e7) and int(e7) >= 2**31
    return f"{int(e7 or 0) - 2**32 if wrapped else e7}e-7"


def _cells(time_s: float, point: Any) -> Flat:
    def first(*keys: str) -> str | None:
        return next(
            filter(None, (cell(_at(point, k) or _at(point, "point", k)) for k in keys)), None
        )

    if text := first("point", "LatLng", "latLng"):
        lat, _, lon = text.removeprefix("geo:").replace("°", "").partition(",")
    else:
        lat, lon = _degrees(first("latitudeE7", "latE7")), _degrees(first("longitudeE7", "lngE7"))
    millimetres = first("accuracyMm")
    return {
        "time": f"{time_s:.3f}",
        "lat": lat,
        "lon": lon,
        "speed": first("speedMetersPerSecond", "velocity"),
        "heading": first("heading"),
        "accuracy": f"{millimetres}e-3" if millimetres else first("accuracyMeters", "accuracy"),
        "device tag": first("deviceTag"),
    }
