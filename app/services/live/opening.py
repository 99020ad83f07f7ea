"""Give each trip under way its trajectory, which the batch path will fill in when it ends."""

from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import Connection, select, text

from app.db.queries import among
from app.db.tables.trajectories import trajectories
from app.db.tables.uploads import vehicles
from app.services.intake import cutting
from app.services.live.states import State
from app.services.notifications.notices import Notice, about_trip
from app.services.times import WINDOWS, Window, bound
from app.services.trips import open_trips
from odograph.cutting.assembly import made_up_ids
from odograph.live import Followed
from odograph.trajectories import Trajectories

_t = trajectories.c
_STORED = text(f"""
    SELECT w.number - 1, t.id FROM {WINDOWS}, LATERAL (
        SELECT id, "end" FROM trajectories
        WHERE fleet_id = :fleet_id AND vehicle_id = w.vehicle_id AND start < to_timestamp(w.end_s)
        ORDER BY start DESC LIMIT 1
    ) t WHERE t."end" > to_timestamp(w.start_s)
""")


def register(db: Connection, found: Followed, held: Sequence[State]) -> list[Notice]:
    """Note each vehicle's latest trip. The trips gain `trajectory_id`, and the roster's drivers."""
    owners = [held[k] for k in found.vehicle.tolist()]
    known = {
        row: (state.trajectory_id, state.driver_id)
        for row, (state, opened) in enumerate(zip(owners, found.opened.tolist(), strict=True))
        if state.trajectory_id and not opened
    }
    if unknown := [row for row in range(len(owners)) if row not in known]:
        known |= _trajectories(db, owners[0].fleet_id, found, unknown)

    notices, ids, drivers = [], [], found.trips.trips["driver_id"].tolist()
    trips = found.progress[["start_s", "end_s", "fixes"]].tolist()
    for row, (state, (start_s, end_s, fixes)) in enumerate(zip(owners, trips, strict=True)):
        state.trajectory_id, state.driver_id = known.get(row, (None, drivers[row]))
        state.trip_start, state.trip_end = (
            datetime.fromtimestamp(s, UTC) for s in (start_s, end_s)
        )
        state.trip_fixes, drivers[row] = fixes, state.driver_id
        ids.append(state.trajectory_id)
        if found.opened[row]:
            state.verdict = state.destinations = state.estimate = None
            state.predicted_s = 0.0
            trip = {
                name: getattr(state, name) for name in ("trajectory_id", "vehicle_id", "driver_id")
            }
            period = {"start": state.trip_start, "end": state.trip_end}
            notices.append(about_trip("trip.opened", trip | period))
    found.trips.trips["driver_id"], found.trips.trips["trajectory_id"] = drivers, ids
    return notices


def _trajectories(
    db: Connection, fleet_id: int, found: Followed, rows: list[int]
) -> dict[int, tuple[int, str]]:
    """The id and driver of these trips. A vehicle that a job is holding waits for its next step."""
    names, v = found.trips.trips["vehicle_id"].tolist(), vehicles.c
    free = select(v.vehicle_id).filter_by(fleet_id=fleet_id, merged_into=None)
    free = free.where(among(v.vehicle_id, {names[row] for row in rows}))
    held = set(db.scalars(free.with_for_update(key_share=True, skip_locked=True)))
    if not (rows := [row for row in rows if names[row] in held]):
        return {}
    spans = [Window(names[row], *found.progress[["start_s", "end_s"]][row].item()) for row in rows]
    ids = {rows[k]: id for k, id in db.execute(_STORED, bound(fleet_id, spans))}
    if new := [row for row in rows if row not in ids]:
        ids.update(zip(new, cutting.add(db, fleet_id, _begun(found.trips.take(new))), strict=True))
    open_trips.add(db, ids.values())
    theirs = select(_t.id, _t.driver_id).where(among(_t.id, ids.values()))
    drivers = dict(db.execute(theirs).all())
    return {row: (id, drivers[id]) for row, id in ids.items()}


def _begun(trips: Trajectories) -> Trajectories:
    fixes = trips.fixes.select(name for name in trips.fixes.columns if name != "driver")
    names = made_up_ids(trips.trips["vehicle_id"].to_numpy(), fixes.first("time_s"))
    return Trajectories(
        trips.trips.assign(trip_id=names, given=False, arrived=False, set_aside=0), fixes
    )
