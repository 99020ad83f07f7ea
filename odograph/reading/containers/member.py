"""One file's bytes and text, counted as they are unpacked."""

import gzip
import io
import math
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import charset_normalizer

from odograph.errors import InputError
from odograph.reading import limits

DAMAGE = (zlib.error, gzip.BadGzipFile, zipfile.BadZipFile)
_HEAD_BYTES = 256 * 1024
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_NOT_ASCII = bytes(range(128, 256))


class Allowance:
    """How many more bytes one source may unpack to, over all its layers and members."""

    def __init__(self, source: str, size: int) -> None:
        self._source = source
        self._in_proportion = limits.FREE_EXPANSION_BYTES + limits.MAX_EXPANSION * size
        self._spent = 0
        self.members = 0  # of all its archives so far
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
    depth: int = 0  # how many layers unpack it as it is read
    cut_short: bool = False  # known once the end has been read
    reached: int = 0  # how many of its bytes the allowance has been charged for

    def open(self) -> Any:
        """The bytes from their start. Closing it leaves the file open."""
        stream = _Stream(self)
        stream.seek(0)
        return stream

    @cached_property
    def head(self) -> bytes:
        return self.open().read(_HEAD_BYTES)

    @cached_property
    def text_encoding(self) -> str:
        """The first of `_ENCODINGS` that fits. A few names among numbers are no text to judge."""
        sample = self.head.rstrip(_NOT_ASCII)  # which then ends between two characters
        found = charset_normalizer.from_bytes(
            sample, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS
        )
        return self.encoding or found[0].encoding

    def open_text(self) -> io.TextIOWrapper:
        """The text from its start, with every kind of line end as a newline."""
        return io.TextIOWrapper(self.open(), self.text_encoding, errors="replace")

    @cached_property
    def head_text(self) -> str:
        return self.open_text().read(_HEAD_BYTES // 4).lstrip("\ufeff").replace("\0", "")

    def blocks(self, first: int, size: int) -> Iterator[str]:
        """The text in runs of whole lines, of about `first` and then `size` characters."""
        text = self.open_text()
        block = text.read(first).lstrip("\ufeff")
        while block:
            rest = text.readline(limits.MAX_LINE_CHARACTERS)
            if len(rest) == limits.MAX_LINE_CHARACTERS:
                raise limits.too_large(self.source, f"a line of over {len(rest):,} characters")
            block += rest
            if self.cut_short and not block.endswith("\n"):
                block = block[: block.rfind("\n") + 1]  # half a number still looks like one
            yield block.replace("\0", "") if "\0" in block else block  # loggers pad with zeros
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
        except DAMAGE as error:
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
