"""Whether a trip is open. Nothing else reads or writes that.

A trip from a tracker is open from when it is first seen until it has ended and been through every
stage. Meanwhile its stored fixes may be only its first, and its results are worked out on request.
"""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, delete, exists, select
from sqlalchemy.dialects.postgresql import insert

from app.db.queries import Query, among, looked_up, seconds
from app.db.tables.live import live_arrivals, live_vehicles, live_windows, open_trips
from app.db.tables.trajectories import trajectories
from app.db.tables.uploads import fix_batches
from app.services.times import Window
from app.services.trips.staleness import HAS_ANALYSIS

_t, _o, _v, _w = trajectories.c, open_trips.c, live_vehicles.c, live_windows.c

IS_OPEN = looked_up(_o.trajectory_id == _t.id)
# The batch path has not had it yet, so it is no use to a stage.
IS_JUST_BEGUN = IS_OPEN & ~HAS_ANALYSIS

# The batch path may put a trip's ends a little apart from where they were first seen, so a trip
# counts as handed over once its middle is.
_MIDDLE_S = (seconds(_t.start) + seconds(_t.end)) / 2
# Of a row of `live_vehicles`: some of its batches have come and not yet been followed.
HAS_UNFOLLOWED_FIXES = exists().where(
    fix_batches.c.id == live_arrivals.c.batch_id,
    live_arrivals.c.fleet_id == _v.fleet_id,
    fix_batches.c.vehicle_id == _v.vehicle_id,
)
_STILL_FOLLOWED = exists().where(
    _v.fleet_id == _t.fleet_id,
    _v.vehicle_id == _t.vehicle_id,
    (_v.driving & (_v.trip_start <= _t.end))
    | (_v.pending_s <= _MIDDLE_S)
    | ((_v.end < _t.end) & HAS_UNFOLLOWED_FIXES),
)
_IN_BATCH_PATH = exists().where(
    _w.fleet_id == _t.fleet_id,
    _w.vehicle_id == _t.vehicle_id,
    _w.start_s <= seconds(_t.end),
    _w.end_s > seconds(_t.start),
)
_ENDED = select(_t.id).join(open_trips).where(~_STILL_FOLLOWED, ~_IN_BATCH_PATH)


def just_begun(fleet_id: int, *columns: Any) -> Query:
    """These columns of the trips that are `IS_JUST_BEGUN`, found from the few that are open."""
    found = select(*columns).select_from(open_trips.join(trajectories))
    return found.where(_o.fleet_id == fleet_id, ~HAS_ANALYSIS)


def add(db: Connection, ids: Iterable[int]) -> None:
    trips = select(_t.id, _t.fleet_id).where(among(_t.id, ids))
    db.execute(insert(open_trips).from_select(_o.keys(), trips).on_conflict_do_nothing())


def any_open(db: Connection, fleet_id: int) -> bool:
    return bool(db.scalar(select(exists().where(_o.fleet_id == fleet_id))))


def close_ended(db: Connection, fleet_id: int) -> list[int]:
    """Close the trips that have ended and have their results, and give their ids."""
    ended = _ENDED.where(_o.fleet_id == fleet_id, HAS_ANALYSIS).correlate(None)
    closed = delete(open_trips).where(_o.trajectory_id.in_(ended))
    return list(db.scalars(closed.returning(_o.trajectory_id)))


def left_behind(db: Connection) -> list[tuple[int, Window]]:
    """The fleet and time of each trip that has ended, and that no job is going to close."""
    shown = _t.fleet_id, _t.vehicle_id, seconds(_t.start), seconds(_t.end)
    rows = db.execute(_ENDED.with_only_columns(*shown))
    return [(fleet_id, Window.through(*span)) for fleet_id, *span in rows]
