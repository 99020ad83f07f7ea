"""GPX and KML, streamed. Elements are matched by their local names."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from lxml import etree

from odograph.errors import InputError
from odograph.reading import limits
from odograph.reading.containers.archives import Member
from odograph.reading.options import ReadOptions
from odograph.reading.roles.names import meaning
from odograph.reading.tables.sheets import Record, Sheet, batches_of

_NAMES = ["track", "time", "lat", "lon", "speed", "heading", "accuracy", "satellites", "valid"]
_OPTIONAL = {*_NAMES[4:], "ignition", "vehicle_id", "driver_id"}


def read_xml(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    refuse_entities(member.head_text, member.source)
    root = re.search(r"<(?:\w+:)?(gpx|kml)[\s>]", member.head_text)
    if not root:
        detail = (
            f"{member.source} is XML or HTML, but neither GPX nor KML. Export it as GPX or CSV."
        )
        raise InputError("unknown_format", detail)
    points = _gpx if root[1] == "gpx" else _kml
    sheet = Sheet(
        member.source, root[1], lambda: batches_of(points(member, sheet, options), member.source)
    )
    sheet.names = list(dict.fromkeys([*_NAMES, *sorted(_OPTIONAL), *options.signals]))
    sheet.usual_timezone, sheet.speed_unit = "UTC", "mps" if root[1] == "gpx" else None
    yield sheet


def refuse_entities(text: str, source: str) -> None:
    if "<!ENTITY" in text:
        detail = f"{source} declares XML entities, which GPS files do not need. Remove its DOCTYPE."
        raise InputError("xml_entities", detail)


def pairing_faults(points: int, times: int, sheet: Sheet) -> list[str | None]:
    """For each point of a track, whether it cannot be paired with a time by their order."""
    if times in (points, 0):
        return [None] * points
    if abs(points - times) > max(2, points / 20):
        return ["unpaired"] * points
    sheet.note("A track has a few more positions than times, or fewer. They were paired in order.")
    return [None if i < times else "unpaired" for i in range(points)]


def _elements(member: Member, *names: str) -> Iterator[tuple[str, Any]]:
    """Each such element as it closes. It is freed afterwards, with what stood before it."""
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{name}" for name in names],
        resolve_entities=False,
        remove_comments=True,
        remove_pis=True,
        encoding=member.encoding,
    )
    stream, unseen = member.open(), 0
    block = stream.read(65_536).lstrip()
    while block:
        try:
            parser.feed(block)
        except etree.XMLSyntaxError as error:
            if "depth" in str(error):
                raise limits.too_deep(member.source, "XML", 256) from error
            detail = f"{member.source} is not well-formed XML ({error.msg}). Correct that line."
            raise InputError("bad_xml", detail) from error
        unseen += len(block)
        if unseen > limits.MAX_XML_GAP_BYTES:
            raise limits.too_large(member.source, f"{unseen:,} bytes of XML without a point")
        for _, element in parser.read_events():
            unseen = 0
            yield _local(element), element
            element.clear()
            while (earlier := element.getprevious()) is not None and _local(earlier) != "name":
                element.getparent().remove(earlier)
        block = stream.read(65_536)
    try:
        parser.close()
    except etree.XMLSyntaxError:
        member.cut_short = True


def _local(element: Any) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def _column(name: str, options: ReadOptions) -> str | None:
    if name in options.signals:
        return name
    sense = meaning(name)
    return sense.role if sense and sense.role in _OPTIONAL else None


def _gpx(member: Member, sheet: Sheet, options: ReadOptions) -> Iterator[Record]:
    for wanted in (["trkpt"], ["wpt", "rtept"]):
        found, track = False, None
        for name, point in _elements(member, "trkpt", "wpt", "rtept", "trkseg", "trk"):
            if name in wanted:
                found = True
                if track is None:
                    owner = next(point.iterancestors("{*}trk"), None)
                    track = "" if owner is None else owner.findtext("{*}name") or ""
                cells = {"track": track, "lat": point.get("lat"), "lon": point.get("lon")}
                for child in point.iterdescendants():
                    key = _local(child)
                    if key == "fix":
                        cells["valid"] = "0" if child.text == "none" else "1"
                    elif column := key if key == "time" else _column(key, options):
                        cells.setdefault(column, child.text)
                yield Record(point.sourceline, cells)
            elif name == "trk":
                track = None
            elif name == "trkseg":
                continue
            elif found or name == "wpt":
                sheet.note("Waypoints and planned routes are read only if there is no track.")
        if found:
            return


def _kml(member: Member, sheet: Sheet, options: ReadOptions) -> Iterator[Record]:
    series: dict[str, list[str | None]] = {}
    coordinates: list[tuple[int, str]] = []
    held, found, untimed = 0, False, False
    tags = ("when", "coord", "value", "coordinates", "Track", "Placemark")
    for name, element in _elements(member, *tags):
        parent = element.getparent()
        held += 1
        if held > limits.MAX_TRACK_VALUES:
            raise limits.too_large(member.source, f"a track of over {held - 1:,} values")
        if parent is None:
            continue
        if name == "when" and next(element.iterancestors("{*}Placemark"), None) is not None:
            series.setdefault("time", []).append(element.text)
        elif name == "value" and (column := _column(parent.get("name", ""), options)):
            series.setdefault(column, []).append(element.text)
        elif name == "coord" or (name == "coordinates" and _local(parent) == "Point"):
            coordinates.append((element.sourceline, element.text or ""))
        elif name == "coordinates":
            untimed = True
            sheet.note("Lines without a time for each point were left out.")
        elif name in ("Track", "Placemark"):
            owner = next(element.iterancestors("{*}Placemark"), None)
            track = None if owner is None else owner.findtext("{*}name")
            faults = pairing_faults(len(coordinates), len(series.get("time", ())), sheet)
            values: Iterator[Any] = zip_longest(coordinates, *series.values())
            for fault, ((line, text), *cells) in zip(faults, values, strict=False):
                position = dict(zip(("lon", "lat"), text.replace(",", " ").split(), strict=False))
                named = dict(zip(series, cells, strict=True))
                yield Record(line, {"track": track, **position, **named}, None, fault)
            found |= bool(coordinates)
            series, coordinates, held = {}, [], 0
    if untimed and not found:
        detail = f"{member.source} has lines but no time for each point. Export it as GPX or CSV."
        raise InputError("no_times", detail)
