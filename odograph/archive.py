"""The stored form of models and road graphs: named arrays with JSON metadata, and no pickle."""

import io
import json
import mmap
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from odograph.arrays import Array
from odograph.errors import InputError, existing_file

_MAGIC = b"odograph"
_ALIGN = 64


class Contents(NamedTuple):
    meta: dict[str, Any]
    arrays: Mapping[str, Array]


class Stored:
    """Gives `save`, `load`, `to_bytes` and `from_bytes` to a class that lists its contents.

    The layout is the magic word, the header's length (8 bytes, little-endian), a JSON header, and
    each array at a multiple of 64 bytes. Loaded arrays are read-only views of the source.
    """

    KIND: ClassVar[str]
    FORMAT: ClassVar[int] = 1

    def contents(self) -> Contents:
        raise TypeError(f"{type(self).__name__} does not list its contents")

    @classmethod
    def restore(cls, contents: Contents) -> Self:
        raise TypeError(f"{cls.__name__} cannot be restored")

    @classmethod
    def upgrade(cls, contents: Contents, format: int) -> Self:
        """Restore what was saved in an earlier `FORMAT`."""
        raise InputError("older_format", f"An older odograph saved this {cls.KIND}. Make it again.")

    def save(self, path: str | PathLike[str]) -> None:
        # A reader may have the old file mapped, so it is replaced rather than overwritten.
        partial = Path(f"{path}.partial")
        with partial.open("wb") as file:
            self._write(file)
        partial.replace(path)

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        self._write(buffer)
        return buffer.getvalue()

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Memory-map a saved file, so that it opens at once and processes share it."""
        with existing_file(path).open("rb") as file:
            if not file.read(1):
                return cls.from_bytes(b"")
            return cls.from_bytes(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    @classmethod
    def from_bytes(cls, data: bytes | mmap.mmap) -> Self:
        if data[:8] != _MAGIC:
            raise InputError("wrong_format", f"This is not a saved odograph {cls.KIND}.")
        size = int.from_bytes(data[8:16], "little")
        cut_short = InputError(
            "damaged_file", f"This saved {cls.KIND} is cut short. Copy it again."
        )
        if len(data) < 16 + size:
            raise cut_short
        try:
            header = json.loads(data[16 : 16 + size])
        except ValueError:
            detail = f"This saved {cls.KIND} is damaged. Copy it again."
            raise InputError("damaged_file", detail) from None
        if header["kind"] != cls.KIND:
            raise InputError("wrong_format", f"This is a {header['kind']}, not a {cls.KIND}.")
        if header["format"] > cls.FORMAT:
            raise InputError("newer_format", f"A newer odograph saved this {cls.KIND}. Upgrade.")
        arrays, position = {}, 16 + size
        for name, dtype, shape in header["arrays"]:
            position += -position % _ALIGN
            count = int(np.prod(shape))
            if len(data) < position + count * np.dtype(dtype).itemsize:
                raise cut_short
            arrays[name] = np.frombuffer(data, dtype, count, position).reshape(shape)
            position += arrays[name].nbytes
        contents = Contents(header["meta"], arrays)
        if header["format"] < cls.FORMAT:
            return cls.upgrade(contents, header["format"])
        return cls.restore(contents)

    def _write(self, file: io.BufferedIOBase) -> None:
        meta, arrays = self.contents()
        index = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
        header = {"kind": self.KIND, "format": self.FORMAT, "meta": meta, "arrays": index}
        text = json.dumps(header).encode()
        file.write(_MAGIC + len(text).to_bytes(8, "little") + text)
        for array in arrays.values():
            file.write(bytes(-file.tell() % _ALIGN))
            file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
