"""KML: `gx:Track`, and points with a time stamp."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from odograph.errors import InputError
from odograph.reading import limits
from odograph.reading.containers.member import Member
from odograph.reading.formats.pairing import pairing_faults
from odograph.reading.formats.xml_tracks import (
    Element,
    closed_elements,
    column_for,
    local_name,
    track_sheet,
)
from odograph.reading.options import ReadOptions
from odograph.reading.tables.records import Record
from odograph.reading.tables.sheets import Sheet

_TAGS = ("when", "coord", "value", "coordinates", "Track", "Placemark")


def read_kml(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    yield track_sheet(member, options, "kml", _points)


class _Track:
    """A track lists its times, its positions and each further series apart, so it is held whole."""

    def __init__(self) -> None:
        self.positions: list[tuple[int, str]] = []  # each with its line
        self.series: defaultdict[str, list[str | None]] = defaultdict(list)
        self.values = 0

    def records(self, track: dict[str, str | None], sheet: Sheet) -> Iterator[Record]:
        faults = pairing_faults(len(self.positions), len(self.series.get("time", ())), sheet)
        columns = list(self.series)
        rows: Iterator[Any] = zip_longest(self.positions, *self.series.values())
        for fault, ((line, position), *values) in zip(faults, rows, strict=False):
            parts = iter(position.replace(",", " ").split())
            cells = track | {"lon": next(parts, None), "lat": next(parts, None)}
            cells.update(zip(columns, values, strict=False))
            yield Record(line, cells, None, fault)


def _points(member: Member, sheet: Sheet, options: ReadOptions) -> Iterator[Record]:
    track, point, number, found, untimed = _Track(), _Track(), 0, False, False
    parent = placemark = tracked = None
    for element in closed_elements(member, *_TAGS):
        name = local_name(element.tag)
        if element.getparent() is not parent:
            parent, placemark = element.getparent(), _placemark_around(element)
        if parent is None:
            continue
        track.values += 1
        if track.values > limits.MAX_TRACK_VALUES:
            excess = f"a track of over {limits.MAX_TRACK_VALUES:,} values"
            raise limits.too_large(member.source, excess)
        # A view, such as LookAt, has a time stamp too, and a track's placemark may have a point.
        own = track if local_name(parent.tag) == "Track" else point
        if name == "when":
            if own is track or (placemark is not None and parent.getparent() is placemark):
                own.series["time"].append(element.text)
        elif name == "coord" or (name == "coordinates" and local_name(parent.tag) == "Point"):
            own.positions.append((element.sourceline, element.text or ""))
        elif name == "value" and (column := column_for(parent.get("name", ""), options)):
            (point if local_name(parent.tag) == "Data" else track).series[column].append(
                element.text
            )
        elif name == "coordinates":
            untimed = True
            sheet.note("Lines without a time for each point were left out.")
        elif name in ("Track", "Placemark"):
            owner = placemark if name == "Track" else element
            title = None if owner is None else owner.findtext("{*}name")
            ended = track if name == "Track" else point
            if ended.positions and (ended is track or owner is not tracked):
                number += 1
                yield from ended.records(sheet.track_cells(title, number), sheet)
            found, track = found or bool(ended.positions), _Track()
            point, tracked = (point, placemark) if name == "Track" else (_Track(), None)
    if untimed and not found:
        detail = f"{member.source} has lines but no time for each point. Export it as GPX or CSV."
        raise InputError("no_times", detail)


def _placemark_around(element: Element) -> Element | None:
    return next(element.iterancestors("{*}Placemark"), None)
