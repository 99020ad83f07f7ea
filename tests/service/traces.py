"""Searching all that a fleet has stored for what should be gone."""

import io
import re
import struct

import numpy as np
import pyarrow.parquet as pq

from app.db.engine import transaction
from app.db.tables.all_tables import metadata

ROADS = ("networks", "road_ways", "files", "file_chunks")


def rows_of(fleet):
    """The name of its table and the bytes of its cells, for each row that the fleet has."""
    with transaction() as db:
        for table in metadata.sorted_tables[1:]:
            for row in db.execute(table.select().filter_by(fleet_id=fleet.fleet_id)):
                yield table.name, b"\0".join(map(_as_bytes, row))


def _as_bytes(cell):
    cell = getattr(cell, "data", cell)  # geometry
    if isinstance(cell, bytes) and cell.startswith(b"PAR1"):
        cell = pq.read_table(io.BytesIO(cell)).to_pylist()
    if isinstance(cell, float):
        cell = struct.pack("<d", cell)
    return bytes(cell) if isinstance(cell, bytes | memoryview) else repr(cell).encode()


def numbers_in(data):
    """As floats at any alignment, or as text."""
    floats = [np.frombuffer(data[k:][: max(len(data) - k, 0) // 8 * 8], "<f8") for k in range(8)]
    written = np.array(re.findall(rb"\d+\.\d{3,}", data), "S").astype(float)
    return np.concatenate([*floats, written])


def decodable(fleet, fixes):
    """The index of those fixes whose latitude and longitude stand near each other in some row."""
    lat, lon, found = fixes.lat.to_numpy(), fixes.lon.to_numpy(), np.zeros(len(fixes), bool)
    for name, data in rows_of(fleet):
        for first in range(0, len(data), 500) if name not in ROADS else ():
            numbers = numbers_in(data[first : first + 600])
            numbers = numbers[(numbers >= min(lat.min(), lon.min())) & (numbers <= 180)]
            if len(numbers) > 1:
                found |= np.isin(lat, numbers) & np.isin(lon, numbers)
    return fixes.index[found]
