"""Each vehicle's state. PostgreSQL holds it all; a worker only caches the recent fixes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any

import numpy as np
import orjson
from cachetools import TTLCache
from sqlalchemy import Connection, select, text

from app.db.bulk import fetch
from app.db.packed import unpack_fixes
from app.db.queries import among
from app.db.tables.live import live_vehicles
from app.services import caches
from app.services.times import WINDOWS, Window, bound
from app.services.trips.stored import bytes_by_group
from odograph.arrays import Array, Ints, offsets_of
from odograph.live import FIX, add, driver_code, fresh_progress
from odograph.live.recent import CELL_S, WHOLE_S
from odograph.ragged import Ragged
from odograph.units import DAY_S

CACHE_BYTES = 256 << 20
CACHE_IDLE_S = 900.0

_NEVER = datetime.fromtimestamp(0, UTC)


@dataclass(slots=True)
class State:
    """A row of `live_vehicles`. `heard_s`, `paced_heard_s` and `closing_s` are by our clock."""

    fleet_id: int
    vehicle_id: str
    driver_id: str
    sent_driver_id: str | None = None  # the latest that its fixes named
    start: datetime = _NEVER  # of the recent fixes
    end: datetime = _NEVER  # the latest fix, which the next four are of
    lat: float = 0.0
    lon: float = 0.0
    speed_mps: float | None = None
    heading_deg: float | None = None
    revision: int = 0  # a batch of the latest step, by which a cache knows that it is current
    progress: bytes = fresh_progress(1).tobytes()
    driving: bool = False
    trajectory_id: int | None = None  # this and the next six: of its latest trip
    trip_start: datetime | None = None
    trip_end: datetime | None = None
    trip_fixes: int = 0
    verdict: str | None = None  # JSON, of its latest slice
    destinations: str | None = None  # JSON, as is the next
    estimate: str | None = None
    speed_warning: str | None = None
    heard_s: float = 0.0
    predicted_s: float = 0.0
    handed_s: float = 0.0  # the batch path has been given the fixes up to this one
    pending_s: float | None = None  # the first that it has not been given
    closing_s: float | None = None  # when it will be, if no more come
    paced_from_s: float = 0.0  # an earlier fix, and when it came: these show the pace of a replay
    paced_heard_s: float = 0.0


_NAMES = [field.name for field in fields(State)]
_SAVE = text(f"""
    INSERT INTO live_vehicles
    SELECT * FROM json_populate_recordset(CAST(NULL AS live_vehicles), CAST(:rows AS json))
    ON CONFLICT (fleet_id, vehicle_id)
    DO UPDATE SET {", ".join(f'"{name}" = excluded."{name}"' for name in _NAMES[2:])}
""")
# Lone fixes are thinned here already, which shortens a takeover.
_FOLLOWED = text(f"""
    SELECT w.number - 1, b.driver_id, b.fixes FROM {WINDOWS}, LATERAL (
        SELECT DISTINCT ON (cell) driver_id, fixes FROM (
            SELECT *, CASE WHEN count = 1 AND start_s < w.end_s - {3 * WHOLE_S}
                      THEN floor(start_s / {CELL_S}) ELSE -id END AS cell
            FROM fix_batches WHERE fleet_id = :fleet_id AND vehicle_id = w.vehicle_id
              AND start_s >= floor(w.start_s / {DAY_S}) * {DAY_S} AND start_s < w.end_s
              AND end_s >= w.start_s AND upload_id IS NULL
        ) near
        WHERE id NOT IN (SELECT unnest(CAST(:unfollowed AS bigint[])))
          AND NOT EXISTS (SELECT FROM live_arrivals WHERE batch_id = near.id)
        ORDER BY cell, start_s
    ) b
""")


def hold(db: Connection, fleet_id: int, names: Sequence[str]) -> list[State]:
    """In the order of `names`."""
    v = live_vehicles.c
    query = select(*(v[name] for name in _NAMES)).where(v.fleet_id == fleet_id)
    rows = fetch(db, query.where(among(v.vehicle_id, names)).with_for_update())
    stored = {row[1]: State(*row) for row in rows}
    return [stored.get(name) or State(fleet_id, name, name) for name in names]


def save(db: Connection, states: Sequence[State]) -> None:
    rows = orjson.dumps(states, default=lambda data: f"\\x{data.hex()}")
    db.execute(_SAVE, {"rows": rows.decode()})


def unpacked(batches: Sequence[Sequence[Any]]) -> tuple[Ints, Array]:
    """Of (vehicle number, driver, packed fixes): each fix's vehicle, and its `FIX` record."""
    batches = sorted(batches, key=lambda batch: batch[2].partition(b"\n")[0])
    sent = unpack_fixes(batch[2] for batch in batches)
    sent = sent.assign(driver=np.array([driver_code(batch[1]) for batch in batches])[sent.group])
    return np.array([batch[0] for batch in batches], np.int64)[sent.group], _records(sent)


def packed(recent: Ragged) -> list[bytes]:
    return bytes_by_group(_records(recent), recent)


def table_of(blobs: Sequence[bytes]) -> Ragged:
    records = np.frombuffer(b"".join(blobs), FIX)
    offsets = offsets_of([len(blob) for blob in blobs]) // FIX.itemsize
    return Ragged(offsets, {name: records[name] for name in FIX.names or ()})


def _records(fixes: Ragged) -> Array:
    records = np.empty(fixes.rows, FIX)
    for name in FIX.names or ():
        records[name] = fixes.optional(name)
    return records


class RecentFixes:
    """Each vehicle's `FIX` records, with the revision of the state that they belong to."""

    def __init__(self) -> None:
        self.held: TTLCache[tuple[int, str], tuple[int, bytes]] = TTLCache(
            CACHE_BYTES, CACHE_IDLE_S, getsizeof=lambda entry: min(len(entry[1]), CACHE_BYTES)
        )

    def of(self, db: Connection, states: Sequence[State], unfollowed: list[int]) -> list[bytes]:
        """Each vehicle's, as of its stored state. What is not held is read back."""
        found: dict[int, bytes] = defaultdict(bytes)
        missing = []
        for k, state in enumerate(states):
            revision, data = self.held.get((state.fleet_id, state.vehicle_id), (0, b""))
            if revision == state.revision:
                found[k] = data
            elif state.revision:
                missing.append(k)
        if missing:
            read = _read(db, [states[k] for k in missing], unfollowed)
            found.update(zip(missing, read, strict=True))
        return [found[k] for k in range(len(states))]

    def keep(self, states: Sequence[State], blobs: Sequence[bytes]) -> None:
        for state, data in zip(states, blobs, strict=True):
            self.held[state.fleet_id, state.vehicle_id] = state.revision, data


def _read(db: Connection, states: Sequence[State], unfollowed: list[int]) -> list[bytes]:
    spans = [Window.through(s.vehicle_id, s.start.timestamp(), s.end.timestamp()) for s in states]
    rows = db.execute(
        _FOLLOWED, bound(states[0].fleet_id, spans) | {"unfollowed": unfollowed}
    ).all()
    read, _ = add(table_of([b""] * len(states)), *unpacked(rows))
    start_s = np.array([span.start_s for span in spans])
    return packed(read.where(read["time_s"] >= start_s[read.group]))


recent_fixes = RecentFixes()
caches.register(recent_fixes.held.clear)
