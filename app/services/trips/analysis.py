"""The stage that matches trajectories to roads, slices them and describes the slices."""

from sqlalchemy import Connection, delete

from app.db.bulk import copy
from app.db.queries import among
from app.db.tables.trajectories import analyses
from app.services import networks, shapes
from app.services.fleet_settings import settings_of
from app.services.jobs import Job, Json, Stage
from app.services.trips import changes
from app.services.trips.stored import load_trajectories
from odograph.behaviour import observe
from odograph.feature_extraction import feature_matrix
from odograph.ragged import Ragged
from odograph.slicing import slices


def _plan(db: Connection, job: Job) -> list[Json]:
    return changes.in_batches(db, changes.touched(db, job).trajectories, ~changes.ANALYSED)


def _analyse(db: Connection, job: Job, payload: Json) -> None:
    ids = changes.hold(db, payload["ids"], ~changes.ANALYSED)
    if not ids:
        return
    matched, network_ids = networks.match(
        db, job.fleet_id, load_trajectories(db, job.fleet_id, ids)
    )
    sliced = slices(matched, settings_of(db, job.fleet_id).slicing)
    features = feature_matrix(sliced)
    columns = {
        "trajectory_id": ids,
        "network_id": network_ids,
        "distance_m": matched.distance_m.tolist(),
        "matched_share": matched.matched_share.tolist(),
        "slice_count": sliced.table.lengths.tolist(),
        "route": shapes.ewkb(shapes.lines(matched.path)),
        "matched_fixes": matched.fixes.pack(),
        "path": matched.path.pack(),
        "edges": matched.edges.pack(),
        "slices": sliced.table.pack(),
        "features": Ragged(sliced.table.offsets, {"values": features}).pack(),
        "slice_outcomes": sliced.outcomes.pack(),
        "evidence": observe(sliced, features).pack(),
    }
    db.execute(delete(analyses).where(among(analyses.c.trajectory_id, ids)))
    copy(db, analyses, job.fleet_id, columns)


MATCH = Stage("match", _analyse, _plan, weight=4)
