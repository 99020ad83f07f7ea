"""Make reports durable. Those that arrive during one commit share the next."""

import asyncio
import struct
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from sqlalchemy import text

from app.db.engine import engine
from app.services.live.protocols import Report
from app.services.notifications.notices import as_json
from odograph.fixes import CHANNELS, POSITION
from odograph.live import FIX
from odograph.ragged import Ragged
from odograph.units import DAY_S

SHARDS = 64
AHEAD_S = 60.0  # a fix dated further ahead of our clock may have to wait, so it is stored apart

Row = dict[str, Any]

# `Ragged.pack`, spelled out, since most requests hold one fix.
_HEADER = Ragged([0, 0], {n: np.empty(0, FIX[n]) for n in (*POSITION, *CHANNELS)}).pack()[0]
_RECORD = struct.Struct(f"<{len(POSITION)}d{len(CHANNELS)}f")

_STORE = text(f"""
    WITH sent AS MATERIALIZED (
        SELECT nextval('fix_batches_id_seq') AS id, s.*, (
            SELECT coalesce(merged_into, vehicle_id) FROM vehicles v
            WHERE v.fleet_id = s.fleet_id AND v.vehicle_id = s.name
        ) AS known
        FROM json_to_recordset(CAST(:rows AS json)) s (
            fleet_id int, name text, driver_id text, speed_unit text, start_s float8, end_s float8,
            lat float8, lon float8, size int, fixes text
        )
    ), enrolled AS (
        INSERT INTO vehicles (fleet_id, vehicle_id)
        SELECT fleet_id, name FROM sent WHERE known IS NULL ORDER BY 1, 2 ON CONFLICT DO NOTHING
    ), stored AS (
        INSERT INTO fix_batches (
            id, fleet_id, vehicle_id, driver_id, start_s, end_s, lat, lon, count, fixes
        )
        SELECT id, fleet_id, coalesce(known, name), driver_id, start_s, end_s, lat, lon, size,
               decode(fixes, 'hex')
        FROM sent
    )
    INSERT INTO live_arrivals (batch_id, fleet_id, shard, size, speed_unit)
    SELECT id, fleet_id, hashtext(coalesce(known, name)) & {SHARDS - 1}, size, speed_unit FROM sent
""")
_COUNT = text("""
    INSERT INTO live_faults AS f (fleet_id, vehicle_id, reason, fixes, last_at)
    SELECT s.fleet_id, coalesce(v.merged_into, s.vehicle_id), reason, sum(fixes), now()
    FROM json_populate_recordset(CAST(NULL AS live_faults), CAST(:rows AS json)) s
    LEFT JOIN vehicles v USING (fleet_id, vehicle_id) GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
    ON CONFLICT (fleet_id, vehicle_id, reason)
    DO UPDATE SET fixes = f.fixes + excluded.fixes, last_at = excluded.last_at
""")


class _Group:
    def __init__(self) -> None:
        self.batches: list[Row] = []
        self.faults: list[Row] = []
        self.committed: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def commit(self) -> None:
        """Each statement commits by itself, which spares two round trips."""
        with engine().connect().execution_options(isolation_level="AUTOCOMMIT") as db:
            for statement, rows in ((_STORE, self.batches), (_COUNT, self.faults)):
                if rows:
                    db.execute(statement, {"rows": as_json(rows)})


class _Writer:
    """Has one commit under way at most, on a thread that no other request can take."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "ingest")
        self._next: _Group | None = None
        self._task: asyncio.Task[None] | None = None

    def next_group(self) -> _Group:
        self._next = self._next or _Group()
        self._task = self._task or asyncio.create_task(self._commit_all())
        return self._next

    async def _commit_all(self) -> None:
        while group := self._next:
            self._next = None
            try:
                await asyncio.get_running_loop().run_in_executor(self._thread, group.commit)
            except Exception as error:
                group.committed.set_exception(error)
            else:
                group.committed.set_result(None)
        self._task = None


_writer = _Writer()


def _is_ahead(batch: tuple[tuple, list]) -> bool:
    return batch[0][0]


async def store(fleet_id: int, reports: Sequence[Report]) -> None:
    """Returns once the usable fixes, and a count of the others, are committed."""
    batches = defaultdict(list)
    faults: Counter[tuple[str, str]] = Counter()
    soon_s = time.time() + AHEAD_S
    for report in reports:
        if report.usable:
            time_s = report.values[0]
            batches[time_s > soon_s, *report[:3], time_s // DAY_S].append(report.values)
        if report.fault:
            faults[report.vehicle_id, report.fault] += 1
    group = _writer.next_group()
    for (_, name, driver_id, speed_unit, _), fixes in sorted(batches.items(), key=_is_ahead):
        fixes.sort()
        packed = b"".join([_HEADER, *(_RECORD.pack(*fix) for fix in fixes)])
        group.batches.append(
            {
                "fleet_id": fleet_id,
                "name": name,
                "driver_id": driver_id,
                "speed_unit": speed_unit,
                "start_s": fixes[0][0],
                "end_s": fixes[-1][0],
                "lat": fixes[0][1],
                "lon": fixes[0][2],
                "size": len(fixes),
                "fixes": packed.hex(),
            }
        )
    for (name, why), count in faults.items():
        group.faults.append(
            {"fleet_id": fleet_id, "vehicle_id": name, "reason": why, "fixes": count}
        )
    await asyncio.shield(group.committed)
