"""Roads as a source describes them, before they are joined into a graph."""

from dataclasses import dataclass
from enum import IntFlag
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from odograph.archive import Contents, Stored
from odograph.arrays import Array, Bools, Ints, offsets_of
from odograph.ragged import Ragged
from odograph.roads.limits import SpeedLimits

ROAD_CLASSES = (
    "motorway",
    "trunk",
    "primary",
    "secondary",
    "tertiary",
    "unclassified",
    "residential",
    "living_street",
    "service",
    "track",
    "ferry",
)


class WayFlag(IntFlag):
    FORWARD = 1  # may be driven in the order of its nodes
    BACKWARD = 2
    RESTRICTED = 4  # private, delivery, destination and the like
    CLOSED = 8  # exists, but is not for cars
    LINK = 16  # a ramp
    ROUNDABOUT = 32
    TUNNEL = 64
    BRIDGE = 128


@dataclass(frozen=True)
class Ways(Stored):
    """One entry per way. A way that an extract clips gives one entry per unbroken piece."""

    KIND = "set of ways"

    nodes: Ragged  # a group per way: node_id (int64; shared where ways meet), lat, lon
    way_id: Ints  # the OSM id
    road_class: Array  # int8 index into ROAD_CLASSES
    flags: Array  # uint8 WayFlag
    # A group per turn restriction. `way`: the entries driven, in order (from, any via ways, to).
    restrictions: Ragged
    restriction_node: Ints  # node_id where the `from` way is left
    restriction_only: Array  # bool: the only turn allowed, rather than a forbidden one
    limits: SpeedLimits
    name_text: Ragged  # a group per way: `utf8` bytes, none if it has no name

    def __len__(self) -> int:
        return len(self.way_id)

    def __repr__(self) -> str:
        return f"<{len(self):,} ways of {self.nodes.rows:,} points>"

    def names(self, entries: ArrayLike) -> list[str | None]:
        """The name, or else the road number, of each entry."""
        names = self._names().take(np.asarray(entries, np.int64))
        return [name or None for name in names.to_pylist()]

    def name_numbers(self) -> Array:
        """A number that ways of the same name share, and -1 for those with none."""
        numbers = self._names().dictionary_encode().indices.to_numpy()
        return np.where(self.name_text.lengths > 0, numbers, -1)

    def has(self, flags: WayFlag) -> Bools:
        """Whether each way has any of these flags."""
        return self.flags & flags.value > 0

    def is_one_way(self) -> Bools:
        return self.has(WayFlag.FORWARD) != self.has(WayFlag.BACKWARD)

    def of_class(self, first: str, last: str | None = None) -> Bools:
        """Whether each way is of one of the `ROAD_CLASSES`, or of any from `first` to `last`."""
        lowest, highest = ROAD_CLASSES.index(first), ROAD_CLASSES.index(last or first)
        return (lowest <= self.road_class) & (self.road_class <= highest)

    def _names(self) -> pa.LargeStringArray:
        text = self.name_text
        buffers = pa.py_buffer(text.offsets), pa.py_buffer(text["utf8"])
        return pa.LargeStringArray.from_buffers(len(text), *buffers)

    def contents(self) -> Contents:
        meta, arrays = self.limits.contents()
        stored = {f"limits.{name}": array for name, array in arrays.items()}
        stored |= {name: getattr(self, name) for name in _ARRAYS}
        for name, columns in _TABLES.items():
            table = getattr(self, name)
            stored[name] = table.offsets
            stored |= {f"{name}.{column}": table[column] for column in columns}
        return Contents(meta, stored)

    @classmethod
    def restore(cls, contents: Contents) -> Self:
        meta, arrays = contents
        limits = {name.removeprefix("limits."): array for name, array in arrays.items()}
        tables = {
            name: Ragged(arrays[name], {column: arrays[f"{name}.{column}"] for column in columns})
            for name, columns in _TABLES.items()
        }
        fields = {name: arrays[name] for name in _ARRAYS} | tables
        return cls(**fields, limits=SpeedLimits.restore(Contents(meta, limits)))  # type: ignore[arg-type]


_ARRAYS = ("way_id", "road_class", "flags", "restriction_node", "restriction_only")
_TABLES = {"nodes": ("node_id", "lat", "lon"), "restrictions": ("way",), "name_text": ("utf8",)}


def text_table(texts: list[str]) -> Ragged:
    """Strings in the form of `Ways.name_text`."""
    encoded = [text.encode() for text in texts]
    utf8 = np.frombuffer(b"".join(encoded), np.uint8)
    return Ragged(offsets_of([len(text) for text in encoded]), {"utf8": utf8})
