"""The stage that finds each trajectory's events, judges its slices and stores its sums."""

from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, select

from app.db.bulk import copy, fetch
from app.db.engine import lock
from app.db.queries import among, distinct_values, looked_up, seconds
from app.db.tables.scoring import WAY_KEY, dismissals, trip_events, trip_scores
from app.db.tables.trajectories import trajectories
from app.services.frames import cells, rounded
from app.services.intake.batches import merged_ids
from app.services.jobs import Job, Stage
from app.services.scoring import corrections, fitting, standards, verdicts
from app.services.scoring.standards import InForce, month_of_version
from app.services.times import datetimes
from app.services.trips import staleness
from app.services.trips.staleness import HAS_ANALYSIS, Redone
from app.services.trips.stored import bytes_by_group, load_routes
from odograph.arrays import Array
from odograph.events import EVENT_LIMIT_SOURCES, KINDS, Dismissal, Review
from odograph.localtime import timestamps
from odograph.matching.matched import Matched
from odograph.scoring import Assessment
from odograph.scoring.cards import moments
from odograph.scoring.months import months_of
from odograph.units import KMH_PER_MPS

REVIEWS_LOCK = "reviews"  # shared by the steps that read decisions, so that they can be waited for
_t, _s, _d = trajectories.c, trip_scores.c, dismissals.c


def review_of(db: Connection, fleet_id: int, matched: Matched) -> tuple[Review, list[int]]:
    """The decisions that stand and may bear on these trips, and the id of each dismissal."""
    trips, time_s = matched.trajectories.trips, matched.trajectories.fixes["time_s"]
    first, last = timestamps([time_s.min(), time_s.max()]).to_pydatetime()
    query = select(dismissals).filter_by(fleet_id=fleet_id, undone_at=None).order_by(_d.id)
    rows = db.execute(query.where(_d.start <= last, _d.end >= first)).all()
    merged, vehicle_ids = merged_ids(db, fleet_id) if rows else {}, set(trips["vehicle_id"])
    named = {row: merged.get(row.vehicle_id, row.vehicle_id) for row in rows}
    dismissed = {
        row.id: Dismissal(name, row.kind, row.start.timestamp(), row.end.timestamp())
        for row, name in named.items()
        if name in vehicle_ids
    }
    return Review(list(dismissed.values()), corrections.in_force(db, fleet_id)), list(dismissed)


def any_outdated(db: Connection, fleet_id: int) -> bool:
    return bool(_stored_versions(db, fleet_id)[1])


def _stored_versions(db: Connection, fleet_id: int) -> tuple[list[int], list[int]]:
    """Of the fleet's scores: those that are current, and those that are not."""
    in_force, stored = InForce.of(db, fleet_id), distinct_values(db, _s.version, fleet_id)
    current = list(filter(in_force.is_current, stored))
    return current, [version for version in stored if version not in current]


def _lacking(current: list[int]) -> ColumnElement[bool]:
    return HAS_ANALYSIS & ~looked_up(_s.trajectory_id == _t.id, among(_s.version, current))


def _plan(db: Connection, job: Job) -> list[list[int]]:
    """An upload also waits for the other trips of the months whose standards it moved."""
    current, outdated = _stored_versions(db, job.fleet_id)
    wanted = staleness.in_scope(db, job)
    if job.kind == "upload" and outdated:
        months = fitting.months_in_scope(db, job, InForce.of(db, job.fleet_id).settings.timezone)
        moved = among(_s.version, [v for v in outdated if month_of_version(v) in months])
        others = db.scalars(select(_s.trajectory_id).where(_s.fleet_id == job.fleet_id, moved))
        wanted = among(_t.id, {*staleness.changes(db, job).trajectories, *others})
    return staleness.in_batches(db, wanted, _lacking(current))


def _assess(db: Connection, job: Job, planned: list[int]) -> Redone:
    fleet_id = job.fleet_id
    lock(db, fleet_id, REVIEWS_LOCK, shared=True)
    held = among(_t.id, staleness.hold(db, planned))
    due = select(_t.id, seconds(_t.start)).where(held, _lacking(_stored_versions(db, fleet_id)[0]))
    ids, start_s = np.array(fetch(db, due), np.float64).reshape(-1, 2).T
    zone = InForce.of(db, fleet_id).settings.timezone
    months, scored = months_of(start_s, zone), []
    for month in np.unique(months).tolist():
        in_force, standard = standards.load(db, fleet_id, month)
        # Otherwise the job that has just changed the zone or the months comes here next.
        if standard and in_force.settings.timezone == zone:
            matched = load_routes(db, fleet_id, ids[months == month].astype(np.int64).tolist())
            review, dismissal_ids = review_of(db, fleet_id, matched)
            found = standard.assess(matched, in_force.settings.scoring, review)
            scored.append((_score_rows(found, matched, in_force, month), found, dismissal_ids))
    redone = [id for rows, *_ in scored for id in rows["trajectory_id"]]
    for _, found, _ in scored:
        verdicts.store(db, fleet_id, found)
    if scored:
        # Each statement locks its drivers' sums in order, so there is one for all the months, late.
        db.execute(delete(trip_scores).where(among(_s.trajectory_id, redone)))
        joined = {name: [v for rows, *_ in scored for v in rows[name]] for name in scored[0][0]}
        copy(db, trip_scores, fleet_id, joined)
    for _, found, dismissal_ids in scored:
        if len(found.events):
            copy(db, trip_events, fleet_id, _event_rows(found, dismissal_ids))
    return Redone(trajectories=redone)


def _score_rows(
    found: Assessment, matched: Matched, in_force: InForce, month: int
) -> dict[str, Any]:
    trips, start_s = matched.trajectories.trips, matched.trajectories.fixes.first("time_s")
    ledger = found.ledger | moments(found.ledger["measured_m"], found.ledger["risk"], start_s)
    return {
        "trajectory_id": trips["id"].tolist(),
        "driver_id": trips["driver_id"].tolist(),
        "start": datetimes(start_s),
        "model_id": [in_force.id_for(month)] * len(trips),
        "version": [in_force.version(month)] * len(trips),
        "ways": _ways(matched),
        **{name: values.tolist() for name, values in ledger.items()},
    }


def _ways(matched: Matched) -> list[bytes]:
    path = matched.path
    changes = np.diff(path["way_id"], prepend=-1) != 0
    changes[path.offsets[:-1]] = True
    ways = path.select(["way_id"]).where(changes & (path["way_id"] != -1))
    return bytes_by_group(ways["way_id"].astype(WAY_KEY), ways)


def _event_rows(found: Assessment, dismissal_ids: list[int]) -> dict[str, Any]:
    table, trajectories = found.events.table, found.events.trajectories
    trip = table.group
    trajectory_id = trajectories.trips["id"].to_numpy()[trip]
    last_fix = found.events.motion.fix[table["last"]] - trajectories.fixes.offsets[trip]
    return {
        # An event keeps its id for as long as it ends at the same fix.
        "id": (trajectory_id << 26 | last_fix << 2 | table["kind"]).tolist(),
        "trajectory_id": trajectory_id.tolist(),
        "driver_id": trajectories.trips["driver_id"].to_numpy()[trip].tolist(),
        "kind": np.take(KINDS, table["kind"]).tolist(),
        "start": datetimes(table["start_s"]),
        "end": datetimes(table["end_s"]),
        "peak": datetimes(table["peak_s"]),
        "lat": _rounded(table["lat"], 7),
        "lon": _rounded(table["lon"], 7),
        "distance_m": _rounded(table["distance_m"], 1),
        "speed_kmh": _rounded(KMH_PER_MPS * table["speed_mps"], 1),
        "limit_kmh": _rounded(KMH_PER_MPS * table["limit_mps"], 1),
        "limit_source": [[*EVENT_LIMIT_SOURCES, None][k] for k in table["limit_source"].tolist()],
        "acceleration_mps2": _rounded(table["acceleration_mps2"], 2),
        "way_id": [None if way_id == -1 else way_id for way_id in table["way_id"].tolist()],
        "backward": table["backward"].tolist(),
        "severity": _rounded(table["severity"], 3),
        "charged": found.charged.tolist(),
        "dismissal_id": np.array([*dismissal_ids, None], object)[table["dismissal"]].tolist(),
    }


def _rounded(values: Array, digits: int) -> list[float | None]:
    return cells(rounded(values, digits))


SCORE = Stage("score", _assess, _plan)
