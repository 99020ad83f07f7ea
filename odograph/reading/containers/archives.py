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
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

import charset_normalizer

from odograph.errors import InputError
from odograph.reading import limits

GZIP, ZIP, PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"PAR1"
_HEAD_BYTES = 256 * 1024
# One code page only: a few names among numbers cannot tell one code page from another.
_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_EXTENSIONS = re.compile(r"(\.[a-z][a-z0-9]{1,9})?(\.gz)?$", re.IGNORECASE)
_CLUTTER = re.compile(r"(^|/)(__MACOSX/|\.[^/.][^/]*$|~\$|Thumbs\.db$)|/$")
_DAMAGE = (zlib.error, gzip.BadGzipFile, zipfile.BadZipFile)


class Allowance:
    """How many more bytes one source may unpack to, over all its layers and members."""

    def __init__(self, source: str, size: int) -> None:
        self._source = source
        self._in_proportion = limits.FREE_EXPANSION_BYTES + limits.MAX_EXPANSION * size
        self._spent = 0
        self.members = 0
        self.check(size)

    def check(self, size: int) -> None:
        if self._spent + size > self._in_proportion:
            raise limits.archive_bomb(self._source)
        if self._spent + size > limits.MAX_BYTES:
            raise limits.too_large(self._source, f"more than {limits.MAX_BYTES >> 30} GB of data")

    def spend(self, size: int) -> None:
        self.check(size)
        self._spent += size


@dataclass
class Member:
    """One file's bytes, perhaps unpacked on the fly from another's."""

    source: str  # its name in messages
    name: str  # stands in for a vehicle id
    file: Any  # binary and seekable
    allowance: Allowance
    encoding: str | None = None  # as given by the user
    depth: int = 0
    cut_short: bool = False  # known once the end has been read
    reached: int = 0

    def open(self) -> Any:
        """The bytes from their start. Closing it leaves the file open."""
        stream = _Stream(self)
        stream.seek(0)
        return stream

    @cached_property
    def head(self) -> bytes:
        return self.open().read(_HEAD_BYTES)

    @cached_property
    def text_encoding(self) -> str | None:
        """None for what is not text."""
        whole_characters = self.head
        if len(self.head) == _HEAD_BYTES:
            whole_characters = self.head.rstrip(bytes(range(128, 256)))
        candidates = _ENCODINGS[2:] if self.head.count(0) > len(self.head) / 8 else _ENCODINGS[:3]
        readings = charset_normalizer.from_bytes(
            whole_characters, cp_isolation=candidates, threshold=1e6, preemptive_behaviour=False
        )
        possible = {name for reading in readings for name in reading.could_be_from_charset}
        best = "utf_8" if "utf_8" in possible else next((r.encoding for r in readings), None)
        return self.encoding or best

    def open_text(self) -> io.TextIOWrapper:
        """The text from its start, with every kind of line end as a newline."""
        return io.TextIOWrapper(self.open(), self.text_encoding, errors="replace")

    @cached_property
    def head_text(self) -> str:
        return self.open_text().read(_HEAD_BYTES // 4).lstrip("\ufeff")

    def blocks(self, first: int, size: int) -> Iterator[str]:
        """The text in runs of whole lines, of about so many characters."""
        text = self.open_text()
        block = text.read(first).lstrip("\ufeff")
        while block:
            rest = text.readline(limits.MAX_LINE_CHARACTERS)
            if len(rest) == limits.MAX_LINE_CHARACTERS:
                raise limits.too_large(self.source, f"a line of over {len(rest):,} characters")
            block += rest
            if self.cut_short and not block.endswith("\n"):
                block = block[: block.rfind("\n") + 1]  # half a number still looks like one
            yield block
            block = text.read(size)

    def lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, with their numbers."""
        blocks = filter(None, self.blocks(limits.MB, limits.MB))
        lines = (line for block in blocks for line in block.removesuffix("\n").split("\n"))
        return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


class _Stream(io.BufferedIOBase):
    """Counts what is unpacked, and tells a file that ends early from one that is damaged."""

    def __init__(self, member: Member) -> None:
        self._member = member

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._member.file.tell()

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._member.file.seek(offset, whence)

    def read1(self, size: int = -1) -> bytes:
        member, size = self._member, size if size >= 0 else limits.MB
        if not member.depth:
            return member.file.read(size)
        try:
            data = member.file.read1(size)
        except EOFError:
            member.cut_short = True
            return b""
        except _DAMAGE as error:
            raise damaged(member.source, error) from error
        member.allowance.spend(max(0, self.tell() - member.reached))
        member.reached = max(member.reached, self.tell())
        return data

    def read(self, size: int | None = -1) -> bytes:
        left = limits.MAX_BYTES if size is None or size < 0 else size
        parts = []
        while left and (part := self.read1(min(left, limits.MB))):
            parts.append(part)
            left -= len(part)
        return b"".join(parts)


def damaged(source: str, cause: object) -> InputError:
    said = str(cause)[:200].replace("\0", "").strip()
    return InputError("damaged_file", f"{source} is damaged ({said}). Export or copy it again.")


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
        start = zlib.decompressobj(31).decompress(packed, limits.FREE_EXPANSION_BYTES)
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
    except (*_DAMAGE, ValueError, NotImplementedError, OSError) as error:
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
    if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        detail = f"{source} is encrypted or unusually compressed. Send it as a plain ZIP or gzip."
        raise InputError("damaged_file", detail)
    try:
        return archive.open(entry)
    except (*_DAMAGE, ValueError, NotImplementedError, OSError) as error:
        raise damaged(source, error) from error
