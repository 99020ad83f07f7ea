"""When a vehicle's fixes go to the batch path: at the end of a trip, in silence, or if late."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, text

from app.db.bulk import copy
from app.db.tables.live import live_stretches
from app.services.live.states import State
from odograph.cutting import CutParams
from odograph.live import Followed
from odograph.localtime import timestamps
from odograph.units import HOUR_S

LEAST_QUIET_S = 10.0
LONGEST_PARKED_S = HOUR_S  # the fixes of a vehicle that makes no trip wait this long at most
HAIR_S = 1e-3  # stored times are rounded

_SILENT = text("""
    WITH silent AS (
        SELECT fleet_id, vehicle_id, pending_s FROM live_vehicles
        WHERE closing_s < date_part('epoch', now()) AND NOT EXISTS (
            SELECT FROM live_arrivals a JOIN fix_batches b ON b.id = a.batch_id
            WHERE (b.fleet_id, b.vehicle_id) = (live_vehicles.fleet_id, live_vehicles.vehicle_id)
        ) FOR UPDATE SKIP LOCKED
    ), closed AS (
        UPDATE live_vehicles v SET open = false, pending_s = NULL, closing_s = NULL,
                                   handed_s = date_part('epoch', v."end")
        FROM silent s WHERE (v.fleet_id, v.vehicle_id) = (s.fleet_id, s.vehicle_id)
        RETURNING v.fleet_id, v.vehicle_id, to_timestamp(s.pending_s), v."end", true
    )
    INSERT INTO live_stretches (fleet_id, vehicle_id, start, "end", closing) SELECT * FROM closed
""")
_ORPHANED = text("""
    INSERT INTO live_stretches (fleet_id, vehicle_id, start, "end", closing)
    SELECT t.fleet_id, t.vehicle_id, t.start, t."end", true
    FROM open_trips o JOIN trajectories t ON t.id = o.trajectory_id
    WHERE NOT EXISTS (SELECT FROM live_vehicles v WHERE v.trajectory_id = t.id AND v.open)
      AND (t.fleet_id, t.vehicle_id) NOT IN (SELECT fleet_id, vehicle_id FROM live_stretches)
      AND NOT EXISTS (
        SELECT FROM jobs j WHERE j.fleet_id = t.fleet_id AND kind = 'live' AND finished_at IS NULL
      )
""")


class Stretch(NamedTuple):
    vehicle_id: str
    start_s: float
    end_s: float
    closing: bool


def received(state: State, first_s: float, last_s: float) -> Iterator[Stretch]:
    """Fixes from a time that the batch path has already had go to it at once."""
    if first_s <= state.handed_s:
        yield Stretch(state.vehicle_id, first_s, min(last_s, state.handed_s), False)
    if last_s > state.handed_s:
        _pending_from(state, max(first_s, state.handed_s + HAIR_S))


def of_trips(found: Followed, held: Sequence[State]) -> Iterator[Stretch]:
    trips = found.progress[["open", "start_s", "end_s", "seen_s"]].tolist()
    for k, (is_open, start_s, end_s, seen_s) in zip(found.vehicle.tolist(), trips, strict=True):
        _pending_from(held[k], start_s)
        if not is_open:
            yield _handed(held[k], end_s, seen_s)


def schedule(state: State, params: CutParams) -> Iterator[Stretch]:
    """Set when silence will close its trip.

    That takes `silence_s` by our clock, or as much less as old fixes are coming faster than they
    were recorded, as in a replay or a tracker's backlog.
    """
    latest_s = state.end.timestamp()
    if not state.open and latest_s - (state.pending_s or latest_s) > LONGEST_PARKED_S:
        yield _handed(state, latest_s, latest_s)
    if not state.paced_from_s:
        state.paced_from_s, state.paced_heard_s = latest_s, state.heard_s
    heard_for_s, driven_s = state.heard_s - state.paced_heard_s, latest_s - state.paced_from_s
    pace = min(heard_for_s / driven_s, 1.0) if driven_s > 0 else 0.0
    if driven_s > params.silence_s:  # the pace of the last `silence_s` or so is what counts
        state.paced_from_s = latest_s - params.silence_s
        state.paced_heard_s = state.heard_s - pace * params.silence_s
    quiet_s = max(pace * params.silence_s, LEAST_QUIET_S)
    closing_s = max(state.heard_s + quiet_s, min(latest_s, state.heard_s) + params.silence_s)
    state.closing_s = None if state.pending_s is None else closing_s


def _pending_from(state: State, time_s: float) -> None:
    state.pending_s = min(state.pending_s or time_s, time_s)


def _handed(state: State, until_s: float, latest_s: float) -> Stretch:
    stretch = Stretch(state.vehicle_id, state.pending_s or until_s, until_s, True)
    state.handed_s = max(state.handed_s, until_s)
    state.pending_s = until_s + HAIR_S if latest_s > until_s else None
    return stretch


def add(db: Connection, fleet_id: int, ready: Sequence[Stretch]) -> None:
    if not ready:
        return
    names, starts, ends, closing = zip(*ready, strict=True)
    start, end = (timestamps(times).to_pydatetime() for times in (starts, ends))
    columns = {"vehicle_id": names, "start": start, "end": end, "closing": closing}
    copy(db, live_stretches, fleet_id, columns)


def close_silent(db: Connection) -> None:
    db.execute(_SILENT)


def close_orphaned_trips(db: Connection) -> None:
    """Those whose vehicle's state was erased, or whose closing job failed."""
    db.execute(_ORPHANED)
