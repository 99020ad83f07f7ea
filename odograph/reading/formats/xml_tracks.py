"""What the GPX and KML readers share. Elements are streamed, and matched by their local names."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from odograph.errors import InputError
from odograph.reading import limits
from odograph.reading.containers.member import Member
from odograph.reading.options import ReadOptions
from odograph.reading.tables.records import Record, batches_of
from odograph.reading.tables.sheets import TRACK, TRACK_NUMBER, Sheet
from odograph.reading.values.column_names import meaning

Element = Any  # of lxml

_BASIC_COLUMNS = (TRACK, TRACK_NUMBER, "time", "lat", "lon")
_FURTHER_ROLES = (
    *("speed", "heading", "accuracy", "satellites", "valid"),
    *("driver_id", "ignition", "vehicle_id"),
)
_BLOCK_BYTES = 65_536
_LIBXML2_MAX_DEPTH = 256


def track_sheet(
    member: Member,
    options: ReadOptions,
    format: str,
    points: Callable[[Member, Sheet, ReadOptions], Iterator[Record]],
) -> Sheet:
    """The sheet of the records that `points` gives."""
    sheet: Sheet = Sheet(
        member.source,
        format,
        lambda: batches_of(points(member, sheet, options), member.source),
        names=list(dict.fromkeys([*_BASIC_COLUMNS, *_FURTHER_ROLES, *options.signals])),
        usual_timezone="UTC",
        names_are_ours=True,
    )
    return sheet


def column_for(name: str, options: ReadOptions) -> str | None:
    """The column for an extension of this name, if it is a known one or a wanted signal."""
    if name in options.signals:
        return name
    sense = meaning(name)
    return sense.role if sense and sense.role in _FURTHER_ROLES else None


def refuse_entities(text: str, source: str) -> None:
    if "<!ENTITY" in text:
        detail = f"{source} declares XML entities, which GPS files do not need. Remove its DOCTYPE."
        raise InputError("xml_entities", detail)


@lru_cache(1024)
def local_name(tag: object) -> str:
    """A tag without its namespace; empty for a node that is no element."""
    return tag.rpartition("}")[2] if isinstance(tag, str) else ""


def closed_elements(member: Member, *names: str) -> Iterator[Element]:
    """Each element of these names as it closes. Earlier ones are freed, all but `name`."""
    from lxml import etree

    parser = etree.XMLPullParser(
        tag=[f"{{*}}{name}" for name in names],
        resolve_entities=False,
        remove_comments=True,
        remove_pis=True,
        encoding=member.encoding,
    )
    stream, bytes_since_element = member.open(), 0
    block = stream.read(_BLOCK_BYTES).lstrip()
    while block:
        try:
            parser.feed(block)
        except etree.XMLSyntaxError as error:
            if "depth" in str(error):
                raise limits.too_deep(member.source, "XML", _LIBXML2_MAX_DEPTH) from error
            detail = f"{member.source} is not well-formed XML ({error.msg}). Correct that line."
            raise InputError("bad_xml", detail) from error
        element = None
        for _, element in parser.read_events():
            yield element
        if element is not None:
            _free_before(element)
            bytes_since_element = 0
        elif (bytes_since_element := bytes_since_element + len(block)) > limits.MAX_XML_GAP_BYTES:
            excess = f"{bytes_since_element:,} bytes of XML without a point"
            raise limits.too_large(member.source, excess)
        block = stream.read(_BLOCK_BYTES)
    try:
        parser.close()
    except etree.XMLSyntaxError:
        member.cut_short = True


def _free_before(element: Element) -> None:
    for parent in element.iterancestors():
        name = parent.find("{*}name")
        del parent[0 if name is None else parent.index(name) + 1 : parent.index(element)]
        element = parent
