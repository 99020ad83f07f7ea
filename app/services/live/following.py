"""One step of a fleet's live feed: take the batches that have come, and follow their vehicles."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import Connection, delete, func, select

from app.db.bulk import fetch
from app.db.queries import among, seconds
from app.db.tables.uploads import fix_batches, vehicles
from app.services.live import alerts, handover, opening, states
from app.services.live.ingest import AHEAD_S
from app.services.live.rules import rules_of
from app.services.live.states import State, recent_fixes
from app.services.notifications.notices import Notice, publish
from app.services.times import Window
from odograph.arrays import Array
from odograph.live import PROGRESS, Followed, add, driver_code, follow, thinned
from odograph.ragged import Ragged

_b = fix_batches.c


class Arrival(NamedTuple):
    id: int
    vehicle_id: str
    driver_id: str | None
    start_s: float
    end_s: float
    fixes: bytes


def arrivals(db: Connection, ids: Sequence[int]) -> list[Arrival]:
    """In order of time. Some may have been erased."""
    query = select(*(_b[name] for name in Arrival._fields)).where(among(_b.id, ids))
    return [Arrival(*row) for row in fetch(db, query.order_by(_b.start_s))]


def step(db: Connection, fleet_id: int, speed_units: dict[int, str]) -> list[int]:
    """Follow these batches, and give the ids of those that must wait.

    The caller holds their vehicles' shards.
    """
    sent = defaultdict(list)
    for arrival in arrivals(db, list(speed_units)):
        sent[arrival.vehicle_id].append(arrival)
    now_s = db.execute(select(seconds(func.clock_timestamp()))).scalar_one()
    held, batches = [], []
    waiting: list[int] = []
    for state in states.hold(db, fleet_id, list(sent)):
        own = sent[state.vehicle_id]
        early = _too_early(state, own, now_s)
        waiting += early
        if len(early) < len(own):
            held.append(state)
            batches.append([arrival for arrival in own if arrival.id not in early])
    if held:
        _follow(db, held, batches, speed_units, now_s)
    return waiting


def _too_early(state: State, own: list[Arrival], now_s: float) -> set[int]:
    """The batches that are dated ahead of both our clock and the tracker's own.

    Such a fix would make all that follow it late, so it waits for its time. Two with none on time
    after them show that the tracker's clock is fast.
    """
    fast_s = max(state.end.timestamp() - state.heard_s, 0.0)
    ahead = {a.id: a for a in own if a.start_s > now_s + fast_s + AHEAD_S}
    if not ahead:
        return set()
    last_on_time = max([state.revision, *(a.id for a in own if a.id not in ahead)])
    since = [a for a in ahead.values() if a.id > last_on_time]
    if len({time_s for a in since for time_s in (a.start_s, a.end_s)}) > 1:
        return ahead.keys() - {a.id for a in since}
    return set(ahead)


def _follow(
    db: Connection,
    held: list[State],
    batches: list[list[Arrival]],
    speed_units: dict[int, str],
    now_s: float,
) -> None:
    fleet_id = held[0].fleet_id
    known = recent_fixes.of(db, held, list(speed_units))
    numbered = [(k, a.driver_id, a.fixes) for k, own in enumerate(batches) for a in own]
    recent, earliest_s = add(states.table_of(known), *states.unpacked(numbered))
    repeating = _repeating(recent, earliest_s, known)
    if repeats := [arrival.id for k in repeating for arrival in batches[k]]:
        db.execute(delete(fix_batches).where(among(_b.id, repeats)))

    rules, model_id = rules_of(db, fleet_id)
    progress = np.frombuffer(bytearray().join(state.progress for state in held), PROGRESS)
    progress["open"] = [state.driving for state in held]
    described = _described(db, held)
    stand_ins = described.pop("stand_in").tolist()
    found = follow(recent, earliest_s, described, progress, rules)
    kept = thinned(recent, progress, rules.cutting)

    ready: list[Window] = []
    for k, (state, own) in enumerate(zip(held, batches, strict=True)):
        state.heard_s, state.revision = now_s, max(arrival.id for arrival in own)
        if k not in repeating:
            ready += handover.received(state, own[0].start_s, max(a.end_s for a in own))
    notices: list[Notice] = []
    if found:
        _name_drivers(found, held, batches, stand_ins)
        notices = opening.register(db, found, held)
        notices += alerts.of_driving(found, held, model_id)
        alerts.check_speeds(found, held, [speed_units[own[-1].id] for own in batches])
        ready += handover.of_trips(found, held)
    _note_present(held, batches, kept, progress, stand_ins)
    for state in held:
        ready += handover.schedule(state, rules.cutting)
    notices += alerts.predictions(db, held, kept)

    states.save(db, held)
    handover.add(db, fleet_id, ready)
    recent_fixes.keep(held, states.packed(kept))
    publish(db, fleet_id, notices)


def _repeating(recent: Ragged, earliest_s: Array, known: Sequence[bytes]) -> set[int]:
    """The vehicles that sent nothing that they had not sent before, as parked trackers do."""
    same_times = np.flatnonzero(np.isinf(earliest_s))
    merged = states.packed(recent.take(same_times)) if same_times.size else []
    return {k for k, data in zip(same_times.tolist(), merged, strict=True) if data == known[k]}


def _described(db: Connection, held: Sequence[State]) -> pd.DataFrame:
    names, v = [state.vehicle_id for state in held], vehicles.c
    query = select(v.vehicle_id, v.type, v.stand_in).filter_by(fleet_id=held[0].fleet_id)
    unusual = v.type.is_not(None) | v.stand_in.is_not(None)
    known = {row[0]: row[1:] for row in fetch(db, query.where(unusual, among(v.vehicle_id, names)))}
    types, stand_ins = zip(*(known.get(name, (None, None)) for name in names), strict=True)
    columns = {
        "vehicle_id": names,
        "vehicle_type": types,
        "stand_in": [other or name for other, name in zip(stand_ins, names, strict=True)],
    }
    return pd.DataFrame(columns, dtype=object).assign(trip_id=None, driver_id=None)


def _name_drivers(
    found: Followed, held: Sequence[State], batches: Sequence[list[Arrival]], stand_ins: list[str]
) -> None:
    """Give each trip the driver whom its fixes name, or else its vehicle."""
    fixes = found.trips.fixes
    codes = np.fmax.reduceat(fixes["driver"], fixes.offsets[:-1]).tolist()
    drivers = []
    for k, code in zip(found.vehicle.tolist(), codes, strict=True):
        names = (held[k].sent_driver_id, *(arrival.driver_id for arrival in batches[k]))
        drivers.append(next((n for n in names if driver_code(n) == code), None))
    found.trips.trips["named"] = [name is not None for name in drivers]
    pairs = zip(drivers, found.vehicle.tolist(), strict=True)
    found.trips.trips["driver_id"] = [name or stand_ins[k] for name, k in pairs]


def _note_present(
    held: Sequence[State],
    batches: Sequence[list[Arrival]],
    kept: Ragged,
    progress: Array,
    stand_ins: list[str],
) -> None:
    latest = (kept.last(n).tolist() for n in ("time_s", "lat", "lon", "speed_mps", "heading_deg"))
    named = kept.sums(~np.isnan(kept["driver"])).tolist()
    columns = kept.first("time_s").tolist(), progress["open"].tolist(), *latest
    for k, (state, start_s, driving, end_s, *fix) in enumerate(zip(held, *columns, strict=True)):
        state.start, state.end = (datetime.fromtimestamp(s, UTC) for s in (start_s, end_s))
        state.lat, state.lon, state.speed_mps, state.heading_deg = fix
        state.progress, state.driving = progress[k].tobytes(), driving
        for arrival in batches[k]:
            if arrival.driver_id and arrival.end_s >= state.handed_s:
                state.sent_driver_id = arrival.driver_id
        if not named[k]:  # erasure finds this row by the time of its fixes
            state.sent_driver_id = None
        if not state.trip_start:
            state.driver_id = state.sent_driver_id or stand_ins[k]
