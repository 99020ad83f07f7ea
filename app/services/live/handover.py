"""When a vehicle's fixes go to the batch path: at the end of a trip, in silence, or if late."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from sqlalchemy import ColumnElement, Connection, func, insert, select, union, update

from app.db.bulk import copy
from app.db.queries import among, seconds
from app.db.tables.live import live_arrivals, live_vehicles, live_windows
from app.db.tables.uploads import fix_batches
from app.services.live.ingest import AHEAD_S
from app.services.live.states import State
from app.services.times import Window, just_after
from app.services.trips import open_trips
from odograph.cutting import CutParams
from odograph.live import Followed
from odograph.units import HOUR_S

LEAST_QUIET_S = 10.0
LONGEST_PARKED_S = HOUR_S  # the fixes of a vehicle that makes no trip wait this long at most

_v, _b, _w = live_vehicles.c, fix_batches.c, live_windows.c


def received(state: State, first_s: float, last_s: float) -> Iterator[Window]:
    """Fixes from a time that the batch path has already had go to it at once."""
    if first_s <= state.handed_s:
        yield Window.through(state.vehicle_id, first_s, min(last_s, state.handed_s))
    if last_s > state.handed_s:
        _pending_from(state, max(first_s, just_after(state.handed_s)))


def of_trips(found: Followed, held: Sequence[State]) -> Iterator[Window]:
    trips = found.progress[["open", "start_s", "end_s", "seen_s"]].tolist()
    for k, (is_open, start_s, end_s, seen_s) in zip(found.vehicle.tolist(), trips, strict=True):
        _pending_from(held[k], start_s)
        if not is_open:
            yield _hand_over(held[k], end_s, seen_s)


def schedule(state: State, params: CutParams) -> Iterator[Window]:
    """Set when silence will close its trip.

    That takes `silence_s` by our clock, or as much less as old fixes are coming faster than they
    were recorded, as in a replay or a tracker's backlog.
    """
    latest_s = state.end.timestamp()
    if not state.driving and latest_s - (state.pending_s or latest_s) > LONGEST_PARKED_S:
        yield _hand_over(state, latest_s, latest_s)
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


def _hand_over(state: State, until_s: float, latest_s: float) -> Window:
    window = Window.through(state.vehicle_id, state.pending_s or until_s, until_s)
    state.handed_s = max(state.handed_s, until_s)
    state.pending_s = just_after(until_s) if latest_s > until_s else None
    return window


def add(db: Connection, fleet_id: int, ready: Sequence[Window]) -> None:
    if ready:
        copy(
            db,
            live_windows,
            fleet_id,
            dict(zip(Window._fields, zip(*ready, strict=True), strict=True)),
        )


def hand_over_silent(db: Connection) -> None:
    """A vehicle that has fallen silent is no longer driving."""
    now_s = seconds(func.now())
    has_due_fixes = open_trips.HAS_UNFOLLOWED_FIXES.where(_b.start_s <= now_s + AHEAD_S)
    silent = _v.closing_s < now_s, ~has_due_fixes
    for fleet_id, own in groupby(_pending(db, *silent, skip_locked=True), itemgetter(0)):
        windows = [window for _, window in own]
        add(db, fleet_id, windows)
        theirs = _v.fleet_id == fleet_id, among(_v.vehicle_id, [w.vehicle_id for w in windows])
        handed = {"pending_s": None, "closing_s": None, "handed_s": seconds(_v.end)}
        db.execute(update(live_vehicles).where(*theirs).values(driving=False, **handed))


def hand_over_pending(db: Connection, fleet_id: int, names: Iterable[str]) -> None:
    """Before these vehicles' states are dropped, since only they know what is waiting."""
    theirs = _pending(db, _v.fleet_id == fleet_id, among(_v.vehicle_id, names))
    add(db, fleet_id, [window for _, window in theirs])


def hand_over_left_behind(db: Connection) -> None:
    """Open trips whose vehicle's state was erased or merged."""
    if rows := [{"fleet_id": id, **window._asdict()} for id, window in open_trips.left_behind(db)]:
        db.execute(insert(live_windows), rows)


def not_yet_cut(db: Connection, fleet_id: int, names: Sequence[str]) -> list[int]:
    """The ids of these vehicles' batches that may not have been through the batch path."""
    own = (
        select(_b.id)
        .filter_by(fleet_id=fleet_id, upload_id=None)
        .where(among(_b.vehicle_id, names))
    )
    held = _v.fleet_id == fleet_id, _v.vehicle_id == _b.vehicle_id
    handed = _w.fleet_id == fleet_id, _w.vehicle_id == _b.vehicle_id
    waiting = union(
        own.where(_b.id == live_arrivals.c.batch_id),
        own.where(*held, _b.end_s >= _v.pending_s),
        own.where(*handed, _b.end_s >= _w.start_s, _b.start_s < _w.end_s),
    )
    return list(db.scalars(waiting))


def _pending(
    db: Connection, *conditions: ColumnElement[bool], skip_locked: bool = False
) -> list[tuple[int, Window]]:
    """Hold these states, and give each one's fleet and the time that it has not handed over."""
    query = select(_v.fleet_id, _v.vehicle_id, _v.pending_s, seconds(_v.end))
    query = query.where(_v.pending_s.is_not(None), *conditions).order_by(_v.fleet_id, _v.vehicle_id)
    rows = db.execute(query.with_for_update(skip_locked=skip_locked, of=live_vehicles))
    return [(fleet_id, Window.through(*span)) for fleet_id, *span in rows]
