"""Searching all that a fleet has stored for what should be gone."""

import io
import re
import struct
from collections import defaultdict
from itertools import pairwise

import numpy as np
import pyarrow.parquet as pq

from app.db.engine import transaction
from app.db.packed import unpack, unpack_fixes
from app.db.tables.all_tables import metadata
from odograph.packing import twkb


def rows_of(fleet):
    """The name of its table and the bytes of its cells, for each row that the fleet has."""
    with transaction() as db:
        for table in metadata.sorted_tables[1:]:
            for row in db.execute(table.select().filter_by(fleet_id=fleet.fleet_id)):
                cells = _unpacked(table, row._asdict()).values()
                yield table.name, b"        ".join(map(_as_bytes, cells))


def _unpacked(table, row):
    """With the positions of its packed columns as plain floats."""
    tables = {c.name: unpack(c, [row[c.name]]) for c in table.c if "layout" in c.info}
    if isinstance(row.get("fixes"), bytes):
        tables["fixes"] = unpack_fixes([row["fixes"]])
    if table.name == "analyses":
        tables["route"] = twkb.read_lines([row["route"]], tables["path"].offsets)
    return row | {name: found.pack()[0] for name, found in tables.items()}


def _as_bytes(cell):
    cell = getattr(cell, "data", cell)  # geometry
    if isinstance(cell, bytes) and cell.startswith(b"PAR1"):
        cell = pq.read_table(io.BytesIO(cell)).to_pylist()
    if isinstance(cell, float):
        cell = struct.pack("<d", cell)
    return bytes(cell) if isinstance(cell, bytes | memoryview) else repr(cell).encode()


def numbers_in(data):
    """As floats at any alignment, or as text. Each alignment's are in their order."""
    floats = [np.frombuffer(data[k:][: max(len(data) - k, 0) // 8 * 8], "<f8") for k in range(8)]
    written = np.array(re.findall(rb"\d+\.\d{3,}", data), "S").astype(float)
    return np.concatenate([*floats, written])


def decodable(fleet, fixes):
    """The tables in which each of these fixes' latitude and longitude stand side by side."""
    wanted, found = set(zip(fixes.lat, fixes.lon, strict=True)), defaultdict(set)
    low, high = min(fixes.lat.min(), fixes.lon.min()), max(fixes.lat.max(), fixes.lon.max())
    for name, data in rows_of(fleet):
        numbers = numbers_in(data)
        numbers = numbers[(numbers >= low) & (numbers <= high)].tolist()
        for pair in wanted & {*pairwise(numbers), *pairwise(reversed(numbers))}:
            found[pair].add(name)
    return found
