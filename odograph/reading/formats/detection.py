"""Tell a member's format from its content, never from its name."""

import re
from collections.abc import Callable, Iterator

from odograph.errors import InputError
from odograph.reading.containers.archives import PARQUET, ZIP
from odograph.reading.containers.member import Member
from odograph.reading.formats import timeline
from odograph.reading.formats.columnar import read_geopackage, read_parquet
from odograph.reading.formats.delimited import read_delimited
from odograph.reading.formats.gpx import read_gpx
from odograph.reading.formats.json_records import read_json
from odograph.reading.formats.kml import read_kml
from odograph.reading.formats.nmea import has_sentences, read_nmea
from odograph.reading.formats.workbook import read_xls, read_xlsx
from odograph.reading.formats.xml_tracks import refuse_entities
from odograph.reading.options import ReadOptions
from odograph.reading.tables.sheets import Sheet

Reader = Callable[[Member, ReadOptions], Iterator[Sheet]]

# A comment or code fence may come first, so that it is reported as a fault in JSON.
_JSON_START = re.compile(r"((```|//|/\*|#).*\n\s*)?(\{|\[(?!\w))")
_XML_ROOT = re.compile(r"<(?:\w+:)?(gpx|kml)[\s>]")
# JSON after some text on each line, as OwnTracks keeps it.
_LOGGED_JSON = re.compile(r'[^{"\n]{1,200}\{".*"(?i:lat)\w*":.*\}\s*(\n|$)')
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19\x1c-\x1f]")
_BY_SIGNATURE: dict[bytes, Reader] = {
    ZIP: read_xlsx,  # other archives have been unpacked by now
    PARQUET: read_parquet,
    b"\xd0\xcf\x11\xe0": read_xls,
    b"SQLite format 3": read_geopackage,
}
_TAR, _TAR_AT = b"ustar", 257


def reader_for(member: Member) -> Reader:
    """The reader of a member's format. Raises `InputError` if there is none."""
    head = member.head
    for signature, reader in _BY_SIGNATURE.items():
        if head.startswith(signature):
            return reader
    if not (head.startswith(b"%PDF") or head.startswith(_TAR, _TAR_AT)):
        if b"\0" in head and has_sentences(head.decode("latin-1")):
            member.encoding = "ascii"  # as NMEA is; receivers log binary messages in between
            return read_nmea
        if len(_CONTROL.findall(member.head_text)) <= len(member.head_text) / 50:
            return _text_reader(member)
    raise InputError(
        "unknown_format",
        f"{member.source} is not CSV, Excel, Parquet, GeoPackage, JSON, GPX, KML or NMEA, plain or "
        "in gzip or ZIP. Export it as one of them.",
    )


def _text_reader(member: Member) -> Reader:
    text = member.head_text.lstrip()
    if not text:
        raise InputError("empty_file", f"{member.source} is empty. Export it again.")
    if text.startswith("<"):
        refuse_entities(text, member.source)
        if root := _XML_ROOT.search(text):
            return read_gpx if root[1] == "gpx" else read_kml
        detail = "is XML or HTML, but neither GPX nor KML. Export it as GPX or CSV."
        raise InputError("unknown_format", f"{member.source} {detail}")
    if _JSON_START.match(text) and timeline.MARKS.search(text):
        return timeline.read_timeline
    if _JSON_START.match(text) or _LOGGED_JSON.match(text):
        return read_json
    return read_nmea if has_sentences(text) else read_delimited
