"""GPX 1.0 and 1.1: track points with their extensions, or else waypoints and routes."""

from collections.abc import Callable, Iterator
from functools import lru_cache

from odograph.reading.containers.member import Member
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


def read_gpx(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    sheet = track_sheet(member, options, "gpx", _points)
    sheet.speed_unit = "mps"
    yield sheet


def _points(member: Member, sheet: Sheet, options: ReadOptions) -> Iterator[Record]:
    @lru_cache(1024)
    def column_of(tag: object) -> str | None:
        name = local_name(tag)
        return name if name in ("time", "fix") else column_for(name, options)

    for wanted in (["trkpt"], ["wpt", "rtept"]):
        found, track, number = False, None, 0
        for element in closed_elements(member, "trkpt", "wpt", "rtept", "trk"):
            name = local_name(element.tag)
            if name in wanted:
                found = True
                if track is None:
                    owner = next(element.iterancestors("{*}trk"), None)
                    number += 1
                    title = None if owner is None else owner.findtext("{*}name")
                    track = sheet.track_cells(title, number)
                yield Record(element.sourceline, _cells(element, track, column_of))
            elif name == "trk":
                track = None
            elif found or name == "wpt":
                sheet.note("Waypoints and planned routes are read only if there is no track.")
        if found:
            return


def _cells(
    point: Element, track: dict[str, str | None], column_of: Callable[[object], str | None]
) -> dict[str, str | None]:
    cells = track | {"lat": point.get("lat"), "lon": point.get("lon")}
    for child in point.iterdescendants():
        column = column_of(child.tag)
        if column == "fix":
            cells["valid"] = "0" if child.text == "none" else "1"
        elif column and column not in cells:
            cells[column] = child.text
    return cells
