"""Google Timeline: the exports of Android and iOS, and Takeout's records, months and edits."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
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
_NAMES = ["time", "lat", "lon", "speed", "heading", "accuracy", "device tag"]
_NOT_DRIVING = re.compile(
    r"(?i)walk|foot|run|hik|(?<!motor)cycl|bus|train|rail|tram|subway|fly|ski|boat|sail|kayak|cable"
)
_TAKEOUT_FILE = re.compile(r"\d{4}_[A-Z]+|Records|Timeline Edits")  # all are one person's


def read_timeline(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    def items() -> Iterator[Any]:
        return (item for _, run in runs_of(member) for item in items_of(run, member))

    def records() -> Iterator[Record]:
        spans = sorted(filter(None, map(_other_travel, items())))
        starts_s = [start_s for start_s, _ in spans]
        ends_s = [0.0, *accumulate((end_s for _, end_s in spans), max)]
        rows = count(1)
        for item in items():
            for time_s, point in _points(item):
                other = time_s < ends_s[bisect_left(starts_s, time_s)]
                yield Record(next(rows), _cells(time_s, point), None, "not_driving" * other or None)

    sheet = Sheet(
        member.source, "json (Google Timeline)", lambda: batches_of(records(), member.source)
    )
    sheet.names, sheet.names_are_ours, sheet.speed_unit = _NAMES, True, "mps"
    sheet.columns = {name: name for name in _NAMES[:-1]}
    sheet.name = "Timeline" if _TAKEOUT_FILE.fullmatch(member.name.rpartition("/")[2]) else ""
    yield sheet


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _time_s(item: Any, *keys: str) -> float:
    """Under the first of these keys that it has, as ISO 8601 or, with "Ms" added, milliseconds."""
    for key in keys:
        with suppress(TypeError, ValueError, OverflowError):
            if milliseconds := _at(item, f"{key}Ms"):
                return float(milliseconds) / 1000
            if (time := datetime.fromisoformat(_at(item, key))).tzinfo:
                return time.timestamp()
    return float("nan")


def _span_s(item: Any) -> tuple[float, float]:
    span = _at(item, "activitySegment", "duration") or item
    return _time_s(span, "startTime", "startTimestamp"), _time_s(span, "endTime", "endTimestamp")


def _other_travel(item: Any) -> tuple[float, float] | None:
    """The start and end of a walk, a flight or a ride on a train, bus or bicycle."""
    kind = _at(item, "activity", "topCandidate", "type") or _at(
        item, "activitySegment", "activityType"
    )
    if not _NOT_DRIVING.search(str(kind)):
        return None
    start_s, end_s = _span_s(item)
    return (start_s, end_s) if start_s < end_s else None


def _points(item: Any) -> Iterator[tuple[float, Any]]:
    """An item's timed positions. Visits and the readings of other sensors have none."""
    if path := _at(item, "timelinePath"):
        start_s, last_s = _span_s(item)[0], None
        for point in path if isinstance(path, list) else ():
            time_s = _time_s(point, "time")
            with suppress(TypeError, ValueError):
                time_s = start_s + 60 * float(_at(point, "durationMinutesOffsetFromStartTime"))
            if time_s != last_s:  # times are rounded to the minute, which may have several points
                yield time_s, point
            last_s = time_s
    elif segment := _at(item, "activitySegment"):
        points = _at(segment, "simplifiedRawPath", "points")
        ends = zip(_span_s(item), ("startLocation", "endLocation"), strict=True)
        yield from ((time_s, segment[end]) for time_s, end in ends if _at(segment, end))
        yield from (
            ((_time_s(p, "timestamp"), p) for p in points if isinstance(points, list))
            if points
            else ()
        )
    elif point := _at(item, "position") or _at(item, "rawSignal", "signal", "position"):
        if isinstance(point, dict):
            yield _time_s(point, "timestamp"), point | {"deviceTag": item.get("deviceId")}
    elif _at(item, "latitudeE7"):
        yield _time_s(item, "timestamp"), item


def _cells(time_s: float, point: Any) -> Flat:
    def first(*keys: str) -> str | None:
        return next(
            filter(None, (cell(_at(point, k) or _at(point, "point", k)) for k in keys)), None
        )

    if text := first("point", "LatLng", "latLng"):
        lat, _, lon = text.removeprefix("geo:").replace("°", "").partition(",")
    else:
        lat, lon = f"{first('latitudeE7', 'latE7')}e-7", f"{first('longitudeE7', 'lngE7')}e-7"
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
