"""Tables whose rows are grouped, usually by trajectory: what every stage takes and gives."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from odograph.arrays import Array, Bools, Ints, chosen, offsets_of, ranges, readonly


class Ragged:
    """Read-only numeric columns of equal length. Group `g` is rows `offsets[g]:offsets[g + 1]`.

    A column may have a second axis. Unknown values are NaN, so optional columns are floats.
    """

    def __init__(self, offsets: ArrayLike, columns: Mapping[str, ArrayLike]) -> None:
        self.offsets: Ints = readonly(offsets, np.int64)
        self.columns: dict[str, Array] = {name: readonly(c) for name, c in columns.items()}
        self.rows = int(self.offsets[-1])
        for name, column in self.columns.items():
            if len(column) != self.rows:
                raise ValueError(f"column {name} has {len(column)} rows, not {self.rows}")

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled arrays come back writable, for which every kernel would be compiled again."""
        return Ragged, (self.offsets, self.columns)

    def __len__(self) -> int:
        """The number of groups."""
        return len(self.offsets) - 1

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def optional(self, name: str) -> Array:
        """An optional float32 column, all NaN if absent."""
        if name in self.columns:
            return self.columns[name]
        return readonly(np.full(self.rows, np.nan, np.float32))

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def group(self) -> Ints:
        """The group of each row."""
        return readonly(np.repeat(np.arange(len(self)), self.lengths))

    def numbers(self) -> Ints:
        """Each row's number within its group, from 0."""
        return np.arange(self.rows) - self.offsets[self.group]

    def first(self, name: str) -> Array:
        """Each group's first value. No group may be empty."""
        return self[name][self.offsets[:-1]]

    def last(self, name: str) -> Array:
        """Each group's last value. No group may be empty."""
        return self[name][self.offsets[1:] - 1]

    def sums(self, values: ArrayLike) -> Array:
        """The sum in each group of one value per row."""
        return np.bincount(self.group, np.asarray(values, np.float64), len(self))

    def assign(self, **columns: ArrayLike) -> "Ragged":
        return Ragged(self.offsets, {**self.columns, **columns})

    def select(self, names: Iterable[str]) -> "Ragged":
        return Ragged(self.offsets, {name: self[name] for name in names})

    def take(self, groups: ArrayLike | slice) -> "Ragged":
        """The given groups (indices or a mask), in that order. A slice gives a view of a run."""
        if isinstance(groups, slice):
            first, stop, step = groups.indices(len(self))
            if step == 1 and first <= stop:
                start, end = self.offsets[first], self.offsets[stop]
                columns = {name: c[start:end] for name, c in self.columns.items()}
                return Ragged(self.offsets[first : stop + 1] - start, columns)
            groups = np.arange(first, stop, step)
        groups = chosen(groups, len(self))
        lengths = self.lengths[groups]
        rows = ranges(self.offsets[groups], lengths)
        return Ragged(offsets_of(lengths), {name: c[rows] for name, c in self.columns.items()})

    def where(self, keep: Bools) -> "Ragged":
        """The rows where `keep` holds, in the same groups."""
        offsets = offsets_of(keep)[self.offsets]
        return Ragged(offsets, {name: c[keep] for name, c in self.columns.items()})

    @staticmethod
    def concat(parts: Sequence["Ragged"]) -> "Ragged":
        """All the parts' groups. A column that a part lacks is optional there."""
        if len(parts) == 1:
            return parts[0]
        names = dict.fromkeys(name for part in parts for name in part.columns)
        lengths = np.concatenate([np.arange(0), *(part.lengths for part in parts)])
        columns = {name: np.concatenate([p.optional(name) for p in parts]) for name in names}
        return Ragged(offsets_of(lengths), columns)

    def pack(self) -> list[bytes]:
        """Each group as bytes: a line of `name:dtype:width` fields, then little-endian records."""
        header = ",".join(
            f"{name}:{c.dtype.newbyteorder('<').str}:{c.shape[1] if c.ndim > 1 else ''}"
            for name, c in self.columns.items()
        ).encode()
        records = np.empty(self.rows, _record_type(header))
        for name, column in self.columns.items():
            records[name] = column
        body, line = records.view(np.uint8).data, header + b"\n"
        return [line + body[a:b] for a, b in pairwise((self.offsets * records.itemsize).tolist())]

    @staticmethod
    def unpack(blobs: Iterable[bytes]) -> "Ragged":
        """The inverse of `pack`, for groups from any number of tables."""
        parts = []
        for header, run in groupby(blobs, lambda blob: blob[: blob.index(b"\n")]):
            record = _record_type(header)
            bodies = [memoryview(blob)[len(header) + 1 :] for blob in run]
            records = np.frombuffer(b"".join(bodies), record)
            offsets = offsets_of([len(body) // record.itemsize for body in bodies])
            parts.append(Ragged(offsets, {n: records[n].copy() for n in record.names or ()}))
        return Ragged.concat(parts)


@cache
def _record_type(header: bytes) -> np.dtype[np.void]:
    fields = [field.split(":") for field in header.decode().split(",")]
    return np.dtype([(name, kind, (int(width),) if width else ()) for name, kind, width in fields])
