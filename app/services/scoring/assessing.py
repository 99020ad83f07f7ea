"""The stages that find each trajectory's events and store its evidence."""

import hashlib
from dataclasses import replace
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, exists, select

from app.db.bulk import copy
from app.db.queries import among, looked_up
from app.db.tables.behaviour import active_behaviour_models
from app.db.tables.jobs import jobs as job_table
from app.db.tables.scoring import dismissals, limit_corrections, trip_events, trip_scores
from app.db.tables.trajectories import trajectories
from app.services import jobs
from app.services.behaviour import models
from app.services.fleet_settings import settings_of
from app.services.frames import cells
from app.services.intake.batches import merged_ids
from app.services.jobs import Job, Json, Stage, batched
from app.services.scoring import baselines
from app.services.trips import changes
from app.services.trips.stored import bytes_by_group
from odograph.arrays import Array
from odograph.events import EVENT_LIMIT_SOURCES, KINDS, Correction, Dismissal, Review
from odograph.localtime import timestamps
from odograph.matching.matched import Matched
from odograph.scoring import Assessment, ScoreParams
from odograph.scoring.cards import moments
from odograph.units import KMH_PER_MPS

DIRECTIONS = {"forward": (False,), "backward": (True,), "both": (False, True)}
_t, _s, _d, _c = trajectories.c, trip_scores.c, dismissals.c, limit_corrections.c


class Standard(NamedTuple):
    """What a fleet's trips are to be judged by."""

    model_id: UUID
    params: ScoreParams

    @staticmethod
    def of(db: Connection, fleet_id: int) -> "Standard | None":
        model_id = models.active_id(db, fleet_id)
        return Standard(model_id, settings_of(db, fleet_id).scoring) if model_id else None

    @property
    def version(self) -> int:
        bearing = self.model_id, replace(self.params, min_ranked_km=0, min_ranked_share=0)
        return 1 + int.from_bytes(hashlib.sha256(repr(bearing).encode()).digest()[:7])

    @property
    def outdated(self) -> ColumnElement[bool]:
        """Of rows of `trip_scores`, in the form that an index answers."""
        return (_s.version < self.version) | (_s.version > self.version)

    @property
    def unmet(self) -> ColumnElement[bool]:
        """Of trajectories."""
        same = _s.trajectory_id == _t.id, _s.driver_id == _t.driver_id
        return ~looked_up(*same, _s.version == self.version)


def await_steps(db: Connection, fleet_id: int) -> None:
    """Let steps under way commit, so that what they judged by an older standard can be seen."""
    active = select(active_behaviour_models.c.model_id).filter_by(fleet_id=fleet_id)
    db.execute(active.with_for_update())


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
    query = select(limit_corrections).filter_by(fleet_id=fleet_id, undone_at=None).order_by(_c.id)
    corrections = [
        Correction(row.way_id, backward, row.limit_kmh / KMH_PER_MPS)
        for row in db.execute(query)
        for backward in DIRECTIONS[row.direction]
    ]
    return Review(list(dismissed.values()), corrections), list(dismissed)


def _plan_baselines(db: Connection, job: Job) -> list[Json]:
    """A job that touched nothing may have changed the standard."""
    model_id = models.active_id(db, job.fleet_id)
    if model_id is None:
        return []
    ready = baselines.fitted(db, model_id) and (job.adds_fixes or _touched(db, job))
    return [] if ready else [{}]


def _fit_baselines(db: Connection, job: Job, payload: Json) -> None:
    await_steps(db, job.fleet_id)
    if standard := Standard.of(db, job.fleet_id):
        baselines.ensure(db, job.fleet_id, *standard)


def _plan(db: Connection, job: Job) -> list[Json]:
    standard, touched = Standard.of(db, job.fleet_id), _touched(db, job)
    if standard is None:
        return []
    if touched or job.adds_fixes:
        return changes.in_batches(db, touched, standard.unmet)
    sizes = select(_t.id, _t.fix_count).join(trip_scores, _s.trajectory_id == _t.id)
    sizes = sizes.where(_s.fleet_id == job.fleet_id, standard.outdated).order_by(_t.id)
    return [{"ids": batch} for batch in batched(db.execute(sizes).all())]


def _assess(db: Connection, job: Job, payload: Json) -> Json:
    fleet_id, held = job.fleet_id, changes.hold(db, payload["ids"])
    models.hold_active(db, fleet_id)
    standard = Standard.of(db, fleet_id)
    if standard is None:
        return {}
    wanted = db.scalars(select(_t.id).where(among(_t.id, held), standard.unmet))
    matched = baselines.load_routes(db, fleet_id, wanted)
    if not len(matched):
        return {}
    review, dismissal_ids = review_of(db, fleet_id, matched)
    found = baselines.ensure(db, fleet_id, *standard).assess(matched, standard.params, review)
    trips, count = matched.trajectories.trips, len(matched)
    start_s = matched.trajectories.fixes.first("time_s")
    ledger = found.ledger | moments(found.ledger["measured_m"], found.ledger["risk"], start_s)
    columns = {
        "trajectory_id": trips["id"].tolist(),
        "driver_id": trips["driver_id"].tolist(),
        "start": _times(start_s),
        "model_id": [standard.model_id] * count,
        "version": [standard.version] * count,
        "ways": _ways(matched),
        **{name: values.tolist() for name, values in ledger.items()},
    }
    db.execute(delete(trip_scores).where(among(_s.trajectory_id, columns["trajectory_id"])))
    copy(db, trip_scores, fleet_id, columns)
    if len(found.events):
        copy(db, trip_events, fleet_id, _event_rows(found, dismissal_ids))
    return {"scored": count}


def follow_up(db: Connection, job: Job) -> None:
    """Older trips follow a new model in a job of their own, unless one is already due to."""
    standard, j = Standard.of(db, job.fleet_id), job_table.c
    if standard is None:
        return
    behind = exists().where(_s.fleet_id == job.fleet_id, standard.outdated, _s.version > 0)
    due = exists().where(j.fleet_id == job.fleet_id, j.kind == "relabel", j.id != job.id)
    if db.scalar(select(behind & ~due.where(j.state.in_(jobs.UNFINISHED)))):
        jobs.submit(db, job.fleet_id, "relabel", {}, parent=job)


def _touched(db: Connection, job: Job) -> list[int]:
    return changes.touched(db, job).trajectories


def _ways(matched: Matched) -> list[bytes]:
    path = matched.path
    changes = np.diff(path["way_id"], prepend=-1) != 0
    changes[path.offsets[:-1]] = True
    ways = path.select(["way_id"]).where(changes & (path["way_id"] != -1))
    return bytes_by_group(ways["way_id"].astype("<i8"), ways)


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
        "start": _times(table["start_s"]),
        "end": _times(table["end_s"]),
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


def _times(time_s: Array) -> list[Any]:
    return timestamps(time_s).to_pydatetime().tolist()


def _rounded(values: Array, digits: int) -> list[float | None]:
    return cells(values.round(digits))


BASELINES = Stage("baselines", _fit_baselines, _plan_baselines, weight=0.5)
SCORE = Stage("score", _assess, _plan)
