"""Open gzip and ZIP layers, within limits, down to the files that hold data."""

import gzip
import io
import re
import shutil
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from odograph.errors import InputError
from odograph.reading import limits
from odograph.reading.containers.member import DAMAGE, Allowance, Member, damaged

GZIP, ZIP, PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"PAR1"
_GZIP_WBITS = 16 + zlib.MAX_WBITS
_ENCRYPTED = 1  # the flag of a ZIP entry
_EXTENSIONS = re.compile(r"(\.[a-z][a-z0-9]{1,9})?(\.gz)?$", re.IGNORECASE)
_CLUTTER = re.compile(r"(^|/)(__MACOSX/|\.[^/.][^/]*$|~\$|Thumbs\.db$)|/$")


def members(file: Any, source: str, encoding: str | None) -> Iterator[Member | InputError]:
    """The files inside a source, or itself. A member that cannot be opened gives its error."""
    allowance = Allowance(source, file.seek(0, io.SEEK_END))
    return _unpack(Member(source, _stem(PurePosixPath(source).name), file, allowance, encoding))


def _stem(name: str) -> str:
    return _EXTENSIONS.sub("", name, count=1) or name


def _unpack(member: Member) -> Iterator[Member | InputError]:
    if member.depth > limits.MAX_ARCHIVE_DEPTH:
        raise limits.too_deep(member.source, "archives", limits.MAX_ARCHIVE_DEPTH)
    if member.head.startswith(GZIP):
        _refuse_gzip_bomb(member)
        with gzip.GzipFile(fileobj=member.open(), mode="rb") as file:
            yield from _unpack(replace(member, file=file, depth=member.depth + 1, reached=0))
    elif member.head.startswith((ZIP, PARQUET)) and member.depth:
        with tempfile.TemporaryFile() as file:  # both are read from their end
            shutil.copyfileobj(member.open(), file, limits.MB)
            yield from _open_archive(replace(member, file=file, depth=0), member.depth)
    else:
        yield from _open_archive(member, member.depth)


def _refuse_gzip_bomb(member: Member) -> None:
    """Judge by the start, rather than after reading all that the allowance lets through."""
    packed = member.head[: limits.FREE_EXPANSION_BYTES // limits.MAX_EXPANSION]
    try:
        start = zlib.decompressobj(_GZIP_WBITS).decompress(packed, limits.FREE_EXPANSION_BYTES)
    except zlib.error as error:
        raise damaged(member.source, error) from error
    if len(start) == limits.FREE_EXPANSION_BYTES:
        raise limits.archive_bomb(member.source)


def _open_archive(member: Member, depth: int) -> Iterator[Member | InputError]:
    if not member.head.startswith(ZIP):
        yield member
        return
    try:
        archive = zipfile.ZipFile(member.file)
    except (*DAMAGE, ValueError, NotImplementedError, OSError) as error:
        raise damaged(member.source, error) from error
    entries = [entry for entry in archive.infolist() if not _CLUTTER.search(entry.filename)]
    member.allowance.members += len(entries)
    if member.allowance.members > limits.MAX_MEMBERS:
        raise limits.too_large(member.source, f"more than {limits.MAX_MEMBERS:,} members")
    member.allowance.check(sum(entry.file_size for entry in entries))
    if "xl/workbook.xml" in archive.namelist():
        member.allowance.spend(sum(entry.file_size for entry in entries))
        yield member
        return
    if "content.xml" in archive.namelist():
        raise InputError("unknown_format", f"{member.source} is OpenDocument. Save it as XLSX.")
    stems = Counter(_stem(PurePosixPath(entry.filename).name) for entry in entries)
    for entry in entries:
        name = _stem(PurePosixPath(entry.filename).name)
        if entry.filename == "doc.kml":
            name = member.name
        elif stems[name] > 1:  # van-1/monday.gpx is not van-2/monday.gpx
            name = _stem(entry.filename)
        source = f"{member.source}/{entry.filename}"
        try:
            with _open_entry(archive, entry, source) as file:
                yield from _unpack(
                    Member(source, name, file, member.allowance, member.encoding, depth + 1)
                )
        except InputError as error:
            yield error


def _open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, source: str) -> Any:
    # Python unpacks the other methods a whole block at a time, which no allowance could stop.
    if entry.flag_bits & _ENCRYPTED or entry.compress_type not in (
        zipfile.ZIP_STORED,
        zipfile.ZIP_DEFLATED,
    ):
        detail = f"{source} is encrypted or unusually compressed. Send it as a plain ZIP or gzip."
        raise InputError("damaged_file", detail)
    try:
        return archive.open(entry)
    except (*DAMAGE, ValueError, NotImplementedError, OSError) as error:
        raise damaged(source, error) from error
