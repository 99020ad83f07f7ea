"""Columns that hold a trip's rows of a table as one value."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
from sqlalchemy import Column, LargeBinary

from odograph import packing
from odograph.fixes import POSITION
from odograph.packing import Layout
from odograph.ragged import Ragged

_COMPACT = b"\1"  # begins packed fixes. A tracker's few come as `Ragged.pack`, which is quicker.


def packed_column(name: str, layout: Layout) -> Column[Any]:
    """Its values do not describe themselves, so a new layout needs a migration that drops them."""
    return Column(name, LargeBinary, nullable=False, info={"layout": layout})


def pack(column: Column[Any], table: Ragged) -> list[bytes]:
    """Each group's value for a `packed_column`. The table's other columns are left out."""
    return packing.pack(table, column.info["layout"])


def unpack(column: Column[Any], values: Iterable[bytes]) -> Ragged:
    return packing.unpack(list(values), column.info["layout"])


def pack_fixes(fixes: Ragged) -> list[bytes]:
    """Each group after a line that names the channels that it has. Equal fixes give equal bytes."""
    channels = np.array(sorted(set(fixes.columns) - set(POSITION)), str)
    has = np.array([fixes.sums(~np.isnan(fixes[name])) > 0 for name in channels], bool)
    has = has.reshape(len(channels), len(fixes)).T
    blobs = [b""] * len(fixes)
    for pattern in np.unique(has, axis=0):
        groups = np.flatnonzero((has == pattern).all(axis=1))
        line = _COMPACT + ",".join(channels[pattern]).encode()
        some = fixes if len(groups) == len(fixes) else fixes.take(groups)
        for group, body in zip(groups, packing.pack(some, _layout(line)), strict=True):
            blobs[group] = line + b"\n" + body
    return blobs


def unpack_fixes(values: Iterable[bytes]) -> Ragged:
    """It is quickest if those with the same first line come together."""
    runs = groupby(values, lambda value: value[: value.index(b"\n")])
    return Ragged.concat([_unpacked(line, list(run)) for line, run in runs])


def _unpacked(line: bytes, run: Sequence[bytes]) -> Ragged:
    if not line.startswith(_COMPACT):
        return Ragged.unpack(run)
    return packing.unpack([value[len(line) + 1 :] for value in run], _layout(line))


@cache
def _layout(line: bytes) -> Layout:
    channels = filter(None, line.removeprefix(_COMPACT).decode().split(","))
    return dict.fromkeys(POSITION, "f8") | dict.fromkeys(channels, "f4")
